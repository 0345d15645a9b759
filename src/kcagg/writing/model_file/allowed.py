"""The classes and functions that a model file may name. Nothing else is imported or built."""

from collections.abc import Mapping
from importlib import import_module
from typing import Any

import numpy as np

# Their classes compute on the data that they are given, and do nothing else.
_SCIKIT_LEARN = """
    _loss base cluster compose covariance cross_decomposition decomposition dummy ensemble
    feature_extraction feature_selection gaussian_process impute isotonic kernel_approximation
    kernel_ridge linear_model manifold metrics model_selection neighbors neural_network pipeline
    preprocessing random_projection svm tree utils._bunch utils._metadata_requests
"""
_KCAGG = "core distribution estimators features gaussian_process hybrid machines resampling"
_PACKAGES = (
    *(f"sklearn.{name}." for name in _SCIKIT_LEARN.split()),
    *(f"kcagg.{name}." for name in _KCAGG.split()),
)
_OTHER_CLASSES = {
    "lightgbm.Booster",
    "lightgbm.LGBMRegressor",
    "scipy.spatial.KDTree",
    "xgboost.Booster",
    "xgboost.XGBRegressor",
    "xgboost.XGBRFRegressor",
}
_FUNCTION_MODULES = ("numpy", "scipy.special", "sklearn.feature_selection", "sklearn.metrics")
_NUMPY_FUNCTIONS = {"clip", "max", "mean", "median", "min", "nan_to_num", "ravel", "round", "sum"}
_BUILTIN_TYPES = {kind.__name__: kind for kind in (bool, float, int, object, str)}

LIBRARIES = ("lightgbm", "numpy", "pandas", "scipy", "sklearn", "xgboost")


class NotAllowedError(ValueError):
    """A model holds something that a model file cannot. `place` leads to it, outermost first."""

    def __init__(self, what: str) -> None:
        super().__init__(what)
        self.place: list[str] = []


def class_name(kind: type) -> str:
    """Return the shortest dotted path of an allowed class, which is its public one if any is."""
    parts = kind.__module__.split(".")
    for depth in range(1, len(parts) + 1):
        name = ".".join([*parts[:depth], kind.__name__])
        if _is_listed(name) and _find(name) is kind:
            return name
    raise NotAllowedError(f"the class {kind.__module__}.{kind.__qualname__}")


def named_class(name: str) -> type:
    """Return the allowed class at a dotted path."""
    kind = _find(name) if _is_listed(name) else None
    # A listed module also holds what it has imported, so the class's own home is checked too.
    if not isinstance(kind, type) or not (name in _OTHER_CLASSES or _is_listed(_home(kind))):
        raise NotAllowedError(f"the class {name}")
    return kind


def function_name(function: Any) -> str:
    """Return the public name of a pure numerical function, or of a type of number."""
    short = getattr(function, "__name__", "")
    if _BUILTIN_TYPES.get(short) is function:
        return short
    for name in (f"{module}.{short}" for module in _FUNCTION_MODULES):
        if _find(name) is function and _is_pure(name, function):
            return name
    raise NotAllowedError(f"the function {getattr(function, '__module__', '')}.{short}")


def named_function(name: str) -> Any:
    """Return what `function_name` gave this name to."""
    if name in _BUILTIN_TYPES:
        return _BUILTIN_TYPES[name]
    if name.rpartition(".")[0] in _FUNCTION_MODULES and _is_pure(name, _find(name)):
        return _find(name)
    raise NotAllowedError(f"the function {name}")


def check_settings(settings: Mapping[Any, Any]) -> None:
    """Refuse the few settings that make an allowed class import a module or read a file."""
    for key, value in settings.items():
        name = str(key).rpartition("__")[2]
        if name not in ("estimator", "memory", "input"):
            continue
        # A search lists several choices for one setting.
        for choice in value if isinstance(value, list | tuple | np.ndarray) else [value]:
            if not isinstance(choice, str) or choice in ("drop", "passthrough", "content"):
                continue
            if name != "estimator":
                raise NotAllowedError(f"the setting {name}={choice!r}, which reads other files")
            named_class(choice.replace(":", "."))


def _is_listed(name: str) -> bool:
    return name in _OTHER_CLASSES or (name.startswith(_PACKAGES) and ".tests." not in name)


def _is_pure(name: str, function: object) -> bool:
    module, _, short = name.rpartition(".")
    if isinstance(function, type):
        return function is np.ndarray or issubclass(function, np.generic)
    if module.startswith("sklearn"):
        return callable(function) and short in import_module(module).__all__
    return isinstance(function, np.ufunc) or (module == "numpy" and short in _NUMPY_FUNCTIONS)


def _home(kind: type) -> str:
    return f"{kind.__module__}.{kind.__name__}"


def _find(name: str) -> Any:
    module, _, short = name.rpartition(".")
    return getattr(import_module(module), short, None)
