from _job import running

from kcagg.study.reports.differences import write_comparison

with running(snakemake):
    write_comparison(
        files=snakemake.input.scores,
        csv=snakemake.output.csv,
        figure=[snakemake.output.png, snakemake.output.pdf],
        **snakemake.params.settings,
    )
