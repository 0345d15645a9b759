"""The training rows as Parquet, with a description in JSON that restores each column's type."""

import json
from collections.abc import Collection
from io import BytesIO
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from kcagg.writing.model_file.values import Decoder, Encoder, Json


def encode_table(table: Any, unread: Collection[int] = ()) -> tuple[bytes, Json]:
    """Return a DataFrame or matrix as Parquet and its description, without the `unread` columns."""
    if hasattr(table, "columns") and hasattr(table, "to_pandas"):
        table = table.to_pandas()
    is_matrix = not isinstance(table, pd.DataFrame)
    if isinstance(table, list | tuple):
        table = pd.DataFrame(np.array(table, dtype=object)).infer_objects()
    elif is_matrix:
        matrix = np.asarray(table)
        table = pd.DataFrame(matrix, dtype=object if matrix.dtype.kind in "OSU" else None)
    labels = [str(name) for name in table.columns]
    labels = labels if len(set(labels)) == len(labels) else list(map(str, range(len(labels))))
    encoder, stored, columns = Encoder(), {}, []
    for position, (name, column) in enumerate(table.reset_index(drop=True).items()):
        description = {"name": encoder.encode(name)}
        if position not in unread:
            stored[labels[position]], kind = _encode_column(column, encoder)
            description |= {"stored_as": labels[position], **kind}
        columns.append(description)
    file = BytesIO()
    arrow = pa.Table.from_pandas(pd.DataFrame(stored), preserve_index=False, nthreads=1)
    pq.write_table(arrow, file, compression="zstd", use_dictionary=False)
    return file.getvalue(), {"rows": len(table), "matrix": is_matrix, "columns": columns}


def decode_table(content: bytes, description: Json) -> pd.DataFrame | np.ndarray:
    """Return what `encode_table` was given. A column that was not stored comes back empty."""
    stored = pq.ParquetFile(pa.BufferReader(content)).read().to_pandas()
    decoder, empty = Decoder(), np.full(description["rows"], np.nan)
    columns = description["columns"]
    table = pd.DataFrame(
        {
            position: _decode_column(stored[column["stored_as"]], column, decoder)
            if "stored_as" in column
            else empty
            for position, column in enumerate(columns)
        }
    )
    if description["matrix"]:
        return np.ascontiguousarray(table.to_numpy())
    names = [decoder.decode(column["name"]) for column in columns]
    return table.set_axis(names, axis=1)


def decoded_size(content: bytes, description: Json) -> int:
    """Return a bound on the bytes that `decode_table` needs, without decoding anything."""
    metadata = pq.read_metadata(pa.BufferReader(content))
    size = 8 * max(description["rows"], metadata.num_rows) * len(description["columns"])
    for group in map(metadata.row_group, range(metadata.num_row_groups)):
        for chunk in map(group.column, range(group.num_columns)):
            # `encode_table` writes no dictionary, with which every row could repeat one long text.
            repeats = chunk.has_dictionary_page and chunk.physical_type == "BYTE_ARRAY"
            size += max(
                8 * chunk.num_values,
                chunk.total_uncompressed_size * (chunk.num_values if repeats else 1),
            )
    return size


def unstored_columns(description: Json) -> list[int]:
    """Return the positions that `encode_table` was told are unread."""
    return [j for j, column in enumerate(description["columns"]) if "stored_as" not in column]


def _encode_column(column: pd.Series, encoder: Encoder) -> tuple[pd.Series, dict[str, Json]]:
    if isinstance(column.dtype, pd.SparseDtype):
        column = column.sparse.to_dense()
    if isinstance(column.dtype, pd.CategoricalDtype):
        # Parquet forgets the categories that are not text, and their order.
        levels = encoder.encode_entry(column.name, list(column.cat.categories))
        return column.cat.codes, {"categories": levels, "ordered": bool(column.cat.ordered)}
    if column.dtype == object and pd.api.types.infer_dtype(column, skipna=False) != "string":
        # A Parquet column has one type, so the cells of a mixed column each keep theirs in JSON.
        cells = encoder.encode_entry(column.name, column.tolist())
        return pd.Series(map(json.dumps, cells), dtype="str"), {"dtype": "json"}
    return column, {"dtype": str(column.dtype)}


def _decode_column(column: pd.Series, description: Json, decoder: Decoder) -> pd.Series:
    if "categories" in description:
        levels = decoder.decode(description["categories"])
        return pd.Series(pd.Categorical.from_codes(column, levels, description["ordered"]))
    if description["dtype"] == "json":
        return pd.Series(decoder.decode([json.loads(cell) for cell in column]), dtype=object)
    # Parquet has no unit of seconds, and pandas reads a column of objects back as text.
    changed = description["dtype"].startswith(("object", "datetime64[s", "timedelta64[s"))
    return column.astype(description["dtype"]) if changed else column
