"""The design of the study: its datasets, its methods, and which of them meet in each report.

Each dataset and each method has a folder, which is the value of the workflow's wildcard. A variant
lies in a sub-folder: ``model1/n=200`` and ``comb/machines=100`` are steps of a sweep, and
``model1/cross_fit`` holds the splits and machines of that protocol.
"""

import json
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from kcagg.core.method import Method
from kcagg.machines import make_family
from kcagg.study import costs
from kcagg.study.config import Config, ConfigError, blaming
from kcagg.study.data.simulation import MODELS
from kcagg.study.files import write_text
from kcagg.study.names import GIVEN, block_names, row_name, slug
from kcagg.study.software import checksum, find_software

PAPER_FIGURES = {"table1": ("figure1", "figure2"), "table2": ("figure3", "figure4")}
UNKNOWN_COLUMNS = 100  # A user's simulation is not run just to size its jobs.
READING = (
    *("target", "drop", "missing", "sheet", "group", "time", "categorical"),
    *("decimal", "date_order", "encoding", "predictions"),
)


@dataclass(frozen=True)
class Dataset:
    """A config's dataset, or a variant of one. Its `name` seeds it, and `entry` is its settings."""

    name: str
    folder: str
    data_folder: str  # A variant that only splits the rows differently shares them.
    entry: Config
    memos: Path
    folds: int | None = None

    @property
    def options(self) -> Config:
        """The keywords of `read_dataset`."""
        return {key: self.entry[key] for key in READING if key in self.entry}

    @cached_property
    def sha256(self) -> str:
        return checksum([self.entry["path"]])

    @cached_property
    def shape(self) -> Config:
        """The rows and columns, which size the jobs. A file is read only when it is new to us."""
        if "simulate" in self.entry:
            model = MODELS.get(self.entry["simulate"])
            return {"rows": self.entry["n"], "columns": model.d if model else UNKNOWN_COLUMNS}
        reader = find_software(None, "kcagg.study.data.loading").checksums
        memo = self.memos / f"{slug(json.dumps([self.sha256, self.options, reader]))}.json"
        if not memo.exists():
            from kcagg.study.data.loading import describe_file

            with blaming(f"datasets.{self.name}"):
                write_text(memo, json.dumps(describe_file(self.entry["path"], **self.options)))
        shape = json.loads(memo.read_text())
        return shape | {"rows": self.entry.get("n", shape["rows"])}


class Row(NamedTuple):
    """One method at one m on one dataset. Without a `method`, it stands for the families."""

    dataset: Dataset
    method: str | None = None  # This is the method's folder.
    name: str = ""
    m: int | None = None
    value: float | None = None  # This is what a sweep varies.

    @property
    def label(self) -> str:
        return row_name(self.name, self.m)


