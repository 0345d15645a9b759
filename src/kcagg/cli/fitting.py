"""The command line's model, and its error on rows that no stage of it has seen."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from kcagg import ConsensusRegressor, HybridAggregator
from kcagg.machines.default import default_machines
from kcagg.reading import DataError, Dataset
from kcagg.resampling import Split, divide_rows, forward_folds, make_splits

FOLDS = 5
ENOUGH_HELD_OUT = 300  # rows; further folds of a larger table would cost more than they tell


class Trial(NamedTuple):
    """How a model did on held-out rows."""

    errors: np.ndarray
    machine_errors: pd.DataFrame
    constant_errors: np.ndarray  # of the training rows' mean target
    covered: np.ndarray


def peak_bytes(data: Dataset, new_rows: int) -> int:
    """Roughly the peak memory: libraries, fitted models and copies of the matrices."""
    rows, features = data.features.shape
    if data.schema.predictions:
        return 500 * 10**6 + 8 * (rows + new_rows) * 5 * features
    machines = sum(len(family.machine_names()) for family in default_machines())
    models = 50_000 * min(rows, 20_000)  # past that, the trees' leaves grow and not their number
    return 400 * 10**6 + models + 8 * (rows + new_rows) * (6 * features + 3 * machines)


def fit(data: Dataset, rows: np.ndarray, seed: int) -> ConsensusRegressor | HybridAggregator:
    """Fit the default model on some rows, validating it as the groups and times require."""
    kind = HybridAggregator if data.schema.predictions else ConsensusRegressor
    model = kind(random_state=seed)
    if data.times is not None:
        rows = rows[np.argsort(data.times[rows], kind="stable")]
    groups = None if data.groups is None else data.groups[rows]
    if data.times is not None:
        periods = len(np.unique(data.times[rows]))
        if periods < 3:
            raise DataError("--time needs at least four distinct times")
        model.set_params(cv=forward_folds(data.times[rows], min(FOLDS, periods - 1), groups))
    elif groups is not None:
        model.set_params(cv=min(FOLDS, len(np.unique(groups))))
    return model.fit(data.features.iloc[rows], data.target[rows], groups=groups)


def held_out_splits(data: Dataset, seed: int) -> list[Split]:
    """The latest fifth of the rows or, without times, as many of five folds as are needed.

    Groups and repeated rows stay on one side.
    """
    rng, rows = np.random.default_rng(seed), len(data.target)
    if data.times is not None:
        return [divide_rows(rows, 1 - 1 / FOLDS, rng, data.groups, data.times)]
    splits = list(make_splits(None, data.features, data.target, rng, groups=data.groups))
    held_out = np.cumsum([len(test) for _, test in splits])
    # Whole groups err together, so one fold of them says little however many rows it has.
    few_groups = data.groups is not None and data.groups.max() < ENOUGH_HELD_OUT
    return splits if few_groups else splits[: np.searchsorted(held_out, ENOUGH_HELD_OUT) + 1]


def try_out(
    data: Dataset, train: np.ndarray, test: np.ndarray, coverage: float, seed: int
) -> Trial:
    """Fit machines, aggregator and intervals on `train` alone, and score them on `test`."""
    model, X, y = fit(data, train, seed), data.features.iloc[test], data.target[test]
    machines = model.predict_machines(X) if isinstance(model, ConsensusRegressor) else X
    lower, upper = model.predict_interval(X, coverage).T
    return Trial(
        model.predict(X) - y,
        machines.sub(y, axis=0),
        data.target[train].mean() - y,
        (lower <= y) & (y <= upper),
    )


def summary(trials: list[Trial], coverage: float) -> str:
    """The pooled errors. The best machine is picked on these very rows, which favours it."""
    machines = pd.concat([trial.machine_errors for trial in trials])
    best = (machines**2).mean().idxmin()
    errors = {
        "kcagg": np.concatenate([trial.errors for trial in trials]),
        f"best machine ({best})": machines[best],
        "mean of the machines": machines.mean(axis=1),
        "mean of the target": np.concatenate([trial.constant_errors for trial in trials]),
    }
    width = max(map(len, errors))
    covered = np.concatenate([trial.covered for trial in trials]).mean()
    return "\n".join(
        [
            f"RMSE on {len(machines):,} rows held out from all fitting and tuning:",
            *(f"  {name:{width}}  {np.sqrt(np.mean(e**2)):#.4g}" for name, e in errors.items()),
            f"The {100 * coverage:g}% intervals held {covered:.0%} of those rows.",
        ]
    )
