"""Saving an estimator, and loading it again under any later release."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, clone


@dataclass(frozen=True)
class Training:
    """All that `fit` was given, which is enough to fit the same model again."""

    settings: dict[str, Any]
    seed: int
    X: Any
    y: ArrayLike
    sample_weight: ArrayLike | None
    groups: ArrayLike | None
    inputs: Any
    unread: Sequence[int]  # positions of the columns of X that nothing learns from


class SaveMixin:
    """Gives an estimator `save`. Its `fit` must end by calling `_keep_training`."""

    def _keep_training(
        self: BaseEstimator,
        X: Any,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        groups: ArrayLike | None = None,
        inputs: Any = None,
        *,
        seed: int,
        unread: Sequence[int] = (),
    ) -> None:
        # Everything is copied, since the caller may change it between `fit` and `save`.
        settings = {
            name: clone(value) if isinstance(value, BaseEstimator) else value
            for name, value in vars(self).items()
            if not (name.startswith("_") or name.endswith("_"))
        }
        X, y, sample_weight, groups, inputs = map(_copy, (X, y, sample_weight, groups, inputs))
        self._training = Training(settings, seed, X, y, sample_weight, groups, inputs, unread)


def _copy(values: Any) -> Any:
    if isinstance(values, np.ndarray):
        return values.copy(order="K")
    return values.copy() if hasattr(values, "copy") else values
