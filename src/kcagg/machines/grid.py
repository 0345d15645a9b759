"""Any importable regressor, fitted once for each point of a parameter grid."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import product
from pkgutil import resolve_name
from typing import Any, ClassVar

import numpy as np

from kcagg.machines.family import Family


@dataclass(kw_only=True)
class Grid(Family):
    """The class at the dotted path `estimator`, with fixed `params` and each point of `grid`."""

    estimator: str
    params: Mapping[str, Any] | None = None
    grid: Mapping[str, Sequence] | None = None

    standardizes: ClassVar[bool] = False  # Its parameters may be in the units of y.

    def labels(self) -> list[str]:
        return [
            "_".join(f"{key}={value}" for key, value in point.items()) for point in self._points()
        ]

    def _points(self) -> list[dict[str, Any]]:
        grid = dict(sorted((self.grid or {}).items()))
        return [dict(zip(grid, values, strict=True)) for values in product(*grid.values())]

    def _regressors(self) -> list:
        try:
            kind = resolve_name(self.estimator)
        except (ImportError, AttributeError, ValueError, TypeError) as error:
            raise ValueError(f"{self.name}: cannot import {self.estimator!r}: {error}") from error
        if not (isinstance(kind, type) and hasattr(kind, "fit") and hasattr(kind, "predict")):
            raise ValueError(f"{self.name}: {self.estimator!r} is not a regressor's class")
        try:
            return [kind(**{**(self.params or {}), **point}) for point in self._points()]
        except TypeError as error:
            raise ValueError(f"{self.name}: {error}") from error

    def _check(self) -> None:
        from kcagg.machines.regressors import require_regressor

        for key, values in (self.grid or {}).items():
            if isinstance(values, str) or not isinstance(values, Sequence) or not values:
                raise ValueError(f"{self.name}: the grid of {key} must be a list; got {values!r}")
        require_regressor(self.name, self._regressors()[0])

    def _fit(self, X: np.ndarray, y: np.ndarray, weights: np.ndarray | None) -> None:
        from kcagg.machines.regressors import fit_regressor, seeded_clone

        self.regressors_ = [
            fit_regressor(self.name, seeded_clone(regressor, self.random_state), X, y, weights)
            for regressor in self._regressors()
        ]

    def _predict(self, X: np.ndarray) -> np.ndarray:
        return np.column_stack([regressor.predict(X) for regressor in self.regressors_])
