"""The distribution of a row's residual, once that is divided by its scale.

Levels are often handled as normal scores, Φ⁻¹(level), which gives the tails as many knots as the
middle.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr, ndtri

from kcagg.core.jit import compiled
from kcagg.distribution.forest import Forest, grow_forest
from kcagg.distribution.rows import positions, weighted_quantiles

_KNOTS = 41
_MOST_TRUST = 0.97  # the rest keeps every bin possible, though no neighbour fell in it
_TAIL = 8  # the outer knots, from which a tail is extended


@dataclass(frozen=True)
class Shape:
    """A mixture of the neighbours' residuals and of everyone's, calibrated out of bag."""

    knots: np.ndarray  # normal scores, which part the bins
    pooled: np.ndarray  # the quantiles of all residuals at the knots
    forest: Forest
    trust: float  # the neighbours' share of the mixture
    calibrated: np.ndarray  # the score to ask of the mixture, to get each knot's

    @classmethod
    def fit(
        cls,
        residuals: np.ndarray,
        features: np.ndarray,
        weights: np.ndarray,
        units: np.ndarray,
        rng: np.random.Generator,
    ) -> Shape:
        knots = np.linspace(1, -1, _KNOTS) * ndtri(1 / max(len(residuals) + 1, 3))
        edges, levels = ndtr(knots), rank_levels(residuals, weights, rng)
        forest, histograms = grow_forest(features, levels, edges, weights, units, rng)
        histograms[~histograms.any(axis=1)] = np.diff(edges, prepend=0, append=1)
        trust = _best_trust(histograms, levels, edges, weights)

        # If the mixtures were right, the rows' levels within their own mixtures would be uniform.
        # The quantiles of those levels therefore say which level to ask for instead.
        ends, bins = np.r_[0, edges, 1], forest.bins.astype(int)
        below = np.sum(histograms, axis=1, where=np.arange(_KNOTS + 1) < bins[:, None])
        inside = (
            histograms[np.arange(len(bins)), bins] * (levels - ends[bins]) / np.diff(ends)[bins]
        )
        own_levels = trust * (below + inside) + (1 - trust) * levels
        calibrated = weighted_quantiles(ndtri(own_levels), weights, edges)
        return cls(knots, weighted_quantiles(residuals, weights, edges), forest, trust, calibrated)

    def quantiles(self, features: np.ndarray, scores: np.ndarray) -> np.ndarray:
        """Return each row's quantiles at the levels whose normal scores are `scores`."""
        beyond = scores - np.clip(scores, self.knots[0], self.knots[-1])
        asked = ndtr(np.interp(scores, self.knots, self.calibrated) + beyond)
        ends = np.r_[0, ndtr(self.knots), 1]
        mixtures = self.trust * self.forest.histograms(features) + (1 - self.trust) * np.diff(ends)
        levels = np.clip(_invert(mixtures, ends, asked), 1e-15, 1 - 1e-15)
        return self._pooled_quantiles(ndtri(levels))

    def _pooled_quantiles(self, scores: np.ndarray) -> np.ndarray:
        """Past the most extreme residuals the tails are about exponential: linear in score²."""
        knots, pooled = self.knots, self.pooled
        beyond = np.maximum(scores**2 - knots[-1] ** 2, 0) / (knots[-1] ** 2 - knots[_TAIL] ** 2)
        slopes = np.where(scores < 0, pooled[0] - pooled[_TAIL], pooled[-1] - pooled[-1 - _TAIL])
        return np.interp(scores, knots, pooled) + slopes * beyond


def rank_levels(values: np.ndarray, weights: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Return the level of each value among them all. Ties are broken at random."""
    order = np.lexsort((rng.random(len(values)), values))
    levels = np.empty(len(values))
    levels[order] = positions(weights[order])
    return levels


def _best_trust(
    histograms: np.ndarray, levels: np.ndarray, edges: np.ndarray, weights: np.ndarray
) -> float:
    """Return the neighbours' share that gives the least Brier score, summed over the edges."""
    proposed = histograms.cumsum(axis=1)[:, :-1] - edges
    observed = (levels[:, None] <= edges) - edges
    gain, size = weights @ np.vecdot(proposed, observed), weights @ np.vecdot(proposed, proposed)
    return float(np.clip(gain / (size or 1.0), 0, _MOST_TRUST))


@compiled
def _invert(histograms: np.ndarray, ends: np.ndarray, levels: np.ndarray) -> np.ndarray:
    """Return each histogram's quantiles at `levels`. Its bins lie between the `ends`."""
    quantiles = np.empty((len(histograms), len(levels)))
    for i in range(len(histograms)):
        for j in range(len(levels)):
            k, left = 0, levels[j]
            while k < len(ends) - 2 and left > histograms[i, k]:
                left -= histograms[i, k]
                k += 1
            quantiles[i, j] = ends[k] + (ends[k + 1] - ends[k]) * left / histograms[i, k]
    return quantiles
