"""The three optimisers, applied to the binned cross-validation error."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from kcagg.core.checks import require
from kcagg.core.histogram import Histogram, ladder
from kcagg.core.losses import Loss
from kcagg.core.optimizers import Trace, gradient_descent

_BATCH = 256  # bandwidths evaluated at a time
_HEADROOM = 6  # octaves past the farthest pair, where the average has become the plain mean


@dataclass(frozen=True)
class Objective:
    """The mean loss over the validation rows, as a function of the bandwidth."""

    histogram: Histogram
    unit: float  # the length, in the user's units, of 1 among the points
    y: np.ndarray
    shares: np.ndarray
    loss: Loss

    def errors(self, bandwidths: np.ndarray) -> np.ndarray:
        batches = (bandwidths[i : i + _BATCH] for i in range(0, len(bandwidths), _BATCH))
        residuals = (self.y - self.histogram.predictions(h / self.unit) for h in batches)
        return np.concatenate([self.loss.value(batch) @ self.shares for batch in residuals])

    def slope(self, bandwidth: float) -> float:
        """The derivative of the error with respect to the logarithm of the bandwidth."""
        assert self.loss.slope is not None
        length = bandwidth / self.unit
        residuals = self.y - self.histogram.predictions(np.array([length]))[0]
        return -float((self.loss.slope(residuals) * self.histogram.slopes(length)) @ self.shares)

    def rungs(self, steps: np.ndarray, per_octave: int) -> np.ndarray:
        """Bandwidths on the bins' own scale. A compact kernel then ends at a bin's edge."""
        histogram, kernel = self.histogram, self.histogram.kernel
        lengths = histogram.bottom * ladder(steps, per_octave)
        if kernel.reach is None:
            lengths *= kernel.decay or 1.0
        else:
            lengths = (histogram.floor + lengths) / min(kernel.reach, 1e3)
        return self.unit * lengths ** (1 / kernel.power)

    @property
    def octaves(self) -> np.ndarray:
        """The steps, one to an octave, that lead from the nearest row's response to the mean."""
        histogram = self.histogram
        top = math.ceil(math.log2(max(histogram.farthest / histogram.bottom, 1.0)))
        return np.arange(top + _HEADROOM + 1)

    def bounds(self, params: dict[str, Any]) -> tuple[float, float]:
        """The user's `low` and `high`, or else the ends of the data's own range."""
        low, high = self.rungs(self.octaves[[0, -1]], 1)
        low = params.get("low", min(low, params.get("high", math.inf) / 2))
        high = params.get("high", max(high, 2 * low))
        require(low < high, "low", low, f"below high = {high}")
        return low, high


def search(objective: Objective, optimizer: str, params: dict[str, Any]) -> Trace:
    if optimizer == "grid":
        grid = np.geomspace(*objective.bounds(params), params.get("n_values", 150))
        return Trace.of_search(grid, objective.errors(grid))
    if optimizer == "gradient" and objective.histogram.kernel.differentiable:
        if objective.loss.slope is not None:
            return _descend(objective, params)
    return _zoom(objective)


def _zoom(objective: Objective) -> Trace:
    """Scan the whole range by octaves, then finely around the best points.

    A scan cannot stall on a plateau. And since its points are fixed by the data's scale,
    rounding errors almost never change the answer, as they would that of a continuous search.
    """
    kernel = objective.histogram.kernel
    octaves = objective.octaves
    coarse = objective.rungs(octaves, 1)
    errors = objective.errors(coarse)

    order = np.argsort(errors, kind="stable")
    if kernel.differentiable:  # a smooth curve: the best point, and any rival valley
        valleys = np.flatnonzero((errors[1:-1] < errors[:-2]) & (errors[1:-1] < errors[2:])) + 1
        rivals = valleys[errors[valleys] < errors[order[0]] + 0.03 * abs(errors[order[0]])]
        centres = np.append(rivals[np.argsort(errors[rivals])][:2], order[0])
    else:
        centres = order[:3]
    per_octave = 16 if kernel.memoryless and kernel.power >= 2 else 32
    steps = np.unique(centres[:, None] * per_octave + np.arange(1 - per_octave, per_octave))
    fine = objective.rungs(steps[steps % per_octave != 0], per_octave)
    return Trace.of_search(np.append(coarse, fine), np.append(errors, objective.errors(fine)))


def _descend(objective: Objective, params: dict[str, Any]) -> Trace:
    """Descend on the logarithm of the bandwidth, where one rate suits every scale."""
    low, high = objective.bounds(params)
    settings = {"tol": 2e-3, **params, "low": math.log(low), "high": math.log(high)}
    if "start" in params:
        settings["start"] = math.log(params["start"])
    trace = gradient_descent(
        lambda x: objective.errors(np.exp([x]))[0],
        lambda x: objective.slope(math.exp(x)),
        **settings,
    )
    return trace._replace(points=np.exp(trace.points))
