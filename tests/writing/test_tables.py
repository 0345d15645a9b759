"""Users' cells come back unchanged, in every format, and their text stays text."""

import csv
import datetime as dt
from decimal import Decimal

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import xlsxwriter
from hypothesis import given, settings
from hypothesis import strategies as st
from python_calamine import CalamineWorkbook

from kcagg.reading import DataError, FileSchema, new_rows, read_new_rows
from kcagg.writing.tables import check_fits, row_writer

SCHEMA = FileSchema.of(pd.DataFrame({"x": [0.5, 1.5]}))


@pytest.fixture(autouse=True)
def small_chunks(monkeypatch):
    monkeypatch.setattr(new_rows, "CHUNK_ROWS", 2)


def copy(path, suffix):
    """Write the rows again, with twice their x added."""
    new, output = read_new_rows(path, SCHEMA), path.with_name("out" + suffix)
    check_fits(new, output, ["twice"])
    with row_writer(output, new, ["twice"]) as write:
        for chunk in new:
            write(chunk.written, 2 * chunk.features.to_numpy())
    return output


def save_text(folder, cells, separator=","):
    with (folder / "new.csv").open("w", newline="", encoding="utf-8") as file:
        csv.writer(file, delimiter=separator).writerows([["cell", "x"], *([c, 1] for c in cells)])
    return folder / "new.csv"


def sheet_rows(path):
    book = CalamineWorkbook.from_path(path)
    return book.get_sheet_by_index(0, load_merged_cells=False).to_python()


def first_column(path):
    if path.suffix == ".xlsx":
        return [row[0] for row in sheet_rows(path)[1:]]
    if path.suffix == ".parquet":
        return pq.read_table(path)[0].to_pylist()
    with path.open(newline="", encoding="utf-8-sig") as file:
        rows = csv.reader(file, delimiter="," if path.suffix == ".csv" else "\t")
        return [row[0] for row in rows][1:]


@pytest.mark.parametrize("suffix", [".csv", ".tsv", ".xlsx", ".parquet"])
@pytest.mark.parametrize(
    "cells",
    [
        ["1.10", "1.1", "1.100"],
        ["007", "1e5", "+2", "-5%"],
        ["12345678901234567890", "12345678901234567891"],
        ["a\rb", "a\nb", "a\r\nb", 'say "a"', '"', "a,b\tc;d", "ends\n", "\n# starts"],
        ["plain", "plain", "plain", "Köln", "<r>b</r>", "http://example.org", "_x000D_", "NA"],
        ["1850-02-01", "26:30", "TRUE"],
    ],
)
def test_text_comes_back_as_written(tmp_path, cells, suffix):
    assert first_column(copy(save_text(tmp_path, cells), suffix)) == cells


@settings(derandomize=True, max_examples=60, deadline=None, database=None)
@given(st.lists(st.text('a1 ,;\t\r\n"#é', max_size=5), max_size=4), st.sampled_from(",;\t"))
def test_any_text_comes_back(tmp_path_factory, cells, separator):
    # A quote that a separator follows could also be a ditto mark.
    cells = ["p", "q", "r", "s", "t", "u", *(cell.lstrip(" " + separator) for cell in cells), "v"]
    path = save_text(tmp_path_factory.mktemp("text"), cells, separator)
    assert first_column(copy(path, ".tsv")) == cells


def test_formulas_are_text(tmp_path):
    cells = ["=1+1", " @a", "-a", "+cmd|x", "-1.5", "-$5", "-"]
    path = save_text(tmp_path, cells)
    assert first_column(copy(path, ".csv")) == [f"'{cell}" for cell in cells[:4]] + cells[4:]
    assert first_column(copy(path, ".xlsx")) == cells


def test_a_byte_order_mark_only_where_it_is_needed(tmp_path):
    assert copy(save_text(tmp_path, "abc"), ".csv").read_bytes().startswith(b"cell")
    assert copy(save_text(tmp_path, "abé"), ".csv").read_bytes().startswith(b"\xef\xbb\xbfcell")