@dataclass
class Design:
    """What a resolved config asks for. `root` is the Snakefile's folder."""

    config: Config
    root: Path
    memos: Path
    datasets: dict[str, Dataset] = field(default_factory=dict)
    methods: dict[str, Config] = field(default_factory=dict)

    def __post_init__(self) -> None:
        config = self.config
        for name, entry in config["datasets"].items():
            self._add_dataset(Dataset(name, slug(name), slug(name), self._tidy(entry), self.memos))
        for name, entry in config["methods"].items():
            self.methods[name] = self._complete(entry)
        self.tables = {name: list(self._table(t)) for name, t in config["tables"].items()}
        self.sweeps = {name: list(self._sweep(s)) for name, s in config["sweeps"].items()}
        rows = (row for rows in self.tables.values() for row in rows)
        self.scores = list({(r.dataset.folder, r.method, r.m): r for r in rows}.values())
        self.comparison = list(self._comparison())

    @property
    def used_datasets(self) -> list[Dataset]:
        rows = (row for rows in [self.scores, *self.sweeps.values()] for row in rows)
        return list({row.dataset.folder: row.dataset for row in rows}.values())

    @property
    def files(self) -> list[Dataset]:
        """The datasets in use that are read from a file, without their variants."""
        folders = dict.fromkeys(d.data_folder for d in self.used_datasets if "path" in d.entry)
        return [self.datasets[folder] for folder in folders]

    def families(self, dataset: Dataset) -> Config:
        """Return the settings of each family of machines."""
        return {GIVEN: None} if dataset.entry.get("predictions") else self.config["machines"]

    def count_machines(self, dataset: Dataset, family: str | None = None) -> int:
        if dataset.entry.get("predictions"):
            return dataset.shape["columns"]
        return sum(self._family_sizes.values()) if family is None else self._family_sizes[family]

    def under_protocol(self, dataset: str, method: str) -> Dataset:
        """Return the variant of a dataset whose splits and machines a method reads."""
        return (
            self.datasets.get(f"{dataset}/{self.methods[method]['protocol']}")
            or self.datasets[dataset]
        )

    def blocks(self, dataset: Dataset, replicates: int | None = None) -> list[str]:
        size = self.config["block_size"]
        size = costs.block_size(dataset.shape["rows"]) if size == "auto" else size
        return block_names(replicates or self.config["replicates"], size)

    def cost(self, step: str, dataset: Dataset, m: str | None = None) -> costs.Cost:
        """Estimate one replicate of a step: data, a fit_<family>, aggregation or scores."""
        rows, columns, folds = dataset.shape["rows"], dataset.shape["columns"], dataset.folds or 1
        if step == "data":
            return costs.data_cost(rows, columns, folds)
        for family, settings in self.families(dataset).items():
            if step == f"fit_{slug(family)}":
                count = self.count_machines(dataset, family)
                apart = settings and ("estimator" in settings or settings.get("nested") is False)
                return costs.family_cost(rows, columns, count, folds * (count if apart else 1))
        if not (dataset.folds or dataset.entry.get("predictions")):
            shares = self.config["split"]
            rows = round(rows * (1 - (1 - shares["test"]) * shares["machines"]))
        if step == "scores":
            return costs.score_cost(rows, self.count_machines(dataset))
        size = None if m in (None, "full") else int(str(m))
        return costs.aggregation_cost(rows, self.count_machines(dataset), size)

    def figures(self, table: str) -> tuple[str, str]:
        """Name a table's figure of errors and its figure of running times."""
        return PAPER_FIGURES.get(table, (f"{table}_rmse", f"{table}_time"))

    def reference(self, table: str) -> str:
        """Name the row that a table's paired differences are taken from."""
        entry = self.config["tables"][table]
        return (
            entry.get("reference")
            or self.config["reference"]
            or row_name(entry["methods"][0], None)
        )

    @cached_property
    def _family_sizes(self) -> dict[str, int]:
        sizes = {}
        for family, settings in self.config["machines"].items():
            with blaming(f"machines.{family}"):
                sizes[family] = len(make_family(family, settings, random_state=0).machine_names())
        return sizes

    def _tidy(self, entry: Config) -> Config:
        """Complete a dataset's entry. A file is sought here, and then beside the Snakefile."""
        entry = {key: self.config[key] for key in ("dimensions", "scale_inputs")} | entry
        if "path" in entry:
            given = Path(entry["path"]).expanduser()
            found = [path for path in (given, self.root / given) if path.is_file()]
            return entry | {"path": str([*found, given][0])}
        if model := MODELS.get(entry["simulate"]):
            entry = {"n": model.n, "params": {"noise": 1.0}, **entry}
        noise = {"noise": entry.pop("noise")} if "noise" in entry else {}
        return entry | {"params": entry.get("params", {}) | noise}

    def _add_dataset(self, dataset: Dataset) -> Dataset:
        if not dataset.entry.get("predictions"):  # Given predictions cannot be fitted again.
            folder, folds = f"{dataset.folder}/cross_fit", self.config["split"]["folds"]
            self.datasets[folder] = replace(dataset, folder=folder, folds=folds)
        return self.datasets.setdefault(dataset.folder, dataset)

    def _complete(self, entry: Config) -> Config:
        """Lay a method's entry over the `aggregation` block, and that over the library's."""
        shared = vars(Method()) | self.config["aggregation"] | {"protocol": "split", "subset": None}
        if "estimator" in entry:  # Scaling is a matter of distances, so an estimator must ask.
            shared |= {"params": {}, "inputs": False, "scale": None, "input_weight": 0.0}
        if "projection" in entry:
            shared["projection_params"] = None
        return shared | entry

    def _rows(self, dataset: Dataset, names: list[str]) -> Iterator[Row]:
        yield Row(dataset)
        for name in names:
            sizes = (dataset.entry | self.methods[name])["dimensions"]
            yield from (Row(dataset, name, name, m) for m in [*sorted(sizes), None])

    def _table(self, table: Config) -> Iterator[Row]:
        for name in table["datasets"]:
            yield from self._rows(self.datasets[slug(name)], table["methods"])

    def _sweep(self, sweep: Config) -> Iterator[Row]:
        for name in sweep["datasets"]:
            dataset = self.datasets[slug(name)]
            for value in sorted(sweep["values"]):
                if sweep["vary"] == "machines":
                    rows = self._with_fewer_machines(dataset, sweep["methods"], value)
                else:
                    rows = self._rows(self._vary(dataset, sweep["vary"], value), sweep["methods"])
                yield from (row._replace(value=value) for row in rows)

    def _vary(self, dataset: Dataset, key: str, value: float) -> Dataset:
        entry, params = dataset.entry, dataset.entry.get("params", {})
        if value == (entry if key == "n" else params).get(key):
            return dataset
        changed = {"n": value} if key == "n" else {"params": params | {key: value}}
        folder = f"{dataset.folder}/{key}={value}"
        data_folder = folder if "simulate" in entry else dataset.data_folder
        variant = replace(dataset, folder=folder, data_folder=data_folder, entry=entry | changed)
        return self._add_dataset(variant)

    def _with_fewer_machines(self, dataset: Dataset, names: list[str], count: int) -> Iterator[Row]:
        for row in self._rows(dataset, names):
            if row.method and (row.m or 0) < count:
                folder = f"{row.method}/machines={count}"
                self.methods[folder] = self.methods[row.method] | {"subset": count}
                yield row._replace(method=folder)

    def _comparison(self) -> Iterator[Row]:
        """List each of the comparison's methods under both protocols, without projection."""
        for dataset in (row.dataset for row in self.scores if row.method is None):
            given = dataset.entry.get("predictions")
            for protocol, suffix in {"cross_fit": "", "split": "_split"}.items():
                for name, entry in self.config["comparison"]["methods"].items():
                    folder = f"comparison/{name}{suffix}"
                    method = self.methods[folder] = self._complete(entry) | {"protocol": protocol}
                    if not (given and (suffix or method.get("inputs") or method["input_weight"])):
                        yield Row(dataset, folder, name + suffix)


def require_below(m: int | None, machines: int, key: str, dataset: str) -> None:
    if m is not None and m >= machines:
        raise ConfigError(
            f"{key}: m = {m} must be below the number of machines, which is M = {machines} for "
            f"{dataset!r}. Each dataset and each method may have its own list of dimensions."
        )
