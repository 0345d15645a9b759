"""Time the paper's 1,000 machines against fitting each of them separately.

    python benchmarks/machines.py [--every 10]

Two baselines are timed: our own families with one machine each, and scikit-learn's and LightGBM's
estimators. `--every N` times the middle machine of every N and scales up, for a quicker estimate.
"""

import argparse
import time
import warnings
from collections.abc import Iterable
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from lightgbm import LGBMRegressor
from sklearn.base import clone
from sklearn.ensemble import RandomForestRegressor
from sklearn.linear_model import ElasticNet
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from threadpoolctl import threadpool_limits

from kcagg.machines import make_encoder, paper_machines

DATA = Path(__file__).parents[1] / "data"
VECTORS = ("k", "mixes", "penalties", "trees")


def datasets() -> dict[str, tuple[np.ndarray, np.ndarray]]:
    """Return tables with the shapes of the study's Models 1 and 5, and two of its real ones."""
    rng = np.random.default_rng(0)
    tables = {}
    for rows, columns in (600, 10), (800, 100):
        X = rng.uniform(-1, 1, (rows, columns))
        y = 3 * X[:, 0] * np.exp(-X[:, 1]) + rng.normal(size=rows)
        tables[f"simulated, {columns} features"] = X, y
    for name, target in ("abalone", "rings"), ("la_haute_borne", "power"):
        table = pd.read_csv(DATA / f"{name}.csv").sample(frac=1, random_state=0)
        y = table.pop(target).to_numpy(float)
        tables[name] = make_encoder().fit_transform(table), y
    return tables


def one_by_one(family: Any) -> list:
    """Return each machine of a family as a family of its own."""
    vectors = {key: getattr(family, key) for key in VECTORS if hasattr(family, key)}
    points = (dict(zip(vectors, point, strict=True)) for point in product(*vectors.values()))
    return [clone(family).set_params(**point) for point in points]


def library_equivalent(machine: Any, y: np.ndarray) -> Any:
    """Return the usual estimator for a family of one machine."""
    if machine.name == "knn":
        return KNeighborsRegressor(machine.k)
    if machine.name == "elas":
        return make_pipeline(
            StandardScaler(), ElasticNet(machine.penalties, l1_ratio=machine.mixes)
        )
    if machine.name == "boost":
        return LGBMRegressor(
            n_estimators=machine.trees,
            num_leaves=machine.leaves,
            min_child_samples=machine.min_leaf,
            subsample=machine.subsample,
            subsample_freq=1,
            n_jobs=1,
            verbosity=-1,
        )
    return RandomForestRegressor(
        machine.trees,
        max_features=machine.features,
        min_samples_split=machine.min_split,
        min_samples_leaf=machine.min_leaf,
        min_impurity_decrease=machine.min_gain * y.var(),
    )


def seconds(machines: Iterable, X: np.ndarray, y: np.ndarray) -> float:
    """Return the CPU time to fit on 40% of the rows and predict the rest, as the study does."""
    size = round(0.4 * len(y))
    start = time.process_time()
    for machine in machines:
        machine.fit(X[:size], y[:size]).predict(X[size:])
    return time.process_time() - start


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--every", type=int, default=1, choices=[1, 5, 10, 20, 25])
    every = parser.parse_args().every
    warnings.simplefilter("ignore")  # the separate elastic nets do not all converge
    for name, (X, y) in datasets().items():
        times = {}
        for family in paper_machines():
            seconds([family], X, y)  # loads the library and the compiled code
            singles = one_by_one(family)[every // 2 :: every]
            times[family.name] = {
                "together": np.median([seconds([family], X, y) for _ in range(3)]),
                "separately": every * seconds(singles, X, y),
                "libraries": every * seconds([library_equivalent(m, y) for m in singles], X, y),
            }
        table = pd.DataFrame(times).T
        table.loc["all"] = table.sum()
        for baseline in "separately", "libraries":
            table[f"{baseline} / together"] = (table[baseline] / table["together"]).round()
        print(f"\n{name}, CPU seconds\n{table.round(3).to_string()}", flush=True)


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
