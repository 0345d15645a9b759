"""The held-out rows that the distribution learns from, and how much evidence they hold."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

_PERIODS = 6  # into which rows in time order are cut


class HeldOut(NamedTuple):
    """Rows that were each predicted by a model which had not seen them."""

    predicted: np.ndarray
    y: np.ndarray
    weights: np.ndarray  # positive
    machines: np.ndarray  # their predictions, in any units, or a projection of those
    inputs: np.ndarray | None = None
    groups: np.ndarray | None = None

    @property
    def residuals(self) -> np.ndarray:
        return self.y - self.predicted

    def take(self, rows: np.ndarray) -> HeldOut:
        return self._make(None if part is None else part[rows] for part in self)


def periods(n_rows: int) -> np.ndarray:
    """Number a few equal stretches of rows in time order.

    >>> periods(12)
    array([0, 0, 1, 1, 2, 2, 3, 3, 4, 4, 5, 5])
    """
    return np.arange(n_rows) * min(_PERIODS, n_rows) // n_rows


def effective_rows(scores: np.ndarray, weights: np.ndarray, units: np.ndarray) -> float:
    """Return how many independent rows would fix the mean of `scores` as well as these do.

    The rows of one unit, a group or a period, may err together. The count is the variance of the
    scores over the cluster-robust variance of their mean.

    >>> units = np.repeat(np.arange(4), 50)
    >>> round(effective_rows(units * 1.0, np.ones(200), units))
    3
    """
    shares, count = weights / weights.sum(), units.max() + 1
    centred = scores - shares @ scores
    totals = np.bincount(units, shares * centred)
    most = 1 / (shares @ shares)
    if count < 2 or not totals.any():
        return most
    return min(most, (shares @ centred**2) / (totals @ totals) * (count - 1) / count)


def weighted_quantiles(values: np.ndarray, weights: np.ndarray, levels: np.ndarray) -> np.ndarray:
    """Return quantiles that a new value falls below with the chances `levels`.

    As in conformal prediction, the k-th smallest of n values stands at the level k / (n + 1).

    >>> weighted_quantiles(np.array([30.0, 10.0, 20.0]), np.ones(3), np.array([0.25, 0.625]))
    array([10., 25.])
    """
    order = np.argsort(values, kind="stable")
    return np.interp(levels, positions(weights[order]), values[order])


def positions(weights: np.ndarray) -> np.ndarray:
    """Return the level at which each of some sorted values stands."""
    weights = weights / weights.mean()
    return (np.cumsum(weights) - weights / 2 + 0.5) / (len(weights) + 1)


def trimmed(values: np.ndarray) -> np.ndarray:
    """Pull the outer hundredth on each side in, so that a mistyped value cannot set a scale."""
    low, high = np.quantile(values, [0.01, 0.99], method="closest_observation")
    return np.clip(values, low, high) if low < high else values
