"""The rule `load_dataset`: a user's file, read once for all replicates."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from kcagg.reading import read_dataset
from kcagg.study.data.stored import pack_features
from kcagg.study.files import write_block
from kcagg.study.software import checksum


def load_dataset(path: str, sha256: str, options: Mapping[str, Any], output: str) -> None:
    """Store a file's rows as replicate 0. The `options` are those of `read_dataset`.

    `sha256` is the file's checksum when the run began, under which Snakemake records this job.
    """
    data = read_dataset(path, **options)
    if checksum([path]) != sha256:
        raise ValueError(f"{path} was edited during the run. Run snakemake again.")
    arrays = pack_features(data.features) | {"y": data.target}
    for name, labels in {"groups": data.groups, "times": data.times}.items():
        if labels is not None:
            arrays[name] = np.unique(labels, return_inverse=True)[1]
    write_block(output, [(0, arrays)])


def describe_file(path: str, **options: Any) -> dict[str, Any]:
    """Return what the workflow must know of a file before any job, to size and check the jobs."""
    data = read_dataset(path, **options)
    rows, columns = data.features.shape
    mean = float(data.target.mean())
    return {"rows": rows, "columns": columns, "target_mean": mean, "notes": list(data.notes)}
