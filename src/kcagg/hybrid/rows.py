"""Which rows the hybrid learns from, and their folds."""

from __future__ import annotations

from numbers import Integral
from typing import Any, NamedTuple

import numpy as np

from kcagg.core.checks import is_count, require
from kcagg.core.folds import Split, make_splits, repeat_labels

_MOST_ROWS = 2**16
_MOST_ENTRIES = 2**24
_MOST_SPLITS = 1000


class Selection(NamedTuple):
    rows: np.ndarray  # positions in the training data
    weights: np.ndarray
    splits: list[Split]  # positions in `rows`


def select_rows(
    cv: Any,
    predictions: np.ndarray,
    y: np.ndarray,
    weights: np.ndarray,
    groups: np.ndarray | None,
    inputs: np.ndarray | None,
    rng: np.random.Generator,
) -> Selection:
    """Drop rows without weight, sample a large table, and merge repeated rows into weights.

    Left apart, a row and its copy would tell the local correction that there is no noise.
    """
    _check_cv(cv, predictions, y, groups)
    rows = np.flatnonzero(weights)
    limit = int(np.clip(_MOST_ENTRIES // predictions.shape[1], 4096, _MOST_ROWS))
    if len(rows) > limit:
        rows = np.sort(rng.choice(rows, limit, replace=False))
    values = predictions[rows] if inputs is None else np.hstack([predictions[rows], inputs[rows]])
    keys = [repeat_labels(values, y[rows])]
    if groups is not None:
        keys.append(np.unique(groups[rows], return_inverse=True)[1])

    if isinstance(cv, Integral | str):
        splits = make_splits(cv, values, y[rows], None if groups is None else groups[rows], rng)
        roles = np.array([_roles(split, len(rows)) for split in splits])
    else:
        splits = make_splits(cv, predictions, y, groups, rng)
        roles = np.array([_roles(split, len(y))[rows] for split in splits]).reshape(-1, len(rows))
    first, labels = _distinct([*keys, *roles])
    splits = [(np.flatnonzero(role == 1), np.flatnonzero(role == 2)) for role in roles[:, first]]
    splits = [(train, test) for train, test in splits if len(train) and len(test)]
    if not splits:
        raise ValueError("No split of cv has rows both to train and to validate on.")
    return Selection(rows[first], np.bincount(labels, weights[rows] / weights.max()), splits)


def _check_cv(cv: Any, predictions: np.ndarray, y: np.ndarray, groups: np.ndarray | None) -> None:
    if isinstance(cv, str) and cv == "loo":
        count = len(y if groups is None else np.unique(groups))
    elif hasattr(cv, "get_n_splits"):
        count = cv.get_n_splits(predictions, y, groups)
    else:
        given = not isinstance(cv, str) and (hasattr(cv, "split") or hasattr(cv, "__iter__"))
        require(given or is_count(cv, 2), "cv", cv, '2 or more, "loo", a splitter or its splits')
        count = 0 if given else cv
    if count > _MOST_SPLITS:
        raise ValueError(
            f"cv={cv!r} makes {count} splits. The hybrid is fitted anew on each, and takes at "
            f"most {_MOST_SPLITS}: use a fold count such as cv=10."
        )


def _roles(split: Split, n_rows: int) -> np.ndarray:
    """1 for the rows that train, 2 for those that validate, 0 for the others."""
    roles = np.zeros(n_rows, np.int8)
    roles[split[0]] = 1
    if roles[split[1]].any():
        raise ValueError("A split of cv both trains and validates on the same row.")
    roles[split[1]] = 2
    return roles


def _distinct(keys: list[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
    """The first row with each combination of `keys`, in order, and each row's place among them."""
    labels = np.zeros(len(keys[0]), int)
    for key in keys:
        combined = labels * (int(key.max()) + 1) + key
        _, first, labels = np.unique(combined, return_index=True, return_inverse=True)
    return np.sort(first), np.argsort(np.argsort(first))[labels]
