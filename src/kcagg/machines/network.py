"""A small neural network.

Each graded feature is also given as a row of ramps between its quantiles, so that the network can
bend sharply wherever rows are dense. It is trained by SOAP, which is Adam in the eigenvectors of
each layer's gradients. scikit-learn's `MLPRegressor` has neither, and needs many times the steps.
"""

from __future__ import annotations

import math
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from kcagg.core.adam import Adam
from kcagg.core.jit import compiled
from kcagg.features.warping import Warping

_CHUNK = 512  # The rows that are predicted at a time.
_MOST_RAMPS = 128  # They are shared among the features, which bounds the cost of a wide table.
_RAMP_HEIGHT = 0.3
_WIDEST_ROTATION = 512
_REFRESH = 50  # The steps after which the eigenvectors are renewed.


@dataclass(frozen=True)
class Perceptron:
    """The fitted network. `warping` gives each feature, and then the ranks of the graded ones."""

    warping: Warping
    ramps: int
    layers: list[np.ndarray]

    def predict(self, X: np.ndarray) -> np.ndarray:
        """Return one column of predictions."""
        # Double precision makes a row's prediction the same whatever rows come with it.
        layers, outputs = [layer.astype(float) for layer in self.layers], []
        for start in range(0, len(X), _CHUNK):
            columns = self.warping.apply(X[start : start + _CHUNK])
            outputs.append(forward(layers, _add_ramps(columns, X.shape[1], self.ramps))[0][-1])
        return np.concatenate(outputs)


def fit_perceptron(
    X: np.ndarray,
    y: np.ndarray,
    weights: np.ndarray,
    rng: np.random.Generator,
    *,
    width: int,
    ramps: int,
    steps: int,
    batch: int,
    rate: float,
    decay: float,
) -> Perceptron:
    """Train two hidden layers of `width` units on a standardised `y`."""
    warping = Warping.fit(X)
    graded = warping.graded
    ramps = min(ramps, _MOST_RAMPS // max(len(graded), 1))
    graded = graded if ramps > 1 else graded[:0]
    shares = np.repeat([0.5, 1.0], [X.shape[1], len(graded)])
    warping = warping.take(np.r_[warping.features, graded], shares)
    columns, y = warping.apply(X).astype(np.float32), y.astype(np.float32)

    layers = [
        (rng.normal(size=(inputs + 1, outputs)) * (outputs > 1) / inputs**0.5).astype(np.float32)
        for inputs, outputs in pairwise([X.shape[1] + ramps * len(graded), width, width, 1])
    ]
    optimizers = [_Soap(layer) for layer in layers]
    # Drawing each row as often as its weight says is steadier than drawing at random.
    places = (np.arange(steps * batch) + 0.5) / (steps * batch)
    draws = rng.permutation(np.searchsorted(np.cumsum(weights) / weights.sum(), places))
    for step, rows in enumerate(draws.reshape(steps, batch)):
        pace = rate * min(20 * (step + 1) / steps, (1 - step / steps) / 0.95)
        gradients = backpropagate(layers, _add_ramps(columns[rows], X.shape[1], ramps), y[rows])
        for layer, optimizer, gradient in zip(layers, optimizers, gradients, strict=True):
            layer[:-1] *= 1 - pace * decay
            layer -= optimizer.step(gradient, pace)
    return Perceptron(warping, ramps, layers)


def forward(layers: list[np.ndarray], inputs: np.ndarray) -> tuple[list, list]:
    """Return the values of every layer from the input to the output, and the hidden slopes.

    The last row of a layer holds its biases, so `inputs` and each hidden layer end with a 1.
    """
    values, slopes = [inputs], []
    for layer in layers[:-1]:
        slopes.append(values[-1] @ layer)
        values.append(_activate(slopes[-1]))
    return [*values, values[-1] @ layers[-1]], slopes


def backpropagate(layers: list[np.ndarray], inputs: np.ndarray, y: np.ndarray) -> list[np.ndarray]:
    """Return the gradient of half the mean squared error in each layer."""
    values, slopes = forward(layers, inputs)
    errors, gradients = (values[-1] - y[:, None]) / len(y), []
    for depth in reversed(range(len(layers))):
        gradients.append(values[depth].T @ errors)
        if depth:
            errors = np.dot(errors, layers[depth][:-1].T)
            errors *= slopes[depth - 1]
    return gradients[::-1]


class _Soap:
    """Adam on one layer's gradient, turned to the eigenvectors of its running covariances."""

    def __init__(self, layer: np.ndarray) -> None:
        self.adam = Adam(layer, (0.9, 0.98), 1e-8)
        self.rotates = layer.shape[1] > 1 and len(layer) <= _WIDEST_ROTATION
        sizes = layer.shape if self.rotates else (0, 0)
        self.left, self.right = (np.eye(size, dtype=layer.dtype) for size in sizes)
        self.by_input, self.by_output = 0 * self.left, 0 * self.right

    def step(self, gradient: np.ndarray, rate: float) -> np.ndarray:
        if not self.rotates:
            return self.adam.step(gradient, rate)
        done = self.adam.steps
        if done % 4 == 0:
            self.by_input = 0.9 * self.by_input + gradient @ gradient.T
            self.by_output = 0.9 * self.by_output + gradient.T @ gradient
        if done == 12 or (done and done % _REFRESH == 0):
            mean = self.left @ self.adam.mean @ self.right.T
            self.left = np.linalg.eigh(self.by_input)[1]
            self.right = np.linalg.eigh(self.by_output)[1]
            self.adam.mean = self.left.T @ mean @ self.right
        return self.left @ self.adam.step(self.left.T @ gradient @ self.right, rate) @ self.right.T


@compiled
def _add_ramps(columns: np.ndarray, plain: int, ramps: int) -> np.ndarray:
    """Keep the `plain` columns, spread each later one, a rank, over `ramps`, and add a 1."""
    inputs = np.ones((len(columns), plain + ramps * (columns.shape[1] - plain) + 1), columns.dtype)
    for i in range(len(columns)):
        for j in range(plain):
            inputs[i, j] = columns[i, j]
        for j in range(columns.shape[1] - plain):
            place = ramps * (columns[i, plain + j] / math.sqrt(12) + 0.5)
            for k in range(ramps):
                inputs[i, plain + j * ramps + k] = _RAMP_HEIGHT * (
                    2 * min(max(place - k, 0), 1) - 1
                )
    return inputs


@compiled
def _activate(sums: np.ndarray) -> np.ndarray:
    """Return a smooth max(x, 0) of the sums and a column of ones. The sums become its slopes."""
    values = np.empty((len(sums), sums.shape[1] + 1), sums.dtype)
    half, one = sums.dtype.type(0.5), sums.dtype.type(1)
    for i in range(len(sums)):
        row, out = sums[i], values[i]
        for j in range(len(row)):
            x = row[j]
            inverse = one / math.sqrt(one + x * x)
            gate = half + half * x * inverse
            out[j], row[j] = x * gate, gate + half * x * inverse * inverse * inverse
        out[-1] = one
    return values
