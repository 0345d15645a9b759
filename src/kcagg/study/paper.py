"""The paper's own figures (Has 2022, arXiv:2204.02606, Tables 1 and 2), and whose they are."""

import math
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from kcagg.study.data.simulation import MODELS

TABLES = Path(__file__).with_name("paper_tables.csv")  # dataset, method, paper_rmse, paper_sd
PUBLIC = {"abalone": (4177, 9.9337), "boston": (506, 22.5328)}  # The rows and the mean response.
PRIVATE = ("air", "turbine")


def paper_dataset(name: str, entry: Mapping[str, Any], shape: Mapping[str, Any]) -> str | None:
    """Name the paper's dataset that a config's entry is, if any.

    A private table is known by its name alone, since we have nothing to compare it with.
    """
    if "paper" in entry:
        return entry["paper"] or None
    if "simulate" in entry:
        model = MODELS.get(entry["simulate"])
        unchanged = model and shape["rows"] == model.n and entry["params"].get("noise", 1) == 1
        return f"model{entry['simulate']}" if unchanged else None
    name = name.lower()
    if entry.get("predictions"):
        return None
    if name in PUBLIC:
        rows, mean = PUBLIC[name]
        same = shape["rows"] == rows and math.isclose(shape["target_mean"], mean, abs_tol=1e-3)
        return name if same and not entry.get("drop") else None
    return name if name in PRIVATE else None
