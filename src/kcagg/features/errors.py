"""The error that a fault in a user's table or file raises."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path
from types import ModuleType


class DataError(ValueError):
    """A table is wrong, ambiguous or too large. One line names the place and the cause."""


@contextmanager
def blaming(path: str | Path, only: type[Exception] = Exception) -> Iterator[None]:
    """Put the file's name in front of the faults found inside the block, or `only` of some."""
    try:
        yield
    except (DataError, OSError) as error:
        if not isinstance(error, only):
            raise
        raise DataError(f"{path}: {getattr(error, 'strerror', None) or error}") from None


def require(module: str) -> ModuleType:
    """Import a library that only files and reports need, or say how to install it."""
    try:
        return import_module(module)
    except ModuleNotFoundError:
        raise DataError(
            f"needs the package {module}; install kcagg with its extra, as in pip install '.[cli]'"
        ) from None


def quote(value: object) -> str:
    """Return a user's value, short and on one line."""
    text = str(value)
    return repr(text if len(text) <= 60 else text[:57] + "...")


def listing(values: Iterable[object], most: int = 8) -> str:
    """Return the first few of a user's values.

    >>> listing("abc", most=2)
    "'a', 'b' and 1 more"
    """
    values = list(values)
    rest = f" and {len(values) - most:,} more" if len(values) > most else ""
    return ", ".join(map(quote, values[:most])) + rest


def refuse_together(faults: Sequence[str], most: int = 20) -> None:
    """Raise the faults of several columns as one error, so that one round of edits can do."""
    if len(faults) == 1:
        raise DataError(faults[0])
    if faults:
        shown = " ".join(f"({n}) {fault}." for n, fault in enumerate(faults[:most], 1))
        rest = f" And {len(faults) - most:,} more." if len(faults) > most else ""
        raise DataError(f"{len(faults):,} columns have faults. {shown}{rest}")
