"""The one reading of `cv`, and the splits that result."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from numbers import Integral
from typing import TYPE_CHECKING, NamedTuple, Protocol, TypeAlias

import numpy as np

from kcagg.core.checks import is_count, require
from kcagg.resampling.copies import label_units
from kcagg.resampling.division import forward_folds

if TYPE_CHECKING:
    import pandas as pd

DEFAULT_FOLDS = 5

Split: TypeAlias = tuple[np.ndarray, np.ndarray]


class Splitter(Protocol):
    """What scikit-learn's `KFold` and its kin offer."""

    def split(self, X: object, y: object, groups: object) -> Iterable[Split]: ...


CV: TypeAlias = int | str | Splitter | Iterable[Split] | None


class Folds(NamedTuple):
    """Each of `rows` is predicted from the rows whose label differs from its own."""

    rows: np.ndarray
    labels: np.ndarray


@dataclass(frozen=True, eq=False, repr=False)
class Splits:
    """Pairs of (training rows, validation rows), which any `cv=` accepts.

    Attributes
    ----------
    folds : list of Folds
        The splits as labels, so that leaving one row out takes no more memory than five folds.
    units : ndarray of shape (rows,)
        Equal for the rows of one group or, without groups, for copies of one row.
    grouped : bool
        Whether `units` are the user's groups, so that new rows are taken to be of new groups.
    times : ndarray of shape (rows,) or None
        Each row's time or position, if every split validates on rows later than it trains on.
    """

    folds: list[Folds]
    units: np.ndarray
    grouped: bool = False
    times: np.ndarray | None = None

    @property
    def ordered(self) -> bool:
        """Whether every split validates on the future, as a forecast does."""
        return self.times is not None

    @property
    def validated(self) -> np.ndarray:
        """The rows that some split validates on, in ascending order."""
        return np.unique(np.concatenate([rows for rows, _ in self.folds]))

    def __iter__(self) -> Iterator[Split]:
        for rows, labels in self.folds:
            for label in np.unique(labels[rows]):
                yield np.flatnonzero(labels != label), rows[labels[rows] == label]

    def __len__(self) -> int:
        return sum(len(np.unique(labels[rows])) for rows, labels in self.folds)

    def __repr__(self) -> str:
        return f"<{len(self)} splits of {len(self.units)} rows>"

    def take(self, rows: np.ndarray) -> Splits:
        """Return the splits of `rows` alone, numbered by their places in `rows`."""
        folds = []
        for validated, labels in self.folds:
            is_validated = np.zeros(len(labels), bool)
            is_validated[validated] = True
            folds.append(Folds(np.flatnonzero(is_validated[rows]), labels[rows]))
        times = None if self.times is None else self.times[rows]
        return Splits(_usable(folds), self.units[rows], self.grouped, times)

    def sample(self, limit: int | None, rng: np.random.Generator) -> list[Folds]:
        """Return folds that validate on about `limit` rows at most, and train as before."""
        total = sum(len(rows) for rows, _ in self.folds)
        if limit is None or total <= limit:
            return self.folds
        return [
            Folds(np.sort(rng.choice(rows, -(-len(rows) * limit // total), replace=False)), labels)
            for rows, labels in self.folds
        ]


def check_cv(cv: object) -> CV:
    """Return `cv` if it is valid, and raise a ValueError otherwise."""
    if isinstance(cv, str):
        valid = cv == "loo"
    else:
        valid = cv is None or is_count(cv, 2) or hasattr(cv, "split") or isinstance(cv, Iterable)
    require(valid, "cv", cv, "a fold count of at least 2, 'loo', a splitter or a list of splits")
    return cv  # type: ignore[return-value]


def is_drawn(cv: object) -> bool:
    """Tell whether the folds are ours to draw, as opposed to given by a splitter or a list."""
    return isinstance(check_cv(cv), Integral | str | None)


def is_leave_one_out(cv: object) -> bool:
    """Recognise scikit-learn's `LeaveOneOut` by name, to spare importing scikit-learn."""
    return type(cv).__name__ == "LeaveOneOut"


def make_splits(
    cv: CV,
    X: np.ndarray | pd.DataFrame | None,
    y: np.ndarray,
    rng: np.random.Generator,
    *,
    groups: np.ndarray | None = None,
    times: np.ndarray | None = None,
    units: np.ndarray | None = None,
) -> Splits:
    """Turn `cv` into splits of the rows.

    Parameters
    ----------
    cv : None, int, "loo", splitter or list of splits
        A count draws that many folds at random, and keeps each unit whole: a group or, without
        groups, a row with its copies. None draws five, or fewer if the units are fewer. "loo"
        leaves one unit out at a time. A splitter or a list is followed exactly.
    X : ndarray or DataFrame of shape (rows, columns)
        May be None if `units` are given and `cv` is not a splitter.
    y : ndarray of shape (rows,)
    rng : Generator
    groups : ndarray of shape (rows,), default=None
    times : ndarray of shape (rows,), default=None
        With these, a count cuts time into periods, and validates each on all that came before.
    units : ndarray of shape (rows,), default=None
        What `label_units` returns, if it is known already.

    Returns
    -------
    Splits

    Examples
    --------
    >>> y = np.array([1.0, 2.0, 1.0, 3.0])
    >>> splits = make_splits("loo", y[:, None], y, np.random.default_rng(0))
    >>> [test.tolist() for _, test in splits]
    [[0, 2], [1], [3]]
    """
    cv = check_cv(cv)
    if isinstance(cv, Splits):
        if len(cv.units) != len(y):
            raise ValueError(f"cv holds splits of {len(cv.units)} rows, but X has {len(y)} rows.")
        return cv
    if units is None:
        assert X is not None
        units = label_units(X, y, groups)
    grouped = groups is not None
    if is_leave_one_out(cv):  # Listing its splits would take time in the square of the rows.
        rows = np.arange(len(y))
        return Splits(_usable([Folds(rows, rows.astype(np.int32))]), units, grouped)
    if not isinstance(cv, Integral | int | str | None):
        pairs = cv.split(X, y, groups) if hasattr(cv, "split") else cv
    elif times is None:
        return _draw_folds(cv, units, grouped, rng)
    else:
        require(cv != "loo", "cv", cv, "a fold count when the rows have times")
        count = cv or min(DEFAULT_FOLDS, max(len(np.unique(times)) - 1, 2))
        pairs = forward_folds(times, int(count), groups)
    return from_pairs(pairs, units, grouped, times)


def from_pairs(
    pairs: Iterable[Split], units: np.ndarray, grouped: bool, times: np.ndarray | None
) -> Splits:
    """Store the pairs as labels, and see whether they follow `times`, by default the row order.

    Successive splits that each train on all the other rows share one set of labels.
    """
    positions = np.arange(len(units))
    times = positions if times is None else np.asarray(times)
    labelings: list[tuple[np.ndarray, np.ndarray]] = []
    ordered, sharing = True, False
    for number, (train, test) in enumerate(pairs):
        if not (len(train) and len(test)):
            continue
        train, test = positions[train], positions[test]
        trains = np.zeros(len(units), np.int32)
        trains[train] = 1
        if trains[test].any():
            raise ValueError(f"Split {number} of cv both trains and validates on the same row.")
        ordered = ordered and bool(times[train].max() < times[test].min())
        uses_all = trains.sum() + len(test) == len(units)
        if not (uses_all and sharing) or labelings[-1][0][test].any():
            labelings.append((np.zeros(len(units), bool), -trains))
        validates, labels = labelings[-1]
        validates[test], sharing = True, uses_all
        labels[test] = number if uses_all else 0
    folds = [Folds(np.flatnonzero(validates), labels) for validates, labels in labelings]
    return Splits(_usable(folds), units, grouped, times if ordered else None)


def _draw_folds(
    cv: Integral | int | str | None, units: np.ndarray, grouped: bool, rng: np.random.Generator
) -> Splits:
    rows, count = np.arange(len(units)), units.max() + 1
    needed = 2 if cv is None or cv == "loo" else int(cv)
    if len(rows) < needed:
        raise ValueError(f"cv={cv!r} needs at least {needed} rows; got n_samples={len(rows)}.")
    if grouped and count < needed:
        raise ValueError(f"cv={cv!r} needs at least {needed} groups; got {count}.")
    if count == 1:  # Every row is the same, so any folds will do.
        units, count = rows, len(rows)
    labels = units if cv == "loo" else (rng.permutation(count) % (cv or DEFAULT_FOLDS))[units]
    return Splits([Folds(rows, labels.astype(np.int32))], units, grouped)


def _usable(folds: list[Folds]) -> list[Folds]:
    folds = [fold for fold in folds if len(fold.rows) and np.ptp(fold.labels)]
    if not folds:
        raise ValueError(
            "No split of cv has rows both to train and to validate on: give more rows or splits."
        )
    return folds
