"""Each rule's slice of the config: the keywords of the function that its script calls.

Snakemake reruns a job when its slice changes, so a slice holds all that the result depends on and
nothing else. The arguments are the rule's wildcards.
"""

from collections.abc import Iterable
from dataclasses import fields

from kcagg.core.method import Method
from kcagg.study.config import Config
from kcagg.study.design import Design, require_below
from kcagg.study.names import parse_block

PROJECTING = ("projection", "projection_params", "scale", "input_weight")
ESTIMATING = ("estimator", "params", "inputs", "cv")
_NOT_TUNING = ("n_components", "projection", "scale", "n_jobs")
TUNING = (*(field.name for field in fields(Method) if field.name not in _NOT_TUNING), "cv")


def pick(block: Config, keys: Iterable[str]) -> Config:
    return {key: block[key] for key in keys if key in block}


def simulation(design: Design, dataset: str, replicates: str) -> Config:
    entry = design.datasets[dataset].entry
    own = {
        "fixed": entry.get("fixed", "none") != "none",
        "replicates": list(parse_block(replicates)),
    }
    return _seeds(design, dataset) | pick(entry, ["simulate", "n", "params"]) | own


def loading(design: Design, dataset: str) -> Config:
    return {"sha256": design.datasets[dataset].sha256, "options": design.datasets[dataset].options}


def splitting(design: Design, dataset: str, replicates: str) -> Config:
    entry, shares = design.datasets[dataset].entry, design.config["split"]
    given, folds = entry.get("predictions"), design.datasets[dataset].folds
    return _seeds(design, dataset) | {
        "replicates": list(parse_block(replicates)),
        "simulated": "simulate" in entry,
        "sample": None if "simulate" in entry else entry.get("n"),
        "fixed_test": entry.get("fixed") == "test",
        "test_share": shares["test"],
        "machine_share": 0 if given or folds else shares["machines"],
        "folds": folds,
        "scale": None if given else entry["scale_inputs"],
    }


def fitting(design: Design, dataset: str, replicates: str, family: str) -> Config:
    settings = design.families(design.datasets[dataset])[family]
    return _seeds(design, dataset) | {"family": family, "settings": settings}


def projecting(design: Design, dataset: str, method: str, m: str, replicates: str) -> Config:
    entry, size = design.methods[method], None if m == "full" else int(m)
    machines = entry["subset"] or design.count_machines(design.datasets[dataset])
    require_below(size, machines, "the path", dataset)
    keys = PROJECTING if size else ("scale", "input_weight")
    own = {"m": size, "subset": entry["subset"], "plain": "estimator" in entry}
    return _seeds(design, dataset) | pick(entry, keys) | own


def tuning(design: Design, dataset: str, method: str, m: str, replicates: str) -> Config:
    return _seeds(design, dataset) | pick(design.methods[method], TUNING)


def estimating(design: Design, dataset: str, method: str, m: str, replicates: str) -> Config:
    return _seeds(design, dataset) | pick(design.methods[method], ESTIMATING)


def _seeds(design: Design, dataset: str) -> Config:
    return {"seed": design.config["seed"], "dataset": design.datasets[dataset].name}
