from kcagg.study.comparison.report import write_comparison
from kcagg.study.logs import logged

with logged(snakemake.log[0]):
    write_comparison(**snakemake.params, **snakemake.output)
