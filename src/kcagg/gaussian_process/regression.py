"""The posterior mean of a Gaussian process over a whole table: exact, or by Nyström's method."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy.linalg import cho_factor, cho_solve, lapack

from kcagg.gaussian_process.covariance import Covariance

_CHUNK = 2048  # The rows that are added to the normal equations at a time.


@dataclass(frozen=True)
class Posterior:
    """The function x -> Σ_j k(x, centre_j) · coefficient_j."""

    covariance: Covariance
    centres: np.ndarray
    norms: np.ndarray  # They are those of the centres, kept so that one query is quick.
    coefficients: np.ndarray

    def predict(self, points: np.ndarray) -> np.ndarray:
        """Return the posterior mean at each point."""
        return self.covariance.times(points, self.centres, self.norms, self.coefficients)


def fit_exact(
    covariance: Covariance,
    points: np.ndarray,
    y: np.ndarray,
    weights: np.ndarray,
    blocks: np.ndarray | None = None,
) -> tuple[Posterior, np.ndarray]:
    """Condition the process on all the rows.

    `blocks` labels the last few rows. Each of those is also predicted from all the rows outside
    its own block, and these predictions are returned beside the posterior.
    """
    factor = _factorise(covariance.lower_triangle(points), covariance.noise / weights)
    coefficients = cho_solve((factor, False), y, check_finite=False)
    posterior = Posterior(covariance, points, covariance.norms(points), coefficients)
    if blocks is None or not len(blocks):
        return posterior, np.empty(0)
    # The last corner of the inverse depends only on the last corner of the triangular factor.
    last = slice(len(y) - len(blocks), None)
    corner = lapack.dpotri(factor[last, last])[0]
    held_out = y[last].copy()
    for label in np.unique(blocks):
        rows = np.flatnonzero(blocks == label)
        precision = cho_factor(corner[np.ix_(rows, rows)], check_finite=False)
        held_out[rows] -= cho_solve(precision, coefficients[last][rows], check_finite=False)
    return posterior, held_out


def fit_nystrom(
    covariance: Covariance,
    points: np.ndarray,
    y: np.ndarray,
    weights: np.ndarray,
    centres: np.ndarray,
) -> Posterior:
    """Return the best function that the covariances with `centres` can express."""
    matrix, moments = covariance.noise * covariance.matrix(centres, centres), np.zeros(len(centres))
    for start in range(0, len(y), _CHUNK):
        rows = slice(start, start + _CHUNK)
        roots = np.sqrt(weights[rows])
        features = covariance.matrix(points[rows], centres)
        features *= roots[:, None]
        matrix += features.T @ features
        moments += (y[rows] * roots) @ features
    factor = _factorise(matrix, 1e-14 * matrix.trace())  # Centres may coincide.
    coefficients = cho_solve((factor, False), moments, check_finite=False)
    return Posterior(covariance, centres, covariance.norms(centres), coefficients)


def _factorise(matrix: np.ndarray, diagonal: np.ndarray | float) -> np.ndarray:
    """Return the upper Cholesky factor of a lower triangle plus a diagonal, in place."""
    matrix.flat[:: len(matrix) + 1] += diagonal
    return cho_factor(matrix.T, overwrite_a=True, check_finite=False)[0]
