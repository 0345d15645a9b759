"""Fitting in stages, where each stage learns from the held-out predictions of the one before."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import replace
from numbers import Integral
from typing import TYPE_CHECKING, NamedTuple, TypeVar

import numpy as np

from kcagg.resampling.copies import as_matrix, label_copies, label_units, number_in_order
from kcagg.resampling.division import divide_rows
from kcagg.resampling.splits import (
    CV,
    Split,
    Splits,
    check_cv,
    from_pairs,
    is_drawn,
    is_leave_one_out,
    make_splits,
)

if TYPE_CHECKING:
    import pandas as pd

Model = TypeVar("Model")

_MOST_AVERAGED_FOLDS = 10
_BLOCKS = 4


class Sample(NamedTuple):
    """The distinct rows that have weight, and their splits."""

    rows: np.ndarray  # The position of each in the user's table.
    weights: np.ndarray  # Each row's own weight plus that of its copies.
    places: np.ndarray  # For each of the user's rows, its place in `rows`, or -1 if it has none.
    splits: Splits  # They count among `rows`.

    def user_rows(self, places: np.ndarray) -> np.ndarray:
        """Return the user's positions of some of the distinct rows, and of their copies."""
        return np.flatnonzero(np.isin(self.places, places))


def draw_sample(
    cv: CV,
    X: np.ndarray | pd.DataFrame,
    y: np.ndarray,
    weights: np.ndarray | None,
    groups: np.ndarray | None,
    rng: np.random.Generator,
    *,
    limit: int | None = None,
    shuffle: bool = False,
) -> Sample:
    """Drop the rows without weight, merge copies into weights, and split what is left.

    Under a splitter or a list of splits, a repeated row goes where its first copy does. Rows whose
    splits are ordered in time come back in that order.

    Parameters
    ----------
    cv, X, y, groups, rng
        As for `make_splits`.
    weights : ndarray of shape (rows,) or None
    limit : int, default=None
        Keep at most this many rows, drawn at random.
    shuffle : bool, default=False
        Sort the rows by their content and then shuffle them, so that what is fitted on them does
        not depend on the order in which they came.

    Returns
    -------
    Sample
    """
    weights = np.ones(len(y)) if weights is None else weights
    places, kept = np.full(len(y), -1), np.flatnonzero(weights)
    if limit is not None and len(kept) > limit:
        kept = np.sort(rng.choice(kept, limit, replace=False))
    given = None if is_drawn(cv) else make_splits(cv, X, y, rng, groups=groups).take(kept)
    if given is not None and given.times is not None:
        by_time = np.argsort(given.times, kind="stable")
        kept, given = kept[by_time], given.take(by_time)
    matrix, y = as_matrix(X.take(kept, axis=0)), y[kept]
    groups = None if groups is None else groups[kept]
    units = label_units(matrix, y, groups) if given is None else given.units
    labels = units
    if given is not None or groups is not None:
        labels = number_in_order(units * len(y) + label_copies(matrix, y))

    first = np.unique(labels, return_index=True)[1]
    if shuffle and not (given is not None and given.ordered):
        first = first[np.lexsort((y[first], *matrix[first].T[::-1]))][rng.permutation(len(first))]
    places[kept] = np.argsort(labels[first])[labels]
    if given is not None:
        splits = given.take(first)
    else:
        groups = None if groups is None else groups[first]
        units = number_in_order(units[first])
        if groups is None and isinstance(cv, Integral) and int(cv) <= len(y):
            cv = min(int(cv), max(len(first), 2))  # The user gave enough rows, before the merging.
        splits = make_splits(cv, None, y[first], rng, groups=groups, units=units)
    return Sample(kept[first], np.bincount(places[kept], weights[kept]), places, splits)


