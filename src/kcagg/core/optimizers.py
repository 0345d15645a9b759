"""Gradient descent and grid search for any function of one variable."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from kcagg.core.checks import is_between, is_count, require, require_choice

Function = Callable[[float], float]

# What multiplies the rate at step t = 1, 2, ..., given the degree and the base.
SCHEDULES: dict[str, Callable[[int, float, float], float]] = {
    "constant": lambda t, degree, base: 1.0,
    "logarithmic": lambda t, degree, base: math.log(1 + t),
    "sqrt": lambda t, degree, base: math.sqrt(t),
    "linear": lambda t, degree, base: t,
    "polynomial": lambda t, degree, base: t**degree,
    "exponential": lambda t, degree, base: base**t,
}


class Trace(NamedTuple):
    """The points that an optimiser visited, in order. Gradients are NaN where none was taken."""

    points: np.ndarray
    values: np.ndarray
    gradients: np.ndarray

    @classmethod
    def of_search(cls, points: np.ndarray, values: np.ndarray) -> Trace:
        return cls(points, values, np.full(len(points), np.nan))

    @property
    def best_point(self) -> float:
        return float(self.points[np.nanargmin(self.values)])

    @property
    def best_value(self) -> float:
        return float(np.nanmin(self.values))


def grid_search(
    function: Function,
    values: Sequence[float] | np.ndarray | None = None,
    *,
    low: float | None = None,
    high: float | None = None,
    n_values: int = 300,
) -> Trace:
    """Evaluate `function` on `values`, or on `n_values` even steps from `low` to `high`.

    >>> grid_search(lambda x: (x - 1) ** 2, low=-3, high=5, n_values=9).best_point
    1.0
    """
    if values is None:
        if low is None or high is None:
            raise ValueError(f"Give the values to try, or low and high; got {low=}, {high=}.")
        require(low < high, "low", low, f"below high = {high}")
        require(is_count(n_values), "n_values", n_values, "a positive integer")
        values = np.linspace(low, high, n_values)
    points = np.asarray(values, dtype=float)
    return Trace.of_search(points, np.array([function(point) for point in points]))


def gradient_descent(
    function: Function,
    gradient: Function | None = None,
    *,
    start: float | None = None,
    low: float | None = None,
    high: float | None = None,
    n_tries: int = 10,
    rate: float = 0.5,
    schedule: str = "constant",
    degree: float = 2.0,
    base: float = 1.5,
    max_iter: int = 300,
    tol: float = 1e-8,
) -> Trace:
    """Descend from `start`, or from the best of `n_tries` even steps from `low` to `high`.

    Step t is -rate * schedule(t) * gradient / |first gradient|, so `rate` is a length and the
    function's scale does not matter. A step that would not descend is halved, with the rate,
    until it does, so the last point is the best. The descent stays within `low` and `high`,
    and stops at a step shorter than `tol`. Without `gradient` it takes central differences.

    >>> round(gradient_descent(lambda x: (x - 1) ** 2, start=2.4).best_point, 6)
    1.0
    """
    require_choice("schedule", schedule, SCHEDULES)
    for name, value in {"rate": rate, "base": base, "tol": tol}.items():
        require(is_between(value), name, value, "a positive number")
    if start is None:
        start = grid_search(function, low=low, high=high, n_values=n_tries).best_point
    gradient = gradient or _central_difference(function)
    low, high = -math.inf if low is None else low, math.inf if high is None else high

    point, value, slope = start, function(start), gradient(start)
    path = [(point, value, slope)]
    rate /= abs(slope) or 1.0
    for t in range(1, max_iter + 1):
        pace = SCHEDULES[schedule](t, degree, base)
        while True:
            trial = min(max(point - rate * pace * slope, low), high)
            if not abs(trial - point) > tol:
                return Trace(*np.array(path).T)
            if (trial_value := function(trial)) < value:
                break
            rate /= 2
        trial_slope = gradient(trial)
        if trial_slope * slope < 0:  # stepped over the minimum
            rate /= 2
        point, value, slope = trial, trial_value, trial_slope
        path.append((point, value, slope))
    return Trace(*np.array(path).T)


def _central_difference(function: Function) -> Function:
    def gradient(x: float) -> float:
        step = 6e-6 * max(abs(x), 1e-3)
        return (function(x + step) - function(x - step)) / (2 * step)

    return gradient
