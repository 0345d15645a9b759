"""What a command was asked to do, and the checks of it that need no file to be read."""

import os
from collections.abc import Collection, Sequence
from decimal import Decimal
from pathlib import Path
from typing import NamedTuple

from kcagg.features.errors import DataError, blaming, quote


class Roles(NamedTuple):
    """The part that each column of a training table plays, as `read_dataset` names them."""

    target: str
    drop: Sequence[str] = ()
    categorical: Sequence[str] = ()
    group: str | None = None
    time: str | None = None
    predictions: bool = False


class Spelling(NamedTuple):
    """How a file is written, where the reader cannot tell."""

    sheet: str | None = None
    missing: Sequence[str] = ()
    decimal: str | None = None
    date_order: str | None = None
    encoding: str | None = None


class Output(NamedTuple):
    """The file of predictions, and the columns to add to it."""

    path: Path
    coverage: float = 0.9
    quantiles: Sequence[float] = ()
    prefix: str = ""

    @property
    def names(self) -> list[str]:
        """The names of the added columns.

        >>> Output(Path("out.csv"), quantiles=[0.5, 1e-5], prefix="my_").names
        ['my_prediction', 'my_lower', 'my_upper', 'my_q0.5', 'my_q0.00001']
        """
        levels = (f"q{Decimal(repr(level)):f}" for level in self.quantiles)
        return [self.prefix + name for name in ["prediction", "lower", "upper", *levels]]


def parse_levels(texts: Sequence[str]) -> list[float]:
    """Return the distinct levels in the values of `--quantiles`, in the order given.

    >>> parse_levels(["0.9, .5", "0.50"])
    [0.9, 0.5]
    """
    levels = []
    for text in (part for whole in texts for part in whole.split(",")):
        try:
            levels.append(float(text))
        except ValueError:
            levels.append(0)
        if not 0 < levels[-1] < 1:
            raise ValueError(
                f"--quantiles takes levels between 0 and 1, such as 0.1,0.5,0.9; got {quote(text)}"
            )
    return list(dict.fromkeys(levels))


def check_coverage(coverage: float) -> None:
    """Refuse a coverage that is not a share."""
    if not 0 < coverage < 1:
        raise ValueError(f"--coverage is a share between 0 and 1, such as 0.9; got {coverage:g}")


def check_output(
    option: str, path: Path, inputs: Collection[Path], suffixes: Sequence[str] = ()
) -> None:
    """Refuse a path that is one of the `inputs`, lacks one of the `suffixes` or is unwritable."""
    with blaming(path):
        if path.exists() and any(other.exists() and path.samefile(other) for other in inputs):
            raise DataError(f"is an input, which is never overwritten; choose another {option}")
        if path.exists() and not path.is_file():
            raise DataError(f"{option} must name a file")
        if suffixes and path.suffix.lower() not in suffixes:
            raise DataError(f"{option} must be a file that ends in {', '.join(suffixes)}")
        folder = next(parent for parent in path.absolute().parents if parent.exists())
        if not (folder.is_dir() and os.access(folder, os.W_OK)):
            raise DataError(f"cannot be written in {folder}")
