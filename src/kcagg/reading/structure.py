"""Finding the table in a grid: under titles and units, above notes, and beside stray cells."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np
import pandas as pd
import pyarrow as pa

from kcagg.features.errors import DataError, quote
from kcagg.features.spellings import is_placeholder, is_value, tidy
from kcagg.reading.column_names import count_names

TOP_ROWS = 100  # The dialect and the header are looked for in these, and the end in as many.
BLANK = " \t\u00a0,;\x1a"  # Saving a file again can leave stray separators in its cells.
_NOTE = re.compile(r"(?i)(sources?|notes?)\b.*:|[*†©]")


@dataclass(frozen=True)
class Grid:
    """Every cell of a file, in blocks of rows that are indexed by their number, from 1."""

    blocks: Callable[[], Iterable[pd.DataFrame]]
    names: list[str] | None = None  # where the format stores them apart from the cells
    separator: str | None = None  # of a text file
    notes: list[str] = field(default_factory=list)  # choices that the user may want to check
    code_page: str | None = None  # of a text file that is not in Unicode
    stored_as: pa.Schema | None = None  # of a Parquet file


@dataclass(frozen=True)
class Table:
    """Where the data lies in a grid."""

    grid: Grid
    columns: dict[str, int]  # each column's place in the grid, under a tidy and distinct name
    header: list[str] | None  # as written, for each column of the grid
    strays: list[str]  # the columns that hold only a few remarks beside the table
    first_row: int
    last_row: int
    tail: pd.DataFrame  # the grid's last rows
    fields: range | None  # how many fields a text file's row may have
    notes: list[str]
    subtotals: tuple[int, ...] = ()  # rows to leave out, between the first and the last

    def blocks(self) -> Iterator[pd.DataFrame]:
        """Yield the data rows as written, under the columns' names."""
        for block in self.grid.blocks():
            if len(cells := self.select(block)):
                yield cells

    def select(self, block: pd.DataFrame) -> pd.DataFrame:
        """Return the data rows and columns in a block of the grid."""
        block = block.loc[self.first_row : self.last_row]
        if self.subtotals:
            block = block[~block.index.isin(self.subtotals)]
        if self.grid.names is None:
            places = [j for name, j in self.columns.items() if name not in self.strays]
            block = _filled_rows(block, places)
        if self.grid.names is None and self.header is not None:
            block = _without_header(block, self.header, places)
        if self.fields is not None:
            _check_fields(block, self.fields)
        cells = block.reindex(columns=list(self.columns.values()))
        return cells.set_axis(list(self.columns), axis=1)


def find_table(grid: Grid, expected: Sequence[str], missing: Sequence[str]) -> Table:
    """Return the table in a grid. A row with some of the `expected` names is its header."""
    notes, header, first_row, named = list(grid.notes), grid.names, 1, 0
    if header is None:
        top = _top_rows(grid)
        header_row, first_row = _find_header(top, expected, missing)
        if above := [str(row) for row in top.index if row < first_row and row != header_row]:
            notes.append(f"skipped row {', '.join(above)}: a title, notes or units")
        if header_row is not None:
            header = ["" if pd.isna(name) else str(name) for name in top.loc[header_row]]
            named = top.loc[header_row].count()

    tail, filled, count = pd.DataFrame(), Counter[int](), 0
    for block in grid.blocks():
        block = block if grid.names else _filled_rows(block.loc[first_row:])
        tail = block.tail(TOP_ROWS) if tail.empty else pd.concat([tail, block.tail(TOP_ROWS)])
        tail, count = tail.tail(TOP_ROWS), count + len(block)
        unnamed = [not name.strip(BLANK) for name in header or []] + [True]
        for j in block.columns[unnamed.index(True) :]:
            filled[j] += len(block) - _is_blank(block[j]).sum()
    if tail.empty:
        raise DataError("has a header but no rows of data")
    if header is None:
        notes.append("found no header, so its columns are named by position")

    width, fields = tail.shape[1], None
    if grid.separator:
        lengths = tail.count(axis=1)
        if header and grid.separator in " \t" and _has_row_names(tail, lengths, named):
            header, named, filled[0] = ["", *header[:-1]], named + 1, count
        ends = [j + 1 for j, name in enumerate(header or []) if name.strip(BLANK)]
        least = max(ends, default=1) if header else lengths.mode().max()
        width = max(least, named)
        fields = range(least, width + 1)
    written = (header or []) + [""] * width
    columns, strays = _name_columns(written[:width], header is not None, filled, count)
    last_row = tail.index[-1]
    if grid.names is None and (note := _first_footnote(tail, len(columns), fields)):
        notes.append(f"skipped row {note} and below: notes under the table")
        last_row = note - 1
    return Table(grid, columns, header, strays, first_row, last_row, tail, fields, notes)


