"""What every family of machines shares.

A family is a set of regressors that differ by a hyperparameter and, wherever the mathematics
allows, come from a single fit. It follows scikit-learn's protocol, so `clone` works, without
importing scikit-learn, which takes longer than most families take to fit.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike

from kcagg.core.threads import using_threads

Counts = int | Sequence[int]
Numbers = float | Sequence[float]

PAPER_TREES = range(18, 316, 3)


@dataclass(kw_only=True)
class Family:
    """Base class. A family declares its settings as fields, then `labels`, `_fit` and `_predict`.

    `_fit` receives a standardised response, so that libraries that compute in float32 or stop at
    an absolute tolerance behave alike in any unit.
    """

    name: str
    random_state: int | None = None

    standardizes: ClassVar[bool] = True

    def __post_init__(self) -> None:
        self._validate()

    def labels(self) -> list[str]:
        """Return what tells each machine from the others of the family."""
        return [""]

    def machine_names(self) -> list[str]:
        """Return the name of each column of `predict`."""
        return [f"{self.name}_{label}" if label else self.name for label in self.labels()]

    @using_threads(1)
    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Fit every machine of the family on finite, numeric features."""
        self._validate()
        X, y = self._features(X), np.asarray(y, dtype=float)
        if y.shape != (len(X),) or not len(y) or not np.isfinite(y).all():
            raise ValueError(f"{self.name}: y must hold one finite number for each of X's rows")
        weights = None
        if sample_weight is not None:
            weights = np.asarray(sample_weight, dtype=float)
            if weights.shape != y.shape or not (weights >= 0).all() or not weights.any():
                raise ValueError(f"{self.name}: sample_weight must be one weight >= 0 per row")
            X, y, weights = X[weights > 0], y[weights > 0], weights[weights > 0]
        self.n_features_in_ = X.shape[1]
        mean, scale = mean_and_scale(y, weights) if self.standardizes else (0, 1)
        self.y_mean_, self.y_scale_ = float(mean), float(scale)
        self._fit(X, (y - self.y_mean_) / self.y_scale_, weights)
        return self

    @using_threads(1)
    def predict(self, X: ArrayLike) -> np.ndarray:
        """Return one column of predictions per machine."""
        X = self._features(X)
        if X.shape[1] != self.n_features_in_:
            raise ValueError(
                f"{self.name} was fitted on {self.n_features_in_} features, got {X.shape[1]}"
            )
        return self.y_mean_ + self.y_scale_ * np.asarray(self._predict(X), dtype=float)

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """Return the settings."""
        return {field.name: getattr(self, field.name) for field in fields(self)}

    def set_params(self, **settings: Any) -> Self:
        """Change some settings."""
        known = self.get_params()
        for key, value in settings.items():
            if key not in known:
                raise ValueError(f"{self.name} has no setting {key!r}; it has {', '.join(known)}")
            setattr(self, key, value)
        self._validate()
        return self

    def _check(self) -> None:
        """Raise a ValueError for a bad setting."""

    def _fit(self, X: np.ndarray, y: np.ndarray, weights: np.ndarray | None) -> None:
        raise NotImplementedError

    def _predict(self, X: np.ndarray) -> np.ndarray:
        raise NotImplementedError

    def _validate(self) -> None:
        self._check()
        require_distinct(self.machine_names())

    def _require(
        self, key: str, low: float, high: float = np.inf, *, whole: bool = False, many: bool = False
    ) -> None:
        """Check that a setting is a number in [low, high], or a list of them if `many`."""
        value = getattr(self, key)
        values = np.asarray(value)
        if not (
            values.dtype.kind in ("iu" if whole else "iuf")
            and values.size
            and values.ndim <= many
            and (np.isfinite(values) & (values >= low) & (values <= high)).all()
        ):
            kind = "a whole number" if whole else "a number"
            limits = f"from {low:g} to {high:g}" if high < np.inf else f"of at least {low:g}"
            plural = ", or a list of them" if many else ""
            raise ValueError(f"{self.name}: {key} must be {kind} {limits}{plural}; got {value!r}")

    def _features(self, X: ArrayLike) -> np.ndarray:
        X = np.ascontiguousarray(X, dtype=float)
        if X.ndim != 2 or not X.shape[1] or not np.isfinite(X).all():
            raise ValueError(f"{self.name}: X must be a matrix of finite numbers; see make_encoder")
        return X


def labels_of(values: Numbers) -> list[str]:
    """Write one number, or each of several, for use in a machine's name."""
    return [f"{value:g}" for value in np.atleast_1d(values)]


def mean_and_scale(values: np.ndarray, weights: np.ndarray | None) -> tuple[Any, Any]:
    """Return the weighted mean and standard deviation of each column; a constant has scale 1."""
    # Measured from the first row, a constant column is exactly zero whatever its value.
    mean = values[0] + np.average(values - values[0], axis=0, weights=weights)
    scale = np.sqrt(np.average((values - mean) ** 2, axis=0, weights=weights))
    return mean, np.where(scale > 0, scale, 1.0)


def require_distinct(names: Sequence[str]) -> None:
    """Raise a ValueError if two machines share a name."""
    for name, count in Counter(names).items():
        if count > 1:
            raise ValueError(f"{count} machines are named {name!r}; each needs a name of its own")
