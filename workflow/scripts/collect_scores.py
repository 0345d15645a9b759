from kcagg.study.logs import logged
from kcagg.study.scores import read_scores, write_csv

with logged(snakemake.log[0]):
    write_csv(read_scores(snakemake.params.scores), snakemake.output.csv)
