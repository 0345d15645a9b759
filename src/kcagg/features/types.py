"""Telling what each column of a table holds: numbers, dates or categories."""

import warnings
from typing import Any

import numpy as np
import pandas as pd
from pandas.api import types

_NUMBERS = {"integer", "floating", "mixed-integer-float", "decimal", "boolean", "empty"}
_DATES = {"datetime64", "datetime", "date", "period"}
_DURATIONS = {"timedelta64", "timedelta"}
_ISO_DATE = r"\d{4}-\d\d-\d\d([ T]\d\d:\d\d.*)?"
_FEW_LEVELS = 20  # up to which digits written as text are taken for codes


def typed_table(X: Any) -> pd.DataFrame:
    """Return the table with each column as floats, dates or categories."""
    table = pd.DataFrame(X)
    kinds = [
        "number" if dtype.kind in "biuf" else _kind_of(table.iloc[:, position])
        for position, dtype in enumerate(table.dtypes)
    ]
    return convert_table(table, kinds)


def kinds_of(table: pd.DataFrame) -> list[str]:
    """Return "number", "date" or "category" for each column of a typed table."""
    return [{"f": "number", "M": "date"}.get(dtype.kind, "category") for dtype in table.dtypes]


def convert_table(X: Any, kinds: list[str]) -> pd.DataFrame:
    """Return the table with each column converted to the given kind."""
    table = pd.DataFrame(X).reset_index(drop=True)
    if set(kinds) == {"number"} and all(dtype.kind in "biuf" for dtype in table.dtypes):
        numbers = table.to_numpy(dtype=float, na_value=np.nan)  # all at once, for wide tables
        if not np.isinf(numbers).any():
            return pd.DataFrame(numbers, columns=table.columns)
    columns = []
    for (name, column), kind in zip(table.items(), kinds, strict=True):
        try:
            columns.append(_CONVERTERS[kind](column))
        except (ValueError, TypeError) as error:
            raise ValueError(f"column {name!r} should hold a {kind} in each row: {error}") from None
    return pd.DataFrame(dict(enumerate(columns))).set_axis(table.columns, axis=1)


def _kind_of(column: pd.Series) -> str:
    content = types.infer_dtype(column)
    if content in _NUMBERS | _DURATIONS or content == "complex":
        return "number"
    if content in _DATES:
        return "date"
    if content == "categorical":
        return "category"
    levels = pd.Series(column.dropna().astype(str).unique(), dtype=str)
    if len(levels) and levels.str.fullmatch(_ISO_DATE).all():
        return "date"
    numeric = pd.to_numeric(levels, errors="coerce").notna()
    if len(levels) > _FEW_LEVELS and numeric.mean() > 0.9:
        culprit = "" if numeric.all() else f", because of {levels[~numeric].iloc[0]!r}"
        warnings.warn(
            f"column {column.name!r} holds numbers as text{culprit}, and is read as categories. "
            "Convert it with pandas.to_numeric, or with astype('category') if they are codes.",
            stacklevel=2,
        )
    return "category"


def _to_numbers(column: pd.Series) -> np.ndarray:
    if column.dtype.kind == "c":
        raise ValueError("Complex data not supported")
    if types.infer_dtype(column) in _DURATIONS:
        column = pd.to_timedelta(column).dt.total_seconds()
    numbers = column.to_numpy(dtype=float, na_value=np.nan)
    if np.isinf(numbers).any():
        raise ValueError(f"row {np.isinf(numbers).argmax()} is infinite")
    return numbers


def _to_dates(column: pd.Series) -> pd.Series:
    if isinstance(column.dtype, pd.PeriodDtype):
        column = column.dt.to_timestamp()
    return pd.to_datetime(column, utc=True, format="ISO8601")


def _to_categories(column: pd.Series) -> pd.Series:
    def spell(level: Any) -> str:
        # One gap turns a column of integer codes into floats; 1.0 must remain the level 1.
        return str(int(level) if isinstance(level, float) and level.is_integer() else level)

    return column.astype(object).map(spell, na_action="ignore").astype("category")


_CONVERTERS = {"number": _to_numbers, "date": _to_dates, "category": _to_categories}
