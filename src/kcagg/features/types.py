"""The one rule for what each column of a table holds, whether it came from a file or a DataFrame.

`infer_schema` decides from the training rows, and the `Schema` then reads any rows that way.

>>> table = pd.DataFrame({"id": [7, 8, 9], "power": ["74 bhp", " bhp", "1,050.5 bhp"]})
>>> schema = infer_schema(table)
>>> [column.kind for column in schema.columns]
['ignored', 'number']
>>> schema.arrays(table)[1].tolist()
[74.0, nan, 1050.5]
"""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from kcagg.features import spellings
from kcagg.features.columns import (
    Cells,
    Column,
    Readings,
    guess_column,
    guess_labels,
    is_identifier,
    read_labels,
    read_values,
)
from kcagg.features.errors import DataError, listing, quote, refuse_together
from kcagg.features.screening import find_sentinels, identifier_share

__all__ = ["Column", "Origin", "Schema", "infer_schema"]

_CONVENTIONS = {"number": {".", ","}, "date": {"dmy", "mdy"}}
_FEW_ROWS = 32  # up to here, taking a DataFrame apart by column costs more than reading its cells


@dataclass(frozen=True)
class Origin:
    """Where a table came from. That is evidence about its text, and decides the advice given."""

    is_file: bool = False
    separator: str | None = None  # of a text file
    marks: frozenset[str] = frozenset()  # the decimal marks of the columns that came parsed
    notes: list[str] | None = None  # collects what the user should be told

    def advise(self, in_a_file: str, in_python: str) -> str:
        """Return the advice that this table's user can follow."""
        return in_a_file if self.is_file else in_python


_PYTHON = Origin()


