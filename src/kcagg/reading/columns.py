"""Deciding what each column holds, and reading it as numbers, dates or text."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal, NoReturn

import numpy as np
import pandas as pd

from kcagg.features.errors import DataError, quote
from kcagg.reading import spellings
from kcagg.reading.cells import PLACEHOLDERS

Kind = Literal["number", "date", "text"]

SAMPLE = 2000  # cells that a column's kind is judged on; every cell is then checked against it


@dataclass(frozen=True)
class Conventions:
    """What decides 1,234 and 01/02/2024 where the file does not, and each column's unit."""

    decimal: str | None = None
    date_order: str | None = None
    units: Mapping[str, str] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if self.decimal not in (None, ".", ","):
            raise DataError(f"the decimal mark is '.' or ',', not {self.decimal!r}")
        if self.date_order not in (None, "dmy", "mdy"):
            raise DataError(f"the date order is 'dmy' or 'mdy', not {self.date_order!r}")


def kind_of(column: pd.Series) -> Kind:
    """What a column is stored as."""
    return "text" if column.dtype == "str" else "number" if column.dtype == float else "date"


def guess_kind(column: pd.Series) -> Kind:
    """Numbers or dates if most cells, or most distinct cells, look like them; otherwise text."""
    if column.dtype != "str":
        return kind_of(column)
    text = column.dropna()
    text = _without_placeholders(text.iloc[:: len(text) // SAMPLE + 1]).dropna()
    if _most(text, text.str.fullmatch(r"-?\d*[.,]?\d+")):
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
    if separator and any(
        c.dtype == float and (c != c.round())[c.notna()].any() for c in columns.values()
    ):
        proven.add(".")  # a text file's plain numbers have decimal points
    settled = Conventions(
        _only(proven & {".", ","}) or fallback.decimal,
        _only(proven & {"dmy", "mdy"}) or fallback.date_order,
        {
            name: _unit(columns[name], readings[name], fallback.units.get(name))
            for name in columns
            if kinds[name] == "number"
        },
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
    if text.str.contains(":", regex=False).sum() > text.count() / 2:
        return {"": spellings.read_clock(text)}
    if (
        text.str.fullmatch(r"-?\d+(?:,\d+)?").sum() == text.count()
        and text.head(100).str.contains(r",\d{1,2}$|,\d{4}|^-?0,").any()
    ):
        return {",": spellings.to_floats(text.str.replace(",", "."))}  # plainly decimal commas
    return {".": spellings.read_numbers(text, "."), ",": spellings.read_numbers(text, ",")}


def _unit(column: pd.Series, found: dict[str, pd.Series], expected: str | None) -> str:
    """The one unit or currency written beside a column's numbers, or ""."""
    if column.dtype != "str" and expected != "%":
        return ""
    values, units = next(iter(found.values())), pd.Series(dtype="str")
    if column.dtype == "str":
        text = column[column.str.contains(r"[^\d.,:-]") & np.isfinite(values)]
        units = spellings.read_units(text[~text.str.contains(":")]) if len(text) else units
        units = units[units != ""]
    if units.empty:
        if expected == "%" and values.count():  # a spreadsheet turns 5% into 0.05
            _refuse(column, values.notna(), "lacks the % that the training rows have")
        return ""
    unit = units.mode()[0] if expected is None else expected
    if expected is None and len(units) < np.count_nonzero(values.dropna()) / 2:
        unit = ""  # 5k or 5% among bare numbers
    if (units != unit).any():
        usual = quote(unit) if unit else "none"
        _refuse(column[units.index], units != unit, f"has another unit than the rest ({usual})")
    return unit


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
    cell = f"{text[row]:.15g}" if text.dtype == float else text[row]
    raise DataError(f"column {quote(text.name)}, row {row}: {quote(cell)} {cause}")
