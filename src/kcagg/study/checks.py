"""Mistakes in a config that its schema cannot see. They stop the run before any job."""

import inspect
import re
from pathlib import Path

from kcagg.resampling import check_cv
from kcagg.study.aggregation.methods import make_method, make_projection
from kcagg.study.config import Config, ConfigError, blaming, require_known
from kcagg.study.design import Dataset, Design, Row, require_below
from kcagg.study.names import BEST_CHOSEN, GIVEN, PAPER_METHOD, WORST, import_dotted, slug
from kcagg.study.settings import ESTIMATING, PROJECTING, TUNING, pick

OTHER_OUTPUTS = ("readme", "scores", "claims", "comparison")


def check_design(design: Design) -> None:
    """Raise a `ConfigError` that names the key of the first mistake."""
    config = design.config
    if not design.tables and not design.sweeps:
        raise ConfigError("tables: every table is switched off, so there is nothing to run.")
    outputs = _check_output_names(design)
    _check_method(design, "aggregation", None)
    for name, entry in config["methods"].items():
        _check_method(design, f"methods.{name}", entry, name)
    for name, entry in config["comparison"]["methods"].items():
        # Those that kcagg brings are sound, and to import them would slow down every run.
        if entry and not entry.get("estimator", "").startswith("kcagg."):
            _check_method(design, f"comparison.methods.{name}", entry, f"comparison/{name}")
    comparison = config["comparison"]
    require_known("comparison.reference", "method", comparison["reference"], comparison["methods"])
    for name, sweep in config["sweeps"].items():
        _check_sweep(design, f"sweeps.{name}", sweep, outputs)
    for dataset in design.used_datasets:
        _check_dataset(design, dataset, outputs)
    for block, reports in {"tables": design.tables, "sweeps": design.sweeps}.items():
        for name, rows in reports.items():
            if not config[block][name]["methods"]:
                raise ConfigError(f"methods: every method of {block}.{name} is switched off.")
            _check_rows(design, rows)
    for name, rows in design.tables.items():
        key = f"tables.{name}.reference" if "reference" in config["tables"][name] else "reference"
        for dataset in (row.dataset for row in rows if row.method is None):
            labels = [row.label for row in rows if row.method and row.dataset is dataset]
            known = [*labels, *design.families(dataset), BEST_CHOSEN]
            require_known(key, f"row of {dataset.name}", design.reference(name), known)


def _check_output_names(design: Design) -> list[Path]:
    """Return the CSV files that the reports write."""
    taken = list(OTHER_OUTPUTS)
    for block in ("tables", "sweeps"):
        for name in design.config[block]:
            if not re.fullmatch(r"(?!\.)[^/\\{}<>\x00-\x1f]{1,60}", name):
                raise ConfigError(
                    f"{block}: {name!r} cannot name a file. Use at most 60 characters, "
                    "with no leading dot and none of / \\ { } < >."
                )
            stems = [name, f"{name}_paired", *design.figures(name)] if block == "tables" else [name]
            if {stem.lower() for stem in stems} & {stem.lower() for stem in taken}:
                raise ConfigError(f"{block}: {name!r} would overwrite another output.")
            taken += stems
    return [Path(design.config["results"], f"{stem}.csv") for stem in taken]


def _check_method(design: Design, key: str, entry: Config | None, folder: str = "") -> None:
    method = design.methods[folder] if folder else design.config["aggregation"]
    if entry is not None:
        if not re.fullmatch(
            r"[A-Za-z][\w-]{0,40}", name := folder.removeprefix("comparison/"), re.ASCII
        ):
            raise ConfigError(
                f"{key}: a name has letters, digits, _ and -, and begins with a letter: {name!r}."
            )
        allowed = {"projection", "projection_params", "scale", "protocol", "dimensions", "n_jobs"}
        for stray in entry.keys() - allowed - {*(ESTIMATING if "estimator" in entry else TUNING)}:
            without = "with" if "estimator" in entry else "without"
            raise ConfigError(f"{key}.{stray}: this key has no effect {without} an estimator.")
    with blaming(key):
        check_cv(method["cv"])
        make_projection(1, **pick(method, PROJECTING))
        if "estimator" in method:
            from kcagg.study.aggregation.estimating import make_estimator

            make_estimator(method["estimator"], method["params"], method["inputs"])
        else:
            make_method(**pick(method, set(TUNING) - {"cv"}))


