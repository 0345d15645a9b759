from _job import running

from kcagg.study.claims.judging import judge_claims

with running(snakemake):
    judge_claims(
        files=snakemake.input.scores,
        bounds=snakemake.input.bounds,
        paper_tables=snakemake.input.paper_tables,
        csv=snakemake.output.csv,
        md=snakemake.output.md,
        figure=[snakemake.output.png, snakemake.output.pdf],
        **snakemake.params.settings,
    )
