"""The machines of `ConsensusRegressor()`, chosen for accuracy per second.

They are few and unlike each other, since an aggregator gains only where its machines err
differently. Each sizes its effort to the number of rows.
"""

from dataclasses import dataclass

import numpy as np

from kcagg.machines.boosting import Boosting
from kcagg.machines.family import Family
from kcagg.machines.linear import Ridge
from kcagg.machines.network import Network
from kcagg.machines.processes import GaussianProcess


def default_machines() -> list[Family]:
    """Return the default families, the slowest first so that parallel fits end together.

    >>> [family.name for family in default_machines()]
    ['gp', 'gp_oblique', 'network', 'boost_deep', 'boost_shallow', 'extra_trees', 'ridge']
    """
    return [
        GaussianProcess(),
        GaussianProcess(name="gp_oblique", oblique=True),
        Network(),
        RandomBoosting(name="boost_deep", trees=(75, 250), rate=0.06, leaves=31, min_leaf=4),
        RandomBoosting(name="boost_shallow", trees=(60, 200, 600), rate=0.08, leaves=6),
        ExtraTrees(),
        Ridge(),
    ]


@dataclass(kw_only=True)
class RandomBoosting(Boosting):
    """Boosting whose splits each try half the features, and whose trees grow with the table."""

    def _fit(self, X: np.ndarray, y: np.ndarray, weights: np.ndarray | None) -> None:
        import lightgbm

        params = {
            "learning_rate": self.rate,
            "num_leaves": int(self.leaves * np.clip(len(y) / 3000, 1, 64) ** 0.5),
            "min_data_in_leaf": int(np.clip(len(y) / 4, 1, self.min_leaf)),
            "min_data_in_bin": 1,
            "feature_fraction_bynode": 0.5,
            "seed": int(np.random.default_rng(self.random_state).integers(2**31)),
            "num_threads": 1,
            "force_col_wise": True,
            "deterministic": True,
            "verbosity": -1,
        }
        data = lightgbm.Dataset(X, y, weight=None if weights is None else weights / weights.mean())
        self.booster_ = lightgbm.train(params, data, int(np.max(self.trees)))


@dataclass(kw_only=True)
class ExtraTrees(Family):
    """Extremely randomised trees."""

    name: str = "extra_trees"
    trees: int = 50

    def _fit(self, X: np.ndarray, y: np.ndarray, weights: np.ndarray | None) -> None:
        from sklearn.ensemble import ExtraTreesRegressor

        from kcagg.process.warping import Warping

        self.warping_ = Warping.fit(X)
        self.forest_ = ExtraTreesRegressor(
            min(self.trees, len(y)),
            max_features=0.5,
            min_samples_leaf=1 + len(y) // 10_000,
            random_state=int(np.random.default_rng(self.random_state).integers(2**31)),
        ).fit(self.warping_.blended(X), y, weights)

    def _predict(self, X: np.ndarray) -> np.ndarray:
        return self.forest_.predict(self.warping_.blended(X))[:, None]
