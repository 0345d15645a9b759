"""How people write numbers, dates and missing values, one cell at a time.

Some spellings have two readings: 1,234 by the decimal mark, and 01/02/2024 by the date order. The
functions here read a cell under one convention, and give None if it does not fit. `columns` then
decides between the conventions. A cell is tidy text, or a Python number, date or duration.
"""

import datetime as dt
import re
import unicodedata
from decimal import Decimal

import numpy as np

MISSING = frozenset(
    {"", "?", "NA", "N/A", "n/a", "NaN", "nan", "NULL", "null", "<NA>", "NaT", "\\N"}
    | {"#N/A", "#DIV/0!", "#VALUE!", "#REF!", "#NUM!", "#NAME?", "#NULL!"}
)
# These may be categories, but are missing values among numbers or dates. They are in lower case.
PLACEHOLDERS = frozenset(
    {"-", "--", "---", "—", ".", "..", "...", "…", "na", "n.a.", "n/a", "nan"}
    | {"none", "null", "missing", "unknown", "not available"}
)
# Characters that look like others: full-width forms, the typographic minus, and invisible ones.
_LOOKALIKES = {code: code - 0xFEE0 for code in range(0xFF01, 0xFF5F)} | str.maketrans(
    "\u2212\u2013\u2019", "--'", "\0\u200b\u200e\u200f\ufeff"
)

HOURS = "h:mm"  # the unit of times of day and of durations
FIRST_YEAR = 1950  # by default, a year of two digits lies in the century that starts here

_TYPED_NUMBER = (float, int, np.floating, np.integer, np.bool_, Decimal)
_TYPED_HOURS = (dt.timedelta, dt.time)
_BOOLEANS = {"true": 1.0, "false": 0.0}
_CURRENCY = r"(?:[A-Z]{0,2}\$|[€£¥₹₩₽]|(?:Rs\.?|USD|EUR|GBP|CHF|INR|JPY|CNY)(?= ))"
_UNIT = r"(?:sq\.? )?(?:[^\W\d_]|[%‰°$€£¥₹₩₽])(?:[^\W\d_]|[%°$/.·])*[23]?"
# A number with its sign, currency and unit, however they are arranged: -$5, (5), 5-, 5 km/h.
_QUANTITY = re.compile(
    rf"(\()?([+-])?(?:({_CURRENCY}) ?)?([+-])?([.,]?\d(?:[\d.,' ]*[\d.])?(?:[eE][+-]?\d+)?)"
    rf"(-)?(?: ?({_UNIT}))?(?(1)\))"
)
# The accounting format of spreadsheets writes zero as a dash beside the currency.
_DASH_FOR_ZERO = re.compile(rf"({_CURRENCY}) ?-|- ?({_CURRENCY})")
_DIGITS = {
    mark: re.compile(
        rf"(?:(?:\d+|[1-9]\d{{0,2}}(?:{group}\d{{3}})+|[1-9]\d?(?:{group}\d\d)+{group}\d{{3}})"
        rf"(?:[{mark}]\d*)?|[{mark}]\d+)(?:[eE][+-]?\d+)?"
    )
    for mark, group in [(".", "[,' ]"), (",", "[.' ]")]
}
_CLOCK = r"(\d{1,6}):([0-5]\d)(?::([0-6]\d(?:[.,]\d+)?))?(?: ?([ap])\.?m\.?)?"
_DURATION = re.compile(rf"(?:(-?\d{{1,6}}) days?,? \+?|(-))?{_CLOCK}", re.IGNORECASE)

