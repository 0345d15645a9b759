from kcagg.study.claims.bounds import measure_bounds
from kcagg.study.logs import logged

with logged(snakemake.log[0]):
    measure_bounds(
        **snakemake.params, splits=snakemake.input.splits, output=snakemake.output.bounds
    )
