"""The compiled loops that fold a tile of distances into each query's running sums."""

import numpy as np

from kcagg.core.jit import compiled, from_bits, half_to_the, to_bits

# What is kept for each query while its tiles go by.
NEAREST, FARTHEST, NEAREST_WEIGHT, NEAREST_TOTAL, WEIGHT, TOTAL = range(6)


def fresh_state(count: int, queries: int) -> np.ndarray:
    state = np.zeros((count, queries, 6))
    state[..., NEAREST] = np.inf
    return state


@compiled
def track_extremes(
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
        kept[FARTHEST] = max(kept[FARTHEST], from_bits(high))
        if nearest < kept[NEAREST]:
            kept[NEAREST], kept[NEAREST_WEIGHT], kept[NEAREST_TOTAL] = nearest, 0.0, 0.0
        # Rows that tie for nearest are averaged, so that their order does not matter.
        if responses and nearest == kept[NEAREST] and nearest < hidden:
            weight = total = zero
            for k in range(len(row)):
                tied = tile.dtype.type(row[k] == nearest)
                weight += tied * weights[k]
                total += tied * totals[k]
            kept[NEAREST_WEIGHT] += weight
            kept[NEAREST_TOTAL] += total


@compiled
def accumulate(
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
    before = state[:, NEAREST].copy()
    track_extremes(tile, weights, totals, factor is not None, state)
    for i in range(len(tile)):
        row, kept = tile[i], state[i]
        if kept[NEAREST] < before[i] < np.inf:  # Earlier tiles were relative to a farther row.
            shrink = 0.5 ** (rate * (before[i] - kept[NEAREST]))
            kept[WEIGHT] *= shrink
            kept[TOTAL] *= shrink
        nearest, halvings = real(kept[NEAREST]), real(rate)
        weight = total = zero
        for k in range(len(row)):
            value = half_to_the(halvings * (row[k] - nearest))
            if factor is not None:
                value *= factor[i, k]
            value = value if row[k] < hidden else zero
            weight += value * weights[k]
            total += value * totals[k]
        kept[WEIGHT] += weight
        kept[TOTAL] += total


@compiled
def divide(
    totals: np.ndarray, weights: np.ndarray, unit: float, centre: float, empty: np.ndarray
) -> np.ndarray:
    """Turn sums into averages in the units of y. A query with no weight gets its `empty`."""
    means = np.empty(totals.shape)
    for i in range(len(totals)):
        for k in range(totals.shape[1]):
            mean = centre + unit * (totals[i, k] / weights[i, k])
            means[i, k] = mean if weights[i, k] > 0 else empty[k]
    return means