@dataclass(frozen=True)
class Schema:
    """What each column of a table holds. Columns are matched by position.

    Attributes
    ----------
    columns : list of Column
        One for each column of the training table.
    missing : list of str
        Markers of a missing value, besides the usual ones.
    """

    columns: list[Column]
    missing: list[str] = field(default_factory=list)

    def arrays(self, X: ArrayLike, origin: Origin = _PYTHON) -> list[np.ndarray]:
        """Read rows as the training rows were read.

        Parameters
        ----------
        X : DataFrame or array-like of shape (n_rows, n_columns)
            Rows as written, or as `convert` returned them.
        origin : Origin, optional
            The file that they came from.

        Returns
        -------
        list of ndarray of shape (n_rows,)
            Numbers are floats, and dates are seconds since 1970 in UTC, with NaN where missing.
            Categories and text are objects, str or None. An ignored column is all NaN.
        """
        arrays, faults = [], []
        for column, cells in zip(self.columns, self._split(X), strict=True):
            try:
                if isinstance(cells, np.ndarray):
                    arrays.append(cells)
                elif column.kind in _CONVENTIONS:
                    readings = read_values(cells, column, _stray_advice(origin))
                    arrays.append(_choose(cells, readings, column, origin))
                else:
                    arrays.append(read_labels(cells, column))
            except DataError as fault:
                arrays.append(np.full(len(cells.rows), np.nan))  # type: ignore[union-attr]
                faults.append(str(fault))
        faults += _screen(self.columns, arrays, getattr(X, "index", None), origin)
        refuse_together(faults)
        return arrays

    def convert(self, X: ArrayLike, origin: Origin = _PYTHON) -> pd.DataFrame:
        """Read rows into a table whose types say what its columns hold.

        Parameters
        ----------
        X : DataFrame or array-like of shape (n_rows, n_columns)
            Rows as written.
        origin : Origin, optional
            The file that they came from.

        Returns
        -------
        DataFrame
            Floats, dates in UTC, categories and strings, under X's names and a new index.
        """
        table = self.table(self.arrays(X, origin))
        return table.set_axis(getattr(X, "columns", range(table.shape[1])), axis=1)

    def table(self, arrays: Sequence[np.ndarray]) -> pd.DataFrame:
        """Return the result of `arrays` as a typed table, under the schema's names."""
        typed: dict[int, ArrayLike] = dict(enumerate(arrays))
        for j, (column, values) in enumerate(zip(self.columns, arrays, strict=True)):
            if column.kind == "date":
                typed[j] = np.round(values * 1e6).astype("datetime64[us]")
            elif column.kind in ("category", "text"):
                text = pd.Series(values, dtype="str")
                typed[j] = text.astype("category") if column.kind == "category" else text
        return pd.DataFrame(typed).set_axis([column.name for column in self.columns], axis=1)

    def evidence(self, X: pd.DataFrame) -> set[str]:
        """Return the decimal marks and date orders that some column of these rows proves."""
        proven: set[str] = set()
        for column, cells in zip(self.columns, self._split(X), strict=True):
            if isinstance(cells, Cells) and column.kind in _CONVENTIONS:
                try:
                    readings = read_values(cells, column, "")
                except DataError:
                    continue  # `arrays` reports it, with the other faults
                proven |= set(readings) if len(readings) == 1 else set()
        return proven

    def following(self, proven: set[str]) -> Self:
        """Return the schema for a file that has proved conventions of its own."""
        columns = [
            replace(column, convention=_only(proven, column) or column.convention)
            for column in self.columns
        ]
        return replace(self, columns=columns)

    def marking(self, missing: Sequence[str]) -> Self:
        """Return the schema with further markers of a missing value."""
        more = _as_numbers(missing)
        columns = [replace(column, sentinels=column.sentinels + more) for column in self.columns]
        return replace(self, columns=columns, missing=[*self.missing, *missing])

    def _split(self, X: ArrayLike) -> Iterator[np.ndarray | Cells]:
        """Yield each column as floats where its type leaves no doubt, and otherwise as cells."""
        table = _as_table(X)
        if table.shape[1] != len(self.columns):
            raise DataError(f"X has {table.shape[1]} columns; fit had {len(self.columns)}.")
        rows = table.index if isinstance(table, pd.DataFrame) else range(len(table))
        if isinstance(table, pd.DataFrame) and len(table) <= _FEW_ROWS:
            table = table.to_numpy(dtype=object)
        numbers = _numbers(table)
        for j, column in enumerate(self.columns):
            if column.kind == "ignored":
                yield np.full(len(rows), np.nan)
            elif column.kind == "number" and j in numbers:
                yield numbers[j]
            else:
                cells = table.iloc[:, j] if isinstance(table, pd.DataFrame) else table[:, j]
                if isinstance(cells, pd.Series) and column.kind == _typed_kind(cells):
                    yield _typed_values(cells)
                else:
                    yield Cells.of(column.name, cells, rows, self.missing)


def infer_schema(X: ArrayLike) -> Schema:
    """Decide what each column of a table holds.

    Numbers and dates may be held as text, as in "1,250", "74 bhp" or "03/15/2021". A column of
    pandas' `category` type is categories, whatever it looks like.

    Parameters
    ----------
    X : DataFrame or array-like of shape (n_rows, n_columns)
        The training rows.

    Returns
    -------
    Schema
        Each column's kind, and what is needed to read it.

    Raises
    ------
    DataError
        A `ValueError` that lists every column with a stray value or with two readings.
    """
    return read_table(X)[0]


