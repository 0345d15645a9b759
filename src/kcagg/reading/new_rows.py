"""Rows to predict or to test on, read as the training rows were, a chunk at a time."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd

from kcagg.features.columns import STRICT_UNITS
from kcagg.features.errors import DataError, blaming, listing, quote, refuse_together
from kcagg.features.spellings import tidy
from kcagg.features.types import Column, Origin, Schema
from kcagg.reading.column_names import find_column, match_name
from kcagg.reading.dataset import FileSchema, check_conventions, has_value, role_fault
from kcagg.reading.formats import read_grid
from kcagg.reading.parsing import parse_columns
from kcagg.reading.structure import Table, find_table, is_empty
from kcagg.reading.totals import without_totals

CHUNK_ROWS = 50_000


@dataclass(frozen=True)
class Chunk:
    """Some consecutive rows of a file."""

    features: pd.DataFrame  # like the training rows'
    written: pd.DataFrame  # every cell as the user wrote it, indexed by row number
    target: np.ndarray | None


class NewRows:
    """A file's rows, which `read_new_rows` has checked. Iterating gives them in chunks.

    Attributes
    ----------
    path : Path
        The file.
    names : list of str
        The names of all its columns.
    notes : list of str
        What the reader decided or noticed, for the user to see.
    """

    def __init__(
        self, path: Path, table: Table, like: FileSchema, schema: Schema, sources: dict[str, str]
    ) -> None:
        self.path, self.table, self.names = path, table, list(table.columns)
        self._like, self._sources = like, sources
        # The new file's own decimal mark and date order come first, and any row may prove them.
        proven = set().union(*(self._evidence(schema, block) for block in table.blocks()))
        self._schema = schema.following(proven)
        marks = {column.convention for column in self._schema.columns} & {".", ","}
        shows_commas = "," in proven or table.grid.separator == ";"
        self.decimal = "," if shows_commas and marks == {","} else "."
        self.numbers = {sources[c.name] for c in schema.columns if c.kind == "number"}
        self._rows = 0
        self.notes = [f"{path}: {note}" for note in self._check()]

    def __len__(self) -> int:
        return self._rows

    def __iter__(self) -> Iterator[Chunk]:
        with blaming(self.path):
            for block in self.table.blocks():
                for start in range(0, len(block), CHUNK_ROWS):
                    if len((chunk := self._read(block[start : start + CHUNK_ROWS], [])).written):
                        yield chunk

    def _typed(self, schema: Schema, cells: pd.DataFrame) -> tuple[pd.DataFrame, set[str]]:
        """Return the schema's columns, and the decimal marks that their plain numbers prove."""
        used = {name: cells[source] for name, source in self._sources.items() if source}
        numbers = {column.name for column in schema.columns if column.kind == "number"}
        for column in schema.columns:
            if column.unit in STRICT_UNITS and used[column.name].dtype.kind != "m":
                # As text, a number that lacks this unit is refused.
                used[column.name] = used[column.name].astype("str")
                numbers.remove(column.name)
        typed, marks = parse_columns(pd.DataFrame(used, cells.index), numbers, schema.missing)
        return typed.reindex(columns=list(self._sources)), marks

    def _evidence(self, schema: Schema, cells: pd.DataFrame) -> set[str]:
        typed, marks = self._typed(schema, cells)
        return marks | schema.evidence(typed)

    def _read(self, cells: pd.DataFrame, notes: list[str]) -> Chunk:
        like, schema, target = self._like, self._schema, None
        has_target = len(schema.columns) > len(like.features.columns)
        if has_target:
            cells = cells[has_value(cells[self._sources[schema.columns[-1].name]], schema.missing)]
        origin = Origin(True, self.table.grid.separator, notes=notes)
        arrays = schema.arrays(self._typed(schema, cells)[0], origin)
        if has_target:
            kept = ~np.isnan(arrays[-1])
            cells, (*arrays, target) = cells[kept], [array[kept] for array in arrays]
        if like.predictions:
            pairs = zip(like.features.columns, arrays, strict=True)
            faults = [role_fault(column, "prediction", a, cells.index) for column, a in pairs]
            refuse_together([fault for fault in faults if fault])
        features = like.features.table(arrays)
        if not (like.has_header or like.target):  # The model was fitted on a matrix.
            features = features.set_axis(range(features.shape[1]), axis=1)
        return Chunk(features, cells, target)

    def _check(self) -> list[str]:
        """Read every row once, so that a fault shows before any work is done. Return the notes."""
        notes, total = list(self.table.notes), 0
        columns = dict(enumerate(self._like.features.columns))
        known = {j: set(c.levels.values()) for j, c in columns.items() if c.kind == "category"}
        unseen: dict[int, list[str]] = {}
        for block in self.table.blocks():
            features = self._read(block, notes).features
            total, self._rows = total + len(block), self._rows + len(features)
            for j in known.keys() - unseen.keys():
                if new := [c for c in features.iloc[:, j].cat.categories if c not in known[j]]:
                    unseen[j] = new[:3]
        if not self._rows:
            raise DataError("has no row with a target" if total else "has no rows of data")
        if total > self._rows:
            notes.append(f"left out {total - self._rows:,} rows without a target")
        for j, labels in sorted(unseen.items()):
            notes.append(
                f"column {quote(columns[j].name)} has {listing(labels)}, unseen in training"
            )
        return list(dict.fromkeys(notes))


