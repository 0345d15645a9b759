"""The best weighted mean of the machines."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from scipy.optimize import nnls


class Blend(NamedTuple):
    shares: np.ndarray
    offset: float

    def predict(self, predictions: np.ndarray) -> np.ndarray:
        return predictions @ self.shares + self.offset


def fit_blend(predictions: np.ndarray, y: np.ndarray, weights: np.ndarray) -> Blend:
    """Least squares with an offset, over shares ≥ 0 that sum to at most 1.

    The rest goes to the mean of y, which stands first among the machines.

    >>> y = np.arange(4.0)
    >>> fit_blend(np.c_[y + [1, -1, 1, -1], y - [3, -3, 3, -3]], y, np.ones(4)).shares
    array([0.75, 0.25])
    """
    weights = weights / weights.sum()
    means, mean = weights @ predictions, weights @ y
    system = np.zeros((len(y) + 1, len(means) + 1))
    errors = system[:-1]
    np.subtract(predictions, means, out=errors[:, 1:])
    errors -= (y - mean)[:, None]
    errors *= np.sqrt(weights)[:, None]
    # Minimising ‖errors @ v‖² + (Σv − 1)² over v ≥ 0 gives a multiple of the best shares.
    system[-1] = 1.0
    shares = nnls(system, np.r_[np.zeros(len(y)), 1.0], maxiter=100 * system.shape[1])[0]
    shares = shares[1:] / shares.sum()
    return Blend(shares, mean - means @ shares)
