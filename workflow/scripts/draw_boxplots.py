from _job import running

from kcagg.study.reports.boxplots import draw_boxplots

with running(snakemake):
    draw_boxplots(
        files=snakemake.input.scores,
        figure=[snakemake.output.png, snakemake.output.pdf],
        **snakemake.params.settings,
    )
