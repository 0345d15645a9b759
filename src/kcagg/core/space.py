"""The space in which distances are taken: predictions centred, scaled, projected and mixed.

Loading numba takes longer than most projections do, so a process that has not loaded it already
gets the same numbers from NumPy.
"""

from __future__ import annotations

import math
import sys
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from kcagg.core.method import Method, Transformer
from kcagg.core.projection import gaussian_projection, principal_axes, sparse_projection
from kcagg.core.threads import for_each
from kcagg.core.wild import WILD, Screen

_CHUNK = 2**18  # Entries are centred this many at a time, so a large input is never copied whole.
_ROUNDING = 1e-13  # A column that varies by less than this share of its size is constant.


class Projected(NamedTuple):
    """Some rows, placed in the space. It holds only arrays and floats, which `np.savez` stores."""

    predictions: np.ndarray  # They are measured from `origin`, in multiples of `unit`.
    inputs: np.ndarray  # They have no columns unless the distance uses them, as in MixCOBRA.
    origin: np.ndarray
    unit: float
    extent: float
    bulk: float

    @property
    def values(self) -> np.ndarray:
        """The projected predictions as a plain matrix, in their own units."""
        return self.unit * (self.predictions + self.origin)

    def points(self, input_weight: float) -> np.ndarray:
        """Return coordinates in which the inputs make that share of the mean squared distance."""
        if not input_weight:
            return self.predictions
        shares = math.sqrt(1 - input_weight), math.sqrt(input_weight)
        return np.hstack([shares[0] * self.predictions, shares[1] * self.inputs])


