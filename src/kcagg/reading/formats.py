"""Choosing a file's format by its name, and reading the two that declare their columns."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from itertools import islice
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from kcagg.features.errors import DataError, quote, require
from kcagg.reading import limits, workbook
from kcagg.reading.delimited import read_delimited
from kcagg.reading.source import Source, check_encoding
from kcagg.reading.structure import Grid

PARQUET = {".parquet", ".pq"}
BLOCK_BYTES = 2**23

# liac-arff refuses dates, and cuts off the fractions in a column that is declared as integers.
_ARFF_TYPE = re.compile(
    r"""(?i)^(\s*@attribute\s+(?:'.*?'|".*?"|\S+))\s+(?:(date)\b.*|integer\b.*)"""
)


def read_grid(
    path: Path,
    sheet: str | None,
    expected: Sequence[str],
    *,
    whole: bool,
    encoding: str | None = None,
    code_page: str | None = None,
) -> Grid:
    """Return a file's grid, which is kept in memory if it is wanted `whole` or is small.

    The `expected` column names help to find the table. Text is in the `encoding` if one is given.
    Otherwise it is in Unicode or else, where that is known, in the `code_page`.
    """
    source = Source.of(path)
    if source.suffix in workbook.SUFFIXES:
        return workbook.read_workbook(source, sheet, expected)
    if sheet is not None:
        raise DataError(f"is not a workbook, so it has no sheet {quote(sheet)}")
    if source.suffix in PARQUET:
        grid = _read_parquet(source, whole)
    else:
        grid = _read_text(source, expected, whole, encoding, code_page)
    blocks = list(islice(grid.blocks(), None if whole else 2))
    if len(blocks) > 1 and not whole:
        return grid
    blocks = [pd.concat(blocks)] if len(blocks) > 1 else blocks
    return replace(grid, blocks=lambda: blocks)


def _read_text(
    source: Source, expected: Sequence[str], whole: bool, given: str | None, code_page: str | None
) -> Grid:
    lines = source.count_lines(whole)
    encoding = check_encoding(given) if given else source.detect_encoding(code_page)
    if source.suffix == ".arff":
        grid = _read_arff(source, encoding)
        width = len(grid.names or [])
        source.check_size(8 * (lines - width) * width, whole)  # Sparse rows leave their zeros out.
    else:
        grid = read_delimited(source, encoding, expected)
    if encoding.startswith("utf"):
        return grid
    guess = [] if given else [f"read as {encoding}; if its letters look wrong, give the encoding"]
    return replace(grid, code_page=encoding, notes=guess + grid.notes)


@contextmanager
def _open_parquet(source: Source, dictionaries: Sequence[str] = ()) -> Iterator[pq.ParquetFile]:
    try:
        with source.open() as file:
            yield pq.ParquetFile(file, read_dictionary=dictionaries, buffer_size=2**20)
    except pa.ArrowException as error:
        raise DataError(f"is not a readable Parquet file ({error})") from None


def _read_parquet(source: Source, whole: bool) -> Grid:
    with _open_parquet(source) as file:
        schema, rows, size = file.schema_arrow, file.metadata.num_rows, 0
        limits.check_size(rows=rows, columns=len(schema))
    for size in _parquet_sizes(source):
        source.check_size(size, whole)
    step = max(1, rows if whole else max(BLOCK_BYTES, 8000 * len(schema)) * rows // (size + 1))

    # Parquet forgets that numbers were categories, but pandas leaves a record of it.
    described = (schema.pandas_metadata or {}).get("columns", [])
    marked = {each.get("field_name") for each in described if each["pandas_type"] == "categorical"}
    are_categories = [name in marked for name in schema.names]

    def blocks() -> Iterator[pd.DataFrame]:
        done = 0
        with _open_parquet(source) as file:
            for batch in file.iter_batches(step, use_threads=False):
                columns = dict(enumerate(map(_wrapped, batch.columns, are_categories)))
                yield pd.DataFrame(columns, range(done + 1, done + 1 + len(batch)))
                done += len(batch)

    return Grid(blocks, schema.names, stored_as=schema)


def _wrapped(column: pa.Array, is_category: bool) -> pd.arrays.ArrowExtensionArray:
    # pandas cannot work on Arrow's views of text.
    plain = {pa.string_view(): pa.large_string(), pa.binary_view(): pa.large_binary()}
    column = column.cast(plain.get(column.type, column.type))
    return pd.arrays.ArrowExtensionArray(column.dictionary_encode() if is_category else column)


def _parquet_sizes(source: Source) -> Iterator[int]:
    """Yield ever closer lower bounds on a Parquet table's size, without expanding the table."""
    with _open_parquet(source) as file:
        groups = map(file.metadata.row_group, range(file.num_row_groups))
        parts = [group.column(j) for group in groups for j in range(group.num_columns)]
    size = 8 * sum(part.num_values for part in parts)
    yield max(size, sum(part.total_uncompressed_size for part in parts))
    # A text that many rows repeat is stored once, so the stated sizes leave its copies out.
    texts = [part for part in parts if "BYTE_ARRAY" in part.physical_type]
    names = {part.path_in_schema for part in texts}
    deltas = {part.path_in_schema for part in texts if "DELTA" in str(part.encodings)}
    with _open_parquet(source, sorted(names - deltas)) as file:
        for batch in file.iter_batches(64 if deltas else 2**16, columns=sorted(names)):
            size += sum(map(_expanded_bytes, batch.columns))
            yield size


def _expanded_bytes(column: pa.Array) -> int:
    if isinstance(column, pa.DictionaryArray) and column.dictionary.type in ("string", "binary"):
        return pc.sum(pc.binary_length(column.dictionary).take(column.indices)).as_py() or 0
    if isinstance(column, pa.StructArray):
        return sum(map(_expanded_bytes, column.flatten()))
    return _expanded_bytes(column.values) if pa.types.is_nested(column.type) else column.nbytes


def _read_arff(source: Source, encoding: str) -> Grid:
    arff = require("arff")

    def retyped(match: re.Match) -> str:
        return f"{match[1]} {'string' if match[2] else 'numeric'}"

    @contextmanager
    def load() -> Iterator[dict]:
        try:
            with source.open_text(encoding) as text:
                lines = map(partial(_ARFF_TYPE.sub, retyped), map(str.strip, text))
                yield arff.load(lines, return_type=arff.DENSE_GEN)
        except arff.ArffException as error:
            cause = type(error).__name__
            raise DataError(f"is not readable as ARFF ({cause} in line {error.line})") from None

    with load() as content:
        names, kinds = zip(*content["attributes"], strict=True)
    limits.check_size(columns=len(names))
    dtypes = {
        j: pd.CategoricalDtype(list(dict.fromkeys(filter(None, kind))))
        if isinstance(kind, list)
        else ("str" if kind == "STRING" else float)
        for j, kind in enumerate(kinds)
    }

    def blocks() -> Iterator[pd.DataFrame]:
        done = 0
        with load() as content:
            while rows := list(islice(content["data"], max(1000, BLOCK_BYTES // 32 // len(names)))):
                numbers, done = range(done + 1, done + 1 + len(rows)), done + len(rows)
                yield pd.DataFrame(rows, numbers, dtype=object).astype(dtypes)

    return Grid(blocks, list(names))
