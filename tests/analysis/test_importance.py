"""Permutation importance, against its known value for a linear model."""

from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

from kcagg.analysis.importance import permutation_importance
from kcagg.analysis.predicting import Scored


class Linear:
    def __init__(self, X, slopes):
        self._training, self.slopes, self.rows = SimpleNamespace(X=X), slopes, 0

    def predict(self, X):
        self.rows += len(X)
        return X[list(self.slopes)].to_numpy() @ list(self.slopes.values())


@pytest.mark.parametrize(("rows", "columns"), [(300, 5), (20_000, 5), (500, 700)])
def test_the_rise_is_that_of_the_formula_at_a_bounded_cost(rows, columns):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(rows, columns))).add_prefix("x")
    model = Linear(X, {f"x{columns - 1}": 3, "x2": 1})
    y = model.predict(X) + rng.normal(size=rows)
    model.rows, whole = 0, Scored(model, X, y)
    found = permutation_importance([whole.take(slice(100)), whole.take(slice(100, None))], rng)
    assert list(found.index[:2]) == list(model.slopes)
    # Shuffling a column of unit variance adds twice its squared slope to the squared error.
    np.testing.assert_allclose(found[:2], np.sqrt([1 + 18, 1 + 2]) - 1, rtol=0.25)
    assert (found[2:] == 0).all()
    assert model.rows < 40_000


def test_a_column_that_is_constant_within_each_part_still_counts():
    X = pd.DataFrame({"altitude": np.repeat([0.0, 2.0], 100)})
    whole = Scored(Linear(X, {"altitude": 1}), X, X["altitude"].to_numpy())
    parts = [whole.take(slice(100)), whole.take(slice(100, None))]
    found = permutation_importance(parts, np.random.default_rng(0))
    assert found["altitude"] == pytest.approx(2**0.5, rel=0.1)
