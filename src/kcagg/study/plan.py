"""The plan of a whole study: its checked config, its datasets' stages and its outputs."""

import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from kcagg.machines import make_family
from kcagg.study.config import ConfigError, blaming, make_method, resolve_config
from kcagg.study.digests import code_digest, digest
from kcagg.study.methods import GIVEN, is_family
from kcagg.study.outputs import Stamps
from kcagg.study.provenance import record_run
from kcagg.study.stages import DatasetPlan

PAPER_FIGURES = {"table1": ("figure1", "figure2"), "table2": ("figure3", "figure4")}
OTHER_OUTPUTS = ("readme", "scores", "claims", "comparison")


class Study:
    """What a config asks for. ``root`` is the Snakefile's folder."""

    def __init__(self, config: Mapping[str, Any], root: Path) -> None:
        self.root = root
        self.config = resolve_config(config, root / "workflow/schemas/config.schema.yaml")
        self.results, self.cache = Path(self.config["results"]), Path(self.config["cache"])
        self.tables: dict[str, list[str]] = self.config["tables"]
        self._check()
        names = dict.fromkeys(name for datasets in self.tables.values() for name in datasets)
        for name in names:
            self._find_file(name)
        self.datasets = {name: DatasetPlan(name, self.config, self.script) for name in names}
        self.stamps = Stamps(self.results)

    @property
    def families(self) -> list[str]:
        return list(dict.fromkeys(f for plan in self.datasets.values() for f in plan.families))

    def script(self, name: str) -> Path:
        return self.root / f"workflow/scripts/{name}.py"

    def code(self, script: str) -> str:
        """Digest a workflow script with all the code that it imports."""
        return code_digest(self.script(script))

    def score_files(self, table: str | None = None) -> dict[str, str]:
        """Name the score file of each dataset of a table, or of the whole study."""
        names = self.datasets if table is None else self.tables[table]
        return {name: self.datasets[name].scores for name in names}

    def figures(self, table: str) -> tuple[str, str]:
        """Name a table's figure of errors and its figure of running times."""
        return PAPER_FIGURES.get(table, (f"{table}_rmse", f"{table}_time"))

    def publish(self, script: str, outputs: Iterable[str | Path], *depends_on: Any) -> str:
        """Return the stamp to list among the inputs of a rule whose outputs have fixed names."""
        ordered = repr(depends_on)  # the order of a table's datasets matters
        return self.stamps.stamp([*map(Path, outputs)], digest(self.code(script), ordered))

    def check_memory(self, megabytes: float) -> None:
        """Refuse the study if one of its jobs needs more than this."""
        for plan in self.datasets.values():
            for action, stage in plan.stages.items():
                if stage.cost.megabytes > megabytes:
                    raise ConfigError(
                        f"datasets.{plan.name}: {action} on {plan.shape.rows:,} rows needs about "
                        f"{stage.cost.megabytes:,} MB of memory, but {megabytes:,.0f} MB are "
                        "available. Use fewer rows or machines, or a larger computer."
                    )

    def start(self) -> None:
        """Remove the outputs that this plan makes stale, and record the run beside the results."""
        self.stamps.remove_stale_outputs()
        data = {
            name: {
                "path": plan.source.path,
                "sha256": plan.checksum,
                "rows": plan.shape.rows,
                "notes": list(plan.shape.notes),
            }
            for name, plan in self.datasets.items()
            if plan.checksum
        }
        record_run(self.results / "provenance", self.config, data)

    def _check(self) -> None:
        if not self.tables:
            raise ConfigError("tables: every table is switched off, so there is nothing to run.")
        taken = set(OTHER_OUTPUTS)
        for table in self.tables:
            if not re.fullmatch(r"(?!\.)[^/\\{}<>\x00-\x1f]{1,60}", table):
                raise ConfigError(
                    f"tables: {table!r} cannot name a file. Use at most 60 characters, "
                    "with no leading dot and none of / \\ { } < >."
                )
            if table.lower() in taken:
                raise ConfigError(f"tables: {table!r} would overwrite another output.")
            taken.add(table.lower())
        for family, settings in self.config["machines"].items():
            if not is_family(family) or family == GIVEN:
                raise ConfigError(f"machines: {family!r} is the name of another method.")
            with blaming(f"machines.{family}"):
                make_family(family, settings)
        make_method(self.config["aggregation"])

    def _find_file(self, name: str) -> None:
        """Look for a data file in the working directory, then beside the Snakefile."""
        entry = self.config["datasets"][name]
        if "path" in entry:
            given = Path(entry["path"]).expanduser()
            found = [path for path in (given, self.root / given) if path.is_file()]
            if not found:
                raise ConfigError(f"datasets.{name}.path: there is no file {entry['path']}.")
            outputs = (self.results / f"{stem}.csv" for stem in (*self.tables, *OTHER_OUTPUTS))
            if any(output.exists() and output.samefile(found[0]) for output in outputs):
                raise ConfigError(f"datasets.{name}.path: the run would overwrite {found[0]}.")
            entry["path"] = str(found[0])