def test_numbers_are_numbers_in_a_sheet(tmp_path):
    (tmp_path / "new.csv").write_text("n;x\n12;1,50\n0,25;-2\n")
    assert sheet_rows(copy(tmp_path / "new.csv", ".xlsx"))[1:] == [[12, 1.5, 3], [0.25, -2, -4]]
    assert copy(tmp_path / "new.csv", ".csv").read_text() == "n;x;twice\n12;1,50;3\n0,25;-2;-4\n"


def test_a_workbooks_cells_keep_their_types(tmp_path):
    cells = {
        "[h]:mm": dt.timedelta(hours=26, minutes=30),
        "hh:mm": dt.time(9, 30),
        "yyyy-mm-dd": dt.date(1931, 5, 2),
        "yyyy-mm-dd hh:mm": dt.datetime(2024, 2, 1, 9, 30),
        "@": "1.10",
        "0": 123456789012345,
        "General": True,
    }
    with xlsxwriter.Workbook(tmp_path / "new.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write_row(0, 0, ["cell", "x"])
        for i, (code, cell) in enumerate(cells.items(), 1):
            sheet.write(i, 0, cell, book.add_format({"num_format": code}))
            sheet.write(i, 1, i)
    assert first_column(copy(tmp_path / "new.xlsx", ".xlsx")) == list(cells.values())
    for suffix in (".csv", ".parquet"):
        text = first_column(copy(tmp_path / "new.xlsx", suffix))
        assert text == ["26:30:00", *map(str, list(cells.values())[1:])]


@pytest.mark.parametrize(
    ("cell", "in_a_sheet"),
    [
        (2**60 + 1, str(2**60 + 1)),
        (dt.date(1850, 2, 1), "1850-02-01"),
        (dt.datetime(2024, 2, 1, tzinfo=dt.UTC), "2024-02-01 00:00:00+00:00"),
        (dt.timedelta(minutes=-90), "-1:30:00"),
        (dt.timedelta(days=3), dt.timedelta(days=3)),
        (Decimal("1.25"), 1.25),
        (np.float32(0.1), 0.1),
        ([1, 2], "[1, 2]"),
    ],
)
def test_what_a_sheet_cannot_hold_becomes_text(tmp_path, cell, in_a_sheet):
    pq.write_table(pa.table({"cell": [cell, None], "x": [1, 2]}), tmp_path / "new.parquet")
    assert first_column(copy(tmp_path / "new.parquet", ".xlsx")) == [in_a_sheet, ""]
    assert first_column(copy(tmp_path / "new.parquet", ".parquet")) == [cell, None]


def test_parquet_comes_back_with_its_types(tmp_path):
    table = pd.DataFrame(
        {
            "kind": pd.Categorical(["b", "a", None], ["b", "a", "c"], ordered=True),
            "code": pd.array([2**60 + 1, None, 3], "Int64"),
            "zip": pd.Categorical([7, 8, 7]),
            "when": pd.date_range("2024-02-01", periods=3, tz="Asia/Tokyo"),
            "x": [1.0, np.nan, 3.0],
        },
        index=[7, 2, 5],
    )
    table.to_parquet(tmp_path / "new.parquet")
    back = pd.read_parquet(copy(tmp_path / "new.parquet", ".parquet"))
    pd.testing.assert_frame_equal(
        back, pd.read_parquet(tmp_path / "new.parquet").assign(twice=2 * table["x"])
    )
    assert first_column(copy(tmp_path / "new.parquet", ".csv")) == ["b", "a", ""]


def test_a_cell_too_long_for_a_sheet_is_refused(tmp_path):
    with pytest.raises(DataError, match="out.xlsx: the rows do not fit in a sheet"):
        copy(save_text(tmp_path, ["a", "b" * 40_000]), ".xlsx")


@pytest.mark.parametrize("suffix", [".csv", ".xlsx", ".parquet"])
def test_an_interrupted_write_keeps_the_old_file(tmp_path, suffix):
    new, output = read_new_rows(save_text(tmp_path, "abc"), SCHEMA), tmp_path / f"out{suffix}"
    output.write_text("old")
    with pytest.raises(DataError, match="No space left"), row_writer(output, new, ["twice"]):
        raise OSError(28, "No space left on device")
    assert output.read_text() == "old"
    assert len(list(tmp_path.iterdir())) == 2
