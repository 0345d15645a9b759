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


def fit_steady_blend(
    predictions: np.ndarray, y: np.ndarray, weights: np.ndarray, calibrated: bool
) -> Blend:
    """Return a weighted mean that can hardly overfit: shares fall as the fourth power of the RMSE.

    If `calibrated`, it also gets an offset, and is shrunk toward the mean of y where that helps.

    >>> y = np.arange(4.0)
    >>> fit_steady_blend(np.c_[y + 1, y - 2], y, np.ones(4), calibrated=False).shares * 17
    array([16.,  1.])
    """
    mean = np.average(y, weights=weights)
    if not predictions.shape[1]:
        return Blend(np.empty(0), mean)
    biases = np.average(predictions, axis=0, weights=weights) - mean if calibrated else 0.0
    errors = machine_errors(predictions - biases, y, weights)
    shares = (errors.min() / errors) ** 4
    shares /= shares.sum()
    if not calibrated:
        return Blend(shares, 0.0)
    factor, offset = fit_blend((predictions @ shares)[:, None], y, weights)
    return Blend(factor * shares, offset)


def machine_errors(predictions: np.ndarray, y: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Return each machine's RMSE on a `y` of about unit variance.

    It has a floor, so that a perfect machine does not turn rounding into a signal.
    """
    errors = predictions - y[:, None]
    return np.maximum(np.sqrt(weights @ np.square(errors, out=errors) / weights.sum()), 1e-4)
