"""Writing the user's rows back, with columns added."""

import re
from pathlib import Path
from typing import IO

import pandas as pd

from kcagg.reading import DataError, spellings
from kcagg.reading.new_rows import NewRows
from kcagg.study.markup import spreadsheet_text
from kcagg.study.store import writing

FORMATS = [".csv", ".tsv", ".txt", ".xlsx", ".parquet"]
SHEET_ROWS, SHEET_COLUMNS, CELL_CHARACTERS = 2**20, 2**14, 2**15 - 1

# Cells that may start with a sign, and yet are no formula.
HARMLESS = rf"\s*(?:{spellings.QUANTITY}|[=+@-]+)\s*"
# Numbers that a spreadsheet stores without loss: no leading zero, and 15 digits at most.
PLAIN_NUMBER = r"-?(?:0|[1-9]\d{0,14})(?:\.\d+)?"


def check_fits(rows: pd.DataFrame, path: Path) -> None:
    """Refuse rows that the format would cut short."""
    if path.suffix.lower() == ".parquet" and rows.columns.has_duplicates:
        raise DataError("Parquet cannot hold several columns without a name; name them")
    if path.suffix.lower() == ".xlsx":
        longest = max(column.astype("str").str.len().max() for _, column in rows.items())
        if (
            len(rows) >= SHEET_ROWS
            or rows.shape[1] + 3 > SHEET_COLUMNS
            or longest > CELL_CHARACTERS
        ):
            raise DataError("the rows do not fit in an Excel sheet; write .csv or .parquet")


def write_rows(new: NewRows, added: pd.DataFrame, path: Path) -> None:
    """Write the rows in the extension's format. The file appears whole or not at all."""
    rows, suffix = new.written.reset_index(drop=True), path.suffix.lower()
    with writing(path) as file:
        if suffix == ".parquet":
            _write_parquet(rows, added, file)
        elif suffix == ".xlsx":
            _write_workbook(rows, added, new.decimal or ".", file)
        else:
            separator = ";" if new.separator == ";" else ","
            separator = separator if suffix == ".csv" else "\t"
            _write_text(rows, added, separator, new.decimal or ".", file)


def _write_text(
    rows: pd.DataFrame, added: pd.DataFrame, separator: str, decimal: str, file: IO[bytes]
) -> None:
    text = rows.astype("str").apply(_inert)
    numbers = added.map(lambda value: repr(value).replace(".", decimal))
    table = pd.concat([text, numbers], axis=1)
    table.columns = _inert(table.columns.to_series())
    content = table.to_csv(sep=separator, index=False, lineterminator="\n")
    # Excel reads UTF-8 as such only behind a byte-order mark, which plain ASCII does not need.
    file.write(content.encode("utf-8" if content.isascii() else "utf-8-sig"))


def _inert(text: pd.Series) -> pd.Series:
    """Put an apostrophe before text that a spreadsheet would run as a formula."""
    doubtful = text.notna() & ~text.str.fullmatch(HARMLESS)
    return text.mask(doubtful, text[doubtful].map(spreadsheet_text))


def _write_workbook(rows: pd.DataFrame, added: pd.DataFrame, decimal: str, file: IO[bytes]) -> None:
    import xlsxwriter

    plain = re.compile(PLAIN_NUMBER.replace(r"\.", re.escape(decimal)))
    from_text = [dtype == "str" for dtype in rows.dtypes] + [False] * added.shape[1]
    table = pd.concat([rows, added], axis=1)
    options = {"in_memory": True, "remove_timezone": True, "nan_inf_to_errors": True}
    with xlsxwriter.Workbook(
        file, options | {"default_date_format": "yyyy-mm-dd hh:mm:ss"}
    ) as book:
        sheet = book.add_worksheet()
        for i, row in enumerate([table.columns, *table.itertuples(index=False)]):
            for j, cell in enumerate(row):
                if i and from_text[j] and plain.fullmatch(cell):
                    sheet.write_number(i, j, float(cell.replace(",", ".")))
                elif isinstance(cell, str):
                    sheet.write_string(i, j, cell)  # never a formula or a link
                elif not pd.isna(cell):
                    sheet.write(i, j, cell)


def _write_parquet(rows: pd.DataFrame, added: pd.DataFrame, file: IO[bytes]) -> None:
    # A sheet's column may mix numbers and text, which a Parquet column cannot.
    rows = rows.apply(lambda c: c.mask(c == "").infer_objects() if c.dtype == object else c)
    rows = rows.apply(lambda c: c.astype("str") if c.dtype == object else c)
    pd.concat([rows, added], axis=1).to_parquet(file, index=False)
