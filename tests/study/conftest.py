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
from kcagg.study.plan import Study

ROOT = Path(__file__).parents[2]
TINY = {
    "replicates": 2,
    "dimensions": [2],
    "tables": {"table1": [], "table2": [], "tiny": ["sim", "own"]},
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
        self.snakefile = ROOT / "Snakefile"

    def command(self, *arguments, **overlay):
        path = self.folder / "overlay.yaml"
        path.write_text(yaml.safe_dump(merged(TINY, overlay), sort_keys=False))
        where = ["-s", self.snakefile, "--directory", self.folder, "--configfile", path]
        return [sys.executable, "-m", "snakemake", *arguments, *where]

    def call(self, *arguments, preexec_fn=None, **overlay):
        return subprocess.run(
            self.command(*arguments, **overlay),
            env=self.env,
            cwd=self.folder.parent,
            text=True,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            preexec_fn=preexec_fn,
        )

    def run(self, *arguments, **overlay):
        """Make the tiny table, or the given targets, and count the jobs of each rule."""
        run = self.call(*arguments or ["results/tiny.csv"], **overlay)
        assert run.returncode == 0, run.stdout
        return self.count_jobs(run.stdout)

    @staticmethod
    def count_jobs(output):
        return Counter(re.findall(r"Finished jobid: \d+ \(Rule: (\w+)\)", output))

    def planned(self, **overlay):
        """Count the jobs of each rule that the tiny table would take, without running them."""
        run = self.call("results/tiny.csv", "--dry-run", **overlay)
        assert run.returncode == 0, run.stdout
        return Counter(re.findall(r"^ *(?:local)?rule (\w+):", run.stdout, re.MULTILINE))

    def copy_library(self):
        """Run on a copy of kcagg from now on, and return its folder."""
        self.env["PYTHONPATH"] = str(self.folder / "library")
        return shutil.copytree(Path(kcagg.__file__).parent, self.folder / "library/kcagg")

    def copy_workflow(self):
        """Run on a copy of the workflow from now on, and return the folder of its rules."""
        root = self.folder / "checkout"
        for folder in ("workflow", "profiles"):
            shutil.copytree(ROOT / folder, root / folder)
        shutil.copy(ROOT / "config.yaml", root)
        self.snakefile = shutil.copy(ROOT / "Snakefile", root)
        return root / "workflow/rules"

    def table(self):
        return (self.results / "tiny.csv").read_bytes()

    def cached(self):
        """Return when each file of splits, predictions or aggregations was written."""
        files = self.results.glob("cache/*/*/[0-9]*")
        return {file.relative_to(self.results): file.stat().st_mtime_ns for file in files}

    def written_since(self, before):
        """Name the files written since, as ``dataset/stage/block``, without digests."""
        new = (path for path, time in self.cached().items() if before.get(path) != time)
        return {f"{p.parts[1]}/{p.parts[2].partition('-')[0]}/{p.stem}" for p in new}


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


@pytest.fixture(scope="session")
def original(tmp_path_factory):
    project = new_project(tmp_path_factory.mktemp("study") / "original")
    project.run("results/tiny.csv", "results/scores.csv", "--cores", "1")
    return project


@pytest.fixture
def finished(original, tmp_path):
    return Project(shutil.copytree(original.folder, tmp_path / "finished"))


@pytest.fixture
def plan(empty, monkeypatch):
    """Plan a study without Snakemake: config.yaml, then the given overlay."""
    monkeypatch.chdir(empty.folder)
    defaults = yaml.safe_load((ROOT / "config.yaml").read_text())
    return lambda tiny=True, **overlay: Study(merged(defaults, TINY if tiny else {}, overlay), ROOT)
