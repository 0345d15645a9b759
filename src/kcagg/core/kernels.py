"""The kernels, each defined once in `KERNELS`.

A row at distance d gets the weight K(u), u = d / h. Every kernel is written in v = u ** power as

    K = exp(-decay * v) * factor(v).

Keeping the exponential apart lets the average subtract the nearest row's v from the exponent,
which cancels in the ratio and keeps a far query's weights from all underflowing.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

Curve = Callable[[np.ndarray], np.ndarray]


class Metric(NamedTuple):
    """A distance: "l2", "l1", or "quorum", within which that share of the columns agree."""

    name: str
    quorum: float = 1.0

    @property
    def power(self) -> float:
        """The power of the distance that is computed: L2 is left squared."""
        return 2.0 if self.name == "l2" else 1.0


L1, L2 = Metric("l1"), Metric("l2")


class Shape(NamedTuple):
    """The settings that some kernels take."""

    alpha: float
    sigma: float
    support: float
    quorum: float


@dataclass(frozen=True)
class Kernel:
    """K = exp(-decay * v) * factor(v), with v = (distance / bandwidth) ** power."""

    metric: Metric = L2
    power: float = 2.0
    decay: float = 0.0
    factor: Curve | None = None
    factor_slope: Curve | None = None
    reach: float | None = None  # Beyond this v, K is zero.

    @property
    def memoryless(self) -> bool:
        """Whether adding a constant to every v leaves the average as it is."""
        return self.factor is None

    @property
    def differentiable(self) -> bool:
        return self.factor is None or self.factor_slope is not None

    @property
    def flat(self) -> bool:
        """Whether every row within reach weighs the same."""
        return self.reach is not None and not (self.decay or self.differentiable)

    def lengths(self, bandwidths: np.ndarray, dtype: np.dtype) -> np.ndarray:
        """Each bandwidth ** power, kept where a distance can be divided by it in `dtype`."""
        digits = 35 if dtype == np.float32 else 283
        bound = 10.0 ** min(digits / self.power, 300)
        return np.minimum(np.maximum(bandwidths, 1 / bound), bound) ** self.power

    def weights(self, v: np.ndarray) -> np.ndarray:
        """K(v), up to a constant along the last axis."""
        if self.factor is None:
            return self._envelope(v)
        return self._envelope(v) * self.factor(v)

    def slopes(self, v: np.ndarray) -> np.ndarray:
        """dK/dv, up to the same constant as `weights`."""
        slopes = -self.decay * self.weights(v)
        if self.factor_slope is not None:
            slopes += self._envelope(v) * self.factor_slope(v)
        return slopes

    def _envelope(self, v: np.ndarray) -> np.ndarray:
        if not self.decay:
            return np.ones(1)
        exponent = v.min(axis=-1, keepdims=True) - v
        exponent *= self.decay
        np.maximum(exponent, -700.0, out=exponent)  # NumPy is slow where exp underflows.
        return np.exp(exponent, out=exponent)


def _polynomial(degree: int, metric: Metric = L2) -> Kernel:
    """K = (1 - v)₊ ** degree."""

    def factor(v: np.ndarray) -> np.ndarray:
        value = base = np.clip(1 - v, 0.0, 1.0)
        for _ in range(degree - 1):
            value = value * base
        return value

    def slope(v: np.ndarray) -> np.ndarray:
        return -degree * (v < 1) * np.abs(1 - v) ** (degree - 1)

    return Kernel(metric, metric.power, factor=factor, factor_slope=slope, reach=1.0)


def _compact_exponential(shape: Shape) -> Kernel:
    reach = shape.support**shape.alpha
    return Kernel(power=shape.alpha, decay=1.0, factor=lambda v: v <= reach, reach=reach)


def _cosh_factor(v: np.ndarray) -> np.ndarray:
    """What is left of 1 / cosh(v) without exp(-v); it is 2 to the last digit beyond v = 20."""
    return 2 / (1 + np.exp(-2 * np.clip(v, 0.0, 20.0)))


KERNELS: dict[str, Callable[[Shape], Kernel]] = {
    "gaussian": lambda _: Kernel(decay=0.5),
    "exponential": lambda shape: Kernel(power=shape.alpha, decay=1 / shape.sigma),
    "compact_exponential": _compact_exponential,
    "epanechnikov": lambda _: _polynomial(1),
    "biweight": lambda _: _polynomial(2),
    "triweight": lambda _: _polynomial(3),
    "triangular": lambda _: _polynomial(1, L1),
    "naive": lambda _: Kernel(Metric("quorum"), 1.0, factor=lambda v: v < 1, reach=1.0),
    "cobra": lambda shape: Kernel(
        Metric("quorum", shape.quorum), 1.0, factor=lambda v: v <= 1, reach=1.0
    ),
    "cauchy": lambda _: Kernel(
        factor=lambda v: 1 / (1 + v), factor_slope=lambda v: -1 / (1 + v) ** 2
    ),
    "reverse_cosh": lambda _: Kernel(
        decay=1.0,
        factor=_cosh_factor,
        factor_slope=lambda v: _cosh_factor(v) * (2 - _cosh_factor(v)),
    ),
}


def make_kernel(kernel: str | Curve, shape: Shape) -> Kernel:
    """Look a kernel up by name, or wrap a user's function K(u) of the L2 distance."""
    if callable(kernel):
        return Kernel(factor=partial(_call_user_kernel, kernel))
    return KERNELS[kernel](shape)


def _call_user_kernel(kernel: Curve, v: np.ndarray) -> np.ndarray:
    u = np.sqrt(v)
    u[np.isinf(u)] = 1.0  # Cross-validation hides these pairs, so any value will do.
    weights = np.asarray(kernel(u))
    if weights.shape != u.shape:
        raise ValueError(
            f"A kernel must return one weight per distance: given shape {u.shape}, "
            f"{kernel!r} returned shape {weights.shape}."
        )
    if not 0 <= weights.min() <= weights.max() < np.inf:
        bad = np.flatnonzero(~(np.isfinite(weights) & (weights >= 0)))[0]
        raise ValueError(
            f"A kernel's weights must be finite and not negative: {kernel!r} returned "
            f"{weights.flat[bad]} at u = {u.flat[bad]:.6g}."
        )
    return weights
