"""One dataset's plan: the folder, digest and cost of each of its stages."""

from collections.abc import Callable, Mapping
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

from kcagg.machines import FAMILIES, make_family
from kcagg.study import costs
from kcagg.study.blocks import block_files, sized_files
from kcagg.study.config import Config, ConfigError, blaming, make_method, named_modules
from kcagg.study.datasets import Source
from kcagg.study.digests import code_digest, digest, file_digest
from kcagg.study.markup import slug
from kcagg.study.methods import GIVEN
from kcagg.study.paper import paper_dataset
from kcagg.study.shapes import measure


@dataclass(frozen=True)
class Stage:
    """A folder of the cache, named by a digest of everything that its files depend on."""

    folder: Path
    digest: str
    cost: costs.Cost
    block_size: int
    replicates: int

    def files(self, block: range | None = None) -> list[str]:
        """Name the files that hold a block of replicates, or all of them."""
        block = block or range(self.replicates)
        files = block_files(self.folder, max(self.replicates, block.stop), self.block_size)
        return [path for held, path in files.items() if set(held) & set(block)]


class DatasetPlan:
    """The stages of one dataset. ``script`` gives the path of a workflow script from its name."""

    def __init__(self, name: str, config: Config, script: Callable[[str], Path]) -> None:
        entry = dict(config["datasets"][name])
        self.name, self.slug = name, slug(name)
        self.folder = Path(config["cache"], self.slug)
        self._config, self._script = config, script
        self.dimensions: list[int | None] = [
            *sorted(entry.pop("dimensions", config["dimensions"])),
            None,
        ]
        scale = entry.pop("scale_inputs", config["scale_inputs"])
        self.scale = None if entry.get("predictions") else scale
        paper = entry.pop("paper", None)
        shares = config["split"]
        self.source = Source(name, config["seed"], shares["test"], shares["machines"], **entry)
        with blaming(f"datasets.{name}"):
            self.checksum = file_digest(self.source.path) if self.source.path else None
            data = self._data_digest()
            self.shape = measure(self.source, self.folder / f"shape-{data}.json")
        self.paper = paper_dataset(self.source, self.shape) if paper is None else paper or None
        self.families: dict[str, Any] = (
            {GIVEN: None} if self.source.predictions else config["machines"]
        )
        self.method = make_method(config["aggregation"])
        self._check()

        rows, columns = self.shape[:2]
        self.splits = self._stage("splits", costs.split_cost(rows, columns), data, self.scale)
        self.machines = {family: self._family_stage(family) for family in self.families}
        self.aggregation = self._aggregation_stage()
        self.scores_digest = digest(
            self.aggregation.digest,
            config["replicates"],
            self.dimensions,
            code_digest(script("score_dataset")),
        )
        self.scores = str(self.folder / f"scores-{self.scores_digest}.json")

    @property
    def stages(self) -> dict[str, Stage]:
        fits = {f"fitting {family}": stage for family, stage in self.machines.items()}
        return {"splitting": self.splits, **fits, "aggregating": self.aggregation}

    def machine_files(self, block: range | None = None) -> list[list[str]]:
        """Name, for each family, the files that hold a block's predictions."""
        return [stage.files(block) for stage in self.machines.values()]

    def aggregation_files(self) -> list[str]:
        stage = self.aggregation
        return sized_files(stage.folder, stage.replicates, stage.block_size, self.dimensions)

    def count_machines(self, family: str | None = None) -> int:
        """Count one family's machines, or all of them."""
        if family is None:
            return sum(map(self.count_machines, self.families))
        if self.source.predictions:
            return self.shape.columns
        with blaming(f"machines.{family}"):
            return len(make_family(family, self.families[family], random_state=0).machine_names())

    def _check(self) -> None:
        if not self.families:
            raise ConfigError("machines: every family is switched off.")
        n_machines = self.count_machines()
        if large := [m for m in self.dimensions if m and m >= n_machines]:
            raise ConfigError(
                f"dimensions: m = {large[0]} must be below the number of machines, which is "
                f"M = {n_machines} for {self.name!r}. Shorten the list, for all datasets or "
                f"under datasets.{self.name}.dimensions."
            )
        if self.source.predictions and self.method.input_weight:
            raise ConfigError(
                f"aggregation.input_weight: {self.name!r} holds predictions, and no inputs."
            )
        if self.source.time is not None and self.method.cv == "loo":
            raise ConfigError(
                f"aggregation.cv: 'loo' would validate {self.name!r} on its own future. "
                "A dataset with a time column needs a number of folds."
            )

    def _data_digest(self) -> str:
        """Digest the rows and their splits. A file counts by its content, wherever it lies."""
        source = asdict(replace(self.source, path=self.checksum))
        unused = () if self.source.path else ("kcagg.reading",)
        return digest(source, code_digest(self._script("split_dataset"), skip=unused))

    def _stage(self, name: str, cost: costs.Cost, *depends_on: Any) -> Stage:
        key, size = digest(*depends_on), self._config["block_size"]
        size = cost.block_size if size == "auto" else size
        return Stage(self.folder / f"{name}-{key}", key, cost, size, self._config["replicates"])

    def _family_stage(self, family: str) -> Stage:
        settings = self.families[family]
        machines = self.count_machines(family)
        separate = settings and ("estimator" in settings or settings.get("nested") is False)
        cost = costs.family_cost(*self.shape[:2], machines, fits=machines if separate else 1)
        code = self._family_code(family, settings)
        return self._stage(f"fit_{slug(family)}", cost, self.splits.digest, family, settings, code)

    def _family_code(self, family: str, settings: Mapping[str, Any] | None) -> str:
        """Digest the code that fits this family, without that of the other families."""
        families = frozenset(kind.__module__ for kind in FAMILIES.values())
        shared = code_digest(self._script("fit_family"), skip=families)
        if settings is None:
            return shared
        module = type(make_family(family, settings)).__module__
        own = code_digest(module, skip=(make_family.__module__,))  # the registry imports them all
        return digest(shared, own, code_digest(*named_modules(settings)))

    def _aggregation_stage(self) -> Stage:
        source, given = self.source, self._config["aggregation"]
        fitting = 0 if source.predictions else (1 - source.test_share) * source.machine_share
        rows = round(self.shape.rows * (1 - fitting))
        cost = costs.aggregation_cost(rows, self.count_machines(), self.dimensions)
        settings = asdict(self.method) | given | {"n_jobs": None}
        code = code_digest(self._script("aggregate_predictions"), *named_modules(given))
        machines = [stage.digest for stage in self.machines.values()]
        return self._stage("aggregation", cost, machines, settings, code)
