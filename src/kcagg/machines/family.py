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
from kcagg.features.response import Logarithm, mean_and_scale

Counts = int | Sequence[int]
Numbers = float | Sequence[float]

PAPER_TREES = range(18, 316, 3)
_SMEARING_ROWS = 1500


@dataclass(kw_only=True)
class Family:
    """Base class. A family declares its settings as fields, then `labels`, `_fit` and `_predict`.

    `_fit` receives a standardised response, so that libraries that compute in float32 or stop at
    an absolute tolerance behave alike in any unit.

    Parameters
    ----------
    name : str
        What its machines' names start with.
    random_state : int, default=None
        Seeds the fit.
    log_skewed : bool, default=False
        If the response is skewed and never negative, as prices and counts are, learn its logarithm.
        Predictions are then scaled back so that they still estimate the mean.
    detrend : bool, default=False
        Inside `ConsensusRegressor`, learn what is left after any steady trend in time. The trend is
        added back, so that it goes on after the last date.
    """

    name: str
    random_state: int | None = None
    log_skewed: bool = False
    detrend: bool = False

    standardizes: ClassVar[bool] = True

    def __post_init__(self) -> None:
        self._validate()

    def labels(self) -> list[str]:
        """Return what tells each machine from the others of the family.

        Returns
        -------
        list of str
            One label for each machine. It is empty if the family has just one.
        """
        return [""]

    def machine_names(self) -> list[str]:
        """Return the name of each column of `predict`.

        Returns
        -------
        list of str
            The family's name, joined to each label.
        """
        return [f"{self.name}_{label}" if label else self.name for label in self.labels()]

    @using_threads(1)
    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Fit every machine of the family.

        Parameters
        ----------
        X : array-like of shape (rows, features)
            Finite numbers, such as `make_encoder` gives.
        y : array-like of shape (rows,)
            The responses.
        sample_weight : array-like of shape (rows,), default=None
            The weight of each row.

        Returns
        -------
        Family
            The fitted family.
        """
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
        self._fit(X, self._learn_units(X, y, weights), weights)
        self._smear(X, y, weights)
        return self

    @using_threads(1)
    def predict(self, X: ArrayLike) -> np.ndarray:
        """Return each machine's predictions.

        Parameters
        ----------
        X : array-like of shape (rows, features)
            Finite numbers, in the columns that `fit` had.

        Returns
        -------
        ndarray of shape (rows, machines)
            The columns are in the order of `machine_names`.
        """
        X = self._features(X)
        if X.shape[1] != self.n_features_in_:
            raise ValueError(
                f"{self.name} was fitted on {self.n_features_in_} features, got {X.shape[1]}"
            )
        return self._restore(self._predict(X))

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """Return the settings.

        Parameters
        ----------
        deep : bool, default=True
            It has no effect, and is here for scikit-learn.

        Returns
        -------
        dict
            The settings by name.
        """
        return {field.name: getattr(self, field.name) for field in fields(self)}

    def set_params(self, **settings: Any) -> Self:
        """Change some settings.

        Parameters
        ----------
        **settings : dict
            Any that `get_params` lists.

        Returns
        -------
        Family
            This family.
        """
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

    def _learn_units(self, X: np.ndarray, y: np.ndarray, weights: np.ndarray | None) -> np.ndarray:
        """Decide what `_fit` is to learn in place of `y`, and return that."""
        self.n_features_in_ = X.shape[1]
        self.logarithm_ = Logarithm.if_skewed(y, weights) if self.log_skewed else None
        learnt = y if self.logarithm_ is None else self.logarithm_.apply(y)
        mean, scale = mean_and_scale(learnt, weights) if self.standardizes else (0, 1)
        self.y_mean_, self.y_scale_ = float(mean), float(scale)
        return self._standardize(y)

    def _smear(self, X: np.ndarray, y: np.ndarray, weights: np.ndarray | None) -> None:
        """Measure how much the mean exceeds the exponential of a predicted logarithm."""
        if self.logarithm_ is not None:
            rows = slice(None, None, 1 + len(y) // _SMEARING_ROWS)
            errors = self.y_scale_ * (self._standardize(y[rows])[:, None] - self._predict(X[rows]))
            weights = None if weights is None else weights[rows]
            self.logarithm_ = self.logarithm_.smeared(errors, weights)

    def _standardize(self, y: np.ndarray) -> np.ndarray:
        learnt = y if self.logarithm_ is None else self.logarithm_.apply(y)
        return (learnt - self.y_mean_) / self.y_scale_

    def _restore(self, standard: np.ndarray) -> np.ndarray:
        learnt = self.y_mean_ + self.y_scale_ * np.asarray(standard, dtype=float)
        return learnt if self.logarithm_ is None else self.logarithm_.invert(learnt)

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


def require_distinct(names: Sequence[str]) -> None:
    """Raise a ValueError if two machines share a name."""
    for name, count in Counter(names).items():
        if count > 1:
            raise ValueError(f"{count} machines are named {name!r}; each needs a name of its own")
