"""Encoding a flat table as finite numbers, by what its training rows show."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from kcagg.core.checks import require
from kcagg.core.ridge import best_ridge
from kcagg.features.effects import Effects, fit_effects
from kcagg.features.flat import Flat
from kcagg.features.response import mean_and_scale
from kcagg.resampling.copies import number_in_order

_MOST_LEVELS = 32  # The indicators of one column.
_MOST_INDICATORS = 64  # The indicators of a whole table, in a cautious encoding.
_KEPT_INDICATORS = 12
_ROUNDING = 1e-12  # Values that differ by less than this share of their size are the same.
_REACH = 3  # How far a value may lie beyond the training range, in spans of its middle 90%.
_ABSURD = 100  # Past this many training ranges, a value is taken to be missing.
_LARGE_OFFSET = 1000  # Past this many ranges from zero, float32 would blur a column's values.


class Limits(NamedTuple):
    """What a cautious encoding makes of each column's values."""

    credible: np.ndarray  # Outside this pair of rows, a value is taken to be missing.
    allowed: np.ndarray  # Values are clipped to this pair of rows.


@dataclass(frozen=True)
class Encoding:
    """Gives the numbers, marks for the missing ones, indicators of levels, and `effects`."""

    columns: np.ndarray  # The columns of numbers that are not empty.
    medians: np.ndarray
    limits: Limits | None
    marked: np.ndarray  # The places among `columns` that have a mark.
    indicators: np.ndarray  # It gives each code's indicator or -1, and ends with -1.
    width: int  # The number of indicators.
    effects: Effects | None = None
    origins: np.ndarray | float = 0.0
    scales: np.ndarray | float = 1.0

    def apply(self, flat: Flat) -> np.ndarray:
        """Return the encoded rows."""
        learnt = None if self.effects is None else self.effects.apply(flat)
        return (self._assemble(flat, learnt) - self.origins) / self.scales

    def _assemble(self, flat: Flat, learnt: np.ndarray | None) -> np.ndarray:
        numbers = flat.numbers[:, self.columns]
        if self.limits is not None:
            (lowest, highest), (low, high) = self.limits
            numbers[(numbers < lowest) | (numbers > highest)] = np.nan
            numbers = np.minimum(np.maximum(numbers, low), high)
        missing = np.isnan(numbers)
        parts = [np.where(missing, self.medians, numbers), missing[:, self.marked]]
        if self.width:
            places = self.indicators[np.minimum(flat.codes, len(self.indicators) - 1)]
            indicators = np.zeros((len(places), self.width + 1))  # The last takes each -1.
            indicators[np.arange(len(places))[:, None], places] = 1
            parts.append(indicators[:, :-1])
        if learnt is not None:
            parts.append(learnt)
        encoded = np.concatenate(parts, axis=1)
        return encoded if encoded.shape[1] else np.zeros((len(encoded), 1))


