"""Which files and packages a job is found to run."""

import importlib

import numpy as np

from kcagg.study import software


def test_a_users_imports_are_followed_to_any_depth(tmp_path, monkeypatch):
    package = tmp_path / "my_models"
    package.mkdir()
    sources = {
        "__init__": "",
        "a": "def f():\n    from . import b",
        "b": "import numpy, importlib\nimportlib.import_module('my_models.c')",
        "c": "",
        "unused": "",
    }
    for name, source in sources.items():
        (package / f"{name}.py").write_text(source)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.chdir(tmp_path)
    importlib.invalidate_caches()
    found = software.find_software(None, "my_models.a")
    assert found.inputs == [f"my_models/{name}.py" for name in ("__init__", "a", "b", "c")]
    assert found.versions["numpy"] == np.__version__


def test_the_jobs_that_score_know_nothing_of_figures_or_the_command_line():
    for module in ("data.loading", "data.splitting", "machines.training", "aggregation.bandwidths"):
        found = software.find_software(None, f"kcagg.study.{module}")
        assert not {"kcagg.cli", "kcagg.plots"} & found.checksums.keys()
        assert "matplotlib" not in found.versions
