"""Kernel-based consensual aggregation of regressors.

The public names load on first use, so that a workflow job or ``kcagg --help`` pays only for
the libraries it needs.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from kcagg.estimators.consensus import ConsensusRegressor as ConsensusRegressor
    from kcagg.estimators.hybrid import HybridAggregator as HybridAggregator
    from kcagg.estimators.kernel import KernelAggregator as KernelAggregator
    from kcagg.estimators.kernel import compare_kernels as compare_kernels
    from kcagg.estimators.saving import load as load

__version__ = "0.2.0"

_HOMES = {
    "ConsensusRegressor": "kcagg.estimators.consensus",
    "HybridAggregator": "kcagg.estimators.hybrid",
    "KernelAggregator": "kcagg.estimators.kernel",
    "compare_kernels": "kcagg.estimators.kernel",
    "load": "kcagg.estimators.saving",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'kcagg' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)


def __dir__() -> list[str]:
    return sorted([*globals(), *_HOMES])
