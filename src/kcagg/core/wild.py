"""Standing in for wild values, such as the 999999 with which a failed model marks a row.

A distance is a sum over the columns, so one wild value would drown all the others, and the query
would get the response of whichever row is the most extreme in that column.
"""

from typing import NamedTuple

import numpy as np

WILD = 10  # A value is wild beyond this many times the widest column's range from the centre.
_FAR = 1e15  # From this far away every row looks the same, and squares still fit in a float32.


class Screen(NamedTuple):
    """What the training rows say of each column, measured from its centre."""

    limit: float  # Values larger than this are wild.
    most_wild: int  # A row that has more wild values than this is truly far away, and stays there.
    low: np.ndarray
    high: np.ndarray

    def apply(self, centred: np.ndarray) -> None:
        """Replace each wild value, in place, by the median of its row, kept within its column."""
        np.clip(centred, -_FAR, _FAR, out=centred)
        is_wild = np.abs(centred) > self.limit
        counts = is_wild.sum(axis=1)
        rows = np.flatnonzero((counts > 0) & (counts <= self.most_wild))
        others = np.ma.masked_array(centred[rows], is_wild[rows])
        agreed = np.ma.filled(np.ma.median(others, axis=1, keepdims=True), 0.0) if len(rows) else 0
        centred[rows] = np.where(is_wild[rows], np.clip(agreed, self.low, self.high), centred[rows])
