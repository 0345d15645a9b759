"""What each column is taken for, and that any rows are then read that way."""

import datetime as dt
import subprocess
import sys
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from kcagg.features.errors import DataError
from kcagg.features.types import infer_schema

NAN = np.nan
DAYS = [dt.datetime(2024, 2, 1), dt.datetime(1972, 12, 31), dt.datetime(1999, 3, 4)]


def kind(values, name="x"):
    return infer_schema(pd.DataFrame({name: values})).columns[0].kind


def read(training, new=None):
    """The column as read. Short and long tables take different paths, which must agree."""
    table = pd.DataFrame({"x": training})
    schema = infer_schema(table)
    rows = table if new is None else pd.DataFrame({"x": new})
    [values] = schema.arrays(rows)
    for again in (pd.concat([rows] * 70), schema.convert(rows)):
        assert pd.Series(schema.arrays(again)[0][: len(rows)]).equals(pd.Series(values))
    return values


def seconds(days):
    return [day.replace(tzinfo=dt.UTC).timestamp() for day in days]


@pytest.mark.parametrize(
    ("column", "expected"),
    [
        (pd.array([1, None, 0], dtype="Int64"), [1, NAN, 0]),
        (pd.array([True, None, False], dtype="boolean"), [1, NAN, 0]),
        (["TRUE", "", "False"], [1, NAN, 0]),
        ([Decimal("1.5"), pd.NA, "2"], [1.5, NAN, 2]),
        (["1,250,000", "950", "?"], [1_250_000, 950, NAN]),
        (["1,250", "12,000"], [1250, 12_000]),
        (["1.250,5", "1.300", "-"], [1250.5, 1300, NAN]),
        (["74 bhp", " bhp", "null bhp", "103.5 bhp", "0"], [74, NAN, NAN, 103.5, 0]),
        (["1 year", "3 years", "unknown"], [1, 3, NAN]),
        (["$1,200.50", "($3)", "-$4"], [1200.5, -3, -4]),
        (["$ 5.50", " $ -   ", "$"], [5.5, 0, NAN]),
        (["Rs. 1,20,000", "Rs. 500"], [120_000, 500]),
        (["9:30", "126:15", "-0:30", "1:30 PM", "12:00 am"], [9.5, 126.25, -0.5, 13.5, 0]),
        (pd.to_timedelta([90, None, -30], unit="min"), [1.5, NAN, -0.5]),
        ([dt.time(9, 30), dt.timedelta(hours=26), "1 days 03:00:00"], [9.5, 26, 27]),
    ],
)
def test_numbers(column, expected):
    assert_array_equal(read(column), expected)


@pytest.mark.parametrize(
    "spelling",
    ["%Y-%m-%d", "%d/%m/%Y", "%m/%d/%y", "%d.%m.%y", "%Y/%m/%d", "%d %b %Y", "%B %d, %Y",
     "%d-%b-%y", "%d%b%Y", "%a, %d %b %Y %H:%M:%S GMT", "%m/%d/%Y %I:%M %p", "%Y%m%dT%H%M%S",
     "%Y-%m-%dT01:00:00+01:00", "%Y-%m-%dT%H:%M:%SZ", "%d/%m/%Y 02:30 +0230", "%Y年%m月%d日"],
)  # fmt: skip
def test_dates_held_as_text(spelling):
    assert_array_equal(read([day.strftime(spelling) for day in DAYS]), seconds(DAYS))


@pytest.mark.parametrize(
    "column",
    [
        pd.to_datetime([*DAYS, None]).as_unit("s"),
        pd.to_datetime([*DAYS, None], utc=True).tz_convert("Asia/Tokyo"),
        pd.PeriodIndex([*DAYS, None], freq="D"),
        [*(day.date() for day in DAYS), None],
    ],
)
def test_typed_dates(column):
    assert_array_equal(read(column), [*seconds(DAYS), NAN])


def test_months_as_spreadsheets_write_them():
    assert_array_equal(read(["Feb-24", "Feb 2024"]), seconds(DAYS[:1] * 2))


def test_birth_years_of_two_digits_stay_in_one_run():
    days = [dt.datetime(year, 3, 15) for year in range(1931, 2006, 2)]
    assert_array_equal(read([day.strftime("%d/%m/%y") for day in days]), seconds(days))


def test_new_rows_follow_the_training_rows():
    assert_array_equal(read(["13/02/2024"], ["01/02/2024"]), seconds(DAYS[:1]))
    assert_array_equal(read(["1,5", "2"], ["1,250"]), [1.25])
    assert read(["Oak", "Ash", None], ["OAK", "Elm", "NA"]).tolist() == ["Oak", "Elm", None]
    assert read(pd.Categorical([1, 2]), [2.0, NAN]).tolist() == ["2", None]