@dataclass(frozen=True)
class Space:
    """The map x -> ((x - centre) * factor) @ projection.

    `factor` includes 1 / unit, a power of two near the widest column's range. That loses no
    digit, and keeps squared distances within the range of a float whatever the units of y.

    With a user's `transformer`, x is first replaced by transformer.transform(x * scaling).
    """

    centre: np.ndarray
    factor: np.ndarray
    unit: float
    extent: float  # The widest column's range, in units.
    bulk: float  # The same without outliers.
    screen: Screen
    projection: np.ndarray | None = None
    inputs: Space | None = None
    transformer: Transformer | None = None
    scaling: np.ndarray | None = None

    def project(self, predictions: np.ndarray, inputs: np.ndarray | None = None) -> Projected:
        """Place rows in the space, as `embed` does, together with their inputs."""
        origin = self.centre * self.factor
        if self.projection is not None:
            origin = origin @ self.projection
        if self.inputs is None:
            inputs = np.empty((len(predictions), 0))
        elif inputs is None:
            raise ValueError("The distance uses the inputs (input_weight > 0): pass inputs=.")
        else:
            inputs = self.inputs.embed(inputs)
        return Projected(self.embed(predictions), inputs, origin, self.unit, self.extent, self.bulk)

    def embed(self, values: np.ndarray) -> np.ndarray:
        """Apply the map to the rows of `values`."""
        if self.transformer is not None:
            values = _transform(self.transformer, values * self.scaling)
        width = len(self.centre) if self.projection is None else self.projection.shape[1]
        points = np.empty((len(values), width))
        step = max(1, _CHUNK // len(self.centre))

        def fill(start: int) -> None:
            chunk = np.ascontiguousarray(values[start : start + step], dtype=np.float64)
            out = points[start : start + step]
            centred = out if self.projection is None else np.empty(chunk.shape)
            if _centre_rows(chunk, self.centre, self.factor, centred) > self.screen.limit:
                self.screen.apply(centred)
            if self.projection is not None:
                np.matmul(centred, self.projection, out=out)

        for_each(fill, range(0, len(values), step))
        return points


def fit_space(
    predictions: np.ndarray,
    method: Method,
    seed: int | None = None,
    *,
    inputs: np.ndarray | None = None,
    sample_weight: np.ndarray | None = None,
) -> Space:
    """Learn the scaling and the projection that `method` asks for.

    The responses play no part, so the folds that tune the bandwidth stay honest.

    Parameters
    ----------
    predictions : ndarray of shape (rows, machines)
    method : Method
    seed : int, default=None
        Draws the projection.
    inputs : ndarray of shape (rows, features), default=None
        Needed unless `method.input_weight` is 0.
    sample_weight : ndarray of shape (rows,), default=None

    Returns
    -------
    Space
    """
    weights = np.ones(len(predictions)) if sample_weight is None else sample_weight
    space, size = _fit_scale(predictions, method.scale, weights), method.n_components
    if not isinstance(method.projection, str):
        scaling = space.factor * space.unit
        transformer = _fit_transformer(method.projection, predictions * scaling, size, seed)
        predictions = _transform(transformer, predictions * scaling)
        space = _fit_scale(predictions, None, weights)
        screen = space.screen._replace(most_wild=0)  # A transformer's columns need not agree.
        space = replace(space, screen=screen, transformer=transformer, scaling=scaling)
    elif size is not None and method.projection == "pca":
        space = replace(space, projection=principal_axes(space.embed(predictions), weights, size))
    elif size is not None:
        draw = sparse_projection if method.projection == "sparse" else gaussian_projection
        space = replace(space, projection=draw(predictions.shape[1], size, seed))
    if method.input_weight == 0:
        return space
    if inputs is None:
        raise ValueError(f"input_weight={method.input_weight!r} needs the inputs: pass inputs=.")
    # The standardised inputs are given, all together, the same spread as the predictions.
    spread = np.linalg.norm(_deviations(predictions, weights) * space.factor) or 1.0
    other = _fit_scale(inputs, "standard", weights)
    gain = other.unit * spread / math.sqrt(np.count_nonzero(other.factor) or 1)
    # One input says nothing of another, so every wild one is put at its column's centre.
    centres = np.zeros(len(other.centre))
    screen = Screen(other.screen.limit * gain, len(centres), centres, centres)
    return replace(space, inputs=replace(other, factor=other.factor * gain, screen=screen))


def _fit_scale(values: np.ndarray, scale: str | None, weights: np.ndarray) -> Space:
    values = np.asarray(values, np.float64)
    low, high = _column_bounds(values)
    ranges = high - low
    if not np.isfinite(ranges).all():
        column = np.flatnonzero(~np.isfinite(ranges))[0]
        raise ValueError(f"Column {column} holds NaN or infinity.")
    factor = np.ones(len(ranges))
    if scale is not None:
        # Scaling must not blow a constant column's rounding errors up into a signal.
        varies = ranges > _ROUNDING * np.maximum(np.abs(low), np.abs(high))
        spread = ranges if scale == "minmax" else _deviations(values, weights)
        factor = np.divide(1.0, spread, out=np.zeros(len(ranges)), where=varies)
    extent, exponent = math.frexp((ranges * factor).max() or 1.0)
    unit = 2.0**exponent
    # Any centre amid the bulk of the rows will do, and unlike the mean this ignores outliers.
    sample = np.sort(values[:: max(1, len(values) // 9)], axis=0)
    quarter = len(sample) // 4
    bulk = ((sample[-1 - quarter] - sample[quarter]) * factor).max() / unit
    centre, factor = sample[len(sample) // 2].copy(), factor / unit
    bounds = (low - centre) * factor, (high - centre) * factor
    screen = Screen(WILD * extent, len(centre) // 2, *bounds)
    return Space(centre, factor, unit, extent, float(bulk), screen)


def _fit_transformer(
    transformer: Transformer, values: np.ndarray, n_components: int | None, seed: int | None
) -> Transformer:
    from sklearn.base import clone

    copy = clone(transformer, safe=False)
    params = copy.get_params() if hasattr(copy, "get_params") else {}
    if n_components is not None:
        keys = [key for key in params if key.rpartition("__")[2] == "n_components"]
        if not keys:
            raise ValueError(
                f"projection={transformer!r} has no n_components to set to {n_components}."
            )
        copy.set_params(**{keys[-1]: n_components})  # In a pipeline, the last step sets the width.
    for key, value in params.items():
        if key.rpartition("__")[2] == "random_state" and value is None and seed is not None:
            copy.set_params(**{key: seed % 2**32})
    copy.fit(values)
    return copy


def _transform(transformer: Transformer, values: np.ndarray) -> np.ndarray:
    result = transformer.transform(values)
    result = np.asarray(result.toarray() if hasattr(result, "toarray") else result, np.float64)
    if result.ndim != 2 or len(result) != len(values) or not np.isfinite(result).all():
        raise ValueError(f"projection={transformer!r} must return finite numbers for every row.")
    return result


def _deviations(values: np.ndarray, weights: np.ndarray) -> np.ndarray:
    shares = weights / weights.sum()
    return np.array([np.sqrt(shares @ (column - shares @ column) ** 2) for column in values.T])


def _column_bounds(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    if "numba" not in sys.modules:
        return values.min(axis=0), values.max(axis=0)
    from kcagg.core.centring import column_bounds

    return column_bounds(values)


def _centre_rows(
    values: np.ndarray, centre: np.ndarray, factor: np.ndarray, out: np.ndarray
) -> float:
    if "numba" not in sys.modules:
        np.multiply(np.subtract(values, centre, out=out), factor, out=out)
        return max(out.max(), -out.min())
    from kcagg.core.centring import centre_rows

    return centre_rows(values, centre, factor, out)
