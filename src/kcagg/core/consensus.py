"""The whole method on a matrix of predictions: project, tune the bandwidth, average."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Integral
from typing import NamedTuple

import numpy as np

from kcagg.core.average import Responses
from kcagg.core.distances import Points
from kcagg.core.folds import Folds, make_folds, sample_rows
from kcagg.core.method import Method
from kcagg.core.nearby import average_nearby
from kcagg.core.optimizers import Trace
from kcagg.core.pairs import Pairs
from kcagg.core.space import Space
from kcagg.core.threads import using_threads
from kcagg.core.tuning import Validation

_INPUT_SHARES = (0.0, 0.03, 0.1, 0.25, 0.5, 0.75, 0.9)  # tried by input_weight="auto"


class Explanation(NamedTuple):
    """For each query: the heaviest training rows, their shares of the weight, and 1 / Σ share²."""

    rows: np.ndarray
    weights: np.ndarray
    effective_rows: np.ndarray


@dataclass(frozen=True)
class Consensus:
    """A fitted kernel average. It holds the embedded rows, and no distances."""

    method: Method
    space: Space
    points: Points
    y: np.ndarray
    responses: Responses
    folds: list[Folds]
    rows: np.ndarray  # each point's position in the training data, where weights of 0 left gaps
    input_weight: float
    bandwidth: float
    cv_error: float
    residuals: np.ndarray  # held out, of `validation_rows`
    trace: Trace

    @property
    def validation_points(self) -> np.ndarray:
        """The validation rows' positions among the points."""
        return np.concatenate([fold.rows for fold in self.folds])

    @property
    def validation_rows(self) -> np.ndarray:
        """The validation rows' positions in the training data."""
        return self.rows[self.validation_points]

    def predict(self, predictions: np.ndarray, inputs: np.ndarray | None = None) -> np.ndarray:
        kernel, length = self.method.make_kernel(), np.array([self.bandwidth / self.space.unit])
        with using_threads(self.method.n_jobs):
            pairs = Pairs(self.space.embed(predictions, inputs), self.points)
            return average_nearby(pairs, self.responses, kernel, length, self.method.on_empty)[0]

    def explain(
        self, predictions: np.ndarray, top: int = 5, inputs: np.ndarray | None = None
    ) -> Explanation:
        queries = self.space.embed(predictions, inputs)
        step = max(1, 2**22 // len(self.y))
        parts = []
        for start in range(0, len(queries), step):
            shares = self._shares(queries[start : start + step])
            heaviest = np.argsort(-shares, axis=1, kind="stable")[:, :top]
            concentration = np.vecdot(shares, shares)
            effective = 1 / np.where(concentration > 0, concentration, np.inf)
            parts.append((self.rows[heaviest], np.take_along_axis(shares, heaviest, 1), effective))
        return Explanation(*map(np.concatenate, zip(*parts, strict=True)))

    def _shares(self, queries: np.ndarray) -> np.ndarray:
        kernel = self.method.make_kernel()
        v = np.empty((len(queries), len(self.y)))
        self.points.distances(queries, slice(0, len(self.y)), v)
        v **= kernel.power / kernel.metric.power
        v /= kernel.lengths(np.array([self.bandwidth / self.space.unit]), v.dtype)
        weights = kernel.weights(v) * self.responses.weights
        if self.method.on_empty == "nearest":
            nearest = (v == v.min(axis=1, keepdims=True)) * self.responses.weights
            weights = np.where(weights.any(axis=1, keepdims=True), weights, nearest)
        totals = weights.sum(axis=1, keepdims=True)
        return weights / np.where(totals > 0, totals, 1.0)

    def error_curve(self, bandwidths: np.ndarray | None = None) -> tuple[np.ndarray, np.ndarray]:
        """Bandwidths, by default over the whole range, and the binned error at each."""
        validation = Validation(self.space, self.points.values, self.y, self.responses, self.folds)
        curve = validation.curve(self.method, bandwidths)
        return curve.points, curve.values


def fit_consensus(
    predictions: np.ndarray,
    y: np.ndarray,
    method: Method,
    *,
    seed: int | None,
    projection_seed: int | None = None,
    sample_weight: np.ndarray | None = None,
    groups: np.ndarray | None = None,
    inputs: np.ndarray | None = None,
) -> Consensus:
    """Fit the kernel average of `y` on the machines' `predictions`, one column per machine.

    `seed` draws the folds, and the projection too unless that has a seed of its own.

    >>> y = np.linspace(0, 1, 50)
    >>> consensus = fit_consensus(np.c_[y, y**2], y, Method(), seed=0)
    >>> consensus.predict(np.array([[0.5, 0.25]])).round(2)
    array([0.5])
    """
    seeds = seed, projection_seed
    return fit_kernels(predictions, y, [method], seeds, sample_weight, groups, inputs)[0]


def fit_kernels(
    predictions: np.ndarray,
    y: np.ndarray,
    methods: Sequence[Method],
    seeds: tuple[int | None, int | None],
    sample_weight: np.ndarray | None,
    groups: np.ndarray | None,
    inputs: np.ndarray | None,
) -> list[Consensus]:
    """Fit methods that differ only in their kernel, on shared folds and distances."""
    method = methods[0]
    predictions, y = np.asarray(predictions, np.float64), np.array(y, np.float64)
    rng = np.random.default_rng(seeds[0])
    projection_seed = int(rng.integers(2**63)) if seeds[1] is None else seeds[1]

    kept = None if sample_weight is None or sample_weight.all() else sample_weight > 0
    rows = np.arange(len(y)) if kept is None else np.flatnonzero(kept)
    cv = method.cv
    if method.fixed_bandwidth and isinstance(cv, Integral):  # nothing depends on the folds
        cv = min(int(cv), max(2, len(rows)))
    folds = make_folds(cv, predictions, y, groups, rng, kept)
    folds = sample_rows(folds, method.validation_rows, rng)
    if sample_weight is not None and kept is not None:
        predictions, y, sample_weight = predictions[kept], y[kept], sample_weight[kept]
        inputs = None if inputs is None else inputs[kept]
    responses = Responses.of(y, sample_weight)

    plain = Space.fit(predictions, method.scale, responses.weights)
    plain = plain.projected(method.n_components, projection_seed)
    best: dict[int, Consensus] = {}
    with using_threads(method.n_jobs):
        for share in _input_shares(method, inputs):
            space = plain
            if share and inputs is not None:
                space = plain.mixed(predictions, inputs, share, responses.weights)
            validation = Validation(space, space.embed(predictions, inputs), y, responses, folds)
            # Kernels of one metric come together, so that its distances are computed once.
            for i, each in sorted(enumerate(methods), key=lambda m: m[1].make_kernel().metric):
                tuned = validation.tune(each)
                if i not in best or tuned.cv_error < best[i].cv_error:
                    points = Points(validation.points, each.make_kernel().metric)
                    best[i] = Consensus(
                        each, space, points, y, responses, folds, rows, share, *tuned
                    )
    return [best[i] for i in range(len(methods))]


def _input_shares(method: Method, inputs: np.ndarray | None) -> Sequence[float]:
    if method.input_weight != 0 and inputs is None:
        raise ValueError(f"input_weight={method.input_weight!r} needs the inputs: pass inputs=.")
    return _INPUT_SHARES if method.input_weight == "auto" else [float(method.input_weight)]
