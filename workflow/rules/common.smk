"""The plan of the study, and what the rules share."""

import re
import sys
from pathlib import Path

from kcagg.reading.limits import memory_limit
from kcagg.study.blocks import BLOCK, SIZES, parse_block, parse_sizes
from kcagg.study.config import ConfigError
from kcagg.study.edits import mark_planned
from kcagg.study.markup import ReportSafe, slug
from kcagg.study.plan import Study

sys.path.append(str(Path.cwd()))  # the config may name a user's own module
mark_planned()

try:
    study = Study(config, Path(workflow.basedir))
    if workflow.is_main_process and workflow.local_exec:
        if "mem_mb" not in workflow.global_resources:
            workflow.register_resource("mem_mb", int(memory_limit() / 1e6))
        study.check_memory(workflow.global_resources["mem_mb"].value)
except ConfigError as error:
    sys.exit(f"Config error in {error}")

ENVIRONMENT = str(study.root / "environment.yml")
LOGS = study.results / "logs"
PLANS = {plan.slug: plan for plan in study.datasets.values()}


wildcard_constraints:
    dataset="|".join(PLANS),
    digest="[0-9a-f]+",
    block=BLOCK,
    sizes=SIZES,


onstart:
    study.start()
    for plan in PLANS.values():
        for note in plan.shape.notes:
            logger.warning(f"{plan.name}: {note}")


def plan_of(wildcards):
    return PLANS[wildcards.dataset]


def block_of(wildcards):
    return parse_block(wildcards.block)


def current(stages):
    """Match only these stages' digests, so that no job writes under another config's name."""
    return "|".join(stage.digest for stage in stages)


def memory(stage_of):
    """Ask for what the stage needs, and for that again at each retry."""
    return lambda wildcards, attempt: attempt * stage_of(wildcards).cost.megabytes


def runtime(stage_of):
    return lambda wildcards, attempt: attempt**2 * stage_of(wildcards).cost.minutes(
        len(block_of(wildcards))
    )


def split_stage(wildcards):
    return plan_of(wildcards).splits


def aggregation_stage(wildcards):
    return plan_of(wildcards).aggregation


def family_stage(family):
    return lambda wildcards: plan_of(wildcards).machines[family]


def family_settings(family):
    return lambda wildcards: plan_of(wildcards).families[family]


def split_files(wildcards):
    return plan_of(wildcards).splits.files(block_of(wildcards))


def machine_files(wildcards):
    """Name each family's files as an input of its own: family0, family1 and so on."""
    block = block_of(wildcards) if "block" in wildcards.keys() else None
    return {f"family{i}": files for i, files in enumerate(plan_of(wildcards).machine_files(block))}


def by_family(wildcards, input):
    return {
        family: list(input[f"family{i}"]) for i, family in enumerate(plan_of(wildcards).families)
    }


def literally(value):
    """Pass a parameter that holds users' names. Snakemake would fill in a bare one's braces."""
    return lambda wildcards: ReportSafe(value) if isinstance(value, dict) else value


def reported(path, caption, category, table, content):
    """Put an output in the report, under the caption workflow/report/<caption>.rst."""
    return report(
        str(path),
        caption=str(study.root / f"workflow/report/{caption}.rst"),
        category=category,
        labels={"table": table, "content": content},
    )
