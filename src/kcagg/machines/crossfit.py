"""Cross-fitting: each row is predicted by machines that never saw it.

New rows get the mean of the folds' machines, which costs no further fit. When the folds are many,
or leave some rows untested, they get machines fitted on all the rows instead: under folds ordered
in time, no fold's machines have seen the latest rows. The paper's protocol is a single split.

A Gaussian process can take more rows without learning again. Each fold's process keeps its
covariance and is then conditioned on all the rows, which is what it predicts new rows from.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np
from sklearn.frozen import FrozenEstimator
from sklearn.utils.parallel import Parallel, delayed
from tqdm import tqdm

from kcagg.core.threads import count_threads, single_threaded
from kcagg.features.encoding import fit_encoding
from kcagg.features.trend import find_clocks, find_trend
from kcagg.machines.fitted import (
    CrossFit,
    Fold,
    Rows,
    blame,
    checked_predictions,
    own_table,
    takes_table,
)
from kcagg.machines.naming import column_names
from kcagg.machines.processes import GaussianProcess
from kcagg.machines.regressors import fit_regressor, seeded_clone
from kcagg.resampling import Split, Splits, out_of_fold
from kcagg.resampling.splits import DEFAULT_FOLDS
from kcagg.resampling.stacking import needs_refit, subdivide

_PARALLEL_WORK = 60_000  # Below this many rows × fits, starting processes costs what it saves.
_PROCESS_ROWS = 7000  # The folds' processes that are kept hold about this many rows in all.


class OutOfFold(NamedTuple):
    """The `predictions` of some `rows` by machines that never saw them, a column for each."""

    rows: np.ndarray
    predictions: np.ndarray
    trained: np.ndarray  # The rows that built the machines which predict new rows.


class Task(NamedTuple):
    """One machine on one fold. The first `trained` rows train it, and it predicts the others."""

    name: str
    machine: Any
    X: Any
    y: np.ndarray
    weights: np.ndarray | None
    groups: np.ndarray | None
    trained: int
    baseline: np.ndarray | None  # The trend, which the machine need not learn.
    extends: bool = False  # Whether a Gaussian process goes on to take all the rows.
    blocks: np.ndarray | None = None  # With these, it predicts a row from all outside its block.

    def run(self) -> tuple[Any, np.ndarray]:
        """Return the fitted machine, and its predictions of the held-out rows."""
        baseline = np.zeros(len(self.y)) if self.baseline is None else self.baseline
        # Sums depend on the number of threads, so every fit gets one, whatever n_jobs is.
        with single_threaded():
            values = self._fit_and_predict(self.y - baseline)
        return self.machine, values + baseline[self.trained :, None]

    def _fit_and_predict(self, y: np.ndarray) -> np.ndarray:
        train, test = np.split(np.arange(len(y)), [self.trained])
        weights = None if self.weights is None else self.weights[train]
        extras = {} if self.groups is None else {"groups": self.groups[train]}
        with blame(self.name, "fit"):
            if self.blocks is not None:
                return self.machine.fit_beside(self.X, y, self.weights, self.blocks)
            X = self.X.take(train, axis=0)
            fit_regressor(self.name, self.machine, X, y[train], weights, **extras)
        columns = column_names(self.name, self.machine)
        values = np.empty((0, len(columns)))
        if len(test):
            values = checked_predictions(
                self.name, columns, self.machine, self.X.take(test, axis=0)
            )
        if self.extends:
            with blame(self.name, "fit"):
                self.machine.extend(self.X, y, self.weights)
        return values


@dataclass
class CrossFitter:
    """What stays the same from fold to fold.

    Attributes
    ----------
    machines : dict
        The unfitted machines, as `named_machines` returns them.
    rows : Rows
    y : ndarray of shape (rows,)
    weights : ndarray of shape (rows,) or None
    splits : Splits
    seed : int
    n_jobs : int, default=None
    scale : {None, "minmax", "standard"}, default=None
    dates : list of int
        The columns of the flat numbers that hold dates.
    is_divided : bool, default=False
        Whether the machines must never see the held-out rows, as in the paper's protocol.
    is_drawn : bool, default=True
        Whether the folds are ours. A user's folds may stand for groups, so they are kept whole.
    """

    machines: dict[str, Any]
    rows: Rows
    y: np.ndarray
    weights: np.ndarray | None
    splits: Splits
    seed: int
    n_jobs: int | None = None
    scale: str | None = None
    dates: list[int] = field(default_factory=list)
    is_divided: bool = False
    is_drawn: bool = True

    def fit(self) -> tuple[CrossFit, OutOfFold]:
        """Fit the machines on each split's first part, and predict its second."""
        columns = {name: column_names(name, each) for name, each in self.machines.items()}
        own_tables = [name for name, each in self.machines.items() if takes_table(each)]
        refit = not self.is_divided and needs_refit(self.splits)
        rows, predictions, folds = out_of_fold(self.splits, self._fit_all, refit)
        for name, machine in self.machines.items():
            if isinstance(machine, FrozenEstimator | GaussianProcess):
                for fold in folds[1 if isinstance(machine, FrozenEstimator) else self._kept :]:
                    fold.machines[name] = folds[0].machines[name]
        trains = [np.arange(len(self.y))] if refit else [train for train, _ in self.splits]
        trained = np.unique(np.concatenate(trains))
        return CrossFit(columns, own_tables, folds), OutOfFold(rows, predictions, trained)

    @property
    def _kept(self) -> int:
        """How many folds' processes predict new rows. On many rows they would differ little."""
        return max(_PROCESS_ROWS // len(self.y), 1)

    def _fit_all(self, pairs: list[Split]) -> Iterator[tuple[Fold, np.ndarray]]:
        folds, count = [Fold() for _ in pairs], len(pairs) * len(self.machines)
        n_jobs = self.n_jobs
        if n_jobs is None and len(self.y) * count >= _PARALLEL_WORK:
            n_jobs = min(count, count_threads(None))
        is_refit = not len(pairs[-1][1])
        results = Parallel(n_jobs, return_as="generator", max_nbytes=None)(
            delayed(Task.run)(task)
            for number, (fold, split) in enumerate(zip(folds, pairs, strict=True))
            for task in self._tasks(number, fold, split, not (is_refit or self.is_divided))
        )
        with tqdm(total=count, desc="Fitting machines", disable=None, delay=1, leave=False) as bar:
            for fold in folds:
                machines, columns = {}, []
                for name in self.machines:
                    machines[name], values = next(results)
                    columns.append(values)
                    bar.update()
                yield replace(fold, machines=machines), np.hstack(columns)
        next(results, None)  # This lets the pool wind down.

    def _tasks(self, number: int, fold: Fold, split: Split, extends: bool) -> Iterator[Task]:
        (train, test), both = split, np.concatenate(split)
        weights = None if self.weights is None else self.weights[both]
        groups = self.splits.units[both] if self.splits.grouped else None
        encoded = self._encode(fold, train, test)
        for position, (name, machine) in enumerate(self.machines.items()):
            stream = np.random.SeedSequence([self.seed, number, position]).generate_state(1)
            X = encoded
            if takes_table(machine):
                X = own_table(machine, self.rows.table).take(both, axis=0)
            fitting = self.y[both], weights, groups, len(train), fold.baseline(machine, encoded)
            task = Task(name, seeded_clone(machine, int(stream[0])), X, *fitting)
            if isinstance(machine, GaussianProcess):
                task = self._plan_process(task, number, test, extends)
            yield task

    def _plan_process(self, task: Task, number: int, test: np.ndarray, extends: bool) -> Task:
        """Give the most effort to the processes that will predict new rows."""
        is_kept = number < self._kept if extends else self.is_divided or not len(test)
        if is_kept:
            task.machine.steps *= max(DEFAULT_FOLDS // (self._kept if extends else 1), 1)
        # An exact process on more rows costs much more, and a local one nothing.
        if extends and self.is_drawn and (is_kept or len(self.y) > task.machine.exact_rows):
            return task._replace(blocks=subdivide(self.splits.units[test]))
        return task._replace(extends=extends and is_kept)

    def _encode(self, fold: Fold, train: np.ndarray, test: np.ndarray) -> np.ndarray:
        """Fit the fold's encoding and trend. Return `train` and then `test`, encoded."""
        flat = self.rows.flat
        if flat is None:
            return np.empty((0, 0))
        units = self.splits.units[train] if self.splits.grouped else None
        fold.encoding, encoded = fit_encoding(
            flat.take(train), self.y[train], self.scale, clips=True, compacts=True, units=units
        )
        if any(getattr(machine, "detrend", False) for machine in self.machines.values()):
            columns = fold.encoding.columns
            clocks = np.flatnonzero(np.isin(columns, self.dates)).tolist()
            if self.splits.ordered:  # The rows are then in time order.
                clocks += find_clocks(encoded[:, : len(columns)])
            weights = None if self.weights is None else self.weights[train]
            fold.trend = find_trend(encoded, self.y[train], weights, clocks)
        return np.vstack([encoded, fold.encoding.apply(flat.take(test))])
