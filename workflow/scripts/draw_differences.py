from _job import running

from kcagg.study.reports.differences import draw_differences

with running(snakemake):
    draw_differences(
        files=snakemake.input.scores,
        figure=[snakemake.output.png, snakemake.output.pdf],
        **snakemake.params.settings,
    )
