"""The training rows and plain values come back as they were."""

import datetime as dt
import json
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from kcagg.writing.model_file.rows import decode_table, encode_table
from kcagg.writing.model_file.values import Decoder, Encoder

DAYS = pd.to_datetime(["2024-03-01 10:00", None, "1890-01-01 00:00"])
COLUMNS = {
    "floats": np.array([1.5, np.nan, np.inf], np.float32),
    "whole": [2**62, -1, 0],
    "flags": [True, False, True],
    "nullable": pd.array([1, None, 3], "Int8"),
    "nullable flags": pd.array([True, None, False], "boolean"),
    "arrow": pd.array([1.5, None, 3], "float64[pyarrow]"),
    "text": ["007", None, "é"],
    "strings": pd.array(["007", None, ""], "string"),
    "objects": pd.Series(["a", "b", "1"], dtype=object),
    "mixed": pd.Series([1, "1", None], dtype=object),
    "others": pd.Series([dt.date(2024, 1, 2), Decimal("1.10"), dt.time(9, 30)], dtype=object),
    "codes": pd.Categorical([30, 10, None], [30, 20, 10], ordered=True),
    "labels": pd.Categorical(["b", None, "a"], ["b", "unused", "a"]),
    "bins": pd.cut([1, 5, 9], [0, 3, 10]),
    "seconds": DAYS.as_unit("s"),
    "zoned": DAYS.as_unit("s").tz_localize("Asia/Tokyo"),
    "durations": pd.to_timedelta([1, None, 3], "h"),
    "months": DAYS.to_period("M"),
    "empty": pd.Series([None] * 3, dtype=object),
}
LEAVES = st.none() | st.booleans() | st.integers() | st.floats() | st.text() | st.binary()
VALUES = st.recursive(
    LEAVES | st.dates() | st.decimals(),
    lambda inner: st.lists(inner) | st.tuples(inner, inner) | st.dictionaries(st.text(), inner),
    max_leaves=8,
)


def there_and_back(table, unread=()):
    content, description = encode_table(table, unread)
    return decode_table(content, json.loads(json.dumps(description, allow_nan=False)))


@pytest.mark.parametrize("names", [list(COLUMNS), list(range(len(COLUMNS))), ["x"] * len(COLUMNS)])
def test_columns_keep_their_types_and_names(names):
    table = pd.DataFrame(COLUMNS).set_axis(names, axis=1)
    pd.testing.assert_frame_equal(there_and_back(table), table, check_exact=True)


@pytest.mark.parametrize(
    "matrix", [np.eye(3, dtype=np.float32), np.array([[1.5, "a"], [2, None]], dtype=object)]
)
def test_a_matrix_stays_a_matrix(matrix):
    np.testing.assert_array_equal(there_and_back(matrix), matrix, strict=True)


def test_an_unread_column_comes_back_empty():
    table = there_and_back(pd.DataFrame({"id": ["a", "b"], "x": [1, 2]}), {0})
    pd.testing.assert_frame_equal(table, pd.DataFrame({"id": np.nan, "x": [1, 2]}))


@settings(derandomize=True, max_examples=100, deadline=None)
@given(VALUES)
def test_plain_values_come_back_from_strict_json(value):
    text = json.dumps(Encoder().encode(value), allow_nan=False)
    assert repr(Decoder().decode(json.loads(text))) == repr(value)
