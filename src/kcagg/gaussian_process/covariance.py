"""A sum of Matérn covariances, each with a metric of its own.

    k(a, b) = Σ_t amplitude_t · matérn_t(‖((a − b) · scales_t) @ mixing_t‖)

A smooth term can follow a trend in some features while a rough one follows clusters in others.
"""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from kcagg.core.jit import compiled, half_to_the

# Each term is (1 + c₁r + c₂r²) exp(−r). These pairs (c₁, c₂) give Matérn's ν = 1/2, 3/2 and 5/2.
Shape = tuple[float, float]
ROUGH: Shape = (0.0, 0.0)
MEDIUM: Shape = (1.0, 0.0)
SMOOTH: Shape = (1.0, 1 / 3)

_TILE = 2**15  # The entries that are computed at a time.
_LOG2_E = math.log2(math.e)
_SOFTENING = 1e-6  # It is added to r², whose rounding errors the square root would magnify near 0.


@dataclass(frozen=True)
class Covariance:
    """The terms and the noise.

    Attributes
    ----------
    shapes : ndarray of shape (terms, 2)
    scales : ndarray of shape (terms, features)
        The inverses of the length scales.
    amplitudes : ndarray of shape (terms,)
    noise : float
        The variance of a response of weight 1 around the process.
    mixing : ndarray of shape (terms, features, features), default=None
        It lets each term vary along oblique directions.
    """

    shapes: np.ndarray
    scales: np.ndarray
    amplitudes: np.ndarray
    noise: float
    mixing: np.ndarray | None = None

    def embed(self, points: np.ndarray) -> np.ndarray:
        """Return the points in each term's own metric, with the shape (terms, rows, features)."""
        scaled = points * self.scales[:, None]
        return scaled if self.mixing is None else scaled @ self.mixing

    def matrix(self, points: np.ndarray, others: np.ndarray) -> np.ndarray:
        """Return the covariance of each of `points` with each of `others`."""
        matrix = np.empty((len(points), len(others)))
        for rows, tile in self._tiles(points, others, self.norms(others)):
            matrix[rows] = tile
        return matrix

    def lower_triangle(self, points: np.ndarray) -> np.ndarray:
        """Return `matrix(points, points)` with only its lower triangle filled, at half the cost."""
        matrix, norms = np.zeros((len(points), len(points))), self.norms(points)
        for start in range(0, len(points), 128):
            stop = start + 128
            for rows, tile in self._tiles(points[start:stop], points[:stop], norms[:, :stop]):
                matrix[start:stop, :stop][rows] = tile
        return matrix

    def times(
        self, points: np.ndarray, others: np.ndarray, norms: np.ndarray, values: np.ndarray
    ) -> np.ndarray:
        """Return `matrix(points, others) @ values` without holding the matrix."""
        return np.concatenate([tile @ values for _, tile in self._tiles(points, others, norms)])

    def norms(self, points: np.ndarray) -> np.ndarray:
        """Return the squared length of each point under each term, as (terms, rows)."""
        embedded = self.embed(points)
        return np.vecdot(embedded, embedded)

    def proximity(self, points: np.ndarray, most: int) -> np.ndarray:
        """Return a map to at most `most` columns in which near points covary the most."""
        # A rough term falls fastest near zero, so it has the most say in which rows are near.
        slopes = np.sqrt(self.amplitudes) * np.interp(self.shapes.sum(axis=1), [0, 4 / 3], [5, 1])
        axes = np.hstack(self.embed(np.eye(points.shape[1])) * slopes[:, None, None])
        root = np.linalg.qr(axes.T).R.T
        if len(root) <= most:
            return root
        mapped = points @ root
        return root @ np.linalg.eigh(mapped.T @ mapped)[1][:, -most:]

    def _tiles(
        self, points: np.ndarray, others: np.ndarray, norms: np.ndarray
    ) -> Iterator[tuple[slice, np.ndarray]]:
        # Mapping the points there and back spares mapping the others, which are many.
        embedded = self.embed(points)
        own_norms = np.vecdot(embedded, embedded)
        back = embedded if self.mixing is None else embedded @ self.mixing.mT
        back, others = back * self.scales[:, None], others.T.astype(float, copy=False)
        norms, step = np.ascontiguousarray(norms), max(8, _TILE // others.shape[1])
        for start in range(0, len(points), step):
            rows = slice(start, start + step)
            products, own = back[:, rows] @ others, np.ascontiguousarray(own_norms[:, rows])
            yield rows, _sum_terms(products, own, norms, self.shapes, self.amplitudes)


@compiled
def decay_at(square: float) -> tuple[float, float]:
    """Return the distance r whose square is given, and exp(−r)."""
    r = math.sqrt((square if square > 0 else 0.0) + _SOFTENING)
    # Far pairs stop at exp(−40). Smaller numbers would turn subnormal in LAPACK, and slow it.
    r = r if r < 40 else 40.0
    return r, half_to_the(r * _LOG2_E)


@compiled
def _sum_terms(
    products: np.ndarray,
    row_norms: np.ndarray,
    column_norms: np.ndarray,
    shapes: np.ndarray,
    amplitudes: np.ndarray,
) -> np.ndarray:
    total = np.zeros(products.shape[1:])
    for t, amplitude in enumerate(amplitudes):
        c1, c2, norms = shapes[t, 0], shapes[t, 1], column_norms[t]
        for i in range(len(total)):
            row, inner, own = total[i], products[t, i], row_norms[t, i]
            for j in range(len(row)):
                r, decay = decay_at(own + norms[j] - 2 * inner[j])
                row[j] += amplitude * (1 + r * (c1 + c2 * r)) * decay
    return total
