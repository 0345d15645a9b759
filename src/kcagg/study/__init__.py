"""What each rule of the workflow does. The sub-packages mirror the files of `workflow/rules/`.

The public names load on first use, so that a job pays only for the libraries that it needs.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from kcagg.study.aggregation.ensembles import BestMachine as BestMachine
    from kcagg.study.aggregation.ensembles import GreedySelection as GreedySelection
    from kcagg.study.aggregation.ensembles import PlainMean as PlainMean
    from kcagg.study.aggregation.ensembles import RidgeStack as RidgeStack
    from kcagg.study.replicate import Replicate as Replicate
    from kcagg.study.replicate import load_replicate as load_replicate

_HOMES = {
    "BestMachine": "aggregation.ensembles",
    "GreedySelection": "aggregation.ensembles",
    "PlainMean": "aggregation.ensembles",
    "RidgeStack": "aggregation.ensembles",
    "Replicate": "replicate",
    "load_replicate": "replicate",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
