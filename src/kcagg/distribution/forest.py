"""Kernel weights from a small forest: two rows are near if they often share a leaf.

This is Meinshausen's quantile regression forest, with extremely randomised trees. It learns which
columns tell the errors' distribution, where a kernel of fixed shape would treat them all alike.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from kcagg.core.jit import compiled_in_order

_TREES = 30
_MOST_TRIED_COLUMNS = 16  # Each split tries half of the columns, up to this many.
_CUTS = np.array([0.08, 0.3, 0.5, 0.7, 0.92])  # Splits compare distributions at these levels.


class Forest(NamedTuple):
    """The trees, end to end in arrays of nodes, and the rows that each leaf holds."""

    roots: np.ndarray
    columns: np.ndarray  # They are negative at the leaves.
    thresholds: np.ndarray
    jumps: np.ndarray  # A node's left child is the next node, and its right child this far on.
    starts: np.ndarray  # Node k holds members[starts[k] : starts[k + 1]].
    members: np.ndarray  # They are places among `values`.
    values: np.ndarray  # They are sorted.
    weights: np.ndarray

    def quantiles(self, features: np.ndarray, levels: np.ndarray) -> np.ndarray:
        """Return the quantiles of the values of each row's neighbours."""
        return _neighbours_quantiles(*self, np.ascontiguousarray(features), levels)


def grow_forest(
    features: np.ndarray,
    values: np.ndarray,
    weights: np.ndarray,
    leaf_rows: int,
    rng: np.random.Generator,
) -> Forest:
    """Grow each tree on half of the rows, of which there are 65,536 at most, and fill it with all.

    The trees see only ranks, of the features and of the values, so no outlier can sway them.
    """
    from sklearn import config_context
    from sklearn.tree import ExtraTreeRegressor  # Predicting is spared this slow import.

    order, count = np.argsort(values, kind="stable"), len(values)
    features, values, weights = features[order], values[order], weights[order] / weights.max()
    ordered = np.sort(features, axis=0)
    ranks = np.column_stack(list(map(np.searchsorted, ordered.T, features.T))).astype(np.float32)
    targets = np.greater.outer(values, np.quantile(values, _CUTS)) / np.sqrt(_CUTS * (1 - _CUTS))
    grower = ExtraTreeRegressor(
        min_samples_leaf=leaf_rows,
        max_features=min((features.shape[1] + 1) // 2, _MOST_TRIED_COLUMNS),
        random_state=np.random.RandomState(rng.integers(2**31)),
    )
    trees, leaves, roots = [], [], [0]
    with config_context(skip_parameter_validation=True):
        for _ in range(_TREES):
            half = rng.permutation(count) < count / 2
            tree = grower.fit(ranks[half], targets[half], weights[half], check_input=False).tree_
            jumps = np.maximum(tree.children_right - np.arange(tree.node_count), 0)
            trees.append((tree.feature, tree.threshold, jumps))
            leaves.append(tree.apply(ranks) + roots[-1])
            roots.append(roots[-1] + tree.node_count)
    columns, cuts, jumps = map(np.concatenate, zip(*trees, strict=True))
    nodes = np.concatenate(leaves)
    return Forest(
        np.array(roots[:-1]),
        columns.astype(np.int32),
        ordered[np.maximum(cuts, 0).astype(int), np.maximum(columns, 0)],  # Queries need no ranks.
        jumps.astype(np.uint16),
        np.r_[0, np.bincount(nodes, minlength=roots[-1]).cumsum()].astype(np.int32),
        (np.argsort(nodes, kind="stable") % count).astype(np.uint16),
        values,
        weights,
    )


@compiled_in_order
def _weighted_quantiles(
    values: np.ndarray, shares: np.ndarray, levels: np.ndarray, quantiles: np.ndarray
) -> None:
    """Fill in `quantiles`, given sorted `values` and positive `shares` that sum to 1.

    As in conformal prediction, the new row has a share too, so that the k-th of n equal rows stands
    at the level k / (n + 1). Past the outermost rows, the tails fall exponentially.
    """
    own, total = 0.0, 0.0
    for share in shares:
        own += share * share
    stands = np.empty(len(shares))
    for k, share in enumerate(shares):
        stands[k] = (total + (share + own) / 2) / (1 + own)
        total += share
    median = values[min(int(np.searchsorted(stands, 0.5)), len(values) - 1)]
    for j, level in enumerate(levels):
        k = int(np.searchsorted(stands, level))
        if 0 < k < len(values):
            part = (level - stands[k - 1]) / (stands[k] - stands[k - 1])
            quantiles[j] = min(values[k - 1] + part * (values[k] - values[k - 1]), values[k])
        else:
            end, last, asked = values[0], stands[0], level
            if k > 0:
                end, last, asked = values[-1], 1 - stands[-1], 1 - level
            quantiles[j] = end + (end - median) * np.log(last / asked) / -np.log(last)


@compiled_in_order
def _neighbours_quantiles(
    roots: np.ndarray,
    columns: np.ndarray,
    thresholds: np.ndarray,
    jumps: np.ndarray,
    starts: np.ndarray,
    members: np.ndarray,
    values: np.ndarray,
    weights: np.ndarray,
    features: np.ndarray,
    levels: np.ndarray,
) -> np.ndarray:
    quantiles = np.empty((len(features), len(levels)))
    near = np.empty(len(values))
    for i in range(len(features)):
        shares = np.zeros(len(values))
        for node in roots:
            while columns[node] >= 0:
                node += 1 if features[i, columns[node]] <= thresholds[node] else jumps[node]
            leaf, total = members[starts[node] : starts[node + 1]], 0.0
            for row in leaf:
                total += weights[row]
            for row in leaf:
                shares[row] += weights[row] / (total * len(roots))
        count = 0
        for row in range(len(values)):  # The rows that have a share move to the front.
            near[count], shares[count] = values[row], shares[row]
            count += shares[row] > 0
        _weighted_quantiles(near[:count], shares[:count], levels, quantiles[i])
    return quantiles
