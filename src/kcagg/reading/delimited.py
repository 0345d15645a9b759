"""Text files as grids, whose cells stay text. CleverCSV finds the separator."""

import csv
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain, islice, takewhile

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from kcagg.features.errors import DataError, require
from kcagg.features.spellings import is_value
from kcagg.reading import limits
from kcagg.reading.column_names import count_names
from kcagg.reading.source import Source
from kcagg.reading.structure import TOP_ROWS, Grid

SEPARATORS = [",", ";", "\t", "|", " "]
BLOCK_CHARACTERS = 2**21  # for a table of up to 100 columns, and more for a wider one
_MOST_COMMENTS = 10_000
_COMMENT = re.compile(r" *[#%]+([ \t]?)")
_QUOTED = re.compile(r'"(?:[^"]|"")*"')


@dataclass(frozen=True)
class Dialect:
    """How a file's lines are split into fields."""

    separator: str  # a space stands for any run of spaces and tabs
    width: int = 0  # how many fields most lines have
    widest: int = 0  # of the first lines
    comments: int = 0  # how many lines of comments open the file
    header: int | None = None  # the number of the line among those that names the columns

    def split(self, line: str) -> list[str]:
        """Split a line with no regard to quotes."""
        return line.split() if self.separator == " " else line.rstrip("\r\n").split(self.separator)

    def count(self, line: str) -> int:
        """Return the number of fields in a line, roughly."""
        return len(self.split(re.sub(r'"[^"\t]{2,}"', "x", line)))

    def is_comment(self, line: str) -> bool:
        """Return whether a line is marked as a comment and cannot be a row, as "#12,3,4" can."""
        if not (mark := _COMMENT.match(line)):
            return False
        return (self.separator == " " and bool(mark[1])) or self.count(line) != self.width


def read_delimited(source: Source, encoding: str, expected: Sequence[str]) -> Grid:
    """Return a text file's grid. The `expected` column names help to find its dialect."""
    with source.open_text(encoding) as text:
        dialect = _find_dialect(text, expected)
    limits.check_size(columns=dialect.widest)
    skipped = dialect.comments > (dialect.header is not None)
    notes = [f"skipped the comments above row {dialect.comments + 1}"] if skipped else []
    return Grid(partial(_blocks, source, encoding, dialect), None, dialect.separator, notes)


