"""The one rule for repeated rows, against pandas' own notion of equal rows."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from kcagg.resampling import label_units

RNG = np.random.default_rng(0)


@settings(derandomize=True, deadline=None, max_examples=50)
@given(st.lists(st.integers(0, 59), max_size=60), st.sampled_from([1, 3, 40]))
def test_copies_share_a_label(repeated, width):
    rng = np.random.default_rng(width)
    X, y = rng.normal(size=(60, width)), rng.normal(size=60).round(1)
    rows = rng.permutation([*range(60), *repeated])
    assert_array_equal(label_units(X[rows], y[rows]), pd.factorize(rows)[0])


def test_a_difference_in_any_one_column_tells_rows_apart():
    X = np.vstack([np.zeros(40), 1e-300 * np.eye(40), -np.zeros(40)])
    assert label_units(X, np.ones(42)).tolist() == [*range(41), 0]


def test_text_dates_and_missing_values_are_compared_too():
    table = pd.DataFrame(
        {
            "town": ["a", None, "a", None, "b"],
            "day": pd.to_datetime(["2020-01-01", None, "2020-01-01", None, "2020-01-01"]),
            "size": [1.5, np.nan, 1.5, np.nan, 1.5],
        }
    )
    assert label_units(table, np.array([1.0, 2, 1, 2, 1])).tolist() == [0, 1, 0, 1, 2]


@pytest.mark.parametrize("noise", [0, 1])
def test_throws_of_dice_are_separate_observations(noise):
    dice = RNG.integers(6, size=(600, 2))
    y = dice.sum(axis=1) + noise * RNG.integers(2, size=600)
    assert_array_equal(label_units(dice, y), np.arange(600))


def test_a_copy_joins_its_groups_but_a_common_row_does_not_join_them_all():
    X, groups = RNG.normal(size=(40, 2)), np.arange(40) // 4
    X[4] = X[0]
    assert_array_equal(label_units(X, X[:, 0], groups), np.maximum(groups - 1, 0))
    X[::4] = 0
    assert_array_equal(label_units(X, X[:, 0], groups), groups)
