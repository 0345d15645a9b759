"""Leaving out the rows of a table that sum up others."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd

from kcagg.features.columns import Cells
from kcagg.features.spellings import is_value, read_number, tidy
from kcagg.reading.parsing import parse_numbers
from kcagg.reading.structure import Table

_LABEL = re.compile(
    r"(?i)((grand |sub-?|overall )?total(s|e|es)?|sum(me|ma)?|gesamt|totaal|all|overall|итого|"
    r"всего|[合总總][計计]|합계|average|avg|mean|median|"
    r"min(imum)?|max(imum)?|count|st?d(ev)?)\b.{0,30}"
)
_SUM_LABEL = r"(?i)^ *(?:sub-?|grand )?totals?\b|\btotal:? *$"
_MOST_COLUMNS = 50  # A wider table is judged on its first and last columns.


@np.errstate(over="ignore", invalid="ignore")
def without_totals(table: Table) -> Table:
    """Return the table without its rows of totals.

    A label alone is no proof, since Total may be a firm. Without a label, only the sum of ten
    values, or a row of nothing but sums, is beyond coincidence.
    """
    names = [name for name in table.columns if name not in table.strays]
    names = list(dict.fromkeys(names[: _MOST_COLUMNS // 2] + names[-_MOST_COLUMNS // 2 :]))
    return _without_last_totals(_without_subtotals(table, names), names)


def _without_subtotals(table: Table, names: list[str]) -> Table:
    """Leave out labelled rows whose numbers are all sums of the rows above, below or around."""
    marked = pd.concat([table.select(table.tail)[:0], *map(_labelled_as_sums, table.blocks())])
    if marked.empty:
        return table
    values = np.column_stack([_numbers(marked[name]) for name in names])
    sums, rows = np.zeros((len(marked) + 1, len(names))), np.zeros(len(marked) + 1)
    for block in replace(table, subtotals=tuple(marked.index)).blocks():
        sections = marked.index.searchsorted(block.index)
        np.add.at(rows, sections, 1)
        for j in np.flatnonzero(~np.isnan(values).all(axis=0)):
            np.add.at(sums[:, j], sections, np.nan_to_num(_numbers(block[names[j]])))
    found = np.zeros(len(marked), bool)
    for total, count in [(sums[:-1], rows[:-1]), (sums[1:], rows[1:]), (sums.sum(0), rows.sum())]:
        found |= (np.isclose(values, total, rtol=0.01) | np.isnan(values)).all(axis=1) & (count > 1)
    if not (subtotals := tuple(marked.index[found & (np.abs(values) > 0).any(axis=1)])):
        return table
    note = f"left out row {', '.join(map(str, subtotals[:5]))}{' and more' * (len(subtotals) > 5)}"
    return replace(table, subtotals=subtotals, notes=[*table.notes, f"{note}: totals"])


def _labelled_as_sums(block: pd.DataFrame) -> pd.DataFrame:
    labels = [cells for _, cells in block.iloc[:, :3].items() if cells.dtype.kind in "OU"]
    marks = [cells.astype("str").str.contains(_SUM_LABEL).to_numpy() for cells in labels]
    return block[np.any(marks, axis=0)] if marks else block[:0]


def _without_last_totals(table: Table, names: list[str]) -> Table:
    """Leave out the last rows if they are totals, means and the like, with or without a label."""
    tail = table.select(table.tail)
    rows, labelled, misplaced = tail[names].astype("str").to_numpy(object, na_value=""), 0, False
    while labelled < len(rows) - 1:
        row = [tidy(cell) for cell in rows[-1 - labelled]]
        places = [j for j, cell in enumerate(row) if cell and not is_value(cell)][:1]
        if not (places and _LABEL.fullmatch(row[places[0]])):
            break
        labelled += 1
        misplaced |= all(map(is_value, map(tidy, rows[:-labelled, places[0]])))
    count = max(labelled, 1)
    if len(rows) <= count:
        return table
    ends = np.column_stack([_numbers(tail[name]) for name in names])
    last, sizes = ends[-count:], np.abs(np.nan_to_num(ends))
    if not (labelled or (sizes[-1] > 1.2 * sizes[:-1].max(axis=0)).any()):
        return table

    first = tail.index[-count]
    others = replace(table, last_row=first - 1)
    said = ~np.isnan(last).all(axis=0)
    sums, known, nonzero = np.zeros((3, len(names)))
    for block in others.blocks():
        for j in np.flatnonzero(said):
            values = _numbers(block[names[j]])
            sums[j] += np.nansum(values)
            known[j] += np.isfinite(values).sum()
            nonzero[j] += (np.abs(values) > 0).sum()
    is_sum = np.isclose(last, sums, rtol=0.01 if labelled else 1e-4).any(axis=0)
    if labelled:
        is_mean = np.isclose(last, sums / np.maximum(known, 1), rtol=0.01).any(axis=0)
        found = misplaced or not said.any() or (is_sum & (nonzero > 1)).any()
        found = found or 2 * (is_sum | is_mean).sum() > said.sum()
    else:
        only_sums = said.sum() > 1 and (is_sum & (nonzero > 2))[said].all()
        found = only_sums or (is_sum & (nonzero >= 10) & (sizes[-1] > 2 * sizes[-2])).any()
    if found:
        return replace(others, notes=[*table.notes, f"left out row {first} and below: totals"])
    doubt = [f"kept row {first}: it is labelled as a total, but is not one"] if labelled else []
    return replace(table, notes=table.notes + doubt)


def _numbers(column: pd.Series) -> np.ndarray:
    """Return the cells that look like numbers, and NaN for the others."""
    if column.dtype.kind in "iuf":
        return column.to_numpy(float, na_value=np.nan)
    if parsed := parse_numbers(column):
        return parsed[0]
    cells = Cells.of("", column, column.index, ())
    commas = any(re.search(r"\d,\d\d?(\D*)$|\.\d{3},", str(cell)) for cell in cells.values)
    numbers = [read_number(cell, "," if commas else ".") for cell in cells.values]
    return np.array([number[0] if number else np.nan for number in [*numbers, None]])[cells.codes]
