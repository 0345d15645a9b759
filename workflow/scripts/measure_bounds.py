from _job import running

from kcagg.study.claims.bounds import measure_bounds

with running(snakemake):
    measure_bounds(
        splits=snakemake.input.splits,
        machines=snakemake.input.machines,
        output=snakemake.output.bounds,
        **snakemake.params.settings,
    )
