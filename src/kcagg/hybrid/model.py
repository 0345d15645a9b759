"""The hybrid, cross-fitted: each stage is trusted as far as it helps on held-out rows.

    prediction = steady blend + trust₀ · (best blend − steady blend)
                 + trust₁ · linear correction + trust₂ · local correction

The stages are fitted on each fold's training rows, and a new row gets the mean of the folds.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from kcagg.core.aggregation import Explanation, fit_average
from kcagg.core.method import Method
from kcagg.core.threads import using_threads
from kcagg.features.mistyped import drop_mistyped
from kcagg.features.response import find_bounds
from kcagg.hybrid.blend import machine_errors
from kcagg.hybrid.repeats import Repeats
from kcagg.hybrid.stages import Stages, Table, fit_stages
from kcagg.hybrid.trust import find_trust
from kcagg.resampling import Split, Splits, draw_sample, out_of_fold
from kcagg.resampling.splits import CV

_MOST_ROWS = 2**16
_MOST_ENTRIES = 2**24
_MOST_SPLITS = 1000
_CHUNK = 2**20  # The entries that are handled at a time.
_WITNESSES = 12  # The machines by which `explain` compares rows.


@dataclass(frozen=True)
class Units:
    """Gives y mean 0 and variance 1, and the machines the same unit. Drops constant machines."""

    columns: np.ndarray
    origin: float
    scale: float

    @classmethod
    def fit(cls, predictions: np.ndarray, y: np.ndarray, weights: np.ndarray) -> Units:
        """Return the units of these rows."""
        origin = y[0] + np.average(y - y[0], weights=weights)  # This is exact for a constant.
        scale = np.sqrt(np.average((y - origin) ** 2, weights=weights))
        columns = np.flatnonzero(np.ptp(predictions, axis=0) > (0 if scale else np.inf))
        return cls(columns, origin, scale or 1.0)

    def apply(self, predictions: np.ndarray) -> np.ndarray:
        """Return the predictions of the machines that vary, in these units."""
        return (predictions.take(self.columns, axis=1) - self.origin) / self.scale


@dataclass(frozen=True)
class Witnesses:
    """What the most useful machines said of the training rows, each in units of its own error."""

    columns: np.ndarray
    errors: np.ndarray
    said: np.ndarray
    y: np.ndarray

    def place(self, predictions: np.ndarray) -> np.ndarray:
        """Return what they say of new rows."""
        return predictions[:, self.columns] / self.errors


@dataclass(frozen=True)
class Hybrid:
    """The fitted hybrid."""

    units: Units
    folds: list[Stages]
    trust: np.ndarray  # That of the steady blend is 1, and the three stages' follow.
    bounds: tuple[float, float]
    repeats: Repeats | None
    witnesses: Witnesses
    rows: np.ndarray  # Their positions in the training data.
    weights: np.ndarray
    validated: np.ndarray  # Their positions among `rows`.
    residuals: np.ndarray  # They are held out, and belong to `validated`.
    splits: Splits  # They count among `rows`.

    @property
    def cv_error(self) -> float:
        """The mean squared error on the held-out rows."""
        return float(np.average(self.residuals**2, weights=self.weights[self.validated]))

    @property
    def shares(self) -> np.ndarray:
        """The share of the trusted blend that goes to each machine that varies."""
        return _shares(self.folds, self.trust)

    @using_threads(1)
    def predict(self, predictions: np.ndarray, inputs: np.ndarray | None) -> np.ndarray:
        """Return the prediction of each row."""
        table, total = Table(predictions, inputs), np.zeros(len(predictions))
        step = max(1, _CHUNK // (predictions.shape[1] + (0 if inputs is None else inputs.shape[1])))
        for start in range(0, len(total), step):
            part = table.take(slice(start, start + step))
            part = Table(self.units.apply(part.predictions), part.inputs)
            total[start : start + step] = (
                sum(each.predict(part) for each in self.folds) @ self.trust
            )
        predicted = self.units.origin + self.units.scale * total / len(self.folds)
        if self.repeats is not None and inputs is not None:
            shares, means = self.repeats.look_up(inputs)
            predicted += shares * (means - predicted)
        return np.minimum(np.maximum(predicted, self.bounds[0]), self.bounds[1])

    def explain(self, predictions: np.ndarray, top: int) -> Explanation:
        """Return the rows that weigh most in a kernel average over what the witnesses said."""
        witnesses = self.witnesses
        said, queries = witnesses.said, witnesses.place(self.units.apply(predictions))
        if not said.shape[1]:  # No machine varies, so every row is as near as any other.
            said, queries = np.zeros((len(said), 1)), np.zeros((len(queries), 1))
        folds = self.splits.sample(2000, np.random.default_rng(0))
        average = fit_average(said, witnesses.y, Method(), folds, sample_weight=self.weights)
        explanation = average.explain(queries, top)
        return explanation._replace(rows=self.rows[explanation.rows])


@using_threads(1)
def fit_hybrid(
    predictions: np.ndarray,
    y: np.ndarray,
    sample_weight: np.ndarray | None = None,
    groups: np.ndarray | None = None,
    inputs: np.ndarray | None = None,
    *,
    cv: CV = 5,
    seed: int = 0,
) -> Hybrid:
    """Fit the hybrid of the machines' held-out `predictions`, one column per machine."""
    rng = np.random.default_rng(seed)
    typical = np.median(predictions[:, :: 1 + predictions.shape[1] // 4], axis=1, keepdims=True)
    evidence = typical if inputs is None else np.hstack([typical, inputs])
    weights = drop_mistyped(evidence, y, sample_weight)
    weights = None if weights is None else weights / weights.max()
    limit = int(np.clip(_MOST_ENTRIES // predictions.shape[1], 4096, _MOST_ROWS))
    features = predictions if inputs is None else np.hstack([predictions, inputs])
    rows, weights, _, splits = draw_sample(cv, features, y, weights, groups, rng, limit=limit)
    if len(splits) > _MOST_SPLITS:
        raise ValueError(
            f"cv={cv!r} makes {len(splits)} splits. The hybrid is fitted anew on each, and takes "
            f"at most {_MOST_SPLITS}: use a fold count such as cv=10."
        )
    (predictions, inputs), y = Table(predictions, inputs).take(rows), y[rows]
    units = Units.fit(predictions, y, weights)
    table, standard = Table(units.apply(predictions), inputs), (y - units.origin) / units.scale
    independent = not (splits.grouped or splits.ordered)

    def fit_all(pairs: list[Split]) -> Iterator[tuple[Stages, np.ndarray]]:
        for train, test in pairs:
            stages = fit_stages(
                table.take(train), standard[train], weights[train], independent, rng
            )
            yield stages, stages.predict(table.take(test)) if len(test) else np.empty(0)

    validated, held_out, folds = out_of_fold(splits, fit_all)
    trust = find_trust(held_out, standard[validated], weights[validated], splits, validated)
    if not trust[-1]:
        folds = [replace(stages, local=None) for stages in folds]
    bounds = find_bounds(y, weights)
    residuals = y[validated] - np.clip(units.origin + units.scale * (held_out @ trust), *bounds)

    errors = machine_errors(table.predictions, standard, weights)
    columns = np.lexsort((errors, -_shares(folds, trust)))[:_WITNESSES]
    said = table.predictions[:, columns] / errors[columns]
    witnesses = Witnesses(columns, errors[columns], said.astype(np.float32), standard)
    validation = rows, weights, validated, residuals, splits
    hybrid = Hybrid(units, folds, trust, bounds, None, witnesses, *validation)
    if inputs is None or not independent:
        return hybrid
    return replace(hybrid, repeats=Repeats.fit(inputs, y, weights, hybrid.cv_error))


def _shares(folds: list[Stages], trust: np.ndarray) -> np.ndarray:
    mixes = [(1 - trust[1]) * each.steady.shares + trust[1] * each.blend.shares for each in folds]
    return np.mean(mixes, axis=0)
