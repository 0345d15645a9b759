"""All the families' predictions, read back as one matrix."""

from collections.abc import Sequence

import numpy as np

from kcagg.study.files import Block


def read_predictions(families: Sequence[Block], replicate: int) -> tuple[np.ndarray, np.ndarray]:
    """Return the predictions for the aggregation rows and for the test rows, a column a machine.

    The files are not verified here, since `score_machines` does that once for all their readers.
    """
    arrays = [family.read(replicate, copy=False) for family in families]
    aggregation, test = (np.hstack([a[part] for a in arrays]) for part in ("aggregation", "test"))
    return aggregation, test