def fit_encoding(
    flat: Flat,
    y: np.ndarray | None = None,
    scale: str | None = None,
    *,
    clips: bool = False,
    compacts: bool = False,
    units: np.ndarray | None = None,
) -> tuple[Encoding, np.ndarray]:
    """Return the encoding, and the training rows under it.

    Parameters
    ----------
    flat : Flat
    y : ndarray of shape (rows,), default=None
        Without it there are no `Effects`.
    scale : {None, "minmax", "standard"}, default=None
    clips : bool, default=False
        Whether to keep new values near the training range, so that no machine answers wildly.
    compacts : bool, default=False
        Whether a table of very many levels gets their means in place of most indicators.
    units : ndarray of shape (rows,), default=None
        The groups whose rows must not give each other their effects.

    Returns
    -------
    encoding : Encoding
    encoded : ndarray of shape (rows, columns)
    """
    require(scale in (None, "minmax", "standard"), "scale", scale, "None, 'minmax' or 'standard'")
    missing = np.isnan(flat.numbers)
    columns = np.flatnonzero(~missing.all(axis=0))
    numbers, marked = flat.numbers[:, columns], np.flatnonzero(missing.any(axis=0)[columns])
    quantile = np.nanquantile if len(marked) else np.quantile
    quantiles = quantile(numbers, [0, 0.05, 0.5, 0.95, 1], axis=0).reshape(5, -1)
    y = None if y is None else _standardize(y)
    indicators, crowded = _choose_indicators(flat.codes, y, compacts)
    limits = _limits(quantiles) if clips else None
    encoding = Encoding(columns, quantiles[2], limits, marked, indicators, indicators.max() + 1)

    encoded = encoding._assemble(flat, None)
    if y is not None and (len(crowded) or flat.words):
        # Only the numbers are accounted for first, so that the levels' weights can be complete.
        standard = _standardize(encoded[:, : len(columns)]) if len(columns) else numbers
        residuals = y - best_ridge(standard, y).predict(standard)
        units = np.arange(len(y)) if units is None else number_in_order(units)
        effects, learnt = fit_effects(flat, crowded, y, residuals, units)
        encoding, encoded = replace(encoding, effects=effects), encoding._assemble(flat, learnt)

    lows, spans = encoded.min(axis=0), np.ptp(encoded, axis=0)
    if scale == "minmax":
        encoding = replace(encoding, origins=lows, scales=np.where(spans > 0, spans, 1.0))
    elif scale == "standard":
        origins, scales = mean_and_scale(encoded, None)
        encoding = replace(encoding, origins=origins, scales=scales)
    elif clips:
        is_offset = (spans > 0) & (np.abs(lows) > _LARGE_OFFSET * spans)
        encoding = replace(encoding, origins=lows * is_offset)
    return encoding, (encoded - encoding.origins) / encoding.scales


def _standardize(values: np.ndarray) -> np.ndarray:
    mean, scale = mean_and_scale(values, None)
    return (values - mean) / scale


def _limits(quantiles: np.ndarray) -> Limits:
    least, low, median, high, most = quantiles
    is_constant = most - least <= _ROUNDING * np.abs(median)
    ends = np.where(is_constant, median, [least, most])
    # A column that is nearly always the same has shown too little to be followed past its range.
    reach, sides = np.where(is_constant, 0, high - low), np.array([[-1], [1]])
    with np.errstate(over="ignore"):
        return Limits(ends + sides * _ABSURD * (ends[1] - ends[0]), ends + sides * _REACH * reach)


def _choose_indicators(
    codes: np.ndarray, y: np.ndarray | None, compacts: bool
) -> tuple[np.ndarray, np.ndarray]:
    """Return each code's indicator, and the columns of codes that need their levels' means."""
    counts = np.bincount(codes.ravel())
    indicators, width = np.full(len(counts) + 1, -1), 0
    levels = [np.unique(column) for column in codes.T]
    sizes = np.array([len(each) for each in levels], dtype=int)
    if compacts and np.minimum(sizes, _MOST_LEVELS).sum() > _MOST_INDICATORS:
        # Only the levels that say the most keep theirs, or without y the commonest.
        worth, most = counts * (1 - counts / len(codes)), _MOST_INDICATORS
        if y is not None:
            sums = np.bincount(codes.ravel(), np.repeat(y, codes.shape[1]))
            worth, most = sums**2 / np.maximum(counts, 1), _KEPT_INDICATORS
        kept = np.sort(np.argsort(-worth, kind="stable")[:most])
        indicators[kept] = np.arange(len(kept))
        return indicators, np.flatnonzero(sizes > 1)
    for own in levels:
        if len(own) >= _MOST_LEVELS:  # The rarest share the column's last indicator.
            indicators[own] = width + _MOST_LEVELS - 1
            common = np.sort(own[np.argsort(counts[own], kind="stable")[1 - _MOST_LEVELS :]])
            indicators[common] = width + np.arange(len(common))
        else:
            indicators[own] = width + np.arange(len(own))
        width += min(len(own), _MOST_LEVELS)
    return indicators, np.flatnonzero(sizes > _MOST_LEVELS)
