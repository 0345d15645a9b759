"""Regression trees, compiled.

A forest sorts each feature once and every tree inherits that order, whereas scikit-learn sorts
at every node of every tree. Node sizes count a row as often as the bootstrap drew it, as R's
rpart and randomForest do.
"""

from typing import NamedTuple

import numpy as np
from numba import njit

from kcagg.core.jit import compiled_in_order

# Splits whose gains differ by less than this share are tied, so that rounding never decides.
_TIE = 1e-9


class Nodes(NamedTuple):
    """A tree. Node i's children are `left[i]` and `left[i] + 1`; a leaf has `left[i] == 0`."""

    left: np.ndarray
    feature: np.ndarray
    cut: np.ndarray  # This is a split's threshold, or a leaf's prediction.


class Limits(NamedTuple):
    """What a split must satisfy."""

    features: int  # This many are tried at each node.
    min_split: int
    min_leaf: int
    min_gain: float  # It is a share of the root's squared error.


def sort_features(X: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the `columns` and `order` that `grow` takes: one row of each per feature."""
    columns = np.ascontiguousarray(X.T)
    return columns, np.argsort(columns, axis=1, kind="stable").astype(np.uint32)


@compiled_in_order
def grow(
    columns: np.ndarray,
    order: np.ndarray,
    y: np.ndarray,
    weights: np.ndarray,
    counts: np.ndarray,
    limits: Limits,
    rng: np.random.Generator,
) -> Nodes:
    """Grow a tree on the sample that holds row i `counts[i]` times."""
    n_features, n_drawn = len(columns), np.count_nonzero(counts)
    mass = weights * counts
    centre = (mass * y).sum() / mass.sum()
    moment = mass * (y - centre)
    least_gain = max(limits.min_gain, 1e-14) * (moment * (y - centre)).sum()

    # A node owns the same span of each feature's sorted rows.
    rows, spare = order.copy(), np.empty(len(y), np.uint32)
    goes_left = counts > 0
    for j in range(n_features):
        _partition(rows[j], goes_left, spare)
    left, feature = np.zeros(2 * n_drawn, np.uint32), np.zeros(2 * n_drawn, np.uint32)
    cut, spans = np.empty(2 * n_drawn), np.empty((2 * n_drawn, 2), np.int64)
    spans[0] = 0, n_drawn
    candidates = np.arange(n_features)

    node, n_nodes = -1, 1
    while node + 1 < n_nodes:
        node += 1
        start, stop = spans[node]
        size, total_mass, total_moment = 0, 0.0, 0.0
        for row in rows[0, start:stop]:
            size += counts[row]
            total_mass += mass[row]
            total_moment += moment[row]
        mean = total_moment / total_mass
        cut[node] = centre + mean
        if size < limits.min_split:
            continue

        best_gain, best_feature, best_position = least_gain, -1, 0
        for draw in range(limits.features):
            pick = draw + int(rng.random() * (n_features - draw))
            j = candidates[pick]
            candidates[pick], candidates[draw] = candidates[draw], j
            values, span = columns[j], rows[j, start:stop]
            left_size, left_mass, excess = 0, 0.0, 0.0
            for i in range(len(span) - 1):
                row = span[i]
                left_size += counts[row]
                left_mass += mass[row]
                excess += moment[row] - mean * mass[row]
                # The gain of a split is excess² / balance.
                balance = left_mass * (total_mass - left_mass)
                if (
                    excess * excess * total_mass > best_gain * balance
                    and values[row] < values[span[i + 1]]
                    and min(left_size, size - left_size) >= limits.min_leaf
                    and balance > 0
                ):
                    best_gain = excess * excess * total_mass / balance * (1 + _TIE)
                    best_feature, best_position = j, start + i + 1
        if best_feature < 0:
            continue

        chosen = rows[best_feature]
        below = columns[best_feature, chosen[best_position - 1]]
        above = columns[best_feature, chosen[best_position]]
        middle = below / 2 + above / 2
        cut[node] = middle if middle < above else below
        left[node], feature[node] = n_nodes, best_feature
        spans[n_nodes] = start, best_position
        spans[n_nodes + 1] = best_position, stop
        n_nodes += 2
        for i in range(start, stop):
            goes_left[chosen[i]] = i < best_position
        for j in range(n_features):
            _partition(rows[j, start:stop], goes_left, spare)
    return Nodes(left[:n_nodes].copy(), feature[:n_nodes].copy(), cut[:n_nodes].copy())


@njit(inline="always")
def _partition(rows: np.ndarray, goes_left: np.ndarray, spare: np.ndarray) -> None:
    """Move the rows that go left to the front, keeping both sides in order, without branching."""
    n_left = n_right = np.uint64(0)
    for row in rows:
        rows[n_left] = spare[n_right] = row
        n_left += np.uint64(goes_left[row])
        n_right += np.uint64(not goes_left[row])
    for i in range(n_right):
        rows[n_left + np.uint64(i)] = spare[i]


@compiled_in_order
def predict(tree: Nodes, X: np.ndarray) -> np.ndarray:
    """Return the value of the leaf that each row falls in."""
    left, feature, cut = tree
    values = np.empty(len(X))
    for i in range(len(X)):
        node = np.uint64(0)
        while left[node]:
            node = left[node] + np.uint64(X[i, feature[node]] > cut[node])
        values[i] = cut[node]
    return values
