"""An approximate search for nearest rows, whose cost hardly grows with the table.

The rows are packed into cells of near ones. A query looks through the cells whose centres are
nearest to it, so the search is exact on a table of up to 4,096 rows.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from kcagg.core.jit import compiled, to_bits

_CELL = 64  # The rows in a cell.
_VISITED = 64  # The cells that a query looks through.


class Cells(NamedTuple):
    """Points in cells. The last cell is filled up with infinitely far points."""

    points: np.ndarray  # Its shape is (cells, columns, rows in a cell).
    centres: np.ndarray  # Its shape is (columns, cells).


def pack_cells(points: np.ndarray) -> tuple[Cells, np.ndarray]:
    """Return the cells, and the order in which they hold the points."""
    points, order, spans = points.astype(np.float32), np.arange(len(points)), [(0, len(points))]
    while spans:
        start, stop = spans.pop()
        if stop - start > _CELL:
            part = points[order[start:stop]]
            half = _CELL * (-(-(stop - start) // _CELL) // 2)
            widest = part[:, part.var(axis=0).argmax()]
            order[start:stop] = order[start:stop][np.argsort(widest, kind="stable")]
            spans += [(start, start + half), (start + half, stop)]
    filler = np.full((-len(points) % _CELL, points.shape[1]), np.inf, np.float32)
    cells = np.vstack([points[order], filler]).reshape(-1, _CELL, points.shape[1]).mT
    centres = cells.mean(axis=2, where=np.isfinite(cells)).T
    return Cells(np.ascontiguousarray(cells), np.ascontiguousarray(centres)), order


@compiled
def find_nearest(
    cells: Cells, query: np.ndarray, count: int, labels: np.ndarray, hidden: int
) -> np.ndarray:
    """Return the places in the cells' order of the `count` nearest points, in no order.

    If `hidden` is not negative, the points with that label are passed over. `labels` has an entry
    for every place, those of the filler too.
    """
    to_centres = np.empty(len(cells.points), np.float32)
    _measure(cells.centres, query, to_centres)
    visited = _smallest(to_centres, min(_VISITED, len(to_centres)))
    distances = np.empty((len(visited), _CELL), np.float32)
    for k, cell in enumerate(visited):
        row = distances[k]
        _measure(cells.points[cell], query, row)
        if hidden >= 0:
            own = labels[cell * _CELL : (cell + 1) * _CELL]
            for i in range(len(row)):
                row[i] = np.float32(np.inf) if own[i] == hidden else row[i]
    found = _smallest(distances.ravel(), count)
    return visited[found // _CELL] * _CELL + found % _CELL


@compiled
def _measure(columns: np.ndarray, query: np.ndarray, squares: np.ndarray) -> None:
    for i in range(len(squares)):
        squares[i] = 0
    for j in range(len(query)):
        value = query[j]
        for i in range(len(squares)):
            squares[i] += (columns[j, i] - value) * (columns[j, i] - value)


@compiled
def _smallest(values: np.ndarray, count: int) -> np.ndarray:
    """Return the places of the `count` smallest finite values, which are not negative.

    Such floats sort as their bits do, and counting vectorises, so it bisects on the bits.
    """
    bits = values.view(np.int32)
    low, high = -1, to_bits(np.float32(np.inf)) - 1
    below = 0  # This many values are at most `low`.
    while high - low > 1 and below < count:
        middle, found = np.int32((low + high) // 2), np.int32(0)
        for i in range(len(bits)):
            found = np.int32(found + (bits[i] <= middle))
        if found <= count:
            low, below = int(middle), int(found)
        else:
            high = int(middle)
    places, taken, ties = np.empty(count, np.int64), 0, count - below
    limit = high if ties else low
    for i in range(len(bits)):
        if bits[i] <= limit and (bits[i] <= low or ties > 0):
            ties -= bits[i] > low
            places[taken] = i
            taken += 1
    return places[:taken]
