"""Kernel weights from a small forest: two rows are near if they often share a leaf.

This is Meinshausen's quantile regression forest, with extremely randomised trees. It learns which
columns tell the errors' distribution, where a kernel of fixed shape would treat them all alike.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from sklearn import config_context

from kcagg.core.jit import compiled

_TREES = 40
_LEAF = 0.2  # times the square root of the rows: the fewest that a leaf is grown from
_MOST_TRIED_COLUMNS = 10  # at each split
_CUTS = (0.08, 0.3, 0.5, 0.7, 0.92)  # the levels at which splits compare distributions


class Forest(NamedTuple):
    """The trees, end to end in arrays of nodes, and the rows that each leaf holds."""

    roots: np.ndarray
    columns: np.ndarray  # -1 at a leaf
    thresholds: np.ndarray
    rights: np.ndarray  # a node's left child is the next node
    starts: np.ndarray  # node k holds members[starts[k] : starts[k + 1]]
    members: np.ndarray
    bins: np.ndarray  # of each row's residual
    weights: np.ndarray
    n_bins: int

    def histograms(self, features: np.ndarray) -> np.ndarray:
        """Return, for each query, the share of its neighbours' weight in each bin."""
        hidden = np.zeros((len(self.roots), len(features)), bool)
        nobody = np.full(len(features), -1)
        return _histograms(*self, features, hidden, nobody, np.zeros(len(self.bins), int))


def grow_forest(
    features: np.ndarray,
    levels: np.ndarray,
    edges: np.ndarray,
    weights: np.ndarray,
    units: np.ndarray,
    rng: np.random.Generator,
) -> tuple[Forest, np.ndarray]:
    """Return the forest, and each row's histogram as if its unit had not been there.

    `levels` are the residuals' ranks, from 0 to 1, and `edges` part their bins. Each tree is grown
    on half of the units, and then every row is put in its leaf. There are at most 65,536 rows.
    """
    from sklearn.tree import ExtraTreeRegressor  # Predicting is spared this slow import.

    ordered = np.sort(features, axis=0)
    ranks = np.column_stack(list(map(np.searchsorted, ordered.T, features.T))).astype(np.float32)
    targets = np.greater.outer(levels, _CUTS) / np.sqrt(np.multiply(_CUTS, np.subtract(1, _CUTS)))
    count = units.max() + 1
    halves = [rng.permutation(count)[units] < count / 2 for _ in range(_TREES // 2)]
    grown_on = np.array([*halves, *(~half for half in halves if count > 1)])
    grower = ExtraTreeRegressor(
        min_samples_leaf=max(3, round(_LEAF * np.sqrt(len(levels)))),
        max_features=min((features.shape[1] + 1) // 2, _MOST_TRIED_COLUMNS),
        random_state=np.random.RandomState(rng.integers(2**31)),
    )
    trees, leaves, roots = [], [], [0]
    with config_context(skip_parameter_validation=True):
        for half in grown_on:
            tree = grower.fit(ranks[half], targets[half], weights[half], check_input=False).tree_
            trees.append((tree.feature, tree.threshold, tree.children_right + roots[-1]))
            leaves.append(tree.apply(ranks) + roots[-1])
            roots.append(roots[-1] + tree.node_count)
    columns, cuts, rights = map(np.concatenate, zip(*trees, strict=True))
    columns, nodes = np.maximum(columns, -1), np.concatenate(leaves)
    forest = Forest(
        np.array(roots[:-1]),
        columns.astype(np.int32),
        ordered[np.maximum(cuts, 0).astype(int), columns],  # so that queries need no ranking
        rights.astype(np.int32),
        np.r_[0, np.bincount(nodes, minlength=roots[-1]).cumsum()].astype(np.int32),
        (np.argsort(nodes, kind="stable") % len(levels)).astype(np.uint16),
        np.searchsorted(edges, levels).astype(np.uint8),
        (weights / weights.max()).astype(np.float32),
        len(edges) + 1,
    )
    return forest, _histograms(*forest, features, grown_on, units, units)


@compiled
def _histograms(
    roots: np.ndarray,
    columns: np.ndarray,
    thresholds: np.ndarray,
    rights: np.ndarray,
    starts: np.ndarray,
    members: np.ndarray,
    bins: np.ndarray,
    weights: np.ndarray,
    n_bins: int,
    features: np.ndarray,
    hidden: np.ndarray,
    query_units: np.ndarray,
    units: np.ndarray,
) -> np.ndarray:
    """Query i sees neither the trees `hidden[:, i]` nor the rows of its own unit."""
    shares = np.zeros((len(features), n_bins))
    for i in range(len(features)):
        filled = 0
        for tree in range(len(roots)):
            if hidden[tree, i]:
                continue
            node = roots[tree]
            while columns[node] >= 0:
                node = node + 1 if features[i, columns[node]] <= thresholds[node] else rights[node]
            total = 0.0
            for k in range(starts[node], starts[node + 1]):
                total += weights[members[k]] * (units[members[k]] != query_units[i])
            if total > 0:
                filled += 1
                for k in range(starts[node], starts[node + 1]):
                    row = members[k]
                    shares[i, bins[row]] += weights[row] * (units[row] != query_units[i]) / total
        for k in range(n_bins):
            shares[i, k] /= max(filled, 1)
    return shares
