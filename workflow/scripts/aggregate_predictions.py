from kcagg.study.aggregation import aggregate_predictions
from kcagg.study.logs import logged

with logged(snakemake.log[0]):
    aggregate_predictions(
        **snakemake.params, splits=snakemake.input.splits, output=snakemake.output.scores
    )
