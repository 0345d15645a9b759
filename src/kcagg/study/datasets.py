"""A configured dataset, and its replicates: the rows, and which of them go where."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from kcagg.resampling.division import divide_rows
from kcagg.study.digests import file_digest
from kcagg.study.seeds import derive_seed
from kcagg.study.simulation import simulate

if TYPE_CHECKING:
    from kcagg.reading import Dataset


@dataclass(frozen=True)
class Source:
    """Everything that decides a dataset's replicates. The config's schema describes the fields."""

    name: str
    seed: int
    test_share: float = 0.2
    machine_share: float = 0.5
    fixed: str = "none"
    simulate: int | None = None
    n: int | None = None
    noise: float = 1.0
    path: str | None = None
    target: str | int = ""
    drop: Sequence[str] = ()
    missing: Sequence[str] = ()
    sheet: str | None = None
    group: str | None = None
    time: str | None = None
    categorical: Sequence[str] = ()
    decimal: str | None = None
    date_order: str | None = None
    predictions: bool = False

    def seed_for(self, replicate: int | None, stage: str) -> int:
        return derive_seed(self.seed, self.name, replicate, stage)

    def require_unchanged(self, checksum: str | None) -> None:
        """A job must not store a newer file's results under the digest of the planned one."""
        if self.path is not None and file_digest(self.path) != checksum:
            raise ValueError(f"{self.path} changed after the run began. Run snakemake again.")

    def read(self) -> "Dataset":
        from kcagg.reading import read_dataset

        assert self.path is not None
        return read_dataset(
            self.path,
            self.target,
            drop=self.drop,
            missing=self.missing,
            sheet=self.sheet,
            group=self.group,
            time=self.time,
            categorical=self.categorical,
            decimal=self.decimal,
            date_order=self.date_order,
            predictions=self.predictions,
        )


@dataclass(frozen=True)
class Replicate:
    """One run's data, as read or simulated, with the indices of its three parts."""

    number: int
    features: Any  # a DataFrame
    target: np.ndarray
    groups: np.ndarray | None
    times: np.ndarray | None
    machine_rows: np.ndarray
    aggregation_rows: np.ndarray
    test_rows: np.ndarray

    @property
    def train_rows(self) -> np.ndarray:
        return np.concatenate([self.machine_rows, self.aggregation_rows])


def draw_replicates(source: Source, numbers: Iterable[int]) -> Iterator[Replicate]:
    """Yield the given replicates of a dataset. A file is read once."""
    import pandas as pd

    if source.simulate is None:
        data = source.read()
        # A copy of a test row among the training rows would be a leak, so copies stay together.
        together = data.groups
        if together is None:
            together = _label_copies(data.features, data.target)
        for number in numbers:
            parts = _divide(source, number, len(data.target), together, data.times)
            yield Replicate(number, data.features, data.target, data.groups, data.times, *parts)
    else:
        for number in numbers:
            seed = source.seed_for(number if source.fixed == "none" else None, "data")
            X, y = simulate(source.simulate, seed, source.n, source.noise)
            features = pd.DataFrame(X, columns=[f"x{j + 1}" for j in range(X.shape[1])])
            yield Replicate(number, features, y, None, None, *_divide(source, number, len(y)))


def _label_copies(features: Any, target: np.ndarray) -> np.ndarray | None:
    """Give equal rows equal labels, or return None where no row is repeated."""
    keys = [*(column for _, column in features.items()), target]
    labels = features.groupby(keys, dropna=False, sort=False).ngroup().to_numpy()
    return labels if labels.max() + 1 < len(labels) else None


def _divide(
    source: Source,
    number: int,
    n_rows: int,
    groups: np.ndarray | None = None,
    times: np.ndarray | None = None,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the rows for the machines, for the aggregation and for the test."""

    def divide(rows: np.ndarray, share: float, seed: int) -> tuple[np.ndarray, np.ndarray]:
        first, second = divide_rows(
            len(rows),
            share,
            np.random.default_rng(seed),
            groups=None if groups is None else groups[rows],
            order=None if times is None else times[rows],
        )
        return rows[first], rows[second]

    test_seed = source.seed_for(None if source.fixed == "test" else number, "test")
    train, test = divide(np.arange(n_rows), 1 - source.test_share, test_seed)
    if source.predictions:  # the machines were fitted elsewhere
        return train[:0], train, test
    return *divide(train, source.machine_share, source.seed_for(number, "halves")), test
