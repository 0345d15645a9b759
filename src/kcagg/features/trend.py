"""A steady trend in time, which trees and local averages would lose after the last date."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from kcagg.core.ridge import best_ridge
from kcagg.features.response import mean_and_scale

_FEWEST_ROWS = 15
_SAMPLE = 10_000
_LEAST_T = 4.0  # The slope must be this many standard errors from zero.
_TWIN = 0.97  # A feature that correlates this much with time is time under another name.


class Trend(NamedTuple):
    """A straight line in one column. It is at most zero over the training rows."""

    column: int
    slope: float
    origin: float

    def predict(self, X: np.ndarray) -> np.ndarray:
        """Return the line's value at each row."""
        return self.slope * (X[:, self.column] - self.origin)


def find_clocks(X: np.ndarray) -> list[int]:
    """Return the columns that count time in rows that are in time order, such as a day number."""
    steps = np.diff(X, axis=0)
    rises, falls = (steps > 0).sum(axis=0), (steps < 0).sum(axis=0)
    moves = rises + falls
    return np.flatnonzero((moves >= 4) & (np.minimum(rises, falls) <= 0.01 * moves)).tolist()


def find_trend(
    X: np.ndarray, y: np.ndarray, weights: np.ndarray | None, clocks: list[int]
) -> Trend | None:
    """Return the trend in the first of `clocks` that has a steady one, or None.

    A trend is steady if, with the other features accounted for, the response moves its way from
    the first third of the time to the second, and again to the last.

    >>> X = np.arange(90.0)[:, None]
    >>> round(find_trend(X, 2 * X[:, 0], None, [0]).slope, 3)
    2.0
    >>> print(find_trend(X, -np.abs(X[:, 0] - 50), None, [0]))
    None
    """
    if len(y) < _FEWEST_ROWS or not clocks:
        return None
    rows = slice(None, None, 1 + len(y) // _SAMPLE)
    centres, scales = mean_and_scale(X[rows], None)
    standard, y = (X[rows] - centres) / scales, y[rows]
    for column in clocks:
        time = standard[:, column]
        others = standard[:, np.abs(time @ standard) < _TWIN * len(y)]
        # Enlarging the time column spares its slope the penalty.
        features = np.column_stack([30 * time, others])
        line = best_ridge(features, y, None if weights is None else weights[rows])
        slope, residuals = 30 * line.slopes[0], y - line.predict(features)
        thirds = np.array_split(np.argsort(time, kind="stable"), 3)
        times, levels = np.array([[time[k].mean(), residuals[k].mean()] for k in thirds]).T
        keeps_on = slope * np.diff(slope * times + levels) > 0.25 * slope**2 * np.diff(times)
        if keeps_on.all() and abs(slope) * len(y) ** 0.5 > _LEAST_T * residuals.std():
            origin = X[:, column].max() if slope > 0 else X[:, column].min()
            return Trend(column, float(slope / scales[column]), float(origin))
    return None
