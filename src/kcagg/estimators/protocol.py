"""Which rows build the machines, which feed the aggregator, and how each stage validates.

Nothing that validates a row may have been fitted on that row, on a copy of it, on its group or
on its future.
"""

from dataclasses import dataclass
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd
from sklearn.model_selection import GroupKFold, KFold, LeaveOneOut, PredefinedSplit
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import has_fit_parameter

from kcagg.core.checks import is_count, require
from kcagg.core.folds import Split
from kcagg.resampling.division import divide_rows

_FOLDS = 5
_FEW_LEVELS = 31


@dataclass
class Protocol:
    """A plan over the distinct rows; `splits` count among them."""

    rows: np.ndarray  # the user's position of each distinct row
    weights: np.ndarray | None  # with its copies'
    places: np.ndarray  # for each of the user's rows, its distinct row; -1 at weight zero
    splits: list[Split]  # of the machines
    aggregator_cv: Any  # over the rows that `splits` test; None leaves the aggregator's own

    def user_rows(self, distinct: np.ndarray) -> np.ndarray:
        """Return the user's positions of some distinct rows, copies included."""
        return np.flatnonzero(np.isin(self.places, distinct))


def plan_protocol(
    table: pd.DataFrame,
    y: np.ndarray,
    weights: np.ndarray | None,
    groups: np.ndarray | None,
    cv: Any,
    share: float | None,
    seed: int,
) -> Protocol:
    """Plan cross-fitting or, given a `share` of rows for the machines, one division."""
    rng = np.random.default_rng(seed)
    cv = "loo" if isinstance(cv, LeaveOneOut) else cv
    given = _given_splits(cv, table, y, groups)
    timed = given is not None and all(train.max() < test.min() for train, test in given)
    rows, weights, places = _merge_copies(table, y, weights, None if timed else rng)

    if given is not None and share is not None and groups is None and not (timed or _is_rule(cv)):
        groups = _fold_numbers(given, len(y))  # such splits may stand for unnamed groups
    labels = None if groups is None else groups[rows]

    if share is not None:
        first, second = divide_rows(len(rows), share, rng, labels, rows if timed else None)
        if timed:
            first = first[rows[first] < rows[second].min() - getattr(cv, "gap", 0)]
        splits = [(first, second)]
    elif given is not None:
        splits = _restrict(given, rows)
    elif labels is not None:
        folds = _fold_count(cv, len(np.unique(labels)), "groups")
        splitter = GroupKFold(folds, shuffle=True, random_state=rng.integers(2**31))
        splits = list(splitter.split(rows, groups=labels))
    else:
        splits = list(KFold(_fold_count(cv, len(rows), "samples")).split(rows))

    if given is not None:
        tested = rows[np.unique(np.concatenate([test for _, test in splits]))]
        if _is_rule(cv) and len(tested) < len(rows):
            seen = np.sort(tested)
            inner = cv.split(table.take(seen), y[seen], None if groups is None else groups[seen])
            given = [(seen[train], seen[test]) for train, test in inner]
        cv = _restrict(given, tested)
    return Protocol(rows, weights, places, splits, cv)


def set_folds(aggregator: Any, cv: Any, units: np.ndarray) -> None:
    """Make the aggregator, if it cross-validates, follow `cv` and keep each of `units` whole."""
    final = aggregator[-1] if isinstance(aggregator, Pipeline) else aggregator
    if "cv" not in final.get_params():
        return
    count = len(np.unique(units))
    if cv is None and isinstance(final.cv, Integral):
        cv = min(int(final.cv), max(count, 2))
    blind = count < len(units) and not has_fit_parameter(aggregator, "groups")
    if blind and not isinstance(cv, list):
        folds = count if cv == "loo" else _fold_count(cv, count, "groups")
        cv = list(GroupKFold(folds).split(units, groups=units))
    if cv is not None:
        final.set_params(cv=cv)


