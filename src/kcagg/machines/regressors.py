"""Treating any scikit-learn regressor or pipeline as a machine."""

import warnings
from typing import Any

import numpy as np
from sklearn import config_context, get_config
from sklearn.base import BaseEstimator, clone, is_classifier
from sklearn.compose import ColumnTransformer, TransformedTargetRegressor
from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.utils import get_tags
from sklearn.utils.metadata_routing import get_routing_for_object
from sklearn.utils.validation import has_fit_parameter

_NUMERIC_LIBRARIES = ("sklearn", "lightgbm", "xgboost", "kcagg")
_MOST_COPIES = 20  # Whole weights are applied by repeating rows, up to this mean count.
# These settings of scikit-learn, LightGBM and XGBoost point at columns, by name or by position.
_COLUMN_SETTINGS = {
    *("categorical_features", "categorical_feature", "categorical_column", "cat_feature"),
    *("monotonic_cst", "monotone_constraints", "interaction_cst", "interaction_constraints"),
    *("feature_types", "feature_weights", "feature_contri", "feature_name"),
}
_GENERAL_RULES = ("auto", "from_dtype", "pairwise", "no_interactions", "")  # They name no column.


def require_regressor(name: str, machine: Any) -> None:
    """Raise a ValueError unless `machine` is an instance that predicts numbers."""
    if isinstance(machine, type):
        raise ValueError(f"machine {name!r} is a class; pass an instance, {machine.__name__}()")
    # Until it is fitted, a StackingRegressor shows `predict` only on its class.
    if not all(hasattr(machine, m) or hasattr(type(machine), m) for m in ("fit", "predict")):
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

    That is so if any part of it is already fitted, points at columns, encodes or imputes them, or
    comes from a library that we do not know to want plain numbers.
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
            or points_at_columns(part)
        ):
            return True
    return False


def points_at_columns(regressor: Any) -> bool:
    """Tell whether a regressor has a setting, such as a constraint, for particular columns."""
    params = regressor.get_params(deep=False) if hasattr(regressor, "get_params") else {}
    values = (params[key] for key in _COLUMN_SETTINGS & params.keys())
    return any(not (v is None or (isinstance(v, str) and v in _GENERAL_RULES)) for v in values)


def is_search(estimator: Any) -> bool:
    """Recognise `GridSearchCV` and its kin, in scikit-learn and beyond, by their settings."""
    return all(hasattr(estimator, name) for name in ("estimator", "cv", "scoring", "refit"))


def fit_regressor(
    name: str, machine: Any, X: Any, y: np.ndarray, weights: np.ndarray | None, **metadata: Any
) -> Any:
    """Fit a regressor, giving it the weights in whichever way it can take them.

    Each item of `metadata`, such as `groups`, has a value for each row, and is passed on only if
    the regressor can use it.
    """
    if isinstance(machine, FrozenEstimator):
        return machine.fit(X, y)
    weights = None if _declines_weights(machine) else weights
    if weights is not None:
        metadata["sample_weight"] = weights
    if _asks_by_routing(machine, set(metadata)):
        machine.fit(X, y, **metadata)
        return machine
    if weights is not None and not takes_weights(machine):
        if (rows := rows_for_weights(weights)) is None:
            warnings.warn(f"machine {name!r} takes no sample_weight: fitted without", stacklevel=2)
        else:
            X, y = X.take(rows, axis=0), y[rows]
            metadata = {key: values[rows] for key, values in metadata.items()}
    arguments = {_argument(machine, key): values for key, values in metadata.items()}
    with config_context(enable_metadata_routing=False):
        machine.fit(X, y, **{key: values for key, values in arguments.items() if key})
    return machine


def takes_weights(machine: Any) -> bool:
    """Tell whether weights can reach the regressor that makes a machine's predictions."""
    return _argument(machine, "sample_weight") is not None


def rows_for_weights(weights: np.ndarray) -> np.ndarray | None:
    """Return each row as often as its weight says, or None if that cannot stand for the weights."""
    if (weights % 1 == 0).all() and weights.mean() <= _MOST_COPIES:
        return np.repeat(np.arange(len(weights)), weights.astype(int))
    return None


def _declines_weights(machine: Any) -> bool:
    """Tell whether the user has called `set_fit_request(sample_weight=False)` on the regressor."""
    if not get_config()["enable_metadata_routing"]:
        return False
    request = getattr(
        machine[-1] if isinstance(machine, Pipeline) else machine, "_metadata_request", None
    )
    return request is not None and request.fit.requests.get("sample_weight") is False


def _asks_by_routing(machine: Any, keys: set[str]) -> bool:
    """Tell whether the user has switched metadata routing on, and requested all of `keys`."""
    if not (keys and get_config()["enable_metadata_routing"]):
        return False
    try:
        return get_routing_for_object(machine).consumes("fit", keys) == keys
    except NotImplementedError:  # Some of scikit-learn's own estimators cannot route yet.
        return False


def _argument(machine: Any, key: str) -> str | None:
    """Return the keyword of `fit` that carries `key` to where it is used, if any does."""
    if isinstance(machine, Pipeline):
        step, final = machine.steps[-1]
        return (inner := _argument(final, key)) and f"{step}__{inner}"
    if isinstance(machine, TransformedTargetRegressor) and machine.regressor is not None:
        return _argument(machine.regressor, key)
    if is_search(machine):
        if key == "groups":  # A search keeps them for its splitter.
            return key if get_routing_for_object(machine.cv).consumes("split", [key]) else None
        return _argument(machine.estimator, key)
    if isinstance(getattr(machine, "estimators", None), list):  # It votes or stacks.
        parts = {_argument(part, key) for _, part in machine.estimators if part != "drop"}
        return key if key == "sample_weight" and parts == {key} else None
    return key if has_fit_parameter(machine, key) else None
