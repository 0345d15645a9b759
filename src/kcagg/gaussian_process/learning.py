"""Learning a covariance by stochastic gradient ascent.

Each step looks at one small batch of rows, so the cost does not grow with the table. Most of a
batch is one row's nearest neighbours, which show the short-range structure and the noise; the
rest is drawn at random and shows the trend.

The objective mixes the marginal likelihood with the squared error of leaving each row out. The
first is steady on few rows. The second is what is asked of a regressor, and it does not assume
that the noise is normal.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence

import numpy as np
from scipy.linalg import blas, lapack

from kcagg.core.adam import Adam
from kcagg.core.jit import compiled
from kcagg.gaussian_process.covariance import Covariance, Shape, decay_at

LEAST_NOISE = 1e-5  # As a share of the response's variance, it keeps matrices well conditioned.
_POOL = 2**15  # Batches are drawn from this many rows.
_NEAR = 0.85  # The share of a batch that is neighbours.
_ROUND = 10  # The batches that are drawn under one metric.
_RATE = 0.25
_MIXING_PRIOR = 0.4  # It pulls the mixing toward none, which matters only on few rows.


def learn_covariance(
    points: np.ndarray,
    y: np.ndarray,
    weights: np.ndarray,
    shapes: Sequence[Shape],
    rng: np.random.Generator,
    *,
    steps: int,
    batch: int,
    oblique: bool = False,
    error_share: float = 0.0,
) -> Covariance:
    """Fit to `points` and `y` of about unit variance, with `weights` of about unit mean.

    It starts from a length of √features in every direction, and a noise of 0.14. `error_share` is
    the share of the objective that goes to the leave-one-out error.
    """
    if len(y) > _POOL:
        pool = rng.choice(len(y), _POOL, replace=False)
        points, y, weights = points[pool], y[pool], weights[pool]
    terms, features, batch = len(shapes), points.shape[1], min(batch, len(y))
    log_scales = np.tile(np.linspace(0, 0.5, terms)[:, None] - np.log(features) / 2, features)
    log_variances = np.r_[0.0, np.full(terms, -2.0)]  # The amplitudes come first, then the noise.
    identity = np.eye(features if oblique else 0)
    mixing, shape_table = np.tile(identity, (terms, 1, 1)), np.array(shapes)

    def current() -> Covariance:
        scales, variances = np.exp(log_scales), np.exp(log_variances)
        noise = float(variances[-1]) + LEAST_NOISE
        return Covariance(shape_table, scales, variances[:-1], noise, mixing if oblique else None)

    parameters = [log_scales, log_variances, mixing][: 2 + oblique]
    rate = _RATE * min(1.0, 100 / steps) ** 0.5  # A long run can afford small, steady steps.
    rates = [rate, rate, 0.2 * rate / np.sqrt(features)]
    optimizers = [
        Adam(values, (0.8, 0.95), 1e-3, sharing)
        for values, sharing in zip(parameters, [0.5, 0.0, 1.0], strict=False)
    ]
    objective = Objective(terms, batch, error_share)
    for step in range(steps):
        covariance = current()
        if step % _ROUND == 0:
            batches = _draw_batches(points, covariance, batch, rng)
        rows = next(batches)
        gradients = objective.gradients(covariance, points[rows], y[rows], weights[rows])
        if oblique:
            gradients[2] -= _MIXING_PRIOR * features * batch / len(y) * (mixing - identity)
        pace = min(1.0, 2 * (1 - step / steps))
        for k, values in enumerate(parameters):
            values += optimizers[k].step(gradients[k], pace * rates[k])
    return current()


class Objective:
    """What is maximised on batches of one size. It keeps its work space from batch to batch.

    It is (1 − error_share) · 2 log likelihood − error_share · Σ weight · error² / `typical_error`,
    where the last is the running mean of the weighted squared errors.
    """

    def __init__(self, terms: int, batch: int, error_share: float) -> None:
        self.error_share, self.typical_error = error_share, 0.0
        self._terms, self._slopes = np.empty((2, terms, batch, batch))
        self._matrix, self._inverse, self._sensitivity = np.empty((3, batch, batch))

    def gradients(
        self, covariance: Covariance, points: np.ndarray, y: np.ndarray, weights: np.ndarray
    ) -> list[np.ndarray]:
        """Return the gradients in the log scales, the log variances and the mixing if any."""
        terms, slopes, matrix = self._terms, self._slopes, self._matrix
        embedded = covariance.embed(points)
        np.matmul(embedded, np.ascontiguousarray(embedded.mT), out=slopes)
        _fill_terms(slopes, covariance.shapes, covariance.amplitudes, terms, matrix)
        matrix.flat[:: len(y) + 1] += covariance.noise / weights
        sensitivity = self._by_matrix(y, weights)

        by_noise = (covariance.noise - LEAST_NOISE) * (sensitivity.diagonal() / weights).sum()
        by_variances = np.append(terms.reshape(len(terms), -1) @ sensitivity.ravel(), by_noise)
        totals = _weigh(slopes, sensitivity)
        by_points = 2 * (slopes @ embedded - totals[:, :, None] * embedded)
        if covariance.mixing is None:
            return [(by_points * embedded).sum(axis=1), by_variances]
        by_mixing = covariance.scales[:, :, None] * (points.T @ by_points)
        return [np.vecdot(by_mixing, covariance.mixing), by_variances, by_mixing]

    def _by_matrix(self, y: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """Return the gradient in each entry of the covariance matrix, which it overwrites."""
        factor = lapack.dpotrf(self._matrix.T, lower=1, overwrite_a=1)[0]
        root = lapack.dtrtri(factor, lower=1, overwrite_c=1)[0]
        inverse = np.matmul(root.T, root, out=self._inverse)
        dual, share = inverse @ y, self.error_share
        left, right = (1 - share) * dual / 2, dual
        sensitivity = np.multiply(inverse, share - 1, out=self._sensitivity)
        if share:
            precisions = inverse.diagonal()
            errors = dual / precisions
            mean = weights @ errors**2 / len(y) + 1e-12
            self.typical_error += (mean - self.typical_error) * (0.1 if self.typical_error else 1)
            pulls = share * weights * errors / precisions / self.typical_error
            left = left + inverse @ pulls
            inverse *= np.sqrt(2 * pulls * errors)
            sensitivity -= np.matmul(inverse, inverse.T, out=self._matrix)
        both = np.array([left, right])
        return blas.dgemm(1.0, both.T, both[::-1], 1.0, sensitivity.T, overwrite_c=1).T


@compiled
def _fill_terms(
    products: np.ndarray,
    shapes: np.ndarray,
    amplitudes: np.ndarray,
    terms: np.ndarray,
    total: np.ndarray,
) -> None:
    """Fill in each term and their total, and replace the inner products by −k′(r) / r."""
    total[:] = 0
    for t, amplitude in enumerate(amplitudes):
        c1, c2, norms = shapes[t, 0], shapes[t, 1], np.diag(products[t]).copy()
        for i in range(len(norms)):
            inner, term, row = products[t, i], terms[t, i], total[i]
            for j in range(len(norms)):
                r, decay = decay_at(norms[i] + norms[j] - 2 * inner[j])
                term[j] = amplitude * decay * (1 + r * (c1 + c2 * r))
                inner[j] = amplitude * decay * ((1 - c1) / r + c1 - 2 * c2 + c2 * r)
            for j in range(len(norms)):
                row[j] += term[j]


@compiled
def _weigh(slopes: np.ndarray, sensitivity: np.ndarray) -> np.ndarray:
    """Multiply each term's slopes by the sensitivity, in place, and return the rows' totals."""
    totals = np.empty(slopes.shape[:2])
    for t in range(len(slopes)):
        for i in range(len(sensitivity)):
            row, factors, total = slopes[t, i], sensitivity[i], 0.0
            for j in range(len(row)):
                row[j] *= factors[j]
                total += row[j]
            totals[t, i] = total
    return totals


def _draw_batches(
    points: np.ndarray, covariance: Covariance, size: int, rng: np.random.Generator
) -> Iterator[np.ndarray]:
    """Yield batches that are each mostly the neighbours of a random row."""
    while len(points) == size:
        yield np.arange(size)
    axes = covariance.proximity(points, points.shape[1])
    mapped = axes.T @ points.T
    # Rows of a designed experiment tie, and chance, not rounding, must choose among them.
    jitter, norms = rng.uniform(1, 1.01, len(points)), np.einsum("ij,ij->j", mapped, mapped)
    while True:
        centre = rng.integers(len(points))
        distances = (norms - 2 * mapped[:, centre] @ mapped + (norms[centre] + 1e-6)) * jitter
        distances[rng.integers(len(points), size=round(size * (1 - _NEAR)))] = -1
        yield np.argpartition(distances, size)[:size]
