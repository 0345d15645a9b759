from _job import running

from kcagg.study.scoring import score_machines

with running(snakemake):
    score_machines(
        machines=snakemake.input.machines,
        splits=snakemake.input.splits,
        test_responses=snakemake.input.test_responses,
        output=snakemake.output.rmse,
        **snakemake.params.settings,
    )
