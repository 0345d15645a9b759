"""Text, Excel and Parquet files as grids of cells, exactly as written."""

import zipfile
from collections.abc import Sequence
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
from python_calamine import CalamineError, CalamineWorkbook

from kcagg.features.errors import DataError, listing, quote
from kcagg.reading.delimited import read_delimited
from kcagg.reading.grid import TOP_ROWS, Grid
from kcagg.reading.limits import check_memory, check_size
from kcagg.reading.names import count_names

WORKBOOKS = {".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"}
PARQUET = {".parquet", ".pq"}

# Peak memory while reading, as a multiple of the file's uncompressed size.
MEMORY_PER_BYTE = 8


def read_grid(path: Path, sheet: str | None, expected: Sequence[str]) -> Grid:
    """Read a file by its extension. The `expected` column names help to find the table."""
    _check_bytes(path.stat().st_size)
    if path.suffix.lower() in WORKBOOKS:
        return _read_workbook(path, sheet, expected)
    if sheet is not None:
        raise DataError(f"is not a workbook, so it has no sheet {quote(sheet)}")
    return _read_parquet(path) if path.suffix.lower() in PARQUET else read_delimited(path, expected)


def _check_bytes(size: int) -> None:
    check_size(size=size)
    check_memory(MEMORY_PER_BYTE * size, "reading it")


def _read_workbook(path: Path, sheet: str | None, expected: Sequence[str]) -> Grid:
    if zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as archive:
            _check_bytes(sum(member.file_size for member in archive.infolist()))
    try:
        with CalamineWorkbook.from_path(path) as book:
            sheet = _choose_sheet(book, sheet, expected)
            page = book.get_sheet_by_name(sheet, load_merged_cells=False)
            rows = page.to_python()
            note = f"read the sheet {quote(sheet)}" if len(book.sheet_names) > 1 else None
    except CalamineError as error:
        raise DataError(f"is not a readable workbook ({error})") from None
    first = (page.start or (0, 0))[0] + 1
    # A workbook stores 12 as 12.0; as a name, a code or a category it must stay "12".
    rows = [[int(c) if isinstance(c, float) and c.is_integer() else c for c in r] for r in rows]
    return Grid(pd.DataFrame(rows, range(first, first + len(rows)), dtype=object), note=note)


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
    tops = {
        name: book.get_sheet_by_name(name, load_merged_cells=False).to_python(nrows=TOP_ROWS)
        for name in names
    }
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
