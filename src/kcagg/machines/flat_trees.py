"""LightGBM's trees as a few plain arrays, which are smaller and predict many times faster.

LightGBM grows a tree one leaf at a time: split s sends some of one leaf's rows to the new leaf
s + 1. Replaying the splits in that order on a block of rows needs no branch, so it vectorises.
"""

from __future__ import annotations

import re
from typing import NamedTuple

import numpy as np

from kcagg.core.jit import compiled_in_order

_BLOCK = 256  # The rows that go through the trees together.


class FlatTrees(NamedTuple):
    """Tree t has the splits from `starts[t]` to `starts[t + 1]`, and one leaf more than splits."""

    starts: np.ndarray
    parents: np.ndarray  # The leaf that each split divides.
    features: np.ndarray
    thresholds: np.ndarray
    values: np.ndarray

    @classmethod
    def read(cls, model: str) -> FlatTrees:
        """Read `Booster.model_to_string()`, for features that were float32 and never missing."""

        def field(name: str, dtype: type) -> np.ndarray:
            return np.array(" ".join(re.findall(f"\n{name}=(.*)", model)).split(), dtype)

        starts = np.r_[0, np.cumsum(field("num_leaves", int) - 1)]
        exact = field("threshold", float)
        thresholds = exact.astype(np.float32)
        # Rounding down keeps every float32 on the side of the threshold where it was.
        thresholds = np.where(thresholds > exact, np.nextafter(thresholds, -np.inf), thresholds)
        parents = _leftmost_leaves(starts, field("left_child", int))
        features, values = field("split_feature", np.uint32), field("leaf_value", np.float32)
        return cls(starts, parents, features, thresholds, values)

    def predict(self, X: np.ndarray, stages: np.ndarray) -> np.ndarray:
        """Return the sum of the first trees, in a column for each count in `stages`."""
        return _predict(*self, X, np.minimum(stages, len(self.starts) - 1))


@compiled_in_order
def _leftmost_leaves(starts: np.ndarray, left: np.ndarray) -> np.ndarray:
    """A leaf that is split keeps its number on the left. LightGBM writes leaf k as the child ~k."""
    leaves = np.empty(len(left), np.uint16)
    for t in range(len(starts) - 1):
        for s in range(starts[t + 1] - 1, starts[t] - 1, -1):
            leaves[s] = ~left[s] if left[s] < 0 else leaves[starts[t] + left[s]]
    return leaves


@compiled_in_order
def _predict(
    starts: np.ndarray,
    parents: np.ndarray,
    features: np.ndarray,
    thresholds: np.ndarray,
    values: np.ndarray,
    X: np.ndarray,
    stages: np.ndarray,
) -> np.ndarray:
    sums = np.empty((len(X), len(stages)))
    for first in range(0, len(X), _BLOCK):
        columns = np.ascontiguousarray(X[first : first + _BLOCK].T).astype(np.float32)
        count = columns.shape[1]
        leaves, totals = np.empty(count, np.uint32), np.zeros(count)
        for t in range(stages.max()):
            for i in range(count):
                leaves[i] = 0
            for s in range(np.uint64(starts[t]), np.uint64(starts[t + 1])):
                parent, new = np.uint32(parents[s]), np.uint32(np.int64(s) - starts[t] + 1)
                feature, threshold = features[s], thresholds[s]
                for i in range(count):
                    moves = (leaves[i] == parent) & (columns[feature, i] > threshold)
                    leaves[i] = max(leaves[i], new if moves else np.uint32(0))
            offset = np.uint64(starts[t] + t)
            for i in range(count):
                totals[i] += values[offset + leaves[i]]
            for k in range(len(stages)):
                if stages[k] == t + 1:
                    for i in range(count):
                        sums[first + i, k] = totals[i]
    return sums
