"""One tile of distances, from a block of queries to a stretch of rows.

Most are summed from differences, column by column, with the rows stored column-major so that the
loops vectorise across rows. Wide L2 distances come from a matrix product instead, as
|a|² + |b|² - 2 a·b, which is accurate only because the points are centred.
"""

from __future__ import annotations

import math

import numpy as np

from kcagg.core.jit import compiled, from_bits, to_bits
from kcagg.core.kernels import L2, Metric

NARROW = 24  # Up to this many columns, differences are faster than a matrix product.
_CHUNK = 256  # This many rows stay in the fastest cache while every query visits them.
_DEEP = 48  # Beyond this rank, selection beats keeping the largest differences in order.


class Points:
    """Rows laid out for the distances that will be taken to them."""

    def __init__(self, values: np.ndarray, metric: Metric, dtype: type = np.float64) -> None:
        self.metric = metric
        self.by_product = metric == L2 and values.shape[1] > NARROW
        self.values: np.ndarray = np.asarray(values, dtype, order="C" if self.by_product else "F")
        self.norms = squared_norms(self.values) if self.by_product else np.empty(0)

    def take(self, rows: np.ndarray) -> Points:
        taken = self.values[rows] if self.by_product else self.values.T.take(rows, axis=1).T
        return Points(taken, self.metric, taken.dtype.type)

    def distances(self, queries: np.ndarray, rows: slice, out: np.ndarray) -> None:
        """Fill `out` with the distances, to the metric's power, from `queries` to `rows`."""
        if self.by_product:
            np.matmul(queries, self.values[rows].T, out=out)
            _expand(out, squared_norms(queries), self.norms[rows])
            return
        columns = np.asarray(self.values.T, order="C")
        if self.metric.name != "quorum":
            _sum_differences(queries, columns, rows.start, self.metric == L2, out)
            return
        # The quorum is met within h just when the difference of this rank, from the top, is.
        needed = max(1, math.ceil(self.metric.quorum * len(columns) - 1e-9))
        rank = len(columns) - needed + 1
        if rank <= _DEEP:
            _ranked_difference(queries, columns, rows.start, rank, out)
            return
        others = np.ascontiguousarray(self.values[rows])
        for query, distances in zip(queries, out, strict=True):
            distances[:] = np.partition(np.abs(others - query), needed - 1)[:, needed - 1]


@compiled
def squared_norms(values: np.ndarray) -> np.ndarray:
    norms = np.empty(len(values), values.dtype)
    for i in range(len(values)):
        total = values.dtype.type(0)
        for j in range(values.shape[1]):
            total += values[i, j] * values[i, j]
        norms[i] = total
    return norms


@compiled
def _expand(products: np.ndarray, query_norms: np.ndarray, row_norms: np.ndarray) -> None:
    zero = products.dtype.type(0)
    for i in range(len(products)):
        row, norm = products[i], query_norms[i]
        for k in range(len(row)):
            distance = (norm + row_norms[k]) - (row[k] + row[k])
            row[k] = abs(distance if distance > zero else zero)


# In the loops below, unsigned indices spare numba's test for negative ones, which would keep them
# from vectorising, and cost less than a slice for each short stretch of rows.


@compiled
def _sum_differences(
    queries: np.ndarray, columns: np.ndarray, first: int, squared: bool, out: np.ndarray
) -> None:
    width, offset, zero = len(columns), np.uint64(first), out.dtype.type(0)
    step = _CHUNK if out.shape[1] > 2 * _CHUNK else 2 * _CHUNK  # A short last stretch is slow.
    for start in range(0, out.shape[1], step):
        low, high = np.uint64(start), np.uint64(min(start + step, out.shape[1]))
        for i in range(len(queries)):
            for j in range(0, width - 3, 4):  # Four columns share each load and store of `out`.
                p, q, r, s = queries[i, j], queries[i, j + 1], queries[i, j + 2], queries[i, j + 3]
                for k in range(low, high):
                    a, b = columns[j, offset + k] - p, columns[j + 1, offset + k] - q
                    c, d = columns[j + 2, offset + k] - r, columns[j + 3, offset + k] - s
                    total = out[i, k] if j else zero
                    if squared:
                        out[i, k] = total + a * a + b * b + c * c + d * d
                    else:
                        out[i, k] = total + abs(a) + abs(b) + abs(c) + abs(d)
            for j in range(width - width % 4, width):
                p = queries[i, j]
                for k in range(low, high):
                    a = columns[j, offset + k] - p
                    out[i, k] = (out[i, k] if j else zero) + (a * a if squared else abs(a))


@compiled
def _ranked_difference(
    queries: np.ndarray, columns: np.ndarray, first: int, rank: int, out: np.ndarray
) -> None:
    """Each pair's differences sink, in turn, through a sorted list of its `rank` largest so far."""
    largest, differences = np.empty((rank, _CHUNK), out.dtype), np.empty(_CHUNK, out.dtype)
    for start in range(0, out.shape[1], _CHUNK):
        size = np.uint64(min(_CHUNK, out.shape[1] - start))
        source, target = np.uint64(first + start), np.uint64(start)
        for i in range(len(queries)):
            for j in range(len(columns)):
                query = queries[i, j]
                for k in range(size):
                    differences[k] = abs(columns[j, source + k] - query)
                for place in range(min(j, rank)):
                    for k in range(size):
                        old, new = to_bits(largest[place, k]), to_bits(differences[k])
                        largest[place, k] = from_bits(max(old, new))
                        differences[k] = from_bits(min(old, new))
                if j < rank:
                    for k in range(size):
                        largest[j, k] = differences[k]
            for k in range(size):
                out[i, target + k] = largest[rank - 1, k]