def test_every_faulty_column_is_named_at_once():
    table = pd.DataFrame(
        {
            "day": ["01/02/2024", "03/04/2024", None],
            "size": ["950", "1,250", "3"],
            "age": ["1", "2", "old"],
            "mass": ["1 kg", "2 kg", "5 g"],
            "rate": [1, np.inf, 2],
        }
    )
    with pytest.raises(DataError) as caught:
        infer_schema(table)
    for cause in [
        "5 columns",
        "'day', row 0: '01/02/2024' may have its day or its month first",
        "'size', row 1: '1,250' may have a decimal or a thousands mark",
        "'age', row 2: 'old' is not a number",
        "'mass', row 2: '5 g' has another unit",
        "'rate', row 1: 'inf' is infinite",
    ]:
        assert cause in str(caught.value)


@pytest.mark.parametrize(
    "values",
    [
        ["2", "3", "4", "5more"] * 5,
        ["0", "1", "2"] * 9 + ["3+"],
        ["< 1 year", "1 year", "2 years", "3 years", "10+ years"] * 4,
        ["3A", "4B", "12C"],
        [*map(str, range(1000, 1060)), *(f"PC {n}" for n in range(20))],
        pd.Categorical(["1", "2", "3"]),
        pd.Categorical([f"a long title {n}" for n in range(50)]),
        ["New York", "Los Angeles"] * 50,
    ],
)
def test_categories(values):
    assert kind(values) == "category"
    assert read(values).tolist() == list(values)


def test_one_typo_among_few_numbers_is_no_level():
    with pytest.raises(DataError, match="'3o' has another unit"):
        kind(["1", "2", "3"] * 9 + ["3o"])


def test_free_text_and_empty_columns():
    assert kind([f"Bright flat with {n} windows" for n in range(50)]) == "text"
    assert kind([None, None]) == kind([NAN, NAN]) == kind(["", "NA"]) == "ignored"


@pytest.mark.parametrize(
    "name",
    ["id", "listing_id", "PassengerId", "CUSTOMERID", "ID_client", "Unnamed: 0", "index", "S.No.",
     "Row Number", "order #", "rownames", "Serial No", "obs", "custid",
     "Plot Nr", "Tree No.", "№", "number"],
)  # fmt: skip
def test_identifiers_are_ignored(name):
    numbers = np.random.default_rng(0).permutation(200)[:150] + 1001
    assert kind(numbers, name) == kind([f"K{n}" for n in numbers], name) == "ignored"
    assert kind(numbers / 7, name) == "number"


@pytest.mark.parametrize(
    "name",
    ["day", "day_number", "week no", "time_id", "t", "year", "x", "paid", "heat_index",
     "num_customers", "atomic number", "house price index", 0],
)  # fmt: skip
def test_other_counters_are_learnt(name):
    assert kind(np.arange(1, 101), name) == "number"


def test_an_identifier_that_recurs_is_learnt():
    assert kind(np.arange(100) % 7, "store_id") == "number"


def test_sentinels_are_missing_only_where_unmistakable():
    amounts = np.arange(5.0, 1500, 50)
    assert_array_equal(read([*amounts, -200, -200])[-3:], [1455, NAN, NAN])
    assert_array_equal(read([*amounts, 999_999])[-1:], [NAN])
    assert_array_equal(read(amounts, [999, 999_999, -999, 1e6]), [999, NAN, NAN, 1e6])
    for kept in ([*amounts, 999, 999], [*amounts, -200], [*amounts, -30, -200, -200]):
        assert_array_equal(read(kept), kept)


def test_a_sentinel_that_recurs_need_not_lie_as_far_out():
    temperatures, pressures = np.linspace(-2, 45, 30), np.linspace(60, 220, 30)
    assert np.isnan(read([*temperatures, -200, -200, -200])[-3:]).all()
    assert np.isnan(read([*pressures, 999, 999, 999])[-3:]).all()
    assert read([*pressures, 999])[-1] == read([*pressures, 499, 999, 999, 999])[-1] == 999


def test_a_count_that_is_called_number_is_learnt():
    assert kind(np.arange(100) ** 2, "number") == "number"


def test_a_matrix_is_read_and_left_unchanged():
    X = np.asfortranarray(np.c_[np.arange(20.0), [*range(19), -9999]])
    assert_array_equal(infer_schema(X).arrays(X)[1], [*range(19), NAN])
    assert X[-1, 1] == -9999
    with pytest.raises(ValueError, match="X has 1 columns; fit had 2"):
        infer_schema(X).arrays(X[:, :1])


@settings(derandomize=True, max_examples=50, deadline=None, database=None)
@given(st.lists(st.integers(-(10**12), 10**12), min_size=1, max_size=5), st.sampled_from(",.' "))
def test_grouped_digits_come_back(cents, group):
    marks = str.maketrans({",": group, ".": "," if group == "." else "."})
    text = [f"{value / 100:,.2f} €".translate(marks) for value in cents]
    assert_allclose(read(text), np.array(cents) / 100)


def test_it_needs_none_of_the_readers_libraries():
    code = (
        "import sys; sys.modules.update(pyarrow=None, chardet=None, python_calamine=None);"
        "from kcagg.features.types import infer_schema; X = [['1,5 kg', '1 Feb 2024', 'a']];"
        "assert infer_schema(X).convert(X).iloc[0, 0] == 1.5"
    )
    subprocess.run([sys.executable, "-c", code], check=True)
