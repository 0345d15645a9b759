"""The hybrid, cross-fitted: each correction is trusted as far as it helps on held-out rows.

    prediction = blend + trust₁ · linear correction + trust₂ · local correction

The stages are fitted on each fold's training rows, and a new row gets the mean of the folds.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from kcagg.core.aggregation import Explanation
from kcagg.core.threads import using_threads
from kcagg.hybrid.disagreement import Disagreement, View
from kcagg.hybrid.stages import Stages, fit_stages
from kcagg.resampling import Split, Splits, draw_sample, out_of_fold

_MOST_ROWS = 2**16
_MOST_ENTRIES = 2**24
_MOST_SPLITS = 1000
_CAUTION = 1.0  # the t² below which a correction is dropped
_CHUNK = 2**21  # entries handled at a time


@dataclass(frozen=True)
class Units:
    """Gives y mean 0 and variance 1, and the machines the same unit. Drops constant machines."""

    columns: np.ndarray
    centres: np.ndarray
    origin: float
    scale: float

    @classmethod
    def fit(cls, predictions: np.ndarray, y: np.ndarray, weights: np.ndarray) -> Units:
        origin = y[0] + np.average(y - y[0], weights=weights)  # exact for a constant
        scale = np.sqrt(np.average((y - origin) ** 2, weights=weights))
        columns = np.flatnonzero(np.ptp(predictions, axis=0) > (0 if scale else np.inf))
        return cls(columns, predictions.mean(axis=0)[columns], origin, scale or 1.0)

    def apply(self, predictions: np.ndarray) -> np.ndarray:
        return (predictions.take(self.columns, axis=1) - self.centres) / self.scale


@dataclass(frozen=True)
class Hybrid:
    units: Units
    disagreement: Disagreement
    folds: list[tuple[np.ndarray, Stages]]  # with the positions among `rows` that trained each
    trust: np.ndarray  # of the blend, which is 1, and of the two corrections
    rows: np.ndarray  # positions in the training data
    weights: np.ndarray
    training: View  # without the predictions
    validated: np.ndarray  # positions among `rows`
    residuals: np.ndarray  # held out, of those
    splits: Splits  # positions among `rows`

    @property
    def cv_error(self) -> float:
        return float(np.average(self.residuals**2, weights=self.weights[self.validated]))

    @property
    def shares(self) -> np.ndarray:
        """Of the machines that vary."""
        return np.mean([stages.blend.shares for _, stages in self.folds], axis=0)

    def views(
        self, predictions: np.ndarray, inputs: np.ndarray | None, width: int = 0
    ) -> Iterator[View]:
        """The queries, a few at a time; fewer still if each is to fill `width` entries."""
        step = max(1, _CHUNK // max(predictions.shape[1], self.training.points.shape[1], width))
        for start in range(0, len(predictions), step):
            rows = slice(start, start + step)
            scaled = self.units.apply(predictions[rows])
            yield self.disagreement.view(scaled, None if inputs is None else inputs[rows])

    @using_threads(1)
    def predict(self, view: View) -> np.ndarray:
        parts = np.mean([stages.predict(view) for _, stages in self.folds], axis=0)
        return self.units.origin + self.units.scale * (parts @ self.trust)

    @using_threads(1)
    def explain(self, predictions: np.ndarray, top: int, inputs: np.ndarray | None) -> Explanation:
        influences = [
            (train, stages.influence(self.training.take(train), self.weights[train], self.trust))
            for train, stages in self.folds
        ]
        parts = []
        for view in self.views(predictions, inputs, width=len(self.rows)):
            shares = np.zeros((len(view.points), len(self.rows)))
            for train, influence in influences:
                shares[:, train] += influence(view) / len(influences)
            heaviest = np.argsort(-np.abs(shares), axis=1, kind="stable")[:, :top]
            effective = 1 / np.vecdot(shares, shares)
            parts.append((self.rows[heaviest], np.take_along_axis(shares, heaviest, 1), effective))
        return Explanation(*map(np.concatenate, zip(*parts, strict=True)))


@using_threads(1)
def fit_hybrid(
    predictions: np.ndarray,
    y: np.ndarray,
    sample_weight: np.ndarray | None = None,
    groups: np.ndarray | None = None,
    inputs: np.ndarray | None = None,
    *,
    cv: Any = 5,
    seed: int = 0,
) -> Hybrid:
    """Fit the hybrid of the machines' held-out `predictions`, one column per machine."""
    rng = np.random.default_rng(seed)
    weights = None if sample_weight is None else sample_weight / sample_weight.max()
    limit = int(np.clip(_MOST_ENTRIES // predictions.shape[1], 4096, _MOST_ROWS))
    table = predictions if inputs is None else np.hstack([predictions, inputs])
    rows, weights, _, splits = draw_sample(cv, table, y, weights, groups, rng, limit=limit)
    if len(splits) > _MOST_SPLITS:
        raise ValueError(
            f"cv={cv!r} makes {len(splits)} splits. The hybrid is fitted anew on each, and takes "
            f"at most {_MOST_SPLITS}: use a fold count such as cv=10."
        )
    predictions, y, inputs = predictions[rows], y[rows], None if inputs is None else inputs[rows]
    units = Units.fit(predictions, y, weights)
    predictions, y = units.apply(predictions), (y - units.origin) / units.scale
    disagreement = Disagreement.fit(predictions, y, weights, inputs)
    view = disagreement.view(predictions, inputs)

    def fit_all(pairs: list[Split]) -> Iterator[tuple[tuple[np.ndarray, Stages], np.ndarray]]:
        for train, test in pairs:
            stages = fit_stages(view.take(train), y[train], weights[train], rng)
            yield (train, stages), stages.predict(view.take(test)) if len(test) else np.empty(0)

    validated, held_out, folds = out_of_fold(splits, fit_all)
    trust = _trust(held_out, y[validated], weights[validated], splits.units[validated])
    residuals = units.scale * (y[validated] - held_out @ trust)
    training = view._replace(predictions=np.empty((len(y), 0)))
    return Hybrid(
        units, disagreement, folds, trust, rows, weights, training, validated, residuals, splits
    )


def _trust(
    held_out: np.ndarray, y: np.ndarray, weights: np.ndarray, groups: np.ndarray
) -> np.ndarray:
    """A factor in [0, 1] for each correction, from what the stages before it leave.

    It is the least-squares factor times 1 − 1 / t², as in James and Stein's estimator, so that a
    gain within one standard error of none is dropped. That error is the jackknife's over groups.
    """
    labels = np.unique(groups, return_inverse=True)[1]
    trust, residuals = [1.0], y - held_out[:, 0]
    for correction in held_out.T[1:]:
        weighted = weights / weights.mean() * correction
        sizes, gains = (np.bincount(labels, weighted * each) for each in (correction, residuals))
        factor = gains.sum() / (sizes.sum() + 1e-20)
        shifts = (gains - factor * sizes) / (sizes.sum() - sizes + 1e-20)  # without each group
        doubt = _CAUTION * shifts @ shifts
        trust.append(np.clip(factor - doubt / factor, 0, 1) if factor > 0 else 0.0)
        residuals = residuals - trust[-1] * correction
    return np.array(trust)
