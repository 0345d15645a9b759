"""A file as people save it gives the same table as a clean one."""

import datetime as dt
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import xlsxwriter
from hypothesis import given, settings
from hypothesis import strategies as st

from kcagg.reading import read_dataset

CLEAN = "size,town,price\n1.5,Köln,10\n-2.25,Orléans,20.5\n1300,Köln,30\n4,Cádiz,40\n"
FEATURES = pd.DataFrame(
    {"size": [1.5, -2.25, 1300, 4], "town": ["Köln", "Orléans", "Köln", "Cádiz"]}
).astype({"town": "category"})
PRICES = [10, 20.5, 30, 40]
EUROPEAN = CLEAN.replace(",", ";").replace(".", ",")
HEADER, *ROWS = CLEAN.splitlines(keepends=True)
BODY = "".join(ROWS)

FORMS = {
    "clean": CLEAN,
    "tabs": CLEAN.replace(",", "\t"),
    "pipes": CLEAN.replace(",", "|"),
    "spaces": CLEAN.replace(",", " "),
    "aligned": ' size town price\n 1.5  "Köln" 10\n-2.25\tOrléans  20.5\n1300 Köln 30\n4 Cádiz 40',
    "aligned with a tab": 'size   price   town\n1.5    10\t"Köln"\n-2.25  20.5\t"Orléans"\n'
    '1300   30\t"Köln"\n4      40\t"Cádiz"\n',
    "space after separator": CLEAN.replace(",", ", "),
    "decimal commas": EUROPEAN,
    "thousands points": EUROPEAN.replace("1300", "1.300,0"),
    "thousands spaces": EUROPEAN.replace("1300", "1\u00a0300"),
    "thousands commas": CLEAN.replace("1300", '"1,300"'),
    "typographic minus": CLEAN.replace("-", "\u2212"),
    "accountant's minus": CLEAN.replace("-2.25", "(2.25)"),
    "trailing minus": CLEAN.replace("-2.25", "2.25-"),
    "units": HEADER + "".join(row.replace(",", " m²,", 1) for row in ROWS),
    "currency": HEADER + "".join(",$".join(row.rsplit(",", 1)) for row in ROWS),
    "BOM": CLEAN.encode("utf-8-sig"),
    "UTF-16": CLEAN.encode("utf-16"),
    "UTF-16 without BOM": CLEAN.encode("utf-16-le"),
    "Windows-1252": CLEAN.encode("cp1252"),
    "separate accents": CLEAN.replace("ö", "o\u0308", 1),
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "title": "House prices, 2024\n\n" + EUROPEAN,
    "title that is the target's name": "Price\n" + CLEAN,
    "units row": HEADER + "m2,,EUR\n" + BODY,
    "one unit": HEADER + ",,$\n" + BODY,
    "one unit among dashes": HEADER + "-,-,$\n" + BODY,
    "footnote": CLEAN + "\nSource: land registry\n",
    "total": CLEAN + "Total,,100.5\n",
    "total and mean": CLEAN + ",Total,100.5\n,Mean,25.1\n",
    "empty rows": HEADER + "\n,,\n  \n" + BODY + ",,\n",
    "trailing columns": CLEAN.replace("\n", ",,\n"),
    "trailing separator on rows only": HEADER + BODY.replace("\n", ",\n"),
    "stray commas": EUROPEAN.replace("\n", ";;,,\n"),
    "pandas index": "," + HEADER + "".join(f"{i},{row}" for i, row in enumerate(ROWS)),
    "counter": "id," + HEADER + "".join(f"{i},{row}" for i, row in enumerate(ROWS, 1)),
    "R row names": (HEADER + "".join(f'"{i}",{row}' for i, row in enumerate(ROWS))).replace(
        ",", " "
    ),
    "two files joined": HEADER + ROWS[0] + HEADER + "".join(ROWS[1:]),
    "target in capitals": CLEAN.replace("price", " PRICE "),
}


def assert_clean(data):
    pd.testing.assert_frame_equal(data.features, FEATURES)
    assert data.target.tolist() == PRICES
    assert data.rows_without_target == 0


