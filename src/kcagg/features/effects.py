"""Columns that are learnt from the response: each level's mean, and what a text's words add.

A training row gets the values that the other folds give it, so it never sees its own response.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from kcagg.features.flat import Flat
from kcagg.resampling import Split, make_splits, out_of_fold

_WORD_PENALTY = 1.0


@dataclass(frozen=True)
class Effects:
    """The means of the levels of some `columns` of codes, and each text's weights for words."""

    columns: np.ndarray
    means: np.ndarray  # It is indexed by code, and ends with the mean of an unseen level.
    word_weights: list[np.ndarray]

    def apply(self, flat: Flat) -> np.ndarray:
        """Return a column for each of `columns`, then one for each text."""
        means = self.means[np.minimum(flat.codes[:, self.columns], len(self.means) - 1)]
        texts = (words @ each for words, each in zip(flat.words, self.word_weights, strict=True))
        return np.column_stack([means, *texts])


def fit_effects(
    flat: Flat, columns: np.ndarray, y: np.ndarray, residuals: np.ndarray, units: np.ndarray
) -> tuple[Effects, np.ndarray]:
    """Return the effects, and their held-out values on the training rows.

    `y` is standardised. The words explain `residuals`, which the other columns left. The rows of
    one of the `units` are held out together.
    """

    def fit(rows: np.ndarray) -> Effects:
        part = flat.take(rows)
        means = _level_means(part.codes[:, columns], y[rows], flat.codes.max(initial=-1) + 2)
        return Effects(columns, means, [_fit_words(each, residuals[rows]) for each in part.words])

    def fit_all(pairs: list[Split]) -> Iterator[tuple[Effects, np.ndarray]]:
        for train, test in pairs:
            effects = fit(train)
            yield effects, effects.apply(flat.take(test))

    if np.ptp(units) == 0:  # Nothing can be held out, so nothing is learnt.
        effects = Effects(columns, np.zeros(1), [np.zeros(each.shape[1]) for each in flat.words])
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


def _fit_words(words: object, residuals: np.ndarray) -> np.ndarray:
    from sklearn.linear_model import ridge_regression

    centred = residuals - residuals.mean()
    weights = ridge_regression(words, centred, _WORD_PENALTY, solver="lsqr", tol=1e-3)
    return weights.astype(np.float32)
