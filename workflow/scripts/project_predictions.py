from _job import running

from kcagg.study.aggregation.projecting import project_predictions

with running(snakemake):
    project_predictions(
        machines=snakemake.input.machines,
        splits=snakemake.input.splits,
        output=snakemake.output.projection,
        **snakemake.params.settings,
    )
