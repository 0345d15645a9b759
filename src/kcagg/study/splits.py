"""The split stage: each replicate's three parts, as numbers."""

from collections.abc import Iterable

from kcagg.study.datasets import Replicate, Source, draw_replicates
from kcagg.study.store import Arrays, write_block


def split_dataset(
    source: Source, checksum: str | None, scale: str | None, replicates: Iterable[int], output: str
) -> None:
    """Write a block of encoded replicates. ``checksum`` is the data file's when the run began."""
    source.require_unchanged(checksum)
    drawn = draw_replicates(source, replicates)
    write_block(output, ((each.number, encode_parts(each, scale)) for each in drawn))


def encode_parts(replicate: Replicate, scale: str | None) -> Arrays:
    """Return ``X_<part>`` and ``y_<part>`` for ``machines``, ``aggregation`` and ``test``.

    The encoding is learnt on the machines' rows alone. The aggregation rows' ``groups`` and
    ``times`` go with them, where the dataset has any.
    """
    parts = {
        "machines": replicate.machine_rows,
        "aggregation": replicate.aggregation_rows,
        "test": replicate.test_rows,
    }
    features = replicate.features
    arrays = {f"y_{part}": replicate.target[rows] for part, rows in parts.items()}
    if scale is None and (features.dtypes == "float64").all() and features.notna().all(axis=None):
        X = features.to_numpy()
        arrays |= {f"X_{part}": X[rows] for part, rows in parts.items()}
    else:
        from kcagg.features.encoding import TableEncoder

        encoder, fitting = TableEncoder(scale), features.iloc[parts.pop("machines")]
        arrays["X_machines"] = encoder.fit_transform(fitting, arrays["y_machines"])
        arrays |= {f"X_{part}": encoder.transform(features.iloc[r]) for part, r in parts.items()}
    for name, labels in {"groups": replicate.groups, "times": replicate.times}.items():
        if labels is not None:
            arrays[name] = labels[replicate.aggregation_rows]
    return arrays