_MONTH_NAMES = (
    "january february march april may june july august september october november december"
)
_MONTHS = {"sept": 9} | {
    spelling: number
    for number, name in enumerate(_MONTH_NAMES.split(), 1)
    for spelling in (name, name[:3])
}
_DAY, _MONTH, _YEAR = r"(?P<d>\d\d?)(?:st|nd|rd|th)?", r"(?P<m>[a-z]{3,9})\.?", r"(?P<y>\d{4}|\d\d)"
_WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? )?"
_TIME = r"(?:(?:,? |T)(?P<time>\d\d?:\d\d.*))?"
_DATES = [
    re.compile(_WEEKDAY + form + _TIME, re.IGNORECASE)
    for form in [
        rf"(?P<first>\d\d?)[/.-] ?(?P<second>\d\d?)[/.-] ?{_YEAR}",
        r"(?P<y>\d{4})[/.年-](?P<m>\d\d?)[/.月-](?P<d>\d\d?)日?",
        rf"{_DAY}\.?[ /-]?{_MONTH},?[ /-]?{_YEAR}",
        rf"{_MONTH}[ /-]{_DAY},?[ /-]{_YEAR}",
        rf"{_MONTH}[ -](?P<y>\d{{4}})",
        rf"{_MONTH}-{_YEAR}",
        r"(?P<y>(?:1[6-9]|2[01])\d\d)-(?P<m>\d\d)",
        r"(?P<y>\d{4})[ -]?Q(?P<quarter>[1-4])",
    ]
]
_ISO = re.compile(r"\d{4}-\d\d-\d\d(?:[ T]|$)|\d{8}T\d{6}")
_ZONED_TIME = re.compile(rf"{_CLOCK} ?(?:Z|UTC|GMT)?(?:([+-])(\d\d):?(\d\d)?)?", re.IGNORECASE)
_EPOCH = dt.datetime(1970, 1, 1)
_LONGEST = 100  # characters; longer text is no number or date, and is not searched for one


def tidy(text: str) -> str:
    """Return one spelling for texts that look the same.

    >>> tidy(" wind\\u00a0speed\\n")
    'wind speed'
    """
    if not text.isascii() or "\0" in text:
        text = unicodedata.normalize("NFC", text).translate(_LOOKALIKES)
    return " ".join(text.split())


def is_placeholder(cell: object, unit: str = "") -> bool:
    """Return whether the cell stands for a missing number or date, as "-" and a lone unit do."""
    if not isinstance(cell, str):
        return False
    if unit and cell.endswith(unit):
        cell = cell.removesuffix(unit).strip()
    return cell in MISSING or cell.lower() in PLACEHOLDERS


def is_value(cell: object) -> bool:
    """Return whether the cell is a number or a date under some convention."""
    return bool(read_number(cell, ".") or read_number(cell, ",")) or is_date(cell)


def is_date(cell: object) -> bool:
    """Return whether the cell is a date in either order."""
    return read_date(cell, "dmy") is not None or read_date(cell, "mdy") is not None


def read_number(cell: object, mark: str) -> tuple[float, str] | None:
    """Return the cell's number and unit. The other mark, spaces or apostrophes may group digits.

    >>> [read_number(cell, ",") for cell in ["1.234,5", "(3)", "2 kg", "26:30", "1.5"]]
    [(1234.5, ''), (-3.0, ''), (2.0, 'kg'), (26.5, 'h:mm'), None]
    """
    if not isinstance(cell, str):
        if isinstance(cell, _TYPED_NUMBER):
            return float(cell), ""
        return read_number(str(cell), mark) if isinstance(cell, _TYPED_HOURS) else None
    if len(cell) > _LONGEST:
        return None
    if not (match := _QUANTITY.fullmatch(cell)):
        return _read_without_digit_groups(cell)
    bracket, sign, currency, inner_sign, digits, last_sign, unit = match.groups("")
    if not _DIGITS[mark].fullmatch(digits):
        return None
    digits = digits.replace("," if mark == "." else ".", "").replace("'", "").replace(" ", "")
    value = float(digits.replace(",", "."))
    negative = bracket or "-" in (sign, inner_sign, last_sign)
    return -value if negative else value, currency + unit


