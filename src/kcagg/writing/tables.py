"""Writing the user's rows back, a chunk at a time, with columns added."""

import datetime as dt
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from decimal import Decimal
from pathlib import Path
from typing import IO

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from kcagg.features.errors import DataError, blaming, quote, require
from kcagg.features.spellings import is_placeholder, is_value
from kcagg.reading.column_names import name_key
from kcagg.reading.new_rows import NewRows
from kcagg.writing.atomic import writing

FORMATS = [".csv", ".tsv", ".txt", ".xlsx", ".parquet"]
SHEET_ROWS, SHEET_COLUMNS, CELL_CHARACTERS = 2**20, 2**14, 2**15 - 1

Write = Callable[[pd.DataFrame, np.ndarray], None]

# A spreadsheet runs a cell that starts with one of these, unless it is a number or only signs.
_FORMULA = r"^\s*[=+@-][\s=+@-]*[^\s=+@-]"
_PLAIN_NUMBER = r"^-?\d+([.,]\d+)?([eE][+-]?\d+)?$"
_FIRST_DAY = dt.date(1900, 3, 1)  # Excel has no earlier dates, or counts them wrongly.
_CELL_FORMATS = {
    dt.datetime: "yyyy-mm-dd hh:mm:ss",
    dt.date: "yyyy-mm-dd",
    dt.time: "hh:mm:ss",
    dt.timedelta: "[h]:mm:ss",
    int: "0",  # The general format would show twelve digits as 1.23457E+11.
}


def check_fits(new: NewRows, path: Path, added: Sequence[str]) -> None:
    """Refuse to add a column that the rows have, or to write rows that the format would cut."""
    for name in new.names:
        if name_key(name) in map(name_key, added):
            raise DataError(f"{new.path}: already has a column {quote(name)}; give a --prefix")
    if path.suffix.lower() == ".xlsx":
        require("xlsxwriter")
        lengths = (pc.max(pc.utf8_length(text)).as_py() for text in _all_text(new))
        if (
            len(new) >= SHEET_ROWS
            or len(new.names) + len(added) > SHEET_COLUMNS
            or any(length and length > CELL_CHARACTERS for length in lengths)
        ):
            raise DataError(f"{path}: the rows do not fit in a sheet; write .csv or .parquet")


@contextmanager
def row_writer(path: Path, new: NewRows, added: Sequence[str]) -> Iterator[Write]:
    """Open a file in its extension's format. It appears whole or not at all.

    The function that this gives takes a chunk's `written` cells, and a matrix with one column for
    each of the `added` names.
    """
    suffix = path.suffix.lower()
    with blaming(path, OSError), writing(path) as file:
        if suffix == ".parquet":
            yield from _parquet_writer(file, new, added)
        elif suffix == ".xlsx":
            yield from _workbook_writer(file, new, added)
        else:
            separator = ";" if new.table.grid.separator == ";" else ","
            yield from _text_writer(file, new, added, separator if suffix == ".csv" else "\t")


def _header(new: NewRows) -> list[str]:
    written = dict(enumerate(new.table.header or new.names))
    return [written.get(j, "") for j in new.table.columns.values()]


def _all_text(new: NewRows) -> Iterator[pa.Array]:
    """Yield the cells of every column that may hold text."""
    for block in new.table.blocks():
        yield from (_text(cells) for _, cells in block.items() if cells.dtype.kind in "OU")


def _text(cells: pd.Series, decimal: str = ".") -> pa.Array:
    if cells.dtype != "str":
        spelled = [None if cell is None else _spell(cell, decimal) for cell in _objects(cells)]
        return pa.array(spelled, pa.large_string())
    return pa.chunked_array(pa.array(cells)).combine_chunks().cast(pa.large_string())


def _objects(cells: pd.Series) -> list[object]:
    """Return the cells as Python's own values, with None for the missing ones."""
    if cells.dtype == object:
        return cells.where(cells.notna(), None).tolist()
    values = pa.array(cells)
    if values.type == pa.float32():  # Its 0.1 would otherwise become 0.10000000149.
        values = values.cast(pa.string()).cast(pa.float64())
    return [None if cell != cell else cell for cell in values.to_pylist()]


def _spell(cell: object, decimal: str = ".") -> str:
    if isinstance(cell, bytes):
        return cell.decode(errors="backslashreplace")
    if isinstance(cell, dt.timedelta):
        minutes, seconds = divmod(abs(cell.total_seconds()), 60)
        clock = f"{minutes // 60:.0f}:{minutes % 60:02.0f}:{seconds:09.6f}".rstrip("0").rstrip(".")
        return "-" * (cell.days < 0) + clock
    return str(cell).replace(".", decimal) if isinstance(cell, float | Decimal) else str(cell)


