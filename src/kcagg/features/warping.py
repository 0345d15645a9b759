"""Features as smooth models want them: standardised, or as ranks, and with short tails."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

_KNOTS = 33


@dataclass(frozen=True)
class Warping:
    """Gives each feature's value, its rank, or their mean, each with about unit variance."""

    centre: np.ndarray
    scale: np.ndarray
    knots: list[tuple[np.ndarray, np.ndarray]]  # for each feature, some values and their ranks

    @classmethod
    def fit(cls, X: np.ndarray) -> Warping:
        scale = np.where(np.ptp(X, axis=0) > 0, X.std(axis=0), np.inf)  # a constant has no unit
        return cls(X.mean(axis=0), scale, [_knots(column) for column in X.T])

    def values(self, X: np.ndarray) -> np.ndarray:
        return shorten_tails((X - self.centre) / self.scale)

    def ranks(self, X: np.ndarray) -> np.ndarray:
        return np.column_stack([np.interp(x, *k) for x, k in zip(X.T, self.knots, strict=True)])

    def blended(self, X: np.ndarray) -> np.ndarray:
        return (self.values(X) + self.ranks(X)) / 2

    def both(self, X: np.ndarray) -> np.ndarray:
        """The values, then the ranks of the features that have more than two values."""
        graded = [len(values) > 2 for values, _ in self.knots]
        return np.hstack([self.values(X), self.ranks(X)[:, graded]])


def shorten_tails(values: np.ndarray) -> np.ndarray:
    """Linear up to about 3, and logarithmic beyond."""
    return 3 * np.arcsinh(values / 3)


def _knots(column: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    values, counts = np.unique(column, return_counts=True)
    ranks = np.cumsum(counts) - counts / 2
    scale = np.repeat(ranks, counts).std() or 1.0
    kept = np.unique(np.searchsorted(ranks, np.linspace(ranks[0], ranks[-1], _KNOTS)))
    return values[kept], (ranks[kept] - len(column) / 2) / scale
