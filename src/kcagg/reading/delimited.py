"""Text files as grids. chardet finds the encoding, and CleverCSV the separator."""

import csv
import io
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import islice
from pathlib import Path

import chardet
import clevercsv
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from kcagg.features.errors import DataError
from kcagg.reading.grid import TOP_ROWS, Grid
from kcagg.reading.limits import check_memory, check_size
from kcagg.reading.names import count_names

ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252"]
SEPARATORS = [",", ";", "\t", "|", " "]
NOT_TEXT = "is not text in UTF-8, UTF-16 or Windows-1252, nor named .xlsx or .parquet"


def read_delimited(path: Path, expected: Sequence[str]) -> Grid:
    """Split a text file into fields, which stay text."""
    data = path.read_bytes()
    check_size(rows=data.count(b"\n") - TOP_ROWS)
    encoding = chardet.detect(data, max_bytes=len(data) + 1, include_encodings=ENCODINGS)[
        "encoding"
    ]
    if encoding is None:
        raise DataError(NOT_TEXT)

    def lines() -> Iterator[str]:
        return io.TextIOWrapper(io.BytesIO(data), encoding, newline="")

    try:
        top = list(islice((line.strip("\r\n") for line in lines() if line.strip()), TOP_ROWS))
        separator = _sniff(top)
        below = (line.replace('"', "").split(separator) for line in top[1:])
        if any(count_names([top[:1]], expected)) and not any(count_names(below, expected)):
            separator = "\t"  # the first line is one name, so there is one column, as in 1,5
        if separator == " ":
            grid = _split((line.strip().replace("\t", " ") + "\n" for line in lines()), " ")
        else:
            grid = _split_regular(data, encoding, separator) or _split(lines(), separator)
    except UnicodeError:
        raise DataError(NOT_TEXT) from None
    if encoding.endswith("1252") and not data.isascii():
        return replace(
            grid, note="read as Windows-1252; if its letters look wrong, save it as UTF-8"
        )
    return grid


def _sniff(lines: list[str]) -> str:
    sample = "\n".join(line[:2000].replace("\0", "") for line in lines)
    if re.search(r"\d\.? {2,}-?\d", sample) and not re.search(r"\t.*\t", sample):
        sample = re.sub(r"[ \t]+", " ", sample)  # among columns aligned by spaces, a tab is one too
    dialect = clevercsv.Detector().detect(sample, delimiters=SEPARATORS)
    if dialect is None:
        raise DataError("has no consistent separator between its columns; save it as CSV")
    return dialect.delimiter or "\t"


def _split_regular(data: bytes, encoding: str, separator: str) -> Grid | None:
    """Split several times faster, if every line is one row of the same length."""
    width = data[: data.find(b"\n")].count(separator.encode()) + 1
    check_size(columns=width)
    if f'{separator} "'.encode() in data:  # Arrow would keep such quotes as text
        return None
    names = [str(j) for j in range(width)]
    try:
        table = pyarrow.csv.read_csv(
            pa.BufferReader(data),
            pyarrow.csv.ReadOptions(
                column_names=names, encoding=encoding, use_threads=False, block_size=2**26
            ),
            pyarrow.csv.ParseOptions(delimiter=separator),
            pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.large_string())),
        )
    except pa.ArrowInvalid:
        return None
    if len(table) != data.count(b"\n") + (not data.endswith(b"\n")):
        return None
    cells = table.to_pandas().set_axis(range(width), axis=1).set_axis(range(1, len(table) + 1))
    return Grid(cells, separator=separator, lengths=pd.Series(width, cells.index))


def _split(lines: Iterable[str], separator: str) -> Grid:
    """Split lines into fields, a batch at a time, so that few are ever Python strings at once."""
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)
    ends = [0]  # the line on which each row ends: a quoted field may span several

    def rows() -> Iterator[list[str]]:
        for row in reader:
            ends.append(reader.line_num)
            yield row

    kind, batches, remaining = pa.large_list(pa.large_string()), [], rows()
    try:
        while batch := list(islice(remaining, 256)):
            check_size(columns=max(map(len, batch)))
            batches.append(pa.array(batch, kind))
    except csv.Error as error:
        raise DataError(f"row {ends[-1] + 1} has a quote out of place ({error})") from None
    table = pa.chunked_array(batches, kind).combine_chunks()
    starts, lengths = table.offsets.to_numpy()[:-1], np.diff(table.offsets)
    width = lengths.max(initial=0)
    check_memory(8 * len(table) * width, f"reading {len(table):,} rows of up to {width:,} fields")
    columns = {
        str(j): pc.fill_null(table.values.take(pa.array(starts + j, mask=lengths <= j)), "")
        for j in range(width)
    }
    numbers = np.array(ends[:-1], dtype=int) + 1
    cells = pa.table(columns).to_pandas().set_axis(range(width), axis=1).reindex(range(len(table)))
    return Grid(cells.set_axis(numbers), separator=separator, lengths=pd.Series(lengths, numbers))