def is_empty(cells: pd.Series) -> bool:
    """Return whether nothing is written in a column."""
    return bool(_is_blank(cells).all())


def _is_blank(cells: pd.Series) -> np.ndarray:
    return (cells.isna() | (cells.astype("str").str.strip(BLANK) == "")).to_numpy()


def _top_rows(grid: Grid) -> pd.DataFrame:
    parts = []
    for block in grid.blocks():
        parts.append(_filled_rows(block).head(TOP_ROWS))
        if sum(map(len, parts)) >= TOP_ROWS:
            break
    if not any(map(len, parts)):
        raise DataError("is empty")
    top = pd.concat(parts)
    return top.head(min(TOP_ROWS, 20 + 5000 // top.shape[1]))  # Long rows need fewer.


def _filled_rows(block: pd.DataFrame, places: Iterable[int] | None = None) -> pd.DataFrame:
    blank = np.arange(len(block))
    for j in block.columns if places is None else block.columns.intersection(places):
        if not len(blank := blank[_is_blank(block[j].iloc[blank])]):
            return block
    return block.drop(index=block.index[blank])


def _without_header(block: pd.DataFrame, header: list[str], places: list[int]) -> pd.DataFrame:
    """Leave out the copies of the header, which joining several files leaves among the rows."""
    named = [j for j in places[:20] if j < len(header) and j in block and not is_value(header[j])]
    copies = block if len(named) > 1 else block[:0]
    for j in named:
        if len(copies):
            copies = copies[copies[j] == header[j]]
    return block.drop(index=copies.index) if len(copies) else block


def _find_header(
    top: pd.DataFrame, expected: Sequence[str], missing: Sequence[str]
) -> tuple[int | None, int]:
    """Return the numbers of the header's row, if there is one, and of the first data row."""
    text = np.frompyfunc(tidy, 1, 1)(top.astype("str").to_numpy(object, na_value=""))

    def where(test: Callable[[str], object]) -> np.ndarray:
        return np.asarray(np.frompyfunc(test, 1, 1)(text), bool)

    filled, values = where(lambda cell: cell.strip(BLANK)), where(is_value)
    said = filled & ~where(lambda cell: is_placeholder(cell) or cell in missing)
    words = said & ~values

    # Titles and export details are narrower than the table, and a saved index has no name.
    counts = filled.sum(axis=1)
    usual = np.median(counts[len(counts) // 2 :])
    wide = (2 * counts > usual) | (~filled[:, 0] & (counts == usual - 1))
    # A row of labels has words, and no values, in the columns where most rows have values.
    valued = values.any(axis=0) & (values.sum(axis=0) >= words.sum(axis=0) - 1)
    valued &= (4 * filled.sum(axis=0) >= len(top)) | (4 * counts.sum() < filled.size)
    labels = words[:, valued].any(axis=1) & ~values[:, valued].any(axis=1)

    scores = np.array(count_names(text, expected)) * wide
    start = int(np.argmax(scores if scores.any() else wide))
    if not scores.any():
        numbered = text[start, filled[start]].tolist()
        by_pandas = len(numbered) > 2 and numbered == [str(j) for j in range(len(numbered))]
        below = valued & values[start + 1 :].any(axis=0) & ~words[start + 1 :].any(axis=0)
        if not (labels[start] or by_pandas or words[start, below].any()):
            # Sparse data rows are narrow too, but unlike titles they hold values in their place.
            while start and values[start - 1, valued].any() and not words[start - 1, valued].any():
                start -= 1
            return None, top.index[start]
    first = start + 1
    if first < len(top) - 1 and labels[first]:
        bracketed = any(cell.startswith(("(", "[")) for cell in text[first])
        recurs = (text[first + 1 :] == text[first]).any(axis=0)[words[first]].any()
        # These tell units from a data row with a typo, or with markers of missing values.
        sparse = 2 * said[first].sum() <= usual
        if not recurs and (words[first, valued].sum() > 1 or bracketed or sparse):
            first += 1
    return top.index[start], top.index[first - 1] + 1


def _has_row_names(cells: pd.DataFrame, lengths: pd.Series, names: int) -> bool:
    """Return whether each row opens with a name that the header skips, as R writes them."""
    one_more = names > 1 and (lengths == names + 1).all()
    return bool(one_more and cells[0].is_unique and not is_empty(cells[names]))


def _name_columns(
    written: list[str], has_header: bool, filled: Counter[int], rows: int
) -> tuple[dict[str, int], list[str]]:
    """Return the place of each column by its name, and the names of those that hold stray cells.

    Those have few cells, and either no name or an empty column between them and the table.
    """
    columns: dict[str, int] = {}
    strays, set_off = [], False
    for j, name in enumerate(written):
        name = tidy(name) if name.strip(BLANK) else ""
        if not (name or filled[j]):
            set_off = bool(columns)
            if has_header:
                continue
        few = j in filled and 2 * filled[j] < rows and filled[j] <= max(10, rows / 10)
        is_stray = few and (set_off or (has_header and not name))
        if not name or (is_stray and name in columns):
            # pandas gives this name to a saved row index, and the rule for column types knows it.
            name = "Unnamed: 0" if has_header and j == 0 else f"column {len(columns) + 1}"
        if name in columns:
            count = [tidy(other) for other in written].count(name)
            raise DataError(f"has {max(count, 2)} columns named {quote(name)}; rename them")
        columns[name] = j
        strays += [name] if is_stray else []
    return columns, strays


def _first_footnote(tail: pd.DataFrame, width: int, fields: range | None) -> int | None:
    """Return the first of the last rows that each hold only a remark."""
    found = None
    cells = tail.to_numpy(object, na_value=None)
    for i in range(len(tail) - 1, -1 if fields else 0, -1) if width > 1 else ():
        said = [(j, cell) for j, cell in enumerate(cells[i]) if str(cell or "").strip(BLANK)]
        if len(said) != 1 or not isinstance(text := said[0][1], str) or is_value(tidy(text)):
            break
        # A lone word could also be a row with one category and many missing values.
        above = [tidy(str(cell)) for cell in cells[:i, said[0][0]] if cell]
        is_short = fields is not None and sum(cell is not None for cell in cells[i]) < fields.start
        is_sure = (
            is_short or 2 * sum(map(is_value, above)) > len(above) and not is_placeholder(text)
        )
        if is_sure or _NOTE.match(text) or (i and tail.index[i] > tail.index[i - 1] + 1):
            found = tail.index[i]
    return found


def _check_fields(block: pd.DataFrame, fields: range) -> None:
    """Refuse rows whose fields would land in the wrong columns."""
    last = fields.start - 1
    faulty = block[last].isna().to_numpy() if last in block else np.ones(len(block), bool)
    for j in block.columns[fields.stop - 1 :]:
        faulty = faulty | ~_is_blank(block[j])
    if faulty.any():
        row = block.index[faulty][0]
        raise DataError(
            f"row {row} has {block.loc[row].count()} fields where {fields.start} are expected; "
            "look for a lost value, or a separator inside a value that is not in quotes"
        )
