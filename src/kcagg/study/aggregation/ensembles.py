"""The usual ways to combine machines, as regressors on a matrix of predictions.

Each is a weighted sum of the machines, and differs only in how it finds the weights.
"""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.linear_model import RidgeCV
from sklearn.utils.validation import check_is_fitted, validate_data


class _WeightedSum(RegressorMixin, BaseEstimator):
    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Find the machines' weights.

        Parameters
        ----------
        X : array-like of shape (rows, machines)
            Held-out predictions.
        y : array-like of shape (rows,)
            The responses.

        Returns
        -------
        self
            The fitted estimator, with `coef_` and `intercept_`.
        """
        predictions, response = validate_data(self, X, y, dtype=np.float64, y_numeric=True)
        self.coef_, self.intercept_ = self._weigh(predictions, response)
        return self

    def predict(self, X: ArrayLike) -> np.ndarray:
        """Combine the machines' predictions for new rows.

        Parameters
        ----------
        X : array-like of shape (rows, machines)
            The predictions.

        Returns
        -------
        ndarray of shape (rows,)
            Their weighted sum.
        """
        check_is_fitted(self)
        return validate_data(self, X, dtype=np.float64, reset=False) @ self.coef_ + self.intercept_

    def _weigh(self, P: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, float]:
        raise NotImplementedError


class PlainMean(_WeightedSum):
    """The mean of all the machines."""

    def _weigh(self, P: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, float]:
        return np.full(P.shape[1], 1 / P.shape[1]), 0.0


class BestMachine(_WeightedSum):
    """The one machine with the least squared error on the rows given to `fit`."""

    def _weigh(self, P: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, float]:
        best = np.mean((P.T - y) ** 2, axis=1).argmin()
        return (np.arange(P.shape[1]) == best).astype(float), 0.0


class GreedySelection(_WeightedSum):
    """Keep adding the machine that most improves the mean, with repeats (Caruana et al., 2004).

    The result is the best of the ensembles met on the way.

    Parameters
    ----------
    rounds : int, default=100
        How many machines to add.
    """

    def __init__(self, rounds: int = 100) -> None:
        self.rounds = rounds

    def _weigh(self, P: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, float]:
        errors = P - y[:, None]
        products = errors.T @ errors
        counts = np.zeros(P.shape[1])
        ensembles, losses = [], []
        for size in range(1, self.rounds + 1):
            counts[np.argmin(2 * products @ counts + products.diagonal())] += 1
            ensembles.append(counts / size)
            losses.append(ensembles[-1] @ products @ ensembles[-1])
        return ensembles[np.argmin(losses)], 0.0


class RidgeStack(_WeightedSum):
    """Ridge regression on the predictions, with the penalty of least leave-one-out error."""

    def _weigh(self, P: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, float]:
        ridge = RidgeCV(np.logspace(-6, 3, 28) * len(y) * (y.var() or 1.0)).fit(P, y)
        return ridge.coef_, float(ridge.intercept_)
