"""The machines of `ConsensusRegressor()`, chosen for accuracy per second.

They are few and unlike each other, since an aggregator gains only where its machines err
differently. Each sizes its effort to the number of rows.
"""

from dataclasses import dataclass

import numpy as np

from kcagg.machines.boosting import Boosting
from kcagg.machines.family import Counts, Family
from kcagg.machines.linear import Ridge
from kcagg.machines.processes import GaussianProcess

_WIDE = 50  # Past this many features, a tree tries fewer than half of them.
_SHALLOW: dict = {"trees": (60, 200, 600), "rate": 0.08, "leaves": 6, "min_leaf": 10}


def default_machines() -> list[Family]:
    """Return the default families, the slowest first so that parallel fits end together.

    Returns
    -------
    list of Family
        Two Gaussian processes, two neural networks, two boosters and a ridge regression.

    Examples
    --------
    >>> [family.name for family in default_machines()]
    ['gp_oblique', 'gp', 'network', 'network_smooth', 'boost_deep', 'boost_shallow', 'ridge']
    """
    return [
        GaussianProcess(name="gp_oblique", log_skewed=False, oblique=True, features=24),
        GaussianProcess(),
        Network(),
        Network(name="network_smooth", log_skewed=False, ramps=0),
        RandomBoosting(),
        RandomBoosting(name="boost_shallow", log_skewed=False, **_SHALLOW),
        Ridge(detrend=True),
    ]


@dataclass(kw_only=True)
class Network(Family):
    """Two hidden layers of `width` units, trained for `epochs`.

    It takes at most `steps` steps or, on a long table, as many as make 16 epochs.

    Each graded feature is also given as `ramps` ramps between its quantiles.
    """

    name: str = "network"
    log_skewed: bool = True
    detrend: bool = True
    width: int = 64
    ramps: int = 12
    epochs: int = 35
    steps: int = 800
    rate: float = 0.02
    decay: float = 0.3

    def _check(self) -> None:
        for key in ("width", "epochs", "steps"):
            self._require(key, 1, whole=True)
        self._require("ramps", 0, whole=True)
        self._require("rate", 1e-6, 1)
        self._require("decay", 0, 1)

    def _fit(self, X: np.ndarray, y: np.ndarray, weights: np.ndarray | None) -> None:
        from kcagg.machines.network import fit_perceptron

        batch = min(32 * -(-len(y) // 320), 256)
        self.perceptron_ = fit_perceptron(
            X,
            _on_grid(y),
            np.ones(len(y)) if weights is None else weights,
            np.random.default_rng(self.random_state),
            width=self.width,
            ramps=self.ramps,
            steps=min(max(self.steps, len(y) // 16), 1 + self.epochs * len(y) // batch),
            batch=batch,
            rate=self.rate,
            decay=self.decay,
        )

    def _predict(self, X: np.ndarray) -> np.ndarray:
        return self.perceptron_.predict(X)


@dataclass(kw_only=True)
class RandomBoosting(Boosting):
    """LightGBM whose splits each try a random half of the features.

    Its trees have `leaves` leaves at 3,000 rows, and more or fewer as the root of the row count.
    """

    name: str = "boost_deep"
    log_skewed: bool = True
    detrend: bool = True
    trees: Counts = (75, 250)
    rate: float = 0.06
    leaves: int = 31
    min_leaf: int = 4
    subsample: float = 1.0

    def _growth(self, rows: int, features: int) -> dict[str, float]:
        leaves = max(self.leaves * min(rows / 3000, 64) ** 0.5, min(self.leaves, 12))
        return super()._growth(rows, features) | {
            "num_leaves": min(int(leaves), 2**16),
            "min_data_in_bin": 1,
            "max_bin": int(np.clip(rows / 10, 16, 255)),  # On a small table, bins are the cost.
            "feature_fraction": min(1.0, (_WIDE / features) ** 0.5),
            "feature_fraction_bynode": 0.5,
        }

    def _fit(self, X: np.ndarray, y: np.ndarray, weights: np.ndarray | None) -> None:
        from kcagg.machines.flat_trees import FlatTrees

        # Centring keeps a column's detail in float32.
        self.centres_ = np.median(X[:: 1 + len(X) // 1000], axis=0)
        booster = self._train(self._narrow(X), _on_grid(y), weights)
        self.trees_ = FlatTrees.read(booster.model_to_string())

    def _predict(self, X: np.ndarray) -> np.ndarray:
        return self.trees_.predict(self._narrow(X), np.atleast_1d(self.trees))

    def _narrow(self, X: np.ndarray) -> np.ndarray:
        return np.minimum(np.maximum(X - self.centres_, -1e38), 1e38).astype(np.float32)


def _on_grid(y: np.ndarray) -> np.ndarray:
    """Round a standardised response, so that its last digits, and so its units, decide nothing."""
    return np.round(y * 1024) / 1024
