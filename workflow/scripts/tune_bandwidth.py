from _job import import_without, running

from kcagg.study.aggregation.bandwidths import tune_bandwidth

# Numba looks for SciPy's BLAS, which our loops never call. That would be a fifth of a small job.
import_without("numba.np.arraymath", "scipy.linalg")

with running(snakemake):
    tune_bandwidth(
        projection=snakemake.input.projection,
        splits=snakemake.input.splits,
        output=snakemake.output.aggregated,
        **snakemake.params.settings,
    )
