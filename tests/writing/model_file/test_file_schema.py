"""How a file was read comes back whole, but for the names of the columns that were left out."""

import json
from dataclasses import fields, replace

from kcagg.features.types import Column, Schema
from kcagg.reading import FileSchema, read_dataset
from kcagg.writing.model_file.file_schema import decode_schema, encode_schema

TEXT = """\
Größe;day;kind;T;t;agent;price
1,5 m;31/01/72;Oak;-1;2;Ann;3,5 €
2,5 m;01/02/74;oak;inf;3;Bob;4,5 €
3,5 m;01/03/75;Ash;7;4;Cy;6,5 €
"""


def test_the_schema_survives_strict_json(tmp_path):
    (tmp_path / "t.csv").write_bytes(TEXT.encode("cp1252"))
    schema = read_dataset(tmp_path / "t.csv", "price", ["t", "agent"], ["-1", "inf"]).schema
    text = json.dumps(encode_schema(schema), allow_nan=False)
    kept = ["Größe", "day", "kind", "T", "t", "price"]
    assert decode_schema(json.loads(text)) == replace(schema, names=kept)


def test_the_format_has_a_key_for_every_field_of_the_reader():
    """A new field needs a key in the file, and a default for the files that lack it."""
    node = encode_schema(FileSchema(["x"], True, Schema([Column("x", "number")]), None, False))
    assert len(node) == len(fields(FileSchema)) + len(fields(Schema)) - 1
    assert len(node["features"][0]) == len(fields(Column))
