"""The Gaussian process, against scikit-learn's and against finite differences."""

from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.stats import multivariate_normal
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import Matern

from kcagg.gaussian_process.covariance import MEDIUM, ROUGH, SMOOTH, Covariance
from kcagg.gaussian_process.learning import learn_covariance, likelihood_gradients
from kcagg.gaussian_process.regression import fit_posterior

RNG = np.random.default_rng(0)
X, NEW = RNG.normal(size=(60, 3)), RNG.normal(size=(9, 3))
Y, WEIGHTS = np.sin(X[:, 0]) + 0.1 * RNG.normal(size=60), RNG.uniform(0.5, 2, 60)
SCALES = RNG.uniform(0.3, 1, (3, 3))
COVARIANCE = Covariance((SMOOTH, MEDIUM, ROUGH), SCALES, np.array([1.0, 0.5, 0.2]), 0.1)


def test_the_posterior_equals_scikit_learns():
    smooth, medium, rough = (
        amplitude * Matern(np.sqrt(2 * nu) / scales, nu=nu)
        for amplitude, scales, nu in zip([1.0, 0.5, 0.2], SCALES, [2.5, 1.5, 0.5], strict=True)
    )
    theirs = GaussianProcessRegressor(smooth + medium + rough, alpha=0.1 / WEIGHTS, optimizer=None)
    ours = fit_posterior(COVARIANCE, X, Y, WEIGHTS, 30, RNG)
    assert_allclose(ours.predict(NEW), theirs.fit(X, Y).predict(NEW), atol=2e-4)


def test_nystrom_is_exact_when_the_centres_hold_every_distinct_row():
    rows = np.arange(3000) % 5
    y, weights = np.random.default_rng(1).normal(size=3000), np.linspace(0.5, 1.5, 3000)
    totals = np.bincount(rows, weights)
    merged = fit_posterior(
        COVARIANCE, X[:5], np.bincount(rows, weights * y) / totals, totals, 5, RNG
    )
    sparse = fit_posterior(COVARIANCE, X[rows], y, weights, 80, np.random.default_rng(0))
    assert len(sparse.centres) == 80
    assert_allclose(sparse.predict(NEW), merged.predict(NEW), atol=1e-6)


@pytest.mark.parametrize("centres", [10, 30])
def test_influence_times_the_responses_is_the_prediction(centres):
    posterior = fit_posterior(COVARIANCE, X, Y, WEIGHTS, centres, np.random.default_rng(0))
    assert_allclose(posterior.influence(X, WEIGHTS)(NEW) @ Y, posterior.predict(NEW), atol=1e-9)


def test_gradients_equal_finite_differences():
    rng = np.random.default_rng(2)
    start = replace(COVARIANCE, mixing=np.eye(3) + 0.2 * rng.normal(size=(3, 3)))
    moves = rng.normal(size=(3, 3)), rng.normal(size=4), rng.normal(size=(3, 3))

    def twice_log_likelihood(part, step):
        scales, variances, mixing = (step * (i == part) * move for i, move in enumerate(moves))
        amplitudes = start.amplitudes * np.exp(variances[:3])
        moved = Covariance(
            start.shapes, SCALES * np.exp(scales), amplitudes, 0, start.mixing + mixing
        )
        matrix = moved.matrix(X, X) + np.diag(start.noise * np.exp(variances[3]) / WEIGHTS)
        return 2 * multivariate_normal(cov=matrix).logpdf(Y)

    for part, gradient in enumerate(likelihood_gradients(start, X, Y, WEIGHTS)):
        slope = (twice_log_likelihood(part, 1e-4) - twice_log_likelihood(part, -1e-4)) / 2e-4
        assert np.sum(gradient * moves[part]) == pytest.approx(slope, rel=1e-3)


def test_learning_finds_the_noise_and_the_feature_that_matters():
    rng = np.random.default_rng(3)
    points = rng.normal(size=(1000, 6))
    y = np.sin(2 * points[:, 2]) + 0.3 * rng.normal(size=1000)
    learned = learn_covariance(points, y, np.ones(1000), (SMOOTH,), rng, steps=100, batch=192)
    assert learned.noise == pytest.approx(0.09, rel=0.2)
    assert learned.scales[0, 2] > 10 * np.delete(learned.scales[0], 2).max()
