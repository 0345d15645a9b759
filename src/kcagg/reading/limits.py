"""How large a table and a job may be. Importing this loads neither NumPy nor pandas."""

from pathlib import Path

import psutil

from kcagg.features.errors import DataError

MAX_BYTES = 2 * 10**9
MAX_ROWS = 10_000_000
MAX_COLUMNS = 20_000

CONTAINER_LIMIT = Path("/sys/fs/cgroup/memory.max")


def check_size(size: int = 0, rows: int = 0, columns: int = 0) -> None:
    """Refuse a table past the stated limits; `size` is in bytes, uncompressed."""
    for count, limit, unit in [
        (size, MAX_BYTES, "bytes"),
        (rows, MAX_ROWS, "rows"),
        (columns, MAX_COLUMNS, "columns"),
    ]:
        if count > limit:
            raise DataError(f"has {count:,} {unit}, and the limit is {limit:,}")


def memory_limit() -> int:
    """The bytes of memory that this machine has, or its container if that has fewer."""
    total = psutil.virtual_memory().total
    container = CONTAINER_LIMIT.read_text().strip() if CONTAINER_LIMIT.exists() else ""
    return min(total, int(container)) if container.isdigit() else total


def check_memory(needed: float, job: str) -> None:
    """Refuse a job that needs more bytes than there are, before it starts."""
    limit = memory_limit()
    if needed > limit:
        raise DataError(
            f"{job} needs about {needed / 1e9:,.1f} GB of memory, and this machine has "
            f"{limit / 1e9:,.1f} GB; use fewer rows or columns, or a larger machine"
        )
