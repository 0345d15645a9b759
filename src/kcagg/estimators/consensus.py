"""From raw features to an aggregated prediction: the machines, then an aggregator."""

from __future__ import annotations

from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.pipeline import Pipeline
from sklearn.utils import Tags, check_array
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted, has_fit_parameter, validate_data

from kcagg.core.aggregation import Explanation
from kcagg.core.checks import is_between, require
from kcagg.estimators.base import check_groups, check_target, check_weights, seed_from
from kcagg.estimators.hybrid import HybridAggregator
from kcagg.estimators.kernel import KernelAggregator
from kcagg.features.encoding import TableEncoder
from kcagg.features.types import typed_table
from kcagg.machines import paper_machines
from kcagg.machines.crossfit import cross_fit
from kcagg.machines.default import default_machines
from kcagg.machines.regressors import fit_regressor, seeded_clone
from kcagg.resampling.splits import Splits, is_drawn
from kcagg.resampling.stacking import split_stages


def _aggregator_has(method: str) -> Any:
    return available_if(lambda self: self.aggregator is None or hasattr(self.aggregator, method))


class ConsensusRegressor(RegressorMixin, BaseEstimator):
    """Fit several regressors, the machines, and aggregate their predictions.

    The aggregator learns only from predictions of rows that the machines did not see. X may hold
    text, categories, dates and gaps.

    Parameters
    ----------
    machines : list or dict, default=None
        Regressors, pipelines, `FrozenEstimator`s, families or families' names, each alone or as
        (name, machine). A dict may also give a family's settings, as in `{"knn": {"k": [2, 5]}}`.
        None is `kcagg.machines.default.default_machines()`.
    aggregator : estimator, default=None
        `KernelAggregator`, `HybridAggregator` (the default) or any regressor.
    n_jobs : int, default=None
        Processes that fit the machines; the result does not depend on it. None takes one for a
        small job, and as many as BLAS may use threads for a large one.
    random_state : int, default=None
        Seeds the folds, and every machine or aggregator that has no seed of its own.
    cv : int, "loo", splitter or list of splits, default=None
        The folds of the machines and of the aggregator. None is the aggregator's splitter if it
        has one, and otherwise five folds. "loo" applies to the aggregator alone. With
        `TimeSeriesSplit`, the rows must be in time order.
    split : float, default=None
        None cross-fits: every row serves both stages. A share builds the machines on that share
        of the rows and the aggregator on the rest, as the paper does with 0.5.
    scale_inputs : {None, "minmax", "standard"}, default=None
        How to scale the encoded features.

    Attributes
    ----------
    aggregator_ : estimator
    machine_names_ : list of str
    machines_ : list of dict
        For each fold, the fitted machines by name.
    machine_rows_ : ndarray
        Positions of the training rows that built the machines.
    aggregation_rows_ : ndarray
        Position of each row that the aggregator was fitted on; a repeated row appears once.
    held_out_predictions_ : DataFrame
        The machines' predictions for those rows, indexed by that position.
    machine_errors_ : Series
        Each machine's RMSE on those rows.
    cv_error_ : float
        The aggregator's cross-validated loss, by default the mean squared error.

    Examples
    --------
    >>> X = pd.DataFrame({"size": np.arange(200.0), "kind": ["a", "b"] * 100})
    >>> y = X["size"] + 50 * (X["kind"] == "a")
    >>> model = ConsensusRegressor(["ridge", "tree"], random_state=0).fit(X, y)
    >>> model.predict(pd.DataFrame({"size": [100], "kind": ["a"]})).round()
    array([150.])
    """

    def __init__(
        self,
        machines: Any = None,
        aggregator: Any = None,
        n_jobs: int | None = None,
        random_state: Any = None,
        *,
        cv: Any = None,
        split: float | None = None,
        scale_inputs: str | None = None,
    ) -> None:
        self.machines = machines
        self.aggregator = aggregator
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.cv = cv
        self.split = split
        self.scale_inputs = scale_inputs

    @classmethod
    def paper(cls, n_components: int | None = None, **params: Any) -> Self:
        """The paper's protocol: 1,000 machines on half the rows, a kernel average on the rest."""
        aggregator = KernelAggregator(n_components=n_components)
        return cls(paper_machines(), aggregator, split=0.5).set_params(**params)

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        """Fit the machines and the aggregator. No fold or division parts one of the `groups`."""
        if y is None:
            raise ValueError(
                f"{type(self).__name__} requires y to be passed, but the target y is None."
            )
        self.__dict__.pop("aggregator_", None)  # a refit that fails must not leave a mixed model
        valid = self.split is None or is_between(self.split, 0, 1)
        require(valid, "split", self.split, "None or a share strictly between 0 and 1")
        X = self._check_table(X, reset=True)
        y, groups = check_target(y, len(X)), check_groups(groups, len(X))
        weights, table = check_weights(sample_weight, len(X)), typed_table(X)
        seeds = np.random.SeedSequence(seed_from(self.random_state)).generate_state(3).tolist()
        aggregator = HybridAggregator() if self.aggregator is None else self.aggregator
        require(hasattr(aggregator, "get_params"), "aggregator", aggregator, "an estimator")
        aggregator = seeded_clone(aggregator, seeds[0])

        final = aggregator[-1] if isinstance(aggregator, Pipeline) else aggregator
        own_cv = getattr(final, "cv", None)
        cv = own_cv if self.cv is None and not is_drawn(own_cv) else self.cv
        rng = np.random.default_rng(seeds[1])
        plan, splits = split_stages(
            cv, table, y, weights, groups, rng, share=self.split, aggregator_cv=own_cv
        )
        weights = plan.weights if np.ptp(plan.weights) else None
        self._machines = cross_fit(
            default_machines() if self.machines is None else self.machines,
            X.take(plan.rows, axis=0),
            y[plan.rows],
            plan.splits,
            weights,
            seeds[2],
            self.n_jobs,
            self.scale_inputs,
            refit=None if self.split is None else False,
        )
        rows = plan.rows[self._machines.rows]
        weights = None if weights is None else weights[self._machines.rows]
        self.machine_names_ = self._machines.names
        self.machines_ = [fold.machines for fold in self._machines.folds]
        self.machine_rows_ = plan.user_rows(self._machines.training_rows)
        self.aggregation_rows_ = rows
        self.held_out_predictions_ = self._name(self._machines.predictions, rows)
        self.machine_errors_ = _rmse(self.held_out_predictions_, y[rows], weights)

        _set_folds(final, splits, asked=self.cv is not None)
        groups = None if groups is None else groups[rows]
        self._fit_aggregator(aggregator, table.take(rows), y[rows], weights, groups)
        return self

    def predict(self, X: Any) -> np.ndarray:
        """Return the aggregated prediction of each row."""
        return self._ask("predict", X)

    def predict_machines(self, X: Any) -> pd.DataFrame:
        """Return each machine's predictions, in a column under its name."""
        check_is_fitted(self, "aggregator_")
        X = self._check_table(X, reset=False)
        return self._name(self._machines.predict(X), getattr(X, "index", None))

    @_aggregator_has("predict_quantiles")
    def predict_quantiles(self, X: Any, quantiles: ArrayLike) -> np.ndarray:
        """Return quantiles of each row's response. They never cross.

        Parameters
        ----------
        X : DataFrame or array-like of shape (rows, features)
        quantiles : float or sequence of floats
            Levels strictly between 0 and 1, in any order.

        Returns
        -------
        ndarray of shape (rows, len(quantiles))
        """
        return self._ask("predict_quantiles", X, quantiles=quantiles)

    @_aggregator_has("predict_interval")
    def predict_interval(self, X: Any, coverage: float = 0.9) -> np.ndarray:
        """Return the quantiles at (1 − coverage) / 2 and at (1 + coverage) / 2.

        Parameters
        ----------
        X : DataFrame or array-like of shape (rows, features)
        coverage : float, default=0.9
            The share of new rows that the intervals should hold.

        Returns
        -------
        ndarray of shape (rows, 2)
            The lower and the upper bounds.
        """
        return self._ask("predict_interval", X, coverage=coverage)

    @_aggregator_has("explain")
    def explain(self, X: Any, top: int = 5) -> Explanation:
        """Return the `top` rows that weigh most in each prediction, as positions in `fit`'s X."""
        explanation = self._ask("explain", X, top=top)
        return explanation._replace(rows=self.aggregation_rows_[explanation.rows])

    def errors(self, X: Any, y: Any, sample_weight: Any = None) -> pd.Series:
        """Return the RMSE on new rows of each machine and, last, of the "aggregate"."""
        predictions = self.predict_machines(X)
        aggregate = self.aggregator_.predict(predictions, **self._inputs(X))
        predictions.insert(predictions.shape[1], "aggregate", aggregate, allow_duplicates=True)
        rows = len(predictions)
        return _rmse(predictions, check_target(y, rows), check_weights(sample_weight, rows))

    @property
    def cv_error_(self) -> float:
        return self.aggregator_.cv_error_

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = True
        return tags

    def _fit_aggregator(
        self,
        aggregator: Any,
        table: pd.DataFrame,
        y: np.ndarray,
        weights: np.ndarray | None,
        groups: np.ndarray | None,
    ) -> None:
        extras = {}
        if groups is not None and has_fit_parameter(aggregator, "groups"):
            extras["groups"] = groups
        self._encoder = TableEncoder(self.scale_inputs) if _uses_inputs(aggregator) else None
        if self._encoder:
            extras["inputs"] = self._encoder.fit_transform(table)
        self.aggregator_ = fit_regressor(
            "aggregator", aggregator, self.held_out_predictions_, y, weights, **extras
        )

    def _ask(self, method: str, X: Any, **options: Any) -> Any:
        predictions = self.predict_machines(X)
        return getattr(self.aggregator_, method)(predictions, **options, **self._inputs(X))

    def _inputs(self, X: Any) -> dict[str, np.ndarray]:
        return {"inputs": self._encoder.transform(_as_table(X))} if self._encoder else {}

    def _name(self, predictions: np.ndarray, index: Any) -> pd.DataFrame:
        return pd.DataFrame(predictions, index=index, columns=self.machine_names_)

    def _check_table(self, X: Any, reset: bool) -> pd.DataFrame | np.ndarray:
        return validate_data(self, _as_table(X), reset=reset, skip_check_array=True)


