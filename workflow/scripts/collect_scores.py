from _job import running

from kcagg.study.reports.scores import collect_scores

with running(snakemake):
    collect_scores(
        files=snakemake.input.scores, csv=snakemake.output.csv, **snakemake.params.settings
    )
