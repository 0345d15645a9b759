"""Which rows validate, and which rows each of them may not see."""

from __future__ import annotations

from collections.abc import Iterable
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np

from kcagg.core.jit import compiled

Split = tuple[np.ndarray, np.ndarray]


class Folds(NamedTuple):
    """Each of `rows` is predicted from the rows whose label differs from its own."""

    rows: np.ndarray
    labels: np.ndarray


def make_folds(
    cv: Any,
    predictions: np.ndarray,
    y: np.ndarray,
    groups: np.ndarray | None,
    rng: np.random.Generator,
    kept: np.ndarray | None = None,
) -> list[Folds]:
    """Folds over the rows that `kept` marks, numbered without the others.

    A fold count and "loo" keep each group together or, without groups, each row with its
    repeats: a row that could see its own copy would drive the bandwidth to zero.
    """
    if not isinstance(cv, Integral | str):
        folds = _label_splits(_given_splits(cv, predictions, y, groups), len(y))
        return _restrict(folds, np.ones(len(y), bool) if kept is None else kept)
    if kept is not None:
        predictions, y = predictions[kept], y[kept]
        groups = None if groups is None else groups[kept]
    labels = _fold_labels(cv, predictions, y, groups, rng)
    return [Folds(np.arange(len(y)), labels)]


def make_splits(
    cv: Any,
    predictions: np.ndarray,
    y: np.ndarray,
    groups: np.ndarray | None,
    rng: np.random.Generator,
) -> list[Split]:
    """The same folds as (training rows, validation rows)."""
    if not isinstance(cv, Integral | str):
        return list(_given_splits(cv, predictions, y, groups))
    labels = _fold_labels(cv, predictions, y, groups, rng)
    return [(np.flatnonzero(labels != k), np.flatnonzero(labels == k)) for k in np.unique(labels)]


def sample_rows(folds: list[Folds], limit: int | None, rng: np.random.Generator) -> list[Folds]:
    """Validate on about `limit` rows at most. Each is still weighed against all the others."""
    total = sum(len(rows) for rows, _ in folds)
    if limit is None or total <= limit:
        return folds
    return [
        Folds(np.sort(rng.choice(rows, -(-len(rows) * limit // total), replace=False)), labels)
        for rows, labels in folds
    ]


def repeat_labels(predictions: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Number the rows from 0, giving a repeated row the number of its first appearance.

    Where both sides are discrete, rows coincide without being copies. That shows as the same
    predictions with several responses, each also met elsewhere; such rows stay apart.
    """
    responses = np.sort(y)
    if (responses[1:] != responses[:-1]).all():
        return np.arange(len(y))
    cells = _number(_hash_rows(np.asarray(predictions, np.float64)))
    if cells.max() == len(y) - 1:
        return cells
    values = _number(y)
    labels = _number(cells * len(y) + values)
    first = np.unique(labels, return_index=True)[1]
    mixed = np.bincount(cells[first])[cells] > 1
    common = np.bincount(values[first])[values] > 1
    return _number(np.where(mixed & common, -1 - np.arange(len(y)), labels))


def _fold_labels(
    cv: Any,
    predictions: np.ndarray,
    y: np.ndarray,
    groups: np.ndarray | None,
    rng: np.random.Generator,
) -> np.ndarray:
    needed = 2 if cv == "loo" else cv
    if len(y) < needed:
        raise ValueError(f"cv={cv!r} needs at least {needed} rows; got n_samples={len(y)}.")
    units = repeat_labels(predictions, y) if groups is None else _number(groups)
    count = units.max() + 1
    if groups is not None and count < needed:
        raise ValueError(f"cv={cv!r} needs at least {needed} groups; got {count}.")
    if count == 1:  # every row is the same, and any folds will do
        units, count = np.arange(len(y)), len(y)
    labels = units if cv == "loo" else (rng.permutation(count) % cv)[units]
    return labels.astype(np.int32)


def _number(keys: np.ndarray) -> np.ndarray:
    """Number the distinct keys in order of appearance, which no change of units alters."""
    _, first, inverse = np.unique(keys, return_index=True, return_inverse=True)
    return np.argsort(np.argsort(first))[inverse]


def _hash_rows(values: np.ndarray) -> np.ndarray:
    salts = np.random.default_rng(0).integers(2**63, size=values.shape[1], dtype=np.uint64)
    return _mix(values, 2 * salts + 1)


@compiled
def _mix(values: np.ndarray, salts: np.ndarray) -> np.ndarray:
    hashes = np.empty(len(values), np.uint64)
    for i in range(len(values)):
        total = np.uint64(0)
        for j in range(len(salts)):
            bits = np.float64(values[i, j]).view(np.uint64) if values[i, j] else np.uint64(0)
            total += (bits ^ (bits >> np.uint64(32))) * salts[j]
        hashes[i] = total
    return hashes


def _given_splits(
    cv: Any, predictions: np.ndarray, y: np.ndarray, groups: np.ndarray | None
) -> Iterable[Split]:
    rows = np.arange(len(y))
    for train, test in cv.split(predictions, y, groups) if hasattr(cv, "split") else cv:
        yield rows[train], rows[test]


def _label_splits(splits: Iterable[Split], n_rows: int) -> list[Folds]:
    """Splits that each train on all other rows share one set of labels, and one pass."""
    shared = np.full(n_rows, -1, np.int32)
    folds = []
    for number, (train, test) in enumerate(splits):
        trains = np.zeros(n_rows, np.int32)
        trains[train] = 1
        if trains[test].any():
            raise ValueError(f"Split {number} of cv both trains and validates on the same row.")
        if trains.sum() + len(test) == n_rows and (shared[test] == -1).all():
            shared[test] = number
        else:
            folds.append(Folds(test, trains))
    return [Folds(np.flatnonzero(shared >= 0), shared), *folds]


def _restrict(folds: list[Folds], kept: np.ndarray) -> list[Folds]:
    position = np.cumsum(kept) - 1
    folds = [Folds(position[rows[kept[rows]]], labels[kept]) for rows, labels in folds]
    folds = [fold for fold in folds if len(fold.rows) and np.ptp(fold.labels)]
    if not folds:
        raise ValueError("No split of cv has rows both to train and to validate on.")
    return folds
