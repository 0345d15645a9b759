"""Learning a covariance by stochastic gradient ascent of the marginal likelihood.

Each step looks at one small batch of rows, so the cost does not grow with the table. Most of a
batch is one row's nearest neighbours, which show the short-range structure and the noise; the
rest is drawn at random and shows the trend.
"""

from __future__ import annotations

import numpy as np
from scipy.linalg import lapack

from kcagg.gaussian_process.covariance import Covariance, Shape, add_matern

LEAST_NOISE = 1e-5  # of the response's variance; keeps every matrix well conditioned
_POOL = 8192  # rows from which batches are drawn
_NEAR = 0.75  # the share of a batch that is neighbours
_RATE = 0.25


def learn_covariance(
    points: np.ndarray,
    y: np.ndarray,
    weights: np.ndarray,
    shapes: tuple[Shape, ...],
    rng: np.random.Generator,
    *,
    steps: int,
    batch: int,
    oblique: bool = False,
) -> Covariance:
    """Fit to `points` and `y` of about unit variance, with `weights` of about unit mean.

    It starts from a length of √features in every direction, and a noise of 0.14.
    """
    if len(y) > _POOL:
        pool = rng.choice(len(y), _POOL, replace=False)
        points, y, weights = points[pool], y[pool], weights[pool]
    terms, features = len(shapes), points.shape[1]
    log_scales = np.tile(np.linspace(0, 0.5, terms)[:, None] - np.log(features) / 2, features)
    log_variances = np.r_[0.0, np.full(terms, -2.0)]  # the amplitudes, then the noise
    mixing = np.eye(features if oblique else 0)

    def current() -> Covariance:
        *amplitudes, noise = np.exp(log_variances)
        scales, noise = np.exp(log_scales), noise + LEAST_NOISE
        return Covariance(shapes, scales, np.array(amplitudes), noise, mixing if oblique else None)

    # Sharing the step size lets features of little effect move little, where plain Adam would
    # follow their noise at full speed.
    optimizers = [
        _Adam(log_scales, _RATE, sharing=0.5),
        _Adam(log_variances, _RATE, sharing=0.0),
        _Adam(mixing, 0.2 * _RATE / np.sqrt(features), sharing=1.0),
    ][: 3 if oblique else 2]
    for step in range(steps):
        covariance = current()
        rows = _draw_batch(points, covariance.scales.sum(axis=0), batch, rng)
        gradients = likelihood_gradients(covariance, points[rows], y[rows], weights[rows])
        for optimizer, gradient in zip(optimizers, gradients, strict=True):
            optimizer.ascend(gradient, min(1.0, 2 * (1 - step / steps)))
    return current()


def likelihood_gradients(
    covariance: Covariance, points: np.ndarray, y: np.ndarray, weights: np.ndarray
) -> list[np.ndarray]:
    """Of twice the log likelihood, in the log scales, the log variances and the mixing if any."""
    embedded = covariance.embed(points)
    terms, slopes = np.zeros((len(embedded), len(y), len(y))), [z @ z.T for z in embedded]
    for t, z in enumerate(embedded):
        norms = np.vecdot(z, z)
        shape, amplitude = covariance.shapes[t], covariance.amplitudes[t]
        add_matern(slopes[t], norms, norms, *shape, amplitude, terms[t])
    matrix = terms.sum(axis=0)
    matrix.flat[:: len(y) + 1] += covariance.noise / weights
    root = lapack.dtrtri(lapack.dpotrf(matrix.T, lower=1, overwrite_a=1)[0], 1, overwrite_c=1)[0]
    inverse = root.T @ root
    dual = inverse @ y
    sensitivity = np.outer(dual, dual) - inverse  # to each entry of the matrix

    by_noise = (covariance.noise - LEAST_NOISE) * (sensitivity.diagonal() / weights).sum()
    by_variances = np.r_[terms.reshape(len(terms), -1) @ sensitivity.ravel(), by_noise]
    by_scales, by_mixing = np.empty_like(covariance.scales), []
    for t, (z, pulls) in enumerate(zip(embedded, slopes, strict=True)):
        pulls *= sensitivity
        by_points = 2 * (pulls @ z - pulls.sum(axis=1)[:, None] * z)
        scaled = points * covariance.scales[t]
        if t == 0 and covariance.mixing is not None:
            by_mixing, by_points = [scaled.T @ by_points], by_points @ covariance.mixing.T
        by_scales[t] = (by_points * scaled).sum(axis=0)
    return [by_scales, by_variances, *by_mixing]


def _draw_batch(
    points: np.ndarray, scales: np.ndarray, size: int, rng: np.random.Generator
) -> np.ndarray:
    if len(points) <= size:
        return np.arange(len(points))
    distances = (points - points[rng.integers(len(points))]) ** 2 @ scales**2
    # Rows of a designed experiment tie, and chance, not rounding, must choose among them.
    distances = (distances + 1e-6) * rng.uniform(1, 1.01, len(points))
    distances[rng.choice(len(points), round(size * (1 - _NEAR)), replace=False)] = -1
    return np.argpartition(distances, size)[:size]


class _Adam:
    """Adam on one array, in place. A share of each entry's step size is common to them all."""

    def __init__(self, values: np.ndarray, rate: float, sharing: float) -> None:
        self.values, self.rate, self.sharing = values, rate, sharing
        self.mean, self.square, self.steps = np.zeros_like(values), np.zeros_like(values), 0

    def ascend(self, gradient: np.ndarray, pace: float) -> None:
        self.steps += 1
        self.mean += 0.2 * (gradient - self.mean)
        self.square += 0.05 * (gradient**2 - self.square)
        square = self.square + self.sharing * (self.square.mean() - self.square)
        size = np.sqrt(square / (1 - 0.95**self.steps)) + 1e-3
        self.values += pace * self.rate * self.mean / (1 - 0.8**self.steps) / size
