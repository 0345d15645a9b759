"""The hybrid as a scikit-learn regressor."""

from __future__ import annotations

from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import ndtri

from kcagg.core.aggregation import Explanation
from kcagg.core.checks import is_count, require
from kcagg.distribution.model import Distribution
from kcagg.distribution.rows import HeldOut, trimmed
from kcagg.estimators.base import BaseAggregator, RandomState, Training, seed_from
from kcagg.estimators.quantiles import QuantileMixin, learn_distribution
from kcagg.hybrid.model import Hybrid, fit_hybrid
from kcagg.resampling.splits import CV

_LEAST_NOISE = 1e-3  # Repeats that have always agreed still get an interval of some width.
_AVERAGED = 0.97  # A new row gets the mean of the folds, which errs a little less than one fold.
_MOST_CAUTION = 2.0


class HybridAggregator(QuantileMixin, BaseAggregator):
    """Blend the machines, then correct the blend where they disagreed in the same way before.

    The blend is the best weighted mean. Its residuals are regressed on the machines' departures
    from it, by ridge and then by a Gaussian process, and each correction is scaled by how much
    it helps on held-out rows. The rows of X must not be the ones the machines were fitted on.

    Parameters
    ----------
    random_state : int, default=None
        Seeds the folds and every sample of rows.
    cv : int, "loo", splitter or list of splits, default=5
        A count and "loo" keep each group together or, without groups, each row with its repeats.
        Each split costs one fit, and there may be 1,000 at most.

    Attributes
    ----------
    blend_ : ndarray of shape (machines,)
        Each machine's share of the blend. What is missing from 1 goes to the mean of y.
    trust_ : ndarray of shape (2,)
        The factors, from 0 to 1, of the linear and of the local correction.
    cv_error_ : float
        The mean squared error over the validation rows.
    hybrid_ : Hybrid
        The fitted stages, and their held-out `residuals`.

    Examples
    --------
    >>> rng = np.random.default_rng(0)
    >>> y = rng.uniform(0, 10, 500)
    >>> predictions = y[:, None] + rng.normal(size=(500, 20))
    >>> model = HybridAggregator(random_state=0).fit(predictions, y)
    >>> model.predict(np.full((2, 20), [[4.0], [15.0]])).round()
    array([ 4., 15.])
    """

    def __init__(self, random_state: RandomState = None, cv: CV = 5) -> None:
        self.random_state = random_state
        self.cv = cv

    def fit(
        self,
        X: ArrayLike,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        groups: ArrayLike | None = None,
        inputs: ArrayLike | None = None,
    ) -> Self:
        """Fit the blend and its corrections.

        Parameters
        ----------
        X : array-like of shape (rows, machines)
            The machines' predictions for rows that they were not fitted on.
        y : array-like of shape (rows,)
            The responses.
        sample_weight : array-like of shape (rows,), default=None
            A row of weight 2 counts as two copies of it.
        groups : array-like of shape (rows,), default=None
            No fold parts the rows of one group.
        inputs : array-like of shape (rows, columns), default=None
            The numeric features behind the predictions. The local correction then looks at them
            too, and predicting needs them.

        Returns
        -------
        HybridAggregator
            The fitted estimator.
        """
        with self._fitting(y):
            training = self._check_training(X, y, sample_weight, groups, inputs)
            seed = seed_from(self.random_state)
            self.hybrid_ = fit_hybrid(*training, cv=self.cv, seed=seed)
            self.blend_ = np.zeros(self.n_features_in_)
            self.blend_[self.hybrid_.units.columns] = self.hybrid_.shares
            self.trust_ = self.hybrid_.trust[2:]
            self._distribution = self._learn_distribution(training)
            self.cv_error_ = self.hybrid_.cv_error
            self._keep_training(X, y, sample_weight, groups, inputs, seed=seed)
        return self

    def predict(self, X: ArrayLike, inputs: ArrayLike | None = None) -> np.ndarray:
        """Return the corrected blend of the machines, for each row.

        Parameters
        ----------
        X : array-like of shape (rows, machines)
            The machines' predictions.
        inputs : array-like of shape (rows, columns), default=None
            The numeric features behind the predictions, if `fit` used them.

        Returns
        -------
        ndarray of shape (rows,)
            The aggregated predictions.
        """
        queries = self._check_queries(X, inputs)
        return self.hybrid_.predict(*queries)

    def explain(self, X: ArrayLike, top: int = 5, inputs: ArrayLike | None = None) -> Explanation:
        """Return the training rows on which the machines said most nearly the same as for each row.

        Rows are compared by the twelve machines that count most in the blend, each in units of its
        own error.

        Parameters
        ----------
        X : array-like of shape (rows, machines)
            The machines' predictions.
        top : int, default=5
            How many training rows to give for each row of `X`.
        inputs : array-like of shape (rows, columns), default=None
            The numeric features behind the predictions, if `fit` used them.

        Returns
        -------
        Explanation
            The rows, and their weights in a kernel average with a cross-validated bandwidth.
        """
        require(is_count(top), "top", top, "a positive integer")
        predictions, _ = self._check_queries(X, inputs)
        return self.hybrid_.explain(predictions, top)

    def _quantiles(
        self, levels: np.ndarray, X: ArrayLike, inputs: ArrayLike | None, imputed: ArrayLike | None
    ) -> np.ndarray:
        predictions, inputs = self._check_queries(X, inputs)
        predicted, repeats = self.hybrid_.predict(predictions, inputs), self.hybrid_.repeats
        quantiles = self._distribution.quantiles(levels, predicted, predictions, inputs, imputed)
        if repeats is None or inputs is None:
            return quantiles
        # A repeat of training rows trades its share of the model's error for the repeats' own.
        shares, predicted = repeats.look_up(inputs)[0][:, None], predicted[:, None]
        noise = max(repeats.noise, _LEAST_NOISE * self.cv_error_)
        offsets = np.sqrt(1 - shares) * (quantiles - predicted)
        narrowed = predicted + offsets + np.sqrt(shares * noise) * ndtri(levels)
        return np.where(shares > 0, np.clip(narrowed, *self.hybrid_.bounds), quantiles)

    def _learn_distribution(self, training: Training) -> Distribution:
        hybrid, validated = self.hybrid_, self.hybrid_.validated
        rows = hybrid.rows[validated]
        y, inputs = training.y[rows], None if training.inputs is None else training.inputs[rows]
        predictions, weights = training.predictions[rows], hybrid.weights[validated]
        held_out = HeldOut(y - hybrid.residuals, y, weights, predictions, inputs)

        caution = _caution(hybrid, y - predictions @ self.blend_)
        return learn_distribution(
            held_out, hybrid.splits, validated, hybrid.bounds, caution=caution
        )


def _caution(hybrid: Hybrid, blend_errors: np.ndarray) -> float:
    """Return how large new rows' errors are taken to be, relative to the held-out residuals."""
    if not hybrid.splits.ordered:
        return _AVERAGED if len(hybrid.folds) > 1 and not hybrid.splits.grouped else 1.0
    # What the corrections gained in the past often fails later, so a forecast's errors are taken
    # to be as large as those of the blend alone.
    blended, corrected = trimmed(blend_errors).std(), trimmed(hybrid.residuals).std()
    return float(np.clip(blended / corrected, 1, _MOST_CAUTION)) if corrected else 1.0
