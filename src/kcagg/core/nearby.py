"""The kernel average on many rows, without the pairs that cannot change a digit of it.

Machines mostly agree, so their predictions stretch along one axis. Two points are at least as far
apart as their positions on it. With the rows sorted along that axis, each query needs only a span
of them: beyond it the kernel is zero, or all the weights together are below the rounding error.
"""

from __future__ import annotations

import math

import numpy as np

from kcagg.core.average import Responses, average, extremes
from kcagg.core.kernels import Kernel
from kcagg.core.pairs import Pairs

_FEWEST_QUERIES, _FEWEST_ROWS = 512, 2**15  # With fewer, sorting costs more than it saves.
_MOST_COLUMNS = 100  # Sorting copies the rows, so wider ones are left alone.
# A query first looks at this many rows on each side of it. Its nearest row of all is no farther
# than the nearest of those.
_SCOUTS = 1024


def average_nearby(
    pairs: Pairs, responses: Responses, kernel: Kernel, bandwidths: np.ndarray, on_empty: str
) -> np.ndarray:
    """What `average` gives, to rounding, and sooner where the rows are many."""
    if not _is_worth_sorting(pairs, kernel):
        return average(pairs, responses, kernel, bandwidths, on_empty)
    points, dtype = pairs.points, pairs.queries.dtype
    axis = _main_axis(points.values)
    if kernel.metric.name == "quorum":
        # A step along the axis becomes a mean of the differences, so it never exceeds the largest.
        axis /= np.abs(axis).sum()
    (places, queries), (positions, rows) = _along(axis, pairs.queries), _along(axis, points.values)
    labels = pairs.labels and (pairs.labels[0][queries], pairs.labels[1][rows])
    pairs = Pairs(pairs.queries[queries], points.take(rows), labels)
    responses = Responses(responses.weights[rows], responses.totals[rows], *responses[2:])

    pairs.spans = np.searchsorted(positions, places) + np.array([[-_SCOUTS], [_SCOUTS]])
    nearest = extremes(pairs, responses, kernel).nearest
    margin = kernel.lengths(bandwidths, dtype).max() * _horizon(kernel, responses.weights)
    with np.errstate(over="ignore"):
        radii = (nearest + margin) ** (1 / kernel.power)
    blur = 4 * math.sqrt(np.finfo(dtype).eps)  # A matrix product rounds distances this much.
    radii += blur * (radii + np.abs(pairs.queries).sum(axis=1))
    pairs.spans = np.array(
        [positions.searchsorted(places - radii), positions.searchsorted(places + radii, "right")]
    )
    return average(pairs, responses, kernel, bandwidths, on_empty)[:, np.argsort(queries)]


def _is_worth_sorting(pairs: Pairs, kernel: Kernel) -> bool:
    queries, rows = pairs.shape
    large = queries >= _FEWEST_QUERIES and rows >= _FEWEST_ROWS
    fades = bool(kernel.decay) or kernel.reach is not None
    # A quorum below 1 ignores the largest differences, so the axis sets no bound on its distance.
    bounded = kernel.metric.name != "quorum" or kernel.metric.quorum == 1
    return large and fades and bounded and pairs.queries.shape[1] <= _MOST_COLUMNS


def _horizon(kernel: Kernel, weights: np.ndarray) -> float:
    """How much further than the nearest row, in the kernel's v, a row can still count."""
    if kernel.reach is not None:
        return kernel.reach
    limits = np.finfo(weights.dtype)
    lightest = max(weights.min(), limits.tiny)
    return (math.log(weights.sum()) - math.log(lightest) - math.log(limits.eps)) / kernel.decay


def _main_axis(values: np.ndarray) -> np.ndarray:
    sample = values[:: len(values) // 1000].astype(np.float64)
    return np.linalg.svd(sample - sample.mean(axis=0), full_matrices=False)[2][0]


def _along(axis: np.ndarray, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The rows' positions on the axis, ascending, and the order that sorts the rows so."""
    positions = values @ axis.astype(values.dtype)
    order = np.argsort(positions, kind="stable")
    return positions[order].astype(np.float64), order
