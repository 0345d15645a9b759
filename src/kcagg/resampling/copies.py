"""The one rule for repeated rows.

Rows with the same features and the same response are copies of one observation. A model that is
validated on a row while it trains on a copy seems to have no noise to fear, so copies always
stay on the same side of a split.

The exception is discrete data, such as dice or yes-or-no answers, where separate observations
coincide by chance. New rows will coincide with them too, so holding them out together would
make a model look worse than it is. Such rows are left apart.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

if TYPE_CHECKING:
    import pandas as pd

_FEW_LEVELS = 31  # A column with at most this many values counts as discrete.
_FEW_SETTINGS = 10
_MANY_TIMES = 4
_PROBED_COLUMNS = 8


def label_units(
    X: np.ndarray | pd.DataFrame, y: np.ndarray, groups: np.ndarray | None = None
) -> np.ndarray:
    """Give one label to all the rows that must stay on the same side of any split.

    A unit is a row with its copies or, given `groups`, a group. Groups that hold copies of the
    same row form one unit, unless that would chain most of the table together: then the shared
    rows are merely common ones, such as all zeros.

    Parameters
    ----------
    X : ndarray or DataFrame of shape (rows, columns)
    y : ndarray of shape (rows,)
    groups : ndarray of shape (rows,), default=None

    Returns
    -------
    ndarray of shape (rows,)
        Labels from 0, in order of first appearance.

    Examples
    --------
    >>> label_units(np.array([[7.0], [8.0], [7.0], [7.0]]), np.array([1.0, 2.0, 1.0, 3.0]))
    array([0, 1, 0, 2])
    """
    copies = label_copies(X, y)
    if groups is None:
        return copies
    groups = number_in_order(groups)
    if copies.max() == len(y) - 1:
        return groups
    joined = _join_groups(groups, copies)
    return joined if np.bincount(joined).max() <= len(y) / 2 else groups


def label_copies(X: np.ndarray | pd.DataFrame, y: np.ndarray) -> np.ndarray:
    """Number the rows from 0, giving a copy the number of its first appearance."""
    apart = np.arange(len(y))
    responses = np.sort(y)
    if (responses[1:] != responses[:-1]).all():
        return apart
    matrix = as_matrix(X)
    settings = _number_rows(matrix)
    if settings.max() == len(y) - 1:
        return apart
    values = number_in_order(y)
    labels = number_in_order(settings * len(y) + values)
    by_chance = _coincide_by_chance(matrix, settings, values, labels)
    return number_in_order(np.where(by_chance, -1 - apart, labels))


def as_matrix(X: np.ndarray | pd.DataFrame) -> np.ndarray:
    """Return numbers that are equal, and ordered, wherever the table's cells are."""
    if isinstance(X, np.ndarray) and X.dtype.kind in "biuf":
        return X
    import pandas as pd

    table = pd.DataFrame(X)
    if (table.dtypes == "float64").all():
        return table.to_numpy()
    return np.column_stack([column.factorize(sort=True)[0] for _, column in table.items()])


def number_in_order(keys: np.ndarray) -> np.ndarray:
    """Number the distinct keys in order of appearance, which no change of units alters."""
    _, first, inverse = np.unique(keys, return_index=True, return_inverse=True)
    return np.argsort(np.argsort(first))[inverse]


def _coincide_by_chance(
    matrix: np.ndarray, settings: np.ndarray, values: np.ndarray, labels: np.ndarray
) -> np.ndarray:
    """Mark the rows whose equals are separate observations.

    `settings` numbers the distinct features, `values` the responses, and `labels` their pairs.
    """
    first = np.unique(labels, return_index=True)[1]
    is_random = np.bincount(settings[first])[settings] > 1  # Its setting has several outcomes.
    few_values = values.max() < min(_FEW_LEVELS, len(values) / _MANY_TIMES)
    is_common = few_values | (np.bincount(values[first])[values] > 1)
    if _covers_a_small_grid(matrix, settings):
        return is_common | ~is_random
    by_chance = is_random & is_common
    repeated = np.bincount(labels)[labels] > 1
    # Where most repeats are plainly copies, the doubtful ones are probably copies too.
    return by_chance & (2 * np.count_nonzero(by_chance & repeated) > np.count_nonzero(repeated))


def _covers_a_small_grid(matrix: np.ndarray, settings: np.ndarray) -> bool:
    """Tell whether the rows visit most combinations of a few levels, each many times."""
    first = np.unique(settings, return_index=True)[1]
    if len(settings) <= _MANY_TIMES * len(first):
        return False
    levels = np.array([len(np.unique(column)) for column in matrix[first].T])
    is_full = levels.max() <= _FEW_LEVELS and np.log2(levels).sum() <= np.log2(2 * len(first))
    return is_full or len(first) <= _FEW_SETTINGS


def _number_rows(matrix: np.ndarray) -> np.ndarray:
    """Number the distinct rows.

    A sum of a few columns tells most rows apart at little cost. Only the rows that it leaves tied
    are compared in full.
    """
    probe = np.zeros(len(matrix))
    with np.errstate(over="ignore", invalid="ignore"):
        for column in matrix.T[:: -(-matrix.shape[1] // _PROBED_COLUMNS)]:
            probe = probe * np.e + column
    _, keys, counts = np.unique(probe, return_inverse=True, return_counts=True)
    tied = np.flatnonzero(counts[keys] > 1)
    if not len(tied):
        return np.arange(len(matrix))
    rows = matrix[tied] + 0  # Adding zero gives -0.0 the same bytes as 0.0.
    rows = np.ascontiguousarray(np.where(rows == rows, rows, np.nan))
    whole_rows = rows.view(np.dtype((np.void, rows.itemsize * rows.shape[1]))).ravel()
    keys[tied] = len(counts) + np.unique(whole_rows, return_inverse=True)[1]
    return number_in_order(keys)


def _join_groups(groups: np.ndarray, copies: np.ndarray) -> np.ndarray:
    """Give one label to the groups that are linked by copies, directly or through others."""
    homes = groups[np.unique(copies, return_index=True)[1]][copies]
    if (homes == groups).all():
        return groups
    from scipy.sparse import coo_array, csgraph

    links = coo_array((np.ones(len(groups)), (groups, homes)), shape=(groups.max() + 1,) * 2)
    return number_in_order(csgraph.connected_components(links.tocsr(), directed=False)[1][groups])
