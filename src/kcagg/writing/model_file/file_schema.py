"""How the training file was read, in the manifest's own words.

The keys are written out, so that they stay as they are when the reader's classes change.
"""

from kcagg.features.types import Column, Schema
from kcagg.reading.column_names import name_key
from kcagg.reading.dataset import FileSchema
from kcagg.writing.model_file.values import Decoder, Encoder, Json


def encode_schema(schema: FileSchema) -> Json:
    """Return the schema as JSON, without the names of the columns that were left out."""
    names = schema.names
    if schema.has_header:
        # A left-out `t` beside a feature `T` is kept, so that it is never taken for that feature.
        used = {name_key(column.name) for column in schema.features.columns}
        names = [name for name in names if name_key(name) in used or name == schema.target]
    return {
        "names": names,
        "header": schema.has_header,
        "features": [_encode_column(column) for column in schema.features.columns],
        "target": schema.response and _encode_column(schema.response),
        "missing": schema.features.missing,
        "predictions": schema.predictions,
        "encoding": schema.code_page,
    }


def decode_schema(node: Json) -> FileSchema:
    """Return the schema that `encode_schema` described."""
    return FileSchema(
        names=node["names"],
        has_header=node["header"],
        features=Schema([_decode_column(each) for each in node["features"]], node["missing"]),
        response=node["target"] and _decode_column(node["target"]),
        predictions=node["predictions"],
        code_page=node["encoding"],
    )


def _encode_column(column: Column) -> Json:
    return {
        "name": column.name,
        "kind": column.kind,
        "unit": column.unit,
        "convention": column.convention,
        "first_year": int(column.first_year),
        "sentinels": Encoder().encode(column.sentinels),
        "levels": column.levels,
    }


def _decode_column(node: Json) -> Column:
    return Column(
        name=node["name"],
        kind=node["kind"],
        unit=node["unit"],
        convention=node["convention"],
        first_year=node["first_year"],
        sentinels=Decoder().decode(node["sentinels"]),
        levels=node["levels"],
    )
