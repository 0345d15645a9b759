"""Cross-fitting: each row is predicted by machines that never saw it.

New rows get the mean of the folds' machines, which costs no further fit. When the folds are many,
or leave some rows untested, they get machines fitted on all the rows instead: under folds ordered
in time, no fold's machines have seen the latest rows. The paper's protocol is a single split.

A Gaussian process can take more rows without learning again. Each fold's process keeps its
covariance and is then conditioned on all the rows, which is what it predicts new rows from.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from sklearn.frozen import FrozenEstimator
from sklearn.utils.parallel import Parallel, delayed
from tqdm import tqdm

from kcagg.core.threads import count_threads, single_threaded
from kcagg.features.encoding import fit_encoding
from kcagg.features.trend import find_clocks, find_trend
from kcagg.machines.folds import (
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
from kcagg.resampling.stacking import needs_refit, subdivide

_PARALLEL_WORK = 60_000  # Below this many rows × fits, starting processes costs what it saves.
_PROCESS_ROWS = 8000  # The folds' processes that are kept hold about this many rows in all.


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
    extends: bool  # Whether a Gaussian process goes on to take all the rows.
    blocks: np.ndarray | None  # With these, it predicts a row from all those outside its block.

    def run(self) -> tuple[Any, np.ndarray]:
        """Return the fitted machine, and its predictions of the held-out rows."""
        train, test = np.split(np.arange(len(self.y)), [self.trained])
        baseline = np.zeros(len(self.y)) if self.baseline is None else self.baseline
        y, weights = self.y - baseline, None if self.weights is None else self.weights[train]
        extras = {} if self.groups is None else {"groups": self.groups[train]}
        columns = column_names(self.name, self.machine)
        values = np.empty((0, len(columns)))
        # Sums depend on the number of threads, so every fit gets one, whatever n_jobs is.
        with single_threaded():
            with blame(self.name, "fit"):
                X = self.X.take(train, axis=0)
                fit_regressor(self.name, self.machine, X, y[train], weights, **extras)
            if len(test) and self.blocks is None:
                X = self.X.take(test, axis=0)
                values = checked_predictions(self.name, columns, self.machine, X)
            if self.extends:
                with blame(self.name, "fit"):
                    by_blocks = self.machine.extend(self.X, y, self.weights, self.blocks)
                values = values if self.blocks is None else by_blocks
        return self.machine, values + baseline[test, None]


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

    def fit(self) -> CrossFit:
        """Fit the machines on each split's first part, and predict its second."""
        columns = {name: column_names(name, each) for name, each in self.machines.items()}
        own_tables = [name for name, each in self.machines.items() if takes_table(each)]
        refit = not self.is_divided and needs_refit(self.splits)
        rows, predictions, folds = out_of_fold(self.splits, self._fit_all, refit)
        kept = max(_PROCESS_ROWS // len(self.y), 1)
        for name, machine in self.machines.items():
            # Processes on the same rows differ little, and each costs its share of a prediction.
            if isinstance(machine, FrozenEstimator | GaussianProcess):
                for fold in folds[1 if isinstance(machine, FrozenEstimator) else kept :]:
                    fold.machines[name] = folds[0].machines[name]
        return CrossFit(columns, own_tables, rows, predictions, folds)

    def _fit_all(self, pairs: list[Split]) -> Iterator[tuple[Fold, np.ndarray]]:
        folds, count = [Fold(train) for train, _ in pairs], len(pairs) * len(self.machines)
        n_jobs = self.n_jobs
        if n_jobs is None and len(self.y) * count >= _PARALLEL_WORK:
            n_jobs = min(count, count_threads(None))
        is_refit = not len(pairs[-1][1])
        results = Parallel(n_jobs, return_as="generator", max_nbytes=None)(
            delayed(Task.run)(task)
            for number, (fold, (_, test)) in enumerate(zip(folds, pairs, strict=True))
            for task in self._tasks(number, fold, test, not (is_refit or self.is_divided))
        )
        with tqdm(total=count, desc="Fitting machines", disable=None, delay=1, leave=False) as bar:
            for fold in folds:
                machines, columns = {}, []
                for name in self.machines:
                    machines[name], values = next(results)
                    columns.append(values)
                    bar.update()
                yield Fold(fold.rows, fold.encoding, fold.trend, machines), np.hstack(columns)
        next(results, None)  # This lets the pool wind down.

    def _tasks(self, number: int, fold: Fold, test: np.ndarray, extends: bool) -> Iterator[Task]:
        both = np.r_[fold.rows, test]
        weights = None if self.weights is None else self.weights[both]
        groups = self.splits.units[both] if self.splits.grouped else None
        encoded = self._encode(fold, test)
        for position, (name, machine) in enumerate(self.machines.items()):
            stream = np.random.SeedSequence([self.seed, number, position]).generate_state(1)
            X = encoded
            if takes_table(machine):
                X = own_table(machine, self.rows.table).take(both, axis=0)
            is_extended = extends and isinstance(machine, GaussianProcess)
            blocks = subdivide(self.splits.units[test]) if is_extended and self.is_drawn else None
            fitting = self.y[both], weights, groups, len(fold.rows), fold.baseline(machine, encoded)
            yield Task(
                name, seeded_clone(machine, int(stream[0])), X, *fitting, is_extended, blocks
            )

    def _encode(self, fold: Fold, test: np.ndarray) -> np.ndarray:
        """Fit the fold's encoding and trend. Return its training rows, then `test`, encoded."""
        flat, train = self.rows.flat, fold.rows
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
