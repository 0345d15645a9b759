"""Finding the table in a grid: under titles and units, among empty rows and columns."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from kcagg.features.errors import DataError, quote
from kcagg.reading import spellings
from kcagg.reading.cells import PLACEHOLDERS, as_text
from kcagg.reading.grid import TOP_ROWS, Grid
from kcagg.reading.limits import check_size
from kcagg.reading.names import count_names, tidy

BLANK = " \t\u00a0,;\x1a"  # a re-save can leave stray separators in cells
VALUE = rf"{spellings.QUANTITY}|{spellings.CLOCK}|{spellings.DATE}|{spellings.YEAR_LAST}.*"


@dataclass(frozen=True)
class Table:
    """The data rows as written, under tidy and distinct names, indexed by row number."""

    cells: pd.DataFrame
    header: list[str] | None  # as written; None if the file has none
    separator: str | None
    notes: list[str]


def find_table(grid: Grid, expected: Sequence[str], missing: Sequence[str]) -> Table:
    """The table in a grid. A row with some of the `expected` names is taken as its header."""
    cells, notes = grid.cells, [grid.note] if grid.note else []
    if grid.names is not None:
        return Table(*_named(cells, grid.names), None, notes)
    cells = cells.drop(index=_blank_rows(cells))
    if cells.empty:
        raise DataError("is empty")
    check_size(rows=len(cells) - TOP_ROWS, columns=cells.shape[1])
    top = cells.head(min(TOP_ROWS, 20 + 5000 // cells.shape[1]))  # fewer rows where they are long
    header_row, first_row = _find_header(top, expected, missing)
    if skipped := [str(row) for row in cells.index[cells.index < first_row] if row != header_row]:
        notes.append(f"skipped row {', '.join(skipped)}: a title, notes or units")
    header = None if header_row is None else [str(cell) for cell in cells.loc[header_row]]
    cells = cells.loc[first_row:]
    if grid.lengths is not None and not cells.empty:
        lengths, names = grid.lengths[cells.index], grid.lengths.get(header_row, 0)
        if (
            header is not None
            and grid.separator in (" ", "\t")
            and _has_row_names(cells, lengths, names)
        ):
            header, names = ["", *header[:-1]], names + 1
        cells = _regular_rows(cells, lengths, header, names, notes)
    if header is None:
        notes.append("found no header, so its columns are named by position")
    return Table(*_named(cells, header), grid.separator, notes)


def filled_width(cells: pd.DataFrame) -> int:
    """How many columns there are, up to the last that is not empty."""
    width = cells.shape[1]
    while width > 1 and _is_blank(cells.iloc[:, width - 1]).all():
        width -= 1
    return width


def _is_blank(cells: pd.Series) -> pd.Series:
    return cells.astype("str").str.strip(BLANK) == ""


def _blank_rows(cells: pd.DataFrame) -> pd.Index:
    rows = cells.index
    for column in cells:
        if not rows.empty:
            rows = rows[_is_blank(cells[column].loc[rows])]
    return rows


def _find_header(
    top: pd.DataFrame, expected: Sequence[str], missing: Sequence[str]
) -> tuple[int | None, int]:
    """The numbers of the header's row, if there is one, and of the first data row."""
    flat = pd.Series(top.to_numpy().ravel())
    text = as_text(flat, missing)
    filled = ~_is_blank(flat).to_numpy().reshape(top.shape)
    values = text.str.fullmatch(VALUE).to_numpy().reshape(top.shape)
    said = (text.notna() & ~text.str.lower().isin(PLACEHOLDERS)).to_numpy().reshape(top.shape)
    words = filled & said & ~values

    # Titles and export details are narrower than the table; a saved index has no name.
    counts = filled.sum(axis=1)
    usual = np.median(counts[len(counts) // 2 :])
    wide = (2 * counts > usual) | (~filled[:, 0] & (counts == usual - 1))
    # A row of labels has words, and no values, in the columns where most rows have values.
    valued = values.any(axis=0) & (values.sum(axis=0) >= words.sum(axis=0) - 1)
    labels = words[:, valued].any(axis=1) & ~values[:, valued].any(axis=1)

    scores = np.array(count_names(top.to_numpy(), expected)) * wide
    start = int(np.argmax(scores if scores.any() else wide))
    if not scores.any():
        numbered = [str(cell) for cell in top.iloc[start][filled[start]]]
        by_pandas = len(numbered) > 2 and numbered == [str(j) for j in range(len(numbered))]
        below = values[start + 1 :].any(axis=0) & ~words[start + 1 :].any(axis=0)
        if not (labels[start] or by_pandas or words[start, below].any()):
            # Sparse data rows are narrow too, but unlike titles they hold values in their place.
            while start and values[start - 1, valued].any() and not words[start - 1, valued].any():
                start -= 1
            return None, top.index[start]
    first = start + 1
    if first < len(top) - 1 and labels[first]:
        bracketed = top.iloc[first].astype("str").str.match(r"[(\[]").any()
        recurs = (top.iloc[first + 1 :] == top.iloc[first]).any().to_numpy()[words[first]].any()
        # Units, as opposed to a data row with a typo or with markers of missing values.
        sparse = 2 * said[first].sum() <= usual
        if not recurs and (words[first, valued].sum() > 1 or bracketed or sparse):
            first += 1
    return top.index[start], top.index[first - 1] + 1


def _has_row_names(cells: pd.DataFrame, lengths: pd.Series, names: int) -> bool:
    """Whether each row opens with a name that the header skips, as from R's `write.table`."""
    return bool(
        names > 1
        and (lengths == names + 1).all()
        and cells[0].is_unique
        and not _is_blank(cells[names]).all()
    )


def _regular_rows(
    cells: pd.DataFrame, lengths: pd.Series, header: list[str] | None, names: int, notes: list[str]
) -> pd.DataFrame:
    """Leave out footnotes, and refuse rows whose fields would land in the wrong columns."""
    if header is None:
        least = most = lengths.mode().max()
    else:
        least = max(j + 1 for j, name in enumerate(header) if j == 0 or name.strip(BLANK))
        most = max(least, names)
    lone = ((lengths == 1) & (least > 1) & ~cells[0].str.fullmatch(VALUE))[::-1].cummin()[::-1]
    if lone.any():
        notes.append(f"skipped row {lone.idxmax()} and below: notes under the table")
        cells, lengths = cells[~lone], lengths[~lone]
    faulty = lengths < least
    for column in cells.columns[most:]:
        faulty |= ~_is_blank(cells[column])
    if faulty.any():
        row = faulty.idxmax()
        raise DataError(
            f"row {row} has {lengths[row]} fields where {least} are expected; "
            "look for a lost value, or a separator inside a value that is not in quotes"
        )
    return cells.iloc[:, :most]


def _named(cells: pd.DataFrame, header: list[str] | None) -> tuple[pd.DataFrame, list[str] | None]:
    if cells.empty:
        raise DataError("has a header but no rows of data")
    if header is not None:
        kept = [j for j in cells if header[j].strip(BLANK) or not _is_blank(cells[j]).all()]
        cells, header = cells[kept], [header[j] for j in kept]
    written = header or [""] * cells.shape[1]
    names = [
        tidy(name) if name.strip(BLANK) else f"column {j}" for j, name in enumerate(written, 1)
    ]
    name, count = Counter(names).most_common(1)[0]
    if count > 1:
        raise DataError(f"has {count} columns named {quote(name)}; rename them")
    return cells.set_axis(names, axis=1), header