def read_table(
    X: ArrayLike,
    origin: Origin = _PYTHON,
    missing: Sequence[str] = (),
    fallback: Collection[str] = (),
    measures: Collection[str] = (),
) -> tuple[Schema, list[np.ndarray]]:
    """Return a table's schema, and its arrays.

    A column with two readings follows the table's other columns, and then the decimal mark or date
    order in `fallback`. The columns named in `measures` are never identifiers or levels.
    """
    table = pd.DataFrame(_as_table(X))
    numbers, faults = _numbers(table), []
    columns, arrays = [], []
    undecided: dict[int, tuple[Cells, Readings]] = {}
    for j, name in enumerate(map(str, table.columns)):
        cells: np.ndarray | Cells
        if j not in numbers:
            column, cells = _guess(name, table.iloc[:, j], missing, name in measures)
        elif name not in measures and _numbers_rows(name, table, j):
            column, cells = Column(name, "ignored"), np.full(len(table), np.nan)
        else:
            column, cells = Column(name, "number"), numbers[j]
        columns.append(column)
        arrays.append(cells if isinstance(cells, np.ndarray) else np.full(len(table), np.nan))
        if isinstance(cells, Cells) and column.kind in _CONVENTIONS:
            try:
                undecided[j] = cells, read_values(cells, column, _stray_advice(origin))
            except DataError as fault:
                faults.append(str(fault))
        elif isinstance(cells, Cells):
            arrays[j] = read_labels(cells, column)

    proven = {next(iter(found)) for _, found in undecided.values() if len(found) == 1}
    proven |= origin.marks
    # A DataFrame's fractions are taken to have been parsed from text with decimal points.
    if undecided and not origin.is_file and any(map(has_fractions, numbers.values())):
        proven.add(".")
    for j, column in enumerate(columns):
        own = set(undecided[j][1]) if j in undecided else set()
        if j in undecided or origin.is_file:
            choices = (_only(known, column) for known in (own, proven, set(fallback)))
            columns[j] = column = replace(column, convention=next(filter(None, choices), None))
        if j in undecided:
            if not (column.convention or origin.is_file) and _differ_in_scale(undecided[j][1]):
                columns[j] = column = replace(column, convention=".")
            try:
                arrays[j] = _choose(*undecided[j], column, origin)
            except DataError as fault:
                faults.append(str(fault))
    listed = _as_numbers(missing)
    for j, column in enumerate(columns):
        if column.kind == "number":
            found = find_sentinels(arrays[j][~np.isin(arrays[j], listed)] if listed else arrays[j])
            columns[j] = replace(column, sentinels=listed + found)
    refuse_together(faults + _screen(columns, arrays, table.index, origin))
    for j, column in enumerate(columns):
        if column.kind in _CONVENTIONS and np.isnan(arrays[j]).all():
            columns[j] = Column(column.name, "ignored")
    return Schema(columns, list(missing)), arrays


def has_fractions(values: np.ndarray) -> bool:
    """Return whether any of the numbers is not whole."""
    return bool((np.floor(values) < values).any())


def _as_numbers(markers: Sequence[str]) -> list[float]:
    numbers = (spellings.read_number(m, ".") or spellings.read_number(m, ",") for m in markers)
    return [number[0] for number in numbers if number]


def _numbers_rows(name: str, table: pd.DataFrame, position: int) -> bool:
    """Return whether a numeric column is an identifier. As floats, long ones would merge."""
    if identifier_share(name) is None:
        return False
    known = table.iloc[:, position].dropna()
    return is_identifier(name, np.asarray(known.unique()), len(known))


def _guess(
    name: str, series: pd.Series, missing: Sequence[str], must_measure: bool
) -> tuple[Column, np.ndarray | Cells]:
    """Return what a column holds, with its floats if it is typed and otherwise its cells."""
    ignored = Column(name, "ignored"), np.full(len(series), np.nan)
    if kind := _typed_kind(series):
        unit = spellings.HOURS if kind == "number" else ""
        return Column(name, kind, unit), _typed_values(series)  # type: ignore[arg-type]
    cells = Cells.of(name, series, series.index, missing)
    if not cells.values:
        return ignored
    if isinstance(series.dtype, pd.CategoricalDtype) and not must_measure:
        return guess_labels(cells, exact=True), cells
    if not must_measure and is_identifier(name, cells.values, int((cells.codes >= 0).sum())):
        return ignored
    return guess_column(cells, must_measure), cells


def _as_table(X: ArrayLike) -> pd.DataFrame | np.ndarray:
    is_matrix = isinstance(X, np.ndarray) and X.ndim == 2 and X.dtype.kind in "biuf"
    return X if is_matrix or isinstance(X, pd.DataFrame) else pd.DataFrame(X)


