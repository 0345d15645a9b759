from _job import running

from kcagg.study.data.splitting import split_dataset

with running(snakemake):
    split_dataset(
        data=snakemake.input.data,
        splits=snakemake.output.splits,
        test_responses=snakemake.output.test_responses,
        **snakemake.params.settings,
    )
