"""One reader for tables as people save them, shared by the command line and the study.

A file passes through these steps, a block of rows at a time:

- `formats`: the file becomes a grid of cells, as written;
- `structure` and `totals`: the header and the data rows are found in the grid;
- `dataset`: the columns get their roles, and `kcagg.features.types` decides what they hold;
- `new_rows`: a second file's columns are matched to those, and read the same way.

The names below load on first use, so that `kcagg.reading.limits` can be imported without pandas.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from kcagg.features.errors import DataError

if TYPE_CHECKING:
    from kcagg.reading.dataset import Dataset, FileSchema, read_dataset
    from kcagg.reading.new_rows import NewRows, read_new_rows

__all__ = ["DataError", "Dataset", "FileSchema", "NewRows", "read_dataset", "read_new_rows"]


def __getattr__(name: str) -> object:
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    module = "new_rows" if name in ("NewRows", "read_new_rows") else "dataset"
    return getattr(import_module(f"kcagg.reading.{module}"), name)
