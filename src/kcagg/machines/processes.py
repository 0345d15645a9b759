"""Gaussian processes that learn which features matter, and on what scale."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from kcagg.core.threads import using_threads
from kcagg.machines.family import Family

_SCREENING_STEPS = 40
_MIXED_FEATURES = 100  # A local process combines this many features at most.


@dataclass(kw_only=True)
class GaussianProcess(Family):
    """A sum of Matérn covariances over each feature's value and its rank.

    The covariance is learnt in `steps` steps on `batch` rows each, on the `features` features that
    matter most. With `oblique` it learns combinations of them.

    Past `exact_rows` rows, or twice that on a very wide table, each query gets an exact process on
    its `neighbours` nearest rows. Rows are then plenty, so even without `oblique` it learns
    combinations, though of the values alone.
    """

    name: str = "gp"
    log_skewed: bool = True
    detrend: bool = True
    oblique: bool = False
    features: int = 1024
    steps: int = 100
    batch: int = 160
    exact_rows: int = 3200
    neighbours: int = 72

    def _check(self) -> None:
        for key in ("features", "steps", "batch", "exact_rows", "neighbours"):
            self._require(key, 1, whole=True)

    @using_threads(1)
    def fit_beside(
        self, X: np.ndarray, y: np.ndarray, weights: np.ndarray | None, blocks: np.ndarray
    ) -> np.ndarray:
        """Learn the covariance without the last rows, and then condition on all the rows.

        `blocks` labels those last rows. Return the prediction of each from the rows outside its
        block, as one column.
        """
        train = slice(len(y) - len(blocks))
        own = None if weights is None else weights[train]
        self._learn(X[train], self._learn_units(X[train], y[train], own), own, len(y))
        held_out = self._condition(X, self._standardize(y), weights, blocks)
        self._smear(X[train], y[train], own)
        return self._restore(held_out[:, None])

    @using_threads(1)
    def extend(self, X: np.ndarray, y: np.ndarray, weights: np.ndarray | None) -> None:
        """Condition the fitted process on these rows instead, and keep its covariance."""
        self._condition(X, self._standardize(y), weights, None)

    def _fit(self, X: np.ndarray, y: np.ndarray, weights: np.ndarray | None) -> None:
        self._learn(X, y, weights, len(y))
        self._condition(X, y, weights, None)

    def _learn(self, X: np.ndarray, y: np.ndarray, weights: np.ndarray | None, rows: int) -> None:
        """Learn the covariance of a process that will be conditioned on this many `rows`."""
        from kcagg.features.warping import Warping
        from kcagg.gaussian_process.covariance import MEDIUM, ROUGH, SMOOTH
        from kcagg.gaussian_process.learning import learn_covariance

        self.unit_weight_ = 1.0 if weights is None else float(weights.mean())
        relative = np.ones(len(y)) if weights is None else weights / self.unit_weight_
        rng = np.random.default_rng(self.random_state)
        learn = partial(learn_covariance, y=y, weights=relative, rng=rng, batch=self.batch)
        warping = Warping.fit(X)
        if warping.gains.any():
            warping = warping.take(np.flatnonzero(warping.gains))
        # Near rows say little in very many dimensions, so a wide table stays exact for longer.
        is_wide = min(len(warping.features), self.features) > _MIXED_FEATURES
        self.exact_rows_ = self.exact_rows * (1 + is_wide)
        is_local = rows > self.exact_rows_
        most = min(self.features, _MIXED_FEATURES) if is_local else self.features
        if len(warping.features) > most:
            scales = learn(warping.apply(X), shapes=[MEDIUM], steps=_SCREENING_STEPS).scales[0]
            warping = warping.take(np.sort(np.argsort(-scales)[:most]))

        count, graded, shapes = len(warping.features), warping.graded, [SMOOTH, MEDIUM, ROUGH]
        if is_local and self.oblique:
            shapes = [MEDIUM, ROUGH]  # Among near rows, a smooth term adds little.
        elif is_local:
            shapes, graded = [MEDIUM, MEDIUM, ROUGH], graded[:0]
        shares = np.repeat([0.0, 1.0], [count, len(graded)])
        self.warping_ = warping.take(np.r_[np.arange(count), graded], shares)
        self.covariance_ = learn(
            self.warping_.apply(X),
            shapes=shapes,
            steps=min(self.steps, 10 + len(y) // 6),
            oblique=self.oblique or is_local,
            error_share=0.5 if is_local else 0.7,
        )

    def _condition(
        self, X: np.ndarray, y: np.ndarray, weights: np.ndarray | None, blocks: np.ndarray | None
    ) -> np.ndarray:
        from kcagg.gaussian_process.local import LocalPosterior, fit_local
        from kcagg.gaussian_process.regression import Posterior, fit_exact

        relative = np.ones(len(y)) if weights is None else weights / self.unit_weight_
        rows = self.covariance_, self.warping_.apply(X).astype(np.float32), y, relative
        self.posterior_: Posterior | LocalPosterior
        if len(y) <= self.exact_rows_:
            self.posterior_, held_out = fit_exact(*rows, blocks)
        else:
            self.posterior_, held_out = fit_local(*rows, self.neighbours, blocks)
        return held_out

    def _predict(self, X: np.ndarray) -> np.ndarray:
        return self.posterior_.predict(self.warping_.apply(X))[:, None]
