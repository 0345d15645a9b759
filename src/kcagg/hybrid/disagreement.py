"""Where a row lies: the blend's level, how each machine departs from it, and maybe the inputs."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from kcagg.core.ridge import principal_axes
from kcagg.features.warping import Warping, shorten_tails
from kcagg.hybrid.blend import Blend, machine_errors

_COMPONENTS = 200  # The linear correction takes this many.
_LEADING = 24  # The local correction takes the first of them.
_WHITENING = (
    0.5  # It lies between letting the first component decide and trusting the last as much.
)
_REACH = 1.5  # Components are clipped at this many times the training rows' extreme.


@dataclass(frozen=True)
class Disagreement:
    """Principal components of the blend and of each machine's departure from it.

    Each is measured in its own RMSE, so that a wild machine counts no more than a good one.
    """

    axes: np.ndarray  # They map predictions to components.
    centre: np.ndarray
    limits: np.ndarray
    gains: np.ndarray  # They give the level and the leading components about unit variance.
    warping: Warping | None

    @classmethod
    def fit(
        cls,
        blend: Blend,
        predictions: np.ndarray,
        y: np.ndarray,
        weights: np.ndarray,
        inputs: np.ndarray | None,
    ) -> Disagreement:
        """Fit to a `y` of about unit variance."""
        centre = np.average(predictions, axis=0, weights=weights)
        centred = predictions - centre
        table = np.column_stack([centred @ blend.shares, centred])
        errors = machine_errors(table, y - np.average(y, weights=weights), weights)
        table[:, 1:] -= table[:, :1]
        table *= np.sqrt(weights / weights.sum())[:, None]
        table /= errors
        variances, axes = principal_axes(table)
        kept = min(np.count_nonzero(variances > 1e-8 + 1e-12 * variances.sum()), _COMPONENTS)
        axes = axes[:, :kept] / errors[:, None]
        axes = axes[1:] + np.outer(blend.shares, axes[0] - axes[1:].sum(axis=0))
        limits = _REACH * np.abs(centred @ axes).max(axis=0)

        leading = np.sqrt(variances[: min(kept, _LEADING)])
        spreads = leading ** (1 - _WHITENING)
        gains = np.r_[1.0, spreads / leading * np.sqrt(len(spreads)) / np.linalg.norm(spreads)]
        return cls(axes, centre, limits, gains, None if inputs is None else Warping.fit(inputs))

    def components(self, predictions: np.ndarray) -> np.ndarray:
        """Return the components, clipped so that the corrections never extrapolate."""
        components = (predictions - self.centre) @ self.axes
        return np.minimum(np.maximum(components, -self.limits), self.limits)

    def points(
        self, level: np.ndarray, components: np.ndarray, inputs: np.ndarray | None
    ) -> np.ndarray:
        """Return the coordinates that the local correction sees."""
        points = np.concatenate([level[:, None], components[:, :_LEADING]], axis=1)
        points = shorten_tails(points * self.gains)
        if self.warping is None or inputs is None:
            return points
        return np.concatenate([points, self.warping.apply(inputs)], axis=1)