def _numbers(table: pd.DataFrame | np.ndarray) -> dict[int, np.ndarray]:
    """Return the columns that are stored as numbers, by position, as copies in floats."""
    if isinstance(table, np.ndarray):
        if table.dtype != object:
            return dict(enumerate(np.array(table.T, dtype=float, order="C")))
        plain = {float, int, bool}
        where = [j for j, cells in enumerate(table.T.tolist()) if plain >= set(map(type, cells))]
        return dict(zip(where, table.T[where].astype(float), strict=True))
    kinds = [dtype.kind for dtype in table.dtypes]
    if "c" in kinds:
        raise DataError("Complex data not supported")
    where = [j for j, kind in enumerate(kinds) if kind in "biuf"]
    part = table if len(where) == len(kinds) else table.iloc[:, where]
    values = np.array(part.to_numpy(dtype=float, na_value=np.nan).T, order="C")
    return dict(zip(where, values, strict=True))


def _typed_kind(series: pd.Series) -> str | None:
    return {"M": "date", "m": "number"}.get(series.dtype.kind)


def _typed_values(series: pd.Series) -> np.ndarray:
    """Return dates as seconds since 1970, and durations as hours."""
    if series.dtype.kind == "m":
        return series.dt.total_seconds().to_numpy(dtype=float, na_value=np.nan) / 3600
    dates = pd.to_datetime(series, utc=True).dt.tz_localize(None).to_numpy("datetime64[us]")
    return (dates - np.datetime64(0, "us")) / np.timedelta64(1, "s")


def _only(conventions: set[str], column: Column) -> str | None:
    """Return the convention for this kind of column, if there is exactly one among these."""
    found = conventions & _CONVENTIONS.get(column.kind, set())
    return found.pop() if len(found) == 1 else None


def _differ_in_scale(readings: Readings) -> bool:
    """Return whether every value is like 1,250, so that both readings give the same model."""
    if set(readings) != {".", ","}:
        return False
    return np.allclose(readings["."], 1000 * readings[","], equal_nan=True)


def _stray_advice(origin: Origin) -> str:
    return origin.advise(
        "correct it, list it as missing, or name the column as categorical",
        "correct it, or mark the column with astype('category')",
    )


def _choose(cells: Cells, readings: Readings, column: Column, origin: Origin) -> np.ndarray:
    """Return each row's value under the column's convention, or refuse if that is unknown."""
    first, *others = readings.values()
    if not others:
        return first[cells.codes]
    if column.convention:
        return readings[column.convention][cells.codes]
    differ = first[:-1] != others[0][:-1]
    place = int(np.argmax(differ & ~np.isnan(first[:-1])))
    if column.kind == "date":
        advice = origin.advise("give the date order", "convert it with pandas.to_datetime")
        cells.refuse(place, f"may have its day or its month first; {advice}")
    # A lone point is a decimal point, except in the files of those who write decimal commas.
    if origin.separator == ";" or any("," in str(cell) for cell in cells.values):
        advice = origin.advise("give the decimal mark", "convert the column to numbers")
        cells.refuse(place, f"may have a decimal or a thousands mark; {advice}")
    return first[cells.codes]


def _screen(
    columns: Sequence[Column], arrays: list[np.ndarray], rows: object, origin: Origin
) -> list[str]:
    """Turn sentinels into NaN, in place, and return a fault for each column with an infinity."""
    where = [j for j, column in enumerate(columns) if column.kind == "number"]
    if where and len(arrays[0]) <= _FEW_ROWS:
        # Few rows seldom hold anything to screen, and one look at all their columns shows that.
        suspects = {np.inf, -np.inf}.union(*(columns[j].sentinels for j in where))
        if suspects.isdisjoint(np.concatenate([arrays[j] for j in where]).tolist()):
            return []
    faults, marked = [], defaultdict(list)
    for j in where:
        values = arrays[j]
        absent = np.isin(values, columns[j].sentinels)
        for sentinel in set(values[absent].tolist()):
            marked[spellings.label(sentinel)].append(columns[j].name)
        values[absent] = np.nan
        if (infinite := np.isinf(values)).any():
            place = int(infinite.argmax())
            row = rows[place] if isinstance(rows, pd.Index) else place
            advice = origin.advise("list it as missing", "replace it with NaN")
            cell = quote(values[place])
            faults.append(
                f"column {quote(columns[j].name)}, row {row}: {cell} is infinite; {advice}"
            )
    if origin.notes is not None:
        origin.notes.extend(f"read {s} as missing in {listing(marked[s], 3)}" for s in marked)
    return faults
