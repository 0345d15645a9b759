"""The rule `simulate_dataset`: the five models of the paper's section 4.1, or a user's own.

In the paper's models, inputs are uniform on [-1, 1]^d and the noise is Gaussian. In the formulas,
``x[j]`` is the paper's X_j, counted from 1.
"""

from collections.abc import Callable, Iterable, Mapping
from typing import Any, NamedTuple

import numpy as np

from kcagg.study.data.stored import pack_features
from kcagg.study.files import Arrays, write_block
from kcagg.study.names import import_dotted
from kcagg.study.seeds import derive_seed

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


def simulate_model(
    model: int, seed: int, n: int | None = None, noise: float = 1.0
) -> tuple[np.ndarray, np.ndarray]:
    """Draw inputs and responses from one model; ``noise`` is a standard deviation.

    >>> X, y = simulate_model(1, seed=0)
    >>> X.shape, y.shape
    ((600, 10), (600,))
    """
    paper_n, d, signal = MODELS[model]
    rng = np.random.default_rng(seed)
    X = rng.uniform(-1, 1, (n or paper_n, d))
    return X, signal(dict(enumerate(X.T, start=1))) + noise * rng.standard_normal(len(X))


def simulate_dataset(
    simulate: int | str,
    n: int,
    params: Mapping[str, Any],
    fixed: bool,
    seed: int,
    dataset: str,
    replicates: Iterable[int],
    output: str,
) -> None:
    """Write a sample for each replicate; a `fixed` one is the same in all.

    `simulate` is the number of one of the paper's models, or names a user's function.
    """

    def draw(replicate: int) -> Arrays:
        state = derive_seed(seed, dataset, None if fixed else replicate, "data")
        if isinstance(simulate, int):
            X, y = simulate_model(simulate, state, n, **params)
            return {"X": X, "y": y}
        sample = import_dotted(simulate)(n, random_state=state, **params)
        try:
            return _check_sample(sample, n)
        except (TypeError, ValueError) as error:
            raise ValueError(
                f"datasets.{dataset}.simulate: {simulate} must return X and y, with n = {n} rows "
                f"each and a finite y: {error}"
            ) from None

    write_block(output, ((replicate, draw(replicate)) for replicate in replicates))


def _check_sample(sample: Any, n: int) -> Arrays:
    X, y = sample
    y = np.asarray(y, float)
    if not hasattr(X, "columns"):
        X = np.asarray(X, float)
        X = X[:, None] if X.ndim == 1 else X
    if X.ndim != 2 or len(X) != n or y.shape not in [(n,), (n, 1)]:
        raise ValueError(f"their shapes are {X.shape} and {y.shape}.")
    if not np.isfinite(y).all():
        raise ValueError("y holds NaN or infinity.")
    return pack_features(X) | {"y": y.ravel()}
