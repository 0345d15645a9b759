"""A sum of Matérn covariances, each with a length scale for every feature.

    k(a, b) = Σ_t amplitude_t · matérn_t(‖(a − b) · scales_t‖)

A smooth term can follow a trend in some features while a rough one follows clusters in others.
"""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from kcagg.core.jit import compiled
from kcagg.core.sums import half_to_the

# Each term is (1 + c₁r + c₂r²) exp(−r): Matérn's ν = 1/2, 3/2 and 5/2.
Shape = tuple[float, float]
ROUGH: Shape = (0.0, 0.0)
MEDIUM: Shape = (1.0, 0.0)
SMOOTH: Shape = (1.0, 1 / 3)

_TILE = 2**17  # entries computed at a time
_LOG2_E = math.log2(math.e)
_SOFTENING = 1e-6  # added to r², whose rounding errors the square root would magnify near 0


@dataclass(frozen=True)
class Covariance:
    shapes: tuple[Shape, ...]
    scales: np.ndarray  # (terms, features), inverse lengths
    amplitudes: np.ndarray
    noise: float
    mixing: np.ndarray | None = None  # lets the first term vary along oblique directions

    def embed(self, points: np.ndarray) -> list[np.ndarray]:
        """The points in each term's own metric."""
        embedded = [points * scales for scales in self.scales]
        if self.mixing is not None:
            embedded[0] = embedded[0] @ self.mixing
        return embedded

    def matrix(self, points: np.ndarray, others: np.ndarray) -> np.ndarray:
        matrix = np.empty((len(points), len(others)))
        for rows, tile in self._tiles(points, others):
            matrix[rows] = tile
        return matrix

    def times(self, points: np.ndarray, others: np.ndarray, values: np.ndarray) -> np.ndarray:
        """k(points, others) @ values, without holding the matrix."""
        return np.concatenate([tile @ values for _, tile in self._tiles(points, others)])

    def _tiles(self, points: np.ndarray, others: np.ndarray) -> Iterator[tuple[slice, np.ndarray]]:
        columns = [(z, np.vecdot(z, z)) for z in self.embed(others)]
        step = max(16, _TILE // len(others))
        for start in range(0, len(points), step):
            rows = slice(start, start + step)
            tile = np.zeros((len(points[rows]), len(others)))
            terms = zip(self.embed(points[rows]), columns, self.shapes, strict=True)
            for amplitude, (z, (other, norms), shape) in zip(self.amplitudes, terms, strict=True):
                add_matern(z @ other.T, np.vecdot(z, z), norms, *shape, amplitude, tile)
            yield rows, tile


@compiled
def add_matern(
    products: np.ndarray,
    row_norms: np.ndarray,
    column_norms: np.ndarray,
    c1: float,
    c2: float,
    amplitude: float,
    out: np.ndarray,
) -> None:
    """Add one term k(r) to `out`, and overwrite the inner `products` with its slopes −k′(r) / r."""
    for i in range(len(row_norms)):
        for j in range(len(column_norms)):
            square = row_norms[i] + column_norms[j] - 2 * products[i, j]
            r = math.sqrt((square if square > 0 else 0.0) + _SOFTENING)
            # Far pairs stop at exp(-40): smaller numbers would turn subnormal, and slow, in LAPACK.
            r = r if r < 40 else 40.0
            decay = amplitude * half_to_the(r * _LOG2_E)
            out[i, j] += (1 + r * (c1 + c2 * r)) * decay
            products[i, j] = ((1 - c1) / r + c1 - 2 * c2 + c2 * r) * decay
