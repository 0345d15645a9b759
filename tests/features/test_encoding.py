from datetime import date
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.impute import SimpleImputer
from sklearn.preprocessing import OneHotEncoder

from kcagg.machines import make_encoder


def encode(training, new=None, **options):
    encoder = make_encoder(**options)
    encoded = encoder.fit_transform(pd.DataFrame({"x": training}))
    return encoded if new is None else encoder.transform(pd.DataFrame({"x": new}))


@pytest.mark.parametrize(
    "column",
    [
        [1.0, None, 0.0],
        pd.array([1, None, 0], dtype="Int64"),
        pd.array([True, None, False], dtype="boolean"),
        pd.Series([Decimal(1), None, Decimal(0)]),
        pd.Series([1, pd.NA, 0.0], dtype=object),
        pd.to_timedelta([1, None, 0], unit="h"),
    ],
)
def test_every_kind_of_number_is_a_number(column):
    assert_array_equal(encode(column), [[1, 0], [0.5, 1], [0, 0]])


def test_new_missing_values_get_the_training_median():
    assert_array_equal(encode([1, 2, 9], [None, 100]), [[2], [100]])


@pytest.mark.parametrize("dtype", [object, "str", "string", "category"])
def test_levels_missing_values_and_unseen_levels(dtype):
    training = pd.Series(["b", "a", None], dtype=dtype)
    assert_array_equal(encode(training, ["a", None, "z"]), [[0, 1, 0], [1, 0, 0], [0, 0, 0]])


def test_integer_codes_survive_becoming_floats():
    assert_array_equal(encode(pd.Categorical([1, 2]), [2.0, np.nan]), [[0, 1], [0, 0]])


@pytest.mark.parametrize(
    "column",
    [
        ["2024-02-01", "1970-01-01"],
        [date(2024, 2, 1), date(1970, 1, 1)],
        pd.to_datetime(["2024-02-01", "1970-01-01"]).as_unit("s"),
        pd.to_datetime(["2024-02-01", "1970-01-01"], utc=True).tz_convert("Asia/Tokyo"),
        pd.PeriodIndex(["2024-02", "1970-01"], freq="M"),
    ],
)
def test_every_kind_of_date_is_a_date(column):
    assert_allclose(encode(column), [[54.08, 32, 3, 0], [0, 1, 3, 0]], atol=0.01)
    assert np.isfinite(encode(column, [None])).all()


def test_scaling_is_learnt_on_the_training_rows():
    assert_allclose(encode([2, 4], [3, 6], scale="minmax"), [[0.5], [2]])
    assert_allclose(encode([2, 4], [3, 6], scale="standard"), [[0], [3]])


def test_many_levels_get_a_mean_response_that_excludes_the_row_itself():
    rng = np.random.default_rng(0)
    levels = rng.integers(100, size=1000)
    table = pd.DataFrame({"town": [f"t{level}" for level in levels]})
    encoded = make_encoder().fit_transform(table, levels)
    assert encoded.shape == (1000, 33)
    assert np.corrcoef(encoded[:, -1], levels)[0, 1] > 0.95
    names, noise = (
        pd.DataFrame({"pair": [f"n{i // 2}" for i in range(1000)]}),
        rng.normal(size=1000),
    )
    assert abs(np.corrcoef(make_encoder().fit_transform(names, noise)[:, -1], noise)[0, 1]) < 0.15


def test_it_equals_scikit_learns_imputer_and_indicators():
    rng = np.random.default_rng(0)
    numbers = np.where(rng.random((900, 3)) < [0, 0.1, 0.3], np.nan, rng.normal(size=(900, 3)))
    counts = rng.permutation(np.repeat(np.arange(40), np.arange(40) + 3))
    labels = pd.DataFrame({"few": [f"a{k % 4}" for k in counts], "many": [f"b{k}" for k in counts]})
    imputed = SimpleImputer(strategy="median", add_indicator=True).fit_transform(numbers)
    indicators = OneHotEncoder(max_categories=32, sparse_output=False).fit_transform(labels)
    encoded = make_encoder().fit_transform(labels.join(pd.DataFrame(numbers)))
    assert_allclose(encoded, np.c_[imputed, indicators])


def test_a_texts_words_are_learnt_without_the_rows_own_response():
    rng = np.random.default_rng(0)
    words = rng.choice([f"w{k}x" for k in range(60)], size=(900, 5))
    table, y = pd.DataFrame({"title": [" ".join(row) for row in words]}), (words == "w7x").sum(1)
    encoder = make_encoder().fit(table[:600], y[:600])
    assert np.corrcoef(encoder.transform(table[600:])[:, -1], y[600:])[0, 1] > 0.9
    noise = rng.normal(size=900)
    assert abs(np.corrcoef(make_encoder().fit_transform(table, noise)[:, -1], noise)[0, 1]) < 0.12


@pytest.mark.parametrize(("new", "message"), [(["tall"], "'tall'"), ([0, np.inf], "is infinite")])
def test_a_bad_value_names_its_column(new, message):
    with pytest.raises(ValueError, match=f"column 'x'.*{message}"):
        encode([1, 2], new)


def test_a_column_that_was_empty_in_training_is_ignored():
    encoder = make_encoder().fit(pd.DataFrame({"note": [None, None], "x": [1, 2]}))
    assert_array_equal(encoder.transform(pd.DataFrame({"note": ["late"], "x": [3]})), [[3]])
