"""One replicate's matrices of predictions, read back from the cache."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from kcagg.study.store import read_replicate


class Predictions(NamedTuple):
    """All machines' predictions and the responses, on the aggregation rows and the test rows."""

    aggregation: np.ndarray
    y: np.ndarray
    test: np.ndarray
    y_test: np.ndarray


def load_predictions(
    splits: Sequence[str], machines: Sequence[Sequence[str]], replicate: int
) -> Predictions:
    """Read one replicate from the split files and, for each family, its machine files."""
    y, y_test = read_replicate(splits, replicate, "y_aggregation", "y_test")
    families = [read_replicate(files, replicate, "aggregation", "test") for files in machines]
    aggregation, test = (np.hstack(part) for part in zip(*families, strict=True))
    return Predictions(aggregation, y, test, y_test)
