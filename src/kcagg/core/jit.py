"""How the inner loops are compiled, and the bit tricks that let them vectorise.

Numba renews a cached loop only when the loop's own file changes. After editing a compiled function
that another file's loops call, delete the `__pycache__` folders.
"""

from collections.abc import Callable
from typing import Any

import numba
import numpy as np
from numba.extending import overload

# Not fastmath=True: that would assume there are no infinities, and they mark hidden pairs.
compiled: Callable[[Callable[..., Any]], Callable[..., Any]] = numba.njit(
    cache=True, nogil=True, error_model="numpy", fastmath={"contract", "reassoc", "nsz"}
)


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
