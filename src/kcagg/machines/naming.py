"""Reading the `machines=` argument."""

from collections import Counter
from collections.abc import Mapping
from typing import Any

from sklearn.base import clone
from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import Pipeline

from kcagg.machines.family import Family, require_distinct
from kcagg.machines.registry import make_family
from kcagg.machines.regressors import require_regressor


def named_machines(machines: Any) -> dict[str, Any]:
    """Return each family or regressor under its name.

    `machines` is a list or a mapping of names. An item is a family, a family's name or a
    regressor; under a name it may also be that family's settings, as in the study's config.

    >>> from sklearn.svm import SVR
    >>> list(named_machines(["rf", SVR(), SVR(C=9), ("knn", {"k": 3})]))
    ['rf', 'SVR_1', 'SVR_2', 'knn']
    """
    kept = {name: each for name, each in all_machines(machines).items() if not _is_dropped(each)}
    if not kept:
        raise ValueError("machines is empty: give at least one, or None for the default set")
    require_distinct([column for pair in kept.items() for column in column_names(*pair)])
    return kept


def all_machines(machines: Any) -> dict[str, Any]:
    """Return what `named_machines` does, along with the machines that are set to "drop"."""
    if isinstance(machines, Mapping):
        machines = list(machines.items())
    elif not isinstance(machines, list | tuple):
        machines = [machines]
    guesses = [None if isinstance(item, tuple) else _guess_name(item) for item in machines]
    totals, seen = Counter(guesses), Counter[str]()
    pairs = []
    for item, guess in zip(machines, guesses, strict=True):
        if guess is not None:
            seen[guess] += 1
            item = (f"{guess}_{seen[guess]}" if totals[guess] > 1 else guess, item)
        if len(item) != 2 or not isinstance(item[0], str):
            raise ValueError(f"a named machine is a pair (name, machine); got {item!r}")
        pairs.append((item[0], _build(*item)))
    require_distinct([name for name, _ in pairs])
    return dict(pairs)


def column_names(name: str, machine: Any) -> list[str]:
    """Return the names of the columns that a family or regressor predicts."""
    return machine.machine_names() if isinstance(machine, Family) else [name]


def _guess_name(machine: Any) -> str:
    if isinstance(machine, str):
        return machine
    if isinstance(machine, Family):
        return machine.name
    if isinstance(machine, FrozenEstimator):
        return _guess_name(machine.estimator)
    if isinstance(machine, Pipeline):
        return _guess_name(machine[-1])
    return getattr(machine, "__name__", type(machine).__name__)


def _is_dropped(machine: Any) -> bool:
    return isinstance(machine, str) and machine == "drop"


def _build(name: str, machine: Any) -> Any:
    if _is_dropped(machine):
        return machine
    if isinstance(machine, Mapping):
        return make_family(name, machine)
    if isinstance(machine, str):
        machine = make_family(machine)
    if isinstance(machine, Family):
        return machine if machine.name == name else clone(machine).set_params(name=name)
    require_regressor(name, machine)
    return machine
