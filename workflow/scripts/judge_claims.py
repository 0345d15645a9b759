from kcagg.study.claims.write import write_claims
from kcagg.study.logs import logged

with logged(snakemake.log[0]):
    write_claims(**snakemake.params, **snakemake.output)
