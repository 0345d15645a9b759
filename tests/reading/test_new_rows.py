"""New rows are read as the training rows were."""

from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

from kcagg.features.types import infer_schema
from kcagg.reading import DataError, FileSchema, delimited, read_dataset, read_new_rows

NAN = np.nan
TRAIN = "size;day;code;y\n1,5;13/02/2024;A1;1\n2,5;14/02/2024;B;2\n3;15/02/2024;7;3\n"
ROW = [1234.0, pd.Timestamp(2024, 2, 1), "7"]


def gather(path, schema, **options):
    new = read_new_rows(path, schema, **options)
    features = pd.concat([chunk.features for chunk in new], ignore_index=True)
    assert len(features) == len(new)
    target = np.hstack([chunk.target for chunk in new])
    return SimpleNamespace(features=features, target=target, notes=new.notes)


@pytest.fixture
def read(save):
    def both(new, train=TRAIN, response="y", **options):
        return gather(save(new, "new.csv"), read_dataset(save(train), response).schema, **options)

    return both


@pytest.mark.parametrize(
    "new",
    [
        "size;day;code\n1.234;01/02/2024;7\n",
        "CODE,extra,Day,y,Size\n7,z,01/02/2024,,1234\n",
        "size\tday\tcode\n1234.0\t2024-02-01\t7\n",
        "To predict\nsize;day;code\n1234;1.2.2024;7\n",
    ],
)
def test_one_row_follows_the_training_file(read, new):
    features = read(new).features
    assert list(features) == ["size", "day", "code"]
    assert features.values.tolist() == [ROW]


def test_empty_columns_keep_their_types(read):
    features = read("id,size,day,code\n1,,,\n").features
    assert list(map(str, features.dtypes)) == ["float64", "datetime64[us]", "category"]
    assert features.isna().all(axis=None)


@pytest.mark.parametrize("name", ["new.xlsx", "new.parquet"])
def test_typed_formats_follow_a_text_file(save, tmp_path, name):
    table, path = pd.DataFrame({"size": [1.234], "day": ROW[1], "code": 7}), tmp_path / name
    (table.to_excel if name.endswith("xlsx") else table.to_parquet)(path, index=False)
    features = gather(path, read_dataset(save(TRAIN), "y").schema).features
    assert features.values.tolist() == [[1.234, *ROW[1:]]]


def test_categories_take_their_training_spelling_or_are_reported(read):
    new = read("size;day;code\n1;;a1\n1;;Z\n")
    assert new.features["code"].tolist() == ["A1", "Z"]
    assert "'Z', unseen in training" in new.notes[0]


@pytest.mark.parametrize("new", ["5,a\n", "9,5,a\n", ",5,a\n", "9,5,a,\n", "x,kind\n5,a\n"])
@pytest.mark.parametrize("train", ["1,2,a\n3,4,b\n", "1,2,a,\n3,4,b,\n"])
def test_without_a_header_columns_match_by_position(read, train, new):
    assert read(new, train, 1).features.values.tolist() == [[5, "a"]]


def test_without_a_header_a_doubtful_position_is_refused(read):
    with pytest.raises(DataError, match="may or may not hold the target"):
        read("5,6,\n", "1,2,3\n4,5,6\n", 1)


@pytest.mark.parametrize("values", ["1,5\n2,5\n", "1.5\n2.5\n"])
def test_a_single_column(read, values):
    new = read("wind speed\n" + values, "wind speed;y\n0,5;1\n3;2\n")
    np.testing.assert_array_equal(new.features["wind speed"], [1.5, 2.5])


@pytest.mark.parametrize(
    ("new", "cause"),
    [
        ("size,day\n1,2024-01-01\n", "lacks 'code'"),
        ("1,2024-01-01,B\n", "has no header"),
        ("size,day,code\nbig,2024-01-01,B\n", "column 'size', row 2: 'big' is not a number"),
        ("size,day,code\nbig,soon,B\n1,,B\n2,2024-01-01,B\n", "row 2: 'big' is not a number"),
        ("size,day,code\n1,45000,B\n", "column 'day', row 2: '45000' is not a date"),
    ],
)
def test_fault(read, new, cause):
    with pytest.raises(DataError, match=f"new.csv: .*{cause}"):
        read(new)


@pytest.mark.parametrize(("old", "new"), [(" kg", " g"), ("", "%"), ("%", "")])
def test_another_unit_than_in_training_is_refused(read, old, new):
    with pytest.raises(DataError, match=f"'x', row 2: '3{new}' (has another unit|lacks the %)"):
        read(f"id,x\n1,3{new}\n", f"x,y\n1{old},1\n2{old},2\n")


