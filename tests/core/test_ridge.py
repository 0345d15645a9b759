"""Ridge regression, against scikit-learn's."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.linear_model import Ridge, RidgeCV

from kcagg.core.ridge import best_ridge, ridge_path


@pytest.mark.parametrize("columns", [5, 60])
def test_it_equals_scikit_learns(columns):
    rng = np.random.default_rng(0)
    X, weights = rng.normal(size=(40, columns)), rng.uniform(0.5, 2, 40)
    y, weights = X[:, :3].sum(axis=1) + rng.normal(size=40), weights / weights.mean()
    expected = [Ridge(alpha, fit_intercept=False).fit(X, y).coef_ for alpha in (0.1, 30)]
    assert_allclose(ridge_path(X, y, np.array([0.1, 30])).T, expected)

    line = best_ridge(X, y, weights)
    theirs = RidgeCV(line.penalty * np.logspace(-2, 2, 13)).fit(X, y, weights)
    assert line.penalty == pytest.approx(theirs.alpha_)
    assert_allclose(line.predict(X), theirs.predict(X))
