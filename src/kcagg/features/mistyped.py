"""Responses that were mistyped, as opposed to those in a real heavy tail.

Under any tail that falls as a power or faster, the logarithms of the largest errors are spaced
about like exponential variables, whose scale the next largest reveal (Hill's estimator). A heavy
tail has a large scale, so its extremes are expected. A slipped decimal point stands alone beyond a
space that the tail cannot explain.
"""

import warnings

import numpy as np

from kcagg.core.ridge import best_ridge
from kcagg.features.warping import Warping

_CHANCE = 1e-5  # A space that a real tail would leave less often than this is taken for a slip.
_LEAST_FACTOR = 4.0  # A slip's error is at least this many times the largest of the others.
_FEWEST_ROWS = 20
_SAMPLE = 5000  # The rows that the rough model of y is fitted on.


def drop_mistyped(X: np.ndarray, y: np.ndarray, weights: np.ndarray | None) -> np.ndarray | None:
    """Return the weights with a zero for each mistyped response, and warn of those.

    `X` holds finite features, which can show that an extreme response is real.
    """
    rows = np.arange(len(y)) if weights is None else np.flatnonzero(weights)
    mistyped = rows[find_mistyped(X if weights is None else X[rows], y[rows])]
    if not len(mistyped):
        return weights
    listed = ", ".join(f"{value:g}" for value in y[mistyped[:5]])
    warnings.warn(
        f"Left out {len(mistyped)} of the rows, whose response ({listed}) is so far from the "
        "others' that it looks mistyped.",
        stacklevel=2,
    )
    weights = np.ones(len(y)) if weights is None else weights.copy()
    weights[mistyped] = 0
    return weights


def find_mistyped(X: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Return the positions of the few responses that neither the tail nor `X` can explain.

    >>> rng = np.random.default_rng(0)
    >>> X, y = rng.normal(size=(300, 2)), rng.normal(20, 2, 300)
    >>> y[7] *= 100
    >>> find_mistyped(X, y), find_mistyped(X, rng.pareto(1.5, 300))
    (array([7]), array([], dtype=int64))
    """
    # Where nearly all rows have one value, as claims do, the others are too few to show a tail.
    if np.count_nonzero(y != np.median(y)) < max(_FEWEST_ROWS, min(len(y) // 4, 100)):
        return np.empty(0, np.int64)
    sample = slice(None, None, 1 + len(y) // _SAMPLE)
    warping = Warping.fit(X[sample])
    low, high = np.quantile(y, [0.02, 0.98], method="closest_observation")

    def rough_fit(response: np.ndarray) -> np.ndarray:
        line = best_ridge(warping.apply(X[sample]), response[sample])
        chunks = np.array_split(X, 1 + len(y) // _SAMPLE)
        return np.concatenate([line.predict(warping.apply(chunk)) for chunk in chunks])

    with np.errstate(divide="ignore"):
        suspects = _beyond_the_tail(np.log(np.abs(y - np.median(y))))
        errors = np.abs(y - rough_fit(np.clip(y, low, high)))
        suspects |= _beyond_the_tail(np.log(errors)) & ((y < low) | (y > high))
    if y.min() > 0:  # Prices err by a factor, so a slip shows best in the ratio.
        ratios = np.abs(np.log(y) - rough_fit(np.log(np.clip(y, low, high))))
        suspects |= _beyond_the_tail(ratios)
    if not suspects.any():
        return np.empty(0, np.int64)

    # A row whose features are extreme too may really be a giant, and a small error does no harm.
    least, most = X[~suspects].min(axis=0), X[~suspects].max(axis=0)
    reach = np.where(most > least, 2 * (most - least), np.inf)
    is_giant = ((X[suspects] < least - reach) | (X[suspects] > most + reach)).any(axis=1)
    is_harmful = errors[suspects] > 2 * errors[~suspects].max()
    return np.flatnonzero(suspects)[is_harmful & ~is_giant]


def _beyond_the_tail(logarithms: np.ndarray) -> np.ndarray:
    """Mark the largest few values if they lie beyond an unlikely space."""
    count, marked = len(logarithms), np.zeros(len(logarithms), bool)
    most, tail = 2 + count // 2000, int(np.clip(count // 5, 8, 50))
    ordered = np.sort(logarithms)[::-1][: most + tail + 1]
    if not np.isfinite(ordered).all():  # Most rows have no error, so the few that do are no slips.
        return marked
    spaces = -np.diff(ordered)
    for top in range(most, 0, -1):
        below = spaces[top : top + tail]
        total = below @ np.arange(1, len(below) + 1)
        # This is the chance that an exponential variable exceeds the space, given its peers.
        chance = (total / (total + spaces[top - 1])) ** len(below) if spaces[top - 1] else 1.0
        if chance < _CHANCE and spaces[top - 1] > np.log(_LEAST_FACTOR):
            return logarithms >= ordered[top - 1]
    return marked
