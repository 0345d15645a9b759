"""A distribution of the response around each prediction.

    quantile = prediction + the quantile of the held-out residuals of similar rows

A forest says which rows are similar. The distribution is then stretched about its median if the
held-out rows are few, or err together by group or by period, and widened if the row lies outside
the training data. Each step keeps quantiles in order.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import ndtri, stdtrit

from kcagg.distribution.extrapolation import FarInputs, FarPredictions
from kcagg.distribution.forest import Forest, grow_forest
from kcagg.distribution.likeness import Likeness
from kcagg.distribution.rows import HeldOut, effective_rows, periods, trimmed

_MOST_ROWS = 2**13
_CHUNK = 2**18  # The entries that are handled at a time.
_LEAF, _LEAST_LEAF = 0.25, 5  # A leaf grows from 0.25 √rows independent rows, and at least 5.
_LEAST_EVIDENCE = 3.0  # Below this, Student's t would make intervals useless.
_TIME_EVIDENCE = 12.0  # However long, the past says no more of the future than this many rows.
_OVERSHOOT = 0.25  # It counts in deviations of the residuals.
_AHEAD = 1.15  # When new rows come, if the held-out rows' times run from 0 to 1.
_FASTEST_GROWTH = 3.0  # It is the errors' rate of growth per unit of that time.


@dataclass(frozen=True)
class Distribution:
    """The fitted parts. They are plain arrays, and predicting changes none of them."""

    likeness: Likeness
    forest: Forest
    reads_inputs: bool  # Whether the forest does.
    evidence: float  # The number of independent rows that the held-out rows are worth.
    far_predictions: FarPredictions
    far_inputs: FarInputs | None
    bounds: tuple[float, float]

    def quantiles(
        self,
        levels: np.ndarray,
        predicted: np.ndarray,
        machines: np.ndarray,
        inputs: np.ndarray | None = None,
        imputed: ArrayLike | None = None,
    ) -> np.ndarray:
        """Return a row for each prediction and a column for each of `levels`, in their order."""
        imputed = None if imputed is None else np.asarray(imputed, bool)
        shape = None if inputs is None else inputs.shape
        if imputed is not None and imputed.shape != shape:
            raise ValueError(f"imputed has shape {imputed.shape}, but inputs has {shape}.")
        width = machines.shape[1] + len(levels) + (0 if inputs is None else inputs.shape[1])
        quantiles, step = np.empty((len(predicted), len(levels))), max(1, _CHUNK // width)
        for start in range(0, len(predicted), step):
            rows = slice(start, start + step)
            more = [None if part is None else part[rows] for part in (inputs, imputed)]
            quantiles[rows] = self._quantiles(levels, predicted[rows], machines[rows], *more)
        return quantiles

    def _quantiles(
        self,
        levels: np.ndarray,
        predicted: np.ndarray,
        machines: np.ndarray,
        inputs: np.ndarray | None,
        imputed: np.ndarray | None,
    ) -> np.ndarray:
        features = self.likeness.features(
            predicted, machines, inputs if self.reads_inputs else None
        )
        residuals = self.forest.quantiles(features, np.append(0.5, levels))
        medians = residuals[:, :1]
        offsets = (residuals[:, 1:] - medians) * _stretch(levels, self.evidence)

        allowances = self.far_predictions.allowances(predicted, machines)
        if self.far_inputs is not None and inputs is not None:
            allowances = np.maximum(allowances, self.far_inputs.allowances(inputs, imputed))
        scores = ndtri(levels)
        offsets = np.sign(scores) * np.hypot(offsets, np.outer(allowances, scores))
        return np.clip(predicted[:, None] + medians + offsets, *self.bounds)


def fit_distribution(
    rows: HeldOut,
    *,
    timed: bool = False,
    reads_inputs: bool = True,
    bounds: tuple[float, float] = (-np.inf, np.inf),
    caution: float = 1.0,
    seed: int = 0,
) -> Distribution:
    """Learn the distribution from held-out rows.

    Parameters
    ----------
    rows : HeldOut
    timed : bool, default=False
        Whether the rows are in time order, and each was predicted from earlier ones.
    reads_inputs : bool, default=True
        If false, the inputs only widen the distribution far from their ranges, and may be left
        out when predicting.
    bounds : pair of floats, default=(-inf, inf)
        No quantile lies outside them.
    caution : float, default=1.0
        New rows are taken to err this many times as much as the held-out rows.
    seed : int, default=0

    Returns
    -------
    Distribution

    Examples
    --------
    >>> rng = np.random.default_rng(0)
    >>> mean = rng.uniform(1, 20, 5000)
    >>> rows = HeldOut(mean, rng.uniform(0, 2 * mean), np.ones(5000), mean[:, None])
    >>> new = np.array([5.0])
    >>> fit_distribution(rows).quantiles(np.array([0.1, 0.9]), new, new[:, None]).round()
    array([[1., 9.]])
    """
    rng = np.random.default_rng(seed)
    far_predictions = FarPredictions.fit(rows, timed)
    far_inputs = None if rows.inputs is None else FarInputs.fit(rows.inputs, rows, timed, seed)
    if len(rows.y) > _MOST_ROWS:
        rows = rows.take(np.sort(rng.choice(len(rows.y), _MOST_ROWS, replace=False)))

    count = len(rows.y)
    groups = np.arange(count) if rows.groups is None else rows.groups
    effective, evidence = effective_rows(rows, groups), float(len(np.unique(groups)))
    residuals = caution * rows.residuals
    if timed:
        effective = min(effective, effective_rows(rows, periods(count)))
        evidence = min(evidence, _TIME_EVIDENCE)
        residuals *= _growth(residuals)
    # A response that stopped at a bound would have gone further. Saying so lets quantiles land on
    # the bound itself, where they would otherwise just miss all the rows that are piled there.
    sides = (rows.y >= bounds[1]) * 1.0 - (rows.y <= bounds[0])
    residuals += sides * (np.abs(residuals) + _OVERSHOOT * trimmed(residuals).std())
    evidence = max(min(evidence, effective), _LEAST_EVIDENCE)

    likeness = Likeness.fit(rows, effective)
    features = likeness.features(
        rows.predicted, rows.machines, rows.inputs if reads_inputs else None
    )
    # Rows that err together tell less, so a leaf needs more of them.
    leaf_rows = round(max(_LEAF * np.sqrt(count), _LEAST_LEAF) * count / effective)
    forest = grow_forest(features, residuals, rows.weights, leaf_rows, rng)
    return Distribution(
        likeness, forest, reads_inputs, evidence, far_predictions, far_inputs, bounds
    )


def _growth(residuals: np.ndarray) -> np.ndarray:
    """Return factors that bring errors which grow over time to their next size."""
    times = (np.arange(len(residuals)) + 0.5) / len(residuals)
    sizes = trimmed(np.abs(residuals))
    rate = (
        12 * np.mean((times - 0.5) * sizes) / (sizes.mean() or 1.0)
    )  # The times' variance is 1/12.
    return np.exp(np.clip(rate, 0, _FASTEST_GROWTH) * (_AHEAD - times))


def _stretch(levels: np.ndarray, count: float) -> np.ndarray:
    """Return how much wider normal quantiles are when their mean and variance are estimated."""
    outer = np.clip(np.minimum(levels, 1 - levels), 1e-12, 0.499)
    return stdtrit(count - 1, outer) / ndtri(outer) * np.sqrt(1 + 1 / count)
