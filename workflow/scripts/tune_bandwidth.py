from _job import running

from kcagg.study.aggregation.bandwidths import tune_bandwidth

with running(snakemake):
    tune_bandwidth(
        projection=snakemake.input.projection,
        splits=snakemake.input.splits,
        output=snakemake.output.aggregated,
        **snakemake.params.settings,
    )
