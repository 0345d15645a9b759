import numpy as np
import pytest
from numpy.testing import assert_allclose

from kcagg.distribution.forest import grow_forest

LEVELS = np.array([0.1, 0.3, 0.5, 0.8])


def grow(features, values, weights=None, leaf_rows=8):
    weights = np.ones(len(values)) if weights is None else weights
    return grow_forest(features, values, weights, leaf_rows, np.random.default_rng(0))


def leaf_of(forest, node, row):
    while forest.columns[node] >= 0:
        is_left = row[forest.columns[node]] <= forest.thresholds[node]
        node += 1 if is_left else int(forest.jumps[node])
    return node


def test_one_leaf_gives_the_conformal_quantiles():
    rng = np.random.default_rng(0)
    values = rng.exponential(size=57)
    forest = grow(rng.normal(size=(57, 2)), values, leaf_rows=57)
    expected = np.quantile(values, LEVELS, method="weibull")
    assert_allclose(forest.quantiles(np.zeros((1, 2)), LEVELS)[0], expected)


@pytest.mark.parametrize("seed", range(3))
def test_it_agrees_with_meinshausens_weights_in_a_plain_loop(seed):
    rng = np.random.default_rng(seed)
    features = np.c_[rng.normal(size=150), rng.integers(3, size=150), 1.7e18 + 256 * np.arange(150)]
    values, weights = rng.normal(size=150) * np.exp(features[:, 0]), rng.uniform(1, 3, 150)
    forest, queries = grow(features, values, weights), features[:4] + [0.01, 0, 0]
    leaves = np.array([[leaf_of(forest, root, row) for row in features] for root in forest.roots])
    for query, answer in zip(queries, forest.quantiles(queries, LEVELS), strict=True):
        shares = np.zeros(150)
        for root, places in zip(forest.roots, leaves, strict=True):
            inside = weights * (places == leaf_of(forest, root, query))
            shares += inside / inside.sum() / len(leaves)
        near = [k for k in np.argsort(values) if shares[k]]
        own = shares @ shares
        stands = (np.cumsum(shares[near]) - shares[near] / 2 + own / 2) / (1 + own)
        assert_allclose(answer, np.interp(LEVELS, stands, values[near]))


def test_it_finds_the_column_that_tells_the_spread():
    rng = np.random.default_rng(0)
    features = rng.uniform(size=(4000, 8))
    forest = grow(features, rng.normal(size=4000) * np.where(features[:, 5] > 0.5, 5, 1), None, 16)
    queries = rng.uniform(size=(200, 8))
    queries[:, 5] = np.repeat([0.2, 0.8], 100)
    upper = forest.quantiles(queries, np.array([0.8413])).reshape(2, 100).mean(axis=1)
    assert_allclose(upper, [1, 5], rtol=0.2)


def test_the_tails_go_on_past_the_outermost_rows():
    forest = grow(np.zeros((9, 1)), np.arange(-4.0, 5.0))
    quantiles = forest.quantiles(np.zeros((1, 1)), np.array([0.001, 0.01, 0.1, 0.9, 0.99]))
    assert_allclose(quantiles[0], [-12, -8, -4, 4, 8])
