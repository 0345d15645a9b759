from _job import running

from kcagg.study.reports.sweeps import write_sweep

with running(snakemake):
    write_sweep(
        files=snakemake.input.scores,
        csv=snakemake.output.csv,
        figure=[snakemake.output.png, snakemake.output.pdf],
        **snakemake.params.settings,
    )
