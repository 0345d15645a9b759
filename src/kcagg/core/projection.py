"""Matrices that project many machines' predictions to a few columns.

The random ones are scaled so that a squared distance keeps its mean, which is what the
Johnson-Lindenstrauss lemma and the paper's bounds rest on.
"""

import math

import numpy as np

PROJECTIONS = ("gaussian", "sparse", "pca")


def gaussian_projection(n_machines: int, n_components: int, seed: int | None) -> np.ndarray:
    """Return the paper's G, whose entries are independent and N(0, 1 / n_components).

    >>> gaussian_projection(1000, 9, seed=0).shape
    (1000, 9)
    """
    matrix = np.random.default_rng(seed).standard_normal((n_machines, n_components))
    matrix /= np.sqrt(n_components)
    return matrix


def sparse_projection(n_machines: int, n_components: int, seed: int | None) -> np.ndarray:
    """Return a matrix whose columns each add up √n_machines machines, with random signs.

    That is the density of scikit-learn's `SparseRandomProjection`. Here every column gets the
    same number of machines, so that none is empty when the machines are few.

    >>> np.count_nonzero(sparse_projection(100, 3, seed=0), axis=0)
    array([10, 10, 10])
    """
    rng, count = np.random.default_rng(seed), math.ceil(math.sqrt(n_machines))
    matrix = np.zeros((n_machines, n_components))
    matrix[:count] = rng.choice([-1.0, 1.0], (count, n_components))
    return rng.permuted(matrix, axis=0) * math.sqrt(n_machines / (count * n_components))


def principal_axes(values: np.ndarray, weights: np.ndarray, n_components: int) -> np.ndarray:
    """Return, as unit columns, the directions in which the weighted rows vary most.

    There are no more of them than `values` has rows or columns.
    """
    from scipy.linalg import eigh

    centred = (values - weights @ values / weights.sum()) * np.sqrt(weights)[:, None]
    is_wide = len(values) < values.shape[1]
    products = centred @ centred.T if is_wide else centred.T @ centred  # The smaller of the two.
    wanted = max(len(products) - n_components, 0), len(products) - 1
    axes = eigh(products, subset_by_index=wanted)[1][:, ::-1]
    return np.ascontiguousarray(np.linalg.qr(centred.T @ axes)[0] if is_wide else axes)
