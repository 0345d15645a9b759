"""The files that jobs hand to each other. A file appears whole or not at all."""

import json
import zipfile
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

import numpy as np

Arrays = Mapping[str, np.ndarray]


@contextmanager
def writing(path: str | Path) -> Iterator[IO[bytes]]:
    """Open a binary file that takes the name ``path`` only once it is complete."""
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{path.name}.partial")  # a killed job's is overwritten by the next
    try:
        with partial.open("wb") as file:
            yield file
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def write_text(path: str | Path, text: str) -> None:
    with writing(path) as file:
        file.write(text.encode())


def write_json(path: str | Path, value: Any) -> None:
    write_text(path, json.dumps(value))


def read_json(path: str | Path) -> Any:
    return json.loads(Path(path).read_bytes())


def write_block(path: str | Path, replicates: Iterable[tuple[int, Arrays]]) -> None:
    """Write each replicate's arrays into one ``.npz`` file, holding one replicate at a time."""
    with writing(path) as file, zipfile.ZipFile(file, "w") as archive:
        for replicate, arrays in replicates:
            for name, array in arrays.items():
                with archive.open(f"{replicate}/{name}.npy", "w", force_zip64=True) as member:
                    np.save(member, array, allow_pickle=False)


def read_replicate(paths: Iterable[str], replicate: int, *names: str) -> list[Any]:
    """Read the named arrays of one replicate, from whichever block holds it.

    An array that the replicate does not have is None.
    """
    for path in paths:
        with np.load(path) as block:
            if any(key.startswith(f"{replicate}/") for key in block):
                return [block.get(f"{replicate}/{name}") for name in names]
    raise LookupError(f"Replicate {replicate} is in none of the files {list(paths)}.")
