from kcagg.study.fitting import fit_family
from kcagg.study.logs import logged

with logged(snakemake.log[0]):
    fit_family(
        **snakemake.params, splits=snakemake.input.splits, output=snakemake.output.predictions
    )