def _check_sweep(design: Design, key: str, sweep: Config, outputs: list[Path]) -> None:
    vary, least, most = sweep["vary"], min(sweep["values"]), max(sweep["values"])
    if vary != "noise" and not all(isinstance(value, int) for value in sweep["values"]):
        raise ConfigError(f"{key}.values: they count {vary}, so they must be whole numbers.")
    if least < (limit := {"n": 20, "noise": 0, "machines": 1}[vary]):
        raise ConfigError(f"{key}.values: {least} is less than the minimum of {limit}.")
    for name in sweep["datasets"]:
        dataset = design.datasets[slug(name)]
        if "path" in dataset.entry:
            _check_dataset(design, dataset, outputs)
            if vary == "noise":
                raise ConfigError(f"{key}.vary: {name!r} is a file, so it has no noise to vary.")
            if vary == "n" and most > (rows := dataset.shape["rows"]):
                raise ConfigError(f"{key}.values: {name!r} has only {rows} rows, and not {most}.")
        if vary == "machines" and most > (count := design.count_machines(dataset)):
            raise ConfigError(f"{key}.values: {name!r} has only {count} machines, and not {most}.")


def _check_dataset(design: Design, dataset: Dataset, outputs: list[Path]) -> None:
    key, entry = f"datasets.{dataset.name}", dataset.entry
    if "path" in entry:
        path = Path(entry["path"])
        if not path.is_file():
            raise ConfigError(f"{key}.path: there is no file {path}.")
        if any(output.exists() and output.samefile(path) for output in outputs):
            raise ConfigError(f"{key}.path: the run would overwrite {path}.")
        design.blocks(dataset)  # This reads the file, and names any fault in it.
    elif isinstance(entry["simulate"], str):
        with blaming(f"{key}.simulate"):
            signature = inspect.signature(import_dotted(entry["simulate"]))
        with blaming(f"{key}.params: {entry['simulate']}(n, random_state=seed, **params)"):
            signature.bind(entry["n"], random_state=0, **entry["params"])
    elif stray := entry["params"].keys() - {"noise"}:
        raise ConfigError(f"{key}.params: the paper's models take noise, and not {min(stray)!r}.")
    if not design.families(dataset):
        raise ConfigError("machines: every family is switched off.")


def _check_rows(design: Design, rows: list[Row]) -> None:
    for family in design.config["machines"]:
        labels = rf"{GIVEN}|{BEST_CHOSEN}|.*{WORST}|{PAPER_METHOD}(\d+|_full)"
        if re.fullmatch(labels, family) or any(r.method and r.label == family for r in rows):
            raise ConfigError(f"machines: {family!r} is the name of another method.")
    owners: dict[str, str] = {}
    for row in rows:
        if row.method is None:
            continue
        method, dataset, own = (
            design.methods[row.method],
            row.dataset,
            design.config["methods"][row.name],
        )

        def key(setting: str, shared: str, own: Config = own, name: str = row.name) -> str:
            return f"methods.{name}.{setting}" if setting in own else shared

        if owners.setdefault(row.label, row.name) != row.name:
            raise ConfigError(
                f"methods.{row.name}: its row {row.label} is also a row of {owners[row.label]}."
            )
        sized = "dimensions" in design.config["datasets"][dataset.name]
        where = key("dimensions", f"datasets.{dataset.name}.dimensions" if sized else "dimensions")
        require_below(row.m, design.count_machines(dataset), where, dataset.name)
        if dataset.entry.get("predictions") and (method["input_weight"] or method.get("inputs")):
            where = key("inputs", key("input_weight", "aggregation.input_weight"))
            raise ConfigError(f"{where}: {dataset.name!r} holds predictions, and no inputs.")
        if "time" in dataset.entry and method["cv"] == "loo":
            raise ConfigError(
                f"{key('cv', 'aggregation.cv')}: 'loo' would validate {dataset.name!r} on its own "
                "future. A dataset with a time column needs a number of folds."
            )