def _read_without_digit_groups(cell: str) -> tuple[float, str] | None:
    """Read a time, a duration, a truth value, infinity or a dash for zero."""
    if match := _DASH_FOR_ZERO.fullmatch(cell):
        return 0.0, match[1] or match[2]
    if match := _DURATION.fullmatch(cell):
        days, minus, *clock = match.groups("")
        hours = 24 * int(days or 0) + _seconds(*clock) / 3600
        return -hours if minus else hours, HOURS
    if (word := cell.lower()) in _BOOLEANS:
        return _BOOLEANS[word], ""
    return (
        (float(word), "") if word.lstrip("+-") in ("inf", "infinity") and len(word) < 10 else None
    )


def _seconds(hours: str, minutes: str, seconds: str, half: str) -> float:
    hour = int(hours) % 12 + 12 * (half.lower() == "p") if half else int(hours)
    return 3600 * hour + 60 * int(minutes) + float(seconds.replace(",", ".") or 0)


def read_date(cell: object, order: str, first_year: int = FIRST_YEAR) -> float | None:
    """Return the cell's date in seconds since 1970. A time with a zone is converted to UTC.

    >>> read_date("02/01/70", "dmy"), read_date("2-Jan-70 0:01", "mdy")
    (86400.0, 86460.0)
    """
    try:
        if isinstance(cell, str):
            if not _ISO.match(cell) or cell[-1].isalpha():
                return _read_spelled_date(cell, order, first_year)
            cell = dt.datetime.fromisoformat(cell)
    except ValueError:
        return _read_spelled_date(str(cell), order, first_year)
    if isinstance(cell, dt.datetime):
        return cell.timestamp() if cell.tzinfo else (cell - _EPOCH).total_seconds()
    return (cell - _EPOCH.date()).total_seconds() if isinstance(cell, dt.date) else None


def _date_parts(cell: str) -> dict[str, str]:
    for form in _DATES if len(cell) <= _LONGEST else ():
        if match := form.fullmatch(cell):
            return match.groupdict("")
    return {}


def _read_spelled_date(cell: str, order: str, first_year: int) -> float | None:
    if not (parts := _date_parts(cell)):
        return None
    day, month, year = parts.get("d", "1"), parts.get("m", ""), int(parts["y"])
    if "first" in parts:
        day, month = (parts["first"], parts["second"])[:: 1 if order == "dmy" else -1]
    elif "quarter" in parts:
        month = str(3 * int(parts["quarter"]) - 2)
    if len(parts["y"]) == 2:
        year = first_year + (year - first_year) % 100
    try:
        date = dt.datetime(year, _MONTHS.get(month.lower()) or int(month), int(day))
    except ValueError:
        return None
    seconds = (date - _EPOCH).total_seconds()
    if not parts["time"]:
        return seconds
    if not (time := _ZONED_TIME.fullmatch(parts["time"])) or int(time[1]) > 24:
        return None
    *clock, sign, hours, minutes = time.groups("")
    ahead = 3600 * int(hours or 0) + 60 * int(minutes or 0)
    return seconds + _seconds(*clock) + (ahead if sign == "-" else -ahead)


def short_year(cell: object) -> int | None:
    """Return a date's year if it is written with two digits."""
    year = _date_parts(cell).get("y", "") if isinstance(cell, str) else ""
    return int(year) if len(year) == 2 else None


def label(cell: object) -> str:
    """Return a cell as the name of a category.

    One missing value turns a column of whole numbers into floats, so 1.0 is the level "1".
    """
    if isinstance(cell, dt.datetime):
        return str(cell).removesuffix(" 00:00:00")
    is_whole = isinstance(cell, float | np.floating) and float(cell).is_integer()
    return f"{cell:.0f}" if is_whole else str(cell)


def label_key(text: str) -> str:
    """Return what the spellings of one category share.

    >>> [label_key(text) for text in ["Winter.", "007", "7.0", "7.10"]]
    ['winter', '7', '7', '7.10']
    """
    digits = text.removesuffix(".0")
    return (digits.lstrip("0") or "0") if digits.isdecimal() else text.lower().rstrip(".")
