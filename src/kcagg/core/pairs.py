"""All distances from some queries to the rows, visited tile by tile so that memory is bounded."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from itertools import combinations

import numpy as np

from kcagg.core.distances import NARROW, Points
from kcagg.core.jit import compiled
from kcagg.core.threads import for_each

Visitor = Callable[[slice, slice, np.ndarray], None]

# These are the queries and the pairs in a tile. Differences are fastest on a tile that fits in the
# cache, and a matrix product on a large one.
_TILE, _PRODUCT_TILE = (128, 2**17), (1024, 2**20)
_SHARED_WORK = 2**18  # Fewer narrow pairs than this are not worth waking threads for.
_SHARED_PRODUCT = 2**25  # Nor is a symmetric product of fewer multiplications than this.
HELD_PAIRS = 2**26  # At most this many distances are kept, which is 256 MiB in single precision.


class Pairs:
    """The distances from `queries` to `points`.

    A pair whose `labels`, one for each query and one for each point, are equal is hidden: its
    distance is infinite. Cross-validation hides each row's own fold in this way.

    With `spans`, a row of starts and a row of stops, a query may skip the points outside its own.
    """

    def __init__(
        self,
        queries: np.ndarray,
        points: Points,
        labels: tuple[np.ndarray, np.ndarray] | None = None,
    ) -> None:
        self.queries = np.asarray(queries, points.values.dtype, order="C")
        self.points = points
        self.labels = labels
        self.shape = len(queries), len(points.values)
        self.spans: np.ndarray | None = None
        self._held: np.ndarray | None = None

    def hold(self, budget: float = HELD_PAIRS) -> None:
        """Keep the distances for later visits, if they fit and that beats computing them again."""
        size = self.shape[0] * self.shape[1]
        cheap = self.queries.shape[1] <= NARROW and self.points.metric.quorum == 1
        if size > (2 * _TILE[1] if cheap else budget):
            return
        held = np.empty(self.shape, self.queries.dtype)
        everything = slice(0, self.shape[1])

        def fill_and_mirror(blocks: tuple[slice, slice]) -> None:
            first, second = blocks
            tile = np.empty(held[first, second].shape, held.dtype)
            self._fill(first, second, tile)
            held[first, second] = tile
            if first != second:
                held[second, first] = tile.T

        blocks = self._blocks(_PRODUCT_TILE[0] if self.points.by_product else _TILE[0])
        symmetric = self.points.by_product and self.queries is self.points.values
        if not symmetric:
            for_each(lambda block: self._fill(block, everything, held[block]), blocks)
        elif size * self.queries.shape[1] <= _SHARED_PRODUCT:  # BLAS sees the symmetry by itself.
            self._fill(everything, everything, held)
        else:
            for_each(fill_and_mirror, [*combinations(blocks, 2), *zip(blocks, blocks, strict=True)])
        self._held = held

    def visit(self, visitor: Visitor, power: float) -> None:
        """Call `visitor(queries, rows, distance ** power)` on each tile, which it must not change.

        Different blocks of queries go to different threads; a block's tiles come in order.
        """
        exponent = power / self.points.metric.power
        by_product = self.points.by_product and self._held is None
        height, size = _PRODUCT_TILE if by_product else _TILE

        def visit_block(block: slice) -> None:
            for rows, tile in self._tiles(block, size):
                visitor(block, rows, tile if exponent == 1 else _raised(tile, exponent))

        for_each(visit_block, self._blocks(max(height, size // self.shape[1])))

    def _blocks(self, height: int) -> list[slice]:
        """Equal blocks of queries; an even number of them, so that two threads end together."""
        queries, rows = self.shape
        columns = self.queries.shape[1] if self._held is None else 0
        if queries * rows * (1 + columns // NARROW) <= _SHARED_WORK:
            return [slice(0, queries)]
        count = min(2 * -(-queries // (2 * height)), queries)
        return [slice(queries * i // count, queries * (i + 1) // count) for i in range(count)]

    def _tiles(self, block: slice, size: int) -> Iterator[tuple[slice, np.ndarray]]:
        height, first, stop = block.stop - block.start, 0, self.shape[1]
        if self._held is not None:
            yield slice(0, stop), self._held[block]
            return
        width = min(stop, 256 * -(-size // (256 * height)))
        buffer = np.empty(height * width, self.queries.dtype)
        if self.spans is not None:
            first, stop = max(self.spans[0, block].min(), 0), min(self.spans[1, block].max(), stop)
        for start in range(first, stop, width):
            rows = slice(start, min(start + width, stop))
            tile = buffer[: height * (rows.stop - start)].reshape(height, -1)
            self._fill(block, rows, tile)
            yield rows, tile

    def _fill(self, block: slice, rows: slice, tile: np.ndarray) -> None:
        self.points.distances(self.queries[block], rows, tile)
        if self.labels is not None:
            _hide(tile, self.labels[0][block], self.labels[1][rows])


def _raised(tile: np.ndarray, exponent: float) -> np.ndarray:
    """NumPy's square root and square are quick, but its general power is slower than this."""
    if exponent in (0.5, 2):
        return tile**exponent
    with np.errstate(divide="ignore"):
        return np.exp(exponent * np.log(tile))


@compiled
def _hide(tile: np.ndarray, query_labels: np.ndarray, row_labels: np.ndarray) -> None:
    hidden = tile.dtype.type(np.inf)
    for i in range(len(tile)):
        row, label = tile[i], query_labels[i]
        for k in range(len(row)):
            row[k] = hidden if row_labels[k] == label else row[k]
