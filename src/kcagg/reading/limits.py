"""How large a table and a job may be. Importing this loads neither NumPy nor pandas."""

from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path, PurePosixPath

import psutil

from kcagg.features.errors import DataError

MAX_BYTES = 2 * 10**9  # uncompressed, with 8 for each number of a binary format
MAX_ROWS = 10_000_000
MAX_COLUMNS = 20_000
MAX_LINE = 2**26  # the characters in one line or field of a text file
MAX_EXPANSION = 200  # the ratio of a table's size to its file's, for tables past SMALL_BYTES
SMALL_BYTES = 200 * 10**6
MEMORY_PER_BYTE = 8  # the peak while a whole table is read


def check_size(size: float = 0, rows: int = 0, columns: int = 0) -> None:
    """Refuse a table past the stated limits. Its `size` is in bytes, uncompressed."""
    for count, limit, unit in [
        (size, MAX_BYTES, "bytes of data"),
        (rows, MAX_ROWS, "rows"),
        (columns, MAX_COLUMNS, "columns"),
    ]:
        if count > limit:
            raise DataError(f"has at least {count:,.0f} {unit}, and the limit is {limit:,}")


def check_whole(size: float, stored: int) -> None:
    """Refuse to hold a whole table of `size` bytes, from a file of `stored`, if it is too large."""
    if size > max(SMALL_BYTES, MAX_EXPANSION * stored):
        raise DataError(
            f"expands from {stored:,} to at least {size:,.0f} bytes, and the limit is "
            f"{MAX_EXPANSION} times; if that is intended, save it as uncompressed CSV"
        )
    check_memory(MEMORY_PER_BYTE * size, "reading it")


@cache
def memory_limit() -> int:
    """Return the bytes of memory that this machine, container, cluster job or process may use."""
    limits = [psutil.virtual_memory().total, *_cgroup_limits(Path("/"))]
    if hasattr(psutil, "RLIMIT_AS"):
        limits.append(psutil.Process().rlimit(psutil.RLIMIT_AS)[0])
    return min(limit for limit in limits if limit > 0)


def _cgroup_limits(root: Path) -> Iterator[int]:
    """Yield the limit of this process's control group and of each one around it, on Linux."""
    listing = root / "proc/self/cgroup"
    for line in listing.read_text().splitlines() if listing.exists() else []:
        _, controllers, name = line.split(":", 2)
        if controllers and "memory" not in controllers.split(","):
            continue
        # Version 1 names its controllers, and version 2 does not.
        mount, file = ("memory", "memory.limit_in_bytes") if controllers else ("", "memory.max")
        group = PurePosixPath(name.lstrip("/"))
        for folder in (group, *group.parents):
            with suppress(OSError, ValueError):  # The group is hidden, or its limit is "max".
                yield int((root / "sys/fs/cgroup" / mount / folder / file).read_text())


def check_memory(needed: float, job: str) -> None:
    """Refuse a job that needs more bytes than there are, before it starts."""
    limit = memory_limit()
    if needed > limit:
        raise DataError(
            f"{job} needs about {needed / 1e9:,.1f} GB of memory, and this machine has "
            f"{limit / 1e9:,.1f} GB; use fewer rows or columns, or a larger machine"
        )
