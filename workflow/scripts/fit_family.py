from _job import running

from kcagg.study.machines.training import fit_family

with running(snakemake):
    fit_family(
        splits=snakemake.input.splits, output=snakemake.output.machines, **snakemake.params.settings
    )
