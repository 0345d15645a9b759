"""Matching what users type to the names in their files."""

import re
from collections.abc import Iterable, Sequence
from difflib import get_close_matches

from kcagg.features.errors import DataError, listing, quote
from kcagg.features.spellings import tidy


def name_key(name: object) -> str:
    """Return what two spellings of a column's name share. NumPy starts a header with "# "."""
    return re.sub(r"^# |[\s_]+", "", tidy(str(name))).casefold()


def count_names(rows: Iterable[Iterable[object]], expected: Sequence[str]) -> list[int]:
    """Return how many of the expected names each row holds."""
    keys = set(map(name_key, expected))
    return [len(keys.intersection(map(name_key, row))) if keys else 0 for row in rows]


def match_name(name: object, names: Sequence[str]) -> str | None:
    """Return the column of that name, in whatever letter case; an exact match comes first."""
    if (exact := tidy(str(name))) in names:
        return exact
    found = [other for other in names if name_key(other) == name_key(name)]
    if len(found) > 1:
        raise DataError(f"{quote(name)} could be any of the columns {listing(found)}")
    return found[0] if found else None


def find_column(column: str | int, names: Sequence[str]) -> str:
    """Return the column with that name or, failing that, at that position (from 1)."""
    position = int(column) if str(column).isdecimal() else 0
    by_position = names[position - 1] if 1 <= position <= len(names) else None
    found = by_position if isinstance(column, int) else None
    if found := found or match_name(column, names) or by_position:
        return found
    close = get_close_matches(str(column), names, n=1)
    hint = f"did you mean {quote(close[0])}?" if close else f"it has {listing(names)}"
    raise DataError(f"has no column {quote(column)}; {hint}")
