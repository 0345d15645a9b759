"""The posterior mean of a Gaussian process: exact on small tables, by Nyström on large ones."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy.linalg import cho_factor, cho_solve

from kcagg.gaussian_process.covariance import Covariance

Map = Callable[[np.ndarray], np.ndarray]

_CHUNK = 2048  # rows added to the normal equations at a time


@dataclass(frozen=True)
class Posterior:
    """The function x -> Σ_j k(x, centre_j) · coefficient_j."""

    covariance: Covariance
    centres: np.ndarray
    coefficients: np.ndarray

    def predict(self, points: np.ndarray) -> np.ndarray:
        return self.covariance.times(points, self.centres, self.coefficients)

    def influence(self, points: np.ndarray, weights: np.ndarray) -> Map:
        """Given the rows it was fitted on, a map from queries to the matrix ∂ prediction / ∂ y."""
        covariance, centres = self.covariance, self.centres
        exact = len(centres) == len(points)
        if exact:
            solve = _exact_system(covariance, points, weights)
        else:
            solve, _ = _nystrom_system(covariance, centres, points, weights, np.zeros(len(points)))

        def of(queries: np.ndarray) -> np.ndarray:
            solved = solve(covariance.matrix(centres, queries))
            return solved.T if exact else covariance.times(points, centres, solved).T * weights

        return of


def fit_posterior(
    covariance: Covariance,
    points: np.ndarray,
    y: np.ndarray,
    weights: np.ndarray,
    centres: int,
    rng: np.random.Generator,
) -> Posterior:
    """Exact up to twice `centres` rows, which costs as much as that many centres drawn by lot."""
    if len(y) <= 2 * centres:
        return Posterior(covariance, points, _exact_system(covariance, points, weights)(y))
    chosen = points[rng.choice(len(y), centres, replace=False)]
    solve, moments = _nystrom_system(covariance, chosen, points, weights, y)
    return Posterior(covariance, chosen, solve(moments))


def _exact_system(covariance: Covariance, points: np.ndarray, weights: np.ndarray) -> Map:
    return _solver(covariance.matrix(points, points), covariance.noise / weights)


def _nystrom_system(
    covariance: Covariance,
    centres: np.ndarray,
    points: np.ndarray,
    weights: np.ndarray,
    y: np.ndarray,
) -> tuple[Map, np.ndarray]:
    matrix, moments = covariance.noise * covariance.matrix(centres, centres), np.zeros(len(centres))
    for start in range(0, len(y), _CHUNK):
        rows = slice(start, start + _CHUNK)
        roots = np.sqrt(weights[rows])
        features = covariance.matrix(points[rows], centres) * roots[:, None]
        matrix += features.T @ features
        moments += (y[rows] * roots) @ features
    return _solver(matrix, 1e-14 * matrix.trace()), moments  # centres may coincide


def _solver(matrix: np.ndarray, diagonal: np.ndarray | float) -> Map:
    matrix.flat[:: len(matrix) + 1] += diagonal
    factor = cho_factor(matrix.T, lower=True, overwrite_a=True, check_finite=False)
    return partial(cho_solve, factor, check_finite=False)
