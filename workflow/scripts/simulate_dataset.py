from _job import running

from kcagg.study.data.simulation import simulate_dataset

with running(snakemake):
    simulate_dataset(output=snakemake.output.data, **snakemake.params.settings)
