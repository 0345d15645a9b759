"""Choose the bandwidth by cross-validation."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from kcagg.core.average import Responses
from kcagg.core.distances import Points
from kcagg.core.folds import Folds
from kcagg.core.histogram import Histogram
from kcagg.core.kernels import Kernel, Metric
from kcagg.core.losses import make_loss
from kcagg.core.method import Method
from kcagg.core.nearby import average_nearby
from kcagg.core.optimizers import Trace
from kcagg.core.pairs import HELD_PAIRS, Pairs
from kcagg.core.search import Objective, search
from kcagg.core.space import Space

_FINALISTS = 6  # bandwidths of a user's list that the exact formula decides between
_TIE = 1e-5  # errors this close count as equal, and the widest bandwidth wins


class Tuned(NamedTuple):
    bandwidth: float
    cv_error: float
    residuals: np.ndarray
    trace: Trace


class Validation:
    """The folds of one set of points, and their distances, for any number of kernels."""

    def __init__(
        self,
        space: Space,
        points: np.ndarray,
        y: np.ndarray,
        responses: Responses,
        folds: list[Folds],
    ) -> None:
        self.space, self.points, self.responses, self.folds = space, points, responses, folds
        self.rows = np.concatenate([fold.rows for fold in folds])
        self.y = y[self.rows]
        weights = responses.weights[self.rows]
        self.shares = weights / weights.sum()
        self._pairs: dict[tuple[Metric, type], list[Pairs]] = {}

    def tune(self, method: Method) -> Tuned:
        """Tune in single precision, and again in double if the answer was beyond its reach."""
        kernel = method.make_kernel()
        if kernel.power <= 4 and self.space.bulk > 1e-4:  # or typical distances could underflow
            tuned, trusted = self._tune(method, kernel, np.float32)
            if trusted:
                return tuned
        return self._tune(method, kernel, np.float64)[0]

    def curve(self, method: Method, bandwidths: np.ndarray | None) -> Trace:
        """The binned error at `bandwidths`, or over the whole range."""
        objective = self._objective(method, method.make_kernel(), np.float64)
        if bandwidths is None:
            return search(objective, "grid", {})
        return Trace.of_search(bandwidths, objective.errors(bandwidths))

    def _tune(self, method: Method, kernel: Kernel, dtype: type) -> tuple[Tuned, bool]:
        objective = self._objective(method, kernel, dtype)
        if method.bandwidth is None:
            trace = search(objective, method.optimizer, dict(method.optimizer_params or {}))
            finalists = _best(trace, 1 if kernel.memoryless else 2)
        else:
            listed = np.ravel(method.bandwidth).astype(float)
            trace = Trace.of_search(listed, objective.errors(listed))
            finalists = _best(trace, _FINALISTS)

        pairs, responses = self._distances(kernel.metric, dtype), objective.histogram.responses
        lengths = trace.points[finalists] / self.space.unit
        predictions = [
            average_nearby(p, responses, kernel, lengths, method.on_empty) for p in pairs
        ]
        residuals = self.y - np.hstack(predictions)
        errors = trace.values[finalists] = objective.loss.value(residuals) @ self.shares
        best = np.argmin(errors)
        tuned = Tuned(float(trace.points[finalists[best]]), errors[best], residuals[best], trace)

        # Rounding blurs a distance by 1e-7 of the data's width, or 3e-4 through a matrix product.
        width = objective.histogram.farthest ** (1 / kernel.power)
        resolution = 2e-3 if pairs[0].points.by_product else 1e-4
        distances_resolved = lengths[best] > resolution * width
        responses_resolved = np.abs(tuned.residuals) @ self.shares > 1e-4 * responses.unit
        return tuned, distances_resolved and responses_resolved

    def _objective(self, method: Method, kernel: Kernel, dtype: type) -> Objective:
        pairs, responses = self._distances(kernel.metric, dtype), self.responses.astype(dtype)
        histogram = Histogram(pairs, responses, kernel, self.space.extent, method.on_empty)
        weighted = callable(method.loss) and bool(np.ptp(self.shares))
        loss = make_loss(method.loss, self.y, weighted, method.delta, method.quantile)
        return Objective(histogram, self.space.unit, self.y, self.shares, loss)

    def _distances(self, metric: Metric, dtype: type) -> list[Pairs]:
        if (metric, dtype) not in self._pairs:
            points = Points(self.points, metric, dtype)
            self._pairs = {(metric, dtype): [self._hide(points, fold) for fold in self.folds]}
        return self._pairs[metric, dtype]

    def _hide(self, points: Points, fold: Folds) -> Pairs:
        everyone = len(fold.rows) == len(fold.labels)
        queries = points.values if everyone else points.values[fold.rows]
        pairs = Pairs(queries, points, (fold.labels[fold.rows], fold.labels))
        pairs.hold(HELD_PAIRS * len(fold.rows) / len(self.rows))
        return pairs


def _best(trace: Trace, count: int) -> np.ndarray:
    """The positions of the `count` smallest errors."""
    least = trace.values.min()
    errors = np.maximum(trace.values, least + _TIE * abs(least))
    return np.lexsort((-trace.points, errors))[:count]
