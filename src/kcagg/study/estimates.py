"""Estimates over replicates, with 95% confidence intervals. One replicate gives no interval."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import stdtrit

CONFIDENCE = 0.95


class Estimate(NamedTuple):
    value: float
    low: float = math.nan
    high: float = math.nan


def mean(sample: ArrayLike) -> Estimate:
    """Student's interval.

    >>> [round(x, 2) for x in mean([1, 2, 3])]
    [2.0, -0.48, 4.48]
    """
    values = np.asarray(sample, float)
    if len(values) < 2 or not np.isfinite(values).all():
        return Estimate(float(values.mean()) if len(values) else math.nan)
    quantile = stdtrit(len(values) - 1, (1 + CONFIDENCE) / 2)
    centre, reach = values.mean(), quantile * values.std(ddof=1) / math.sqrt(len(values))
    return Estimate(float(centre), float(centre - reach), float(centre + reach))


def geometric_mean(sample: ArrayLike) -> Estimate:
    with np.errstate(divide="ignore"):
        return Estimate(*np.exp(mean(np.log(np.asarray(sample, float)))))


def percent_above(ratios: ArrayLike) -> Estimate:
    """How far paired ratios lie above 1. On logarithms, no one hard test set decides it."""
    return Estimate(*(100 * (ratio - 1) for ratio in geometric_mean(ratios)))


def bootstrap(sample: ArrayLike, statistic: Callable[..., np.ndarray]) -> Estimate:
    """The percentile interval of ``statistic(values, axis)``."""
    values = np.asarray(sample, float)
    if len(values) < 2:
        return Estimate(math.nan)
    draws = statistic(np.random.default_rng(0).choice(values, (4000, len(values))), axis=1)
    ends = np.quantile(draws, [(1 - CONFIDENCE) / 2, (1 + CONFIDENCE) / 2])
    return Estimate(float(statistic(values, axis=0)), *ends)
