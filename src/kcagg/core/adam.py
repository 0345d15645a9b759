"""Adam, the optimiser of the Gaussian process's covariance and of the neural network."""

import math

import numpy as np

from kcagg.core.jit import compiled


class Adam:
    """The running moments of one array's gradient.

    Parameters
    ----------
    like : ndarray
        An array of the gradient's shape and type.
    memory : pair of floats
        How much of the mean and of the mean square is kept at each step.
    floor : float
        It is added to each gradient's typical size, so that a tiny gradient takes a tiny step.
    sharing : float, default=0
        The share of each entry's mean square that is replaced by the mean over all entries.
        Entries of little effect then move little, where plain Adam follows their noise at full
        speed.
    """

    def __init__(
        self, like: np.ndarray, memory: tuple[float, float], floor: float, sharing: float = 0.0
    ) -> None:
        self.mean, self.square = np.zeros_like(like), np.zeros_like(like)
        self.memory, self.floor, self.sharing, self.steps = memory, floor, sharing, 0

    def step(self, gradient: np.ndarray, rate: float) -> np.ndarray:
        """Return a step along the gradient, whose entries are at most about `rate` in size.

        >>> Adam(np.zeros(2), (0.9, 0.99), 1e-8).step(np.array([40.0, -0.1]), 0.5).round(3)
        array([ 0.5, -0.5])
        """
        self.steps += 1
        first, second = self.memory
        gains = rate / (1 - first**self.steps), 1 / (1 - second**self.steps)
        settings = np.array([1 - first, 1 - second, *gains, self.floor, self.sharing])
        moments = self.mean.ravel(), self.square.ravel()
        step = _advance(gradient.ravel(), *moments, settings.astype(self.mean.dtype))
        return step.reshape(gradient.shape)


@compiled
def _advance(
    gradient: np.ndarray, mean: np.ndarray, square: np.ndarray, settings: np.ndarray
) -> np.ndarray:
    first, second, mean_gain, square_gain, floor, sharing = settings
    total, step = floor - floor, np.empty_like(mean)
    for i in range(len(mean)):
        mean[i] += first * (gradient[i] - mean[i])
        square[i] += second * (gradient[i] * gradient[i] - square[i])
        total += square[i]
    common = mean.dtype.type(total / max(len(mean), 1))
    for i in range(len(mean)):
        size = math.sqrt(square_gain * (square[i] + sharing * (common - square[i])))
        step[i] = mean_gain * mean[i] / (size + floor)
    return step
