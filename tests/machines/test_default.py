"""The default machines."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.datasets import make_friedman1
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.metrics import root_mean_squared_error as rmse

from kcagg import ConsensusRegressor
from kcagg.machines.default import default_machines
from kcagg.machines.network import backpropagate, forward

NAMES = [family.name for family in default_machines()]
X, Y = make_friedman1(800, noise=1.0, random_state=0)


def family(name):
    return default_machines()[NAMES.index(name)].set_params(random_state=0)


def test_together_they_come_near_the_noise():
    ours = ConsensusRegressor(random_state=0).fit(X[:300], Y[:300]).predict(X[300:])
    theirs = HistGradientBoostingRegressor().fit(X[:300], Y[:300]).predict(X[300:])
    assert rmse(ours, Y[300:]) < 1.3 < 1.6 < rmse(theirs, Y[300:])


@pytest.mark.parametrize("name", NAMES)
def test_each_learns_and_follows_the_units_of_y(name):
    plain = family(name).fit(X[:200], Y[:200]).predict(X[200:])
    assert rmse(plain[:, -1], Y[200:]) < 0.65 * Y.std()
    for shift, scale in (1e9, 1), (0, 1e-6), (273.15, 1e6):
        moved = family(name).fit(X[:200], shift + scale * Y[:200]).predict(X[200:])
        assert_allclose((moved - shift) / scale, plain, atol=1e-3)


@pytest.mark.parametrize("name", NAMES)
def test_each_heeds_weights(name):
    y, weights = np.tile([0.0, 10.0], 100), np.tile([9.0, 1.0], 100)
    predicted = family(name).fit(X[:100].repeat(2, axis=0), y, weights).predict(X[:100])
    assert_allclose(predicted.mean(axis=0), 1, atol=0.5)


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("rows", [1, 2, 7])
def test_each_survives_few_rows_constant_features_and_far_queries(name, rows):
    table = np.c_[X[:rows], np.full(rows, 0.1)]
    queries = np.vstack([table, np.full(11, 1e100)])
    assert np.isfinite(family(name).fit(table, Y[:rows]).predict(queries)).all()
    assert_allclose(family(name).fit(table, np.full(rows, 3.0)).predict(table), 3)


def test_backpropagation_equals_finite_differences():
    rng = np.random.default_rng(0)
    layers, moves, gradients = (
        [rng.normal(size=shape) for shape in [(11, 4), (5, 3), (4, 1)]] for _ in range(3)
    )

    def loss(step):
        moved = [layer + step * move for layer, move in zip(layers, moves, strict=True)]
        return np.mean((forward(moved, X)[0][-1][:, 0] - Y) ** 2) / 2

    backpropagate(layers, X, Y, gradients)
    slope = sum(map(np.vdot, gradients, moves))
    assert slope == pytest.approx((loss(1e-6) - loss(-1e-6)) / 2e-6, rel=1e-6)
