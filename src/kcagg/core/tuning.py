"""Choose the bandwidth by cross-validation."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple, TypeAlias

import numpy as np

from kcagg.core.average import Responses
from kcagg.core.distances import Points
from kcagg.core.histogram import Histogram
from kcagg.core.kernels import Kernel, Metric
from kcagg.core.losses import make_loss
from kcagg.core.method import Method
from kcagg.core.nearby import average_nearby
from kcagg.core.optimizers import Trace
from kcagg.core.pairs import HELD_PAIRS, Pairs
from kcagg.core.search import Objective, search
from kcagg.core.space import Projected
from kcagg.core.threads import using_threads

# In each pair (rows, labels), each of the rows is predicted from those of another label than its
# own. `kcagg.resampling` decides them.
FoldLabels: TypeAlias = Sequence[tuple[np.ndarray, np.ndarray]]

_FINALISTS = 6  # The exact formula decides between this many bandwidths of a user's list.
_TIE = 1e-5  # Errors this close count as equal, and the widest bandwidth wins.
_INPUT_WEIGHTS = (0.0, 0.03, 0.1, 0.25, 0.5, 0.75, 0.9)  # These are tried by input_weight="auto".


class Tuned(NamedTuple):
    """What cross-validation chose, with the held-out residuals of the folds' rows, in order."""

    bandwidth: float
    input_weight: float
    cv_error: float
    residuals: np.ndarray
    trace: Trace


def tune_bandwidth(
    train: Projected,
    y: np.ndarray,
    method: Method,
    folds: FoldLabels,
    sample_weight: np.ndarray | None = None,
) -> Tuned:
    """Choose the bandwidth, and the inputs' weight if that is "auto", of least held-out loss.

    Parameters
    ----------
    train : Projected
    y : ndarray of shape (rows,)
    method : Method
    folds : list of (rows, labels)
        As `Splits.folds` or `Splits.sample` gives them.
    sample_weight : ndarray of shape (rows,), default=None
        Every weight must be positive.

    Returns
    -------
    Tuned
    """
    with using_threads(method.n_jobs):
        return tune_kernels(train, y, [method], folds, Responses.of(y, sample_weight))[0]


def tune_kernels(
    train: Projected,
    y: np.ndarray,
    methods: Sequence[Method],
    folds: FoldLabels,
    responses: Responses,
) -> list[Tuned]:
    """Tune methods that differ only in their kernel, on shared distances."""
    setting = methods[0].input_weight
    best: dict[int, Tuned] = {}
    # Kernels of one metric come together, so that its distances are computed once.
    kernels = sorted(enumerate(each.make_kernel() for each in methods), key=lambda k: k[1].metric)
    for input_weight in _INPUT_WEIGHTS if setting == "auto" else [float(setting)]:
        validation = Validation(train, input_weight, y, responses, folds)
        for i, kernel in kernels:
            tuned = validation.tune(methods[i], kernel)
            if i not in best or tuned.cv_error < best[i].cv_error:
                best[i] = tuned
    return [best[i] for i in range(len(methods))]


