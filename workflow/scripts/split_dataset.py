from kcagg.study.logs import logged
from kcagg.study.splits import split_dataset

with logged(snakemake.log[0]):
    split_dataset(**snakemake.params, output=snakemake.output.splits)
