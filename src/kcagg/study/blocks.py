"""Blocks: which replicates, and which projection sizes, each cached file holds.

A job costs a second or so before it computes anything, so one job serves many replicates and
sizes. Its file is named by what it holds, as in ``0-9.npz`` or ``0-9_2-3-full.json``. A plan
takes the files that exist and asks for the rest, so nothing is computed twice.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

BLOCK = r"\d+-\d+"
SIZES = r"(?:\d+|full)(?:-(?:\d+|full))*"
SIZES_PER_FILE = 20  # keeps file names short


def block_name(block: range) -> str:
    return f"{block[0]}-{block[-1]}"


def parse_block(name: str) -> range:
    first, last = name.split("-")
    return range(int(first), int(last) + 1)


def sizes_name(sizes: Iterable[int | None]) -> str:
    return "-".join("full" if m is None else str(m) for m in sizes)


def parse_sizes(name: str) -> list[int | None]:
    return [None if m == "full" else int(m) for m in name.split("-")]


def cover(count: int, size: int, existing: Sequence[range] = ()) -> Iterator[range]:
    """Cover the first ``count`` replicates with existing blocks and, in the gaps, new ones.

    New blocks end at multiples of ``size``, so the cover is the same when a cluster job plans
    again after some of them have been written.

    >>> list(cover(12, 5, existing=[range(0, 2)]))
    [range(0, 2), range(2, 5), range(5, 10), range(10, 12)]
    """
    start = 0
    while start < count:
        if holding := [block for block in existing if start in block]:
            block = max(holding, key=lambda block: (block.stop, block.start))
        else:
            later = (block.start for block in existing if block.start > start)
            block = range(start, min(count, (start // size + 1) * size, *later))
        yield block
        start = block.stop


def block_files(folder: Path, count: int, size: int) -> dict[range, str]:
    """Name the files in ``folder`` that hold, or will hold, the first ``count`` replicates."""
    existing = [parse_block(path.stem) for path in folder.glob("[0-9]*.npz")]
    return {b: str(folder / f"{block_name(b)}.npz") for b in cover(count, size, existing)}


def sized_files(folder: Path, count: int, size: int, dimensions: Sequence[int | None]) -> list[str]:
    """Do as `block_files`, for files that each hold some projection sizes of a block."""
    existing: dict[int | None, dict[range, Path]] = defaultdict(dict)
    for path in sorted(folder.glob("[0-9]*.json")):
        name, sizes = path.stem.split("_")
        for m in parse_sizes(sizes):
            existing[m][parse_block(name)] = path
    files, missing = set(), defaultdict(list)
    for m in dimensions:
        for block in cover(count, size, list(existing[m])):
            if block in existing[m]:
                files.add(existing[m][block])
            else:
                missing[block].append(m)
    for block, wanted in missing.items():
        for start in range(0, len(wanted), SIZES_PER_FILE):
            sizes = sizes_name(wanted[start : start + SIZES_PER_FILE])
            files.add(folder / f"{block_name(block)}_{sizes}.json")
    return sorted(map(str, files))
