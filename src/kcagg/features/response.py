"""What the response looks like: its scale, its skew, and the ends that it cannot pass."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

_SKEWED = 0.8  # Past this skewness, a logarithm is worth learning.
_FEWEST_ROWS = 20  # Fewer say too little about a distribution's shape.


def mean_and_scale(values: np.ndarray, weights: np.ndarray | None) -> tuple[np.ndarray, np.ndarray]:
    """Return the weighted mean and standard deviation of each column; a constant has scale 1."""
    # Measured from the first row, a constant column is exactly zero whatever its value.
    mean = values[0] + np.average(values - values[0], axis=0, weights=weights)
    scale = np.sqrt(np.average((values - mean) ** 2, axis=0, weights=weights))
    return mean, np.where(scale > 0, scale, 1.0)


def skewness(y: np.ndarray, weights: np.ndarray | None) -> float:
    """Return the third moment of the standardised values."""
    mean, scale = mean_and_scale(y, weights)
    return float(np.average(((y - mean) / scale) ** 3, weights=weights))


@dataclass(frozen=True)
class Logarithm:
    """The map y -> log(y + shift), and the way back to a mean of y."""

    shift: float
    limits: tuple[float, float]  # They keep the exponential of a far prediction tame.
    factors: np.ndarray | float = 1.0  # Duan's smearing estimate, for each machine.

    @classmethod
    def if_skewed(cls, y: np.ndarray, weights: np.ndarray | None) -> Logarithm | None:
        """Return the map for a response that is skewed and never negative, and otherwise None."""
        if len(y) < _FEWEST_ROWS or y.min() < 0 or skewness(y, weights) < _SKEWED:
            return None
        # Without the shift, the differences among values near zero would count the most.
        shift = max(np.average(y, weights=weights) / 10 - y.min(), 0.0)
        return cls(shift, (np.log(y.min() + shift) - 1, np.log(y.max() + shift)))

    def apply(self, y: np.ndarray) -> np.ndarray:
        """Return the logarithms. A value far below those that the map was made for is raised."""
        return np.log(np.maximum(y + self.shift, np.exp(self.limits[0])))

    def smeared(self, residuals: np.ndarray, weights: np.ndarray | None) -> Logarithm:
        """Return the map whose way back allows for errors like these, a column for each machine."""
        return replace(self, factors=np.average(np.exp(residuals), axis=0, weights=weights))

    def invert(self, logarithms: np.ndarray) -> np.ndarray:
        """Return the mean response for each predicted logarithm."""
        low, high = self.limits
        return self.factors * np.exp(np.minimum(np.maximum(logarithms, low), high)) - self.shift


def find_bounds(y: np.ndarray, weights: np.ndarray | None = None) -> tuple[float, float]:
    """Return the values that the response evidently cannot pass, or infinities.

    An end is a bound if many rows sit exactly on it, as at a cap. Zero is one if the response
    crowds toward it without crossing, as counts and amounts do. A response that is spread evenly
    and merely has not reached zero has no bound.

    >>> rng = np.random.default_rng(0)
    >>> find_bounds(rng.exponential(size=500)), find_bounds(rng.uniform(1, 20, 500))
    ((0.0, inf), (-inf, inf))
    """
    weights = np.ones(len(y)) if weights is None else weights
    return _lower_bound(y, weights), 0.0 - _lower_bound(-y, weights)


def _lower_bound(y: np.ndarray, weights: np.ndarray) -> float:
    values, places, counts = np.unique(y, return_inverse=True, return_counts=True)
    if len(y) < _FEWEST_ROWS or len(values) < 2:
        return -np.inf
    shares = np.bincount(places, weights) / weights.sum()
    # Rounding makes ties everywhere, so a pile must stand out from the values beside it.
    stands_out = shares[0] > 0.01 and shares[0] > 3 * shares[1:6].mean()
    if counts[0] >= 5 and (stands_out or shares[0] > 0.15):
        return float(values[0]) + 0.0
    if values[0] < 0:
        return -np.inf
    mean, scale = mean_and_scale(y, weights)
    skew, is_whole = skewness(y, weights), not (values % 1).any()
    leans = skew > (0.18 if is_whole else 0.3) and values[0] < 2 * scale
    is_count = is_whole and values[0] == 0 and shares[0] > 0.08
    crowds = shares[values < mean / 5].sum() > 0.17  # An even spread from zero has 0.1 there.
    return 0.0 if leans or is_count or crowds else -np.inf
