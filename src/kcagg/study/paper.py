"""The paper's own figures (Has 2022, arXiv:2204.02606, Tables 1 and 2), and whose they are."""

import math
from pathlib import Path
from typing import TYPE_CHECKING

from kcagg.study.simulation import MODELS

if TYPE_CHECKING:
    import pandas as pd

    from kcagg.study.datasets import Source
    from kcagg.study.shapes import Shape

PUBLIC = {"abalone": (4177, 9.9337), "boston": (506, 22.5328)}  # rows and mean response
PRIVATE = ("air", "turbine")


def paper_tables() -> "pd.DataFrame":
    """Return the columns ``dataset, method, paper_rmse, paper_sd``."""
    import pandas as pd

    return pd.read_csv(Path(__file__).with_name("paper_tables.csv"))


def paper_dataset(source: "Source", shape: "Shape") -> str | None:
    """Name the paper's dataset that this one is, if any.

    A private table is known by its name alone, since we have nothing to compare it with.
    """
    if source.simulate is not None:
        unchanged = shape.rows == MODELS[source.simulate].n and source.noise == 1
        return f"model{source.simulate}" if unchanged else None
    name = source.name.lower()
    if source.predictions:
        return None
    if name in PUBLIC:
        rows, mean = PUBLIC[name]
        same = shape.rows == rows and math.isclose(shape.target_mean, mean, abs_tol=1e-3)
        return name if same and not source.drop else None
    return name if name in PRIVATE else None
