"""How the inner loops are compiled, and the bit tricks that let them vectorise."""

import math
import zlib
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

import numba
import numpy as np
from numba.extending import is_jitted, overload

# Not fastmath=True: that would assume there are no infinities, and they mark hidden pairs.
_FAST_MATH = {"contract", "reassoc", "nsz"}


def compiled(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile a loop whose sums may be reordered, so that they vectorise."""
    return _compile(function, fastmath=_FAST_MATH)


def compiled_in_order(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile a loop whose arithmetic must be done exactly as written."""
    return _compile(function, fastmath=False)


def _compile(function: Callable[..., Any], fastmath: set[str] | bool) -> Callable[..., Any]:
    # Numba renews a cached loop only when the loop's own file changes. It files the loop under
    # its name, so a checksum in the name renews it when a file that it calls into changes too.
    stamps = [_checksum(__file__)]
    for name in function.__code__.co_names:
        callee: Any = function.__globals__.get(name)
        if is_jitted(callee):
            stamps += [callee.py_func.__qualname__, _checksum(callee.py_func.__code__.co_filename)]
    function.__qualname__ += f"_{zlib.crc32(''.join(stamps).encode()):08x}"
    options: dict[str, Any] = {"nogil": True, "error_model": "numpy", "fastmath": fastmath}
    try:
        return numba.njit(cache=True, **options)(function)
    except RuntimeError:  # No folder can be written to, so each process compiles for itself.
        return numba.njit(**options)(function)


@cache
def _checksum(path: str) -> str:
    return str(zlib.crc32(Path(path).read_bytes())) if Path(path).is_file() else ""


def float_types(x: Any) -> tuple[Any, Any]:
    """The float and the integer type that are as wide as the numba type `x`."""
    return (np.float32, np.int32) if x.bitwidth == 32 else (np.float64, np.int64)


def to_bits(x: Any) -> Any:
    """A float's bits as an integer. Floats that are not negative sort as their bits do."""
    raise TypeError("to_bits exists only in compiled code")


def from_bits(x: Any) -> Any:
    """The inverse of `to_bits`."""
    raise TypeError("from_bits exists only in compiled code")


@overload(to_bits)
def _to_bits(x: Any) -> Callable[[Any], Any]:
    real, whole = float_types(x)

    def implementation(x: Any) -> Any:
        return real(x).view(whole)

    return implementation


@overload(from_bits)
def _from_bits(x: Any) -> Callable[[Any], Any]:
    real, whole = float_types(x)

    def implementation(x: Any) -> Any:
        return whole(x).view(real)

    return implementation


def half_to_the(x: Any) -> Any:
    """2 ** -x for x >= 0, to the precision of x's type. Unlike libm's, it vectorises."""
    raise TypeError("half_to_the exists only in compiled code")


@overload(half_to_the, jit_options={"fastmath": {"contract"}})
def _half_to_the(x: Any) -> Callable[[Any], Any]:
    real, whole = float_types(x)
    # Results stop at 2 ** -limit, which keeps their products clear of the slow subnormal floats.
    degree, limit = (6, real(80)) if real is np.float32 else (11, real(900))
    taylor = tuple(real(math.log(2) ** k / math.factorial(k)) for k in range(degree, -1, -1))
    mantissa = np.finfo(real).nmant
    rounder = real(1.5 * 2**mantissa)  # Adding it leaves the nearest integer in the low bits.

    def implementation(x: Any) -> Any:
        x = x if x < limit else limit
        rounded = x + rounder
        fraction = (rounded - rounder) - x
        value = taylor[0]
        for k in range(1, degree + 1):
            value = value * fraction + taylor[k]
        return from_bits(whole(to_bits(value) - (to_bits(rounded) << mantissa)))

    return implementation
