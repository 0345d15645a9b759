"""One tile of distances, from a block of queries to a stretch of rows.

Most are summed from differences, column by column, with the rows stored column-major so that the
loops vectorise across rows. Wide L2 distances come from a matrix product instead, as
|a|² + |b|² - 2 a·b, which is accurate only because the points are centred.
"""

from __future__ import annotations

import math

import numpy as np

from kcagg.core.jit import compiled
from kcagg.core.kernels import L2, Metric

NARROW = 24  # up to this many columns, differences are faster than a matrix product
_CHUNK = 256  # rows whose columns stay in the fastest cache while every query visits them
_DEEP = 48  # beyond this rank, selection is faster than keeping the largest gaps in order


class Points:
    """Rows laid out for the distances that will be taken to them."""

    def __init__(self, values: np.ndarray, metric: Metric, dtype: type = np.float64) -> None:
        self.metric = metric
        self.by_product = metric == L2 and values.shape[1] > NARROW
        self.values = np.asarray(values, dtype, order="C" if self.by_product else "F")
        self.norms = squared_norms(self.values) if self.by_product else np.empty(0)

    def distances(self, queries: np.ndarray, rows: slice, out: np.ndarray) -> None:
        """Fill `out` with the distances, to the metric's power, from `queries` to `rows`."""
        if self.by_product:
            np.matmul(queries, self.values[rows].T, out=out)
            _expand(out, squared_norms(queries), self.norms[rows])
            return
        columns = np.asarray(self.values.T, order="C")
        if self.metric.name != "quorum":
            _sum_gaps(queries, columns, rows.start, self.metric == L2, out)
            return
        # The quorum is met within h just when the gap of this rank, from the largest, is.
        needed = max(1, math.ceil(self.metric.quorum * len(columns) - 1e-9))
        rank = len(columns) - needed + 1
        if rank <= _DEEP:
            _ranked_gap(queries, columns, rows.start, rank, out)
            return
        others = np.ascontiguousarray(self.values[rows])
        for query, distances in zip(queries, out, strict=True):
            distances[:] = np.partition(np.abs(others - query), needed - 1)[:, needed - 1]


def squared_norms(values: np.ndarray) -> np.ndarray:
    return np.vecdot(values, values)


@compiled
def _expand(products: np.ndarray, query_norms: np.ndarray, row_norms: np.ndarray) -> None:
    zero = products.dtype.type(0)
    for i in range(len(products)):
        row, norm = products[i], query_norms[i]
        for k in range(len(row)):
            distance = (norm + row_norms[k]) - (row[k] + row[k])
            row[k] = abs(distance if distance > zero else zero)


@compiled
def _sum_gaps(
    queries: np.ndarray, columns: np.ndarray, first: int, squared: bool, out: np.ndarray
) -> None:
    width = len(columns)
    for start in range(0, out.shape[1], _CHUNK):
        stop = min(start + _CHUNK, out.shape[1])
        low, high = first + start, first + stop
        for i in range(len(queries)):
            total = out[i, start:stop]
            for k in range(len(total)):
                total[k] = 0
            for j in range(0, width - 3, 4):  # four columns to each load and store of `total`
                a, b = columns[j, low:high], columns[j + 1, low:high]
                c, d = columns[j + 2, low:high], columns[j + 3, low:high]
                p, q, r, s = queries[i, j], queries[i, j + 1], queries[i, j + 2], queries[i, j + 3]
                for k in range(len(total)):
                    e, f, g, h = a[k] - p, b[k] - q, c[k] - r, d[k] - s
                    if squared:
                        total[k] += e * e + f * f + g * g + h * h
                    else:
                        total[k] += abs(e) + abs(f) + abs(g) + abs(h)
            for j in range(width - width % 4, width):
                a, p = columns[j, low:high], queries[i, j]
                for k in range(len(total)):
                    e = a[k] - p
                    total[k] += e * e if squared else abs(e)


@compiled
def _ranked_gap(
    queries: np.ndarray, columns: np.ndarray, first: int, rank: int, out: np.ndarray
) -> None:
    largest = np.empty((rank, _CHUNK), out.dtype)
    gaps = np.empty(_CHUNK, out.dtype)
    for start in range(0, out.shape[1], _CHUNK):
        size = min(_CHUNK, out.shape[1] - start)
        for i in range(len(queries)):
            largest[:] = 0
            for j in range(len(columns)):
                column, query = columns[j, first + start :], queries[i, j]
                for k in range(size):
                    gaps[k] = abs(column[k] - query)
                for place in range(min(j + 1, rank)):
                    kept = largest[place]
                    for k in range(size):
                        old, new = kept[k], gaps[k]
                        kept[k] = old if old > new else new
                        gaps[k] = new if old > new else old
            result = out[i, start:]
            for k in range(size):
                result[k] = largest[rank - 1, k]
