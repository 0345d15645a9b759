"""Features as smooth models want them: standardised with short tails, or as ranks."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from kcagg.core.jit import compiled_in_order

_KNOTS = 33
_SAMPLE = 2**15  # The rows from which ranks are estimated.


@dataclass(frozen=True)
class Warping:
    """Makes columns of about unit variance, each a mix of one feature's value and its rank."""

    features: np.ndarray  # The feature behind each column.
    rank_shares: np.ndarray
    centres: np.ndarray
    gains: np.ndarray
    knots: np.ndarray  # Some of each column's values, ascending; the greatest may repeat.
    ranks: np.ndarray  # The standardised ranks of those values.

    @classmethod
    def fit(cls, X: np.ndarray, rank_share: float = 0.5) -> Warping:
        """Return the warping that gives each feature one column."""
        centres = X[0] + (X - X[0]).mean(axis=0)
        spans = np.ptp(X, axis=0)
        # Dividing by the span first keeps the squares of huge values finite.
        deviations = spans * ((X - centres) / np.where(spans > 0, spans, 1)).std(axis=0)
        gains = 1 / np.where(deviations > 0, deviations, np.inf)  # A constant has no unit.
        columns = np.sort(X[:: 1 + len(X) // _SAMPLE].T, axis=1)
        knots, ranks = map(np.array, zip(*map(_tabulate, columns), strict=True))
        features = np.arange(X.shape[1])
        return cls(features, np.full(len(features), rank_share), centres, gains, knots, ranks)

    @property
    def graded(self) -> np.ndarray:
        """The columns that have more than two values."""
        return np.flatnonzero(self.knots[:, 2] > self.knots[:, 1])

    def take(self, columns: np.ndarray, rank_shares: np.ndarray | None = None) -> Warping:
        """Return the warping that makes only these columns, perhaps with other shares of rank."""
        shares = self.rank_shares[columns] if rank_shares is None else rank_shares
        parts = (part[columns] for part in (self.centres, self.gains, self.knots, self.ranks))
        return Warping(self.features[columns], shares, *parts)

    def apply(self, X: np.ndarray) -> np.ndarray:
        """Return the columns of these rows."""
        scaling = self.features, self.rank_shares, self.centres, self.gains
        return _warp(np.ascontiguousarray(X, dtype=float), *scaling, self.knots, self.ranks)


def shorten_tails(values: np.ndarray) -> np.ndarray:
    """Leave values as they are up to about 3, and grow logarithmically beyond."""
    return 3 * np.arcsinh(values / 3)


def _tabulate(column: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return evenly spread distinct values of a sorted column, and their standardised ranks."""
    edges = np.flatnonzero(np.concatenate([[True], column[1:] > column[:-1], [True]]))
    ranks = (edges[:-1] + edges[1:] - len(column)) / 2
    ranks /= math.sqrt((edges[1:] - edges[:-1]) @ ranks**2 / len(column)) or 1.0
    kept = np.arange(len(ranks))
    if len(kept) > _KNOTS:
        kept = np.unique(np.searchsorted(ranks, np.linspace(ranks[0], ranks[-1], _KNOTS)))
    kept = kept.take(np.arange(_KNOTS), mode="clip")
    return column[edges[kept]], ranks[kept]


@compiled_in_order
def _warp(
    X: np.ndarray,
    features: np.ndarray,
    rank_shares: np.ndarray,
    centres: np.ndarray,
    gains: np.ndarray,
    knots: np.ndarray,
    ranks: np.ndarray,
) -> np.ndarray:
    columns = np.empty((len(X), len(features)))
    for i in range(len(X)):
        for j, feature in enumerate(features):
            x, share, value = X[i, feature], rank_shares[j], 0.0
            if share < 1:
                third = min(abs(x - centres[j]) * gains[j] / 3, 1e100)
                short = 3 * math.log(third + math.sqrt(third * third + 1))  # This is 3 arsinh.
                value = (1 - share) * (short if x > centres[j] else -short)
            if share > 0:
                x, k = min(max(x, knots[j, 0]), knots[j, _KNOTS - 1]), 0
                for step in (16, 8, 4, 2, 1):
                    k += step * (knots[j, k + step] < x)
                width = knots[j, k + 1] - knots[j, k]
                along = (x - knots[j, k]) / width if width > 0 else 0.0
                value += share * (ranks[j, k] + along * (ranks[j, k + 1] - ranks[j, k]))
            columns[i, j] = value
    return columns
