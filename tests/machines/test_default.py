"""The default machines."""

import lightgbm
import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.datasets import make_friedman1
from sklearn.linear_model import LinearRegression
from sklearn.metrics import root_mean_squared_error as rmse

from kcagg import ConsensusRegressor
from kcagg.machines.default import default_machines
from kcagg.machines.flat_trees import FlatTrees
from kcagg.machines.network import backpropagate, forward

NAMES = [family.name for family in default_machines()]
X, Y = make_friedman1(800, noise=1.0, random_state=0)


def family(name):
    return default_machines()[NAMES.index(name)].set_params(random_state=0)


def test_together_they_come_near_the_noise():
    errors = ConsensusRegressor(random_state=0).fit(X[:300], Y[:300]).errors(X[300:], Y[300:])
    assert errors["aggregate"] < 1.2  # The noise is 1.
    assert errors["aggregate"] < 1.03 * errors.drop("aggregate").min()


@pytest.mark.parametrize("name", NAMES)
def test_each_learns_and_follows_the_units_of_y(name):
    plain = family(name).fit(X[:200], Y[:200]).predict(X[200:])
    linear = rmse(LinearRegression().fit(X[:200], Y[:200]).predict(X[200:]), Y[200:])
    assert rmse(plain[:, -1], Y[200:]) < (1.01 if name == "ridge" else 0.88) * linear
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
    inputs, shapes = np.c_[X, np.ones(len(X))], [(11, 4), (5, 3), (4, 1)]
    layers, moves = ([rng.normal(size=shape) for shape in shapes] for _ in range(2))

    def loss(step):
        moved = [layer + step * move for layer, move in zip(layers, moves, strict=True)]
        return np.mean((forward(moved, inputs)[0][-1][:, 0] - Y) ** 2) / 2

    gradients = backpropagate(layers, inputs, Y)
    slope = sum(map(np.vdot, gradients, moves))
    assert slope == pytest.approx((loss(1e-6) - loss(-1e-6)) / 2e-6, rel=1e-6)


@pytest.mark.parametrize(("leaves", "rows"), [(2, 800), (40, 800), (5, 3)])
def test_flat_trees_equal_lightgbms(leaves, rows):
    features, settings = X.round(2).astype(np.float32), {"num_leaves": leaves, "verbosity": -1}
    booster = lightgbm.train(settings, lightgbm.Dataset(features[:rows], Y[:rows]), 30)
    ours = FlatTrees.read(booster.model_to_string()).predict(features, np.array([30, 7]))
    theirs = [booster.predict(features, num_iteration=count) for count in (30, 7)]
    assert_allclose(ours.T, theirs, rtol=1e-6)


@pytest.mark.parametrize("name", ["gp", "network", "boost_deep"])
def test_a_machine_on_the_logarithm_still_estimates_the_mean(name):
    means = np.exp(2 * X[:, 0])
    y = means * np.random.default_rng(0).lognormal(-0.5, 1, len(X))
    fitted = family(name).fit(X[:600, :2], y[:600])
    assert fitted.logarithm_ is not None
    assert fitted.predict(X[600:, :2])[:, 0].mean() == pytest.approx(means[600:].mean(), rel=0.15)
