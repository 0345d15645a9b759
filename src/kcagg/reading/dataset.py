"""A table to learn from: its features, its target, and the columns that govern splits."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from kcagg.features.columns import Cells, read_labels
from kcagg.features.errors import DataError, blaming, listing, quote, refuse_together
from kcagg.features.spellings import is_value, label, tidy
from kcagg.features.types import Column, Origin, Schema, read_table
from kcagg.reading.column_names import find_column, match_name
from kcagg.reading.formats import read_grid
from kcagg.reading.parsing import parse_columns, parse_numbers
from kcagg.reading.structure import Table, find_table, is_empty
from kcagg.reading.totals import without_totals


@dataclass(frozen=True)
class FileSchema:
    """How the training file was read, so that new rows are read the same way.

    Attributes
    ----------
    names : list of str
        The names of all the file's columns.
    has_header : bool
        Without a header, columns are matched by position.
    features : Schema
        What each column that is learnt from holds.
    response : Column or None
        The target's column, if it is known.
    predictions : bool
        Whether the features are machines' predictions, which must be complete.
    code_page : str or None
        The file's encoding, if that was not Unicode.
    """

    names: list[str]
    has_header: bool
    features: Schema
    response: Column | None
    predictions: bool
    code_page: str | None = None

    @property
    def target(self) -> str | None:
        """The target's name, if it is known."""
        return self.response.name if self.response else None

    @classmethod
    def of(cls, X: ArrayLike, target: str | None = None, predictions: bool = False) -> Self:
        """Describe the rows that a model was fitted on in Python.

        Parameters
        ----------
        X : DataFrame or array-like of shape (n_rows, n_columns)
            The training rows. If their columns have no names, a file's are matched by position.
        target : str, optional
            The target's name.
        predictions : bool, default=False
            Whether the columns are machines' predictions.

        Returns
        -------
        FileSchema
            What `read_new_rows` needs to read rows for that model.
        """
        columns = pd.DataFrame(X).columns
        names = list(map(str, columns))
        has_header = all(isinstance(name, str) for name in columns)
        features = read_table(X, measures=names if predictions else ())[0]
        response = Column(target, "number") if target and has_header else None
        return cls(names, has_header, features, response, predictions)


@dataclass(frozen=True)
class Dataset:
    """The rows of a file that have a target.

    Attributes
    ----------
    path : Path
        The file.
    features : DataFrame
        Columns of floats, dates, categories and free text, with NaN or NaT where missing.
    target : ndarray of shape (n_rows,)
        The responses.
    groups : ndarray of shape (n_rows,) or None
        One integer for each group.
    times : ndarray of shape (n_rows,) or None
        Numbers that sort as the times do.
    rows_without_target : int
        How many rows were left out for lack of a response.
    notes : list of str
        What the reader decided or noticed, for the user to see.
    schema : FileSchema
        How the columns were read.
    """

    path: Path
    features: pd.DataFrame
    target: np.ndarray
    groups: np.ndarray | None
    times: np.ndarray | None
    rows_without_target: int
    notes: list[str]
    schema: FileSchema


