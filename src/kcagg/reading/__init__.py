"""Tables from files."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd


class DataError(ValueError):
    """A fault in a user's file."""


@dataclass(frozen=True)
class Dataset:
    features: pd.DataFrame
    target: np.ndarray
    groups: np.ndarray | None
    times: np.ndarray | None
    rows_without_target: int
    notes: list[str]


def read_dataset(
    path: str | Path,
    target: str | int,
    drop: Sequence[str] = (),
    missing: Sequence[str] = (),
    sheet: str | None = None,
    group: str | None = None,
    time: str | None = None,
) -> Dataset:
    table = pd.read_csv(path, na_values=list(missing)).drop(columns=list(drop))
    name = table.columns[target - 1] if isinstance(target, int) else target
    kept = table.dropna(subset=[name]).reset_index(drop=True)
    groups = None if group is None else pd.factorize(kept.pop(group))[0]
    times = None if time is None else kept[time].to_numpy()
    values = kept.pop(name).to_numpy(float)
    return Dataset(kept, values, groups, times, len(table) - len(kept), [])
