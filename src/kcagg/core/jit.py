"""How the inner loops are compiled, and the bit tricks that let them vectorise."""

import math
from collections.abc import Callable
from typing import Any

import numba
import numpy as np
from numba.extending import overload

# Not fastmath=True: that would assume there are no infinities, and they mark hidden pairs.
compiled: Callable[[Callable[..., Any]], Callable[..., Any]] = numba.njit(
    cache=True, nogil=True, error_model="numpy", fastmath={"contract", "reassoc", "nsz"}
)


def _types(x: Any) -> tuple[Any, Any]:
    return (np.float32, np.int32) if x.bitwidth == 32 else (np.float64, np.int64)


def to_bits(x: Any) -> Any:
    """A float's bits as an integer. Floats that are not negative sort as their bits do."""
    raise TypeError("to_bits exists only in compiled code")


def from_bits(x: Any) -> Any:
    """The inverse of `to_bits`."""
    raise TypeError("from_bits exists only in compiled code")


def half_to_the(x: Any) -> Any:
    """2 ** -x for x >= 0, to the precision of x's type. Unlike libm's, it vectorises."""
    raise TypeError("half_to_the exists only in compiled code")


@overload(to_bits)
def _to_bits(x: Any) -> Callable[[Any], Any]:
    real, whole = _types(x)

    def implementation(x: Any) -> Any:
        return real(x).view(whole)

    return implementation


@overload(from_bits)
def _from_bits(x: Any) -> Callable[[Any], Any]:
    real, whole = _types(x)

    def implementation(x: Any) -> Any:
        return whole(x).view(real)

    return implementation


@overload(half_to_the, jit_options={"fastmath": {"contract"}})
def _half_to_the(x: Any) -> Callable[[Any], Any]:
    real, whole = _types(x)
    # Results stop at 2 ** -limit, which keeps their products clear of the slow subnormal floats.
    degree, limit = (6, real(80)) if real is np.float32 else (11, real(900))
    taylor = tuple(real(math.log(2) ** k / math.factorial(k)) for k in range(degree, -1, -1))
    mantissa = np.finfo(real).nmant
    rounder = real(1.5 * 2**mantissa)  # adding it leaves the nearest integer in the low bits

    def implementation(x: Any) -> Any:
        x = x if x < limit else limit
        rounded = x + rounder
        fraction = (rounded - rounder) - x
        value = taylor[0]
        for k in range(1, degree + 1):
            value = value * fraction + taylor[k]
        return from_bits(whole(to_bits(value) - (to_bits(rounded) << mantissa)))

    return implementation
