"""One column of a table: deciding what it holds, and reading it as that.

Text is read one distinct value at a time, so a long column of few values costs little.
"""

import re
from collections import Counter
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field
from itertools import takewhile
from typing import Literal, NoReturn, Self

import numpy as np
import pandas as pd

from kcagg.features import spellings
from kcagg.features.errors import DataError, quote
from kcagg.features.screening import identifier_share

Kind = Literal["number", "date", "category", "text", "ignored"]
# A column's values under each convention that fits all of it, or under "" if none matters.
Readings = dict[str, np.ndarray]

SAMPLE = 2000  # distinct values that a kind is judged on; every value is then checked against it
FEW_LEVELS = 20
SHORTEST_WORD = 3  # in shorter labels, such as the genotypes Aa and AA, case carries meaning
# A spreadsheet stores 5% as 0.05 and 6:00 as 0.25, so a bare number among these is unclear.
STRICT_UNITS = ("%", spellings.HOURS)
_OPEN_ENDED = re.compile(r"[<>≤≥]=? ?\d+|\d+ ?(\+|(or )?(more|less|plus))", re.IGNORECASE)


@dataclass(frozen=True)
class Column:
    """What one column holds, and how its text is read.

    Attributes
    ----------
    name : str
        The column's name, or its position from 0 in a matrix.
    kind : {"number", "date", "category", "text", "ignored"}
        Text is free text, such as titles. Identifiers and empty columns are ignored.
    unit : str
        The unit or currency that is written beside the numbers.
    convention : {".", ",", "dmy", "mdy"} or None
        The decimal mark or the date order, for text that has two readings.
    first_year : int
        A year of two digits lies in the century that starts here.
    sentinels : list of float
        Numbers that stand for a missing value.
    levels : dict
        The category that each known spelling stands for.
    """

    name: str
    kind: Kind
    unit: str = ""
    convention: str | None = None
    first_year: int = spellings.FIRST_YEAR
    sentinels: list[float] = field(default_factory=list)
    levels: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Cells:
    """A column as its distinct values, with text tidied and missing values left out."""

    name: str
    values: list[object]
    codes: np.ndarray  # each row's place among the values, or -1 where it is missing
    rows: Sequence[object]  # the rows' labels, for messages

    @classmethod
    def of(
        cls, name: str, cells: pd.Series | np.ndarray, rows: Sequence[object], missing: Collection
    ) -> Self:
        """Gather a column's distinct values. `missing` adds to the usual markers."""
        codes = None
        if isinstance(cells, pd.Series):
            if isinstance(cells.dtype, pd.PeriodDtype):
                cells = cells.dt.to_timestamp()
            try:
                codes, cells = pd.factorize(cells)
            except (TypeError, NotImplementedError):  # Lists and dicts cannot be hashed.
                codes, cells = pd.factorize(cells.astype("str"))
        places: dict[object, int] = {}
        found = []
        for cell in cells.tolist():
            if isinstance(cell, str):
                cell = spellings.tidy(cell)
                absent = cell in spellings.MISSING or cell in missing
            else:
                cell = _scalar(cell)
                absent = cell is None or cell is pd.NA or cell != cell
            found.append(-1 if absent else places.setdefault(cell, len(places)))
        codes = np.array(found, int) if codes is None else np.array([*found, -1])[codes]
        return cls(name, list(places), codes, rows)

    def counts(self) -> np.ndarray:
        """Return how many rows hold each value."""
        return np.bincount(self.codes + 1, minlength=len(self.values) + 1)[1:]

    def refuse(self, place: int, cause: str) -> NoReturn:
        """Raise a `DataError` about the first row that holds a value."""
        row, cell = self.rows[int(np.argmax(self.codes == place))], self.values[place]
        raise DataError(
            f"column {quote(self.name)}, row {row}: {quote(spellings.label(cell))} {cause}"
        )


def _scalar(cell: object) -> object:
    """Return a cell that is not text as one of the types that `spellings` reads."""
    if isinstance(cell, pd.Period):
        return cell.to_timestamp()
    if isinstance(cell, np.datetime64 | np.timedelta64):
        return pd.array([cell])[0]
    return str(cell) if isinstance(cell, list | dict | set | np.ndarray) else cell


