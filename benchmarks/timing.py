"""What the benchmarks of the aggregation share: their problems and their clock."""

import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from kcagg import KernelAggregator
from kcagg.core.projection import gaussian_projection
from kcagg.machines import make_encoder, paper_machines
from kcagg.study.datasets import Source, draw_replicates
from kcagg.study.predictions import Predictions

DATA = Path(__file__).parents[1] / "data"


def on_paper_machines(name: str, columns: int = 1000, **source: Any) -> Predictions:
    """One replicate of the study, projected beforehand if `columns` is below 1,000."""
    (run,) = draw_replicates(Source(name, seed=1, **source), [0])
    fitting, y = run.machine_rows, run.target
    X = make_encoder().fit(run.features.iloc[fitting], y[fitting]).transform(run.features)
    P = np.hstack([family.fit(X[fitting], y[fitting]).predict(X) for family in paper_machines()])
    if columns < P.shape[1]:
        P = P @ gaussian_projection(P.shape[1], columns, seed=1)
    rows, test = run.aggregation_rows, run.test_rows
    return Predictions(P[rows], y[rows], P[test], y[test])


def simulated(rows: int, machines: int, queries: int, seed: int = 0) -> Predictions:
    """Correlated, imperfect machines, in any number and at no cost of fitting."""
    rng = np.random.default_rng(seed)
    factors = rng.normal(size=(rows + queries, 4))
    loadings = np.vstack([np.ones(machines), rng.normal(size=(3, machines)) / 4])
    P = rng.normal(scale=0.05, size=(rows + queries, machines))
    P += factors @ loadings
    y = factors[:, 0] + np.sin(2 * factors[:, 1]) / 2 + rng.normal(scale=0.3, size=len(P))
    return Predictions(P[:rows], y[:rows], P[rows:], y[rows:])


def aggregate(data: Predictions, **params: Any) -> np.ndarray:
    model = KernelAggregator(random_state=0, **params)
    return model.fit(data.aggregation, data.y).predict(data.test)


def timed(function: Callable[..., Any], *args: Any, **keywords: Any) -> tuple[float, Any]:
    """The median wall time of as many calls as start within a second, and the last result."""
    times: list[float] = []
    while sum(times) < 1:
        start = time.perf_counter()
        result = function(*args, **keywords)
        times.append(time.perf_counter() - start)
    return float(np.median(times)), result


def show(title: str, rows: list[dict[str, Any]]) -> None:
    table = pd.DataFrame(rows).to_string(index=False, float_format=lambda x: f"{x:.4g}")
    print(f"\n{title}\n{table}", flush=True)
