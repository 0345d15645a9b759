"""Prediction intervals, by normalised conformal calibration on held-out residuals.

The noise at a point is the kernel average of its neighbours' absolute residuals. Each residual
is divided by the noise that the other rows give it, and a quantile of those ratios scales every
new point's noise into a half-width. Coverage holds on average over new rows that are
exchangeable with the calibration rows; it is approximate, since those rows also tuned the model.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from kcagg.core.aggregation import KernelAverage, fit_average
from kcagg.core.checks import is_between, require
from kcagg.core.folds import Folds
from kcagg.core.method import Method

_FLOOR = 0.1  # of the mean absolute residual, added so that no interval shrinks to a point


@dataclass(frozen=True)
class Calibration:
    noise: KernelAverage
    floor: float
    ratios: np.ndarray  # ascending
    ranks: np.ndarray  # how many rows, by weight, have a ratio this small

    def half_width(self, points: np.ndarray, coverage: float) -> np.ndarray:
        """Infinite where there are too few rows, under coverage / (1 - coverage), to promise it."""
        require(is_between(coverage, 0.0, 1.0), "coverage", coverage, "between 0 and 1")
        rank = np.searchsorted(self.ranks, coverage * (len(self.ranks) + 1) - 1e-9)
        if rank == len(self.ranks):
            return np.full(len(points), np.inf)
        return self.ratios[rank] * (self.noise.predict(points) + self.floor)


def calibrate(
    points: np.ndarray,
    residuals: np.ndarray,
    sample_weight: np.ndarray | None = None,
    seed: int = 0,
) -> Calibration:
    """Calibrate on the held-out `residuals` of rows that lie at `points`."""
    sizes = np.abs(residuals)
    rows = np.sort(np.random.default_rng(seed).permutation(len(sizes))[:4096])
    folds = [Folds(rows, np.arange(len(sizes), dtype=np.int32))]
    noise = fit_average(points, sizes, Method(), folds, sample_weight=sample_weight)
    sizes = sizes[noise.validation_rows]
    weights = noise.responses.weights[noise.validation_points]
    floor = _FLOOR * float(np.average(sizes, weights=weights)) or np.finfo(float).tiny
    ratios = sizes / (np.maximum(sizes - noise.residuals, 0.0) + floor)
    order = np.argsort(ratios)
    return Calibration(noise, floor, ratios[order], np.cumsum(weights[order] / weights.mean()))