def _as_table(X: Any) -> pd.DataFrame | np.ndarray:
    """Return a DataFrame as it is, and anything else as a matrix that keeps its values' types."""
    if isinstance(X, pd.DataFrame):
        require(not X.empty, "X's shape", X.shape, "at least one row and one column")
        return X
    if hasattr(X, "columns") and hasattr(X, "to_pandas"):
        return _as_table(X.to_pandas())
    dtype = object if isinstance(X, list | tuple) else None
    matrix = check_array(X, dtype=dtype, ensure_all_finite=False, input_name="X")
    return pd.DataFrame(matrix).infer_objects().to_numpy() if dtype else matrix


def _set_folds(aggregator: Any, splits: Splits, asked: bool) -> None:
    """Make an aggregator that cross-validates follow `splits`."""
    if "cv" not in aggregator.get_params():
        return
    is_ours = isinstance(aggregator, KernelAggregator | HybridAggregator)
    # Others score each split by itself, and one row has no R². Left alone, they keep their default.
    is_wanted = asked or splits.grouped or aggregator.cv is not None
    if is_ours or (is_wanted and len(splits) < len(splits.units)):
        aggregator.set_params(cv=splits)


def _uses_inputs(aggregator: Any) -> bool:
    return has_fit_parameter(aggregator, "inputs") and getattr(aggregator, "input_weight", 1) != 0


def _rmse(predictions: pd.DataFrame, y: np.ndarray, weights: np.ndarray | None) -> pd.Series:
    squares = np.average((predictions.to_numpy() - y[:, None]) ** 2, axis=0, weights=weights)
    return pd.Series(np.sqrt(squares), index=predictions.columns, name="rmse")
