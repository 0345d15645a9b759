"""One reader for tables as people save them, shared by the command line and the study.

A file passes through four steps:

- `formats`: the file becomes a grid of cells, as written;
- `layout`: the header and the data rows are found in the grid;
- `cells` and `columns`: each column becomes numbers, dates or text;
- `dataset`: columns are given their roles (and `new_rows` matches a second file's to them).

The names below load on first use, so that `kcagg.reading.limits` can be imported without pandas.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from kcagg.features.errors import DataError

if TYPE_CHECKING:
    from kcagg.reading.dataset import Dataset, read_dataset

__all__ = ["DataError", "Dataset", "read_dataset"]


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module("kcagg.reading.dataset"), name)
