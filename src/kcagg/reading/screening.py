"""Rows and columns that are not data, and values that deserve a second look."""

import re
from collections.abc import Collection, Iterator

import numpy as np
import pandas as pd

from kcagg.features.errors import listing, quote
from kcagg.reading import spellings
from kcagg.reading.cells import as_text, clean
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
    """Leave out the last rows if they sum up the others.

    Their target is then the others' sum or mean. Without a label that says so, only a sum of ten
    or more values is beyond coincidence.
    """
    labelled = 0
    while labelled < len(cells) - 2 and _is_summary_label(cells.iloc[-1 - labelled]):
        labelled += 1
    values, count = clean(cells[target]), max(labelled, 1)
    if values.dtype != float:
        text = values.astype("str")
        values = spellings.read_numbers(text, "," if text.str.contains(r",\d\d?$").any() else ".")
    last, others = values.iloc[-count:].dropna(), values.iloc[:-count].dropna()
    if labelled:
        summaries = np.isclose(last.to_numpy()[:, None], [others.sum(), others.mean()], rtol=0.01)
        found = summaries.any(axis=1).all()
    else:
        large = np.count_nonzero(others) >= 10 and last.abs().max() > 2 * others.abs().max()
        found = large and np.isclose(last, others.sum(), rtol=1e-4).all()
    if found:
        notes.append(f"left out row {cells.index[-count]} and below: totals of the others")
    elif labelled:
        notes.append(f"kept row {cells.index[-count]}: it is labelled as a total, but is not one")
    return cells.iloc[:-count] if found else cells


def _is_summary_label(row: pd.Series) -> bool:
    return bool(as_text(pd.Series(row.to_numpy())).dropna().head(1).str.fullmatch(SUMMARY).any())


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
        if distinct.str.fullmatch(rf"{spellings.QUANTITY}|\d.*|\W*\d[\d\W]*").any():
            yield f"column {quote(name)} is read as categories, such as {listing(distinct[:3])}"
