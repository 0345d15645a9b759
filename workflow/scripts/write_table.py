from kcagg.study.logs import logged
from kcagg.study.tables import write_table

with logged(snakemake.log[0]):
    write_table(**snakemake.params, **snakemake.output)
