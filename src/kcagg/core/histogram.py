"""Every bandwidth for the price of one pass over the pairs.

Each validation row's distances are counted into bins of equal relative width, by weight and by
weight times response. The kernel average at any bandwidth is then a small matrix product, for
any kernel, at a cost that does not grow with the number of rows. It errs by a few parts in ten
thousand, so it only steers the search: the reported error comes from the exact formula.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from kcagg.core.average import Extremes, Responses, extremes
from kcagg.core.jit import compiled, to_bits
from kcagg.core.kernels import Kernel
from kcagg.core.pairs import Pairs

_MAX_OCTAVES = 100
_ONE = 127 << 23  # These are the bits of 1.0 in single precision.
_NEGLIGIBLE = {real: float(np.finfo(real).tiny) ** 0.75 for real in (np.float32, np.float64)}
_OFF_ROUND = 0.8137  # This keeps the distances of whole-numbered data off the bins' edges.


def ladder(steps: np.ndarray, per_octave: int) -> np.ndarray:
    """The bins' scale: 2 ** (steps / per_octave) at whole octaves, and linear between them."""
    places = steps / per_octave
    octaves = np.floor(places)
    return (places - octaves + 1) * np.exp2(octaves)


@lru_cache(64)
def _middles(bins: int, per_octave: int, lowest: float) -> np.ndarray:
    return np.concatenate([[lowest], ladder(np.arange(bins + 1) + 0.5, per_octave)])


