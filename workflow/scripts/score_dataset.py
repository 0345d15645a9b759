from kcagg.study.logs import logged
from kcagg.study.scoring import score_dataset

with logged(snakemake.log[0]):
    score_dataset(
        **snakemake.params,
        aggregations=snakemake.input.aggregations,
        output=snakemake.output.scores,
    )
