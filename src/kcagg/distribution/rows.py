"""The held-out rows that the distribution learns from, and how much evidence they hold."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from scipy.special import ndtri

_PERIODS = 6  # Rows in time order are cut into this many.


class HeldOut(NamedTuple):
    """Rows that were each predicted by a model which had not seen them."""

    predicted: np.ndarray
    y: np.ndarray
    weights: np.ndarray  # They are positive.
    machines: np.ndarray  # Their predictions, in any units, or a projection of those.
    inputs: np.ndarray | None = None
    groups: np.ndarray | None = None

    @property
    def residuals(self) -> np.ndarray:
        """How far each response lies above its prediction."""
        return self.y - self.predicted

    def take(self, rows: np.ndarray) -> HeldOut:
        """Return these rows alone."""
        inputs, groups = (None if part is None else part[rows] for part in self[4:])
        predicted, y, weights, machines = (part[rows] for part in self[:4])
        return HeldOut(predicted, y, weights, machines, inputs, groups)


def periods(n_rows: int) -> np.ndarray:
    """Number a few equal stretches of rows in time order.

    >>> periods(12)
    array([0, 0, 1, 1, 2, 2, 3, 3, 4, 4, 5, 5])
    """
    return np.arange(n_rows) * min(_PERIODS, n_rows) // n_rows


def effective_rows(rows: HeldOut, units: np.ndarray) -> float:
    """Return how many independent rows would tell as much about the residuals as these do.

    The rows of one unit, a group or a period, may err together. The count is the variance of the
    residuals' normal scores, divided by the cluster-robust variance of their mean.
    """
    _, places, ties = np.unique(rows.residuals, return_inverse=True, return_counts=True)
    scores = ndtri((ties.cumsum() - ties / 2) / len(places))[places]
    shares = rows.weights / rows.weights.sum()
    scores -= shares @ scores
    totals = np.bincount(np.unique(units, return_inverse=True)[1], shares * scores)
    most = float(1 / (shares @ shares))
    if len(totals) < 2 or not totals.any():
        return most
    return min(most, float((shares @ scores**2) / (totals @ totals)) * (1 - 1 / len(totals)))


def trimmed(values: np.ndarray) -> np.ndarray:
    """Pull the outer hundredth on each side in, so that a mistyped value cannot set a scale."""
    low, high = np.quantile(values, [0.01, 0.99], method="closest_observation")
    return np.clip(values, low, high) if low < high else values
