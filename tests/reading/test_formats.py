"""Each format, compression and encoding gives the table that a DataFrame of it gives."""

import datetime as dt
import gzip
import sys
import zipfile

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import xlsxwriter

from kcagg.features.types import infer_schema
from kcagg.reading import DataError, read_dataset

TABLE = pd.DataFrame({"x": np.arange(40.0) % 13, "y": np.arange(40.0) % 7})


def assert_table(data):
    pd.testing.assert_frame_equal(data.features.assign(y=data.target), TABLE)
    assert data.rows_without_target == 0


def save_sheet(path, cells):
    with xlsxwriter.Workbook(path) as book:
        sheet = book.add_worksheet()
        for i, row in enumerate([list(TABLE), *TABLE.to_numpy()]):
            sheet.write_row(i + 1, 0, row)
        for place, cell in cells.items():
            sheet.write(place, cell)
    return path


@pytest.mark.parametrize("suffix", [".csv", ".xlsx", ".parquet"])
def test_a_file_and_a_data_frame_give_the_same_columns(tmp_path, suffix):
    rng, rows = np.random.default_rng(0), 60
    X = pd.DataFrame(
        {
            "order_id": 10**17 + np.arange(rows) if suffix != ".xlsx" else np.arange(rows),
            "day": np.arange(rows),
            "price": [f"{value:,}" for value in rng.integers(10**7, size=rows)],
            "power": [f"{value} bhp" for value in rng.integers(50, 200, rows - 2)] + [" bhp"] * 2,
            "sold": pd.date_range("2021-03-01", periods=rows).strftime("%m/%d/%Y"),
            "doors": ["2", "3", "4", "5more"] * 15,
            "depth": np.r_[-999, rng.random(rows - 1).round(4)],
            "new": rng.random(rows) < 0.5,
            "town": ["Oslo", "OSLO", "Bern", None] * 15,
            "title": [f"a bright flat of {n} windows" for n in range(rows)],
            "zip": rng.integers(1000, 1005, rows),
            "empty": np.nan,
        }
    )
    path, table = tmp_path / f"t{suffix}", X.assign(y=rng.random(rows))
    getattr(table, {".csv": "to_csv", ".xlsx": "to_excel"}.get(suffix, "to_parquet"))(path)
    features = read_dataset(path, "y", categorical=["zip"]).features
    X = X.astype({"zip": "category"})
    expected = infer_schema(X).convert(X).drop(columns=["order_id", "empty"])
    pd.testing.assert_frame_equal(features, expected)
    assert "".join(features.dtypes.map(lambda dtype: dtype.kind)) == "fffMOffOOO"
    # The model decides the types again, from the reader's result, and must not change them.
    pd.testing.assert_frame_equal(infer_schema(features).convert(features), features)


@pytest.mark.parametrize("name", ["t.csv.gz", "t.GZ", "t.tsv.bz2", "t.csv.xz", "t.zip"])
def test_compressed_text(tmp_path, name):
    TABLE.to_csv(tmp_path / name, index=False)
    assert_table(read_dataset(tmp_path / name, "y"))


