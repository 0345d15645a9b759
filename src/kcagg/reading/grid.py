"""What every file format is read into."""

from dataclasses import dataclass

import pandas as pd

TOP_ROWS = 100  # the dialect and the header are looked for in these


@dataclass(frozen=True)
class Grid:
    """Every cell of a file. Rows are indexed by their line or row number, from 1."""

    cells: pd.DataFrame
    names: list[str] | None = None  # where the format stores them apart from the cells
    separator: str | None = None  # text files only
    lengths: pd.Series | None = None  # text files only: how many fields each row has
    note: str | None = None  # a choice that the user may want to check