LONG = "kind,x,z,y\n" + "".join(f"k{i % 3},{i},{i % 5}.5,{2 * i}\n" for i in range(1, 21))


@pytest.mark.parametrize(
    "ending",
    [
        "Total,210,50\n",
        "TOTAL (20 rows),210,\n",
        ",210,50\n",
        "Grand total,,\n",
        ",Sum,50\n",
        "\nTotal,210,50\nAverage,10.5,2.5\nMax,20,4.5\n\nSource: the survey,,\n",
    ],
)
@pytest.mark.parametrize("block", [delimited.BLOCK_CHARACTERS, 30])
def test_totals_are_not_rows_to_predict(read, monkeypatch, ending, block):
    monkeypatch.setattr(delimited, "BLOCK_CHARACTERS", block)
    rows = "".join(line.rsplit(",", 1)[0] + "\n" for line in LONG.splitlines())
    new = read(rows + ending, LONG)
    assert new.features["x"].tolist() == list(range(1, 21))
    assert any("totals" in note for note in new.notes)


@pytest.mark.parametrize("last", ["Total,7,1.5", "k1,500,1.5", "k1,,", ",3,"])
def test_other_last_rows_are_predicted(read, last):
    assert len(read(f"kind,x,z\nk0,1,0.5\nk1,2,4.5\n{last}\n", LONG).features) == 3


def test_sentinels_are_missing_in_new_rows_too(read):
    new = read("kind,x,z\nk0,999999,-999\nk1,30,-7\nk1,gone,1\n", LONG, missing=["gone", -7])
    np.testing.assert_array_equal(new.features[["x", "z"]], [[NAN, NAN], [30, NAN], [NAN, 1]])
    assert "read 999999 as missing in 'x'" in new.notes[0]


def test_a_late_row_decides_the_date_order_of_all(read, monkeypatch):
    monkeypatch.setattr(delimited, "BLOCK_CHARACTERS", 100)
    days = pd.date_range("2024-02-01", periods=13).repeat(3)
    new = read("size,code,day\n" + "".join(f"1,B,{day:%m/%d/%Y}\n" for day in days))
    assert new.features["day"].tolist() == days.tolist()


def test_a_fault_in_the_last_block_shows_before_any_chunk(save, monkeypatch):
    monkeypatch.setattr(delimited, "BLOCK_CHARACTERS", 100)
    schema = read_dataset(save(LONG), "y").schema
    with pytest.raises(DataError, match="row 22: 'big' is not a number"):
        read_new_rows(save(LONG + "k1,big,1,1\n", "new.csv"), schema)


def test_a_short_file_follows_the_training_files_code_page(save):
    train = save("town,y\nŁódź,1\nBrno,2\n".encode("cp1250"))
    schema = read_dataset(train, "y", encoding="cp1250").schema
    for encoding in ("cp1250", "utf-8"):
        new = gather(save("town\nŁódź\n".encode(encoding), "new.csv"), schema)
        assert new.features["town"].tolist() == ["Łódź"]


def test_rows_for_a_test_need_a_target(read):
    new = read("Y,x,z,kind\n5,1,1,k0\n,2,1,k0\n-9999,3,1,k0\n7,4,1,k0\n", LONG, target="y")
    assert (new.features["x"].tolist(), new.target.tolist()) == ([1, 4], [5, 7])
    assert "left out 2 rows without a target" in new.notes[-1]
    assert read("9,5,a\n", "1,2,a\n3,4,b\n", 1, target="column 1").target.tolist() == [9]
    with pytest.raises(DataError, match="has no column 'y'"):
        read("x,z,kind\n1,1,k0\n", LONG, target="y")


def test_rows_for_a_model_that_was_fitted_in_python(save):
    X = pd.DataFrame({"id": [1, 2, 3], "Power ": ["1 kW", "2 kW", "3 kW"], "zip": [7, 8, 7]})
    X = X.astype({"zip": "category"})
    new = gather(save("zip,power,cost\n8,5 kW,1\n"), FileSchema.of(X), target="cost")
    assert list(new.features) == list(X)
    assert [values[0] for values in infer_schema(X).arrays(new.features)[1:]] == [5, "8"]
    new = gather(save("1,2,3\n4,5,6\n"), FileSchema.of(np.eye(2)), target=2)
    pd.testing.assert_frame_equal(new.features, pd.DataFrame([[1.0, 3.0], [4.0, 6.0]]))
    assert new.target.tolist() == [2, 5]
