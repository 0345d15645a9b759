from kcagg.study.comparison.scoring import score_ensembles
from kcagg.study.logs import logged

with logged(snakemake.log[0]):
    score_ensembles(**snakemake.params, output=snakemake.output.scores)
