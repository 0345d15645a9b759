"""What is wrong or ambiguous gets one line that names the file, the place and the cause."""

import gzip

import pandas as pd
import pytest

from kcagg.reading import DataError, read_dataset

FAULTS = {
    "": "is empty",
    "x,y\n": "no rows of data",
    "x,y\n1,\n2,NA\n": "'y' is the target, and all of it is missing",
    "x,y\n1,low\n2,high\n": "'y' is the target, and has 'low', 'high', not numbers",
    "x,z\n1,2\n": "no column 'y'; it has 'x', 'z'",
    "1,2\n3,4\n": "no header with 'y'; give the target's position",
    "y\n1\n2\n": "no column to predict 'y' from",
    "x,x,y\n1,2,3\n": "2 columns named 'x'",
    "x,y\n1,1\nabout 2,2\n3,3\n": "column 'x', row 3: 'about 2' is not a number",
    "x,y\nabout 1,1\n2,2\n3,3\n": "column 'x', row 2: 'about 1' is not a number",
    "x,y\n?x,1\n?x,1\n?x,1\n2,2\n3,3\n": "column 'x', row 2: '?x' is not a number",
    'x,n,y\n1,"two\nlines",1\n<2,a,2\n3,a,3\n': "column 'x', row 4: '<2' is not a number",
    "x;y\n1,5;1\n2.5;2\n3,5;3\n": "column 'x', row 3: '2.5' is not a number",
    "x,y\n1 kg,1\n300 g,2\n2 kg,3\n": "row 3: '300 g' has another unit",
    "x,y\n1,1\n5k,2\n2,3\n": "row 3: '5k' has another unit than the rest (none)",
    "x,y\n1,1\ninf,2\n2,3\n": "row 3: 'inf' is infinite",
    'x,y\n"1,234",1\n12,2\n': "row 2: '1,234' may have a decimal or a thousands mark",
    "x;y\n12;1\n1.234;2\n": "row 3: '1.234' may have a decimal or a thousands mark",
    "x,y\n01/02/2024,1\n03/04/2024,2\n": "row 2: '01/02/2024' may have its day or its month first",
    "x,y\n2024-01-02,1\n2024-13-01,2\n2024-01-03,3\n": "row 3: '2024-13-01' is not a date",
    "x,y,z\n1,2,3\n4,5\n6,7,8\n": "row 3 has 2 fields where 3 are expected",
    "x,y,z\n1,2,3\n6,7,8\n4": "row 4 has 1 fields where 3 are expected",
    "x,y\n1,2\n3,4,5\n6,7\n": "row 3 has 3 fields where 2 are expected",
    "x,z,y\n1,5,7,3\n2,5,8,4\n3,1,9,5\n": "row 2 has 4 fields where 3 are expected",
    'x,y\n1,2\n"3,4\n5,6\n': "row 3 has a quote out of place",
    gzip.compress(b"x,y\n1,2\n" * 9, mtime=0): "is not text",
}


def refusal(path, target="y", **options):
    with pytest.raises(DataError) as caught:
        read_dataset(path, target, **options)
    message = str(caught.value)
    assert message.startswith(f"{path}: ")
    assert "\n" not in message
    return message


@pytest.mark.parametrize("content", FAULTS, ids=FAULTS.values())
def test_fault(save, content):
    assert FAULTS[content] in refusal(save(content))


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"drop": ["sitte"]}, "did you mean 'site'?"),
        ({"drop": ["Y"]}, "'y' is the target"),
        ({"group": "x"}, "column 'x', row 3: the group is missing"),
        ({"time": "x"}, "column 'x', row 3: the time is missing"),
        ({"time": "site"}, "neither dates nor numbers"),
        ({"sheet": "Data"}, "not a workbook"),
        ({"predictions": True}, "'site' is not numbers"),
        ({"predictions": True, "drop": [1]}, "column 'x', row 3: the prediction is missing"),
        ({"decimal": ";"}, "not ';'"),
    ],
)
def test_option_that_does_not_fit(save, options, cause):
    assert cause in refusal(save("site,x,y\na,1,1\nb,,2\n"), **options)


def test_options_resolve_what_is_ambiguous(save):
    path = save("x;day;code;y\n1.234;01/02/2024;1;1\n12;03/04/2024;2;2\n5;03/04/2024;X;2\n")
    data = read_dataset(path, "y", decimal=",", date_order="mdy", categorical=["code"])
    assert data.features.iloc[0].tolist() == [1234, pd.Timestamp(2024, 1, 2), "1"]


@pytest.mark.parametrize("name", ["absent.csv", "absent.xlsx"])
def test_absent_file(tmp_path, name):
    assert "No such file" in refusal(tmp_path / name)


@pytest.mark.parametrize("name", ["table.xlsx", "table.parquet"])
def test_wrong_extension(save, name):
    assert "is not a readable" in refusal(save("x,y\n1,2\n", name))


def test_two_sheets_with_the_target(tmp_path):
    with pd.ExcelWriter(tmp_path / "book.xlsx", engine="xlsxwriter") as book:
        for year in (2023, 2024):
            pd.DataFrame({"x": [1], "y": [year]}).to_excel(book, sheet_name=str(year), index=False)
    assert "sheets '2023', '2024'; choose one" in refusal(tmp_path / "book.xlsx")
    assert read_dataset(tmp_path / "book.xlsx", "y", sheet="2024").target.tolist() == [2024]


def test_every_faulty_column_is_named_at_once(save):
    path = save("a,b,c,y\n1,01/02/2024,1 kg,1\nx,03/04/2024,2 kg,2\n3,,5 g,oops\n4,,4 kg,4\n")
    message = refusal(path)
    assert "4 columns have faults" in message
    assert all(f"column '{name}', row" in message for name in "abcy")
