"""Cross-validation as the kernel average needs it. `kcagg.resampling` decides the labels."""

from typing import NamedTuple

import numpy as np


class Folds(NamedTuple):
    """Each of `rows` is predicted from the rows whose label differs from its own."""

    rows: np.ndarray
    labels: np.ndarray
