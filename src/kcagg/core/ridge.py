"""Ridge regression at many penalties from one decomposition."""

from typing import NamedTuple

import numpy as np

_TRIAL_PENALTIES = np.logspace(2, -8, 31)  # They are in units of the largest eigenvalue.
_ERROR_ROWS = 2**14  # The rows on which penalties are compared.


class Line(NamedTuple):
    """The function x -> x @ slopes + intercept, and the penalty on Σ slope² that gave it."""

    slopes: np.ndarray
    intercept: float
    penalty: float

    def predict(self, X: np.ndarray) -> np.ndarray:
        """Return the value at each row."""
        return X @ self.slopes + self.intercept


def principal_axes(X: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the eigenvalues of XᵀX that are not zero, largest first, and their eigenvectors."""
    is_wide = X.shape[1] > len(X)
    values, vectors = np.linalg.eigh(X @ X.T if is_wide else X.T @ X)
    kept = np.flatnonzero(values > 1e-13 * values.max(initial=0))[::-1]
    values, vectors = values[kept], vectors[:, kept]
    return values, X.T @ vectors / np.sqrt(values) if is_wide else vectors


def ridge_path(X: np.ndarray, y: np.ndarray, penalties: np.ndarray) -> np.ndarray:
    """Return the slopes that minimise ‖y − Xβ‖² + penalty · ‖β‖², a column for each penalty."""
    values, axes = principal_axes(X)
    return axes @ ((y @ X @ axes)[:, None] / (values[:, None] + penalties))


def best_ridge(X: np.ndarray, y: np.ndarray, weights: np.ndarray | None = None) -> Line:
    """Return the ridge regression whose penalty has the least leave-one-out error.

    The columns are taken in their own units, and the weights are scaled to a mean of 1.

    >>> X = np.arange(20.0)[:, None]
    >>> best_ridge(X, 3 * X[:, 0] + 1).predict(np.array([[100.0]])).round(3)
    array([301.])
    """
    weights = np.ones(len(y)) if weights is None else weights / weights.mean()
    centre, mean, roots = weights @ X / len(y), weights @ y / len(y), np.sqrt(weights)
    X, y = (X - centre) * roots[:, None], (y - mean) * roots
    values, axes = principal_axes(X)
    penalties = _TRIAL_PENALTIES * values.max(initial=1e-8)
    filters = 1 / (values[:, None] + penalties)
    paths = (y @ X @ axes)[:, None] * filters

    rows = slice(None, None, 1 + len(y) // _ERROR_ROWS)
    rotated = X[rows] @ axes
    # The intercept has leverage too, without which a fit through every row would look best.
    leverages = rotated**2 @ filters + (weights[rows] / len(y))[:, None]
    errors = (y[rows, None] - rotated @ paths) / np.maximum(1 - leverages, 1e-9)
    best = (errors**2).sum(axis=0).argmin()
    slopes = axes @ paths[:, best]
    return Line(slopes, float(mean - centre @ slopes), float(penalties[best]))
