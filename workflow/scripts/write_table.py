from _job import running

from kcagg.study.reports.tables import write_table

with running(snakemake):
    write_table(
        files=snakemake.input.scores,
        paper_tables=snakemake.input.paper_tables,
        outputs=dict(snakemake.output.items()),
        **snakemake.params.settings,
    )
