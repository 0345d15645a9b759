from kcagg.study.figures import draw_figures
from kcagg.study.logs import logged

with logged(snakemake.log[0]):
    draw_figures(**snakemake.params, **snakemake.output)
