"""The usual ensembles, as regressors on predictions."""

import numpy as np
import pytest
from sklearn.linear_model import LinearRegression
from sklearn.utils.estimator_checks import check_estimator

from kcagg.study import BestMachine, GreedySelection, PlainMean, RidgeStack


def test_each_equals_a_plain_loop():
    rng = np.random.default_rng(0)
    y = rng.normal(size=600)
    P, Q = y[:, None] + rng.normal(size=(600, 5)) * [1, 0.5, 1, 2, 9], rng.normal(size=(4, 5))

    def error(members):
        return np.mean((P[:, members].mean(axis=1) - y) ** 2)

    ensembles = [[]]
    for _ in range(20):
        ensembles.append(min(([*ensembles[-1], j] for j in range(5)), key=error))
    greedy = Q[:, min(ensembles[1:], key=error)].mean(axis=1)
    assert GreedySelection(20).fit(P, y).predict(Q) == pytest.approx(greedy)
    assert BestMachine().fit(P, y).predict(Q) == pytest.approx(Q[:, 1])
    assert PlainMean().fit(P, y).predict(Q) == pytest.approx(Q.mean(axis=1))
    least_squares = LinearRegression().fit(P, y).predict(Q)
    assert RidgeStack().fit(P, y).predict(Q) == pytest.approx(least_squares, abs=0.02)


def test_they_keep_scikit_learns_contract():
    check_estimator(RidgeStack(), on_skip=None)
