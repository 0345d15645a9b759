"""The whole method on a matrix of predictions: project, tune the bandwidth, average."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from kcagg.core.average import Responses
from kcagg.core.distances import Points
from kcagg.core.method import Method
from kcagg.core.nearby import average_nearby
from kcagg.core.optimizers import Trace
from kcagg.core.pairs import Pairs
from kcagg.core.space import Projected, Space, fit_space
from kcagg.core.threads import using_threads
from kcagg.core.tuning import FoldLabels, Validation, tune_kernels

_SMALL_JOB = 2**20  # It counts queries × rows × columns.


class Explanation(NamedTuple):
    """The training rows behind each query's prediction.

    Attributes
    ----------
    rows : ndarray of shape (queries, top)
        Their positions in the training data.
    weights : ndarray of shape (queries, top)
        Their shares of all the weight.
    effective_rows : ndarray of shape (queries,)
        1 / Σ share², over all the training rows: the number of equal weights that would average
        as much.
    """

    rows: np.ndarray
    weights: np.ndarray
    effective_rows: np.ndarray


@dataclass(frozen=True)
class KernelAverage:
    """A fitted kernel average. It holds the embedded rows, and no distances."""

    method: Method
    space: Space
    points: Points
    y: np.ndarray
    responses: Responses
    folds: FoldLabels
    rows: np.ndarray  # Each point's position in the training data, which may hold rows of weight 0.
    bandwidth: float
    input_weight: float
    cv_error: float
    residuals: np.ndarray  # They are held out, and belong to `validation_rows`.
    trace: Trace

    @property
    def validation_points(self) -> np.ndarray:
        """The validation rows' positions among the points."""
        return np.concatenate([rows for rows, _ in self.folds])

    @property
    def validation_rows(self) -> np.ndarray:
        """The validation rows' positions in the training data."""
        return self.rows[self.validation_points]

    def embed(self, predictions: np.ndarray, inputs: np.ndarray | None = None) -> np.ndarray:
        """Return the coordinates of new rows among `points`."""
        if not self.input_weight:
            return self.space.embed(predictions)
        return self.space.project(predictions, inputs).points(self.input_weight)

    def predict(self, predictions: np.ndarray, inputs: np.ndarray | None = None) -> np.ndarray:
        """Return the kernel average at each new row."""
        # A small job uses neither our threads nor BLAS's, and setting them takes time.
        is_small = len(predictions) * self.points.values.size <= _SMALL_JOB
        is_small &= not self.points.by_product and self.space.projection is None
        with nullcontext() if is_small else using_threads(self.method.n_jobs):
            pairs = Pairs(self.embed(predictions, inputs), self.points)
            return _average(pairs, self.responses, self.method, self.bandwidth / self.space.unit)

    def explain(
        self, predictions: np.ndarray, top: int = 5, inputs: np.ndarray | None = None
    ) -> Explanation:
        """Return each new row's `top` nearest training rows, the heaviest first.

        The heaviest of all would not do. Under a flat kernel they tie, and under a wide one they
        are those of the greatest `sample_weight`, so every query would cite the same rows.
        """
        queries, top = self.embed(predictions, inputs), min(top, len(self.y))
        step = max(1, 2**22 // len(self.y))
        parts = []
        for start in range(0, len(queries), step):
            block = queries[start : start + step]
            distances = np.empty((len(block), len(self.y)))
            self.points.distances(block, slice(0, len(self.y)), distances)
            shares = self._shares(distances)
            each = np.arange(len(block))[:, None]
            nearest = np.argpartition(distances, top - 1, axis=1)[:, :top]
            order = np.lexsort((nearest, distances[each, nearest], -shares[each, nearest]))
            cited = nearest[each, order]
            concentration = np.vecdot(shares, shares)
            effective = 1 / np.where(concentration > 0, concentration, np.inf)
            parts.append((self.rows[cited], shares[each, cited], effective))
        return Explanation(*map(np.concatenate, zip(*parts, strict=True)))

    def _shares(self, distances: np.ndarray) -> np.ndarray:
        kernel = self.method.make_kernel()
        v = distances ** (kernel.power / kernel.metric.power)
        v /= kernel.lengths(np.array([self.bandwidth / self.space.unit]), v.dtype)
        weights = kernel.weights(v) * self.responses.weights
        if self.method.on_empty == "nearest":
            nearest = (v == v.min(axis=1, keepdims=True)) * self.responses.weights
            weights = np.where(weights.any(axis=1, keepdims=True), weights, nearest)
        totals = weights.sum(axis=1, keepdims=True)
        return weights / np.where(totals > 0, totals, 1.0)

    def error_curve(self, bandwidths: np.ndarray | None = None) -> tuple[np.ndarray, np.ndarray]:
        """Return bandwidths, by default over the whole range, and the binned error at each."""
        space, points = self.space, self.points.values
        train = Projected(points, points[:, :0], points[0], space.unit, space.extent, space.bulk)
        validation = Validation(train, 0.0, self.y, self.responses, self.folds)
        curve = validation.curve(self.method, bandwidths)
        return curve.points, curve.values


def kernel_average(
    train: Projected,
    y: np.ndarray,
    queries: Projected,
    method: Method,
    bandwidth: float,
    input_weight: float = 0.0,
) -> np.ndarray:
    """Average the responses of the rows near each query, at a given bandwidth.

    Parameters
    ----------
    train : Projected
    y : ndarray of shape (rows,)
    queries : Projected
        Placed by the same `Space` as `train`.
    method : Method
    bandwidth, input_weight : float
        As `kcagg.core.tuning.tune_bandwidth` chose them.

    Returns
    -------
    ndarray of shape (queries,)
    """
    points = Points(train.points(input_weight), method.make_kernel().metric)
    with using_threads(method.n_jobs):
        pairs = Pairs(queries.points(input_weight), points)
        return _average(pairs, Responses.of(y, None), method, bandwidth / float(train.unit))


def fit_average(
    predictions: np.ndarray,
    y: np.ndarray,
    method: Method,
    folds: FoldLabels,
    *,
    seed: int | None = None,
    sample_weight: np.ndarray | None = None,
    inputs: np.ndarray | None = None,
) -> KernelAverage:
    """Fit the kernel average of `y` on the machines' `predictions`, one column per machine.

    `seed` draws the projection. Every weight must be positive.

    >>> y, rows = np.linspace(0, 1, 50), np.arange(50)
    >>> average = fit_average(np.c_[y, y**2], y, Method(), [(rows, rows % 5)])
    >>> average.predict(np.array([[0.5, 0.25]])).round(2)
    array([0.5])
    """
    return fit_kernels(predictions, y, [method], folds, seed, sample_weight, inputs)[0]


def fit_kernels(
    predictions: np.ndarray,
    y: np.ndarray,
    methods: Sequence[Method],
    folds: FoldLabels,
    seed: int | None,
    sample_weight: np.ndarray | None,
    inputs: np.ndarray | None,
) -> list[KernelAverage]:
    """Fit methods that differ only in their kernel, on shared folds and distances."""
    predictions, y = np.asarray(predictions, np.float64), np.array(y, np.float64)
    responses, rows = Responses.of(y, sample_weight), np.arange(len(y))
    with using_threads(methods[0].n_jobs):
        weights = responses.weights
        space = fit_space(predictions, methods[0], seed, inputs=inputs, sample_weight=weights)
        train = space.project(predictions, inputs)
        choices = tune_kernels(train, y, methods, folds, responses)
    fitted = []
    for method, tuned in zip(methods, choices, strict=True):
        points = Points(train.points(tuned.input_weight), method.make_kernel().metric)
        fitted.append(KernelAverage(method, space, points, y, responses, folds, rows, *tuned))
    return fitted


def _average(pairs: Pairs, responses: Responses, method: Method, length: float) -> np.ndarray:
    kernel, lengths = method.make_kernel(), np.array([length])
    return average_nearby(pairs, responses, kernel, lengths, method.on_empty)[0]
