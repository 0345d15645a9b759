"""The further error to allow for rows unlike the training rows.

No held-out residual can measure it, except along time when the folds were in time order. So each
allowance is a cautious rule, scaled by what the data show. It is a standard deviation.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from kcagg.distribution.rows import HeldOut, periods, trimmed
from kcagg.features.trend import find_clocks

_MOST_DEVIATIONS = 3.0  # One value, however far, adds at most this many deviations of y.
_WANDER = 6.0  # Over a range, a random walk gains this many times its variance within the range.
_IMPUTED = 2.0  # An unknown value adds this many times the variance that its column explains.
_ROUNDING = 1e-9  # Even an exact prediction is allowed this many deviations of y.
_FORECAST_REACH = 0.5  # A forecast may go this many ranges beyond the held-out ones at no cost.
_SAMPLE, _TREES = 2000, 8  # These measure the columns' influence.


class Ranges(NamedTuple):
    """The values that each column is known to take."""

    low: np.ndarray
    high: np.ndarray
    gains: np.ndarray  # They are 1 / range, or 0 for a constant column.

    @classmethod
    def fit(cls, columns: np.ndarray) -> Ranges:
        """Measure the columns. One more step of the usual size, as to the next year, is inside."""
        ordered = np.sort(columns, axis=0)
        low, high = ordered[0].astype(float), ordered[-1].astype(float)
        varies = high - low > 1e-12 * np.maximum(np.abs(low), np.abs(high))
        step = (high - low) / np.maximum(np.count_nonzero(np.diff(ordered, axis=0), axis=0), 1)
        gains = np.divide(1, high - low, out=np.zeros(len(low)), where=varies)
        return cls(low - step, high + step, gains)

    def distances(self, columns: np.ndarray) -> np.ndarray:
        """Return how many ranges each value lies outside its column's range."""
        return np.maximum(np.maximum(self.low - columns, columns - self.high), 0) * self.gains


@dataclass(frozen=True)
class FarPredictions:
    """The allowance for a prediction, or for machines, beyond their held-out ranges."""

    predicted: Ranges
    machines: Ranges
    span: float  # That of the predictions.
    deviation: float  # That of y.
    reach: float  # The prediction may go this many ranges beyond its own at no cost.

    @classmethod
    def fit(cls, rows: HeldOut, timed: bool) -> FarPredictions:
        """Measure the held-out rows. If they are `timed`, their errors were those of forecasts."""
        ranges = Ranges.fit(rows.predicted[:, None]), Ranges.fit(rows.machines)
        sizes = float(np.ptp(rows.predicted)), float(trimmed(rows.y).std())
        return cls(*ranges, *sizes, _FORECAST_REACH if timed else 0.0)

    def allowances(self, predicted: np.ndarray, machines: np.ndarray) -> np.ndarray:
        """Return the allowance of each row."""
        own = self.predicted.distances(predicted[:, None])[:, 0]
        others = np.maximum(self.machines.distances(machines) - own[:, None], 0)
        # A short step along a trend is safe, but a whole range away the step may be all error.
        stepped = self.span * own * np.clip(own - self.reach, 0, 1)
        # A kernel average stays among the responses, though most machines may have left them.
        left_behind = self.span * np.median(others, axis=1)
        stray = self.deviation * np.clip(others.max(axis=1), _ROUNDING, _MOST_DEVIATIONS)
        return np.maximum(stepped + left_behind, stray)


@dataclass(frozen=True)
class FarInputs:
    """The allowance for an input at a distance d beyond its range, or for one that is unknown.

    Its square is 6 · influence · d + (rate · d)². The first term lets the column's effect go on
    as a random walk. The second grows even where the column has had no effect so far.
    """

    ranges: Ranges
    influences: np.ndarray  # The variance of the predictions that each column explains.
    deviation: float  # That of y, which is the rate.
    clocks: np.ndarray  # The columns that count time. Their allowance is drift · d instead.
    drift: float

    @classmethod
    def fit(cls, inputs: np.ndarray, rows: HeldOut, timed: bool, seed: int) -> FarInputs:
        """Measure the `inputs` of the held-out rows, which are in time order if `timed`."""
        ranges, sample = Ranges.fit(inputs), slice(None, None, 1 + len(inputs) // _SAMPLE)
        scaled = (inputs[sample] - ranges.low) * ranges.gains
        influences = _influences(scaled, trimmed(rows.predicted[sample]), seed)
        clocks = np.array(find_clocks(inputs) if timed else [], int)
        return cls(ranges, influences, float(trimmed(rows.y).std()), clocks, _drift(rows))

    def allowances(self, inputs: np.ndarray, imputed: np.ndarray | None) -> np.ndarray:
        """Return the allowance of each row: that of its farthest input, and of the `imputed`."""
        distances = self.ranges.distances(inputs)
        each = np.hypot(np.sqrt(_WANDER * self.influences * distances), self.deviation * distances)
        each = np.minimum(each, _MOST_DEVIATIONS * self.deviation)
        each[:, self.clocks] = self.drift * distances[:, self.clocks]
        unknown = 0.0 if imputed is None else np.sqrt(_IMPUTED * (imputed @ self.influences))
        return np.hypot(each.max(axis=1), unknown)


def _influences(inputs: np.ndarray, predicted: np.ndarray, seed: int) -> np.ndarray:
    """Share the variance of the predictions among the inputs, as a few trees' splits do."""
    from sklearn.tree import ExtraTreeRegressor  # Predicting is spared this slow import.

    state = np.random.RandomState(seed)
    tree = ExtraTreeRegressor(min_samples_leaf=2, max_features=0.5, random_state=state)
    standard = (predicted - predicted.mean()) / (predicted.std() or 1.0)
    shares = [tree.fit(inputs, standard).feature_importances_ for _ in range(_TREES)]
    return predicted.var() * np.maximum(np.mean(shares, axis=0), 0)


def _drift(rows: HeldOut) -> float:
    """Return how far the forecasts stray in a whole range of time, at the pace of one period."""
    labels = periods(len(rows.y))
    means = np.bincount(labels, trimmed(rows.residuals)) / np.bincount(labels)
    return float(np.sqrt(np.mean(means**2)) * len(means))
