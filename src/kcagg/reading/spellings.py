"""How people write numbers and dates.

Some spellings have two readings: 1,234 by the decimal mark, and 01/02/2024 by the date order.
Each function here reads a column of text under one convention, and gives NaN or NaT for what does
not fit it. `columns` then decides between the conventions.
"""

from typing import Literal

import pandas as pd
import pyarrow as pa

DecimalMark = Literal[".", ","]
DateOrder = Literal["dmy", "mdy"]

CURRENCY = r"[$€£¥₹₩₽]"
DIGITS = r"[.,]?\d(?:[\d.,' ]*[\d.])?(?:[eE][+-]?\d+)?"
UNIT = r"[%‰°µμΩ$€£¥₹₩₽A-Za-z][%°µμΩ²³/.·A-Za-z]*[23]?"
# A number with its sign, currency and unit, however they are arranged: -$5, (5), 5-, 5 km/h.
QUANTITY = rf"\(?[+-]?(?:{CURRENCY} ?)?[+-]?({DIGITS})-?(?: ?{UNIT})?\)?"

MONTH = r"(?i:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[A-Za-z]*\.?"
CLOCK = r"\d{1,2}:\d\d(?::\d\d(?:\.\d+)?)?"
TIME = rf"(?:,?[ T]{CLOCK}(?: ?[AaPp][Mm])?(?: ?(?:Z|UTC|GMT|[+-]\d\d:?\d*))?)?"
YEAR_LAST = r"^(\d{1,2})[/.-](\d{1,2})[/.-](\d{4}|\d\d)\b"
DATE = (
    rf"(?:\d{{4}}[/.-](?:0?[1-9]|1[0-2])[/.-]\d{{1,2}}|\d{{4}}-(?:0[1-9]|1[0-2])"
    rf"|\d{{1,2}}[ -]?{MONTH}[ -]?(?:\d\d){{1,2}}|{MONTH} (?:\d{{1,2}},? )?\d{{4}}){TIME}"
)


def to_floats(text: pd.Series) -> pd.Series:
    """Numbers as programs write them. Anything else raises `pyarrow.ArrowInvalid`."""
    values = pa.array(text).cast(pa.float64()).to_numpy(zero_copy_only=False)
    return pd.Series(values, text.index, name=text.name)


def read_numbers(text: pd.Series, mark: DecimalMark) -> pd.Series:
    """Numbers with that decimal mark; the other mark, spaces or apostrophes may group digits.

    >>> read_numbers(pd.Series(["1.234,5", "(3)", "2 kg", "1.5"]), ",").tolist()
    [1234.5, -3.0, 2.0, nan]
    """
    point, group = (r"\.", "[,' ]") if mark == "." else (",", "[.' ]")
    whole = rf"(?:\d+|[1-9]\d{{0,2}}(?:{group}\d{{3}})+|[1-9]\d?(?:{group}\d\d)+{group}\d{{3}})"
    number = rf"(?:{whole}(?:{point}\d*)?|{point}\d+)(?:[eE][+-]?\d+)?"
    digits = text.str.replace(f"^{QUANTITY}$", r"\1", regex=True)
    digits = digits.where(digits.str.fullmatch(number)).str.replace(group, "", regex=True)
    values = to_floats(digits.str.replace(",", "."))
    return values.mask(text.str.contains(r"^[^\d]*-|\d-|^\(.*\)$"), -values)


def read_units(text: pd.Series) -> pd.Series:
    """What stands beside each quantity's digits, or "" for a bare number."""
    return text.str.replace(rf"^([^\d.,]*){DIGITS}", r"\1", regex=True).str.replace(
        r"[ ()+-]", "", regex=True
    )


def read_dates(text: pd.Series, order: DateOrder) -> pd.Series:
    """Dates, with or without a time. Times with a zone are converted to UTC.

    >>> read_dates(pd.Series(["01/02/24"]), "dmy")[0]
    Timestamp('2024-02-01 00:00:00')
    """
    text = text.str.replace(YEAR_LAST, r"\3/\2/\1" if order == "dmy" else r"\3/\1/\2", regex=True)
    # Two-digit years follow POSIX: 69 is 1969 and 68 is 2068.
    text = text.str.replace(r"^(69|[7-9]\d)/", r"19\1/", regex=True)
    text = text.str.replace(r"^(\d\d)/", r"20\1/", regex=True)
    dates = pd.to_datetime(
        text.where(text.str.fullmatch(DATE)), format="mixed", errors="coerce", utc=True
    )
    return dates.dt.tz_localize(None).dt.as_unit("us")


def read_clock(text: pd.Series) -> pd.Series:
    """Times of day, in hours."""
    parts = text.where(text.str.fullmatch(CLOCK)).str.extract(r"(\d+):(\d+):?([\d.]+)?")
    hours, minutes, seconds = (to_floats(parts[j]) for j in range(3))
    return (hours + minutes / 60 + seconds.fillna(0) / 3600).rename(text.name)
