"""Bounds, mistyped values and trends, each beside the look-alikes that must be left alone."""

import numpy as np
import pytest

from kcagg.features.mistyped import find_mistyped
from kcagg.features.response import find_bounds
from kcagg.features.trend import find_clocks, find_trend

FREE = np.inf
HEAVY = {
    "normal": lambda rng, x: 50 + 5 * x + rng.normal(size=len(x)),
    "prices": lambda rng, x: rng.lognormal(12 + x / 2, 0.3),
    "incomes": lambda rng, x: rng.lognormal(x, 2),
    "losses": lambda rng, x: rng.pareto(1.1, len(x)),
    "returns": lambda rng, x: rng.standard_t(2, len(x)),
    "claims": lambda rng, x: (rng.random(len(x)) < 0.04) * rng.lognormal(7, 1.5, len(x)),
    "counts": lambda rng, x: rng.negative_binomial(0.3, 0.05, len(x)) * 1.0,
    "rare events": lambda rng, x: (rng.random(len(x)) < 0.01) * 1.0,
}


def draws(kind, rows, count):
    for rng in map(np.random.default_rng, range(count)):
        X = rng.normal(size=(rows, 3))
        yield X, HEAVY[kind](rng, X[:, 0])


@pytest.mark.parametrize("kind", HEAVY)
@pytest.mark.parametrize("rows", [40, 400])
def test_real_tails_are_kept(kind, rows):
    assert sum(len(find_mistyped(X, y)) for X, y in draws(kind, rows, 40)) == 0


@pytest.mark.parametrize("kind", ["normal", "prices"])
@pytest.mark.parametrize("rows", [100, 3000])
@pytest.mark.parametrize("slips", [[3], [3, 9]])
def test_a_hundredfold_slip_is_found(kind, rows, slips):
    for X, y in draws(kind, rows, 10):
        y[slips] *= 100
        assert find_mistyped(X, y).tolist() == slips


def test_a_giant_whose_features_say_so_is_kept():
    X, y = next(draws("normal", 200, 1))
    X[0, 0], y[0] = 1000, 5050
    assert not len(find_mistyped(X, y))


@pytest.mark.parametrize(
    ("draw", "bounds"),
    [
        (lambda rng: np.maximum(rng.normal(1, 1, 400), 0), (0, FREE)),
        (lambda rng: rng.poisson(1.5, 400), (0, FREE)),
        (lambda rng: rng.poisson(4, 400), (0, FREE)),
        (lambda rng: rng.lognormal(0, 0.8, 400), (0, FREE)),
        (lambda rng: np.abs(rng.normal(size=400)), (0, FREE)),
        (lambda rng: np.maximum(rng.normal(1, 1, 400), 0) + rng.uniform(0, 0.02, 400), (0, FREE)),
        (lambda rng: -rng.exponential(size=400), (-FREE, 0)),
        (lambda rng: np.minimum(rng.normal(90, 8, 400), 100), (-FREE, 100)),
        (lambda rng: rng.integers(2, size=400), (0, 1)),
        (lambda rng: rng.uniform(0.1, 20, 400), (-FREE, FREE)),
        (lambda rng: rng.uniform(0, 20, 400).round(), (-FREE, FREE)),
        (lambda rng: rng.normal(10, 2, 400), (-FREE, FREE)),
        (lambda rng: rng.exponential(size=400) - 0.2, (-FREE, FREE)),
    ],
)
def test_bounds(draw, bounds):
    for rng in map(np.random.default_rng, range(10)):
        assert find_bounds(draw(rng).astype(float)) == bounds


def test_a_trend_is_told_from_a_feature_that_drifts_and_from_a_step():
    rng, days = np.random.default_rng(0), np.arange(300.0)
    X = np.c_[days / 50 + rng.normal(size=300), days, days % 7]
    noise = rng.normal(size=300)
    assert find_clocks(X) == [1]
    assert find_trend(X, 3 * X[:, 0] - 0.02 * days + noise, None, [1]).slope == pytest.approx(
        -0.02, rel=0.2
    )
    assert find_trend(X, 3 * X[:, 0] + noise, None, [1]) is None
    assert find_trend(X, 5 * (days > 100) + noise, None, [1]) is None
