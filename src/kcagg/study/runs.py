"""What happens around the jobs of a run: its token, its record, and the cache's folder."""

import glob
import hashlib
import platform
import re
import secrets
from importlib import metadata
from pathlib import Path

import yaml

from kcagg.study.design import Design
from kcagg.study.files import write_text

RUN_ID = "provenance/run_id"
TOKEN_TEXT = "Every job has this file as an input. docs/workflow.md says why.\n"


class Token:
    """A file that lies with Snakemake's records, and that every job has as an input.

    Snakemake trusts any output of which it has no record, and compares one that was copied in
    from elsewhere with the record of another. The token prevents both. It is touched at each run,
    so a job without a record is always out of date, while one with a record sees that the token's
    checksum is the same. And each run leaves a random id in both folders: where the two differ,
    the records are not about these results, and the token takes a new name.
    """

    def __init__(self, records: Path, results: Path) -> None:
        self._theirs = results / RUN_ID
        self._ours = records / f"run-{_short(str(results))}"
        run, _, name = _read(self._ours).partition(" ")
        self.is_new = not run or run != _read(self._theirs)
        if self.is_new:
            name = f"token-{_short(_read(self._ours) + _read(self._theirs) + str(results))}"
        self.path = records / name

    def create(self) -> None:
        if self.is_new or not self.path.exists():
            write_text(self.path, TOKEN_TEXT)

    def start_run(self) -> None:
        self.path.touch()
        run = secrets.token_hex(8)
        write_text(self._ours, f"{run} {self.path.name}")
        write_text(self._theirs, run)


def record_run(design: Design) -> None:
    """Write the resolved config, the packages' versions and the data's checksums and blocks."""
    packages = {package.name.lower(): package.version for package in metadata.distributions()}
    versions = {"python": platform.python_version(), "platform": platform.platform()}
    records = {
        "config": design.config,
        "versions": versions | dict(sorted(packages.items())),
        "data": {
            d.name: {"path": d.entry["path"], "sha256": d.sha256, **d.shape} for d in design.files
        },
        "blocks": {dataset.folder: design.blocks(dataset) for dataset in design.used_datasets},
    }
    for name, record in records.items():
        text = yaml.safe_dump(record, sort_keys=False, allow_unicode=True, default_flow_style=None)
        write_text(Path(design.config["results"], "provenance", f"{name}.yaml"), text)


def free_cache(cache: Path, results: Path) -> None:
    """Delete the cached machines, and the id of the last run, so that the next one starts anew."""
    for entry in cache.glob(f"{'[0-9a-f]' * 64}.npz"):
        entry.unlink()
    (results / RUN_ID).unlink(missing_ok=True)


def remove_partial_files(output: Path) -> None:
    """Delete what a killed job had written of an output."""
    for path in output.parent.glob(f".{glob.escape(output.name[:50])}.*.partial"):
        path.unlink()


def locate_environment(environment: Path, folder: Path) -> Path:
    """Copy a conda environment's file, with the paths that it gives to pip made absolute.

    Snakemake builds an environment from a copy of its file, from which relative paths lead nowhere.
    The requirements are written out, so that a change to them builds a new environment.
    """
    content = yaml.safe_load(environment.read_text())
    for dependency in content["dependencies"]:
        if isinstance(dependency, dict):
            lines: list[str] = []
            for line in dependency["pip"]:
                option, _, path = line.partition(" ")
                if option == "--requirement":
                    text = re.sub(r"(?m)(^|\s)#.*", "", (environment.parent / path).read_text())
                    lines += filter(None, map(str.strip, text.splitlines()))
                elif option == "--editable":
                    lines.append(f"{option} {(environment.parent / path).resolve().as_uri()}")
                else:
                    lines.append(line)
            dependency["pip"] = lines
    text = yaml.safe_dump(content, sort_keys=False)
    if _read(copy := folder.resolve() / "environment.yaml") != text:
        write_text(copy, text)
    return copy


def _read(path: Path) -> str:
    return path.read_text() if path.exists() else ""


def _short(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:12]