def is_identifier(name: str, values: Sequence[object] | np.ndarray, rows: int) -> bool:
    """Return whether a column, given as its distinct values, only names or numbers its rows."""
    share = identifier_share(name)
    if share is None or not rows or len(values) < share * rows or (share and rows < 3):
        return False
    labels = [spellings.label(cell) for cell in values[:: len(values) // SAMPLE + 1]]
    if all(text.isdecimal() and len(text) < 100 for text in labels):
        # A column that is only called "number" may be a count, whose values lie far apart.
        is_sparse = max(map(int, labels)) - min(map(int, labels)) > 2 * rows
        return not (is_sparse and name.strip().lower() in ("number", "num"))
    measured = all(map(spellings.is_value, labels))
    # In a table of a few rows, the labels of a category may all differ by chance.
    return not measured and len(values) >= (share or 1) * rows and (rows >= 10 or not share)


def guess_column(cells: Cells, must_measure: bool = False) -> Column:
    """Take the cells for numbers or dates if most rows, or most values, look like them.

    A few words among them are then a fault, unless the column is a set of levels or of codes. One
    that `must_measure` something, such as the target, is never taken for those.
    """
    step = len(cells.values) // SAMPLE + 1
    counts = zip(cells.values[::step], cells.counts()[::step].tolist(), strict=True)
    said = {cell: count for cell, count in counts if not spellings.is_placeholder(cell)}
    column = Column(cells.name, "date")
    fitting: Collection[object] = {cell for cell in said if spellings.is_date(cell)}
    if not _are_most(fitting, said):
        units = _units(said)
        column, fitting = Column(cells.name, "number", _usual_unit(units, said)), units
        said = {
            c: n
            for c, n in said.items()
            if c in units or not spellings.is_placeholder(c, column.unit)
        }
        if not _are_most(fitting, said):
            return guess_labels(cells)
        fitting = {cell for cell, unit in units.items() if _same_unit(unit, column.unit or "")}
    strays = {cell: count for cell, count in said.items() if cell not in fitting}
    if strays and not must_measure and (_are_levels(strays, said) or _are_codes(strays, fitting)):
        return guess_labels(cells)
    if column.kind == "date":
        return Column(cells.name, "date", first_year=_first_year(said))
    return column


def _are_most(some: Collection[object], counts: dict[object, int]) -> bool:
    rows = sum(counts[cell] for cell in some)
    return 2 * rows > sum(counts.values()) or 2 * len(some) > len(counts)


def _are_levels(strays: dict[object, int], counts: dict[object, int]) -> bool:
    """Return whether the values are a few that recur, as 2, 3, 4 and 5more do. A typo does not."""
    meant = all(n > 1 or _OPEN_ENDED.fullmatch(str(cell)) for cell, n in strays.items())
    meant = meant or (len(strays) > 2 and max(strays.values()) > 1)
    return meant and len(counts) <= min(FEW_LEVELS, sum(counts.values()) / 2)


def _are_codes(strays: Collection[object], numbers: Collection[object]) -> bool:
    """Return whether many different codes have letters, as ticket numbers do."""
    many = len(strays) >= max(10, len(numbers) / 10)
    measured = sum(" " in str(cell) and spellings.is_value(cell) for cell in strays)
    whole = all(spellings.label(cell).isdecimal() for cell in numbers)
    return many and whole and 2 * measured < len(strays)


def _units(counts: dict[object, int]) -> dict[object, str]:
    """Return the unit of each cell that is a quantity: 5 kg is one, but 3A beside 4B is a label."""
    read = {c: spellings.read_number(c, ".") or spellings.read_number(c, ",") for c in counts}
    units = {cell: number[1] for cell, number in read.items() if number}
    marked = {cell: unit for cell, unit in units.items() if unit}
    spaced = all(re.search(r"\d |\W$|^\W|:", str(cell)) for cell in marked)
    if len(set(marked.values())) > (5 if spaced else 1):
        return {cell: unit for cell, unit in units.items() if not unit}
    return units


def _usual_unit(units: dict[object, str], counts: dict[object, int]) -> str:
    rows: Counter[str] = Counter()
    for cell, unit in units.items():
        if cell not in (0, "0"):  # zero needs no unit
            rows[unit] += counts[cell]
    bare = rows.pop("", 0)
    return rows.most_common(1)[0][0] if rows and rows.total() >= bare else ""


def _same_unit(found: str, expected: str) -> bool:
    """Return whether a number with this unit belongs in the column, as 1 day does among days."""
    if found == expected or not found:
        return True
    words = min(len(found), len(expected)) >= SHORTEST_WORD
    return words and found.lower().rstrip("s.") == expected.lower().rstrip("s.")


def _first_year(cells: Collection[object]) -> int:
    """Start the century earlier if years such as 48 and 52 would otherwise lie 96 years apart."""
    years = np.unique([year for cell in cells if (year := spellings.short_year(cell)) is not None])
    turn = spellings.FIRST_YEAR % 100
    before, after = years[years < turn], years[years >= turn]
    if not (len(before) and len(after)) or after[0] - before[-1] > 10:
        return spellings.FIRST_YEAR
    edges = np.r_[after[-1] - 100, before]
    widest = np.diff(edges).argmax()
    return 1900 + int(edges[widest] + edges[widest + 1] + 1) // 2


def guess_labels(cells: Cells, exact: bool = False) -> Column:
    """Take the cells for free text if they are many different phrases, or else for categories.

    Unless they are `exact` categories, words that differ only in case or a final point take their
    commonest spelling.
    """
    counts = cells.counts()
    labels = [spellings.label(cells.values[place]) for place in np.argsort(-counts, kind="stable")]
    if not exact and len(labels) >= max(30, counts.sum() / 10):
        sample = labels[:: len(labels) // SAMPLE + 1]
        # Chinese and Japanese have no spaces, and about two characters to the word.
        words = [len(re.findall(r"[\u3040-\u9fff]{1,3}|[^ \u3040-\u9fff]+", s)) for s in sample]
        if np.mean(words) >= 2:
            return Column(cells.name, "text")
    levels: dict[str, str] = {}
    alike: dict[str, list[str]] = {}
    for text in labels:
        others = alike.setdefault(spellings.label_key(text), [])
        is_word = not exact and len(text) >= SHORTEST_WORD and not text[0].isdecimal()
        levels[text] = others[0] if others and is_word else text
        if levels[text] == text:
            others.append(text)
    keys = {key: texts[0] for key, texts in alike.items() if len(texts) == 1}
    return Column(cells.name, "category", levels=keys | levels)


def read_labels(cells: Cells, column: Column) -> np.ndarray:
    """Return each row's category or text, in its known spelling, or None."""
    levels, labels = column.levels, list(map(spellings.label, cells.values))
    if levels:
        labels = [
            levels.get(text) or levels.get(spellings.label_key(text), text) for text in labels
        ]
    return np.array([*labels, None], dtype=object)[cells.codes]


def read_values(cells: Cells, column: Column, advice: str) -> Readings:
    """Read the distinct cells as numbers or dates, or refuse the first that is neither."""
    conventions = ("dmy", "mdy") if column.kind == "date" else (".", ",")
    if not any(isinstance(cell, str) and _has_two_readings(cell) for cell in cells.values):
        conventions = conventions[:1]  # type: ignore[assignment]
    found = {}
    for convention in conventions:
        read = map(_reader(column, convention), cells.values)
        values = list(takewhile(lambda value: value is not None, read))
        if len(values) == len(cells.values):
            found[convention] = np.array([*values, np.nan])
    if not found:
        _refuse_unread(cells, column, conventions, advice)
    first, *others = found.values()
    if len(conventions) == 1 or (others and np.array_equal(first, others[0], equal_nan=True)):
        return {"": first}
    return found


_has_two_readings = re.compile(r"(?!\d{4}-\d\d-).*?(?:[.,]|\d[/-] ?\d)").match


def _reader(column: Column, convention: str) -> Callable[[object], float | None]:
    strict = column.unit in STRICT_UNITS

    def read(cell: object) -> float | None:
        if column.kind == "date":
            value = spellings.read_date(cell, convention, column.first_year)
        elif (number := spellings.read_number(cell, convention)) is None:
            value = None
        else:
            value, unit = number
            if not _same_unit(unit, column.unit) or (strict and value and not unit):
                value = None
        return np.nan if value is None and spellings.is_placeholder(cell, column.unit) else value

    return read


def _refuse_unread(
    cells: Cells, column: Column, conventions: Sequence[str], advice: str
) -> NoReturn:
    """Name the first cell that does not fit the convention of most rows."""
    counts = cells.counts()
    unread = {
        convention: np.array([v is None for v in map(_reader(column, convention), cells.values)])
        for convention in conventions
    }
    usual = min(conventions, key=lambda convention: counts[unread[convention]].sum())
    place = int(unread[usual].argmax())
    if column.kind == "number" and (number := spellings.read_number(cells.values[place], usual)):
        if not number[1]:
            cells.refuse(place, f"lacks the {column.unit} that the other rows have")
        unit = quote(column.unit) if column.unit else "none"
        cells.refuse(place, f"has another unit than the rest ({unit})")
    cells.refuse(place, f"is not a {column.kind} as the others are; {advice}")
