"""Single trees, bagging and random forests. The first t trees of a forest are a forest of t."""

from dataclasses import dataclass
from numbers import Integral

import numpy as np

from kcagg.machines.family import PAPER_TREES, Counts, Family, labels_of


@dataclass(kw_only=True)
class Tree(Family):
    """One regression tree, by default that of R's tree package.

    A node is split if it holds `min_split` rows, leaves `min_leaf` on each side and gains
    `min_gain` of the root's squared error. Each split tries `features` features: a count if it
    is an integer, and a share otherwise.
    """

    name: str = "tree"
    features: float = 1.0
    min_split: int = 10
    min_leaf: int = 5
    min_gain: float = 0.01

    def _check(self) -> None:
        counted = isinstance(self.features, Integral)
        self._require("features", *((1, np.inf) if counted else (1e-6, 1)))
        self._require("min_split", 2, whole=True)
        self._require("min_leaf", 1, whole=True)
        self._require("min_gain", 0, 1)

    def _fit(self, X: np.ndarray, y: np.ndarray, weights: np.ndarray | None) -> None:
        self.trees_ = self._grow(X, y, weights, 1, bootstrap=False)

    def _predict(self, X: np.ndarray) -> np.ndarray:
        from kcagg.machines import cart

        return cart.predict(self.trees_[0], X)[:, None]

    def _grow(
        self, X: np.ndarray, y: np.ndarray, weights: np.ndarray | None, count: int, bootstrap: bool
    ) -> list:
        from kcagg.machines import cart

        n, d = X.shape
        tried = self.features if isinstance(self.features, Integral) else self.features * d + 1e-9
        limits = cart.Limits(
            int(np.clip(tried, 1, d)), int(self.min_split), int(self.min_leaf), float(self.min_gain)
        )
        columns, order = cart.sort_features(X)
        weights = np.ones(n) if weights is None else weights
        rng = np.random.default_rng(self.random_state)
        trees = []
        for _ in range(count):
            drawn = rng.integers(n, size=n) if bootstrap else np.arange(n)
            counts = np.bincount(drawn, minlength=n)
            trees.append(cart.grow(columns, order, y, weights, counts, limits, rng))
        return trees


@dataclass(kw_only=True)
class Bagging(Tree):
    """Means of `trees` trees on bootstrap samples, by default those of R's ipred.

    If `nested`, the forests are prefixes of the largest. Otherwise they share no tree.
    """

    name: str = "bag"
    trees: Counts = PAPER_TREES
    nested: bool = True
    min_split: int = 20
    min_leaf: int = 7

    def labels(self) -> list[str]:
        return labels_of(self.trees)

    def _check(self) -> None:
        super()._check()
        self._require("trees", 1, whole=True, many=True)
        if not isinstance(self.nested, bool):
            raise ValueError(f"{self.name}: nested must be true or false; got {self.nested!r}")

    def _fit(self, X: np.ndarray, y: np.ndarray, weights: np.ndarray | None) -> None:
        self.trees_ = self._grow(X, y, weights, self._ends().max(), bootstrap=True)

    def _predict(self, X: np.ndarray) -> np.ndarray:
        from kcagg.machines import cart

        ending_at = {end: forest for forest, end in enumerate(self._ends())}
        total, sums = np.zeros(len(X)), np.empty((len(ending_at), len(X)))
        for count, tree in enumerate(self.trees_, start=1):
            total += cart.predict(tree, X)
            if count in ending_at:
                sums[ending_at[count]] = total
                if not self.nested:
                    total[:] = 0
        return sums.T / np.atleast_1d(self.trees)

    def _ends(self) -> np.ndarray:
        """Return how many trees have been grown when each forest is complete."""
        return np.atleast_1d(self.trees) if self.nested else np.cumsum(self.trees)


@dataclass(kw_only=True)
class RandomForest(Bagging):
    """Bagging of deep trees on random features, by default that of R's randomForest."""

    name: str = "rf"
    features: float = 1 / 3
    min_split: int = 6
    min_leaf: int = 1
    min_gain: float = 0.0
