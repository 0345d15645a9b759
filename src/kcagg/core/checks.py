"""Checks of settings, with errors that quote the bad value."""

from collections.abc import Collection
from numbers import Integral, Real
from typing import Any

# The built-in types come first, since testing for an abstract class is slow.
_WHOLE, _REAL = (int, Integral), (float, int, Real)


def require(holds: bool, name: str, value: Any, expected: str) -> None:
    if not holds:
        raise ValueError(f"{name} must be {expected}; got {value!r}.")


def require_choice(name: str, value: Any, choices: Collection[str | None]) -> None:
    if not (isinstance(value, str | None) and value in choices):
        require(False, name, value, f"one of {', '.join(map(repr, choices))}")


def is_count(value: Any, least: int = 1) -> bool:
    return isinstance(value, _WHOLE) and not isinstance(value, bool) and int(value) >= least


def is_between(value: Any, low: float = 0.0, high: float = float("inf")) -> bool:
    """Whether `value` is a number strictly between the bounds."""
    return isinstance(value, _REAL) and not isinstance(value, bool) and low < float(value) < high
