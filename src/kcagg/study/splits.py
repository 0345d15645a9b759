"""The split stage: each replicate's three parts, as numbers."""

from collections.abc import Iterable

import numpy as np

from kcagg.study.datasets import Replicate, Source, draw_replicates
from kcagg.study.digests import file_digest
from kcagg.study.store import Arrays, write_block


def split_dataset(
    source: Source, checksum: str | None, scale: str | None, replicates: Iterable[int], output: str
) -> None:
    """Write ``X_<part>`` and ``y_<part>`` for the parts ``machines``, ``aggregation`` and ``test``.

    The aggregation rows' ``groups`` and ``times`` go with them, where the dataset has any.
    ``checksum`` is that of the data file when the run was planned.
    """
    if source.path is not None and file_digest(source.path) != checksum:
        raise ValueError(f"{source.path} changed after the run began. Run snakemake again.")
    drawn = draw_replicates(source, replicates)
    write_block(output, ((each.number, _arrays(each, source, scale)) for each in drawn))


def _arrays(replicate: Replicate, source: Source, scale: str | None) -> Arrays:
    features = replicate.features
    if source.predictions or (source.simulate and scale is None):
        X = features.to_numpy(float)
    else:
        from kcagg.machines.encoding import TableEncoder

        X = TableEncoder(scale=scale).fit(features.iloc[replicate.machine_rows]).transform(features)
    parts = {
        "machines": replicate.machine_rows,
        "aggregation": replicate.aggregation_rows,
        "test": replicate.test_rows,
    }
    arrays = {f"X_{part}": np.asarray(X)[rows] for part, rows in parts.items()}
    arrays |= {f"y_{part}": replicate.target[rows] for part, rows in parts.items()}
    for name, labels in {"groups": replicate.groups, "times": replicate.times}.items():
        if labels is not None:
            arrays[name] = labels[replicate.aggregation_rows]
    return arrays
