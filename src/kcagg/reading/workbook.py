"""Excel and OpenDocument workbooks as grids, whose cells keep their types."""

import re
import zipfile
from collections.abc import Iterator, Sequence
from io import BytesIO
from typing import TYPE_CHECKING

import pandas as pd

from kcagg.features.errors import DataError, listing, quote, require
from kcagg.reading import limits
from kcagg.reading.column_names import count_names
from kcagg.reading.source import Source
from kcagg.reading.structure import TOP_ROWS, Grid

if TYPE_CHECKING:
    from python_calamine import CalamineSheet, CalamineWorkbook

SUFFIXES = {".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"}
MOST_EMPTY_CELLS = 10**7  # in the rectangle around a sheet's cells, if that is almost all empty

_FILLED_CELL = re.compile(rb'[<:]c [^>]*?\br="([A-Z]+)(\d+)"[^>]*(?<!/)>(?!</)')
_SHARED_CELL = re.compile(rb't="s"[^>]*>\s*<(?:\w+:)?v>(\d+)<')
_REPEATS = re.compile(rb'[^>]*-repeated="(\d+)"')
_SHARED_TEXT = re.compile(rb"<(?:\w+:)?si[ />]")


def read_workbook(source: Source, sheet: str | None, expected: Sequence[str]) -> Grid:
    """Return a sheet's grid. By default it is the one that has the `expected` column names."""
    calamine = require("python_calamine")
    with source.open() as file:
        content = BytesIO(file.read(max(limits.SMALL_BYTES, 2 * source.stored)))
        if zipfile.is_zipfile(content):
            _check_contents(zipfile.ZipFile(content), source)
    content.seek(0)
    try:
        with calamine.CalamineWorkbook.from_filelike(content) as book:
            sheet = _choose_sheet(book, sheet, expected)
            rows = dict(_filled_rows(book.get_sheet_by_name(sheet, load_merged_cells=False)))
            notes = [f"read the sheet {quote(sheet)}"] if len(book.sheet_names) > 1 else []
    except calamine.CalamineError as error:
        raise DataError(f"is not a readable workbook ({error})") from None
    cells = pd.DataFrame(list(rows.values()), list(rows), dtype=object)
    return Grid(lambda: [cells], notes=notes)


def _filled_rows(page: "CalamineSheet") -> Iterator[tuple[int, list[object]]]:
    rows = page.iter_rows(preserve_errors=True, empty_as_none=True) if page.start else []
    for number, row in enumerate(rows, 1):
        if row.count(None) < len(row):
            # A workbook stores 12 as 12.0. As a name, a code or a category it must stay "12".
            cells = (
                int(c) if type(c) is float and c % 1 == 0 and abs(c) < 1e16 else c for c in row
            )
            # An error such as #N/A is the only cell with a `value`, which is its text.
            yield number, [getattr(cell, "value", cell) for cell in cells]


def _choose_sheet(book: "CalamineWorkbook", sheet: str | None, expected: Sequence[str]) -> str:
    """Return the sheet asked for, or else the only one that has the expected columns."""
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


def _check_contents(archive: zipfile.ZipFile, source: Source) -> None:
    """Refuse a workbook that would take far more memory than its size suggests.

    calamine fills the whole rectangle around a sheet's cells, and copies a text for every cell
    that shares it. It cannot be stopped once it has begun, so both are measured here first.
    """
    size = sum(member.file_size for member in archive.infolist())
    source.check_size(size, whole=True)
    is_ods = "content.xml" in archive.namelist()
    for rows, columns, filled, copied in (_ods_extents if is_ods else _xlsx_extents)(archive):
        source.check_size(size := size + copied, whole=True)
        if rows * columns > max(MOST_EMPTY_CELLS, 20 * filled):
            raise DataError(
                f"has a sheet that reaches row {rows:,} and column {columns:,} with only "
                f"{filled:,} cells; delete the stray cells far from the table"
            )


def _xlsx_extents(archive: zipfile.ZipFile) -> Iterator[tuple[int, int, int, int]]:
    """Yield each sheet's last row and column, its filled cells, and the bytes that are copied."""
    names = archive.namelist()
    texts = b"".join(archive.read(name) for name in names if name.endswith("sharedStrings.xml"))
    lengths = dict(enumerate(map(len, _SHARED_TEXT.split(texts)[1:])))
    for name in filter(re.compile(r"xl/worksheets/[^/]+\.xml").fullmatch, names):
        rows, columns, filled, copied = 0, {b"A"}, 0, 0
        with archive.open(name) as file:
            while block := file.read(2**22):
                if cells := _FILLED_CELL.findall(block):
                    filled, rows = filled + len(cells), max(rows, int(cells[-1][1]))
                    columns.update(letters for letters, _ in cells)
                copied += sum(lengths.get(int(text), 0) for text in _SHARED_CELL.findall(block))
        last = max(columns, key=lambda letters: (len(letters), letters))
        yield rows, sum((code - 64) * 26**j for j, code in enumerate(last[::-1])), filled, copied


def _ods_extents(archive: zipfile.ZipFile) -> Iterator[tuple[int, int, int, int]]:
    """Do the same for OpenDocument, whose rows and cells say how often they are repeated."""

    def repeats(element: bytes) -> int:
        return int(count[1]) if (count := _REPEATS.match(element)) else 1

    for sheet in archive.read("content.xml").split(b"<table:table ")[1:]:
        rows = columns = filled = copied = down = 0
        for row in re.split(rb"<table:table-row(?=[ />])", sheet)[1:]:
            down, across = down + repeats(row), 0
            for cell in re.split(rb"<table:(?:covered-)?table-cell", row)[1:]:
                across, count = across + repeats(cell), repeats(row) * repeats(cell)
                if b"office:value-type" in cell:
                    rows, columns, filled = down, max(columns, across), filled + count
                    copied += (count - 1) * len(cell)
        yield rows, columns, filled, copied