@pytest.mark.parametrize("form", FORMS)
def test_text_form(save, form):
    assert_clean(read_dataset(save(FORMS[form]), "price"))


@pytest.mark.parametrize("form", ["clean", "title", "units row", "decimal commas"])
def test_target_by_position_under_a_header(save, form):
    assert_clean(read_dataset(save(FORMS[form]), 3))


@pytest.mark.parametrize("target", [3, "3"])
@pytest.mark.parametrize("first", ["1.5,Köln,10\n", "3,Köln,10\n", "?,,10\n", ",,10\n"])
def test_without_a_header_the_first_row_is_data(save, target, first):
    data = read_dataset(save(first + "".join(ROWS[1:])), target)
    assert data.target.tolist() == PRICES
    assert list(data.features) == ["column 1", "column 2"]


def test_numbers_as_column_names(save):
    assert read_dataset(save("2019,2020\n1,2\n3,4\n"), "2020").target.tolist() == [2, 4]
    assert read_dataset(save("0,1,2\n5,6,7\n8,9,1\n"), 3).target.tolist() == [7, 1]


def test_workbook(tmp_path):
    path = tmp_path / "book.XLSX"
    with xlsxwriter.Workbook(path) as book:
        book.add_worksheet("Notes").write("A1", "Prices are in euros")
        sheet = book.add_worksheet("Data")
        sheet.write("B2", "House prices")
        for i, row in enumerate([["size", "town", "price"], *FEATURES.assign(p=PRICES).values]):
            sheet.write_row(3 + i, 1, row)
        sheet.write_string("B5", "1.5")
    assert_clean(read_dataset(path, "price"))
    assert_clean(read_dataset(path, 3, sheet="data"))


def test_parquet(tmp_path):
    table = FEATURES.assign(price=PRICES).set_axis([7, 3, 9, 1])
    table.to_parquet(tmp_path / "table.parquet")
    assert_clean(read_dataset(tmp_path / "table.parquet", "price"))


def test_missing_values(save):
    text = "x,kind,y\nNA,None,1\n?,?,2\n-,a,3\n-200.0,a,4\n#DIV/0!,gap,5\n6,a,6\n7,a,\n8,a,-200\n"
    data = read_dataset(save(text), "y", missing=[-200, "gap"])
    np.testing.assert_array_equal(data.features["x"], [np.nan] * 5 + [6])
    assert data.features["kind"].astype("str").fillna("").tolist() == [
        "None",
        "",
        "a",
        "a",
        "",
        "a",
    ]
    assert data.rows_without_target == 2
    assert any("2 rows without" in note for note in data.notes)


@pytest.mark.parametrize(
    "spelling",
    ["%Y-%m-%d", "%d/%m/%Y", "%m/%d/%Y", "%d.%m.%y", "%Y/%m/%d", "%d %b %Y", '"%B %d, %Y"',
     "%d-%b-%y", "%d/%m/%Y %H:%M", "%m/%d/%Y %I:%M %p", "%Y-%m-%dT01:00:00+01:00"],
)  # fmt: skip
def test_dates(save, spelling):
    days = [dt.datetime(2024, 2, 1), dt.datetime(1999, 12, 31), dt.datetime(2024, 3, 4)]
    text = "day,y\n" + "".join(f"{day.strftime(spelling)},1\n" for day in days)
    data = read_dataset(save(text), "y", time="day")
    assert data.features["day"].tolist() == days
    assert data.times.argsort().tolist() == [1, 0, 2]


def test_times_of_day_are_hours(save):
    data = read_dataset(save("at,y\n9:30,1\n18:00:36,2\n"), "y")
    np.testing.assert_allclose(data.features["at"], [9.5, 18.01])


def test_other_columns_settle_an_ambiguous_one(save):
    text = "a;b;from;to;y\n1.200;0,5;01/02/2024;13/02/2024;1\n3.400;2;03/04/2024;03/04/2024;2\n"
    features = read_dataset(save(text), "y").features
    assert features["a"].tolist() == [1200, 3400]
    assert features["from"].dt.month.tolist() == [2, 4]


