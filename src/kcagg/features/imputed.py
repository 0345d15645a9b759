"""Which encoded values stand in for something that the training rows never showed."""

import numpy as np

from kcagg.features.encoding import Encoding
from kcagg.features.flat import Flat, Flattener


def find_imputed(flat: Flat, flattener: Flattener, encoding: Encoding) -> np.ndarray | None:
    """Return a mask over the columns of an `encoding` without effects, or None if it marks nothing.

    It marks a missing number in a column that had none, and every indicator of a column whose level
    is new. Once encoded, such a row looks like an ordinary one.
    """
    missing, unseen = np.isnan(flat.numbers[:, encoding.columns]), flat.codes < 0
    missing[:, encoding.marked] = False
    if not (missing.any() or unseen.any()):
        return None
    new_levels = np.zeros((len(missing), encoding.width + 1), bool)  # The last takes each -1.
    for column, levels in enumerate(flattener.levels.values()):
        places = encoding.indicators.take(list(levels.values()), mode="clip")
        new_levels[np.ix_(unseen[:, column], np.unique(places))] = True
    marks = np.zeros((len(missing), len(encoding.marked)), bool)
    return np.hstack([missing, marks, new_levels[:, :-1]])
