"""The space in which distances are taken: predictions centred, scaled, projected and mixed."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace

import numpy as np

from kcagg.core.jit import compiled
from kcagg.core.projection import gaussian_projection
from kcagg.core.threads import for_each

_CHUNK = 2**18  # entries centred at a time, so that a large input is never copied whole
_FAR = 1e15  # in ranges of the data; from farther away every row looks the same in any case


@dataclass(frozen=True)
class Space:
    """The map x -> ((x - centre) * factor) @ projection, with `inputs` appended for MixCOBRA.

    `factor` includes 1 / unit, a power of two near the widest column's range. That loses no
    digit, and keeps squared distances within the range of a float whatever the units of y.
    """

    centre: np.ndarray
    factor: np.ndarray
    unit: float
    extent: float  # the widest column's range, in units
    bulk: float  # the same without outliers
    projection: np.ndarray | None = None
    inputs: Space | None = None

    @classmethod
    def fit(cls, values: np.ndarray, scale: str | None, weights: np.ndarray) -> Space:
        low, high = _column_bounds(np.asarray(values, np.float64))
        ranges = high - low
        if not np.isfinite(ranges).all():
            column = np.flatnonzero(~np.isfinite(ranges))[0]
            raise ValueError(f"Column {column} holds NaN or infinity.")
        factor = np.ones(len(ranges))
        if scale is not None:
            # Scaling must not blow a constant column's rounding errors up into a signal.
            varies = ranges > 1e-15 * np.maximum(np.abs(low), np.abs(high))
            spread = ranges if scale == "minmax" else _deviations(values, weights)
            factor = np.divide(1.0, spread, out=np.zeros(len(ranges)), where=varies)
        extent, exponent = math.frexp((ranges * factor).max() or 1.0)
        unit = 2.0**exponent
        # Any centre amid the bulk of the rows will do, and unlike the mean this ignores outliers.
        sample = np.sort(values[:: max(1, len(values) // 9)], axis=0)
        quarter = len(sample) // 4
        bulk = ((sample[-1 - quarter] - sample[quarter]) * factor).max() / unit
        return cls(sample[len(sample) // 2], factor / unit, unit, extent, bulk)

    def projected(self, n_components: int | None, seed: int | None) -> Space:
        if n_components is None:
            return self
        return replace(self, projection=gaussian_projection(len(self.centre), n_components, seed))

    def mixed(
        self, values: np.ndarray, inputs: np.ndarray, share: float, weights: np.ndarray
    ) -> Space:
        """Give standardised inputs the `share` of the mean squared distance."""
        spread = np.linalg.norm(_deviations(values, weights) * self.factor) or 1.0
        other = Space.fit(inputs, "standard", weights)
        gain = other.unit * spread * math.sqrt(share / (np.count_nonzero(other.factor) or 1))
        return replace(
            self,
            factor=self.factor * math.sqrt(1 - share),
            inputs=replace(other, factor=other.factor * gain),
        )

    def embed(self, values: np.ndarray, inputs: np.ndarray | None = None) -> np.ndarray:
        width = len(self.centre) if self.projection is None else self.projection.shape[1]
        points = np.empty((len(values), width))
        step = max(1, _CHUNK // len(self.centre))

        def fill(start: int) -> None:
            chunk = np.ascontiguousarray(values[start : start + step], dtype=np.float64)
            out = points[start : start + step]
            centred = out if self.projection is None else np.empty(chunk.shape)
            _centre(chunk, self.centre, self.factor, centred)
            if self.projection is not None:
                np.matmul(centred, self.projection, out=out)

        for_each(fill, range(0, len(values), step))
        if self.inputs is None:
            return points
        if inputs is None:
            raise ValueError("The distance uses the inputs (input_weight > 0): pass inputs=.")
        return np.hstack([points, self.inputs.embed(inputs)])


def _deviations(values: np.ndarray, weights: np.ndarray) -> np.ndarray:
    shares = weights / weights.sum()
    return np.array([np.sqrt(shares @ (column - shares @ column) ** 2) for column in values.T])


@compiled
def _column_bounds(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """NumPy's min and max, NaN included, in one pass."""
    low, high = np.full(values.shape[1], np.inf), np.full(values.shape[1], -np.inf)
    for i in range(len(values)):
        for j in range(len(low)):
            value = values[i, j]
            low[j] = value if value < low[j] else low[j]
            high[j] = value if (value > high[j]) | (value != value) else high[j]
    return low, high


@compiled
def _centre(values: np.ndarray, centre: np.ndarray, factor: np.ndarray, out: np.ndarray) -> None:
    for i in range(len(values)):
        for j in range(len(centre)):
            value = (values[i, j] - centre[j]) * factor[j]
            value = value if value < _FAR else _FAR
            out[i, j] = value if value > -_FAR else -_FAR
