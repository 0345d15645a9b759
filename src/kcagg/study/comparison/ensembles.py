"""The usual ways to combine machines. Each learns from `P` and `y`, and predicts for `Q`."""

from collections.abc import Callable

import numpy as np
from sklearn.linear_model import RidgeCV

from kcagg.study.metric import rmse

GREEDY_ROUNDS = 100


def best_machine(P: np.ndarray, y: np.ndarray, Q: np.ndarray) -> np.ndarray:
    return Q[:, rmse(P, y).argmin()]


def plain_mean(P: np.ndarray, y: np.ndarray, Q: np.ndarray) -> np.ndarray:
    return Q.mean(axis=1)


def greedy_selection(P: np.ndarray, y: np.ndarray, Q: np.ndarray) -> np.ndarray:
    """Caruana et al. (2004): keep adding the machine that most improves the mean, repeats allowed.

    As in AutoGluon, the result is the best of the ensembles met on the way.
    """
    errors = P - y[:, None]
    products = errors.T @ errors
    counts = np.zeros(P.shape[1])
    ensembles, losses = [], []
    for size in range(1, GREEDY_ROUNDS + 1):
        counts[np.argmin(2 * products @ counts + products.diagonal())] += 1
        ensembles.append(counts / size)
        losses.append(ensembles[-1] @ products @ ensembles[-1])
    return Q @ ensembles[np.argmin(losses)]


def ridge_stack(P: np.ndarray, y: np.ndarray, Q: np.ndarray) -> np.ndarray:
    """Ridge regression on the predictions, with the penalty of least leave-one-out error."""
    penalties = np.logspace(-6, 3, 28) * len(y) * (y.var() or 1.0)
    return RidgeCV(penalties).fit(P, y).predict(Q)


ENSEMBLES: dict[str, Callable[[np.ndarray, np.ndarray, np.ndarray], np.ndarray]] = {
    each.__name__: each for each in (best_machine, plain_mean, greedy_selection, ridge_stack)
}
