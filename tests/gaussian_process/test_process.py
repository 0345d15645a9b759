"""The Gaussian process, against scikit-learn's and against finite differences."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.spatial.distance import cdist
from scipy.stats import multivariate_normal
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import Matern

from kcagg.gaussian_process.covariance import MEDIUM, ROUGH, SMOOTH, Covariance
from kcagg.gaussian_process.learning import Objective, learn_covariance
from kcagg.gaussian_process.local import fit_local
from kcagg.gaussian_process.nearest import find_nearest, pack_cells
from kcagg.gaussian_process.regression import fit_exact, fit_nystrom

RNG = np.random.default_rng(0)
X, NEW = RNG.normal(size=(150, 3)), RNG.normal(size=(9, 3))
Y, WEIGHTS = np.sin(X[:, 0]) + 0.1 * RNG.normal(size=150), RNG.uniform(0.5, 2, 150)
SCALES, AMPLITUDES = RNG.uniform(0.3, 1, (3, 3)), np.array([1.0, 0.5, 0.2])
COVARIANCE = Covariance(np.array([SMOOTH, MEDIUM, ROUGH]), SCALES, AMPLITUDES, 0.1)
OBLIQUE = replace(COVARIANCE, mixing=np.eye(3) + 0.2 * RNG.normal(size=(3, 3, 3)))


def scikit_learns(rows, queries):
    smooth, medium, rough = (
        amplitude * Matern(np.sqrt(2 * nu) / scales, nu=nu)
        for amplitude, scales, nu in zip(AMPLITUDES, SCALES, [2.5, 1.5, 0.5], strict=True)
    )
    noise = 0.1 / WEIGHTS[rows]
    process = GaussianProcessRegressor(smooth + medium + rough, alpha=noise, optimizer=None)
    return process.fit(X[rows], Y[rows]).predict(queries)


def fit_whole(covariance, *rows, blocks=None):
    return fit_exact(covariance, *rows, blocks)


def fit_nearby(covariance, *rows, blocks=None):
    return fit_local(covariance, *rows, 150, blocks)


@pytest.mark.parametrize("fit", [fit_whole, fit_nearby])
def test_the_posterior_and_its_held_out_blocks_equal_scikit_learns(fit):
    labels = np.r_[np.full(120, -1), np.arange(30) % 3]
    posterior, held_out = fit(COVARIANCE, X, Y, WEIGHTS, blocks=labels[120:])
    assert_allclose(posterior.predict(NEW), scikit_learns(slice(None), NEW), atol=3e-4)
    for label in range(3):
        expected = scikit_learns(labels != label, X[labels == label])
        assert_allclose(held_out[label::3], expected, atol=3e-4)


@pytest.mark.parametrize("fit", [fit_whole, fit_nearby])
def test_an_oblique_term_equals_a_plain_one_on_mixed_features(fit):
    oblique = Covariance(np.array([MEDIUM]), SCALES[:1], np.ones(1), 0.1, OBLIQUE.mixing[:1])
    plain = replace(oblique, scales=np.ones((1, 3)), mixing=None)
    mixed, new = ((rows * SCALES[0]) @ OBLIQUE.mixing[0] for rows in (X, NEW))
    expected = fit_exact(plain, mixed, Y, WEIGHTS)[0].predict(new)
    assert_allclose(fit(oblique, X, Y, WEIGHTS)[0].predict(NEW), expected, atol=1e-8)


@pytest.mark.parametrize("count", [1, 6, 17])
def test_a_local_process_is_exact_on_the_nearest_rows(count):
    posterior = fit_local(COVARIANCE, X, Y, WEIGHTS, count)[0]
    nearest = cdist(NEW @ posterior.axes, X @ posterior.axes).argsort(axis=1)[:, :count]
    expected = [scikit_learns(rows, new[None])[0] for rows, new in zip(nearest, NEW, strict=True)]
    assert_allclose(posterior.predict(NEW), expected, atol=1e-3)


@settings(max_examples=30, deadline=None, derandomize=True, database=None)
@given(st.integers(1, 700), st.integers(1, 4), st.integers(1, 90), st.integers(0, 3))
def test_the_search_finds_the_nearest_rows_among_ties(rows, columns, count, digits):
    points = np.random.default_rng(rows).normal(size=(rows + 1, columns)).round(digits)
    cells, order = pack_cells(points[1:])
    found = find_nearest(cells, points[0].astype("f4"), count, np.empty(0, np.int32), -1)
    distances = cdist(points[:1], points[1:])[0]
    assert len(set(found)) == len(found)
    assert_allclose(np.sort(distances[order[found]]), np.sort(distances)[:count], atol=1e-5)


def test_the_search_of_a_large_table_misses_few_neighbours():
    points = np.random.default_rng(0).normal(size=(30_020, 5)).astype("f4")
    cells, order = pack_cells(points[20:])
    for query in points[:20]:
        found = order[find_nearest(cells, query, 50, np.empty(0, np.int32), -1)]
        assert np.isin(cdist([query], points[20:])[0].argsort()[:50], found).mean() >= 0.9


def test_nystrom_is_exact_when_the_centres_hold_every_distinct_row():
    rows = np.arange(3000) % 5
    y, weights = np.random.default_rng(1).normal(size=3000), np.linspace(0.5, 1.5, 3000)
    totals = np.bincount(rows, weights)
    merged = fit_exact(COVARIANCE, X[:5], np.bincount(rows, weights * y) / totals, totals)[0]
    sparse = fit_nystrom(COVARIANCE, X[rows], y, weights, X[rows[:80]])
    assert_allclose(sparse.predict(NEW), merged.predict(NEW), atol=1e-6)


@pytest.mark.parametrize("start", [COVARIANCE, OBLIQUE])
@pytest.mark.parametrize("share", [0, 0.6])
def test_gradients_equal_finite_differences(start, share):
    rng, x, y, weights = np.random.default_rng(2), X[:25], Y[:25], WEIGHTS[:25]
    moves = rng.normal(size=(3, 3)), rng.normal(size=4), rng.normal(size=(3, 3, 3))
    objective = Objective(3, 25, share)
    gradients = objective.gradients(start, x, y, weights)

    def value(part, step):
        scales, variances, mixing = (step * (i == part) * move for i, move in enumerate(moves))
        mixing = None if start.mixing is None else start.mixing + mixing
        amplitudes = AMPLITUDES * np.exp(variances[:3])
        moved = Covariance(start.shapes, SCALES * np.exp(scales), amplitudes, 0, mixing)
        matrix = moved.matrix(x, x) + np.diag(start.noise * np.exp(variances[3]) / weights)
        errors = [
            y[i] - matrix[i, rest] @ np.linalg.solve(matrix[rest][:, rest], y[rest])
            for i, rest in enumerate(~np.eye(25, dtype=bool))
        ]
        error = weights @ np.square(errors) / (objective.typical_error or 1)
        return (1 - share) * 2 * multivariate_normal(cov=matrix).logpdf(y) - share * error

    assert len(gradients) == 2 + (start is OBLIQUE)
    for part, gradient in enumerate(gradients):
        slope = (value(part, 1e-4) - value(part, -1e-4)) / 2e-4
        assert np.sum(gradient * moves[part]) == pytest.approx(slope, rel=1e-3, abs=1e-3)


def test_learning_finds_the_noise_and_the_feature_that_matters():
    rng = np.random.default_rng(3)
    points = rng.normal(size=(1000, 6))
    y = np.sin(2 * points[:, 2]) + 0.3 * rng.normal(size=1000)
    learned = learn_covariance(points, y, np.ones(1000), [SMOOTH], rng, steps=100, batch=192)
    assert learned.noise == pytest.approx(0.09, rel=0.2)
    assert learned.scales[0, 2] > 10 * np.delete(learned.scales[0], 2).max()
