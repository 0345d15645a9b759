"""Deciding what each column holds, and reading it as numbers, dates or text."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, NoReturn

import numpy as np
import pandas as pd
import pyarrow as pa

from kcagg.reading import spellings
from kcagg.reading.errors import DataError, listing, quote
from kcagg.reading.names import tidy

Kind = Literal["number", "date", "text"]

MISSING = ["", "?", "NA", "N/A", "n/a", "NaN", "nan", "NULL", "null", "<NA>", "NaT", "\\N", "#N/A"]
SPREADSHEET_ERRORS = ["#DIV/0!", "#VALUE!", "#REF!", "#NUM!", "#NAME?", "#NULL!"]
# These may be categories, but are gaps among numbers or dates. In lower case.
PLACEHOLDERS = ["-", "--", "—", ".", "..", "none", "na", "n.a.", "n/a", "nan", "null", "missing"]
SAMPLE = 2000  # cells that a column's kind is judged on; every cell is then checked against it


@dataclass(frozen=True)
class Conventions:
    """What decides 1,234 and 01/02/2024 where the file itself does not."""

    decimal: str | None = None
    date_order: str | None = None

    def __post_init__(self) -> None:
        if self.decimal not in (None, ".", ","):
            raise DataError(f"the decimal mark is '.' or ',', not {self.decimal!r}")
        if self.date_order not in (None, "dmy", "mdy"):
            raise DataError(f"the date order is 'dmy' or 'mdy', not {self.date_order!r}")


def as_text(cells: pd.Series, missing: Collection[str] = ()) -> pd.Series:
    """Cells as tidy text, with NaN for the missing ones."""
    text = cells.astype("str").str.strip()
    odd = text.str.contains(r"[^ -~]|  ")
    if odd.any():
        text = text.mask(odd, text[odd].map({cell: tidy(cell) for cell in text[odd].unique()}))
    return text.mask(text.isin([*MISSING, *SPREADSHEET_ERRORS, *missing]))


def clean(cells: pd.Series, missing: Collection[str] = ()) -> pd.Series:
    """A column as floats or dates where the file stores it so, and otherwise as text."""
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


def kind_of(column: pd.Series) -> Kind:
    """What a column is stored as."""
    return "text" if column.dtype == "str" else "number" if column.dtype == float else "date"


def guess_kind(column: pd.Series) -> Kind:
    """Numbers or dates if most cells, or most distinct cells, look like them; otherwise text."""
    if column.dtype != "str":
        return kind_of(column)
    text = column.dropna()
    text = _without_placeholders(text.iloc[:: len(text) // SAMPLE + 1]).dropna()
    if _most(text, text.str.fullmatch(r"-?\d*\.?\d+")):
        return "number"
    dates = spellings.read_dates(text, "dmy").notna() | spellings.read_dates(text, "mdy").notna()
    if _most(text, dates):
        return "date"
    quantities = text.str.fullmatch(spellings.QUANTITY)
    # 5 kg and 300 g are quantities; 3A, 4B and 12 Broadway are labels.
    units = spellings.read_units(text[quantities])
    spaced = text[quantities][units != ""].str.contains(r"\d |[^\w]$|^[^\w]").all()
    if units[units != ""].nunique() > (5 if spaced else 1):
        quantities &= units.reindex(text.index) == ""
    readable = spellings.read_numbers(text, ".").notna() | spellings.read_numbers(text, ",").notna()
    numbers = (quantities & readable) | text.str.fullmatch(spellings.CLOCK)
    return "number" if _most(text, numbers) else "text"


def _most(text: pd.Series, fits: pd.Series) -> bool:
    return bool(fits.mean() > 0.5 or text[fits].nunique() > text.nunique() / 2)


def _without_placeholders(text: pd.Series) -> pd.Series:
    return text.mask(text.str.lower().isin(PLACEHOLDERS))


def read_columns(
    columns: Mapping[str, pd.Series],
    kinds: Mapping[str, Kind],
    fallback: Conventions,
    missing: Sequence[str],
    separator: str | None,
) -> tuple[pd.DataFrame, Conventions]:
    """Read cleaned columns as their kinds. Also returns the conventions that this settled.

    A column with two readings follows the file's other columns, and then the fallback.
    """
    readings = {name: _readings(column, kinds[name]) for name, column in columns.items()}
    proven = {next(iter(found)) for found in readings.values() if len(found) == 1}
    settled = Conventions(
        _only(proven & {".", ","}) or fallback.decimal,
        _only(proven & {"dmy", "mdy"}) or fallback.date_order,
    )
    markers = pd.Series(list(missing), dtype="str")
    sentinels = spellings.read_numbers(markers, ".").fillna(spellings.read_numbers(markers, ","))
    values = {}
    for name, found in readings.items():
        column = _choose(columns[name], found, settled, separator)
        if kinds[name] == "number":
            column = column.mask(column.isin(sentinels)) if missing else column
            if np.isinf(column).any():
                _refuse(columns[name], np.isinf(column), "is infinite; list it as missing")
        values[name] = column
    return pd.DataFrame(values), settled


def _only(conventions: set[str]) -> str | None:
    return next(iter(conventions)) if len(conventions) == 1 else None


def _readings(column: pd.Series, kind: Kind) -> dict[str, pd.Series]:
    """The column under each convention that fits all of it, or under "" if none matters."""
    if column.dtype != "str":
        if kind == kind_of(column):
            return {"": column}
        column = column.astype("str").str.removesuffix(".0")
    if kind == "text":
        return {"": column}
    if kind == "number":
        try:
            values = spellings.to_floats(column)
        except pa.ArrowInvalid:
            pass
        else:  # numbers as programs write them, which need no further look
            points = column[column.str.contains(".", regex=False)]
            if not points.head(20).str.fullmatch(r"-?[1-9]\d{0,2}\.\d{3}").all():
                return {".": values}
            if points.empty:
                return {"": values}
    text = _without_placeholders(column)
    found = _number_readings(text) if kind == "number" else _date_readings(text)
    fitting = {key: values for key, values in found.items() if values.count() == text.count()}
    if not fitting:
        unread = text.notna() & max(found.values(), key=pd.Series.count).isna()
        advice = "correct it, list it as missing, or name the column as categorical"
        _refuse(text, unread, f"is not a {kind} as the others are; {advice}")
    first, *others = fitting.values()
    return {"": first} if others and first.equals(others[0]) else fitting


def _number_readings(text: pd.Series) -> dict[str, pd.Series]:
    if text.str.fullmatch(spellings.CLOCK).sum() > text.count() / 2:
        return {"": spellings.read_clock(text)}
    found = {".": spellings.read_numbers(text, "."), ",": spellings.read_numbers(text, ",")}
    marked = text[(found["."].notna() | found[","].notna()) & text.str.contains(r"[^\d.,-]")]
    units = spellings.read_units(marked)
    units = units[units != ""]
    if units.nunique() > 1:
        other = text.index.isin(units.index[units != units.mode()[0]])
        _refuse(text, other, f"has another unit than the rest ({listing(units.unique())})")
    if 0 < len(units) < text[found["."] != 0].count() / 2:  # 5k or 5% among bare numbers
        _refuse(text, text.index.isin(units.index), "has a unit that the rest lack; remove it")
    return found


def _date_readings(text: pd.Series) -> dict[str, pd.Series]:
    if not text.str.contains(r"^\d{1,2}[/.-]\d").any():
        return {"": spellings.read_dates(text, "dmy")}
    return {"dmy": spellings.read_dates(text, "dmy"), "mdy": spellings.read_dates(text, "mdy")}


def _choose(
    text: pd.Series, found: dict[str, pd.Series], settled: Conventions, separator: str | None
) -> pd.Series:
    first, *others = found.values()
    if not others:
        return first
    differ = first.notna() & (first != others[0])
    if "dmy" in found:
        if settled.date_order is None:
            _refuse(text, differ, "may have its day or its month first; give the date order")
        return found[settled.date_order]
    if settled.decimal is not None:
        return found[settled.decimal]
    # A lone point is a decimal point, except in the files of those who write decimal commas.
    if separator == ";" or text.str.contains(",").any():
        _refuse(text, differ, "may have a decimal or a thousands mark; give the decimal mark")
    return found["."]


def _refuse(text: pd.Series, faulty: pd.Series | np.ndarray, cause: str) -> NoReturn:
    row = text.index[faulty][0]
    raise DataError(f"column {quote(text.name)}, row {row}: {quote(text[row])} {cause}")
