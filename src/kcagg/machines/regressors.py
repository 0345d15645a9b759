"""Treating any scikit-learn regressor or pipeline as a machine."""

import warnings
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, clone, is_classifier
from sklearn.compose import ColumnTransformer, TransformedTargetRegressor
from sklearn.ensemble import StackingRegressor, VotingRegressor
from sklearn.frozen import FrozenEstimator
from sklearn.model_selection import GridSearchCV, RandomizedSearchCV
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.utils import get_tags
from sklearn.utils.validation import has_fit_parameter

_NUMERIC_LIBRARIES = ("sklearn", "lightgbm", "xgboost", "kcagg")
_MOST_COPIES = 20  # per row on average, when whole weights are applied by repeating rows


def require_regressor(name: str, machine: Any) -> None:
    """Raise a ValueError unless `machine` is an instance that predicts numbers."""
    if isinstance(machine, type):
        raise ValueError(f"machine {name!r} is a class; pass an instance, {machine.__name__}()")
    if not all(hasattr(machine, method) for method in ("fit", "predict")):
        raise ValueError(f"machine {name!r} needs fit and predict methods; got {machine!r}")
    if isinstance(machine, BaseEstimator) and is_classifier(machine):
        raise ValueError(f"machine {name!r} is a classifier, not a regressor")


def seeded_clone(machine: Any, seed: int | None) -> Any:
    """Return an unfitted copy in which every `random_state` left at None follows `seed`."""
    machine = clone(machine, safe=False)
    if isinstance(machine, FrozenEstimator) or not hasattr(machine, "get_params"):
        return machine
    rng = np.random.default_rng(seed)
    for key, value in machine.get_params().items():
        if key.rpartition("__")[2] == "random_state" and value is None:
            machine.set_params(**{key: int(rng.integers(2**31))})
    return machine


def reads_own_columns(machine: Any) -> bool:
    """Tell whether a machine should get the user's table as it is, rather than encoded.

    That is so if any part of it is already fitted, picks, encodes or imputes columns, or comes
    from a library that we do not know to want plain numbers.
    """
    params = machine.get_params() if hasattr(machine, "get_params") else {}
    for part in (machine, *params.values()):
        if isinstance(part, type) or not hasattr(part, "fit"):
            continue
        module = type(part).__module__
        if (
            isinstance(part, FrozenEstimator | ColumnTransformer | FunctionTransformer)
            or module.partition(".")[0] not in _NUMERIC_LIBRARIES
            or module.startswith("sklearn.impute")
            or (hasattr(part, "transform") and get_tags(part).input_tags.categorical)
            or not isinstance(getattr(part, "categorical_features", None), str | None)
        ):
            return True
    return False


def fit_regressor(
    name: str, machine: Any, X: Any, y: np.ndarray, weights: np.ndarray | None, **per_row: Any
) -> Any:
    """Fit a regressor, giving it the weights in whichever way it can take them."""
    if weights is None or isinstance(machine, FrozenEstimator):
        machine.fit(X, y, **per_row)
    elif key := _weight_argument(machine):
        machine.fit(X, y, **{key: weights}, **per_row)
    elif (weights % 1 == 0).all() and weights.mean() <= _MOST_COPIES:
        rows = np.repeat(np.arange(len(y)), weights.astype(int))
        repeated = {name: values[rows] for name, values in per_row.items()}
        machine.fit(X.take(rows, axis=0), y[rows], **repeated)
    else:
        warnings.warn(f"machine {name!r} takes no sample_weight: fitted without", stacklevel=2)
        machine.fit(X, y, **per_row)
    return machine


def _weight_argument(machine: Any) -> str | None:
    """Return the keyword of `fit` that carries weights to the final regressor, if any does."""
    if isinstance(machine, Pipeline):
        step, final = machine.steps[-1]
        return (key := _weight_argument(final)) and f"{step}__{key}"
    if isinstance(machine, TransformedTargetRegressor) and machine.regressor is not None:
        return _weight_argument(machine.regressor)
    if isinstance(machine, GridSearchCV | RandomizedSearchCV):
        return _weight_argument(machine.estimator)
    if isinstance(machine, VotingRegressor | StackingRegressor):
        parts = (_weight_argument(part) for _, part in machine.estimators if part != "drop")
        return "sample_weight" if set(parts) == {"sample_weight"} else None
    return "sample_weight" if has_fit_parameter(machine, "sample_weight") else None
