"""What the estimators share: scikit-learn's contracts, checks of input, and seeds."""

from __future__ import annotations

import math
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.exceptions import NotFittedError
from sklearn.utils import check_array, check_random_state
from sklearn.utils.validation import column_or_1d, validate_data

from kcagg.core.checks import is_count
from kcagg.core.distances import squared_norms
from kcagg.estimators.saving import SaveMixin

RandomState: TypeAlias = int | np.random.RandomState | np.random.Generator | None


class Training(NamedTuple):
    """An aggregator's checked training data."""

    predictions: np.ndarray
    y: np.ndarray
    sample_weight: np.ndarray | None
    groups: np.ndarray | None
    inputs: np.ndarray | None


class BaseRegressor(SaveMixin, RegressorMixin, BaseEstimator):
    """A regressor that is either wholly fitted or not fitted at all."""

    @contextmanager
    def _fitting(self, y: ArrayLike | None) -> Iterator[None]:
        """Forget any earlier fit, and forget this one too if it fails or is interrupted."""
        self._forget()
        if y is None:
            raise ValueError(
                f"{type(self).__name__} requires y to be passed, but the target y is None."
            )
        try:
            yield
        except BaseException:
            self._forget()
            raise

    def _forget(self) -> None:
        for name in [name for name in vars(self) if name[-1] == "_"] + [
            "_training",
            "_distribution",
        ]:
            self.__dict__.pop(name, None)

    def _require_fitted(self) -> None:
        # `check_is_fitted` builds the estimator's tags, which takes longer than a prediction.
        if not hasattr(self, "n_features_in_"):
            raise NotFittedError(f"This {type(self).__name__} is not fitted yet: call fit first.")


class BaseAggregator(BaseRegressor):
    """A regressor whose X is a matrix of predictions, one column for each machine."""

    # Whoever passes groups or inputs to a search or a pipeline means the aggregator to use them,
    # so under scikit-learn's metadata routing they are requested by default.
    __metadata_request__fit = {"groups": True, "inputs": True}
    __metadata_request__predict = {"inputs": True}
    __metadata_request__score = {"inputs": True}

    def score(
        self,
        X: ArrayLike,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        inputs: ArrayLike | None = None,
    ) -> float:
        """Return the coefficient of determination, R², of the predictions.

        Parameters
        ----------
        X : array-like of shape (rows, machines)
            The machines' predictions.
        y : array-like of shape (rows,)
            The true responses.
        sample_weight : array-like of shape (rows,), default=None
            The weight of each row in the score.
        inputs : array-like of shape (rows, columns), default=None
            The numeric features behind the predictions, if `fit` was given them.

        Returns
        -------
        float
            1 for perfect predictions, and 0 for those of the mean of `y`.
        """
        from sklearn.metrics import r2_score

        return float(r2_score(y, self.predict(X, inputs), sample_weight=sample_weight))

    def _check_training(
        self, X: Any, y: Any, sample_weight: Any, groups: Any, inputs: Any
    ) -> Training:
        predictions = self._check_predictions(X, reset=True)
        rows = len(predictions)
        self._input_names = getattr(inputs, "columns", None)
        inputs = _check_inputs(inputs, rows)
        self._input_count = None if inputs is None else inputs.shape[1]
        y, weights = check_target(y, rows), check_weights(sample_weight, rows)
        return Training(predictions, y, weights, check_groups(groups, rows), inputs)

    def _check_queries(self, X: Any, inputs: Any) -> tuple[np.ndarray, np.ndarray | None]:
        self._require_fitted()
        predictions = self._check_predictions(X, reset=False)
        names = getattr(inputs, "columns", None)
        if not (names is None or self._input_names is None or [*names] == [*self._input_names]):
            raise ValueError(f"inputs has columns {[*names]}; fit had {[*self._input_names]}.")
        if inputs is None and self._needs_inputs():
            raise ValueError(
                f"This {type(self).__name__} was fitted with inputs, so it needs them to predict: "
                "pass inputs=. For a search or a cross-validation to pass them, call "
                "sklearn.set_config(enable_metadata_routing=True) and leave scoring=None."
            )
        inputs = _check_inputs(inputs, len(predictions))
        if inputs is not None and self._input_count not in (None, inputs.shape[1]):
            raise ValueError(f"inputs has {inputs.shape[1]} columns; fit had {self._input_count}.")
        return predictions, inputs

    def _needs_inputs(self) -> bool:
        return self._input_count is not None

    def _check_predictions(self, X: Any, reset: bool) -> np.ndarray:
        # scikit-learn's checks cost as much as a small fit, and a plain matrix needs none of them.
        plain = _is_plain(X, 2) and not hasattr(self, "feature_names_in_")
        if plain and reset:
            self.n_features_in_ = X.shape[1]
        elif not (plain and X.shape[1] == self.n_features_in_):
            _reject_text(X)
            X = validate_data(self, X, reset=reset, dtype=np.float64, ensure_all_finite=False)
        require_finite(X, "The prediction", getattr(self, "feature_names_in_", None))
        return X


