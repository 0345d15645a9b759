"""Dividing rows, without parting a group or a moment in time."""

import math

import numpy as np
from numpy.typing import ArrayLike


def divide_rows(
    n_rows: int,
    share: float,
    rng: np.random.Generator,
    groups: ArrayLike | None = None,
    order: ArrayLike | None = None,
) -> tuple[np.ndarray, np.ndarray]:
    """Return two sorted, non-empty sets of rows; the first holds ceil(share * n_rows) at random.

    Rows of one group stay together. With `order`, the earlier rows go first and ties stay
    together. The first part is then as near to its size as those rules allow.

    >>> divide_rows(5, 0.5, np.random.default_rng(0), order=[9, 1, 7, 3, 5])
    (array([1, 3, 4]), array([0, 2]))
    """
    if not 0 < share < 1:
        raise ValueError(f"the share of rows must lie strictly between 0 and 1; got {share!r}")
    labels = np.arange(n_rows) if groups is None else _ranks("groups", groups, n_rows)
    if order is None:
        ranks = rng.permutation(labels.max(initial=0) + 1)[labels]
    else:
        ranks = _ranks("order", order, n_rows)

    # A cut after some rank is allowed if no group has rows on both sides of it.
    last_of_group = np.zeros(n_rows, dtype=int)
    np.maximum.at(last_of_group, labels, ranks)
    sequence = np.argsort(ranks, kind="stable")
    reach = np.maximum.accumulate(last_of_group[labels[sequence]])
    sizes = 1 + np.flatnonzero(reach[:-1] < ranks[sequence[1:]])
    if not len(sizes):
        if groups is not None and order is not None:
            cause = "every cut in time would part a group"
        elif groups is not None or order is not None:
            cause = f"they all share one {'group' if order is None else 'time'}"
        else:
            cause = "at least 2 are needed"
        raise ValueError(f"cannot divide {n_rows} rows in two: {cause}")
    size = sizes[np.abs(sizes - math.ceil(round(share * n_rows, 9))).argmin()]
    return np.sort(sequence[:size]), np.sort(sequence[size:])


def forward_folds(
    times: np.ndarray, cv: int, groups: np.ndarray | None = None
) -> list[tuple[np.ndarray, np.ndarray]]:
    """Cut time into ``cv + 1`` periods, and validate each but the first on all that came before.

    A period is not predicted from rows of its own groups.

    >>> [(a.tolist(), b.tolist()) for a, b in forward_folds(np.array([3, 1, 1, 2]), 2)]
    [([1, 2], [3]), ([1, 2, 3], [0])]
    """
    moments = np.unique(times)
    if len(moments) <= cv:
        raise ValueError(f"cv={cv} needs {cv + 1} distinct times, but there are {len(moments)}.")
    folds = []
    for period in np.array_split(moments, cv + 1)[1:]:
        past, held_out = times < period[0], np.isin(times, period)
        if groups is not None:
            past &= ~np.isin(groups, groups[held_out])
        if past.any():
            folds.append((np.flatnonzero(past), np.flatnonzero(held_out)))
    return folds


def _ranks(name: str, values: ArrayLike, n_rows: int) -> np.ndarray:
    values = np.asarray(values)
    if values.shape != (n_rows,):
        raise ValueError(f"{name} has shape {values.shape}, but there are {n_rows} rows")
    return np.unique(values, return_inverse=True)[1]
