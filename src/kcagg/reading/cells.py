"""Cells as written become tidy text or, where nothing is in doubt, numbers or dates."""

import re
from collections.abc import Collection

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from kcagg.features.errors import DataError, quote
from kcagg.reading.names import tidy

MISSING = ["", "?", "NA", "N/A", "n/a", "NaN", "nan", "NULL", "null", "<NA>", "NaT", "\\N", "#N/A"]
SPREADSHEET_ERRORS = ["#DIV/0!", "#VALUE!", "#REF!", "#NUM!", "#NAME?", "#NULL!"]
# These may be categories, but are gaps among numbers or dates. In lower case.
PLACEHOLDERS = ["-", "--", "—", ".", "..", "none", "na", "n.a.", "n/a", "nan", "null", "missing"]


def as_text(cells: pd.Series, missing: Collection[str] = ()) -> pd.Series:
    """Cells as tidy text, with NaN for the missing ones."""
    text = cells.astype("str").str.strip()
    odd = text.str.contains(r"[^ -~]|  ")
    if odd.any():
        text = text.mask(odd, text[odd].map({cell: tidy(cell) for cell in text[odd].unique()}))
    return text.mask(text.isin([*MISSING, *SPREADSHEET_ERRORS, *missing]))


def clean(cells: pd.Series, missing: Collection[str] = ()) -> pd.Series:
    """A column as floats or dates where there is no doubt about them, and otherwise as text."""
    if cells.dtype == "str" and (numbers := _plain_numbers(cells, missing)) is not None:
        return numbers
    if isinstance(cells.dtype, pd.ArrowDtype):
        stored = cells.dtype.pyarrow_dtype
        if pa.types.is_nested(stored) or pa.types.is_binary(stored):
            raise DataError(f"column {quote(cells.name)} holds {stored}, not single values")
        if pa.types.is_floating(stored) or pa.types.is_decimal(stored):
            return cells.astype(float)
        if pa.types.is_timestamp(stored):
            return pd.to_datetime(cells, utc=True).dt.tz_localize(None).astype("datetime64[us]")
    text = as_text(cells, missing)
    if cells.dtype == object and "float" in pd.api.types.infer_dtype(cells[text.notna()]):
        return cells.where(text.notna()).astype(float)
    return text


def _plain_numbers(cells: pd.Series, missing: Collection[str]) -> pd.Series | None:
    """Numbers as programs write them, unless each point might group thousands, as in 1.234."""
    text = pa.array(cells)
    gaps = pc.is_in(text, pa.array([*MISSING, *missing]))
    text = pc.if_else(gaps, None, text) if pc.any(gaps).as_py() else text
    try:
        text[:20].cast(pa.float64())  # a cast fails slowly, so try a little first
        values = text.cast(pa.float64()).to_numpy(zero_copy_only=False)
    except pa.ArrowInvalid:
        return None
    points = text.filter(pc.match_substring(text, "."))[:20].to_pylist()
    if points and all(re.fullmatch(r"-?[1-9]\d{0,2}\.\d{3}", cell) for cell in points):
        return None
    return pd.Series(values, cells.index, name=cells.name)
