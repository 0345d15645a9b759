"""Text, Excel and Parquet files as grids of cells, exactly as written."""

import csv
import io
import re
import zipfile
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import chardet
import clevercsv
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from python_calamine import CalamineError, CalamineWorkbook

from kcagg.reading.errors import DataError, listing, quote
from kcagg.reading.limits import PARQUET, WORKBOOKS, check_memory, check_size
from kcagg.reading.names import count_names

ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252"]
SEPARATORS = [",", ";", "\t", "|", " "]
TOP_ROWS = 100  # the dialect and the header are looked for in these

# Peak memory while reading, as a multiple of the file's uncompressed size.
MEMORY_PER_BYTE = 6


@dataclass(frozen=True)
class Grid:
    """Every cell of a file. Rows are indexed by their line or row number, from 1."""

    cells: pd.DataFrame
    names: list[str] | None = None  # where the format stores them apart from the cells
    separator: str | None = None  # text files only
    lengths: pd.Series | None = None  # text files only: how many fields each row has
    sheet: str | None = None


def read_grid(path: Path, sheet: str | None, expected: Sequence[str]) -> Grid:
    """Read a file by its extension. The `expected` column names pick a workbook's sheet."""
    _check_bytes(path.stat().st_size)
    if path.suffix.lower() in WORKBOOKS:
        return _read_workbook(path, sheet, expected)
    if sheet is not None:
        raise DataError(f"is not a workbook, so it has no sheet {quote(sheet)}")
    return _read_parquet(path) if path.suffix.lower() in PARQUET else _read_text(path)


def _check_bytes(size: int) -> None:
    check_size(size=size)
    check_memory(MEMORY_PER_BYTE * size, "reading it")


def _read_text(path: Path) -> Grid:
    data = path.read_bytes()
    check_size(rows=data.count(b"\n") - TOP_ROWS)
    encoding = chardet.detect(data, max_bytes=len(data) + 1, include_encodings=ENCODINGS)
    if encoding["encoding"] is None:
        raise DataError("is not text; unpack an archive, and end a workbook's name in .xlsx")

    def lines() -> Iterator[str]:
        return io.TextIOWrapper(io.BytesIO(data), encoding["encoding"], newline="")

    try:
        top = list(islice((line.strip("\r\n") for line in lines() if line.strip()), TOP_ROWS))
        separator = _sniff(top)
        if separator == " ":
            return _split((line.strip().replace("\t", " ") + "\n" for line in lines()), " ")
        return _split(lines(), separator)
    except UnicodeError:
        raise DataError("is not UTF-8, UTF-16 or Windows-1252 text; save it as UTF-8") from None


def _sniff(lines: list[str]) -> str:
    sample = "\n".join(line[:2000].replace("\0", "") for line in lines)
    if re.search(r"\d\.? {2,}-?\d", sample) and not re.search(r"\t.*\t", sample):
        sample = re.sub(r"[ \t]+", " ", sample)  # among columns aligned by spaces, a tab is one too
    dialect = clevercsv.Detector().detect(sample, delimiters=SEPARATORS)
    if dialect is None:
        raise DataError("has no consistent separator between its columns; save it as CSV")
    # A space that only the header holds, as in `wind speed`, is part of a lone column's name.
    lone = dialect.delimiter == " " and len(lines) > 1 and " " not in sample.split("\n", 1)[1]
    return "\t" if lone or not dialect.delimiter else dialect.delimiter


def _split(lines: Iterable[str], separator: str) -> Grid:
    """Split lines into fields, a batch at a time, so that few are ever Python strings at once."""
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)
    ends = [0]  # the line on which each row ends: a quoted field may span several

    def rows() -> Iterator[list[str]]:
        for row in reader:
            ends.append(reader.line_num)
            yield row

    kind, batches, remaining = pa.large_list(pa.large_string()), [], rows()
    try:
        while batch := list(islice(remaining, 256)):
            check_size(columns=max(map(len, batch)))
            batches.append(pa.array(batch, kind))
    except csv.Error as error:
        raise DataError(f"row {ends[-1] + 1} has a quote out of place ({error})") from None
    table = pa.chunked_array(batches, kind).combine_chunks()
    starts, lengths = table.offsets.to_numpy()[:-1], np.diff(table.offsets)
    width = lengths.max(initial=0)
    check_memory(8 * len(table) * width, f"reading {len(table):,} rows of up to {width:,} fields")
    columns = {
        str(j): pc.fill_null(table.values.take(pa.array(starts + j, mask=lengths <= j)), "")
        for j in range(width)
    }
    numbers = np.array(ends[:-1], dtype=int) + 1
    cells = pa.table(columns).to_pandas().set_axis(range(width), axis=1).reindex(range(len(table)))
    return Grid(cells.set_axis(numbers), separator=separator, lengths=pd.Series(lengths, numbers))


def _read_workbook(path: Path, sheet: str | None, expected: Sequence[str]) -> Grid:
    if zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as archive:
            _check_bytes(sum(member.file_size for member in archive.infolist()))
    try:
        with CalamineWorkbook.from_path(path) as book:
            sheet = _choose_sheet(book, sheet, expected)
            page = book.get_sheet_by_name(sheet)
            rows = page.to_python()
    except CalamineError as error:
        raise DataError(f"is not a readable workbook ({error})") from None
    first = (page.start or (0, 0))[0] + 1
    # A workbook stores 12 as 12.0; as a name, a code or a category it must stay "12".
    rows = [[int(c) if isinstance(c, float) and c.is_integer() else c for c in r] for r in rows]
    return Grid(pd.DataFrame(rows, range(first, first + len(rows)), dtype=object), sheet=sheet)


def _choose_sheet(book: CalamineWorkbook, sheet: str | None, expected: Sequence[str]) -> str:
    """The sheet asked for, or else the only one that has the expected columns."""
    names = book.sheet_names
    if sheet is not None:
        found = [name for name in names if name.casefold() == str(sheet).casefold()]
        if not found:
            raise DataError(f"has no sheet {quote(sheet)}; its sheets are {listing(names)}")
        return found[0]
    if len(names) == 1:
        return names[0]
    tops = {name: book.get_sheet_by_name(name).to_python(nrows=TOP_ROWS) for name in names}
    scores = {name: max(count_names(top, expected)) for name, top in tops.items() if top}
    best = [name for name, score in scores.items() if score == max(scores.values())] or names[:1]
    if len(best) > 1:
        raise DataError(f"has the sheets {listing(best)}; choose one with the sheet option")
    return best[0]


def _read_parquet(path: Path) -> Grid:
    try:
        with pq.ParquetFile(path) as file:
            rows, columns = file.metadata.num_rows, file.metadata.num_columns
            check_size(rows=rows, columns=columns)
            check_memory(32 * rows * columns, "reading it")
            table = file.read()
    except pa.ArrowException as error:
        raise DataError(f"is not a readable Parquet file ({error})") from None
    numbered = table.rename_columns([str(j) for j in range(table.num_columns)])
    cells = numbered.to_pandas(types_mapper=pd.ArrowDtype, ignore_metadata=True)
    cells = cells.set_axis(range(table.num_columns), axis=1).set_axis(range(1, rows + 1))
    return Grid(cells, names=table.column_names)
