"""The typical size of a row's error, from its prediction and the machines' disagreement."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from kcagg.distribution.rows import HeldOut, trimmed

_KNOTS = (0.0, 0.1, 0.35, 0.65, 0.9, 0.995)  # quantiles of the predictions
_PENALTY = 10.0  # on the squared coefficients, against the deviance of all effective rows
_LEAST_SIZE = 0.02  # of the mean error, so that exact predictions do not drive the scale to zero
_LEAST_SPREAD = 0.1  # likewise, of the usual disagreement


@dataclass(frozen=True)
class Departures:
    """Sums up any number of machines in two columns: their level and their spread.

    Each machine is regressed on the aggregated prediction, and its departure from that line is
    measured in its own usual departure. So no machine's units matter, and a wild machine counts
    no more than a good one.
    """

    origin: float
    centres: np.ndarray
    slopes: np.ndarray
    gains: np.ndarray

    @classmethod
    def fit(cls, rows: HeldOut) -> Departures:
        origin, centres = rows.predicted.mean(), rows.machines.mean(axis=0, dtype=float)
        predicted, machines = rows.predicted - origin, rows.machines - centres
        slopes = predicted @ machines / (predicted @ predicted or 1.0)
        usual = np.abs(machines - np.outer(predicted, slopes)).mean(axis=0)
        # A machine that is constant, or is the prediction itself, departs by rounding alone.
        departs = usual > 1e-6 * np.abs(machines).mean(axis=0) + 1e-13 * np.abs(centres)
        gains = np.divide(1, usual, out=np.zeros(len(usual)), where=departs)
        return cls(float(origin), centres, slopes, gains)

    def apply(self, predicted: np.ndarray, machines: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return how far above the prediction the machines lie together, and their spread."""
        departures = machines - self.centres - np.outer(predicted - self.origin, self.slopes)
        departures *= self.gains
        pulls = self.slopes * self.gains
        spread = np.abs(departures).sum(axis=1) / max(np.count_nonzero(self.gains), 1)
        return departures @ pulls / (pulls @ pulls or 1.0), spread


@dataclass(frozen=True)
class Scale:
    """The expected absolute error: a curve of the prediction, times a power of the spread."""

    knots: np.ndarray
    heights: np.ndarray
    power: float

    @classmethod
    def fit(cls, rows: HeldOut, spread: np.ndarray, effective_rows: float) -> Scale:
        from sklearn.linear_model import GammaRegressor  # Predicting is spared this slow import.

        sizes = trimmed(np.abs(rows.residuals))
        unit = np.average(sizes, weights=rows.weights)
        knots = np.unique(np.quantile(rows.predicted, _KNOTS))
        if not unit:
            return cls(knots, np.zeros(len(knots)), 0.0)
        # Each ramp rises between two knots, so the penalty flattens the curve.
        steps = np.tri(len(knots))[:, 1:]
        ramps = [np.interp(rows.predicted, knots, step) for step in steps.T]
        model = GammaRegressor(alpha=_PENALTY / effective_rows, solver="newton-cholesky")
        features = np.column_stack([np.log(spread + _LEAST_SPREAD), *ramps])
        model.fit(features, sizes / unit + _LEAST_SIZE, rows.weights)
        heights = unit * np.exp(model.intercept_ + steps @ model.coef_[1:])
        return cls(knots, heights, float(np.clip(model.coef_[0], 0, 1)))

    def apply(self, predicted: np.ndarray, spread: np.ndarray) -> np.ndarray:
        height = np.interp(predicted, self.knots, self.heights)
        return height * (spread + _LEAST_SPREAD) ** self.power