def _text_writer(
    file: IO[bytes], new: NewRows, added: Sequence[str], separator: str
) -> Iterator[Write]:
    def join(*parts: pa.Array | str, between: str = "") -> pa.Array:
        texts = [pa.scalar(p, pa.large_string()) if isinstance(p, str) else p for p in parts]
        return pc.binary_join_element_wise(*texts, pa.scalar(between, pa.large_string()))

    def field(text: pa.Array) -> pa.Array:
        text = pc.fill_null(text, "")
        signed = text.filter(pc.match_substring_regex(text, _FORMULA))
        doubtful = signed.filter(pc.invert(pc.match_substring_regex(signed, _PLAIN_NUMBER)))
        if formulas := [cell for cell in doubtful.unique().tolist() if not is_value(cell.strip())]:
            text = pc.if_else(pc.is_in(text, pa.array(formulas)), join("'", text), text)
        unsafe = pc.match_substring_regex(text, f'[{separator}"\r\n]')
        if pc.any(unsafe).as_py():
            text = pc.if_else(unsafe, join('"', pc.replace_substring(text, '"', '""'), '"'), text)
        return text

    def write(rows: pd.DataFrame, values: np.ndarray) -> None:
        columns = [field(_text(cells, new.decimal)) for _, cells in rows.items()]
        for numbers in np.asarray(values, float).T:
            text = pa.array(numbers).cast(pa.large_string())
            columns.append(field(pc.replace_substring(text, ".", new.decimal)))
        file.write("\n".join([*join(*columns, between=separator).tolist(), ""]).encode())

    header = field(pa.array([*_header(new), *added], pa.large_string())).tolist()
    # Excel reads UTF-8 as such only behind a byte-order mark, which plain ASCII does not need.
    foreign = (pc.all(pc.string_is_ascii(text)).as_py() is False for text in _all_text(new))
    is_ascii = "".join(header).isascii() and not any(foreign)
    file.write(f"{separator.join(header)}\n".encode("utf-8" if is_ascii else "utf-8-sig"))
    yield write


def _workbook_writer(file: IO[bytes], new: NewRows, added: Sequence[str]) -> Iterator[Write]:
    options = {"constant_memory": True, "nan_inf_to_errors": True, "use_zip64": True}
    book = require("xlsxwriter").Workbook(file, options)
    sheet, plain = book.add_worksheet(), book.add_format()
    formats = {kind: book.add_format({"num_format": code}) for kind, code in _CELL_FORMATS.items()}
    done = 0

    def put(row: Sequence[object]) -> None:
        nonlocal done
        for j, cell in enumerate(row):
            if cell is None or cell == "":
                continue
            if _fits_a_cell(cell):
                fitting = (form for kind, form in formats.items() if isinstance(cell, kind))
                sheet.write(done, j, cell, next(fitting, None))
            elif (text := _spell(cell)).startswith("<r>"):  # XlsxWriter would take it for XML.
                sheet.write_rich_string(done, j, text[0], plain, text[1:])
            else:
                sheet.write_string(done, j, text)  # This is never a formula or a link.
        done += 1

    def write(rows: pd.DataFrame, values: np.ndarray) -> None:
        columns = [
            _as_numbers(_objects(cells), new.decimal, name in new.numbers)
            if new.table.grid.separator
            else _objects(cells)
            for name, cells in rows.items()
        ]
        for row in zip(*columns, *np.asarray(values, float).T.tolist(), strict=True):
            put(row)

    put([*_header(new), *added])
    with book:
        yield write


def _fits_a_cell(cell: object) -> bool:
    """Return whether a spreadsheet can hold this value as a number, date or time, unchanged."""
    if isinstance(cell, int | Decimal):
        return len(Decimal(cell).as_tuple().digits) <= 15
    if isinstance(cell, dt.date):
        return cell.toordinal() >= _FIRST_DAY.toordinal() and not getattr(cell, "tzinfo", None)
    if isinstance(cell, dt.timedelta):
        return cell.days >= 0
    return isinstance(cell, float | dt.time)


def _as_numbers(cells: list, decimal: str, is_measure: bool) -> list[object]:
    """Turn a text file's numbers into a sheet's, unless they may be codes, as 1.10 and 007 may."""
    digits = r"\d+" if is_measure else r"\d{0,14}[1-9]"
    number = re.compile(rf" *-?(0|[1-9]\d{{0,14}})([{decimal}]{digits})?").fullmatch
    if not (is_measure or all(not cell or number(cell) or is_placeholder(cell) for cell in cells)):
        return cells
    return [
        (float(cell.replace(",", ".")) if decimal in cell else int(cell))
        if cell and number(cell)
        else cell
        for cell in cells
    ]


def _parquet_writer(file: IO[bytes], new: NewRows, added: Sequence[str]) -> Iterator[Write]:
    schema = new.table.grid.stored_as
    if schema is None:
        first = next(new.table.blocks())  # A workbook, whose types vary by cell, is one block.
        names = [name or own for name, own in zip(_header(new), new.names, strict=True)]
        names = names if len(set(names)) == len(names) else new.names
        schema = pa.schema(zip(names, (_arrow_type(c) for _, c in first.items()), strict=True))
    else:
        schema = pa.schema([schema.field(j) for j in new.table.columns.values()], schema.metadata)
    own = schema.types
    schema = pa.schema([*schema, *((name, pa.float64()) for name in added)], schema.metadata)

    def write(rows: pd.DataFrame, values: np.ndarray) -> None:
        columns = [
            _text(cells) if kind == pa.large_string() else pa.array(cells, kind, from_pandas=True)
            for (_, cells), kind in zip(rows.items(), own, strict=True)
        ]
        writer.write_table(pa.table([*columns, *np.asarray(values, float).T], schema=schema))

    with pq.ParquetWriter(file, schema) as writer:
        yield write


def _arrow_type(cells: pd.Series) -> pa.DataType:
    """Return the type of a column's cells, or text if they have several."""
    kinds = set(map(type, cells.dropna())) if cells.dtype == object else {str}
    if cells.dtype != "str" and (len(kinds) == 1 or kinds == {int, float}):
        return pa.array(cells, from_pandas=True).type
    return pa.large_string()
