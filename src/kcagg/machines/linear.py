"""Penalised linear models in glmnet's convention, one path per mix.

With standardised inputs, s the standard deviation of y, mix α and penalty λ, glmnet minimises

    mean((y − Xβ)²) / 2 + λ (α ‖β‖₁ + (1 − α) ‖β‖² / (2 s)),

which is the usual elastic net of y / s at the penalty λ / s. A penalty is thus in y's units.
"""

import warnings
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from kcagg.core.ridge import best_ridge, ridge_path
from kcagg.features.response import mean_and_scale
from kcagg.machines.family import Family, Numbers, labels_of

_PAPER_PENALTIES = tuple(np.geomspace(5e-5, 1, 100).tolist())
_TRIAL_PENALTIES = np.geomspace(1e-4, 1e2, 50)  # in standard deviations of y
_PENALTY_FOLDS = 10


def fit_paths(
    X: np.ndarray, y: np.ndarray, weights: np.ndarray | None, mixes: Numbers, penalties: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return the slopes (features × models) and intercepts of each mix at each penalty."""
    x_mean, x_scale = mean_and_scale(X, weights)
    y_mean = np.average(y, weights=weights)
    root = np.ones(len(y)) if weights is None else np.sqrt(weights / weights.mean())
    X, y = (X - x_mean) / x_scale * root[:, None], (y - y_mean) * root
    paths = [
        _sparse_path(X, y, mix, penalties) if mix else ridge_path(X, y, len(y) * penalties)
        for mix in np.atleast_1d(mixes)
    ]
    slopes = np.hstack(paths) / x_scale[:, None]
    return slopes, y_mean - x_mean @ slopes


def _sparse_path(X: np.ndarray, y: np.ndarray, mix: float, penalties: np.ndarray) -> np.ndarray:
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.linear_model import enet_path

    falling = np.argsort(-penalties)
    slopes = np.empty((X.shape[1], len(penalties)))
    with warnings.catch_warnings():
        # On collinear inputs the slopes keep drifting long after the predictions have settled.
        warnings.simplefilter("ignore", ConvergenceWarning)
        slopes[:, falling] = enet_path(X, y, l1_ratio=mix, alphas=penalties[falling], tol=1e-6)[1]
    return slopes


@dataclass(kw_only=True)
class ElasticNet(Family):
    """An elastic net for each of `mixes` (0 is ridge, 1 the lasso) and each of `penalties`."""

    name: str = "elas"
    mixes: Numbers = (0.0, 0.25, 0.5, 0.75, 1.0)
    penalties: Numbers = _PAPER_PENALTIES

    def labels(self) -> list[str]:
        penalties = labels_of(self.penalties)
        return [f"{mix}_{penalty}" for mix in labels_of(self.mixes) for penalty in penalties]

    def _check(self) -> None:
        self._require("mixes", 0, 1, many=True)
        self._require("penalties", 1e-12, many=True)

    def _fit(self, X: np.ndarray, y: np.ndarray, weights: np.ndarray | None) -> None:
        penalties = np.atleast_1d(self.penalties) / self.y_scale_
        self.slopes_, self.intercepts_ = fit_paths(X, y, weights, self.mixes, penalties)

    def _predict(self, X: np.ndarray) -> np.ndarray:
        return X @ self.slopes_ + self.intercepts_


@dataclass(kw_only=True)
class Lasso(Family):
    """A lasso for each of `penalties`; without them, one whose penalty is cross-validated."""

    name: str = "lasso"
    penalties: Numbers | None = None

    mix: ClassVar[float] = 1.0

    def labels(self) -> list[str]:
        return [""] if self.penalties is None else labels_of(self.penalties)

    def _check(self) -> None:
        if self.penalties is not None:
            self._require("penalties", 1e-12, many=True)

    def _fit(self, X: np.ndarray, y: np.ndarray, weights: np.ndarray | None) -> None:
        if self.penalties is None:
            penalties = np.array([self._best_penalty(X, y, weights)])
        else:
            penalties = np.atleast_1d(self.penalties) / self.y_scale_
        self.penalties_ = penalties * self.y_scale_
        self.slopes_, self.intercepts_ = fit_paths(X, y, weights, self.mix, penalties)

    def _predict(self, X: np.ndarray) -> np.ndarray:
        return X @ self.slopes_ + self.intercepts_

    def _best_penalty(self, X: np.ndarray, y: np.ndarray, weights: np.ndarray | None) -> float:
        if len(y) < 2:
            return _TRIAL_PENALTIES[-1]
        weights = np.ones(len(y)) if weights is None else weights
        folds = np.random.default_rng(self.random_state).permutation(len(y)) % _PENALTY_FOLDS
        errors = np.zeros(len(_TRIAL_PENALTIES))
        for fold in np.unique(folds):
            train, test = folds != fold, folds == fold
            slopes, intercepts = fit_paths(
                X[train], y[train], weights[train], self.mix, _TRIAL_PENALTIES
            )
            errors += weights[test] @ (X[test] @ slopes + intercepts - y[test, None]) ** 2
        return _TRIAL_PENALTIES[errors.argmin()]


@dataclass(kw_only=True)
class Ridge(Lasso):
    """A ridge for each of `penalties`; without them, the one of least leave-one-out error."""

    name: str = "ridge"

    mix: ClassVar[float] = 0.0

    def _best_penalty(self, X: np.ndarray, y: np.ndarray, weights: np.ndarray | None) -> float:
        mean, scale = mean_and_scale(X, weights)
        return best_ridge((X - mean) / scale, y, weights).penalty / len(y)
