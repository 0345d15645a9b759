"""New rows are read as the training rows were."""

import json
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

from kcagg.reading import DataError, FileSchema, read_dataset, read_new_rows

TRAIN = "size;day;code;y\n1,5;13/02/2024;A1;1\n2,5;14/02/2024;B;2\n3;15/02/2024;7;3\n"
ROW = [1234.0, pd.Timestamp(2024, 2, 1), "7"]


def gather(path, schema, **options):
    """Read all chunks, with a schema that has been stored as a model file stores it."""
    stored = FileSchema.from_json(json.loads(json.dumps(schema.to_json())))
    new = read_new_rows(path, stored, **options)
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
