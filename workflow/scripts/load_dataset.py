from _job import running

from kcagg.study.data.loading import load_dataset

with running(snakemake):
    load_dataset(
        path=snakemake.input.table, output=snakemake.output.data, **snakemake.params.settings
    )
