"""The config, and the functions that the rules share."""

import json
import re
import sys
import time
from pathlib import Path

from snakemake.utils import update_config

from kcagg.study import costs, runs, settings
from kcagg.study.checks import check_design
from kcagg.study.claims.criteria import BOUND_REPLICATES, BOUND_SIZES
from kcagg.study.config import ConfigError, read_assignments, resolve_config
from kcagg.study.design import Design
from kcagg.study.files import Block
from kcagg.study.names import GIVEN, PAPER_METHOD, ReportSafe, named_modules, parse_block, slug
from kcagg.study.paper import TABLES as PAPER_TABLES
from kcagg.study.paper import paper_dataset
from kcagg.study.software import checksum, find_software

STARTED = time.time()
ROOT = Path(workflow.basedir)
RECORDS = Path(".snakemake/kcagg")
sys.path.append(str(Path.cwd()))  # The config may name a user's own module.

try:
    for assignment in read_assignments(workflow.config_settings.config_args or []):
        update_config(config, assignment)
    resolved = resolve_config(config, ROOT / "workflow/schemas/config.schema.yaml")
    design = Design(resolved, ROOT, memos=RECORDS / "shapes")
    # Every job on a cluster reads this file again, and need not repeat the checks.
    if workflow.is_main_process:
        check_design(design)
except ConfigError as error:
    sys.exit(f"Config error in {error}")

RESULTS = Path(resolved["results"])
DATASET = RESULTS / "datasets/{dataset}"
LOGS = RESULTS / "logs"


def one_of(names):
    """Return a wildcard constraint that matches these names and nothing else."""
    return "|".join(map(re.escape, names)) or "(?!)"


wildcard_constraints:
    dataset=one_of(design.datasets),
    method=one_of(design.methods),
    m=r"[1-9]\d*|full",
    replicates=r"\d+(-\d+)?",


# What makes a job run again


def settings_of(select, **fixed):
    """Give a job its slice of the config.

    It is one dict because Snakemake compares params without their names, and would miss two
    values that swap places. It is sorted so that reordering the config reruns nothing.
    """
    return lambda wildcards: ReportSafe(
        json.loads(json.dumps(select(design, **wildcards, **fixed), sort_keys=True))
    )


def code_of(script, select=None, **fixed):
    """Give a job, as inputs, the token, its own module of kcagg and every module of the user's."""
    return lambda wildcards: [TOKEN.path, *software(script, select, wildcards, fixed).inputs]


def checksums_of(script, select=None, **fixed):
    """Give a job a checksum of all the code that it imports, package by package.

    Listing each of those files as an input would double the time of a run with nothing to do, and
    would miss a file that is replaced by an older one.
    """
    return lambda wildcards: software(script, select, wildcards, fixed).checksums


def versions_of(script, select=None, **fixed):
    """Give a job the versions of the installed packages that it imports."""
    return lambda wildcards: software(script, select, wildcards, fixed).versions


def software(script, select, wildcards, fixed):
    chosen = select(design, **wildcards, **fixed) if select else {}
    modules = named_modules(chosen) + named_modules(chosen.get("settings") or {})
    return find_software(f"{ROOT}/workflow/scripts/{script}.py", *modules)


def split_checksum(wildcards, input):
    """Tie a cached fit to the split that it read, since --touch can pass off an old one as new."""
    try:
        return Block(input.splits).checksum
    except OSError:  # The file is yet to be made, or the job will report its damage.
        return ""


# The files of the step before


def files(pattern, dataset, replicates, **others):
    return [
        str(pattern).format(dataset=dataset.folder, replicates=block, **others)
        for block in ([replicates] if isinstance(replicates, str) else replicates)
    ]


def data_file(wildcards):
    dataset = design.datasets[wildcards.dataset]
    step = rules.simulate_dataset if "simulate" in dataset.entry else rules.load_dataset
    return files(step.output.data, design.datasets[dataset.data_folder], wildcards.replicates)[0]


def split_of(wildcards):
    """Return the variant of the job's dataset that its method's protocol reads."""
    if "method" in wildcards.keys():
        return design.under_protocol(wildcards.dataset, wildcards.method)
    return design.datasets[wildcards.dataset]


def split_file(wildcards):
    return files(rules.split_dataset.output.splits, split_of(wildcards), wildcards.replicates)[0]


def test_responses_file(wildcards):
    pattern = rules.split_dataset.output.test_responses
    return files(pattern, split_of(wildcards), wildcards.replicates)[0]


def machine_files(dataset, blocks):
    """Name every family's file for the first block, then for the second, and so on."""
    outputs = [getattr(rules, f"fit_{slug(f)}").output.machines for f in design.families(dataset)]
    return [files(output, dataset, block)[0] for block in blocks for output in outputs]


def aggregated_file(wildcards):
    is_estimator = "estimator" in design.methods[wildcards.method]
    step = rules.apply_estimator if is_estimator else rules.tune_bandwidth
    return str(step.output.aggregated).format(**wildcards)


def score_files(rows, replicates=None):
    paths = []
    for row in rows:
        step = rules.score_rmse if row.method else rules.score_machines
        blocks = design.blocks(row.dataset, replicates)
        paths += files(step.output.rmse, row.dataset, blocks, method=row.method, m=row.m or "full")
    return paths


def describe_scores(rows, replicates=None, **others):
    """Return a report's settings, which say whose scores each of `score_files` holds."""
    sources = [
        {"dataset": row.dataset.name, "replicates": block, "name": row.name, "m": row.m}
        | {"families": [] if row.method else list(design.families(row.dataset)), "value": row.value}
        for row in rows
        for block in design.blocks(row.dataset, replicates)
    ]
    return ReportSafe(sources=sources, **others)


def describe_paper(rows):
    """Return which of the paper's datasets each of ours is."""
    datasets = {row.dataset.name: row.dataset for row in rows}
    return {name: paper_dataset(name, d.entry, d.shape) for name, d in datasets.items()}


def bound_sizes(dataset):
    return [m for m in BOUND_SIZES if m < design.count_machines(dataset)]


def bound_replicates():
    return min(BOUND_REPLICATES, resolved["replicates"])


def bound_blocks(dataset):
    return [b for b in design.blocks(dataset) if parse_block(b).start < BOUND_REPLICATES]


def bounds_settings(design, dataset):
    own = design.datasets[dataset]
    measured = {"replicates": bound_replicates(), "dimensions": bound_sizes(own)}
    return measured | {"seed": resolved["seed"], "dataset": own.name}


def reported(path, caption, category, table, content):
    """Put an output in the report, under the caption workflow/report/<caption>.rst."""
    return report(
        str(path),
        caption=str(ROOT / f"workflow/report/{caption}.rst"),
        category=category,
        labels={"table": table, "content": content},
    )


# What a job asks of a cluster


def cost(step, wildcards):
    return design.cost(step, split_of(wildcards), wildcards.get("m"))


def memory(step):
    """Ask for what the step needs, and for that again at each retry."""
    return lambda wildcards, attempt: attempt * cost(step, wildcards).megabytes


def runtime(step):
    return lambda wildcards, attempt: attempt**2 * cost(step, wildcards).minutes(
        len(parse_block(wildcards.get("replicates", "0")))
    )


def grouped(name):
    """Let the jobs of a small dataset share a submission. A large one's would not fit on a node."""
    return lambda wildcards: (
        name if split_of(wildcards).shape["rows"] <= costs.ROWS_PER_JOB else f"large_{name}"
    )
