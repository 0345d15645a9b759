"""The Johnson-Lindenstrauss projection."""

import numpy as np


def gaussian_projection(n_machines: int, n_components: int, seed: int | None) -> np.ndarray:
    """The paper's G: independent N(0, 1 / m) entries, so squared distances keep their mean.

    >>> gaussian_projection(1000, 9, seed=0).shape
    (1000, 9)
    """
    matrix = np.random.default_rng(seed).standard_normal((n_machines, n_components))
    matrix /= np.sqrt(n_components)
    return matrix
