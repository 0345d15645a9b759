"""Features as smooth machines want them: standardised, or as ranks, and with short tails."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from kcagg.machines.family import mean_and_scale

_KNOTS = 33


@dataclass(frozen=True)
class Warping:
    """Gives each feature's value, its rank, or their mean, each with about unit variance."""

    centre: np.ndarray
    scale: np.ndarray
    knots: list[tuple[np.ndarray, np.ndarray]]  # for each feature, some values and their ranks

    @classmethod
    def fit(cls, X: np.ndarray) -> Warping:
        centre, scale = mean_and_scale(X, None)
        scale = np.where(np.ptp(X, axis=0) > 0, scale, np.inf)  # a constant's units are unknown
        return cls(centre, scale, [_knots(column) for column in X.T])

    def values(self, X: np.ndarray) -> np.ndarray:
        """Linear within about three standard deviations, and logarithmic beyond."""
        return 3 * np.arcsinh((X - self.centre) / (3 * self.scale))

    def ranks(self, X: np.ndarray) -> np.ndarray:
        return np.column_stack([np.interp(x, *k) for x, k in zip(X.T, self.knots, strict=True)])

    def blended(self, X: np.ndarray) -> np.ndarray:
        return (self.values(X) + self.ranks(X)) / 2

    def both(self, X: np.ndarray) -> np.ndarray:
        """The values, then the ranks of the features that have more than two values."""
        graded = [len(values) > 2 for values, _ in self.knots]
        return np.hstack([self.values(X), self.ranks(X)[:, graded]])


def _knots(column: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    values, counts = np.unique(column, return_counts=True)
    ranks = np.cumsum(counts) - counts / 2
    centre, scale = mean_and_scale(ranks, counts)
    kept = np.unique(np.searchsorted(ranks, np.linspace(ranks[0], ranks[-1], _KNOTS)))
    return values[kept], (ranks[kept] - centre) / scale
