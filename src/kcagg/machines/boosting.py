"""Gradient boosting. The first t stages of a booster are the booster of t trees."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from kcagg.machines.family import PAPER_TREES, Counts, Family, labels_of
from kcagg.resampling.division import divide_rows

if TYPE_CHECKING:
    from lightgbm import Booster


def _staged(stage_sum: Callable[[int, int], np.ndarray], stages: Counts) -> np.ndarray:
    """Return the prediction after each of `stages`, evaluating every tree once."""
    stops, columns = np.unique(np.atleast_1d(stages), return_inverse=True)
    steps = [stage_sum(int(a), int(b)) for a, b in zip([0, *stops], stops, strict=False)]
    return np.cumsum(steps, axis=0, dtype=float)[columns].T


def library_seed(random_state: int | None) -> int:
    """Return a seed that fits a C int."""
    return int(np.random.default_rng(random_state).integers(2**31))


@dataclass(kw_only=True)
class Boosting(Family):
    """LightGBM after each count of `trees`, by default set as R's gbm with four splits a tree."""

    name: str = "boost"
    trees: Counts = PAPER_TREES
    rate: float = 0.1
    leaves: int = 5
    min_leaf: int = 10
    subsample: float = 0.5

    def labels(self) -> list[str]:
        return labels_of(self.trees)

    def _check(self) -> None:
        self._require("trees", 1, whole=True, many=True)
        self._require("rate", 1e-6, 1)
        self._require("leaves", 2, 131072, whole=True)
        self._require("min_leaf", 1, whole=True)
        self._require("subsample", 0.01, 1)

    def _growth(self, rows: int, features: int) -> dict[str, float]:
        """Return LightGBM's settings for how each tree grows."""
        # On a handful of rows, the usual limits would leave no split to make.
        subsample = self.subsample if self.subsample * rows >= 10 else 1.0
        return {
            "num_leaves": self.leaves,
            "min_data_in_leaf": int(np.clip(subsample * rows / 4, 1, self.min_leaf)),
            "bagging_fraction": subsample,
        }

    def _fit(self, X: np.ndarray, y: np.ndarray, weights: np.ndarray | None) -> None:
        self.booster_ = self._train(X, y, weights)

    def _train(self, X: np.ndarray, y: np.ndarray, weights: np.ndarray | None) -> "Booster":
        import lightgbm

        params = {
            **self._growth(*X.shape),
            "learning_rate": self.rate,
            "bagging_freq": 1,
            "seed": library_seed(self.random_state),
            "num_threads": 1,
            "force_col_wise": True,
            "deterministic": True,
            "verbosity": -1,
        }
        data = lightgbm.Dataset(X, y, weight=None if weights is None else weights / weights.mean())
        return lightgbm.train(params, data, int(np.max(self.trees)))

    def _predict(self, X: np.ndarray) -> np.ndarray:
        def stage_sum(start: int, stop: int) -> np.ndarray:
            return np.asarray(self.booster_.predict(X, start, stop - start, num_threads=1))

        return _staged(stage_sum, self.trees)


@dataclass(kw_only=True)
class XGBoost(Family):
    """XGBoost after each count of `trees`, by default set as in the tutorial.

    With `early_stopping`, a fifth of the rows is held out, boosting stops after that many rounds
    without progress on them, and each machine keeps its best round.
    """

    name: str = "xgb"
    trees: Counts = 100
    rate: float = 1.0
    depth: int = 3
    early_stopping: int | None = None

    def labels(self) -> list[str]:
        return labels_of(self.trees)

    def _check(self) -> None:
        self._require("trees", 1, whole=True, many=True)
        self._require("rate", 1e-6, 1)
        self._require("depth", 1, whole=True)
        if self.early_stopping is not None:
            self._require("early_stopping", 1, whole=True)

    def _fit(self, X: np.ndarray, y: np.ndarray, weights: np.ndarray | None) -> None:
        try:
            import xgboost
        except ImportError as error:
            raise ImportError('the xgb family needs: pip install "kcagg[xgboost]"') from error

        # XGBoost computes in float32, where a large offset, as of a timestamp, leaves no detail.
        self.centre_ = np.median(X, axis=0)
        X = X - self.centre_
        relative = np.ones(len(y)) if weights is None else weights / weights.mean()
        stops_early = self.early_stopping is not None and len(y) > 1
        rng = np.random.default_rng(self.random_state)
        parts = divide_rows(len(y), 0.8, rng) if stops_early else (np.arange(len(y)),)
        train, *held_out = (
            xgboost.DMatrix(X[rows], y[rows], weight=relative[rows], nthread=1) for rows in parts
        )
        history: dict = {}
        self.booster_ = xgboost.train(
            {"eta": self.rate, "max_depth": self.depth, "base_score": 0.0, "nthread": 1},
            train,
            int(np.max(self.trees)),
            evals=[(data, "held_out") for data in held_out],
            early_stopping_rounds=self.early_stopping if stops_early else None,
            evals_result=history,
            verbose_eval=False,
        )
        self.rounds_ = np.atleast_1d(self.trees).tolist()
        if stops_early:
            errors = history["held_out"]["rmse"]
            self.rounds_ = [1 + int(np.argmin(errors[:count])) for count in self.rounds_]

    def _predict(self, X: np.ndarray) -> np.ndarray:
        X = X - self.centre_
        return _staged(
            lambda start, stop: self.booster_.inplace_predict(X, iteration_range=(start, stop)),
            self.rounds_,
        )
