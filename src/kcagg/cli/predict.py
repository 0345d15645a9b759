"""`kcagg predict`: check everything that can fail early, then estimate, fit and write."""

import os
import sys
from pathlib import Path

import numpy as np

from kcagg.features.errors import blaming
from kcagg.reading import DataError, Dataset
from kcagg.reading.limits import check_memory
from kcagg.reading.new_rows import NewRows
from kcagg.writing.tables import FORMATS, check_fits, row_writer

ADDED = ["prediction", "lower", "upper"]
FEWEST_ROWS = 10
FEWEST_GROUPS = 3


def check_request(inputs: list[Path], output: Path, coverage: float) -> None:
    """Refuse an output or a coverage that could not be served, before any file is read."""
    if not 0 < coverage < 1:
        raise ValueError(f"--coverage is a share between 0 and 1, such as 0.9; got {coverage:g}")
    with blaming(output):
        if output.exists() and any(path.exists() and output.samefile(path) for path in inputs):
            raise DataError("is an input, which is never overwritten; choose another --output")
        if output.suffix.lower() not in FORMATS or (output.exists() and not output.is_file()):
            raise DataError(f"--output must be a file that ends in {', '.join(FORMATS)}")
        folder = next(parent for parent in output.absolute().parents if parent.exists())
        if not (folder.is_dir() and os.access(folder, os.W_OK)):
            raise DataError(f"cannot be written in {folder}")


def predict_rows(
    data: Dataset, new: NewRows, output: Path, coverage: float, prefix: str, seed: int
) -> None:
    """Write the new rows with their predictions, and print the error to expect."""
    from kcagg.cli import fitting  # slow to import, so only once the files are known to be good

    for note in data.notes + new.notes:
        _say(note)
    added = [prefix + name for name in ADDED]
    check_fits(new, output, added)
    rows, features = data.features.shape
    with blaming(data.path):
        _check_enough(data)
        needed = fitting.peak_bytes(data, len(new))
        check_memory(needed, f"fitting {rows:,} rows of {features:,} columns")

    splits = fitting.held_out_splits(data, seed)
    trials = []
    for number, (train, test) in enumerate(splits, 1):
        _say(f"Fit {number} of {len(splits) + 1}: {len(train):,} rows, to measure the error")
        trials.append(fitting.try_out(data, train, test, coverage, seed))
    _say(f"Fit {len(splits) + 1} of {len(splits) + 1}: all {rows:,} rows, to predict")
    model = fitting.fit(data, data.features.index.to_numpy(), seed)
    with row_writer(output, new, added) as write:
        for chunk in new:
            X = chunk.features
            write(chunk.written, np.c_[model.predict(X), model.predict_interval(X, coverage)])
    print(fitting.summary(trials, coverage))
    print(f"Wrote {len(new):,} rows to {output}")


def _check_enough(data: Dataset) -> None:
    if len(data.target) < FEWEST_ROWS:
        raise DataError(f"has {len(data.target)} rows with a target; {FEWEST_ROWS} are needed")
    if data.groups is not None and (count := data.groups.max() + 1) < FEWEST_GROUPS:
        raise DataError(f"has {count} groups; {FEWEST_GROUPS} are needed")


def _say(message: str) -> None:
    print(message, file=sys.stderr)
