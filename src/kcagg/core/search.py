"""The three optimisers, applied to the binned cross-validation error."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from kcagg.core.checks import require
from kcagg.core.histogram import Histogram, ladder
from kcagg.core.kernels import Kernel
from kcagg.core.losses import Loss
from kcagg.core.optimizers import Trace, gradient_descent

_BATCH = 256  # This many bandwidths are evaluated at a time.
_HEADROOM = 6  # This many octaves past the farthest pair, the average is the plain mean.


@dataclass(frozen=True)
class Objective:
    """The mean loss over the validation rows, as a function of the bandwidth."""

    histogram: Histogram
    unit: float  # A distance of 1 among the points is this long in the user's units.
    y: np.ndarray
    shares: np.ndarray
    loss: Loss

    def errors(self, bandwidths: np.ndarray) -> np.ndarray:
        errors = np.empty(len(bandwidths))
        for start in range(0, len(bandwidths), _BATCH):
            batch = slice(start, start + _BATCH)
            residuals = self.histogram.predictions(bandwidths[batch] / self.unit)
            np.subtract(self.y, residuals, out=residuals)
            errors[batch] = self.loss.value(residuals) @ self.shares
        return errors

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
        return np.arange(min(top, histogram.octaves + 20) + _HEADROOM + 1)

    def bounds(self, params: dict[str, Any]) -> tuple[float, float]:
        """The user's `low` and `high`, or else the ends of the data's own range."""
        low, high = self.rungs(self.octaves[[0, -1]], 1)
        low = params.get("low", min(low, params.get("high", math.inf) / 2))
        high = params.get("high", max(high, 2 * low))
        require(low < high, "low", low, f"below high = {high}")
        return low, high

    def spread(self, params: dict[str, Any], count: int) -> np.ndarray:
        """`count` bandwidths, in equal ratios between the user's bounds or along the bins."""
        if "low" in params or "high" in params:
            return np.geomspace(*self.bounds(params), count)
        return self.rungs(np.linspace(0, self.octaves[-1], count), 1)


def search(objective: Objective, optimizer: str, params: dict[str, Any]) -> Trace:
    if optimizer == "grid":
        grid = objective.spread(params, params.get("n_values", 150))
        return Trace.of_search(grid, objective.errors(grid))
    differentiable = objective.histogram.kernel.differentiable and objective.loss.slope is not None
    if optimizer == "gradient" and differentiable:
        return _descend(objective, params)
    return _zoom(objective)


def _zoom(objective: Objective) -> Trace:
    """Scan the whole range by octaves, then finely around the best points.

    A scan cannot stall on a plateau. And since its points are fixed by the data's scale,
    rounding errors almost never change the answer, as they would that of a continuous search.
    """
    kernel = objective.histogram.kernel
    per_octave = max(objective.histogram.per_octave, 16 if kernel.power >= 2 else 32)
    stride = per_octave // 8 if kernel.flat else per_octave
    marks = np.arange(0, objective.octaves[-1] * per_octave + 1, stride)
    coarse = objective.rungs(marks, per_octave)
    errors = objective.errors(coarse)

    centres = _most_promising(errors.tolist(), kernel)
    steps = [stride * i + step for i in centres for step in range(1 - stride, stride) if step]
    fine = objective.rungs(np.array(sorted(set(steps))), per_octave)
    points, values = (coarse, fine), (errors, objective.errors(fine))
    return Trace.of_search(np.concatenate(points), np.concatenate(values))


def _most_promising(errors: list[float], kernel: Kernel) -> list[int]:
    """Return the positions in a coarse scan that deserve a closer look."""
    order = sorted(range(len(errors)), key=errors.__getitem__)
    if not kernel.differentiable:
        return order[: 8 if kernel.flat else 2]
    # On a smooth curve, the least error lies near the best point or in a valley nearly as low.
    bar = errors[order[0]] + 0.03 * abs(errors[order[0]])
    inner = (i for i in order if errors[i] < bar and 0 < i < len(errors) - 1)
    valleys = [i for i in inner if errors[i] < min(errors[i - 1], errors[i + 1])]
    return [order[0], *valleys[:2]]


def _descend(objective: Objective, params: dict[str, Any]) -> Trace:
    """Descend on the logarithm of the bandwidth, where one rate suits every scale."""
    low, high = objective.bounds(params)
    settings = {"tol": 2e-3, **params, "low": math.log(low), "high": math.log(high)}
    trials = objective.spread(params, params.get("n_tries", len(objective.octaves)))
    start = params.get("start") or trials[np.argmin(objective.errors(trials))]
    settings["start"] = math.log(start)
    trace = gradient_descent(
        lambda x: objective.errors(np.exp([x]))[0],
        lambda x: objective.slope(math.exp(x)),
        **settings,
    )
    return trace._replace(points=np.exp(trace.points))
