from _job import running

from kcagg.study.aggregation.estimating import apply_estimator

with running(snakemake):
    apply_estimator(
        projection=snakemake.input.projection,
        splits=snakemake.input.splits,
        output=snakemake.output.aggregated,
        **snakemake.params.settings,
    )
