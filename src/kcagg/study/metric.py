"""The study's measure of error."""

import numpy as np


def rmse(predictions: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Root mean squared error of a vector of predictions, or of each column of a matrix."""
    return np.sqrt(np.mean((predictions.T - y) ** 2, axis=-1))
