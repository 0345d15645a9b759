"""The scores of several datasets as one table."""

from collections.abc import Mapping

import pandas as pd

from kcagg.study.markup import spreadsheet_text
from kcagg.study.store import read_json, write_text

COLUMNS = ["dataset", "replicate", "method", "rmse", "bandwidth", "seconds"]


def read_scores(files: Mapping[str, str]) -> pd.DataFrame:
    """Read the score file of each named dataset into the columns of ``scores.csv``."""
    rows = [{"dataset": name} | row for name, path in files.items() for row in read_json(path)]
    return pd.DataFrame(rows, columns=COLUMNS)


def write_csv(table: pd.DataFrame, path: str) -> None:
    """Write a table in which no name can become a spreadsheet's formula."""
    safe = table.map(lambda cell: spreadsheet_text(cell) if isinstance(cell, str) else cell)
    write_text(path, safe.to_csv(index=False, lineterminator="\n"))
