"""The rule `split_dataset`: which rows go where, encoded as numbers.

A split file has, for each replicate:

- ``machine_rows``, ``aggregation_rows`` and ``test_rows``, which count in the dataset;
- ``y``, and any ``groups`` and ``times``, of the aggregation rows;
- ``X_machines``, ``y_machines``, ``X_aggregation`` and ``X_test``, to fit machines and to predict.

Under cross-fitting the last four come once for each fold, as ``fold0/X_machines`` and so on.
The test responses are never in this file.
"""

from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np

from kcagg.resampling import divide_rows, label_units, make_splits
from kcagg.study.data.stored import Features, unpack_features
from kcagg.study.files import Arrays, Block, write_block
from kcagg.study.seeds import derive_seed


class Rows(NamedTuple):
    """One replicate's data, with the positions of its training rows and of its test rows."""

    replicate: int
    arrays: Arrays
    features: Features
    units: np.ndarray
    train: np.ndarray
    test: np.ndarray


def split_dataset(
    data: str,
    machine_share: float,
    folds: int | None,
    scale: str | None,
    seed: int,
    dataset: str,
    splits: str,
    test_responses: str,
    **held_out: Any,
) -> None:
    """Write each replicate's split, and its test responses to a file of their own.

    Without `folds` this is the paper's split: the machines get one part of the training rows and
    never see the other. A `machine_share` of 0 is for columns that are predictions already. The
    other keywords are those of `hold_out`.
    """
    responses = []

    def split(rows: Rows) -> Arrays:
        responses.append((rows.replicate, {"y": rows.arrays["y"][rows.test]}))
        state = derive_seed(seed, dataset, rows.replicate, "cross_fit" if folds else "halves")
        if folds:
            return _cross_fit(rows, folds, scale, state)
        machines, aggregation = rows.train[:0], rows.train
        if machine_share:
            machines, aggregation = _divide(
                rows.arrays, rows.units, rows.train, machine_share, state
            )
        return _describe(rows, machines, aggregation) | _encode(rows, machines, aggregation, scale)

    replicates = hold_out(data, seed=seed, dataset=dataset, **held_out)
    write_block(splits, ((rows.replicate, split(rows) | {"seed": seed}) for rows in replicates))
    write_block(test_responses, responses)


def hold_out(
    data: str,
    replicates: Iterable[int],
    test_share: float,
    fixed_test: bool,
    simulated: bool,
    sample: int | None,
    seed: int,
    dataset: str,
) -> Iterator[Rows]:
    """Set each replicate's test rows aside. They are the same under both protocols.

    With `sample`, only that many rows take part, and a larger sample holds every smaller one.
    """
    block, arrays = Block(data), None
    for replicate in replicates:
        if simulated or arrays is None:
            arrays = block.read(replicate if simulated else 0)
            features = unpack_features(arrays)
            units = label_units(features, arrays["y"], arrays.get("groups"))
        drawn, rows = None if fixed_test else replicate, np.arange(len(units))
        if sample is not None:
            rng = np.random.default_rng(derive_seed(seed, dataset, drawn, "data"))
            rows = np.sort(rng.permutation(rows)[:sample])
        state = derive_seed(seed, dataset, drawn, "test")
        train, test = _divide(arrays, units, rows, 1 - test_share, state)
        yield Rows(replicate, arrays, features, units, train, test)


def _cross_fit(rows: Rows, folds: int, scale: str | None, seed: int) -> Arrays:
    """Arrange for each fold of the training rows to be predicted from the others."""
    train, rng = rows.train, np.random.default_rng(seed)
    labels = {key: rows.arrays[key][train] for key in ("groups", "times") if key in rows.arrays}
    units = np.unique(rows.units[train], return_inverse=True)[1]
    drawn = make_splits(folds, None, rows.arrays["y"][train], rng, units=units, **labels)
    pairs = [(train[fitted], train[predicted]) for fitted, predicted in drawn]
    aggregation = np.concatenate([predicted for _, predicted in pairs])
    if "times" in labels:  # No fold's machines have seen the latest rows, so one more fit does.
        pairs.append((train, train[:0]))
    arrays = _describe(rows, train, aggregation)
    for number, pair in enumerate(pairs):
        arrays |= {f"fold{number}/{k}": v for k, v in _encode(rows, *pair, scale).items()}
    # These are the inputs that a method may look at, so no response helps to encode them.
    inputs = _encode(rows, train, aggregation, scale, supervised=False)
    return arrays | {key: inputs[key] for key in ("X_aggregation", "X_test")}


def _divide(
    arrays: Arrays, units: np.ndarray, rows: np.ndarray, share: float, seed: int
) -> tuple[np.ndarray, np.ndarray]:
    times = arrays["times"][rows] if "times" in arrays else None
    rng = np.random.default_rng(seed)
    first, second = divide_rows(len(rows), share, rng, groups=units[rows], order=times)
    return rows[first], rows[second]


def _describe(rows: Rows, machines: np.ndarray, aggregation: np.ndarray) -> Arrays:
    given = rows.arrays
    arrays = {"machine_rows": machines, "aggregation_rows": aggregation, "test_rows": rows.test}
    arrays |= {key: given[key][aggregation] for key in ("y", "groups", "times") if key in given}
    return arrays | {key: given[key] for key in ["columns"] if key in given}


def _encode(
    rows: Rows,
    machines: np.ndarray,
    aggregation: np.ndarray,
    scale: str | None,
    supervised: bool = True,
) -> Arrays:
    """Return the three parts as numbers, by an encoding learnt on the machines' rows alone."""
    X, y = rows.features, rows.arrays["y"][machines]
    parts = {"X_machines": machines, "X_aggregation": aggregation, "X_test": rows.test}
    if scale is None and isinstance(X, np.ndarray) and np.isfinite(X).all():
        return {name: X[part] for name, part in parts.items()} | {"y_machines": y}
    from kcagg.machines import make_encoder

    encoder = make_encoder(scale)
    fitted = encoder.fit_transform(
        X.take(parts.pop("X_machines"), axis=0), y if supervised else None
    )
    return {"X_machines": fitted, "y_machines": y} | {
        name: encoder.transform(X.take(part, axis=0)) if len(part) else fitted[:0]
        for name, part in parts.items()
    }
