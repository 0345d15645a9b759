"""Rows to predict, read as the training rows were."""

from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from kcagg.features.errors import DataError, blaming, listing, quote
from kcagg.reading.categories import respell
from kcagg.reading.cells import as_text, clean
from kcagg.reading.columns import kind_of, read_columns
from kcagg.reading.dataset import Dataset, require_predictions
from kcagg.reading.formats import read_grid
from kcagg.reading.layout import Table, filled_width, find_table
from kcagg.reading.names import match_name


@dataclass(frozen=True)
class NewRows:
    """Every row of a file: as features like the training rows', and as the user wrote it."""

    path: Path
    features: pd.DataFrame
    written: pd.DataFrame
    separator: str | None
    decimal: str | None
    notes: list[str]


def read_new_rows(path: str | Path, like: Dataset, sheet: str | None = None) -> NewRows:
    """Read rows to predict. They need `like`'s features, in any order, and not its target."""
    schema, wanted = like.schema, list(like.features)
    expected = schema.names if schema.has_header else []
    with blaming(path):
        table = find_table(read_grid(Path(path), sheet, expected), expected, schema.missing)
        sources = _by_name(table, like) if schema.has_header else _by_position(table, like)
        kinds = {name: kind_of(like.features[name]) for name in wanted}
        columns = {
            name: (as_text if kind == "text" else clean)(table.cells[sources[name]], schema.missing)
            for name, kind in kinds.items()
        }
        features, conventions = read_columns(
            columns, kinds, schema.conventions, schema.missing, table.separator
        )
        if schema.predictions:
            require_predictions(features)
    notes = list(table.notes)
    for name in features.select_dtypes("str"):
        known = like.features[name].dropna().drop_duplicates()
        features[name] = respell(features[name], known)
        if len(unseen := features[name][~features[name].isin(known)].dropna().unique()):
            notes.append(f"column {quote(name)} has {listing(unseen, 3)}, unseen in training")
    return NewRows(
        Path(path),
        features.reset_index(drop=True),
        table.cells.set_axis(table.header or table.cells.columns, axis=1),
        table.separator,
        conventions.decimal,
        [f"{path}: {note}" for note in notes],
    )


def _by_name(table: Table, like: Dataset) -> dict[str, str]:
    if table.header is None:
        raise DataError(f"has no header; it needs the columns {listing(like.features)}")
    # `t` may stand for `T`, unless the training file has both.
    spare = [name for name in table.cells if name not in like.schema.names]
    found = {n: n if n in table.cells else match_name(n, spare) for n in like.features}
    if lacking := [name for name, source in found.items() if source is None]:
        raise DataError(f"lacks {listing(lacking)}; add, or drop from the training columns")
    return {name: str(source) for name, source in found.items()}


def _by_position(table: Table, like: Dataset) -> dict[str, str]:
    names, target = like.schema.names, like.schema.target
    others = [name for name in names if name != target]
    count, filled = table.cells.shape[1], filled_width(table.cells)
    if filled == len(others) < count and target != names[-1]:
        raise DataError(
            "has no header and ends in an empty column, so it may or may not hold the target; "
            "write NA for missing values, or remove the separator that ends each row"
        )
    if count < len(others) or filled > len(names):
        raise DataError(
            f"has {count} columns; the training file has no header, so this one needs the same "
            f"{len(names)}, or {len(others)} without the target"
        )
    return dict(zip(others if count == len(others) else names, table.cells, strict=False))
