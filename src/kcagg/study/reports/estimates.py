"""Estimates over replicates, with 95% confidence intervals. One replicate gives no interval."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import stdtrit  # This is Student's quantile, without scipy.stats' slow import.

CONFIDENCE = 0.95


class Estimate(NamedTuple):
    value: float
    low: float = math.nan
    high: float = math.nan


def reach(sd: ArrayLike, count: ArrayLike) -> np.ndarray:
    """Return half the width of Student's interval for a mean."""
    return stdtrit(np.subtract(count, 1), (1 + CONFIDENCE) / 2) * sd / np.sqrt(count)


def mean(sample: ArrayLike) -> Estimate:
    """Return the mean with Student's interval.

    >>> [round(x, 2) for x in mean([1, 2, 3])]
    [2.0, -0.48, 4.48]
    """
    values = np.asarray(sample, float)
    if len(values) < 2 or not np.isfinite(values).all():
        return Estimate(float(values.mean()) if len(values) else math.nan)
    centre, half = float(values.mean()), float(reach(values.std(ddof=1), len(values)))
    return Estimate(centre, centre - half, centre + half)


def geometric_mean(sample: ArrayLike) -> Estimate:
    with np.errstate(divide="ignore"):
        return Estimate(*np.exp(mean(np.log(np.asarray(sample, float)))))


def percent_above(ratios: ArrayLike) -> Estimate:
    """Say how far paired ratios lie above 1. On logarithms, no one hard test set decides it."""
    return Estimate(*(100 * (ratio - 1) for ratio in geometric_mean(ratios)))


def bootstrap(sample: ArrayLike, statistic: Callable[..., np.ndarray]) -> Estimate:
    """Return ``statistic(values, axis)`` with its percentile interval."""
    from scipy import stats

    values = np.asarray(sample, float)
    if len(values) < 2:
        return Estimate(math.nan)
    options = {"n_resamples": 4000, "confidence_level": CONFIDENCE, "method": "percentile"}
    result = stats.bootstrap([values], statistic, rng=np.random.default_rng(0), **options)
    return Estimate(float(statistic(values, axis=0)), *result.confidence_interval)
