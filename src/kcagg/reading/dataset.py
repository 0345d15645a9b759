"""A table to learn from: its features, its target, and the columns that govern splits."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd

from kcagg.features.errors import DataError, blaming, listing, quote
from kcagg.reading import screening
from kcagg.reading.categories import merge_spellings
from kcagg.reading.cells import as_text, clean
from kcagg.reading.columns import Conventions, Kind, guess_kind, read_columns
from kcagg.reading.formats import read_grid
from kcagg.reading.layout import Table, filled_width, find_table
from kcagg.reading.names import find_column, match_name, tidy


@dataclass(frozen=True)
class Schema:
    """How the training file was read, so that new rows are read the same way."""

    names: list[str]  # of all its columns
    has_header: bool
    target: str
    missing: list[str]
    conventions: Conventions
    predictions: bool


@dataclass(frozen=True)
class Dataset:
    """The rows of a file that have a target."""

    path: Path
    features: pd.DataFrame  # float, text and date columns; NaN or NaT where missing
    target: np.ndarray
    groups: np.ndarray | None  # one integer for each group
    times: np.ndarray | None  # numbers that sort as the times do
    rows_without_target: int
    notes: list[str]  # what the reader decided or noticed, for the user to see
    schema: Schema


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
    predictions: bool = False,
) -> Dataset:
    """Read a table to learn from, or raise a `DataError`.

    Columns are given by name, in any letter case, or by position from 1. The `group` column is
    not a feature; the `time` column is. `missing` adds to the usual markers of a missing value.
    `categorical` columns are taken as labels, exactly as spelled, whatever they look like.
    `decimal` ("." or ",") and `date_order` ("dmy" or "mdy") decide what the file leaves open.
    With `predictions`, every feature must be a complete column of numbers.
    """
    markers = [tidy(str(marker)) for marker in missing]
    with blaming(path):
        table = _open(Path(path), sheet, target, markers)
        names, notes = list(table.cells), list(table.notes)
        target = find_column(target, names)
        group, time = (None if c is None else find_column(c, names) for c in (group, time))
        dropped, labels = ({find_column(c, names) for c in given} for given in (drop, categorical))
        if target in {group, time, *dropped, *labels}:
            raise DataError(f"column {quote(target)} is the target, so it can have no other role")
        unused = {target, group, *dropped, time if predictions else None}
        if (index := screening.saved_index(table)) and index not in {time, *labels, *unused}:
            notes.append(f"left out column {quote(index)}: a saved row index")
            unused.add(index)

        cells = screening.without_totals(table.cells, target, notes)
        needed = [name for name in names if name not in unused or name in (target, time)]
        fallback = Conventions(decimal, date_order)
        frame, conventions = _read_rows(cells[needed], target, labels, markers, fallback, table)
        if without_target := len(cells) - len(frame):
            notes.append(f"left out {without_target:,} rows without a value for {quote(target)}")
        features = frame.drop(columns=frame.columns.intersection(list(unused)))
        if len(empty := features.columns[features.isna().all()]):
            notes.append(f"left out {listing(empty)}: no values")
            features = features.drop(columns=empty)
        if features.columns.empty:
            raise DataError(f"has no column to predict {quote(target)} from")
        for name in features.select_dtypes("str").columns.difference(list(labels), sort=False):
            features[name] = merge_spellings(features[name], notes)
        if predictions:
            require_predictions(features)
        return Dataset(
            Path(path),
            features.reset_index(drop=True),
            frame[target].to_numpy(copy=True),
            None if group is None else _groups(as_text(cells[group][frame.index], markers)),
            None if time is None else _times(frame[time]),
            without_target,
            [f"{path}: {note}" for note in [*notes, *screening.doubts(frame, labels)]],
            Schema(names, table.header is not None, target, markers, conventions, predictions),
        )


def _open(path: Path, sheet: str | None, target: str | int, missing: list[str]) -> Table:
    name = str(target)
    grid = read_grid(path, sheet, [] if name.isdecimal() else [name])
    # A number is a position where it can be one: a data row may well hold it as a value.
    is_position = name.isdecimal() and int(name) <= grid.cells.shape[1]
    table = find_table(grid, [] if is_position else [name], missing)
    if table.header is None and not name.isdecimal() and not match_name(name, list(table.cells)):
        raise DataError(f"has no header with {quote(name)}; give the target's position, from 1")
    if table.header is None:
        return replace(table, cells=table.cells.iloc[:, : filled_width(table.cells)])
    return table


def _read_rows(
    cells: pd.DataFrame,
    target: str,
    labels: set[str],
    missing: list[str],
    fallback: Conventions,
    table: Table,
) -> tuple[pd.DataFrame, Conventions]:
    """The rows that have a target, with each column read as what it seems to hold."""
    # Rows without a target go first, so that a footnote cannot spoil another column.
    responses = clean(cells[target], missing).dropna()
    if not responses.empty and guess_kind(responses) != "number":
        found = listing(responses.unique()[:3])
        raise DataError(f"column {quote(target)} is the target, and has {found}, not numbers")
    cells = cells if len(responses) == len(cells) else cells.loc[responses.index]
    columns = {name: (as_text if name in labels else clean)(cells[name], missing) for name in cells}
    kinds: dict[str, Kind] = {
        name: "text" if name in labels else guess_kind(columns[name]) for name in cells
    }
    frame, conventions = read_columns(columns, kinds, fallback, missing, table.separator)
    if frame[target].isna().all():
        raise DataError(f"column {quote(target)} is the target, and all of it is missing")
    return frame.dropna(subset=target), conventions


def _require_complete(column: pd.Series, role: str) -> None:
    if column.isna().any():
        row = column.isna().idxmax()
        raise DataError(f"column {quote(column.name)}, row {row}: the {role} is missing")


def require_predictions(features: pd.DataFrame) -> None:
    """Refuse columns that cannot be machines' predictions."""
    for name, column in features.items():
        if column.dtype != float:
            raise DataError(f"column {quote(name)} is not numbers, so not predictions; drop it")
        _require_complete(column, "prediction")


def _groups(column: pd.Series) -> np.ndarray:
    _require_complete(column, "group")
    # Spellings that differ only in case are kept on one side of a split, which can leak nothing.
    return pd.factorize(column.str.casefold())[0]


def _times(column: pd.Series) -> np.ndarray:
    if column.dtype == "str":
        raise DataError(f"column {quote(column.name)} is neither dates nor numbers, so not times")
    _require_complete(column, "time")
    return column.to_numpy(float if column.dtype == float else "int64", copy=True)
