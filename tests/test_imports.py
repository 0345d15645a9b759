"""Imports point one way, as docs/architecture.md says."""

import re
from pathlib import Path

SOURCE = Path(__file__).parents[1] / "src" / "kcagg"
LAYERS = [
    {"core"},
    {"process"},
    {"machines", "hybrid", "distribution", "reading"},
    {"estimators"},
    {"plots", "study"},
    {"cli"},
]


def test_a_package_imports_only_from_those_below_it():
    level = {name: number for number, names in enumerate(LAYERS) for name in names}
    upward = []
    for path in set(SOURCE.rglob("*.py")) - {SOURCE / "__init__.py"}:
        own = path.relative_to(SOURCE).parts[0].removesuffix(".py")
        for other in re.findall(
            r"^\s*(?:from|import) kcagg\.(\w+)", path.read_text(), re.MULTILINE
        ):
            if other != own and level[other] >= level[own]:
                upward.append((path.name, other))
    assert upward == []
