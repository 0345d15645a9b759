"""The machines that were fitted on each fold, and their mean prediction for new rows."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from kcagg.core.threads import for_each, using_threads
from kcagg.features.encoding import Encoding
from kcagg.features.flat import Flat
from kcagg.features.trend import Trend
from kcagg.machines.family import Family
from kcagg.machines.grid import Grid
from kcagg.machines.regressors import points_at_columns, reads_own_columns

_CHUNK = 1024  # The rows that a thread encodes and predicts at a time.


class MachineError(ValueError):
    """A machine failed. The message names it, and its own exception is the cause."""


class Rows(NamedTuple):
    """The same rows as the user gave them, and flattened if any machine needs them encoded."""

    table: pd.DataFrame | np.ndarray
    flat: Flat | None


@dataclass
class Fold:
    """The machines fitted on some rows, with the encoding and the trend of the same rows."""

    encoding: Encoding | None = None
    trend: Trend | None = None
    machines: dict[str, Any] = field(default_factory=dict)

    def baseline(self, machine: Any, encoded: np.ndarray) -> np.ndarray | None:
        """Return the part of each row's response that this machine leaves to the trend, if any."""
        follows = self.trend is not None and isinstance(machine, Family) and machine.detrend
        return self.trend.predict(encoded) if self.trend and follows else None


@dataclass
class CrossFit:
    """The fitted folds.

    `columns` gives the names of each machine's columns. Several folds may share one fitted machine.
    """

    columns: dict[str, list[str]]
    own_tables: list[str]  # The machines that get the user's table as it is.
    folds: list[Fold]

    @property
    def names(self) -> list[str]:
        """The names of all the columns of predictions."""
        return [column for columns in self.columns.values() for column in columns]

    def predict(self, rows: Rows, n_jobs: int | None = None) -> np.ndarray:
        """Return each machine's prediction, averaged over the folds."""
        count, first = len(rows.table), self.folds[0].machines
        means = {name: np.zeros((count, len(each))) for name, each in self.columns.items()}
        for name in self.own_tables:
            table = own_table(first[name], rows.table)
            machines = self._distinct(name).values()
            means[name] = np.mean([self._predict(name, each, table) for each in machines], axis=0)
        if rows.flat is not None:
            names = [name for name in first if name not in self.own_tables]
            is_ours = all(_is_thread_safe(first[name]) for name in names)
            step = min(_CHUNK, max(64, -(-count // 4))) if is_ours else count
            chunks = [slice(start, start + step) for start in range(0, count, step)]
            with using_threads(n_jobs if len(chunks) > 1 else 1):
                for_each(partial(self._add_encoded, names, rows.flat, means), chunks)
        return np.concatenate(list(means.values()), axis=1)

    def _add_encoded(
        self, names: list[str], flat: Flat, means: dict[str, np.ndarray], chunk: slice
    ) -> None:
        part = flat.take(chunk)
        encodings = [fold.encoding.apply(part) for fold in self.folds if fold.encoding]
        for name in names:
            machines, mean = self._distinct(name), means[name][chunk]
            for number, machine in machines.items():
                mean += self._predict(name, machine, encodings[number])
                if (
                    baseline := self.folds[number].baseline(machine, encodings[number])
                ) is not None:
                    mean += baseline[:, None]
            mean /= len(machines)

    def _distinct(self, name: str) -> dict[int, Any]:
        """Return the fitted machines of this name by their fold, without repeating the first."""
        first = self.folds[0].machines[name]
        machines = enumerate(fold.machines[name] for fold in self.folds)
        return {number: each for number, each in machines if not number or each is not first}

    def _predict(self, name: str, machine: Any, X: Any) -> np.ndarray:
        return checked_predictions(name, self.columns[name], machine, X)


def _is_thread_safe(machine: Any) -> bool:
    """Only our own families are known to be. A grid holds anybody's regressors."""
    return type(machine).__module__.startswith("kcagg.machines") and not isinstance(machine, Grid)


def takes_table(machine: Any) -> bool:
    """Tell whether a machine gets the user's table rather than the encoded one."""
    return not isinstance(machine, Family) and reads_own_columns(machine)


def own_table(machine: Any, X: pd.DataFrame | np.ndarray) -> pd.DataFrame | np.ndarray:
    """Return the user's table. Boosters that point at its columns read text only as categories."""
    if not (isinstance(X, pd.DataFrame) and points_at_columns(machine)):
        return X
    return X.astype(dict.fromkeys(X.select_dtypes(["object", "string"]).columns, "category"))


def checked_predictions(name: str, columns: list[str], machine: Any, X: Any) -> np.ndarray:
    """Return a machine's predictions, one column for each of `columns`, or say what is wrong."""
    with blame(name, "predict"):
        values = np.asarray(machine.predict(X.copy()), dtype=float)  # It may work in place.
    if values.shape != (len(X), len(columns)) and (values.shape, len(columns)) != ((len(X),), 1):
        raise MachineError(f"machine {name!r} returned shape {values.shape} for {len(X)} rows")
    values = values.reshape(len(X), len(columns))
    if not np.isfinite(values).all():
        column = columns[np.isfinite(values).all(axis=0).argmin()]
        raise MachineError(f"machine {column!r} predicted NaN or infinity")
    return values


@contextmanager
def blame(name: str, step: str) -> Iterator[None]:
    """Name the machine in any exception that it raises."""
    try:
        yield
    except Exception as error:
        message = f"machine {name!r} failed to {step}: {type(error).__name__}: {error}"
        raise MachineError(message) from error
