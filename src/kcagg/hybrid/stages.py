"""One fold's model: two blends, a linear correction of the residuals, and a local one."""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from kcagg.core.ridge import Line, best_ridge
from kcagg.gaussian_process.covariance import MEDIUM
from kcagg.gaussian_process.learning import learn_covariance
from kcagg.gaussian_process.regression import Posterior, fit_exact, fit_nystrom
from kcagg.hybrid.blend import Blend, fit_blend, fit_steady_blend
from kcagg.hybrid.disagreement import Disagreement

_STEPS, _BATCH = 50, 128
_CENTRES = 1250  # Nyström's method takes this many at most, and fewer on a long or a wide table.
_MOST_WORK = 6e9  # It counts rows × centres².
_MOST_ENTRIES = 50_000  # It counts centres × columns.


class Table(NamedTuple):
    """The machines' predictions, and the inputs if there are any."""

    predictions: np.ndarray
    inputs: np.ndarray | None

    def take(self, rows: np.ndarray | slice) -> Table:
        """Return these rows alone."""
        return Table(self.predictions[rows], None if self.inputs is None else self.inputs[rows])


@dataclass(frozen=True)
class Stages:
    """Everything that is learnt from y. `local` is dropped if it earns no trust."""

    steady: Blend
    blend: Blend
    disagreement: Disagreement
    linear: Line
    local: Posterior | None

    def predict(self, table: Table) -> np.ndarray:
        """Return four columns: the steady blend, and what each later stage adds."""
        parts = np.zeros((len(table.predictions), 4))
        level = self.blend.predict(table.predictions)
        components = self.disagreement.components(table.predictions)
        parts[:, 0] = self.steady.predict(table.predictions)
        parts[:, 1], parts[:, 2] = level - parts[:, 0], self.linear.predict(components)
        if self.local is not None:
            points = self.disagreement.points(level, components, table.inputs)
            parts[:, 3] = self.local.predict(points)
        return parts


def fit_stages(
    table: Table, y: np.ndarray, weights: np.ndarray, independent: bool, rng: np.random.Generator
) -> Stages:
    """Fit each stage to what the one before leaves.

    Unless the rows are `independent`, their mean error may be that of a few groups or periods, so
    the steady blend does not correct it.
    """
    (predictions, inputs), weights = table, weights / weights.mean()
    steady = fit_steady_blend(predictions, y, weights, calibrated=independent)
    blend = fit_blend(predictions, y, weights)
    disagreement = Disagreement.fit(blend, predictions, y, weights, inputs)
    level, components = blend.predict(predictions), disagreement.components(predictions)
    linear = best_ridge(components, y - level, weights)
    residuals = y - level - linear.predict(components)

    points = disagreement.points(level, components, inputs)
    standard = residuals / max(np.sqrt(weights @ residuals**2 / len(y)), 1e-6)
    steps = min(_STEPS, 10 + len(y) // 8)
    covariance = learn_covariance(
        points, standard, weights, [MEDIUM], rng, steps=steps, batch=_BATCH
    )
    count = int(min(_CENTRES, (_MOST_WORK / len(y)) ** 0.5, 100 + _MOST_ENTRIES / points.shape[1]))
    points = points.astype(np.float32)
    if len(y) <= 2 * count:  # The exact process then costs no more.
        local = fit_exact(covariance, points, residuals, weights)[0]
    else:
        centres = points[rng.choice(len(y), count, replace=False)]
        local = fit_nystrom(covariance, points, residuals, weights, centres)
    return Stages(steady, blend, disagreement, linear, local)
