"""Imports point one way, as docs/architecture.md says, and cost no more than they must."""

import ast
import subprocess
import sys
from pathlib import Path

import pytest

import kcagg

SOURCE = Path(kcagg.__file__).parent
LAYERS = [
    {"core"},
    {"resampling"},
    {"features"},
    {"gaussian_process", "distribution"},
    {"machines", "hybrid", "reading"},
    {"writing"},
    {"estimators"},
    {"plots"},
    {"analysis"},
    {"study"},
    {"cli"},
]
LEVELS = {name: number for number, names in enumerate(LAYERS) for name in names}


def imported_packages(code, package):
    """Return the parts of kcagg that some code imports, in any spelling and at any depth."""
    paths = []
    for node in ast.walk(ast.parse(code)):
        if isinstance(node, ast.Import):
            paths += [alias.name.split(".") for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            base = package[: len(package) + 1 - node.level] if node.level else []
            base += node.module.split(".") if node.module else []
            paths += [[*base, alias.name] for alias in node.names]
    names = {path[1] for path in paths if path[0] == "kcagg" and len(path) > 1}
    return {"estimators" if name in kcagg.__all__ else name for name in names} - {"__version__"}


@pytest.mark.parametrize(
    ("code", "expected"),
    [
        ("import numpy, kcagg.study.config as c", "study"),
        ("from kcagg import study", "study"),
        ("def f():\n    from ..study import config", "study"),
        ("from .. import study", "study"),
        ("from kcagg import KernelAggregator", "estimators"),
    ],
)
def test_every_spelling_of_an_import_is_seen(code, expected):
    assert imported_packages(code, ["kcagg", "core"]) == {expected}


def test_a_package_imports_only_from_those_below_it():
    upward = []
    for path in set(SOURCE.rglob("*.py")) - {SOURCE / "__init__.py"}:
        parts = path.relative_to(SOURCE).with_suffix("").parts
        others = imported_packages(path.read_text("utf-8"), ["kcagg", *parts[:-1]]) - {parts[0]}
        upward += [("/".join(parts), name) for name in others if LEVELS[name] >= LEVELS[parts[0]]]
    assert upward == []


@pytest.mark.parametrize(
    ("modules", "spared"),
    [
        ("kcagg, kcagg.core.space, kcagg.resampling", {"numba", "pandas", "scipy", "sklearn"}),
        ("kcagg.core.aggregation", {"pandas", "sklearn"}),
    ],
)
def test_the_studys_small_jobs_import_little(modules, spared):
    code = f"import sys, {modules}; print(*sys.modules)"
    loaded = subprocess.run(
        [sys.executable, "-c", code], capture_output=True, text=True, check=True
    )
    assert not spared & set(loaded.stdout.split())
