"""One fold's model: a blend, a linear correction of its residuals, a local one of what is left."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from kcagg.gaussian_process.covariance import MEDIUM
from kcagg.gaussian_process.learning import learn_covariance
from kcagg.gaussian_process.regression import Posterior, fit_posterior
from kcagg.hybrid.blend import Blend, fit_blend
from kcagg.hybrid.disagreement import View

_PENALTIES = np.logspace(2, -7, 28)  # in units of the largest eigenvalue
_STEPS, _BATCH, _CENTRES = 50, 160, 1250


@dataclass(frozen=True)
class Stages:
    blend: Blend
    inverse: np.ndarray  # of the ridge's normal matrix
    slopes: np.ndarray
    local: Posterior

    def predict(self, view: View) -> np.ndarray:
        """Three columns: the blend and its two corrections."""
        blend, linear = self.blend.predict(view.predictions), view.components @ self.slopes
        return np.column_stack([blend, linear, self.local.predict(view.points)])

    def influence(
        self, training: View, weights: np.ndarray, trust: np.ndarray
    ) -> Callable[[View], np.ndarray]:
        """A map from queries to ∂ prediction / ∂ y, with shares, penalty and covariance fixed."""
        weights = weights / weights.mean()
        local_influence = self.local.influence(training.points, weights)

        def of(queries: View) -> np.ndarray:
            local = trust[2] * local_influence(queries.points)
            by_slopes = trust[1] * queries.components - local @ training.components
            total = local + by_slopes @ self.inverse @ training.components.T * weights
            return total + np.outer(1 - total.sum(axis=1), weights / len(weights))  # the offset

        return of


def fit_stages(view: View, y: np.ndarray, weights: np.ndarray, rng: np.random.Generator) -> Stages:
    weights = weights / weights.mean()
    blend = fit_blend(view.predictions, y, weights)
    residuals = y - blend.predict(view.predictions)
    inverse = _ridge_inverse(view.components, residuals, weights)
    slopes = inverse @ ((residuals * weights) @ view.components)
    residuals = residuals - view.components @ slopes

    standard = residuals / max(np.sqrt(weights @ residuals**2 / len(y)), 1e-6)
    steps = min(_STEPS, 10 + len(y) // 8)
    covariance = learn_covariance(
        view.points, standard, weights, (MEDIUM,), rng, steps=steps, batch=_BATCH
    )
    local = fit_posterior(covariance, view.points, residuals, weights, _CENTRES, rng)
    return Stages(blend, inverse, slopes, local)


def _ridge_inverse(features: np.ndarray, y: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """(XᵀWX + λ)⁻¹, for the λ of least leave-one-out error."""
    roots = np.sqrt(weights)
    features, y = features * roots[:, None], y * roots
    variances, axes = np.linalg.eigh(features.T @ features)
    rotated = features @ axes
    filters = 1 / (variances[:, None] + _PENALTIES * variances.max(initial=1e-8))
    fitted = rotated @ ((y @ rotated)[:, None] * filters)
    # The blend's offset has leverage too, without which a fit through every row would look best.
    leverages = rotated**2 @ filters + (weights / len(y))[:, None]
    errors = (((y[:, None] - fitted) / np.maximum(1 - leverages, 1e-9)) ** 2).sum(axis=0)
    return axes * filters[:, errors.argmin()] @ axes.T