class Histogram:
    """Binned values of distance ** power, counted from `floor` in multiples of `bottom`.

    With many columns all distances are nearly equal, and only their excess over the smallest
    tells rows apart. So that is what is binned: the excess over each row's own nearest for a
    memoryless kernel, and over the nearest of all for the others.

    If the distances span more than the bins can, `is_complete` is false and the farthest pairs
    are left out, as suits a wild outlier. With `from_top` the nearest pairs share the first bin
    instead, as suits rows that differ only by rounding.
    """

    def __init__(
        self,
        pairs: Sequence[Pairs],
        responses: Responses,
        kernel: Kernel,
        extent: float,
        on_empty: str,
        from_top: bool = False,
    ) -> None:
        self.kernel, self.responses = kernel, responses
        parts = [extremes(part, responses, kernel) for part in pairs]
        ends = Extremes(*np.concatenate(parts, axis=1))
        self.empty = ends.response if on_empty == "nearest" else np.zeros(len(ends.response))
        self.floor = 0.0 if kernel.memoryless else ends.nearest.min()
        self.farthest = ends.farthest.max()
        self._place_bins(ends.nearest - self.floor, (_OFF_ROUND * extent) ** kernel.power, from_top)

        bins = self.octaves * self.per_octave
        dtype = pairs[0].queries.dtype
        # A row's weights and totals lie side by side. Far apart, by a multiple of a page, the
        # processor mistakes one for the other, and counting takes three times as long.
        self.counts = np.zeros((len(ends.nearest), 2, bins + 2), dtype)
        start = 0
        for part, own in zip(pairs, parts, strict=True):
            shifts = np.where(kernel.memoryless, own.nearest, self.floor).astype(dtype)
            self._count(part, shifts, self.counts[start : start + len(shifts)])
            start += len(shifts)
        self.counts[..., -1] = 0  # The last bin holds the pairs that cross-validation hides.
        if kernel.flat:
            _cumulate(self.counts)
        middles = _middles(bins, self.per_octave, 0.0 if kernel.memoryless else 0.5)
        self.centres = self.floor + self.bottom * middles

    def _place_bins(self, nearest: np.ndarray, anchor: float, from_top: bool) -> None:
        """Span whole octaves of `anchor`, so the edges follow the data's scale and nothing else."""
        top = self.farthest - self.floor or anchor
        positive = np.sort(nearest[nearest > 0])
        close = positive[len(positive) // 4] if len(positive) else top / 2**16
        below = 2 if self.kernel.flat else 128 if self.kernel.reach is None else 16
        self.bottom = anchor * 2.0 ** math.floor(math.log2(close / below / anchor))
        octaves = math.floor(math.log2(top / self.bottom)) + 1
        self.octaves, self.is_complete = min(octaves, _MAX_OCTAVES), octaves <= _MAX_OCTAVES
        if from_top:
            self.bottom *= 2.0 ** (octaves - self.octaves)
        self.per_octave = 8 if self.kernel.memoryless else 32
        if self.kernel.flat and len(nearest) < 1000:  # One pair can make a step in the error.
            self.per_octave = 128

    def _count(self, pairs: Pairs, shifts: np.ndarray, counts: np.ndarray) -> None:
        dropped_bits = 23 - int(math.log2(self.per_octave))

        def visit(queries: slice, rows: slice, tile: np.ndarray) -> None:
            weights, totals = self.responses.weights[rows], self.responses.totals[rows]
            sums = counts[queries]
            _bin(tile, shifts[queries], 1 / self.bottom, dropped_bits, weights, totals, sums)

        pairs.visit(visit, self.kernel.power)

    def predictions(self, bandwidths: np.ndarray) -> np.ndarray:
        """The validation rows' predictions, of shape (bandwidths, rows)."""
        lengths = self.kernel.lengths(bandwidths, self.centres.dtype)
        if self.kernel.flat:  # The counts are cumulative, so the bandwidth says where to stop.
            within = np.searchsorted(self.centres, lengths * self.kernel.reach)
            sums = self.counts.take(within - 1, axis=2) * (within > 0)
            weights, totals = sums.transpose(1, 2, 0)
        else:
            weights, totals = self._sums(self.kernel.weights(self.centres / lengths[:, None]))
        return self.responses.mean(totals, weights, self.empty)

    def slopes(self, bandwidth: float) -> np.ndarray:
        """The derivative of each prediction with respect to the logarithm of the bandwidth."""
        v = self.centres / bandwidth**self.kernel.power
        curves = np.array([self.kernel.weights(v), -self.kernel.power * v * self.kernel.slopes(v)])
        (weights, weight_slopes), (totals, total_slopes) = self._sums(curves)
        weights = np.where(weights > 0, weights, np.inf)  # An empty neighbourhood has no slope.
        return self.responses.unit * (total_slopes - totals / weights * weight_slopes) / weights

    def _sums(self, curves: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        # Products of smaller weights would be subnormal, which processors handle slowly.
        curves[np.abs(curves) <= _NEGLIGIBLE[self.counts.dtype.type]] = 0
        sums = curves.astype(self.counts.dtype) @ self.counts.reshape(-1, len(self.centres)).T
        return sums[:, 0::2], sums[:, 1::2]


@compiled
def _bin(
    tile: np.ndarray,
    shifts: np.ndarray,
    scale: float,
    dropped_bits: int,
    weights: np.ndarray,
    totals: np.ndarray,
    counts: np.ndarray,
) -> None:
    """A float's leading bits are a piecewise linear logarithm: they give the bin for free."""
    bins = np.empty(tile.shape[1], np.uint32)
    factor, last = tile.dtype.type(scale), np.int32(counts.shape[2] - 1)
    for i in range(len(tile)):
        row, shift = tile[i], shifts[i]
        for k in range(len(row)):
            bits = to_bits(abs(np.float32((row[k] - shift) * factor)))
            step = np.int32(np.int32(np.int32(bits - _ONE) >> np.int32(dropped_bits)) + 1)
            bins[k] = min(max(step, np.int32(0)), last)
        row_weights, row_totals = counts[i, 0], counts[i, 1]
        for k in range(len(row)):
            place = bins[k]
            row_weights[place] += weights[k]
            row_totals[place] += totals[k]


@compiled
def _cumulate(counts: np.ndarray) -> None:
    """NumPy's cumulative sum along the bins, in place and several times faster."""
    for i in range(len(counts)):
        weight = total = 0.0
        for k in range(counts.shape[2]):
            weight += counts[i, 0, k]
            total += counts[i, 1, k]
            counts[i, 0, k], counts[i, 1, k] = weight, total
