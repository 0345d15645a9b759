"""A file's bytes and text, with any compression undone. chardet finds the encoding."""

import bz2
import codecs
import gzip
import io
import lzma
import re
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import IO, Self

import numpy as np

from kcagg.features.errors import DataError, listing, quote, require
from kcagg.reading import limits

UNICODE = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be"]
WESTERN = ["cp1252"]
OTHER_SCRIPTS = ["cp1251", "cp932", "euc_jp", "gb18030", "big5", "cp949"]

# In those scripts, bytes past ASCII come in runs or pairs. Western accents mostly stand alone.
_OTHER_SCRIPT = re.compile(
    rb"(?:[\xa4-\xc6][@-\xfe]){2,}"  # Big5, whose second bytes may be ASCII
    rb"|[\x81-\x83\x8d-\x90]."  # Japanese kana, likewise
    rb"|(?<![A-Za-z]{2})(?<![\x80-\xff])[\x80-\xff]{2,}"
)
_OPENERS: dict[str, Callable] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}
_DAMAGED = (EOFError, zlib.error, lzma.LZMAError, zipfile.BadZipFile)
_NOT_A_TABLE = re.compile(r"(?i)(^|/)(\.|__MACOSX|readme|licen[cs]e)|(/|\.(names|md|pdf|html?))$")
_BLOCK = 2**20


@dataclass(frozen=True)
class Source:
    """A file that can be read more than once."""

    opener: Callable[[], IO[bytes]]
    suffix: str  # of the name inside any compression, in lower case
    stored: int  # the bytes on disk

    @classmethod
    def of(cls, path: Path) -> Self:
        """Return the file at `path`, or the one table that is compressed in it."""
        stored, suffix = path.stat().st_size, path.suffix.lower()
        limits.check_size(stored)
        if suffix in _OPENERS:
            return cls(partial(_OPENERS[suffix], path), Path(path.stem).suffix.lower(), stored)
        if suffix != ".zip":
            return cls(lambda: path.open("rb"), suffix, stored)
        with _undamaged(), zipfile.ZipFile(path) as archive:
            names = [name for name in archive.namelist() if not _NOT_A_TABLE.search(name)]
        if len(names) != 1:
            raise DataError(f"holds {listing(names) or 'no table'}; unpack the one to be read")
        return cls(partial(_open_member, path, names[0]), Path(names[0]).suffix.lower(), stored)

    @contextmanager
    def open(self) -> Iterator[IO[bytes]]:
        """Open the uncompressed bytes."""
        with _undamaged(), self.opener() as file:
            yield file

    @contextmanager
    def open_text(self, encoding: str) -> Iterator[IO[str]]:
        """Open the text. Its lines may end in CR, LF or both, and keep their ends."""
        with self.open() as file:
            try:
                yield io.TextIOWrapper(file, encoding, newline="")
            except UnicodeError:
                raise DataError(f"is not text in {encoding}; give its encoding") from None

    def check_size(self, size: float, whole: bool) -> None:
        """Refuse a table of that many bytes. The limit is lower if it is to be held `whole`."""
        limits.check_size(size)
        if whole:
            limits.check_whole(size, self.stored)

    def count_lines(self, whole: bool) -> int:
        """Return about how many lines the text has, or refuse it if it is past the limits."""
        size = lines = line_length = 0
        with self.open() as file:
            while block := file.read(_BLOCK):
                ends = max(block.count(b"\n"), block.count(b"\r"))
                size, lines = size + len(block), lines + ends
                line_length = 0 if ends else line_length + len(block)
                if line_length > limits.MAX_LINE:
                    raise DataError(f"has a line of over {limits.MAX_LINE:,} characters")
                limits.check_size(rows=lines - 100)  # Some lines are titles and notes.
                self.check_size(size, whole)
        return lines

    def detect_encoding(self, code_page: str | None = None) -> str:
        """Return the text's encoding. If it is not Unicode, a given `code_page` is the answer."""
        with self.open() as file:
            sample = file.read(_BLOCK)
            is_wide = len(re.findall(rb"[\0-\x08]", sample[:4000])) > len(sample[:4000]) / 50
            if not (is_wide or sample.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))):
                # Digits and repeated labels mislead chardet, so it sees each foreign word once.
                while sample.isascii() and (block := file.read(_BLOCK)):
                    sample = block
                words = re.split(rb"[\0-/;]+", sample + file.readline(_BLOCK))
                sample = b" ".join(dict.fromkeys(word for word in words if not word.isascii()))
        # Given the choice, chardet takes a few Western words for Russian as often as not.
        in_runs = len(b"".join(_OTHER_SCRIPT.findall(sample)))
        past_ascii = np.count_nonzero(np.frombuffer(sample, np.uint8) > 127)
        candidates = UNICODE + WESTERN + (OTHER_SCRIPTS if 2 * in_runs > past_ascii else [])
        found = require("chardet").detect(sample, include_encodings=candidates)["encoding"]
        if found is None:
            raise DataError("is not text, nor named as a workbook or as Parquet")
        found = check_encoding(found)
        return found if found.startswith("utf") else code_page or found


def check_encoding(encoding: str) -> str:
    """Return Python's name for an encoding. UTF-8 may start with a byte-order mark."""
    try:
        "a".encode(encoding)
    except (LookupError, UnicodeError):
        raise DataError(f"{quote(encoding)} is no known encoding, such as cp1250") from None
    name = codecs.lookup(encoding).name
    return "utf-8-sig" if name in ("utf-8", "ascii") else name


def _open_member(path: Path, name: str) -> IO[bytes]:
    with zipfile.ZipFile(path) as archive:
        try:
            return archive.open(name)
        except RuntimeError as error:  # It has a password, or an unknown compression.
            raise DataError(f"cannot be unpacked ({error})") from None


@contextmanager
def _undamaged() -> Iterator[None]:
    try:
        yield
    except _DAMAGED as error:
        raise DataError(f"is damaged, or not compressed as its name says ({error})") from None