class Validation:
    """The folds of one set of points, and their distances, for any number of kernels."""

    def __init__(
        self,
        train: Projected,
        input_weight: float,
        y: np.ndarray,
        responses: Responses,
        folds: FoldLabels,
    ) -> None:
        self.points, self.input_weight = train.points(input_weight), input_weight
        self.unit, self.extent, self.bulk = map(float, (train.unit, train.extent, train.bulk))
        self.responses, self.folds = responses, folds
        self.rows = np.concatenate([rows for rows, _ in folds])
        self.y = y[self.rows]
        weights = responses.weights[self.rows]
        self.shares = weights / weights.sum()
        self._pairs: dict[tuple[Metric, type], list[Pairs]] = {}

    def tune(self, method: Method, kernel: Kernel) -> Tuned:
        """Tune in single precision, and again in double if the answer was beyond its reach."""
        if kernel.power <= 4 and self.bulk > 1e-4:  # Otherwise typical distances could underflow.
            objective = self._objective(method, kernel, np.float32)
            if objective.histogram.is_complete:
                tuned, trusted = self._tune(method, objective, np.float32)
                if trusted:
                    return tuned
        objectives = [self._objective(method, kernel, np.float64)]
        if not objectives[0].histogram.is_complete:
            objectives.append(self._objective(method, kernel, np.float64, from_top=True))
        choices = [self._tune(method, objective, np.float64)[0] for objective in objectives]
        return min(choices, key=lambda tuned: tuned.cv_error)

    def curve(self, method: Method, bandwidths: np.ndarray | None) -> Trace:
        """The binned error at `bandwidths`, or over the whole range."""
        objective = self._objective(method, method.make_kernel(), np.float64)
        if bandwidths is None:
            return search(objective, "grid", {})
        return Trace.of_search(bandwidths, objective.errors(bandwidths))

    def _tune(self, method: Method, objective: Objective, dtype: type) -> tuple[Tuned, bool]:
        kernel = objective.histogram.kernel
        if method.bandwidth is None:
            trace = search(objective, method.optimizer, dict(method.optimizer_params or {}))
            finalists = _best(trace, 1 if kernel.memoryless else 2)
        else:
            listed = np.ravel(method.bandwidth).astype(float)
            trace = Trace.of_search(listed, objective.errors(listed))
            finalists = _best(trace, _FINALISTS)

        pairs, responses = self._distances(kernel.metric, dtype), objective.histogram.responses
        lengths = trace.points[finalists] / self.unit
        predictions = [
            average_nearby(p, responses, kernel, lengths, method.on_empty) for p in pairs
        ]
        residuals = self.y - np.concatenate(predictions, axis=1)
        errors = trace.values[finalists] = objective.loss.value(residuals) @ self.shares
        best = errors.argmin()
        bandwidth = float(trace.points[finalists[best]])
        tuned = Tuned(bandwidth, self.input_weight, float(errors[best]), residuals[best], trace)

        # Rounding blurs a distance by 1e-7 of the data's width, or 3e-4 through a matrix product.
        width = objective.histogram.farthest ** (1 / kernel.power)
        resolution = 2e-3 if pairs[0].points.by_product else 1e-4
        distances_resolved = lengths[best] > resolution * width
        responses_resolved = np.abs(tuned.residuals) @ self.shares > 1e-4 * responses.unit
        return tuned, distances_resolved and responses_resolved

    def _objective(
        self, method: Method, kernel: Kernel, dtype: type, from_top: bool = False
    ) -> Objective:
        pairs, responses = self._distances(kernel.metric, dtype), self.responses.astype(dtype)
        histogram = Histogram(pairs, responses, kernel, self.extent, method.on_empty, from_top)
        weighted = callable(method.loss) and bool(np.ptp(self.shares))
        loss = make_loss(method.loss, self.y, weighted, method.delta, method.quantile)
        return Objective(histogram, self.unit, self.y, self.shares, loss)

    def _distances(self, metric: Metric, dtype: type) -> list[Pairs]:
        if (metric, dtype) not in self._pairs:
            points = Points(self.points, metric, dtype)
            self._pairs = {(metric, dtype): [self._hide(points, *fold) for fold in self.folds]}
        return self._pairs[metric, dtype]

    def _hide(self, points: Points, rows: np.ndarray, labels: np.ndarray) -> Pairs:
        queries = points.values if len(rows) == len(labels) else points.values[rows]
        pairs = Pairs(queries, points, (labels[rows], labels))
        pairs.hold(HELD_PAIRS * len(rows) / len(self.rows))
        return pairs


def _best(trace: Trace, count: int) -> np.ndarray:
    """The positions of the `count` smallest errors."""
    least = trace.values.min()
    errors = np.maximum(trace.values, least + _TIE * abs(least))
    return np.lexsort((-trace.points, errors))[:count]
