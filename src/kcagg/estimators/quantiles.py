"""Quantiles and intervals, as both aggregators offer them."""

from __future__ import annotations

import numpy as np
from numpy.typing import ArrayLike

from kcagg.core.checks import is_between, require
from kcagg.distribution.model import Distribution, fit_distribution
from kcagg.distribution.rows import HeldOut
from kcagg.resampling.splits import Splits


class QuantileMixin:
    """Gives `predict_quantiles` and `predict_interval` to a class that has `_quantiles`."""

    def predict_quantiles(
        self,
        X: ArrayLike,
        quantiles: ArrayLike,
        inputs: ArrayLike | None = None,
        imputed: ArrayLike | None = None,
    ) -> np.ndarray:
        """Return quantiles of each row's response. They never cross.

        They come from the held-out errors on similar rows, and spread out away from the
        training data.

        Parameters
        ----------
        X : array-like of shape (rows, machines)
            The machines' predictions.
        quantiles : float or sequence of floats
            Levels strictly between 0 and 1, in any order.
        inputs : array-like of shape (rows, columns), default=None
            The numeric features behind the predictions, if `fit` was given them.
        imputed : array-like of bool, shaped like `inputs`, default=None
            Marks the inputs that stand in for unknown values. Each widens its row's distribution
            by as much as its column matters.

        Returns
        -------
        ndarray of shape (rows, len(quantiles))
            A single level gives one column.
        """
        return self._quantiles(check_levels(quantiles), X, inputs, imputed)

    def predict_interval(
        self,
        X: ArrayLike,
        coverage: float = 0.9,
        inputs: ArrayLike | None = None,
        imputed: ArrayLike | None = None,
    ) -> np.ndarray:
        """Return the quantiles at (1 − coverage) / 2 and at (1 + coverage) / 2.

        Parameters
        ----------
        X : array-like of shape (rows, machines)
            The machines' predictions.
        coverage : float, default=0.9
            The share of new rows that the intervals should hold.
        inputs : array-like of shape (rows, columns), default=None
            The numeric features behind the predictions, if `fit` was given them.
        imputed : array-like of bool, shaped like `inputs`, default=None
            Marks the inputs that stand in for unknown values. Each widens its row's distribution
            by as much as its column matters.

        Returns
        -------
        ndarray of shape (rows, 2)
            The lower and the upper bounds.
        """
        return self._quantiles(interval_levels(coverage), X, inputs, imputed)

    def _quantiles(
        self, levels: np.ndarray, X: ArrayLike, inputs: ArrayLike | None, imputed: ArrayLike | None
    ) -> np.ndarray:
        raise NotImplementedError


def check_levels(quantiles: ArrayLike) -> np.ndarray:
    """Return the levels as a vector of floats, or say what is wrong with them."""
    levels = np.atleast_1d(np.asarray(quantiles, dtype=object))
    valid = levels.ndim == 1 and len(levels) > 0 and all(is_between(q, 0, 1) for q in levels)
    require(valid, "quantiles", quantiles, "one or more levels strictly between 0 and 1")
    return levels.astype(float)


def interval_levels(coverage: float) -> np.ndarray:
    """Return the levels of a central interval.

    >>> interval_levels(0.5)
    array([0.25, 0.75])
    """
    require(is_between(coverage, 0, 1), "coverage", coverage, "between 0 and 1")
    return np.array([1 - coverage, 1 + coverage]) / 2


def learn_distribution(
    rows: HeldOut,
    splits: Splits,
    positions: np.ndarray,
    bounds: tuple[float, float],
    *,
    reads_inputs: bool = True,
    caution: float = 1.0,
) -> Distribution:
    """Fit on held-out `rows`, which stand at `positions` among the rows of `splits`."""
    rows = rows._replace(groups=splits.units[positions])
    if splits.times is not None:
        rows = rows.take(np.argsort(splits.times[positions], kind="stable"))
    return fit_distribution(
        rows, timed=splits.ordered, reads_inputs=reads_inputs, bounds=bounds, caution=caution
    )
