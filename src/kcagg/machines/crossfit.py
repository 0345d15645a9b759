"""Cross-fitting: each row is predicted by machines that never saw it.

The paper's protocol is the case of a single split.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from sklearn.frozen import FrozenEstimator
from sklearn.utils.parallel import Parallel, delayed
from tqdm import tqdm

from kcagg.core.threads import count_threads, single_threaded
from kcagg.features.encoding import TableEncoder
from kcagg.features.types import Schema
from kcagg.machines.family import Family
from kcagg.machines.naming import column_names, named_machines
from kcagg.machines.regressors import (
    fit_regressor,
    points_at_columns,
    reads_own_columns,
    seeded_clone,
)
from kcagg.resampling import Split, Splits, out_of_fold

_PARALLEL_WORK = 70_000  # rows × fits, below which starting processes costs what it saves


class MachineError(ValueError):
    """A machine failed. The message names it, and its own exception is the cause."""


@dataclass
class Fold:
    """The machines fitted on one set of rows, and the encoder fitted on the same rows."""

    machines: dict[str, Any]
    encoder: TableEncoder | None
    rows: np.ndarray


@dataclass
class CrossFit:
    """Fitted machines, with their held-out `predictions` for `rows`, one column per name."""

    names: list[str]
    rows: np.ndarray
    predictions: np.ndarray
    folds: list[Fold]
    schema: Schema

    @property
    def training_rows(self) -> np.ndarray:
        """The rows that any of the folds was fitted on."""
        return np.unique(np.concatenate([fold.rows for fold in self.folds]))

    @property
    def unread_columns(self) -> list[int]:
        """The positions of the columns that no machine learns from, such as identifiers."""
        if any(map(_takes_table, self.folds[0].machines.values())):
            return []
        return [j for j, column in enumerate(self.schema.columns) if column.kind == "ignored"]

    def predict(self, X: Any) -> np.ndarray:
        """Return each machine's prediction, averaged over the folds."""
        totals: dict[str, np.ndarray] = {}
        counts: dict[str, int] = {}
        table = self.schema.convert(X) if self.folds[0].encoder else None
        for fold in self.folds:
            encoded = fold.encoder.transform(table) if fold.encoder else None
            for name, machine in fold.machines.items():
                if name in totals and isinstance(machine, FrozenEstimator):
                    continue  # the same in every fold
                values = _predict(
                    name, machine, _own_table(machine, X) if _takes_table(machine) else encoded
                )
                totals[name] = totals.get(name, 0) + values
                counts[name] = counts.get(name, 0) + 1
        return np.hstack([total / counts[name] for name, total in totals.items()])


def cross_fit(
    machines: Any,
    X: pd.DataFrame | np.ndarray,
    schema: Schema,
    y: np.ndarray,
    splits: Splits,
    sample_weight: np.ndarray | None = None,
    seed: int = 0,
    n_jobs: int | None = None,
    scale: str | None = None,
    refit: bool | None = None,
) -> CrossFit:
    """Fit the machines on each split's first part and predict its second.

    New rows get the mean of the folds' machines, which costs no further fit. With `refit` they
    get machines fitted on all rows instead. That is the default when the folds are many, or leave
    some rows untested: under time-ordered folds, no fold's machines have seen the latest rows.
    """
    machines = named_machines(machines)
    names = [column for pair in machines.items() for column in column_names(*pair)]
    y = np.asarray(y, dtype=float)
    table = None if all(map(_takes_table, machines.values())) else schema.convert(X)

    def tasks(folds: list[Fold], pairs: list[Split]) -> Iterator:
        for number, (fold, (train, test)) in enumerate(zip(folds, pairs, strict=True)):
            weights = None if sample_weight is None else sample_weight[train]
            groups = splits.units[train] if splits.grouped else None
            if table is not None and fold.encoder:
                encoded = fold.encoder.fit_transform(table.take(train), y[train])
                held_out = fold.encoder.transform(table.take(test)) if len(test) else encoded[:0]
            for position, (name, machine) in enumerate(machines.items()):
                if _takes_table(machine):
                    own = _own_table(machine, X)
                    parts = own.take(train, axis=0), own.take(test, axis=0)
                else:
                    parts = encoded.copy(), held_out  # a machine may work in place
                stream = np.random.SeedSequence([seed, number, position]).generate_state(1)
                machine = seeded_clone(machine, int(stream[0]))
                yield delayed(_fit_and_predict)(name, machine, *parts, y[train], weights, groups)

    def fit_all(pairs: list[Split]) -> Iterator[tuple[Fold, np.ndarray]]:
        folds = [Fold({}, None if table is None else TableEncoder(scale), a) for a, _ in pairs]
        count = len(pairs) * len(machines)
        parallel = Parallel(_workers(n_jobs, len(y), count), return_as="generator", max_nbytes=None)
        results = parallel(tasks(folds, pairs))
        with tqdm(total=count, desc="Fitting machines", disable=None, delay=1, leave=False) as bar:
            for fold in folds:
                columns = []
                for name in machines:
                    fold.machines[name], values = next(results)
                    columns.append(values)
                    bar.update()
                yield Fold(fold.machines, fold.encoder, fold.rows), np.hstack(columns)
                fold.machines = {}  # The caller keeps only the folds that it needs.
        next(results, None)  # This lets the pool wind down.

    return CrossFit(names, *out_of_fold(splits, fit_all, refit), schema)


def _workers(n_jobs: int | None, n_rows: int, fits: int) -> int | None:
    """By default, a large job gets as many processes as BLAS may use threads."""
    if n_jobs is None and n_rows * fits >= _PARALLEL_WORK:
        return min(fits, count_threads(None))
    return n_jobs


def _takes_table(machine: Any) -> bool:
    return not isinstance(machine, Family) and reads_own_columns(machine)


def _own_table(machine: Any, X: pd.DataFrame | np.ndarray) -> pd.DataFrame | np.ndarray:
    """Return the user's table. Boosters that point at its columns read text only as categories."""
    if not (isinstance(X, pd.DataFrame) and points_at_columns(machine)):
        return X
    return X.astype(dict.fromkeys(X.select_dtypes(["object", "string"]).columns, "category"))


def _fit_and_predict(
    name: str,
    machine: Any,
    X: Any,
    held_out: Any,
    y: np.ndarray,
    weights: np.ndarray | None,
    groups: np.ndarray | None,
) -> tuple[Any, np.ndarray]:
    # Sums depend on the number of threads, so every fit gets one, whatever n_jobs is.
    with single_threaded():
        with _blame(name, "fit"):
            fit_regressor(
                name, machine, X, y, weights, **({} if groups is None else {"groups": groups})
            )
        return machine, _predict(name, machine, held_out) if len(held_out) else np.empty(0)


def _predict(name: str, machine: Any, X: Any) -> np.ndarray:
    with _blame(name, "predict"):
        values = np.asarray(machine.predict(X.copy()), dtype=float)
    names = column_names(name, machine)
    if values.shape != (len(X), len(names)) and (values.shape, len(names)) != ((len(X),), 1):
        raise MachineError(f"machine {name!r} returned shape {values.shape} for {len(X)} rows")
    values = values.reshape(len(X), len(names))
    finite = np.isfinite(values).all(axis=0)
    if not finite.all():
        raise MachineError(f"machine {names[finite.argmin()]!r} predicted NaN or infinity")
    return values


@contextmanager
def _blame(name: str, step: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        message = f"machine {name!r} failed to {step}: {type(error).__name__}: {error}"
        raise MachineError(message) from error
