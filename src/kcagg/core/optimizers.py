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
    """What an optimiser tried.

    Attributes
    ----------
    points : ndarray
        The points that it visited, in order.
    values : ndarray
        The function's value at each.
    gradients : ndarray
        Its derivative at each, or NaN where none was taken.
    """

    points: np.ndarray
    values: np.ndarray
    gradients: np.ndarray

    @classmethod
    def of_search(cls, points: np.ndarray, values: np.ndarray) -> Trace:
        """Return the trace of a search that took no gradients.

        Parameters
        ----------
        points, values : ndarray
            The points that were tried, and the function's value at each.

        Returns
        -------
        Trace
            Its gradients are NaN.
        """
        return cls(points, values, np.full(len(points), np.nan))

    @property
    def best_point(self) -> float:
        """The point of the least value."""
        return float(self.points[np.nanargmin(self.values)])

    @property
    def best_value(self) -> float:
        """The least value."""
        return float(np.nanmin(self.values))


def grid_search(
    function: Function,
    values: Sequence[float] | np.ndarray | None = None,
    *,
    low: float | None = None,
    high: float | None = None,
    n_values: int = 300,
) -> Trace:
    """Evaluate a function on a grid.

    Parameters
    ----------
    function : callable
        Takes a float and returns one.
    values : sequence of floats, default=None
        The points to try. None takes even steps from `low` to `high`.
    low, high : float, default=None
        The ends of the grid.
    n_values : int, default=300
        The number of points from `low` to `high`.

    Returns
    -------
    Trace
        The points and their values. Its `best_point` is the minimiser.

    Examples
    --------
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
    """Find a local minimum of a function by gradient descent.

    Step t is -rate * schedule(t) * gradient / |first gradient|, so `rate` is a length and the
    function's scale does not matter. A step that would not descend is halved, with the rate,
    until it does, so the last point is the best.

    Parameters
    ----------
    function : callable
        Takes a float and returns one.
    gradient : callable, default=None
        Its derivative. None takes central differences.
    start : float, default=None
        The first point. None takes the best of `n_tries` even steps from `low` to `high`.
    low, high : float, default=None
        The descent stays between these.
    n_tries : int, default=10
        The number of points that are tried as a start.
    rate : float, default=0.5
        The length of the first step.
    schedule : str, default="constant"
        What multiplies the rate at step t: "constant" is 1, "logarithmic" log(1 + t), "sqrt" √t,
        "linear" t, "polynomial" t ** degree and "exponential" base ** t.
    degree, base : float, default=2.0 and 1.5
        The settings of the last two schedules.
    max_iter : int, default=300
        The greatest number of steps.
    tol : float, default=1e-8
        The descent stops at a step shorter than this.

    Returns
    -------
    Trace
        The path. Its `best_point` is the minimiser.

    Examples
    --------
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
        if trial_slope * slope < 0:  # The step went over the minimum.
            rate /= 2
        point, value, slope = trial, trial_value, trial_slope
        path.append((point, value, slope))
    return Trace(*np.array(path).T)


def _central_difference(function: Function) -> Function:
    def gradient(x: float) -> float:
        step = 6e-6 * max(abs(x), 1e-3)
        return (function(x + step) - function(x - step)) / (2 * step)

    return gradient
