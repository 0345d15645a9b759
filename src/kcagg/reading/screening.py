"""Rows and columns that are not data, and values that deserve a second look."""

import re
from collections.abc import Collection, Iterator

import numpy as np
import pandas as pd

from kcagg.reading import spellings
from kcagg.reading.columns import as_text
from kcagg.reading.errors import listing, quote
from kcagg.reading.layout import Table

UNNAMED = r"|unnamed: ?0|__index_level_0__|rownames|\.\.\.1"
COUNTER = r"index|id|row|no\.?|nr\.?|#"
SUMMARY = r"(?i)(?:grand )?totals?:?|sum:?|average:?|mean:?"
SENTINELS = [-99, -200, -999, -9999, 999, 9999, 99999]


def saved_index(table: Table) -> str | None:
    """The column, if any, that only numbers or names the rows."""
    for name, written in zip(table.cells, table.header or [], strict=False):
        first = name == table.cells.columns[0]
        if re.fullmatch(UNNAMED, written.strip().lower()) and (first or written.strip()):
            text = as_text(table.cells[name]).dropna()
            measured = text.str.fullmatch(rf"{spellings.QUANTITY}|{spellings.DATE}").all()
            if text.str.isdecimal().all() or (text.is_unique and not measured):
                return name
        elif first and re.fullmatch(COUNTER, written.strip().lower()):
            text = as_text(table.cells[name]).dropna()
            if text.str.fullmatch(r"\d{1,9}").all() and len(text) > 2:
                steps = np.diff(spellings.to_floats(text), prepend=0)
                if steps[0] <= 1 and (steps[1:] == 1).all():
                    return name
    return None


def without_totals(cells: pd.DataFrame, target: str, notes: list[str]) -> pd.DataFrame:
    """Leave out last rows that sum up the others.

    Such a row is labelled as one, or its target is the sum of ten or more others.
    """
    while len(cells) > 2:
        last = as_text(pd.Series(cells.iloc[-1].to_numpy())).set_axis(cells.columns).dropna()
        label = last.head(1)[last.head(1).str.fullmatch(SUMMARY)]
        labelled = any((as_text(cells[c]) == word).sum() == 1 for c, word in label.items())
        if not (labelled or _ends_in_sum(cells[target])):
            break
        notes.append(f"left out row {cells.index[-1]}: a total or mean of the others")
        cells = cells.iloc[:-1]
    return cells


def _ends_in_sum(cells: pd.Series) -> bool:
    text = as_text(cells)
    mark: spellings.DecimalMark = "," if text.str.contains(r",\d\d?$").any() else "."
    values = spellings.read_numbers(text, mark)
    last, others = values.iloc[-1], values.iloc[:-1].dropna()
    return bool(
        np.count_nonzero(others) >= 10
        and abs(last) > 2 * others.abs().max()
        and np.isclose(last, others.sum(), rtol=1e-4)
    )


def doubts(frame: pd.DataFrame, categorical: Collection[str]) -> Iterator[str]:
    """What was read as written, but may not be what the user meant."""
    numbers = frame.select_dtypes(float)
    low, high = numbers.min(), numbers.max()
    for value in SENTINELS:
        suspects = numbers.loc[:, (low if value < 0 else high) == value]
        if len(names := suspects.columns[(suspects == value).sum() > 1]):
            yield f"{value} recurs in {listing(names, 3)}; if it marks a gap, list it as missing"
    for name in frame.select_dtypes("str").columns.difference(list(categorical), sort=False):
        distinct = frame[name].dropna().drop_duplicates()
        if distinct.str.fullmatch(rf"{spellings.QUANTITY}|[\d\W]*\d[\d\W]*").any():
            yield f"column {quote(name)} is read as categories, such as {listing(distinct[:3])}"
