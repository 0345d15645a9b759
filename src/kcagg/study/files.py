"""The files that jobs hand to each other.

A block file holds the arrays of some replicates. It is an ordinary ``.npz`` archive, in which
``np.load(path)["3/y"]`` is the array ``y`` of replicate 3.
"""

import csv
import hashlib
import io
import math
import mmap
import struct
import zipfile
import zlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from kcagg.writing.atomic import writing

Arrays = dict[str, np.ndarray]


class DamagedFileError(OSError):
    """An intermediate file cannot be read. `path` names it."""

    def __init__(self, path: str | Path, cause: object) -> None:
        super().__init__(f"{path} is damaged or cut short ({cause})")
        self.path = Path(path)


def write_text(path: str | Path, text: str) -> None:
    with writing(path) as file:
        file.write(text.encode())


def write_block(
    path: str | Path, replicates: Iterable[tuple[int, Mapping[str, ArrayLike | None]]]
) -> None:
    """Write each replicate's arrays but those that are None, holding one replicate at a time.

    Equal arrays give equal bytes, which the key of the machines' cache relies on.
    """
    with writing(path) as file, zipfile.ZipFile(file, "w") as archive:
        for replicate, arrays in replicates:
            for name, values in arrays.items():
                if values is None:
                    continue
                array = np.asarray(values, order="C")
                header = np.lib.format.header_data_from_array_1_0(array)
                with archive.open(f"{replicate}/{name}.npy", "w", force_zip64=True) as member:
                    np.lib.format.write_array_header_1_0(member, header)
                    member.write(array.reshape(-1).view(np.uint8).data)


class Block:
    """A block file, open for reading.

    Every projection reads all the machines' predictions, so `read` can map the arrays into memory
    where they lie in the archive. That is several times faster than `np.load`.
    """

    def __init__(self, path: str | Path) -> None:
        self.path = path
        with Path(path).open("rb") as file, self._naming_damage():
            self._bytes = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
            self._members: dict[int, dict[str, zipfile.ZipInfo]] = {}
            for member in zipfile.ZipFile(file).infolist():
                replicate, _, name = member.filename.removesuffix(".npy").partition("/")
                self._members.setdefault(int(replicate), {})[name] = member

    @property
    def replicates(self) -> list[int]:
        return list(self._members)

    @property
    def checksum(self) -> str:
        """A checksum of the contents, made at no cost from those that the archive holds."""
        members = (m for arrays in self._members.values() for m in arrays.values())
        listing = repr([(member.filename, member.file_size, member.CRC) for member in members])
        return hashlib.sha256(listing.encode()).hexdigest()

    def read(self, replicate: int, *, copy: bool = True) -> Arrays:
        """Return a replicate's arrays. Without `copy` they are read-only, and are not verified."""
        with self._naming_damage():
            members = self._members[replicate].items()
            return {name: self._array(member, copy) for name, member in members}

    def _array(self, member: zipfile.ZipInfo, copy: bool) -> np.ndarray:
        # A member's data follow a header of 30 bytes, its name and a field of extras.
        lengths = struct.unpack_from("<HH", self._bytes, member.header_offset + 26)
        start = member.header_offset + 30 + sum(lengths)
        data = memoryview(self._bytes)[start : start + member.file_size]
        if copy and zlib.crc32(data) != member.CRC:
            raise ValueError(f"the checksum of {member.filename} is wrong")
        # An array's header is 8 bytes of magic, 2 that give the length of the rest, and the rest.
        end = 10 + struct.unpack_from("<H", data, 8)[0]
        shape, dtype = _read_header(bytes(data[8:end]))
        array = np.frombuffer(data, dtype, math.prod(shape), end).reshape(shape)
        return array.copy() if copy else array

    @contextmanager
    def _naming_damage(self) -> Iterator[None]:
        try:
            yield
        except (zipfile.BadZipFile, ValueError, KeyError, struct.error) as error:
            raise DamagedFileError(self.path, error) from error


@cache
def _read_header(header: bytes) -> tuple[tuple[int, ...], np.dtype]:
    shape, _, dtype = np.lib.format.read_array_header_1_0(io.BytesIO(header))
    return shape, dtype


def write_records(path: str | Path, records: Sequence[Mapping[str, object]]) -> None:
    """Write a small CSV file with one line for each record."""
    text = io.StringIO()
    writer = csv.DictWriter(text, list(records[0]), lineterminator="\n")
    writer.writeheader()
    writer.writerows(records)
    write_text(path, text.getvalue())


def read_records(path: str | Path, count: int) -> list[dict[str, Any]]:
    """Read the `count` records that `write_records` wrote. All but a family are numbers."""
    try:
        text = Path(path).read_text()
        records = [
            {k: v if k == "family" else float(v or "nan") for k, v in record.items()}
            for record in csv.DictReader(text.splitlines())
        ]
    except (ValueError, TypeError, csv.Error) as error:
        raise DamagedFileError(path, error) from error
    if len(records) != count or not text.endswith("\n"):
        raise DamagedFileError(path, f"it should hold {count} whole records")
    return records
