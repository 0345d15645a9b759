"""The features by which two rows count as alike in their errors."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from kcagg.distribution.rows import HeldOut, trimmed

_MOST_MACHINES = 16
_BLUR = 8.0  # Predictions are rounded to this many times the pull of one typical response.


@dataclass(frozen=True)
class Likeness:
    """Describes a row by its prediction, and by how some of the machines depart from it.

    Each machine is regressed on the prediction, and its departure from that line is measured in its
    own usual departure. So units do not matter, and a wild machine counts as much as a good one.
    """

    origin: float
    step: float
    columns: np.ndarray
    centres: np.ndarray
    slopes: np.ndarray
    gains: np.ndarray

    @classmethod
    def fit(cls, rows: HeldOut, effective_rows: float) -> Likeness:
        """Measure the held-out rows."""
        columns = np.arange(0, rows.machines.shape[1], -(-rows.machines.shape[1] // _MOST_MACHINES))
        origin, centres = np.median(rows.predicted), rows.machines[:, columns].mean(0, dtype=float)
        predicted, machines = rows.predicted - origin, rows.machines[:, columns] - centres
        centred = predicted - predicted.mean()
        slopes = centred @ machines / (centred @ centred or 1.0)
        centres = centres - slopes * predicted.mean()
        usual = np.abs(machines - np.outer(centred, slopes)).mean(axis=0)
        # A machine that is constant, or is the prediction itself, departs by rounding alone.
        departs = usual > 1e-6 * np.abs(machines).mean(axis=0) + 1e-13 * np.abs(centres)
        gains = np.divide(1, usual, out=np.zeros(len(usual)), where=departs)
        step = _BLUR * trimmed(rows.residuals).std() / effective_rows
        return cls(float(origin), float(step) or 1.0, columns, centres, slopes, gains)

    def features(
        self, predicted: np.ndarray, machines: np.ndarray, inputs: np.ndarray | None
    ) -> np.ndarray:
        """Return the prediction, the mean size of the departures, the departures and the inputs."""
        predicted = predicted - self.origin
        departures = machines[:, self.columns] - self.centres - np.outer(predicted, self.slopes)
        departures *= self.gains
        # A prediction made without a row moves slightly against that row's response. Rounding hides
        # this from the forest. The level comes twice, so that splits try it more often.
        level = np.round(predicted / self.step)
        parts = [level, level, np.abs(departures).mean(axis=1), departures]
        return np.column_stack(parts if inputs is None else [*parts, inputs])
