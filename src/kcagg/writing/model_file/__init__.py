"""The model file: a zip archive with a stable part and a fitted part.

The stable part holds the training rows (`rows`), how their file was read (`file_schema`) and the
settings (`settings`). Every later release reads it, so its layout changes only together with the
format number. The fitted part (`state`) mirrors today's classes, and serves only the versions that
wrote it. Both write their values as JSON (`values`), and neither builds anything that `allowed`
does not list. `archive` puts the parts together. docs/model-file.md gives the layout.
"""

from __future__ import annotations

import zipfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from numpy.typing import ArrayLike

if TYPE_CHECKING:
    from kcagg.reading import FileSchema

MANIFEST = "kcagg.json"


@dataclass(frozen=True)
class Training:
    """All that `fit` was given, which is enough to fit the same model again."""

    settings: dict[str, Any]
    seed: int
    X: Any
    y: ArrayLike
    sample_weight: ArrayLike | None
    groups: ArrayLike | None
    inputs: Any
    unread: Sequence[int]  # the positions of the columns of X that nothing learns from
    reading: FileSchema | None = None  # how the training file was read, if there was one


def is_model_file(path: Path) -> bool:
    """Tell a model file from a table, which may be a zip archive too."""
    try:
        with zipfile.ZipFile(path) as archive:
            return MANIFEST in archive.namelist()
    except (OSError, zipfile.BadZipFile):
        return False
