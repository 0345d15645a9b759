"""Ensembles of trees whose splits each try a random half of the features."""

from dataclasses import dataclass

import numpy as np

from kcagg.features.warping import Warping
from kcagg.machines.boosting import Boosting, library_seed
from kcagg.machines.family import Family

_WIDE = 50  # features, past which a tree tries fewer than half


@dataclass(kw_only=True)
class RandomBoosting(Boosting):
    """LightGBM with `leaves` leaves up to 3,000 rows, and more as the root of the row count."""

    subsample: float = 1.0

    def _growth(self, rows: int, features: int) -> dict[str, float]:
        return super()._growth(rows, features) | {
            "num_leaves": int(self.leaves * np.clip(rows / 3000, 1, 64) ** 0.5),
            "min_data_in_bin": 1,
            "max_bin": int(np.clip(rows / 10, 16, 255)),  # on a small table, bins are the cost
            "feature_fraction": _share_of(features),
            "feature_fraction_bynode": 0.5,
        }

    def _fit(self, X: np.ndarray, y: np.ndarray, weights: np.ndarray | None) -> None:
        super()._fit(X, _on_grid(y), weights)


@dataclass(kw_only=True)
class ExtraTrees(Family):
    """Extremely randomised trees, whose leaves grow with the table to bound their memory."""

    name: str = "extra_trees"
    trees: int = 50

    def _check(self) -> None:
        self._require("trees", 1, whole=True)

    def _fit(self, X: np.ndarray, y: np.ndarray, weights: np.ndarray | None) -> None:
        from sklearn.ensemble import ExtraTreesRegressor

        self.warping_ = Warping.fit(X)
        self.forest_ = ExtraTreesRegressor(
            min(self.trees, len(y)),
            max_features=0.5 * _share_of(X.shape[1]),
            min_samples_leaf=1 + len(y) // 10_000,
            random_state=library_seed(self.random_state),
        ).fit(self.warping_.blended(X), _on_grid(y), weights)

    def _predict(self, X: np.ndarray) -> np.ndarray:
        return self.forest_.predict(self.warping_.blended(X))[:, None]


def _share_of(features: int) -> float:
    return min(1.0, (_WIDE / features) ** 0.5)


def _on_grid(y: np.ndarray) -> np.ndarray:
    """Round a standardised response, or its last digits, and so its units, would break ties."""
    return np.round(y * 1024) / 1024
