"""Nearest neighbours for every k at once: one query, then cumulative means."""

from dataclasses import dataclass

import numpy as np

from kcagg.machines.family import Counts, Family, labels_of


@dataclass(kw_only=True)
class Neighbors(Family):
    """The mean response of the `k` nearest rows, or of all rows when there are fewer."""

    name: str = "knn"
    k: Counts = range(2, 202)

    def labels(self) -> list[str]:
        return labels_of(self.k)

    def _check(self) -> None:
        self._require("k", 1, whole=True, many=True)

    def _fit(self, X: np.ndarray, y: np.ndarray, weights: np.ndarray | None) -> None:
        from scipy.spatial import KDTree

        self.index_, self.y_, self.weights_ = KDTree(X, leafsize=64, copy_data=True), y, weights

    def _predict(self, X: np.ndarray) -> np.ndarray:
        k = np.minimum(np.atleast_1d(self.k), len(self.y_))
        nearest = self.index_.query(X, k.max())[1].reshape(len(X), k.max())
        if self.weights_ is None:
            return self.y_[nearest].cumsum(axis=1)[:, k - 1] / k
        weights = self.weights_[nearest]
        return ((weights * self.y_[nearest]).cumsum(axis=1) / weights.cumsum(axis=1))[:, k - 1]