def split_stages(
    cv: CV,
    X: np.ndarray | pd.DataFrame,
    y: np.ndarray,
    weights: np.ndarray | None,
    groups: np.ndarray | None,
    rng: np.random.Generator,
    *,
    share: float | None = None,
    aggregator_cv: CV = None,
) -> tuple[Sample, Splits]:
    """Decide which rows build the machines, and how their aggregator validates.

    Parameters
    ----------
    cv, X, y, weights, groups, rng
        As for `draw_sample`.
    share : float, default=None
        None cross-fits the machines. A share builds them once, on that share of the rows.
    aggregator_cv : int or "loo", default=None
        The aggregator's own folds, which count where `cv` is None.

    Returns
    -------
    sample : Sample
        Its splits are those of the machines.
    splits : Splits
        The aggregator's. They count among the rows that the machines held out, which are
        `sample.splits.validated`.
    """
    cv = "loo" if is_leave_one_out(cv) else check_cv(cv)
    # Machines that each lacked one row would move against that row's response, and the aggregator
    # would learn to read the response from them. So "loo" is for the aggregator alone.
    machine_cv = None if cv == "loo" or (share is not None and is_drawn(cv)) else cv
    sample = draw_sample(machine_cv, X, y, weights, groups, rng, shuffle=True)
    folds = sample.splits
    if share is not None:
        sample = sample._replace(splits=_divide(cv, sample, share, rng))
    held_out = sample.splits.validated
    rows = sample.rows[held_out]

    if is_drawn(cv):
        # Fresh folds mix the predictions of all the machines' folds, as a new row's mean does.
        cv = check_cv(aggregator_cv) if cv is None else cv
        units = number_in_order(folds.units[held_out])
        if isinstance(cv, Integral):
            cv = min(int(cv), max(units.max() + 1, 2))
        groups = units if folds.grouped else None
        return sample, make_splits(cv, None, y[rows], rng, groups=groups, units=units)
    if len(held_out) == len(sample.rows) or not _is_rule(cv):
        return sample, folds.take(held_out)
    # The splitter sees its rows in the user's order, which may be the order of time.
    order = np.argsort(rows)
    rows, units = rows[order], folds.units[held_out][order]
    groups = None if groups is None else groups[rows]
    splits = make_splits(cv, X.take(rows, axis=0), y[rows], rng, groups=groups, units=units)
    return sample, splits.take(np.argsort(order))


def _divide(cv: CV, sample: Sample, share: float, rng: np.random.Generator) -> Splits:
    """Return a single split that gives `share` of the rows to the machines."""
    folds = sample.splits
    units = folds.units if folds.grouped else None
    if not (folds.grouped or folds.ordered or is_drawn(cv) or _is_rule(cv)):
        units = np.full(len(sample.rows), -1)  # Listed folds may stand for unnamed groups.
        for number, (_, test) in enumerate(folds):
            units[test] = number
    first, second = divide_rows(len(sample.rows), share, rng, units, folds.times)
    if folds.times is not None and (gap := getattr(cv, "gap", 0)):
        first = first[folds.times[first] < folds.times[second].min() - gap]
    return replace(folds, folds=from_pairs([(first, second)], folds.units, False, None).folds)


def _is_rule(cv: CV) -> bool:
    """Tell whether `cv` can split any rows, unlike a list or scikit-learn's `PredefinedSplit`."""
    return hasattr(cv, "split") and not hasattr(cv, "test_fold")


def subdivide(units: np.ndarray) -> np.ndarray:
    """Cut a fold's rows into a few blocks, each of whole `units`.

    A model that can leave out one block at a time predicts them nearly as well as it will predict
    new rows. Blocks of one row would let the next stage read the responses, as `split_stages` says.

    >>> subdivide(np.array([9, 9, 2, 7, 5, 3]))
    array([0, 0, 1, 2, 3, 0])
    """
    return number_in_order(units) % _BLOCKS


def needs_refit(splits: Splits) -> bool:
    """Tell whether new rows need a model fitted on all the rows, and not the mean of the folds'."""
    return len(splits) > _MOST_AVERAGED_FOLDS or len(splits.validated) < len(splits.units)


def out_of_fold(
    splits: Splits,
    fit_all: Callable[[list[Split]], Iterable[tuple[Model, np.ndarray]]],
    refit: bool | None = None,
) -> tuple[np.ndarray, np.ndarray, list[Model]]:
    """Predict each row by models that were fitted without it.

    Parameters
    ----------
    splits : Splits
    fit_all : callable
        Given a list of (train, test), it yields for each a model fitted on `train` and that
        model's predictions for `test`. It gets them all at once so that it can work in parallel.
    refit : bool, default=None
        Whether to fit one more model on all the rows, with an empty `test`, and return it alone.
        By default that is done when the splits are many, or leave some rows unvalidated: under
        splits ordered in time, no fold's model has seen the latest rows.

    Returns
    -------
    rows : ndarray
        The rows that some split validates on, in ascending order.
    predictions : ndarray
        Their predictions, averaged where several splits validate on a row.
    models : list
        The models whose mean should predict new rows.
    """
    pairs, everyone = list(splits), np.arange(len(splits.units))
    counts = np.bincount(np.concatenate([test for _, test in pairs]), minlength=len(everyone))
    if refit is None:
        refit = needs_refit(splits)
    if refit:
        pairs.append((everyone, everyone[:0]))
    models, totals = [], None
    for (_, test), (model, predictions) in zip(pairs, fit_all(pairs), strict=True):
        if not (refit and len(test)):
            models.append(model)
        if totals is None:
            totals = np.zeros((len(everyone), *predictions.shape[1:]))
        if len(test):
            totals[test] += predictions
    assert totals is not None
    rows = np.flatnonzero(counts)
    return rows, (totals[rows].T / counts[rows]).T, models
