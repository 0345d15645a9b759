"""A small neural network. In plain NumPy a step costs a third of what MLPRegressor's does."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from kcagg.features.warping import Warping
from kcagg.machines.family import Family

_BATCH = 128
_CHUNK = 4096  # rows predicted at a time


@dataclass(kw_only=True)
class Network(Family):
    """Two hidden layers of `width` SiLU units, trained by AdamW for `epochs`, within `steps`."""

    name: str = "network"
    width: int = 96
    epochs: int = 150
    steps: int = 30_000
    rate: float = 0.02
    decay: float = 0.2

    def _check(self) -> None:
        for key in ("width", "epochs", "steps"):
            self._require(key, 1, whole=True)
        self._require("rate", 1e-6, 1)
        self._require("decay", 0, 1)

    def _fit(self, X: np.ndarray, y: np.ndarray, weights: np.ndarray | None) -> None:
        rng = np.random.default_rng(self.random_state)
        self.warping_ = Warping.fit(X)
        points, y = self.warping_.values(X).astype(np.float32), y.astype(np.float32)
        sizes = [X.shape[1], self.width, self.width, 1]
        parameters, self.layers_ = _allocate(sizes)
        gradient, gradients = _allocate(sizes)
        for layer in self.layers_[:-1]:
            layer[:] = rng.normal(size=layer.shape) / np.sqrt(len(layer))

        steps = min(self.steps, 1 + self.epochs * len(y) // _BATCH)
        chances = None if weights is None else weights / weights.sum()
        batches = rng.choice(len(y), (steps, _BATCH), p=chances)
        # Decay acts once a step, so a long run needs less of it.
        decay = self.decay * min(1.0, 3000 / steps)
        mean, square = np.zeros_like(parameters), np.zeros_like(parameters)
        for step, rows in enumerate(batches, start=1):
            backpropagate(self.layers_, points[rows], y[rows], gradients)
            mean += 0.1 * (gradient - mean)
            square += 0.02 * (gradient**2 - square)
            rate = self.rate * min(10 * step / steps, (1 - step / steps) / 0.9)
            parameters *= 1 - rate * decay
            parameters -= rate * (1 - 0.98**step) ** 0.5 * mean / (np.sqrt(square) + 1e-6)

    def _predict(self, X: np.ndarray) -> np.ndarray:
        chunks = np.array_split(self.warping_.values(X), 1 + len(X) // _CHUNK)
        return np.vstack([forward(self.layers_, chunk)[0][-1] for chunk in chunks])


def forward(layers: list[np.ndarray], points: np.ndarray) -> tuple[list, list]:
    """Return the values of every layer from the input to the output, and the hidden slopes."""
    values, slopes = [points], []
    for layer in layers[:-1]:
        sums = values[-1] @ layer[:-1] + layer[-1]
        gates = 0.5 + 0.5 * np.tanh(sums)
        values.append(sums * gates)
        slopes.append(gates + 2 * values[-1] * (1 - gates))
    return [*values, values[-1] @ layers[-1][:-1] + layers[-1][-1]], slopes


def backpropagate(
    layers: list[np.ndarray], points: np.ndarray, y: np.ndarray, gradients: list[np.ndarray]
) -> None:
    """Write the gradient of half the mean squared error into `gradients`."""
    values, slopes = forward(layers, points)
    errors = (values[-1] - y[:, None]) / len(y)
    for depth in reversed(range(len(layers))):
        np.matmul(values[depth].T, errors, out=gradients[depth][:-1])
        gradients[depth][-1] = errors.sum(axis=0)
        if depth:
            errors = np.dot(errors, layers[depth][:-1].T) * slopes[depth - 1]


def _allocate(sizes: list[int]) -> tuple[np.ndarray, list[np.ndarray]]:
    """Return one vector, and its parts as each layer's weights with a last row of biases."""
    ends = np.cumsum([(inputs + 1) * outputs for inputs, outputs in pairwise(sizes)])
    vector = np.zeros(ends[-1], np.float32)
    parts = np.split(vector, ends[:-1])
    return vector, [part.reshape(-1, size) for part, size in zip(parts, sizes[1:], strict=True)]
