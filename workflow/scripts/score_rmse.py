from _job import running

from kcagg.study.scoring import score_rmse

with running(snakemake):
    score_rmse(
        aggregated=snakemake.input.aggregated,
        test_responses=snakemake.input.test_responses,
        output=snakemake.output.rmse,
    )
