"""The default model of a table, and its error on rows that no stage of it has seen."""

import numpy as np
import pandas as pd

from kcagg import ConsensusRegressor, HybridAggregator
from kcagg.analysis.predicting import Model
from kcagg.features.errors import DataError, blaming
from kcagg.machines.default import default_machines
from kcagg.reading import Dataset
from kcagg.reading.limits import check_memory
from kcagg.resampling import Split, divide_rows, make_splits

FEWEST_ROWS = 10
FEWEST_GROUPS = 3
FEWEST_TIMES = 3  # before the held-out rows
# Once this many are held out, a further fit would cost more than it tells.
ENOUGH_ROWS = 200
ENOUGH_GROUPS = 20


def check_fittable(data: Dataset) -> None:
    """Refuse a table that is too small to validate on, or too large for the memory."""
    rows, columns = data.features.shape
    with blaming(data.path):
        if rows < FEWEST_ROWS:
            raise DataError(f"has {rows} rows with a target; {FEWEST_ROWS} are needed")
        if data.groups is not None and (count := len(np.unique(data.groups))) < FEWEST_GROUPS:
            raise DataError(f"has {count} groups; {FEWEST_GROUPS} are needed")
        check_memory(_peak_bytes(data), f"fitting {rows:,} rows of {columns:,} columns")


def fit_rows(data: Dataset, rows: np.ndarray, seed: int) -> Model:
    """Fit the default model on some rows, validating it as the groups and times require."""
    kind = HybridAggregator if data.schema.predictions else ConsensusRegressor
    model = kind(random_state=seed)
    if data.times is not None:
        rows = rows[np.argsort(data.times[rows], kind="stable")]
    X, y = data.features.iloc[rows], data.target[rows]
    groups = None if data.groups is None else data.groups[rows]
    if data.times is not None:
        rng = np.random.default_rng(seed)
        model.set_params(cv=make_splits(None, X, y, rng, groups=groups, times=data.times[rows]))
    elif groups is not None:
        model.set_params(cv=None)  # Five folds, or fewer if the groups are fewer.
    model.fit(X, pd.Series(y, X.index, name=data.schema.target), groups=groups)
    model._keep_reading(data.schema)
    return model


def held_out_splits(data: Dataset, seed: int) -> list[Split]:
    """Return the latest fifth of the rows or, without times, as many of five folds as are needed.

    Groups and repeated rows stay on one side.
    """
    rng = np.random.default_rng(seed)
    if data.times is not None:
        with blaming(data.path):
            return [_latest_fifth(data.times, data.groups, rng)]
    splits = list(make_splits(None, data.features, data.target, rng, groups=data.groups))
    enough = np.cumsum([len(test) for _, test in splits]) >= ENOUGH_ROWS
    if data.groups is not None:
        # The rows of a group err together, so a few groups say little however large they are.
        groups = [len(np.unique(data.groups[test])) for _, test in splits]
        enough &= np.cumsum(groups) >= ENOUGH_GROUPS
    return splits[: np.count_nonzero(~enough) + 1]


def _latest_fifth(times: np.ndarray, groups: np.ndarray | None, rng: np.random.Generator) -> Split:
    if np.ptp(times) == 0:
        raise DataError("has the same time in every row")
    try:
        earlier, later = divide_rows(len(times), 0.8, rng, groups, times)
    except ValueError:
        raise DataError(
            "every cut in time would part a group; give only --time to predict later rows of "
            "these groups, or only --group to predict new groups"
        ) from None
    if (count := len(np.unique(times[earlier]))) < FEWEST_TIMES:
        raise DataError(
            f"has {count} distinct times before its latest rows; {FEWEST_TIMES} are needed"
        )
    return earlier, later


def _peak_bytes(data: Dataset) -> int:
    """Estimate the peak memory: the libraries, the fitted models and copies of the matrices."""
    rows, columns = data.features.shape
    if data.schema.predictions:
        return 500 * 10**6 + 8 * rows * 5 * columns
    machines = sum(len(family.machine_names()) for family in default_machines())
    models = 50_000 * min(rows, 20_000)  # Past that, the trees' leaves grow and not their number.
    return 400 * 10**6 + models + 8 * rows * (6 * columns + 3 * machines)
