"""The settings of the kernel average, shared by the estimator and the workflow's config."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np

from kcagg.core.checks import is_between, is_count, require, require_choice
from kcagg.core.kernels import KERNELS, Curve, Kernel, Shape, make_kernel
from kcagg.core.losses import LOSSES, UserLoss
from kcagg.core.optimizers import SCHEDULES
from kcagg.core.projection import PROJECTIONS

OPTIMIZER_PARAMS = {
    "auto": (),
    "gradient": (
        *("start", "low", "high", "n_tries"),
        *("rate", "schedule", "degree", "base", "max_iter", "tol"),
    ),
    "grid": ("low", "high", "n_values"),
}


class Transformer(Protocol):
    """What scikit-learn's `PCA` and its kin offer."""

    def fit(self, X: np.ndarray) -> object: ...

    def transform(self, X: np.ndarray) -> Any: ...


@dataclass(frozen=True)
class Method:
    """How to aggregate. `kcagg.KernelAggregator` describes each field."""

    kernel: str | Curve = "gaussian"
    n_components: int | None = None
    bandwidth: float | Sequence[float] | np.ndarray | None = None
    projection: str | Transformer = "gaussian"
    alpha: float = 2.0
    sigma: float = 1.0
    support: float = 3.0
    quorum: float = 1.0
    optimizer: str = "auto"
    optimizer_params: Mapping[str, Any] | None = None
    loss: str | UserLoss = "mse"
    delta: float | None = None
    quantile: float = 0.5
    scale: str | None = None
    on_empty: str = "nearest"
    input_weight: float | str = 0.0
    validation_rows: int | None = 4096
    n_jobs: int | None = None

    def __post_init__(self) -> None:
        if not callable(self.kernel):
            require_choice("kernel", self.kernel, KERNELS)
        if not callable(self.loss):
            require_choice("loss", self.loss, LOSSES)
        require_choice("optimizer", self.optimizer, OPTIMIZER_PARAMS)
        require_choice("scale", self.scale, (None, "minmax", "standard"))
        require_choice("on_empty", self.on_empty, ("nearest", "zero"))
        for name, (holds, expected) in _RULES.items():
            require(holds(value := getattr(self, name)), name, value, expected)
        for key, value in (self.optimizer_params or {}).items():
            self._check_optimizer_param(key, value)

    def _check_optimizer_param(self, key: str, value: Any) -> None:
        known = OPTIMIZER_PARAMS[self.optimizer]
        if key not in known:
            raise ValueError(
                f"optimizer_params has {key!r}, but optimizer={self.optimizer!r} takes "
                f"{', '.join(known) or 'no settings'}."
            )
        if key == "schedule":
            require_choice(key, value, SCHEDULES)
        elif key in ("n_tries", "max_iter", "n_values"):
            require(is_count(value), key, value, "a positive integer")
        else:
            require(is_between(value), key, value, "a positive number")

    def make_kernel(self) -> Kernel:
        return make_kernel(self.kernel, Shape(self.alpha, self.sigma, self.support, self.quorum))

    @property
    def fixed_bandwidth(self) -> bool:
        return self.bandwidth is not None and np.size(self.bandwidth) == 1


def _is_bandwidth(value: Any) -> bool:
    if isinstance(value, Sequence | np.ndarray):
        return np.size(value) > 0 and all(map(is_between, np.ravel(value)))
    return value is None or is_between(value)


def _is_projection(value: object) -> bool:
    if isinstance(value, str | type):
        return value in PROJECTIONS
    return hasattr(value, "fit") and hasattr(value, "transform")


_RULES = {
    "n_components": (lambda m: m is None or is_count(m), "None or a positive integer"),
    "bandwidth": (_is_bandwidth, "None, a positive number or a sequence of them"),
    "projection": (_is_projection, f"one of {', '.join(map(repr, PROJECTIONS))}, or a transformer"),
    "alpha": (lambda a: is_between(a, 0.0, 20.0), "above 0 and below 20"),
    "sigma": (is_between, "a positive number"),
    "support": (is_between, "a positive number"),
    "quorum": (lambda q: is_between(q) and q <= 1, "a share above 0 and at most 1"),
    "optimizer_params": (lambda p: p is None or isinstance(p, Mapping), "None or a dict"),
    "delta": (lambda d: d is None or is_between(d), "None or a positive number"),
    "quantile": (lambda q: is_between(q, 0.0, 1.0), "between 0 and 1"),
    "input_weight": (
        lambda w: w in ("auto", 0) or is_between(w, 0.0, 1.0),
        "'auto' or a share from 0 up to, but not including, 1",
    ),
    "validation_rows": (lambda n: n is None or is_count(n), "None or a positive integer"),
    "n_jobs": (
        lambda n: n is None or (is_count(n, -(2**31)) and n != 0),
        "None or a nonzero integer",
    ),
}