def read_dataset(
    path: str | Path,
    target: str | int,
    drop: Sequence[str | int] = (),
    missing: Sequence[str | float] = (),
    sheet: str | None = None,
    group: str | int | None = None,
    time: str | int | None = None,
    *,
    categorical: Sequence[str | int] = (),
    decimal: str | None = None,
    date_order: str | None = None,
    encoding: str | None = None,
    predictions: bool = False,
) -> Dataset:
    """Read a table to learn from.

    A column is given by its name, in any letter case, or by its position from 1.

    Parameters
    ----------
    path : str or Path
        A text file, a workbook, a Parquet file or an ARFF file, which may be compressed.
    target : str or int
        The column to predict.
    drop : sequence of str or int, default=()
        Columns not to learn from.
    missing : sequence of str or float, default=()
        Markers of a missing value, besides the usual ones.
    sheet : str, optional
        A workbook's sheet. By default, the only one that has the target.
    group : str or int, optional
        The column that labels groups of rows. It is not a feature.
    time : str or int, optional
        The column that orders the rows in time. It stays a feature.
    categorical : sequence of str or int, default=()
        Columns to take as categories, exactly as spelled, whatever they look like.
    decimal : {".", ","}, optional
        The decimal mark, where the file leaves it open.
    date_order : {"dmy", "mdy"}, optional
        The order of day and month, where the file leaves it open.
    encoding : str, optional
        A text file's encoding, such as "cp1250". By default it is detected.
    predictions : bool, default=False
        Whether the features are machines' predictions, which must be complete columns of numbers.

    Returns
    -------
    Dataset
        The rows that have a target.

    Raises
    ------
    DataError
        If the file is wrong, ambiguous or too large. One line names every faulty column.
    """
    markers = [tidy(str(marker)) for marker in missing]
    with blaming(path):
        fallback = check_conventions(decimal, date_order)
        table, cells = _open(Path(path), sheet, encoding, target, markers)
        names, notes = list(cells), list(table.notes)
        target = find_column(target, names)
        group, time = (None if c is None else find_column(c, names) for c in (group, time))
        dropped, labels = ({find_column(c, names) for c in given} for given in (drop, categorical))
        if target in {group, time, *dropped, *labels}:
            raise DataError(f"column {quote(target)} is the target, so it can have no other role")
        if strays := [n for n in table.strays if n not in {target, group, time, *dropped, *labels}]:
            notes.append(f"left out {listing(strays)}: a few cells beside the table")
        unused = {target, group, *dropped, *strays, time if predictions else None}
        needed = [name for name in names if name not in unused or name in (target, time)]

        # Rows without a target go first, so that a footnote cannot spoil another column.
        rows = cells[has_value(cells[target], markers)]
        if rows.empty:
            raise DataError(f"column {quote(target)} is the target, and all of it is missing")
        typed, marks = parse_columns(rows[needed], set(needed) - labels, markers)
        typed = typed.astype(dict.fromkeys(labels.intersection(needed), "category"))
        origin = Origin(True, table.grid.separator, frozenset(marks), notes)
        measures = {target, time or target}
        schema, arrays = read_table(typed, origin, markers, fallback, measures)
        columns = dict(zip(needed, schema.columns, strict=True))
        values = dict(zip(needed, arrays, strict=True))
        _check_target(columns[target], typed[target])

        kept = ~np.isnan(values[target])
        index, values = rows.index[kept], {name: array[kept] for name, array in values.items()}
        if without_target := len(cells) - len(index):
            notes.append(f"left out {without_target:,} rows without a value for {quote(target)}")
        candidates = [columns[name] for name in needed if name not in unused]
        features = Schema([column for column in candidates if column.kind != "ignored"], markers)
        notes += _remarks(candidates, typed, labels, markers)
        if not features.columns:
            raise DataError(f"has no column to predict {quote(target)} from")

        roles = [(column, "prediction") for column in features.columns if predictions]
        roles += [(columns[time], "time")] if time else []
        faults = [role_fault(column, role, values[column.name], index) for column, role in roles]
        groups = None
        if group is not None:
            groups = _groups(rows[group][kept], markers)
            faults.append(role_fault(Column(group, "number"), "group", groups, index))
        refuse_together([fault for fault in faults if fault])
    has_header = table.header is not None
    return Dataset(
        Path(path),
        features.table([values[column.name] for column in features.columns]),
        values[target],
        None if groups is None else groups.astype(int),
        None if time is None else values[time],
        without_target,
        [f"{path}: {note}" for note in notes],
        FileSchema(names, has_header, features, columns[target], predictions, table.grid.code_page),
    )