def _given_splits(
    cv: Any, table: pd.DataFrame, y: np.ndarray, groups: np.ndarray | None
) -> list[Split] | None:
    """Return the splits of a splitter or list, and None for any other valid `cv`."""
    if cv is None or is_count(cv, 2) or (isinstance(cv, str) and cv == "loo"):
        return None
    valid = not isinstance(cv, str) and (hasattr(cv, "split") or hasattr(cv, "__iter__"))
    require(valid, "cv", cv, "a fold count of at least 2, 'loo', a splitter or a list of splits")
    rows = np.arange(len(y))
    pairs = cv.split(table, y, groups) if hasattr(cv, "split") else cv
    splits = [(rows[train], rows[test]) for train, test in pairs]
    if not splits or not all(len(train) and len(test) for train, test in splits):
        raise ValueError("cv must give splits that each have rows to train and to validate on.")
    if any(np.isin(test, train).any() for train, test in splits):
        raise ValueError("A split of cv both trains and validates on the same row.")
    return splits


def _is_rule(cv: Any) -> bool:
    """Tell whether `cv` is a rule that can split the aggregator's rows too."""
    return hasattr(cv, "split") and not isinstance(cv, PredefinedSplit)


def _fold_numbers(splits: list[Split], n_rows: int) -> np.ndarray:
    numbers = np.full(n_rows, -1)
    for number, (_, test) in enumerate(splits):
        numbers[test] = number
    return numbers


def _fold_count(cv: Any, units: int, what: str) -> int:
    # "loo" is for the aggregator alone. Machines that each lacked one row would move against
    # that row's response, and the aggregator would learn to read the response from them.
    folds = int(cv) if isinstance(cv, Integral) else min(_FOLDS, max(units, 2))
    if units < folds:
        raise ValueError(f"{folds} folds need at least {folds} {what}; got n_{what}={units}.")
    return folds


def _merge_copies(
    table: pd.DataFrame, y: np.ndarray, weights: np.ndarray | None, rng: np.random.Generator | None
) -> tuple[np.ndarray, np.ndarray | None, np.ndarray]:
    """Return the `rows`, `weights` and `places` of a protocol.

    Given `rng`, the rows are sorted by content and then shuffled. So the model does not depend
    on the order they came in, and a row of weight 2 is exactly two copies of that row.
    """
    weights = np.ones(len(y)) if weights is None else weights
    kept = np.flatnonzero(weights)
    ranks = np.column_stack([pd.factorize(c, sort=True)[0][kept] for _, c in table.items()])
    cells = np.unique(ranks, axis=0, return_inverse=True)[1]
    labels = np.unique(np.c_[cells, y[kept]], axis=0, return_inverse=True)[1]
    if _is_discrete(ranks, cells, labels):
        labels = np.arange(len(kept))
    first = np.unique(labels, return_index=True)[1]
    order = np.argsort(first)
    if rng is not None:
        order = np.lexsort((y[kept][first], cells[first]))[rng.permutation(len(first))]
    places = np.full(len(y), -1)
    places[kept] = np.argsort(order)[labels]
    totals = np.bincount(places[kept], weights[kept])
    return kept[first[order]], None if (totals == totals[0]).all() else totals, places


def _is_discrete(ranks: np.ndarray, cells: np.ndarray, labels: np.ndarray) -> bool:
    """Tell whether equal rows are separate observations of a few settings, rather than copies.

    That is so if most settings have several outcomes, or if the rows cover a small grid many
    times over. Holding out all equal rows at once would then hide what new rows will repeat.
    """
    outcomes = np.bincount(cells[np.unique(labels, return_index=True)[1]])
    levels = np.ptp(ranks, axis=0) + 1
    fills_grid = levels.max() <= _FEW_LEVELS and np.log2(levels).sum() <= np.log2(len(outcomes)) + 1
    small = fills_grid or len(outcomes) <= 2 * _FOLDS
    return (small and len(cells) > 4 * len(outcomes)) or np.mean(outcomes[cells] > 1) > 0.5


def _restrict(splits: list[Split], rows: np.ndarray) -> list[Split]:
    """Renumber splits among `rows`. A repeated row thus goes where its first copy does."""
    parts = ([np.flatnonzero(np.isin(rows, part)) for part in split] for split in splits)
    restricted = [(train, test) for train, test in parts if len(train) and len(test)]
    if not restricted:
        raise ValueError(
            "cv leaves no split with rows both to train and to validate on. The aggregator sees "
            "only the rows that the machines held out, so give more rows or more splits."
        )
    return restricted
