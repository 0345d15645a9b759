"""Where a row lies: the blend's level, how each machine departs from it, and maybe the inputs."""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from kcagg.core.threads import using_threads
from kcagg.features.warping import Warping, shorten_tails
from kcagg.hybrid.blend import Blend, fit_blend

_COMPONENTS = 200  # for the linear correction
_LEADING = 24  # of which the local correction takes the first
_WHITENING = 0.5  # between letting the first component decide and trusting the last as much
_REACH = 1.5  # times the training rows' extreme, where components are clipped
_LEAST_ERROR = 1e-4  # of y's deviation: a perfect machine must not turn rounding into a signal


class View(NamedTuple):
    """The same rows as each of the three stages sees them."""

    predictions: np.ndarray
    components: np.ndarray
    points: np.ndarray

    def take(self, rows: np.ndarray) -> View:
        return View(*(part[rows] for part in self))


@dataclass(frozen=True)
class Disagreement:
    """Principal components of the blend and of each machine's departure from it.

    Each is measured in its own RMSE, so that a wild machine counts no more than a good one.
    """

    blend: Blend
    axes: np.ndarray  # maps predictions to components
    centre: np.ndarray
    limits: np.ndarray
    gains: np.ndarray  # from the level and the leading components to points of about unit variance
    warping: Warping | None

    @classmethod
    def fit(
        cls, predictions: np.ndarray, y: np.ndarray, weights: np.ndarray, inputs: np.ndarray | None
    ) -> Disagreement:
        """`y` has mean 0 and variance 1, or is constant."""
        blend = fit_blend(predictions, y, weights)
        centre = np.average(predictions, axis=0, weights=weights)
        roots = np.sqrt(weights / weights.sum())[:, None]
        centred = predictions - centre
        table = np.column_stack([centred @ blend.shares, centred]) * roots
        errors = np.maximum(np.linalg.norm(table - y[:, None] * roots, axis=0), _LEAST_ERROR)
        table[:, 1:] -= table[:, :1]
        deviations, axes = _principal_axes(table / errors)
        axes /= errors[:, None]
        axes = axes[1:] + np.outer(blend.shares, axes[0] - axes[1:].sum(axis=0))
        limits = _REACH * np.abs(centred @ axes).max(axis=0)

        leading = deviations[:_LEADING]
        spreads = leading ** (1 - _WHITENING)
        gains = np.r_[1.0, spreads / leading * np.sqrt(len(spreads)) / np.linalg.norm(spreads)]
        warping = None if inputs is None else Warping.fit(inputs)
        return cls(blend, axes, centre, limits, gains, warping)

    @using_threads(1)
    def view(self, predictions: np.ndarray, inputs: np.ndarray | None) -> View:
        # The blend extrapolates; a correction learned on small disagreements must not.
        components = np.clip((predictions - self.centre) @ self.axes, -self.limits, self.limits)
        points = np.column_stack([self.blend.predict(predictions), components[:, :_LEADING]])
        points = shorten_tails(points * self.gains)
        if self.warping is not None:
            if inputs is None:
                raise ValueError("The aggregator was fitted with inputs: pass inputs=.")
            points = np.hstack([points, self.warping.blended(inputs)])
        return View(predictions, components, points)


def _principal_axes(table: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The leading singular values and right vectors, by way of the smaller Gram matrix."""
    wide = table.shape[1] > len(table)
    variances, vectors = np.linalg.eigh(table @ table.T if wide else table.T @ table)
    kept = np.flatnonzero(variances > 1e-8 + 1e-12 * variances[-1])[::-1][:_COMPONENTS]
    deviations, vectors = np.sqrt(variances[kept]), vectors[:, kept]
    return deviations, table.T @ vectors / deviations if wide else vectors
