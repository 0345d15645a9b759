"""The losses that the bandwidth can minimise."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

UserLoss = Callable[[np.ndarray, np.ndarray], np.ndarray | float]


class Loss(NamedTuple):
    """A loss and its derivative, as functions of the residual y - prediction."""

    value: Callable[[np.ndarray], np.ndarray]
    slope: Callable[[np.ndarray], np.ndarray] | None


def _huber(y: np.ndarray, delta: float | None, quantile: float) -> Loss:
    # A fixed default would mean something else in each unit of y.
    limit = delta or float(np.abs(y - np.median(y)).mean())

    def slope(residuals: np.ndarray) -> np.ndarray:
        return np.clip(residuals, -limit, limit)

    return Loss(lambda r: slope(r) * (r - slope(r) / 2), slope)


def _pinball(y: np.ndarray, delta: float | None, quantile: float) -> Loss:
    return Loss(lambda r: r * (quantile - (r < 0)), lambda r: quantile - (r < 0))


LOSSES: dict[str, Callable[[np.ndarray, float | None, float], Loss]] = {
    "mse": lambda *_: Loss(np.square, lambda r: 2 * r),
    "mae": lambda *_: Loss(np.abs, np.sign),
    "huber": _huber,
    "quantile": _pinball,
}


def make_loss(
    loss: str | UserLoss, y: np.ndarray, weighted: bool, delta: float | None, quantile: float
) -> Loss:
    """The loss on the validation responses `y`, for residuals of shape (candidates, rows).

    A user's `loss(y_true, y_pred)` returns one value per row or, without weights, their mean.
    """
    if not callable(loss):
        return LOSSES[loss](y, delta, quantile)

    def value(residuals: np.ndarray) -> np.ndarray:
        values = np.array([loss(y, y - row) for row in residuals], dtype=float)
        if values.ndim == 1 and not weighted:
            values = np.broadcast_to(values[:, None], residuals.shape)
        if values.shape != residuals.shape:
            raise ValueError(
                f"The loss {loss!r} must return one value per row (or, without sample_weight, "
                f"their mean); got shape {values.shape[1:]} for {len(y)} rows."
            )
        if np.isnan(values).any():
            raise ValueError(f"The loss {loss!r} returned NaN.")
        return values

    return Loss(value, None)
