"""What the benchmarks of the aggregation share: their problems and their clock."""

import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from kcagg import KernelAggregator
from kcagg.core.projection import gaussian_projection
from kcagg.machines import make_encoder, paper_machines
from kcagg.study.data.simulation import simulate_model

DATA = Path(__file__).parents[1] / "data"
TARGETS = {"concrete": "strength", "abalone": "rings", "la_haute_borne": "power"}


class Predictions(NamedTuple):
    """The machines' predictions and the responses, of the aggregation rows and the test rows."""

    aggregation: np.ndarray
    y: np.ndarray
    test: np.ndarray
    y_test: np.ndarray

    def projected(self, columns: int) -> "Predictions":
        matrix = gaussian_projection(self.test.shape[1], columns, seed=1)
        return self._replace(aggregation=self.aggregation @ matrix, test=self.test @ matrix)


def on_paper_machines(name: str, rows: int | None = None) -> Predictions:
    """Divide one of the paper's datasets as it does, and predict with its 1,000 machines."""
    if name.startswith("model"):
        X, y = simulate_model(int(name.removeprefix("model")), seed=1, n=rows)
    else:
        table = pd.read_csv(DATA / f"{name}.csv").sample(frac=1, random_state=1)
        y = table.pop(TARGETS[name]).to_numpy(float)
        X = make_encoder().fit_transform(table)
    first, second = round(0.4 * len(y)), round(0.8 * len(y))
    families = [family.set_params(random_state=1) for family in paper_machines()]
    P = np.hstack([each.fit(X[:first], y[:first]).predict(X) for each in families])
    return Predictions(P[first:second], y[first:second], P[second:], y[second:])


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