def check_conventions(decimal: str | None, date_order: str | None) -> set[str]:
    """Return those of the decimal mark and the date order that the user gave."""
    if decimal not in (None, ".", ","):
        raise DataError(f"the decimal mark is '.' or ',', not {decimal!r}")
    if date_order not in (None, "dmy", "mdy"):
        raise DataError(f"the date order is 'dmy' or 'mdy', not {date_order!r}")
    return {convention for convention in (decimal, date_order) if convention}


def has_value(cells: pd.Series, missing: Collection[str]) -> np.ndarray:
    """Return whether each cell holds anything but a marker of a missing value."""
    if parsed := parse_numbers(cells, missing):
        return ~np.isnan(parsed[0])
    return Cells.of("", cells, cells.index, missing).codes >= 0


def role_fault(column: Column, role: str, values: np.ndarray, rows: pd.Index) -> str | None:
    """Return why a column cannot be a time, a group or a prediction, all of which are complete."""
    name = quote(column.name)
    if role == "prediction" and column.kind != "number":
        return f"column {name} is not numbers, so not predictions; drop it"
    if column.kind in ("category", "text"):
        return f"column {name} is neither dates nor numbers, so not times"
    absent = np.isnan(values)
    return f"column {name}, row {rows[absent][0]}: the {role} is missing" if absent.any() else None


def _open(
    path: Path, sheet: str | None, encoding: str | None, target: str | int, missing: list[str]
) -> tuple[Table, pd.DataFrame]:
    name = str(target)
    grid = read_grid(path, sheet, [] if name.isdecimal() else [name], whole=True, encoding=encoding)
    # A number is a position where it can be one, since a data row may well hold it as a value.
    is_position = name.isdecimal() and any(int(name) <= len(b.columns) for b in grid.blocks())
    table = without_totals(find_table(grid, [] if is_position else [name], missing))
    cells = next(table.blocks(), None)
    if cells is None:
        raise DataError("has a header but no rows of data")
    if table.header is None:
        if not (name.isdecimal() or match_name(name, list(cells))):
            raise DataError(f"has no header with {quote(name)}; give the target's position, from 1")
        while cells.shape[1] > 1 and is_empty(cells.iloc[:, -1]):
            cells = cells.iloc[:, :-1]
    return table, cells


def _check_target(column: Column, cells: pd.Series) -> None:
    if column.kind != "number":
        found = f"has {listing(cells.unique()[:3])}, not numbers"
        cause = "all of it is missing" if column.kind == "ignored" else found
        raise DataError(f"column {quote(column.name)} is the target, and {cause}")


def _groups(cells: pd.Series, missing: list[str]) -> np.ndarray:
    labels = read_labels(Cells.of("", cells, cells.index, missing), Column("", "category"))
    # Spellings that differ only in case are kept on one side of a split, which can leak nothing.
    codes = pd.factorize(pd.Series(labels, dtype="str").str.casefold())[0]
    return np.where(codes < 0, np.nan, codes)


def _remarks(
    columns: list[Column], table: pd.DataFrame, exact: set[str], missing: list[str]
) -> Iterator[str]:
    """Yield what was decided about the columns, where the user may have meant otherwise."""
    ignored = [column.name for column in columns if column.kind == "ignored"]
    if ignored:
        yield f"left out {listing(ignored)}: identifiers, row numbers or no values"
    for column in columns:
        if column.kind != "category" or column.name in exact:
            continue
        name, cells = quote(column.name), table[column.name]
        spellings = list(map(label, Cells.of("", cells, cells.index, missing).values))
        if merged := [text for text in spellings if column.levels[text] != text]:
            yield (
                f"column {name}: read {quote(merged[0])} as {quote(column.levels[merged[0]])}; "
                "name the column as categorical to keep such spellings apart"
            )
        if cells.dtype != "category" and any(s[0].isdecimal() or is_value(s) for s in spellings):
            yield f"column {name} is read as categories, such as {listing(spellings[:3])}"
