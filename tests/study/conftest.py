"""A tiny study on the real workflow. Each test gets its own copy of a finished run."""

import copy
import os
import re
import shutil
import subprocess
import sys
from collections import Counter
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import yaml
from snakemake.utils import update_config

import kcagg
from kcagg.study.checks import check_design
from kcagg.study.config import resolve_config
from kcagg.study.design import Design

ROOT = Path(__file__).parents[2]
TINY = {
    "replicates": 2,
    "dimensions": [2],
    "tables": {"table1": [], "table2": [], "tiny": ["sim"]},
    "datasets": {"sim": {"simulate": 1, "n": 80}, "own": {"path": "own.csv", "target": "y"}},
    "machines": {"knn": {"k": [1, 3, 5]}, "rf": {"trees": [2, 4]}}
    | dict.fromkeys(["elas", "bag", "boost"], False),
}


def merged(*overlays):
    config = {}
    for overlay in overlays:
        update_config(config, copy.deepcopy(overlay))
    return config


class Project:
    """A working directory, and the command that runs the workflow in it."""

    def __init__(self, folder):
        self.folder, self.results, self.env = folder, folder / "results", dict(os.environ)
        self.snakefile, self.output = ROOT / "Snakefile", ""

    def command(self, *arguments, **overlay):
        path = self.folder / "overlay.yaml"
        path.write_text(yaml.safe_dump(merged(TINY, overlay), sort_keys=False))
        where = ["-s", self.snakefile, "--directory", self.folder, "--configfile", path]
        return [sys.executable, "-m", "snakemake", *arguments, *where]

    def call(self, *arguments, preexec_fn=None, **overlay):
        """Run Snakemake, keep what it printed as `output`, and tell whether it succeeded."""
        run = subprocess.run(
            self.command(*arguments, **overlay),
            env=self.env,
            cwd=self.folder.parent,
            text=True,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            preexec_fn=preexec_fn,
        )
        self.output = run.stdout
        return run.returncode == 0

    def run(self, *arguments, **overlay):
        """Make the tiny table, or the given targets, and count the jobs of each rule."""
        assert self.call(*arguments or ["results/tiny.csv"], **overlay), self.output
        return self.count_jobs(self.output)

    def fail(self, *arguments, **overlay):
        assert not self.call(*arguments or ["results/tiny.csv"], **overlay), self.output
        return self.output

    @staticmethod
    def count_jobs(output):
        return Counter(re.findall(r"Finished jobid: \d+ \(Rule: ([\w.-]+)\)", output))

    @property
    def fitted(self):
        """The families that the last run truly fitted, and did not fetch from the cache."""
        return sorted(re.findall(r"Moving output file .*/machines/(\w+)/", self.output))

    def planned(self, *arguments, **overlay):
        """Count the jobs of each rule that the tiny table would take, without running them."""
        assert self.call(*arguments or ["results/tiny.csv"], "--dry-run", **overlay), self.output
        return Counter(re.findall(r"^ *(?:local)?rule (\w+):", self.output, re.MULTILINE))

    def copy_library(self):
        """Run on a copy of kcagg from now on, and return its folder."""
        self.env["PYTHONPATH"] = str(self.folder / "library")
        return shutil.copytree(Path(kcagg.__file__).parent, self.folder / "library/kcagg")

    def copy(self, folder):
        """Copy the project, with links that lead into the copy's own cache."""
        shutil.copytree(self.folder, folder, symlinks=True)
        for link in filter(Path.is_symlink, folder.rglob("*.npz")):
            target, times = link.readlink().relative_to(self.folder), link.lstat()
            link.unlink()
            link.symlink_to(folder / target)
            os.utime(link, ns=(times.st_atime_ns, times.st_mtime_ns), follow_symlinks=False)
        return Project(folder)

    def table(self):
        return (self.results / "tiny.csv").read_bytes()

    def read(self, name):
        return pd.read_csv(self.results / name)

    def dates(self):
        return {path: path.lstat().st_mtime_ns for path in self.results.rglob("*")}


def new_project(folder):
    folder.mkdir()
    X = np.random.default_rng(0).normal(size=(70, 3))
    pd.DataFrame({"a": X[:, 0], "b": X[:, 1], "y": X.sum(axis=1)}).to_csv(
        folder / "own.csv", index=False
    )
    return Project(folder)


@pytest.fixture
def empty(tmp_path):
    return new_project(tmp_path / "empty")


@pytest.fixture(scope="module")
def shared(tmp_path_factory):
    """An empty project for the tests of one file to share."""
    return new_project(tmp_path_factory.mktemp("study") / "shared")


@pytest.fixture(scope="session")
def original(tmp_path_factory):
    project = new_project(tmp_path_factory.mktemp("study") / "original")
    project.run("results/tiny.csv", "results/scores.csv", "--cores", "1")
    return project


@pytest.fixture
def finished(original, tmp_path):
    return original.copy(tmp_path / "finished")


@pytest.fixture
def design(empty, monkeypatch):
    """Check a study without Snakemake: config.yaml, then the given overlay."""
    monkeypatch.chdir(empty.folder)
    monkeypatch.syspath_prepend(empty.folder)
    defaults = yaml.safe_load((ROOT / "config.yaml").read_text())

    def build(tiny=True, **overlay):
        given = merged(defaults, TINY if tiny else {}, overlay)
        config = resolve_config(given, ROOT / "workflow/schemas/config.schema.yaml")
        check_design(built := Design(config, ROOT, empty.folder / "memos"))
        return built

    return build
