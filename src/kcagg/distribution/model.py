"""A distribution of the response around each prediction.

    quantile = prediction + scale · (the quantile of the neighbours' scaled residuals)

It is then stretched about its median if the held-out rows are few, or err together by group or by
period, and widened if the row lies outside the training data. Each step keeps quantiles in order.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri, stdtrit

from kcagg.distribution.extrapolation import Extrapolation
from kcagg.distribution.rows import HeldOut, effective_rows, periods
from kcagg.distribution.scale import Departures, Scale
from kcagg.distribution.shape import Shape, rank_levels

_MOST_ROWS = 2**14
_CHUNK = 2**18  # entries handled at a time
_LEAST_EFFECTIVE_ROWS = 3.0  # below which Student's t would make intervals useless


@dataclass(frozen=True)
class Distribution:
    """The fitted parts. They are plain arrays, and predicting changes none of them."""

    departures: Departures
    scale: Scale
    shape: Shape
    effective_rows: float
    far_predictions: Extrapolation
    far_inputs: Extrapolation | None
    reads_inputs: bool  # whether the shape depends on them
    bounds: tuple[float, float]

    def quantiles(
        self,
        levels: np.ndarray,
        predicted: np.ndarray,
        machines: np.ndarray,
        inputs: np.ndarray | None = None,
    ) -> np.ndarray:
        """Return a row for each prediction and a column for each of `levels`, in their order."""
        if self.reads_inputs and inputs is None:
            raise ValueError("The aggregator was fitted with inputs: pass inputs=.")
        width = machines.shape[1] + len(levels) + (0 if inputs is None else inputs.shape[1])
        step = max(1, _CHUNK // (width + self.shape.forest.n_bins))
        quantiles = np.empty((len(predicted), len(levels)))
        for start in range(0, len(predicted), step):
            rows = slice(start, start + step)
            part = predicted[rows], machines[rows], None if inputs is None else inputs[rows]
            quantiles[rows] = self._quantiles(levels, *part)
        return quantiles

    def _quantiles(
        self,
        levels: np.ndarray,
        predicted: np.ndarray,
        machines: np.ndarray,
        inputs: np.ndarray | None,
    ) -> np.ndarray:
        lead, spread = self.departures.apply(predicted, machines)
        features = _features(predicted, lead, spread, inputs if self.reads_inputs else None)
        scores = ndtri(levels)
        residuals = self.shape.quantiles(features, np.r_[0, scores])
        residuals *= self.scale.apply(predicted, spread)[:, None]
        medians = residuals[:, :1]
        offsets = (residuals[:, 1:] - medians) * _stretch(levels, self.effective_rows)

        allowance = self.far_predictions.deviations(np.column_stack([predicted, predicted + lead]))
        if self.far_inputs is not None and inputs is not None:
            allowance = np.maximum(allowance, self.far_inputs.deviations(inputs))
        offsets = np.sign(scores) * np.hypot(offsets, np.outer(allowance, scores))
        return np.clip(predicted[:, None] + medians + offsets, *self.bounds)


def fit_distribution(
    rows: HeldOut,
    *,
    timed: bool = False,
    reads_inputs: bool = True,
    bounds: tuple[float, float] = (-np.inf, np.inf),
    seed: int = 0,
) -> Distribution:
    """Learn the distribution from held-out `rows`.

    Parameters
    ----------
    rows : HeldOut
    timed : bool, default=False
        Whether the rows are in time order, and each was predicted from earlier ones.
    reads_inputs : bool, default=True
        If false, the inputs only widen the distribution far from their ranges, and may be left
        out when predicting.
    bounds : pair of floats
        No quantile lies outside them.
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
    if len(rows.y) > _MOST_ROWS:
        rows = rows.take(np.sort(rng.choice(len(rows.y), _MOST_ROWS, replace=False)))
    reads_inputs = reads_inputs and rows.inputs is not None
    units, effective = _independent_units(rows, timed, rng)

    departures = Departures.fit(rows)
    lead, spread = departures.apply(rows.predicted, rows.machines)
    scale = Scale.fit(rows, spread, effective)
    sizes = scale.apply(rows.predicted, spread)
    scaled = np.divide(rows.residuals, sizes, out=np.zeros(len(sizes)), where=sizes > 0)
    features = _features(rows.predicted, lead, spread, rows.inputs if reads_inputs else None)
    shape = Shape.fit(scaled, features, rows.weights, units, rng)

    said = np.column_stack([rows.predicted, rows.predicted + lead])
    far_predictions = Extrapolation.fit(said, rows, timed, limited=False)
    far_inputs = None
    if rows.inputs is not None:
        far_inputs = Extrapolation.fit(rows.inputs, rows, timed, limited=True)
    return Distribution(
        departures, scale, shape, effective, far_predictions, far_inputs, reads_inputs, bounds
    )


def _features(
    predicted: np.ndarray, lead: np.ndarray, spread: np.ndarray, inputs: np.ndarray | None
) -> np.ndarray:
    """The prediction comes twice, so that splits try it more often than any one input."""
    columns = [predicted, predicted, lead, spread]
    return np.column_stack(columns if inputs is None else [*columns, inputs])


def _independent_units(
    rows: HeldOut, timed: bool, rng: np.random.Generator
) -> tuple[np.ndarray, float]:
    """Number the sets of rows that may err together, and count the effective rows."""
    count = len(rows.y)
    choices = [periods(count)] if timed else []
    if rows.groups is not None:
        choices.append(np.unique(rows.groups, return_inverse=True)[1])
    choices = choices or [np.arange(count)]
    scores = ndtri(rank_levels(rows.residuals, rows.weights, rng))
    effective = min(effective_rows(scores, rows.weights, units) for units in choices)
    return choices[0], max(effective, _LEAST_EFFECTIVE_ROWS)


def _stretch(levels: np.ndarray, count: float) -> np.ndarray:
    """Return how much wider normal quantiles are when their mean and variance are estimated."""
    outer = np.minimum(np.minimum(levels, 1 - levels), 0.499)
    return stdtrit(count - 1, outer) / ndtri(outer) * np.sqrt(1 + 1 / count)
