"""Handing a file's cells to `kcagg.features.types`, with plain numbers already parsed.

That rule reads text one distinct value at a time. Arrow parses a column of plain numbers to the
same values many times faster, so it gets those first.
"""

import re
from collections.abc import Collection, Iterable

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from kcagg.features.errors import DataError, quote
from kcagg.features.spellings import MISSING
from kcagg.features.types import has_fractions

_TYPED_NUMBERS = {"floating", "integer", "mixed-integer-float"}
_MAY_GROUP_THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2}[.,]\d{3}")


def parse_columns(
    cells: pd.DataFrame, numbers: Collection[str], missing: Collection[str]
) -> tuple[pd.DataFrame, set[str]]:
    """Parse the `numbers` columns that are plain, and return the decimal marks that they prove."""
    columns, marks = {}, set()
    for name, column in cells.items():
        columns[name] = column = _unwrapped(column)
        if name in numbers and (parsed := parse_numbers(column, missing)):
            columns[name], mark = parsed
            marks |= {mark} if mark and has_fractions(columns[name]) else set()
    return pd.DataFrame(columns, cells.index), marks


def parse_numbers(cells: pd.Series, missing: Iterable[str] = ()) -> tuple[np.ndarray, str] | None:
    """Return a column's numbers and their decimal mark, if its cells leave no doubt."""
    if cells.dtype == object and pd.api.types.infer_dtype(cells) in _TYPED_NUMBERS:
        return cells.to_numpy(float, na_value=np.nan), ""
    if cells.dtype != "str":
        return None
    text = pc.ascii_trim_whitespace(pa.array(cells))
    absent = pc.is_in(text, pa.array([*MISSING, *missing]))
    text = pc.if_else(absent, None, text) if pc.any(absent).as_py() else text
    marked = {mark: pc.match_substring(text, mark) for mark in ".,"}
    marks = "".join(mark for mark, rows in marked.items() if pc.any(rows).as_py())
    if len(marks) > 1:
        return None
    first = text.filter(marked[marks])[:20].to_pylist() if marks else []
    if first and all(map(_MAY_GROUP_THOUSANDS.fullmatch, first)):
        return None
    text = pc.replace_substring(text, ",", ".") if marks == "," else text
    try:
        text[:20].cast(pa.float64())  # A cast fails slowly, so a few cells are tried first.
        values = np.asarray(text.cast(pa.float64()))
    except pa.ArrowInvalid:
        return None
    # Floats would merge long identifiers.
    return None if not marks and (np.abs(values) > 2**53).any() else (values, marks)


def _unwrapped(cells: pd.Series) -> pd.Series:
    """Return a Parquet column as pandas would hold it."""
    if not isinstance(cells.dtype, pd.ArrowDtype):
        return cells
    stored = cells.dtype.pyarrow_dtype
    if pa.types.is_nested(stored):
        raise DataError(f"column {quote(cells.name)} holds {stored}, not single values; drop it")
    if stored in (pa.binary(), pa.large_binary()):  # Some programs store text without saying so.
        return cells.map(lambda cell: cell.decode(errors="replace"), na_action="ignore")
    if cells.dtype.kind in "iu":
        return cells
    return pa.array(cells).to_pandas(date_as_object=False).set_axis(cells.index).rename(cells.name)
