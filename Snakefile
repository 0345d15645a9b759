"""The study of Has (2022): kernel-based consensual aggregation of projected predictions."""

from snakemake.utils import min_version

min_version("9.27")


configfile: Path(workflow.basedir, "config.yaml")


# With --directory, a config.yaml there goes on top.
if Path("config.yaml").exists() and not Path().samefile(workflow.basedir):

    configfile: "config.yaml"


report: "workflow/report/study.rst"


include: "workflow/rules/common.smk"
include: "workflow/rules/runs.smk"
include: "workflow/rules/data.smk"
include: "workflow/rules/machines.smk"
include: "workflow/rules/aggregation.smk"
include: "workflow/rules/reports.smk"
include: "workflow/rules/claims.smk"


rule all:
    default_target: True
    input:
        rules.tables.input,
        rules.figures.input,
        rules.sweeps.input,
        rules.collect_scores.output if design.scores else [],
        rules.judge_claims.output if CLAIMED else [],