def test_labels_that_start_with_digits_stay_labels_and_are_reported(save):
    data = read_dataset(save("seat,y\n3A,1\n4B,2\n12C,3\n"), "y")
    assert data.features["seat"].tolist() == ["3A", "4B", "12C"]
    assert "'seat' is read as categories" in data.notes[0]


def test_spellings_of_a_category_merge_unless_told_not_to(save):
    path = save("season,gene,y\nWinter,Aa,1\nWinter,AA,2\nwinter.,aa,3\n")
    data = read_dataset(path, "y")
    assert data.features.nunique().tolist() == [1, 3]
    assert "'winter.' as 'Winter'" in data.notes[0]
    assert read_dataset(path, "y", categorical=["season"]).features["season"].nunique() == 2


def test_an_unlabelled_total_is_left_out(save):
    text = "x,y\n" + "".join(f"{i},{i}\n" for i in range(1, 13)) + ",78\n"
    assert read_dataset(save(text), "y").target.tolist() == list(range(1, 13))


@pytest.mark.parametrize(
    "rows",
    [
        "a,1,1|a,2,2|Subtotal,3,3|b,3,3|b,4,4|Subtotal,7,7|Total,10,10",
        "a,1,1|a,2,2|a Total,,3|b,3,3|b,4,4|b Total,,7|Grand Total,,10",
        "Total,10,10|a,1,1|a,2,2|b,3,3|b,4,4",
    ],
)
def test_totals_above_and_between_the_rows_are_left_out(save, rows):
    data = read_dataset(save("shop,x,y\n" + rows.replace("|", "\n")), "y")
    assert data.target.tolist() == [1, 2, 3, 4]


def test_a_level_named_total_is_data(save):
    rows = [f"{sex},{year},{y}\n" for year in (2020, 2021) for sex, y in [("Total", 3), "M1", "F2"]]
    assert len(read_dataset(save("sex,year,y\n" + "".join(rows)), "y").target) == 6


def test_a_firm_named_total_is_data(save):
    data = read_dataset(save("firm,y\nShell,1\nEni,2\nBP,4\nTotal,5\n"), "y")
    assert data.target.tolist() == [1, 2, 4, 5]


def test_roles(save):
    path = save("site,note,x,y\nA,p,1,1\nb,q,2,2\na,r,3,3\n")
    data = read_dataset(path, "y", drop=["NOTE"], group="Site")
    assert list(data.features) == ["x"]
    assert data.groups.tolist() == [0, 1, 0]


@settings(derandomize=True, max_examples=40, deadline=None, database=None)
@given(
    st.lists(st.floats(allow_nan=False, allow_infinity=False), min_size=2, max_size=6),
    st.sampled_from([(",", "."), (";", ","), ("\t", "."), ("\t", ","), (" ", ".")]),
    st.sampled_from(["utf-8", "utf-16", "cp1252"]),
)
def test_floats_come_back_exactly(tmp_path_factory, values, marks, encoding):
    path = tmp_path_factory.mktemp("floats") / "table.csv"
    table = pd.DataFrame({"x": values, "é": 0.5, "y": values[::-1]})
    table.to_csv(path, sep=marks[0], decimal=marks[1], encoding=encoding, index=False)
    data = read_dataset(path, "y")
    assert data.features["x"].tolist() == values
    assert data.target.tolist() == values[::-1]


@pytest.mark.parametrize(
    ("name", "target", "shape", "mean"),
    [
        ("abalone", "rings", (4177, 8), 9.9337),
        ("boston", "medv", (506, 13), 22.5328),
        ("concrete", "strength", (1030, 8), 35.8180),
        ("la_haute_borne", "power", (8721, 5), 605.1114),
    ],
)
def test_bundled_table(name, target, shape, mean):
    data = read_dataset(Path(__file__).parents[2] / f"data/{name}.csv", target)
    assert (data.features.shape, round(data.target.mean(), 4), data.notes) == (shape, mean, [])
