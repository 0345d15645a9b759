"""How large a dataset is. The plan needs to know before any job runs."""

from pathlib import Path
from typing import NamedTuple

from kcagg.study.datasets import Source
from kcagg.study.simulation import MODELS
from kcagg.study.store import read_json, write_json


class Shape(NamedTuple):
    rows: int
    columns: int
    target_mean: float = 0.0
    notes: tuple[str, ...] = ()  # what the reader left out or assumed


def measure(source: Source, memo: Path) -> Shape:
    """Return the dataset's shape. A file is read once, and the answer kept in ``memo``."""
    if source.simulate is not None:
        model = MODELS[source.simulate]
        return Shape(source.n or model.n, model.d)
    if not memo.exists():
        data = source.read()
        write_json(memo, [*data.features.shape, float(data.target.mean()), data.notes])
    return Shape(*read_json(memo))
