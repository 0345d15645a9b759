"""The posterior mean on a large table: for each query, an exact process on its nearest rows.

Near rows screen a query from far ones, so little is lost. Nothing is solved in advance, and the
cost of a query hardly grows with the table.
"""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from kcagg.core.jit import compiled
from kcagg.gaussian_process.covariance import Covariance, decay_at
from kcagg.gaussian_process.nearest import Cells, find_nearest, pack_cells

_SEARCH_COLUMNS = 12
_SAMPLE = 4096  # The rows from which the search's columns are chosen.


@dataclass(frozen=True)
class LocalPosterior:
    """The training rows in the order of their cells, ready for `neighbours` to be picked."""

    covariance: Covariance
    neighbours: int
    axes: np.ndarray  # It maps points to the columns of the search.
    maps: np.ndarray  # They map points to each term's metric.
    cells: Cells
    points: np.ndarray
    y: np.ndarray
    noises: np.ndarray

    def predict(self, points: np.ndarray) -> np.ndarray:
        """Return the posterior mean at each point."""
        return self.predict_without(points, np.full(len(points), -1), np.empty(0, np.int32))

    def predict_without(
        self, points: np.ndarray, hidden: np.ndarray, labels: np.ndarray
    ) -> np.ndarray:
        """Predict each point from the rows whose `labels` differ from its entry of `hidden`."""
        queries = np.ascontiguousarray(points, dtype=float)
        search = (queries @ self.axes).astype(np.float32), self.cells, self.neighbours
        terms = self.maps, self.covariance.shapes, self.covariance.amplitudes
        return _predict(queries, *search, labels, hidden, self.points, self.y, self.noises, *terms)


def fit_local(
    covariance: Covariance,
    points: np.ndarray,
    y: np.ndarray,
    weights: np.ndarray,
    neighbours: int,
    blocks: np.ndarray | None = None,
) -> tuple[LocalPosterior, np.ndarray]:
    """Arrange the rows for search. `blocks` and the second result are as for `fit_exact`."""
    axes = covariance.proximity(points[:: 1 + len(y) // _SAMPLE], _SEARCH_COLUMNS)
    cells, order = pack_cells(points @ axes)
    maps, noises = covariance.embed(np.eye(points.shape[1])), covariance.noise / weights[order]
    rows = np.ascontiguousarray(points[order]), y[order], noises
    posterior = LocalPosterior(covariance, neighbours, axes, maps, cells, *rows)
    if blocks is None:
        return posterior, np.empty(0)
    labels = np.r_[np.full(len(y) - len(blocks), -1), blocks][order]
    labels = np.pad(labels, (0, cells.points[:, 0].size - len(y))).astype(np.int32)
    return posterior, posterior.predict_without(points[len(y) - len(blocks) :], blocks, labels)


@compiled
def _predict(
    queries: np.ndarray,
    mapped: np.ndarray,
    cells: Cells,
    neighbours: int,
    labels: np.ndarray,
    hidden: np.ndarray,
    points: np.ndarray,
    y: np.ndarray,
    noises: np.ndarray,
    maps: np.ndarray,
    shapes: np.ndarray,
    amplitudes: np.ndarray,
) -> np.ndarray:
    means, most = np.zeros(len(queries)), neighbours + 2
    squares, values = np.empty(most * most // 2 + most), np.empty(most * most // 2 + most)
    system, products = np.zeros((most + 4, most)), np.empty(most * most)
    for q, query in enumerate(queries):
        rows = find_nearest(cells, mapped[q], neighbours, labels, hidden[q])
        count = len(rows)
        # The query is the last point, at the origin.
        offsets = np.zeros((count + 1, len(query)))
        for i, row in enumerate(rows):
            for j in range(len(query)):
                offsets[i, j] = points[row, j] - query[j]
        size = (count + 1) * (count + 2) // 2
        values.fill(0)
        for t, amplitude in enumerate(amplitudes):
            embedded = offsets @ maps[t]
            inner = products[: (count + 1) ** 2].reshape(count + 1, count + 1)
            _pack_squares(np.dot(embedded, embedded.T, inner), squares)
            c1, c2 = shapes[t, 0], shapes[t, 1]
            for k in range(size):
                r, decay = decay_at(squares[k])
                values[k] += amplitude * (1 + r * (c1 + c2 * r)) * decay
        for i in range(count + 1):
            line, packed = system[i], values[i * (i + 1) // 2 :]
            for j in range(i + 1):
                line[j] = packed[j]
        for i, row in enumerate(rows):
            system[i, i] += noises[row]
            system[count + 1, i] = y[row]
        system[count + 2 :].fill(0)
        # Factorising turns the query's covariances k and the responses into L⁻¹k and L⁻¹y.
        _factorise(system, count, count + 2)
        for i in range(count):
            means[q] += system[count, i] * system[count + 1, i]
    return means


@compiled
def _pack_squares(inner: np.ndarray, squares: np.ndarray) -> None:
    """Write the lower triangle of the squared distances as one vector, which vectorises well."""
    norms = np.diag(inner).copy()
    for i in range(len(norms)):
        line, products, own = squares[i * (i + 1) // 2 :], inner[i], norms[i]
        for j in range(i + 1):
            line[j] = own + norms[j] - 2 * products[j]


@compiled
def _factorise(system: np.ndarray, columns: int, rows: int) -> None:
    """Do Cholesky's method on the first `columns`, in place. It writes up to three spare rows.

    On so small a matrix, taking four rows at a time is about twice as fast as calling LAPACK.
    """
    for j in range(columns):
        pivot, total = system[j], 0.0
        for k in range(j):
            total += pivot[k] * pivot[k]
        gain = 1 / math.sqrt(pivot[j] - total)
        for i in range(j + 1, rows, 4):
            a = b = c = d = 0.0
            for k in range(j):
                a += system[i, k] * pivot[k]
                b += system[i + 1, k] * pivot[k]
                c += system[i + 2, k] * pivot[k]
                d += system[i + 3, k] * pivot[k]
            system[i, j] = (system[i, j] - a) * gain
            system[i + 1, j] = (system[i + 1, j] - b) * gain
            system[i + 2, j] = (system[i + 2, j] - c) * gain
            system[i + 3, j] = (system[i + 3, j] - d) * gain