def check_target(y: Any, rows: int) -> np.ndarray:
    """Return the responses as a vector of finite floats."""
    if not _is_plain(y, 1):
        y = check_array(
            y, dtype=np.float64, ensure_2d=False, ensure_all_finite=False, input_name="y"
        )
        y = column_or_1d(y, warn=True)
    _require_length("y", y, rows)
    require_finite(y, "y")
    if 0 < (span := y.max() - y.min()) < 1e-140:  # Every squared error would round to zero.
        raise ValueError(f"y spans only {span:.3g}, too little to square: change its unit.")
    return y


def check_weights(sample_weight: Any, rows: int) -> np.ndarray | None:
    """Return the weights as a vector of floats that are not negative, nor all zero."""
    if sample_weight is None:
        return None
    weights = np.asarray(sample_weight, dtype=np.float64)
    weights = np.full(rows, weights) if weights.ndim == 0 else weights
    _require_length("sample_weight", weights, rows)
    require_finite(weights, "sample_weight")
    if weights.min() < 0:
        raise ValueError(f"sample_weight is {weights.min()} in row {weights.argmin()}: negative.")
    if not weights.any():
        raise ValueError("sample_weight is zero in every row.")
    return weights


def check_groups(groups: Any, rows: int) -> np.ndarray | None:
    """Return the groups as a vector that can be sorted."""
    if groups is None:
        return None
    groups = np.asarray(groups)
    _require_length("groups", groups, rows)
    return groups.astype(str) if groups.dtype == object else groups


def require_finite(values: np.ndarray, what: str, names: Any = None) -> None:
    """Name the first NaN or infinity by its row and, in a matrix, its column."""
    # One pass finds them all, since a value that is too large to square also spoils the sum.
    if math.isfinite(squared_norms(values.ravel(order="K")[None])[0]):
        return
    bad = np.argwhere(~(np.abs(values) < 1e140))
    row, *column = bad[0]
    value = values[tuple(bad[0])]
    where = f"row {row}"
    if column:
        where += f" of column {column[0] if names is None else repr(str(names[column[0]]))}"
    problem = "NaN" if np.isnan(value) else "infinity" if np.isinf(value) else f"{value}, too large"
    raise ValueError(f"{what} in {where} is {problem}.")


def seed_from(random_state: RandomState) -> int:
    """Return one integer from None, an integer, a RandomState or a Generator."""
    if is_count(random_state, 0):
        return int(random_state)  # type: ignore[arg-type]
    if isinstance(random_state, np.random.Generator):
        return int(random_state.integers(2**31 - 1))
    return int(check_random_state(random_state).randint(2**31 - 1))


def _is_plain(values: Any, ndim: int) -> bool:
    is_array = type(values) is np.ndarray and values.dtype == np.float64
    return is_array and values.ndim == ndim and values.size > 0


def _check_inputs(inputs: Any, rows: int) -> np.ndarray | None:
    if inputs is None:
        return None
    _reject_text(inputs)
    values = check_array(inputs, dtype=np.float64, ensure_all_finite=False, input_name="inputs")
    _require_length("inputs", values[:, 0], rows)
    require_finite(values, "The input", getattr(inputs, "columns", None))
    return values


def _reject_text(frame: Any) -> None:
    if not hasattr(frame, "select_dtypes"):
        return
    for name, column in frame.select_dtypes(exclude=["number", "bool"]).items():
        try:
            column.astype(float)
        except (TypeError, ValueError) as error:
            raise ValueError(f"Column {name!r} is not numeric: {error}.") from None


def _require_length(name: str, values: np.ndarray, rows: int) -> None:
    if values.shape != (rows,):
        raise ValueError(f"{name} has shape {values.shape}, but X has {rows} rows.")