def read_new_rows(
    path: str | Path,
    like: FileSchema,
    sheet: str | None = None,
    *,
    missing: Sequence[str | float] = (),
    decimal: str | None = None,
    date_order: str | None = None,
    encoding: str | None = None,
    target: str | int | None = None,
) -> NewRows:
    """Check a file of rows to predict. It needs the training file's features, in any order.

    Parameters
    ----------
    path : str or Path
        A file in any format that `read_dataset` accepts.
    like : FileSchema
        How the training file was read.
    sheet : str, optional
        A workbook's sheet. By default, the only one that has the features.
    missing : sequence of str or float, default=()
        Markers of a missing value, besides the training file's.
    decimal : {".", ","}, optional
        The decimal mark, where this file leaves it open. By default, the training file's.
    date_order : {"dmy", "mdy"}, optional
        The order of day and month, where this file leaves it open. By default, the training file's.
    encoding : str, optional
        A text file's encoding. By default it is Unicode, or else the training file's.
    target : str or int, optional
        The column of responses, if the rows are for a test. Rows without one are left out.

    Returns
    -------
    NewRows
        The rows. Only a workbook is held in memory whole.

    Raises
    ------
    DataError
        If the file is wrong, ambiguous or too large. One line names every faulty column.
    """
    expected = like.names if like.has_header else []
    markers = [tidy(str(marker)) for marker in missing]
    with blaming(path):
        fallback = check_conventions(decimal, date_order)
        grid = read_grid(
            Path(path), sheet, expected, whole=False, encoding=encoding, code_page=like.code_page
        )
        table = without_totals(find_table(grid, expected, like.features.missing + markers))
        sources = _by_name(table, like) if like.has_header else _by_position(table, like, target)
        columns = like.features.columns
        if target is not None:
            found = sources.get(str(target)) or find_column(target, list(table.columns))
            if found in [sources[column.name] for column in columns]:
                raise DataError(f"column {quote(found)} is a feature, so it cannot be the target")
            response = replace(like.response or Column("", "number"), name=like.target or found)
            columns, sources = [*columns, response], sources | {response.name: found}
        schema = replace(like.features, columns=columns).marking(markers).following(fallback)
        return NewRows(Path(path), table, like, schema, {c.name: sources[c.name] for c in columns})


def _by_name(table: Table, like: FileSchema) -> dict[str, str]:
    """Return the file's name for each feature, or "" for one that the model ignores."""
    wanted = [column.name for column in like.features.columns if column.kind != "ignored"]
    if table.header is None:
        raise DataError(f"has no header; it needs the columns {listing(wanted)}")
    # `t` may stand for `T`, unless the training file has both.
    spare = [name for name in table.columns if name not in like.names]
    found = {name: name if name in table.columns else match_name(name, spare) for name in wanted}
    if lacking := [name for name, source in found.items() if source is None]:
        raise DataError(f"lacks {listing(lacking)}; add, or drop from the training columns")
    return {column.name: found.get(column.name) or "" for column in like.features.columns}


def _by_position(table: Table, like: FileSchema, target: str | int | None) -> dict[str, str]:
    names, own = like.names, list(table.columns)
    if like.target is None and target is not None:
        own.remove(find_column(target, own))
    others = [name for name in names if name != like.target]
    filled = len(own)
    while filled and all(is_empty(block[own[filled - 1]]) for block in table.blocks()):
        filled -= 1
    if filled == len(others) < len(own) and like.target not in (None, names[-1]):
        raise DataError(
            "has no header and ends in an empty column, so it may or may not hold the target; "
            "write NA for missing values, or remove the separator that ends each row"
        )
    if len(own) < len(others) or filled > len(names):
        raise DataError(
            f"has {len(own)} columns; the training columns have no names, so this file needs the "
            f"same {len(names)}" + (f", or {len(others)} without the target" if like.target else "")
        )
    if len(own) == len(others) and like.target and target is not None:
        raise DataError(f"has {len(own)} columns, so it lacks the target")
    return dict(zip(others if len(own) == len(others) else names, own, strict=False))
