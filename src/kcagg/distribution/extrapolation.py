"""The further error to allow for outside the ranges of the training rows.

No held-out residual can measure it, except along time when the folds were in time order. So the
allowance is a cautious rule, scaled by what the data show of each column.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from kcagg.distribution.rows import HeldOut, periods, trimmed

_MOST_DEVIATIONS = 3.0  # of y: the allowance for an input however far, such as a sentinel
_FOLLOWS_TIME = 0.7  # the correlation with the order of the rows that makes a column a clock
_STRETCHES = 16  # of a column, over which the response's wandering is measured
_CHANCE = 2.5  # times its expected size, the wandering that chance alone seldom exceeds


@dataclass(frozen=True)
class Extrapolation:
    """For each column, an allowance of variance wander · d + (rate · d)² at a distance d.

    The distance counts in ranges of the column, from the nearer end of its range.
    """

    low: np.ndarray
    high: np.ndarray
    gains: np.ndarray  # 1 / range, or 0 for a constant column
    rates: np.ndarray
    wanders: np.ndarray
    limits: np.ndarray  # of the standard deviation

    @classmethod
    def fit(cls, columns: np.ndarray, rows: HeldOut, timed: bool, limited: bool) -> Extrapolation:
        """Measure `columns` over the held-out `rows`. If `limited`, the allowance levels off."""
        ordered = np.sort(columns, axis=0)
        low, high = ordered[0], ordered[-1]
        varies = high - low > 1e-12 * np.maximum(np.abs(low), np.abs(high))
        gains = np.divide(1, high - low, out=np.zeros(len(low)), where=varies)
        # One more step of the usual size, such as the next year, is not yet away from the data.
        step = (high - low) / np.maximum(np.count_nonzero(np.diff(ordered, axis=0), axis=0), 1)

        y = trimmed(rows.y)
        rates = np.full(len(low), y.std())
        limits = np.full(len(low), _MOST_DEVIATIONS * y.std() if limited else np.inf)
        wanders = np.zeros(len(low))
        if timed:
            clocks = _follows_time((columns - low) * gains)
            rates[clocks], limits[clocks] = _drift(rows), np.inf
        elif limited:
            wanders = np.array([_wander(column, y) for column in columns.T])
        return cls(low - step, high + step, gains, rates, wanders, limits)

    def deviations(self, columns: np.ndarray) -> np.ndarray:
        """Return, for each row, the standard deviation to allow for its farthest column."""
        distances = np.maximum(np.maximum(self.low - columns, columns - self.high), 0) * self.gains
        each = np.hypot(np.sqrt(self.wanders * distances), self.rates * distances)
        return np.minimum(each, self.limits).max(axis=1)


def _follows_time(columns: np.ndarray) -> np.ndarray:
    time = np.arange(len(columns)) - (len(columns) - 1) / 2
    sizes = np.linalg.norm(time) * np.linalg.norm(columns - columns.mean(axis=0), axis=0)
    return np.abs(time @ columns) > _FOLLOWS_TIME * sizes


def _drift(rows: HeldOut) -> float:
    """Return how far the forecasts stray in a whole range of time, at the pace of one period."""
    labels = periods(len(rows.y))
    means = np.bincount(labels, trimmed(rows.residuals)) / np.bincount(labels)
    return float(np.sqrt(np.mean(means**2)) * len(means))


def _wander(column: np.ndarray, y: np.ndarray) -> float:
    """Return the variance that y would gain over the column's range, were it a random walk.

    The means of a random walk over successive stretches have second differences whose variance
    is the walk's over one stretch. A straight line has none, and noise gives 6 times a mean's.
    """
    size = len(y) // _STRETCHES
    if size < 2 or len(np.unique(column)) < _STRETCHES:
        return 0.0
    stretches = y[np.argsort(column)[: size * _STRETCHES]].reshape(_STRETCHES, size)
    noise = 6 * np.mean(np.diff(stretches) ** 2) / 2 / size
    bends = np.mean(np.diff(stretches.mean(axis=1), 2) ** 2)
    return _STRETCHES * (bends - noise) if bends > _CHANCE * noise else 0.0