@pytest.mark.parametrize("inner", ["t.csv", "t.xlsx", "t.parquet"])
def test_a_zip_of_one_table(tmp_path, inner):
    write = {"t.csv": TABLE.to_csv, "t.xlsx": TABLE.to_excel, "t.parquet": TABLE.to_parquet}
    write[inner](tmp_path / inner, index=False)
    with zipfile.ZipFile(tmp_path / "t.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.write(tmp_path / inner, f"data/{inner}")
        for other in ["data/", f"__MACOSX/data/._{inner}", "data/.DS_Store", "README.txt"]:
            archive.writestr(other, "")
    assert_table(read_dataset(tmp_path / "t.zip", "y"))
    with zipfile.ZipFile(tmp_path / "t.zip", "a") as archive:
        archive.writestr("more.csv", "")
    with pytest.raises(DataError, match="'more.csv'; unpack the one"):
        read_dataset(tmp_path / "t.zip", "y")


@pytest.mark.parametrize("name", ["t.csv.gz", "t.csv.bz2", "t.csv.xz", "t.zip"])
def test_a_cut_download_is_refused(tmp_path, name):
    TABLE.to_csv(path := tmp_path / name)
    path.write_bytes(path.read_bytes()[:-30])
    with pytest.raises(DataError, match="is damaged"):
        read_dataset(path, "y")


def test_parquet_types(tmp_path):
    table = pa.Table.from_pandas(pd.DataFrame({"zip": pd.Categorical([7, 8]), "y": [1, 2]}))
    table = table.append_column("view", pa.array(["a", "b"], pa.string_view()))
    table = table.append_column("bytes", [[b"c", b"d"]])
    table = table.append_column("day", [[dt.date(1601, 1, 2), None]])
    table = table.append_column("at", [[dt.time(1, 30), None]])
    pq.write_table(table, tmp_path / "t.parquet")
    features = read_dataset(tmp_path / "t.parquet", "y").features
    assert features.iloc[0].tolist() == ["7", "a", "c", pd.Timestamp(1601, 1, 2), 1.5]


ARFF = """% A comment
@RELATION 'some cars'
@attribute 'engine size' integer
@attribute cylinders { 4, 6, 8}
@attribute name string
@attribute sold DATE "yyyy-MM-dd"
@attribute y {1,2,3}

@data
1.5,4,'Škoda, red',2024-02-01,1
% Another
?,?,?,?,2
{0 3, 2 van, 3 2024-03-01, 4 3}
"""


@pytest.mark.parametrize("name", ["t.arff", "t.arff.gz"])
def test_arff(save, name):
    content = ARFF.replace("\n", "\r\n").encode()
    data = read_dataset(save(gzip.compress(content) if "gz" in name else content, name), "y")
    expected = {
        "engine size": [1.5, None, 3],
        "cylinders": pd.Categorical(["4", None, "4"]),
        "name": pd.Categorical(["Škoda, red", None, "van"]),
        "sold": pd.to_datetime(["2024-02-01", None, "2024-03-01"]),
    }
    pd.testing.assert_frame_equal(data.features, pd.DataFrame(expected))
    assert data.target.tolist() == [1, 2, 3]


@pytest.mark.parametrize("content", ["x,y\n1,2\n", ARFF + "1,5,a,?,1\n", ARFF + "1,4\n"])
def test_faulty_arff(save, content):
    with pytest.raises(DataError, match="is not readable as ARFF"):
        read_dataset(save(content, "t.arff"), "y")


@pytest.mark.parametrize("rows", [9, 400])
@pytest.mark.parametrize(
    ("encoding", "words"),
    [("cp1252", word) for word in ["£3 deal", "°C", "Tromsø", "5 µm", "café", "€", "Größe", "ÉTÉ"]]
    + [
        ("cp1251", "Москва|Новосибирск|Екатеринбург"),
        ("cp1252", "Città|MÜNCHEN|Goiânia|µg/m³|“q”|Conceição|Ü|£"),
        ("cp1251", "да|нет"),
        ("cp932", "東京|大阪|名古屋"),
        ("cp932", "アメリカ|カナダ|ドイツ"),
        ("euc_jp", "りんご|みかん"),
        ("gbk", "北京|上海|广州"),
        ("gbk", "男|女"),
        ("big5", "台北|高雄|台中"),
        ("cp949", "서울|부산|대구"),
        ("utf-16", "北京|Köln"),
    ],
)
def test_code_pages(save, encoding, words, rows):
    words = [*words.split("|"), "plain"]
    text = "kind,x,y\n" + "".join(f"{words[i % len(words)]},{i / 7},{i}\n" for i in range(rows))
    assert set(read_dataset(save(text.encode(encoding)), "y").features["kind"]) == set(words)


def test_the_only_foreign_letter_may_come_late(save):
    text = "kind,y\n" + "plain,1\n" * 300_000 + "Köln,2\n"
    assert read_dataset(save(text.encode("cp1252")), "y").features["kind"].iloc[-1] == "Köln"


def test_an_encoding_can_be_given(save):
    path = save("town,y\nŁódź,1\nPlzeň,2\n".encode("cp1250"))
    assert read_dataset(path, "y", encoding="Windows-1250").features["town"][0] == "Łódź"
    for encoding, cause in [("utf-8", "is not text in utf-8"), ("hex", "no known encoding")]:
        with pytest.raises(DataError, match=cause):
            read_dataset(path, "y", encoding=encoding)


@pytest.mark.parametrize(
    "cells",
    [
        {"E5": "check this", "F9": 12.5},
        {"C7": "typo?"},
        {"D2": "Notes", "D3": "from the 2019 survey", "E3": 4},
        {"D2": "y", "E2": 3.0, "D3": "x", "E3": 6.0},
        {"A1": "Survey", "E1": "Mean", "F1": 3.0, "H60": "the end"},
        {"A44": "Source: the survey", "A45": "Rounded"},
        {"D1048576": "."},
    ],
)
@pytest.mark.filterwarnings("ignore:The default load_merged_cells")
def test_stray_cells_beside_a_table(tmp_path, cells):
    path = save_sheet(tmp_path / "t.xlsx", cells)
    assert_table(read_dataset(path, "y"))
    if "D1048576" not in cells:
        sheet = pd.read_excel(path, header=None, engine="calamine")
        sheet.to_csv(tmp_path / "t.csv", header=False, index=False)
        assert_table(read_dataset(tmp_path / "t.csv", "y"))


def test_a_named_column_of_few_values_is_no_stray(tmp_path):
    path = save_sheet(tmp_path / "t.xlsx", {"C2": "pool", "C9": 1})
    assert list(read_dataset(path, "y").features) == ["x", "pool"]


def test_durations_in_a_sheet_are_hours(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "t.xlsx") as book:
        sheet, clock = book.add_worksheet(), book.add_format({"num_format": "[h]:mm"})
        sheet.write_row(0, 0, ["took", "y"])
        for i, hours in enumerate([0, 0.5, 26.25, 1500], 1):
            sheet.write_row(i, 0, [dt.timedelta(hours=hours)] * 2, clock)
    data = read_dataset(tmp_path / "t.xlsx", "y")
    assert data.features["took"].tolist() == data.target.tolist() == [0, 0.5, 26.25, 1500]


@pytest.mark.parametrize(
    ("module", "name"),
    [
        ("chardet", "t.csv"),
        ("clevercsv", "t.csv"),
        ("python_calamine", "t.xlsx"),
        ("arff", "t.arff"),
    ],
)
def test_a_missing_library_is_one_line(save, monkeypatch, module, name):
    monkeypatch.setitem(sys.modules, module, None)
    with pytest.raises(DataError, match=rf"needs the package {module}; .*\[cli\]"):
        read_dataset(save("x,y\n1,2\n", name), "y")
