"""The paper's formula: the kernel-weighted average of the responses, exactly, tile by tile."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from kcagg.core.kernels import Kernel
from kcagg.core.pairs import Pairs
from kcagg.core.sums import (
    FARTHEST,
    NEAREST,
    NEAREST_TOTAL,
    NEAREST_WEIGHT,
    TOTAL,
    WEIGHT,
    accumulate,
    divide,
    fresh_state,
    track_extremes,
)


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
        centred = y - centre
        unit = float(np.abs(centred).max()) or 1.0
        return cls(weights, weights * (centred / unit), centre, unit)

    def astype(self, dtype: type) -> Responses:
        return Responses(self.weights.astype(dtype), self.totals.astype(dtype), *self[2:])

    def mean(self, totals: np.ndarray, weights: np.ndarray, empty: np.ndarray) -> np.ndarray:
        """Return averages of shape (bandwidths, queries), or `empty` where there is no weight."""
        return divide(totals, weights, self.unit, self.centre, empty)


class Extremes(NamedTuple):
    """For each query, its least and greatest distance ** power, and its nearest row's response."""

    nearest: np.ndarray
    farthest: np.ndarray
    response: np.ndarray


def extremes(pairs: Pairs, responses: Responses, kernel: Kernel) -> Extremes:
    state = fresh_state(1, pairs.shape[0])[0]

    def visit(queries: slice, rows: slice, tile: np.ndarray) -> None:
        weights, totals = responses.weights[rows], responses.totals[rows]
        track_extremes(tile, weights, totals, not kernel.memoryless, state[queries])

    pairs.visit(visit, kernel.power)
    return Extremes(state[:, NEAREST], state[:, FARTHEST], _nearest_response(state, responses))


def average(
    pairs: Pairs, responses: Responses, kernel: Kernel, bandwidths: np.ndarray, on_empty: str
) -> np.ndarray:
    """The predictions, of shape (bandwidths, queries)."""
    state = fresh_state(len(bandwidths), pairs.shape[0])
    lengths = kernel.lengths(bandwidths, pairs.queries.dtype).tolist()

    def visit(queries: slice, rows: slice, tile: np.ndarray) -> None:
        weights, totals = responses.weights[rows], responses.totals[rows]
        for length, sums in zip(lengths, state[:, queries], strict=True):
            factor = None
            if kernel.factor is not None:
                with np.errstate(over="ignore"):
                    factor = np.ascontiguousarray(kernel.factor(tile / length), tile.dtype)
            accumulate(tile, factor, kernel.decay / math.log(2) / length, weights, totals, sums)

    pairs.visit(visit, kernel.power)
    can_be_empty = on_empty == "nearest" and not kernel.memoryless
    empty = _nearest_response(state[0], responses) if can_be_empty else np.zeros(pairs.shape[0])
    return responses.mean(state[..., TOTAL], state[..., WEIGHT], empty)


def _nearest_response(state: np.ndarray, responses: Responses) -> np.ndarray:
    totals, weights = state[None, :, NEAREST_TOTAL], state[None, :, NEAREST_WEIGHT]
    return responses.mean(totals, weights, np.zeros(len(state)))[0]
