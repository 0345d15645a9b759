"""`kcagg init`."""

import tomllib
from pathlib import Path
from types import SimpleNamespace

import pytest
import yaml
from typer.testing import CliRunner

from kcagg.cli import app, init

ROOT = Path(__file__).parents[2]


def run(directory):
    return CliRunner().invoke(app, ["init", str(directory)], catch_exceptions=False)


def test_it_copies_the_study_beside_other_files(tmp_path):
    (tmp_path / "mine.csv").write_text("x")
    assert run(tmp_path).exit_code == 0
    for name in ["Snakefile", "workflow/rules/common.smk", "data/boston.csv", "data/README.md"]:
        assert (tmp_path / name).read_bytes() == (ROOT / name).read_bytes()
    assert [path.name for path in (tmp_path / "results").iterdir()] == ["README.md"]
    assert not list(tmp_path.rglob("*.pyc"))


@pytest.mark.parametrize("name", ["config.yaml", "environment.yml", "workflow"])
def test_it_writes_nothing_if_it_would_overwrite(tmp_path, name):
    (tmp_path / name).write_text("mine")
    result = run(tmp_path)
    assert (result.exit_code, name in result.stderr) == (1, True)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]


@pytest.mark.parametrize(
    ("origin", "requirement"),
    [
        (None, "kcagg[study]==1.2"),
        ('{"url": "file:///k.whl"}', "kcagg[study] @ file:///k.whl"),
        (
            '{"url": "file:///k", "vcs_info": {"vcs": "git", "commit_id": "abc"}}',
            "kcagg[study] @ git+file://localhost/k@abc",
        ),
    ],
)
def test_the_environment_installs_this_kcagg(tmp_path, monkeypatch, origin, requirement):
    installed = SimpleNamespace(version="1.2", read_text=lambda name: origin)
    monkeypatch.setattr(init, "distribution", lambda name: installed)
    run(tmp_path / "study")
    environment = yaml.safe_load((tmp_path / "study/environment.yml").read_text())
    assert environment["dependencies"][-1] == {"pip": [requirement]}


def test_the_wheel_holds_what_it_copies():
    build = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["hatch"]["build"]
    included = build["targets"]["wheel"]["force-include"]
    assert included == {name: f"kcagg/template/{name}" for name in init.STUDY}
