"""An estimator's settings, by the names that its user gave them.

The settings must mean the same to every later release, so they never mention where a class of
kcagg lives. A family goes by its name in `FAMILIES`, and another library's estimator by its public
path. Of these, only the settings that differ from their defaults are kept, so that a library may
retire a setting that the user never touched.
"""

import inspect
from collections.abc import Iterator, Mapping
from typing import Any

from sklearn.base import BaseEstimator
from sklearn.frozen import FrozenEstimator

import kcagg
from kcagg.machines import FAMILIES, Family, make_encoder, make_family
from kcagg.machines.grid import Grid
from kcagg.resampling.splits import Splits, from_pairs
from kcagg.writing.model_file import allowed
from kcagg.writing.model_file.allowed import NotAllowedError
from kcagg.writing.model_file.values import Decoder, Encoder, Json

ESTIMATORS = ("ConsensusRegressor", "HybridAggregator", "KernelAggregator")
_HELPERS = ("sklearn.model_selection.", "sklearn.gaussian_process.kernels.", "sklearn.compose.")


def encode_settings(kind: type, settings: Mapping[str, Any]) -> Json:
    """Return the JSON of one of kcagg's estimators with these settings."""
    if kind.__name__ not in ESTIMATORS or kind is not getattr(kcagg, kind.__name__):
        raise NotAllowedError(f"the class {kind.__module__}.{kind.__qualname__}")
    return {"kcagg": [kind.__name__, _SettingsEncoder().encode_mapping(settings)]}


def decode_settings(node: Json) -> Any:
    """Return the unfitted estimator that `encode_settings` described."""
    return _SettingsDecoder().decode_kind("kcagg", node["kcagg"])


class _SettingsEncoder(Encoder):
    def encode_mapping(self, mapping: Mapping) -> Json:
        allowed.check_settings(mapping)
        return super().encode_mapping(mapping)

    def encode_other(self, value: Any) -> Json:
        kind = type(value)
        if isinstance(value, FrozenEstimator):
            raise NotAllowedError("a frozen estimator, which a later release could not fit again")
        if isinstance(value, Iterator):
            raise NotAllowedError("an iterator, which fitting has used up; pass a list instead")
        if isinstance(value, Family):
            return {"family": [_family_name(kind), self._changed_settings(value)]}
        if isinstance(value, Splits):
            return {"splits": self.encode([list(value), value.units, value.grouped, value.times])}
        if kind.__name__ in ESTIMATORS:
            return encode_settings(kind, value.get_params(deep=False))
        if kind is type(make_encoder()):
            return {"encoder": value.scale}
        if kind.__module__ == "sklearn.metrics._scorer" and hasattr(value, "_score_func"):
            return {"scorer": self.encode([value._score_func, value._sign > 0, value._kwargs])}
        if kind.__module__.startswith(("sklearn.", "lightgbm.", "xgboost.")):
            name = allowed.class_name(kind)
            _require_buildable(name, kind)
            output = getattr(value, "_sklearn_output_config", {}).get("transform")
            return {"estimator": [name, self._changed_settings(value), output]}
        return super().encode_other(value)

    def _changed_settings(self, estimator: Any) -> Json:
        defaults = {
            name: parameter.default
            for base in reversed(type(estimator).__mro__[:-1])
            for name, parameter in inspect.signature(
                vars(base).get("__init__", id)
            ).parameters.items()
        }
        settings = _settings_of(estimator)
        settings.pop("memory", None)  # A pipeline's cache changes no result.
        return self.encode_mapping(
            {
                name: value
                for name, value in settings.items()
                if name not in defaults or not _is_same(value, defaults[name])
            }
        )


class _SettingsDecoder(Decoder):
    def decode_kind(self, kind: str, content: Json) -> Any:
        if kind == "kcagg":
            name, settings = self.decode(content)
            return getattr(kcagg, ESTIMATORS[ESTIMATORS.index(name)])(**settings)
        if kind == "family":
            name, settings = self.decode(content)
            return make_family(name, settings)
        if kind == "splits":
            return from_pairs(*self.decode(content))
        if kind == "encoder":
            return make_encoder(content)
        if kind == "scorer":
            from sklearn.metrics import make_scorer

            function, greater, keywords = self.decode(content)
            return make_scorer(
                function, response_method="predict", greater_is_better=greater, **keywords
            )
        if kind == "estimator":
            name, settings, output = self.decode(content)
            _require_buildable(name, allowed.named_class(name))
            estimator = allowed.named_class(name)(**settings)
            return estimator.set_output(transform=output) if output else estimator
        value = super().decode_kind(kind, content)
        if kind == "dict":
            allowed.check_settings(value)
        return value


def _family_name(kind: type) -> str:
    for name, family in {**FAMILIES, "grid": Grid}.items():
        if family is kind:
            return name
    raise NotAllowedError(f"the class {kind.__module__}.{kind.__qualname__}")


def _require_buildable(name: str, kind: type) -> None:
    """Allow estimators, splitters, kernels and column selectors, under their public names."""
    is_public = "._" not in name and not name.startswith("kcagg.")
    if not (is_public and (issubclass(kind, BaseEstimator) or name.startswith(_HELPERS))):
        raise NotAllowedError(f"the class {name}")


def _settings_of(estimator: Any) -> dict[str, Any]:
    if hasattr(estimator, "get_params"):
        return dict(estimator.get_params(deep=False))
    # A splitter has no `get_params`, and a repeated one keeps some of its settings in `cvargs`.
    attributes = vars(estimator) | getattr(estimator, "cvargs", {})
    return {name: attributes[name] for name in inspect.signature(type(estimator)).parameters}


def _is_same(value: Any, default: Any) -> bool:
    is_simple = isinstance(value, bool | int | float | str | tuple | range)
    return value is default or (is_simple and repr(value) == repr(default))
