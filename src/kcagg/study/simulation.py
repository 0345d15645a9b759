"""The five simulated models of the paper's section 4.1.

Inputs are uniform on [-1, 1]^d and the noise is Gaussian. In the formulas, ``x[j]`` is the
paper's X_j, counted from 1.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

Columns = dict[int, np.ndarray]


class Model(NamedTuple):
    """A regression function, with the paper's sample size and number of inputs."""

    n: int
    d: int
    signal: Callable[[Columns], np.ndarray]


def _model1(x: Columns) -> np.ndarray:
    return (
        x[1] ** 2
        - x[3] ** 2
        + 3 * x[4] * np.exp(-x[5])
        - x[7] ** 3 * np.exp(-x[8] * x[9] + x[5] * x[10])
    )


def _model2(x: Columns) -> np.ndarray:
    terms = [
        3 * x[2 * j] ** 3 * np.exp(x[30 - j] - x[2 * j + 1])
        - 2 * x[2 * j - 1] ** 3 * np.exp(x[2 * j] - x[30 - 3 * j])
        for j in range(1, 6)
    ]
    return np.sum(terms, axis=0)


def _model3(x: Columns) -> np.ndarray:
    ratio = (1 - x[1] ** 2 + 2 * x[3] * x[4]) / (1.1 + x[5])
    root = np.sqrt(1 + sum((1 + x[5 + j]) / (2 - x[45 + j]) for j in range(1, 6)))
    return ratio - 2 * root * np.exp(-x[10] + x[20] - x[30])


def _model4(x: Columns) -> np.ndarray:
    total = sum(x[10 * j] for j in range(1, 11))
    return (x[1] ** 2 - x[2] ** 2) * (1 - np.exp(-x[5] * x[7])) + 3 * x[3] * np.exp(-total)


def _model5(x: Columns) -> np.ndarray:
    products = sum((2**j + 1) / (2**j - 1) * x[5 * j] * x[10 * j] * x[j] for j in range(1, 11))
    return (1 + np.sin(x[1] + x[2])) / (1 - np.sin(x[1] * x[2])) - products


MODELS = {
    1: Model(600, 10, _model1),
    2: Model(800, 30, _model2),
    3: Model(800, 50, _model3),
    4: Model(800, 100, _model4),
    5: Model(800, 100, _model5),
}


def simulate(
    model: int, seed: int, n: int | None = None, noise: float = 1.0
) -> tuple[np.ndarray, np.ndarray]:
    """Draw inputs and responses from one model; ``noise`` is a standard deviation.

    >>> X, y = simulate(1, seed=0)
    >>> X.shape, y.shape
    ((600, 10), (600,))
    """
    paper_n, d, signal = MODELS[model]
    rng = np.random.default_rng(seed)
    X = rng.uniform(-1, 1, (n or paper_n, d))
    return X, signal(dict(enumerate(X.T, start=1))) + noise * rng.standard_normal(len(X))