def _find_dialect(lines: Iterator[str], expected: Sequence[str]) -> Dialect:
    top: list[str] = []
    others: list[str] = []
    for line in islice(lines, _MOST_COMMENTS):
        top.append(line)
        others += [line.strip("\r\n")] if line.strip() and not _COMMENT.match(line) else []
        if len(others) == TOP_ROWS:
            break
    rows = others if len(others) > 1 else [line.strip("\r\n") for line in top[:TOP_ROWS]]
    if not rows:
        raise DataError("is empty")
    dialect = Dialect(_find_separator(rows, expected))
    counts = [dialect.count(line) for line in rows]
    width = Counter(counts[len(counts) // 2 :]).most_common(1)[0][0]
    dialect = replace(dialect, width=width, widest=max(counts))

    def is_note(line: str) -> bool:
        if not (mark := _COMMENT.match(line)):
            return not line.strip()
        return (
            bool(mark[1]) or dialect.is_comment(line) or not any(map(is_value, dialect.split(line)))
        )

    comments = list(takewhile(is_note, top))
    if not "".join(comments).strip():
        return dialect
    below = top[len(comments) :][:1]
    header = _commented_header(comments, "".join(below), dialect, expected)
    return replace(dialect, comments=len(comments), header=header)


def _find_separator(lines: list[str], expected: Sequence[str]) -> str:
    # Ditto marks would look like the ends of quoted fields.
    sample = "\n".join(line[:2000].replace("\0", "") for line in lines)
    sample = re.sub(r'(?m)(?<![^\t\n])"(?![^\t\n])', "x", sample)
    if re.search(r"\d\.? {2,}-?\d", sample) and not re.search(r"\t.*\t", sample):
        sample = re.sub(
            r"[ \t]+", " ", sample
        )  # Among columns aligned by spaces, a tab is one too.
    dialect = require("clevercsv").Detector().detect(sample, delimiters=SEPARATORS)
    if dialect is None:
        raise DataError("has no consistent separator between its columns; save it as CSV")
    separator = dialect.delimiter or "\t"
    below = (line.replace('"', "").split(separator) for line in lines[1:])
    # If the first line is one name, then there is one column, and 1,5 is one number.
    one_column = any(count_names([lines[:1]], expected)) and not any(count_names(below, expected))
    return "\t" if one_column else separator


def _commented_header(
    comments: list[str], below: str, dialect: Dialect, expected: Sequence[str]
) -> int | None:
    """Return the number of the comment that is the header, as "# x y" or "# of rooms,y" is."""
    first = dialect.split(below.replace('"', ""))
    lines = {n: _unmarked(line, dialect) for n, line in enumerate(comments, 1) if line.strip()}
    rows = {n: line.replace('"', "") for n, line in lines.items()}
    fitting = [n for n, line in lines.items() if dialect.count(line) == dialect.width]
    *scores, own = count_names([*(dialect.split(rows[n]) for n in fitting), first], expected)
    if max(scores, default=0) > own:
        return max(zip(scores, fitting, strict=True))[1]
    lacks_header = not own and any(map(is_value, first))
    return max(lines) if lacks_header and max(lines) in fitting else None


def _unmarked(line: str, dialect: Dialect) -> str:
    return line.lstrip(" #%") if dialect.separator == " " else line


def _blocks(source: Source, encoding: str, dialect: Dialect) -> Iterator[pd.DataFrame]:
    """Yield the rows by their line numbers. A field that a short row lacks is NaN."""
    size, done = BLOCK_CHARACTERS * min(dialect.width // 100 + 1, 64), 0
    with source.open_text(encoding) as text:
        while lines := text.readlines(size):
            fields = _split_plain(lines, dialect) if done >= dialect.comments else None
            if fields is None:
                numbers, fields, done = _split_with_care(lines, text, dialect, done)
            else:
                numbers, done = np.arange(len(lines)) + done + 1, done + len(lines)
            starts, lengths = fields.offsets.to_numpy()[:-1], np.diff(fields.offsets)
            # One long row must not widen all the others. Its excess only has to show.
            columns = {
                str(j): fields.values.take(pa.array(starts + j, mask=lengths <= j))
                for j in range(min(lengths.max(initial=1), dialect.widest + 20))
            }
            cells = pa.table(columns).to_pandas(use_threads=False)
            yield cells.set_axis(range(len(columns)), axis=1).set_axis(numbers)


def _split_plain(lines: list[str], dialect: Dialect) -> pa.LargeListArray | None:
    """Split all lines at once, unless some hold comments or quotes that matter."""
    text, separator = pa.array(lines, pa.large_string()), dialect.separator
    text = pc.utf8_rtrim(text, "\r\n")
    if pc.any(pc.match_substring_regex(text, "^ *[#%]")).as_py():
        return None
    if len(quoted := text.filter(pc.match_substring(text, '"'))):
        inside = r'[^"\s]+' if separator == " " else f'[^"{separator}]*'
        field, between = f'(?:"{inside}"|{inside})', f"[{separator}]" + "+" * (separator == " ")
        if not pc.all(pc.match_substring_regex(quoted, f"^{field}(?:{between}{field})*$")).as_py():
            return None
        text = pc.replace_substring(text, '"', "")
    if separator == " ":
        return pc.ascii_split_whitespace(pc.ascii_trim_whitespace(text))
    return pc.split_pattern(text, separator)


def _split_with_care(
    block: list[str], rest: Iterator[str], dialect: Dialect, done: int
) -> tuple[np.ndarray, pa.LargeListArray, int]:
    """Return the rows' numbers, their fields and the last line read, which may lie in `rest`."""
    numbers, rows, start = [], [], done
    lines: Iterator[str] = chain(block, rest)
    if dialect.separator == " ":
        lines = (line.strip().replace("\t", " ") + "\n" for line in lines)
    pending: list[str] = []
    # The reader gets a row's first line from `pending`, and takes further ones as it needs them.
    feed = iter(lambda: pending.pop() if pending else next(lines, None), None)
    reader = csv.reader(feed, delimiter=dialect.separator, skipinitialspace=True, strict=True)
    usual_limit = csv.field_size_limit(limits.MAX_LINE)
    try:
        while done < start + len(block):
            line, done = next(lines), done + 1
            if done == dialect.header:
                line = _unmarked(line, dialect).lstrip(" ")
            elif done <= dialect.comments or dialect.is_comment(line):
                continue
            numbers.append(done)
            fields = dialect.split(line)
            if done == start + len(block) and fields and _is_open(fields[-1]):
                block.extend(islice(rest, 1))  # The next line decides how this one is read.
            if '"' not in line:
                rows.append(fields)
            elif _quotes_are_text(fields, "".join(block[done - start : done - start + 1]), dialect):
                rows.append([_unquoted(field) for field in fields])
            else:
                pending.append(line)
                before = reader.line_num
                rows.append(next(reader))
                done += reader.line_num - before - 1
    except csv.Error as error:
        raise DataError(f"row {numbers[-1]} has a quote out of place ({error})") from None
    finally:
        csv.field_size_limit(usual_limit)
    return np.array(numbers, int), pa.array(rows, pa.large_list(pa.large_string())), done


def _quotes_are_text(fields: list[str], following: str, dialect: Dialect) -> bool:
    """Return whether a line is a whole row as it stands, although a field starts with a quote.

    Such a quote is a ditto mark or, between tabs, any text: many programs never quote there.
    """
    if len(fields) != dialect.width or not (dialect.separator == "\t" or '"' in fields):
        return False
    # A last field may go on in the next line, which is then too short for a row.
    is_row = not following or len(dialect.split(following)) == max(dialect.width, 2)
    return is_row or not _is_open(fields[-1])


def _is_open(field: str) -> bool:
    return field.startswith('"') and field.count('"') % 2 == 1


def _unquoted(field: str) -> str:
    return field[1:-1].replace('""', '"') if _QUOTED.fullmatch(field) else field
