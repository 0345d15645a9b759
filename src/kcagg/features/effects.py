"""Columns that are learnt from the response: each level's mean, and what levels or words add.

A training row gets the values that the other folds give it, so it never sees its own response.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from kcagg.features.flat import Flat
from kcagg.resampling import Split, make_splits, out_of_fold

if TYPE_CHECKING:
    from scipy.sparse import csr_matrix

_WORD_PENALTY = 1.0
_LEVEL_PENALTY = 4.0


@dataclass(frozen=True)
class Effects:
    """What is known of the levels of some `columns` of codes, and of each text's words."""

    columns: np.ndarray
    means: np.ndarray  # It is indexed by code, and ends with the mean of an unseen level.
    level_weights: np.ndarray | None  # They are indexed likewise, and were fitted all together.
    word_weights: list[np.ndarray]

    def apply(self, flat: Flat) -> np.ndarray:
        """Return a column for each of `columns`, perhaps one for all, and one for each text."""
        codes = np.minimum(flat.codes[:, self.columns], len(self.means) - 1)
        sums = [words @ each for words, each in zip(flat.words, self.word_weights, strict=True)]
        if self.level_weights is not None:
            sums.insert(0, self.level_weights[codes].sum(axis=1))
        return np.column_stack([self.means[codes], *sums])


def fit_effects(
    flat: Flat, columns: np.ndarray, y: np.ndarray, residuals: np.ndarray, units: np.ndarray
) -> tuple[Effects, np.ndarray]:
    """Return the effects, and their held-out values on the training rows.

    `y` is standardised. The weights explain `residuals`, which the other columns left. The rows of
    one of the `units` are held out together.
    """

    def fit(rows: np.ndarray) -> Effects:
        part, size = flat.take(rows), flat.codes.max(initial=-1) + 2
        codes, left, together = part.codes[:, columns], residuals[rows], None
        if len(columns) > 1:  # Each column's means also hold the effects of the others.
            together = _fit_sparse(_indicators(codes, size), left, _LEVEL_PENALTY)
        words = [_fit_sparse(each, left, _WORD_PENALTY) for each in part.words]
        return Effects(columns, _level_means(codes, y[rows], size), together, words)

    def fit_all(pairs: list[Split]) -> Iterator[tuple[Effects, np.ndarray]]:
        for train, test in pairs:
            effects = fit(train)
            yield effects, effects.apply(flat.take(test))

    if np.ptp(units) == 0:  # Nothing can be held out, so nothing is learnt.
        effects = Effects(
            columns, np.zeros(1), None, [np.zeros(each.shape[1]) for each in flat.words]
        )
        return effects, effects.apply(flat)
    splits = make_splits(None, None, y, np.random.default_rng(0), units=units)
    _, held_out, (effects,) = out_of_fold(splits, fit_all, refit=True)
    return effects, held_out


def _level_means(codes: np.ndarray, y: np.ndarray, size: int) -> np.ndarray:
    """Shrink each level's mean toward zero by as much as a random-effects model would."""
    means, y = np.zeros(size), y - y.mean()
    for column in codes.T:
        first = column.min()
        counts, sums = np.bincount(column - first), np.bincount(column - first, y)
        found, between = np.count_nonzero(counts), sums @ (sums / np.maximum(counts, 1))
        noise = (y @ y - between + 1) / (len(y) - found + 1)
        variance = max((between - found * noise) / len(y), noise / len(y))
        means[first : first + len(counts)] = sums / (counts + noise / variance)
    return means


def _indicators(codes: np.ndarray, size: int) -> csr_matrix:
    from scipy.sparse import csr_matrix

    starts = np.arange(0, codes.size + 1, codes.shape[1])
    return csr_matrix((np.ones(codes.size), codes.ravel(), starts), shape=(len(codes), size))


def _fit_sparse(X: csr_matrix, y: np.ndarray, penalty: float) -> np.ndarray:
    from sklearn.linear_model import ridge_regression

    return ridge_regression(X, y - y.mean(), penalty, solver="lsqr", tol=1e-3).astype(np.float32)
