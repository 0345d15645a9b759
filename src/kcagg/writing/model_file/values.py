"""Python's, NumPy's and pandas' plain values as JSON, and back.

JSON's own values stand for themselves. Any other value is an object with one key, which names its
kind: the tuple `(1, 2)` is `{"tuple": [1, 2]}`. These kinds belong to the stable part of the file,
so one may be added, but none may change.
"""

import datetime as dt
import math
from collections.abc import Callable, Mapping
from decimal import Decimal
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from kcagg.writing.model_file import allowed
from kcagg.writing.model_file.allowed import NotAllowedError

Json: TypeAlias = Any


def _timestamp(text: str, zone: str | None) -> pd.Timestamp:
    return pd.Timestamp(text).tz_convert(zone) if zone else pd.Timestamp(text)


def _random_state(state: dict[str, Any]) -> np.random.RandomState:
    generator = np.random.RandomState()
    generator.set_state(state)
    return generator


# Each kind has its type, a function that takes a value apart, and one that puts it together again.
# A subclass comes before its base.
_KINDS: dict[str, tuple[Any, Callable[[Any], list], Callable[..., Any]]] = {
    "float": (float, lambda value: [repr(value)], float),
    "tuple": (tuple, list, lambda *items: items),
    "set": (set, list, lambda *items: set(items)),
    "frozenset": (frozenset, list, lambda *items: frozenset(items)),
    "range": (range, lambda value: [value.start, value.stop, value.step], range),
    "slice": (slice, lambda value: [value.start, value.stop, value.step], slice),
    "bytes": (bytes, lambda value: [value.hex()], bytes.fromhex),
    "decimal": (Decimal, lambda value: [str(value)], Decimal),
    "NA": (type(pd.NA), lambda _: [], lambda: pd.NA),
    "NaT": (type(pd.NaT), lambda _: [], lambda: pd.NaT),
    "timestamp": (
        dt.datetime,
        lambda value: [value.isoformat(), getattr(value.tzinfo, "key", None)],
        _timestamp,
    ),
    "date": (dt.date, lambda value: [value.isoformat()], dt.date.fromisoformat),
    "time": (dt.time, lambda value: [value.isoformat()], dt.time.fromisoformat),
    "duration": (dt.timedelta, lambda value: [pd.Timedelta(value).isoformat()], pd.Timedelta),
    "period": (pd.Period, lambda value: [str(value), value.freqstr], pd.Period),
    "interval": (pd.Interval, lambda value: [value.left, value.right, value.closed], pd.Interval),
    "dtype": (np.dtype, lambda value: [value.str], np.dtype),
    "random_state": (
        np.random.RandomState,
        lambda value: [value.get_state(legacy=False)],
        _random_state,
    ),
}


class Encoder:
    """Turns values into JSON. A subclass adds its own kinds in `encode_other`."""

    def encode(self, value: Any) -> Json:
        if isinstance(value, np.datetime64 | np.timedelta64):
            value = pd.Series([value]).iloc[0]
        elif isinstance(value, np.generic):
            value = value.item()
        kind = type(value)
        if value is None or kind in (bool, int, str) or (kind is float and math.isfinite(value)):
            return value
        if kind is list:
            return [self.encode(item) for item in value]
        if kind is tuple and len(value) > 1 and isinstance(value[0], str):  # A named step.
            return {"tuple": [value[0], *self.encode_entry(value[0], list(value[1:]))]}
        if kind is dict:
            return self.encode_mapping(value)
        return self.encode_other(value)

    def encode_entry(self, key: object, value: Any) -> Json:
        """Encode a named value, so that a refusal can say where it happened."""
        try:
            return self.encode(value)
        except NotAllowedError as error:
            error.place.insert(0, str(key))
            raise

    def encode_mapping(self, mapping: Mapping) -> Json:
        return {"dict": [[self.encode(k), self.encode_entry(k, v)] for k, v in mapping.items()]}

    def encode_other(self, value: Any) -> Json:
        for name, (kind, take_apart, _) in _KINDS.items():
            if isinstance(value, kind):
                return {name: self.encode(take_apart(value))}
        if isinstance(value, Mapping):
            return self.encode_mapping(value)
        if isinstance(value, np.ndarray | pd.Index | pd.Series):
            array = np.asarray(value)
            items = array.ravel().tolist()
            items = items if array.dtype.kind in "biu" else self.encode(items)
            return {"array": [items, array.dtype.str, list(array.shape)]}
        if callable(value) and hasattr(value, "__name__"):
            return {"function": allowed.function_name(value)}
        if type(value).__module__.startswith("scipy.stats") and hasattr(value, "dist"):
            return {"distribution": self.encode([value.dist.name, value.args, value.kwds])}
        raise NotAllowedError(f"the class {type(value).__module__}.{type(value).__qualname__}")


class Decoder:
    """Turns an `Encoder`'s JSON back into values."""

    def decode(self, node: Json) -> Any:
        if isinstance(node, list):
            return [self.decode(item) for item in node]
        if not isinstance(node, dict):
            return node
        [(kind, content)] = node.items()
        return self.decode_kind(kind, content)

    def decode_kind(self, kind: str, content: Json) -> Any:
        if kind == "dict":
            return dict(self.decode(content))
        if kind == "array":
            items, dtype, shape = content
            if np.dtype(dtype).kind == "O":
                return np.fromiter(self.decode(items), object).reshape(shape)
            is_plain = np.dtype(dtype).kind in "biu"
            return np.array(items if is_plain else self.decode(items), dtype).reshape(shape)
        if kind == "function":
            return allowed.named_function(content)
        if kind == "distribution":
            return _distribution(*self.decode(content))
        return _KINDS[kind][2](*self.decode(content))


def _distribution(name: str, arguments: tuple, keywords: dict[str, Any]) -> Any:
    from scipy import stats

    family = getattr(stats, name, None)
    if not isinstance(family, stats.rv_continuous | stats.rv_discrete):
        raise NotAllowedError(f"the distribution {name}")
    return family(*arguments, **keywords)
