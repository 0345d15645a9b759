"""Gaussian processes that learn which features matter, and on what scale."""

from dataclasses import dataclass

import numpy as np

from kcagg.features.warping import Warping
from kcagg.gaussian_process.covariance import MEDIUM, ROUGH, SMOOTH
from kcagg.gaussian_process.learning import learn_covariance
from kcagg.gaussian_process.regression import fit_posterior
from kcagg.machines.family import Family

_ROWS_PER_DIRECTION = 4  # fewer rows than this for each entry of the mixing would overfit it


@dataclass(kw_only=True)
class GaussianProcess(Family):
    """A sum of Matérn covariances, learned in `steps` steps on `batch` rows each.

    By default the length scales choose between each feature's value and its rank. With `oblique`
    the smoothest term learns combinations of features instead. Past twice `centres` rows, the
    posterior is Nyström's.
    """

    name: str = "gp"
    oblique: bool = False
    steps: int = 100
    batch: int = 192
    centres: int = 2500

    def _check(self) -> None:
        for key in ("steps", "batch", "centres"):
            self._require(key, 1, whole=True)

    def _fit(self, X: np.ndarray, y: np.ndarray, weights: np.ndarray | None) -> None:
        rng = np.random.default_rng(self.random_state)
        weights = np.ones(len(y)) if weights is None else weights / weights.mean()
        self.warping_ = Warping.fit(X)
        points = self._points(X)
        covariance = learn_covariance(
            points,
            y,
            weights,
            (SMOOTH, ROUGH) if self.oblique else (SMOOTH, MEDIUM, ROUGH),
            rng,
            steps=min(self.steps, 10 + len(y) // 8),
            batch=self.batch,
            oblique=self.oblique and len(y) >= _ROWS_PER_DIRECTION * X.shape[1] ** 2,
        )
        self.posterior_ = fit_posterior(covariance, points, y, weights, self.centres, rng)

    def _predict(self, X: np.ndarray) -> np.ndarray:
        return self.posterior_.predict(self._points(X))[:, None]

    def _points(self, X: np.ndarray) -> np.ndarray:
        return self.warping_.blended(X) if self.oblique else self.warping_.both(X)
