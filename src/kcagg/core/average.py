"""The paper's formula: the kernel-weighted average of the responses, exactly, tile by tile."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from kcagg.core.jit import compiled, from_bits, half_to_the, to_bits
from kcagg.core.kernels import Kernel
from kcagg.core.pairs import Pairs

# What is kept for each query while its tiles go by.
_NEAREST, _FARTHEST, _NEAREST_WEIGHT, _NEAREST_TOTAL, _WEIGHT, _TOTAL = range(6)


class Responses(NamedTuple):
    """Each row's weight, and its weight times (y - centre) / unit, all at most 1 in size."""

    weights: np.ndarray
    totals: np.ndarray
    centre: float
    unit: float

    @classmethod
    def of(cls, y: np.ndarray, sample_weight: np.ndarray | None) -> Responses:
        weights = np.ones(len(y)) if sample_weight is None else sample_weight / sample_weight.max()
        centre = float(np.partition(y, len(y) // 2)[len(y) // 2])
        unit = float(np.abs(y - centre).max()) or 1.0
        return cls(weights, weights * ((y - centre) / unit), centre, unit)

    def astype(self, dtype: type) -> Responses:
        return Responses(self.weights.astype(dtype), self.totals.astype(dtype), *self[2:])

    def mean(
        self, totals: np.ndarray, weights: np.ndarray, empty: np.ndarray | float
    ) -> np.ndarray:
        """The average in the units of y, or `empty` where there is no weight."""
        with np.errstate(invalid="ignore", divide="ignore"):
            means = (totals / weights).astype(np.float64, copy=False)
        means *= self.unit
        means += self.centre
        return means if weights.min(initial=1) > 0 else np.where(weights > 0, means, empty)


class Extremes(NamedTuple):
    """For each query, its least and greatest distance ** power, and its nearest row's response."""

    nearest: np.ndarray
    farthest: np.ndarray
    response: np.ndarray


def extremes(pairs: Pairs, responses: Responses, kernel: Kernel) -> Extremes:
    state = _fresh_state(1, pairs)[0]

    def visit(queries: slice, rows: slice, tile: np.ndarray) -> None:
        weights, totals = responses.weights[rows], responses.totals[rows]
        _track_extremes(tile, weights, totals, not kernel.memoryless, state[queries])

    pairs.visit(visit, kernel.power)
    return Extremes(state[:, _NEAREST], state[:, _FARTHEST], _nearest_response(state, responses))


def average(
    pairs: Pairs, responses: Responses, kernel: Kernel, bandwidths: np.ndarray, on_empty: str
) -> np.ndarray:
    """The predictions, of shape (bandwidths, queries)."""
    state = _fresh_state(len(bandwidths), pairs)
    limits = np.finfo(pairs.queries.dtype)
    lengths = np.clip(bandwidths**kernel.power, 1e3 * limits.tiny, limits.max).tolist()

    def visit(queries: slice, rows: slice, tile: np.ndarray) -> None:
        weights, totals = responses.weights[rows], responses.totals[rows]
        for length, sums in zip(lengths, state[:, queries], strict=True):
            factor = None
            if kernel.factor is not None:
                with np.errstate(over="ignore"):
                    factor = np.ascontiguousarray(kernel.factor(tile / length), tile.dtype)
            _accumulate(tile, factor, kernel.decay / math.log(2) / length, weights, totals, sums)

    pairs.visit(visit, kernel.power)
    can_be_empty = on_empty == "nearest" and not kernel.memoryless
    empty = _nearest_response(state[0], responses) if can_be_empty else 0.0
    return responses.mean(state[..., _TOTAL], state[..., _WEIGHT], empty)


def _fresh_state(count: int, pairs: Pairs) -> np.ndarray:
    state = np.zeros((count, pairs.shape[0], 6))
    state[..., _NEAREST] = np.inf
    return state


def _nearest_response(state: np.ndarray, responses: Responses) -> np.ndarray:
    return responses.mean(state[:, _NEAREST_TOTAL], state[:, _NEAREST_WEIGHT], 0.0)


@compiled
def _track_extremes(
    tile: np.ndarray, weights: np.ndarray, totals: np.ndarray, responses: bool, state: np.ndarray
) -> None:
    zero, hidden = tile.dtype.type(0), tile.dtype.type(np.inf)
    for i in range(len(tile)):
        row, kept = tile[i], state[i]
        low, high = to_bits(hidden), to_bits(zero)
        for k in range(len(row)):
            low = min(low, to_bits(row[k]))
            high = max(high, to_bits(row[k] if row[k] < hidden else zero))
        nearest = from_bits(low)
        kept[_FARTHEST] = max(kept[_FARTHEST], from_bits(high))
        if nearest < kept[_NEAREST]:
            kept[_NEAREST], kept[_NEAREST_WEIGHT], kept[_NEAREST_TOTAL] = nearest, 0.0, 0.0
        # Rows that tie for nearest are averaged, so that their order does not matter.
        if responses and nearest == kept[_NEAREST] and nearest < hidden:
            weight = total = zero
            for k in range(len(row)):
                tied = tile.dtype.type(row[k] == nearest)
                weight += tied * weights[k]
                total += tied * totals[k]
            kept[_NEAREST_WEIGHT] += weight
            kept[_NEAREST_TOTAL] += total


@compiled
def _accumulate(
    tile: np.ndarray,
    factor: np.ndarray | None,
    rate: float,
    weights: np.ndarray,
    totals: np.ndarray,
    state: np.ndarray,
) -> None:
    """Add the weights 2 ** (-rate * (tile - nearest)) * factor to each query's sums."""
    real = tile.dtype.type
    zero, hidden = real(0), real(np.inf)
    for i in range(len(tile)):
        row, kept = tile[i], state[i]
        before = kept[_NEAREST]
        _track_extremes(tile[i : i + 1], weights, totals, factor is not None, state[i : i + 1])
        if kept[_NEAREST] < before < np.inf:  # earlier tiles were relative to a farther row
            shrink = 0.5 ** (rate * (before - kept[_NEAREST]))
            kept[_WEIGHT] *= shrink
            kept[_TOTAL] *= shrink
        nearest, halvings = real(kept[_NEAREST]), real(rate)
        weight = total = zero
        for k in range(len(row)):
            value = half_to_the(halvings * (row[k] - nearest))
            if factor is not None:
                value *= factor[i, k]
            value = value if row[k] < hidden else zero
            weight += value * weights[k]
            total += value * totals[k]
        kept[_WEIGHT] += weight
        kept[_TOTAL] += total
