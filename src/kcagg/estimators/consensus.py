"""From raw features to an aggregated prediction: the machines, then an aggregator."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator
from sklearn.utils import Tags, check_array
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import validate_data

from kcagg.core.aggregation import Explanation
from kcagg.core.checks import is_between, require
from kcagg.estimators.base import (
    BaseRegressor,
    RandomState,
    check_groups,
    check_target,
    check_weights,
    seed_from,
)
from kcagg.estimators.hybrid import HybridAggregator
from kcagg.estimators.kernel import KernelAggregator
from kcagg.estimators.quantiles import QuantileMixin
from kcagg.estimators.wrappers import fit_aggregator, layers, own_cv, unwrap, uses_inputs
from kcagg.features.encoding import fit_encoding
from kcagg.features.flat import Flattener
from kcagg.features.imputed import find_imputed
from kcagg.features.mistyped import drop_mistyped
from kcagg.features.types import read_table
from kcagg.machines import paper_machines
from kcagg.machines.crossfit import CrossFitter
from kcagg.machines.default import default_machines
from kcagg.machines.fitted import Rows, takes_table
from kcagg.machines.naming import all_machines, named_machines
from kcagg.machines.regressors import seeded_clone
from kcagg.resampling.splits import CV, is_drawn
from kcagg.resampling.stacking import split_stages

if TYPE_CHECKING:
    from kcagg.reading import FileSchema

_FARTHEST = 1e100  # The aggregators refuse an input that is too large to square.


def _aggregator_has(method: str) -> Any:
    return available_if(
        lambda self: self.aggregator is None or hasattr(layers(self.aggregator)[-1], method)
    )


class ConsensusRegressor(BaseRegressor):
    """Fit several regressors, the machines, and aggregate their predictions.

    The aggregator learns only from predictions of rows that the machines did not see. X may hold
    text, categories, dates and missing values.

    Parameters
    ----------
    machines : list or dict, default=None
        Regressors, pipelines, `FrozenEstimator`s, families or families' names, each alone or as
        (name, machine). A dict may also give a family's settings, as in `{"knn": {"k": [2, 5]}}`.
        None is `kcagg.machines.default.default_machines()`. `set_params` and searches reach
        each machine by its name, as in `knn__k=3`, and `knn="drop"` leaves it out.
    aggregator : estimator, default=None
        `KernelAggregator`, `HybridAggregator` (the default) or any regressor, alone or inside a
        pipeline or a search.
    n_jobs : int, default=None
        The processes that fit the machines, and the threads that predict. The result does not
        depend on it. None takes one for a small job, and as many as BLAS may use for a large one.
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

    # Under scikit-learn's metadata routing, weights and groups are taken without being asked for.
    __metadata_request__fit = {"sample_weight": True, "groups": True}

    def __init__(
        self,
        machines: Any = None,
        aggregator: BaseEstimator | None = None,
        n_jobs: int | None = None,
        random_state: RandomState = None,
        *,
        cv: CV = None,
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
        """Return the paper's model: 1,000 machines on half the rows, a kernel average on the rest.

        Parameters
        ----------
        n_components : int, default=None
            Project the predictions to this many columns. None does not project.
        **params : dict
            Any other settings, as for `set_params`.

        Returns
        -------
        ConsensusRegressor
            The unfitted model.
        """
        aggregator = KernelAggregator(n_components=n_components)
        return cls(paper_machines(), aggregator, split=0.5).set_params(**params)

    def fit(
        self,
        X: ArrayLike,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        groups: ArrayLike | None = None,
    ) -> Self:
        """Fit the machines, and then the aggregator on their held-out predictions.

        Parameters
        ----------
        X : DataFrame or array-like of shape (rows, features)
            The features.
        y : array-like of shape (rows,)
            The responses.
        sample_weight : array-like of shape (rows,), default=None
            A row of weight 2 counts as two copies of it.
        groups : array-like of shape (rows,), default=None
            No fold or division parts the rows of one group.

        Returns
        -------
        ConsensusRegressor
            The fitted estimator.
        """
        with self._fitting(y):
            valid = self.split is None or is_between(self.split, 0, 1)
            require(valid, "split", self.split, "None or a share strictly between 0 and 1")
            table, seed = self._check_table(X, reset=True), seed_from(self.random_state)
            rows = len(table)
            checked = check_target(y, rows), check_weights(sample_weight, rows)
            self._fit(table, *checked, check_groups(groups, rows), seed)
            ignored = [j for j, kind in enumerate(self._flattener.kinds) if kind == "ignored"]
            unread = [] if self._machines.own_tables else ignored
            self._keep_training(table, y, sample_weight, groups, seed=seed, unread=unread)
        return self

    def predict(self, X: ArrayLike) -> np.ndarray:
        """Return the aggregated prediction of each row.

        Parameters
        ----------
        X : DataFrame or array-like of shape (rows, features)
            The features, in the columns that `fit` had.

        Returns
        -------
        ndarray of shape (rows,)
            The predictions.
        """
        return self._ask("predict", *self._queries(X))

    def predict_machines(self, X: ArrayLike) -> pd.DataFrame:
        """Return each machine's predictions.

        Parameters
        ----------
        X : DataFrame or array-like of shape (rows, features)
            The features, in the columns that `fit` had.

        Returns
        -------
        DataFrame of shape (rows, machines)
            A column under each machine's name.
        """
        return self._name(self._queries(X)[0], getattr(_as_table(X), "index", None))

    @_aggregator_has("predict_quantiles")
    def predict_quantiles(self, X: ArrayLike, quantiles: ArrayLike) -> np.ndarray:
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
        return self._ask("predict_quantiles", *self._queries(X), quantiles=quantiles)

    @_aggregator_has("predict_interval")
    def predict_interval(self, X: ArrayLike, coverage: float = 0.9) -> np.ndarray:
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
        return self._ask("predict_interval", *self._queries(X), coverage=coverage)

    @_aggregator_has("explain")
    def explain(self, X: ArrayLike, top: int = 5) -> Explanation:
        """Return the training rows that weigh most in each prediction.

        Parameters
        ----------
        X : DataFrame or array-like of shape (rows, features)
            The features, in the columns that `fit` had.
        top : int, default=5
            How many training rows to give for each row of `X`.

        Returns
        -------
        Explanation
            As the aggregator gives it, with `rows` as positions in `fit`'s X.
        """
        explanation = self._ask("explain", *self._queries(X), top=top)
        return explanation._replace(rows=self.aggregation_rows_[explanation.rows])

    def errors(
        self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None
    ) -> pd.Series:
        """Return the RMSE of each machine, and of their aggregate, on new rows.

        Parameters
        ----------
        X : DataFrame or array-like of shape (rows, features)
            The features, in the columns that `fit` had.
        y : array-like of shape (rows,)
            The true responses.
        sample_weight : array-like of shape (rows,), default=None
            The weight of each row in the errors.

        Returns
        -------
        Series
            The errors under the machines' names and, last, under "aggregate".
        """
        values, extras = self._queries(X)
        predictions, aggregate = self._name(values, None), self._ask("predict", values, extras)
        predictions.insert(predictions.shape[1], "aggregate", aggregate, allow_duplicates=True)
        rows = len(predictions)
        return _rmse(predictions, check_target(y, rows), check_weights(sample_weight, rows))

    @property
    def cv_error_(self) -> float:
        """The aggregator's cross-validated loss."""
        return unwrap(self.aggregator_)[0].cv_error_

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """Return the settings.

        Parameters
        ----------
        deep : bool, default=True
            Whether to add each machine under its name, and the settings of the machines and of
            the aggregator, as in `ridge__alpha` and `aggregator__cv`.

        Returns
        -------
        dict
            The settings by name.
        """
        params = super().get_params(deep)
        for name, machine in self._machines_by_name().items() if deep else ():
            if name not in params and "__" not in name:
                inner = machine.get_params() if hasattr(machine, "get_params") else {}
                params |= {name: machine} | {f"{name}__{key}": inner[key] for key in inner}
        return params

    def set_params(self, **params: Any) -> Self:
        """Change some settings.

        Parameters
        ----------
        **params : dict
            Any that `get_params` lists. A machine may be replaced, or set to "drop".

        Returns
        -------
        ConsensusRegressor
            This estimator.
        """
        own = super().get_params(deep=False)
        super().set_params(**{key: params.pop(key) for key in own if key in params})
        owners = {key.partition("__")[0] for key in params}
        if "aggregator" in owners and self.aggregator is None:
            self.aggregator = HybridAggregator()
        if owners - own.keys() and owners & (machines := self._machines_by_name()).keys():
            self.machines = [(name, params.pop(name, each)) for name, each in machines.items()]
            self.machines = list(self._machines_by_name().items()) or self.machines
        return super().set_params(**params)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = True
        return tags

    def _machines_by_name(self) -> dict[str, Any]:
        try:
            return all_machines(default_machines() if self.machines is None else self.machines)
        except (TypeError, ValueError):  # By scikit-learn's rule, only `fit` rejects a setting.
            return {}

    def _fit(
        self,
        X: pd.DataFrame | np.ndarray,
        y: np.ndarray,
        weights: np.ndarray | None,
        groups: np.ndarray | None,
        seed: int,
    ) -> None:
        seeds = np.random.SeedSequence(seed).generate_state(3).tolist()
        aggregator = HybridAggregator() if self.aggregator is None else self.aggregator
        require(hasattr(aggregator, "get_params"), "aggregator", aggregator, "an estimator")
        aggregator = seeded_clone(aggregator, seeds[0])
        machines = named_machines(default_machines() if self.machines is None else self.machines)
        self._schema, arrays = read_table(X)
        self._flattener = Flattener.fit(self._schema, arrays)
        flat, is_divided = self._flattener.apply(arrays), self.split is not None
        if self.machines is None or self.aggregator is None:
            weights = drop_mistyped(fit_encoding(flat, compacts=True)[1], y, weights)

        aggregator_cv, rng = own_cv(aggregator), np.random.default_rng(seeds[1])
        cv = aggregator_cv if self.cv is None and not is_drawn(aggregator_cv) else self.cv
        table = self._schema.table(arrays)
        sample, splits = split_stages(
            cv, table, y, weights, groups, rng, share=self.split, aggregator_cv=aggregator_cv
        )
        weights = sample.weights if np.ptp(sample.weights) else None
        encodes = not all(map(takes_table, machines.values()))
        self._machines, held_out = CrossFitter(
            machines,
            Rows(X.take(sample.rows, axis=0), flat.take(sample.rows) if encodes else None),
            y[sample.rows],
            weights,
            sample.splits,
            seeds[2],
            self.n_jobs,
            self.scale_inputs,
            self._flattener.dates,
            is_divided,
            is_drawn(cv),
        ).fit()
        rows = sample.rows[held_out.rows]
        weights = None if weights is None else weights[held_out.rows]
        self.machine_names_ = self._machines.names
        self.machines_ = [fold.machines for fold in self._machines.folds]
        self.machine_rows_ = sample.user_rows(held_out.trained)
        self.aggregation_rows_ = rows
        self.held_out_predictions_ = self._name(held_out.predictions, rows)
        self.machine_errors_ = _rmse(self.held_out_predictions_, y[rows], weights)

        self._encoding, inputs = None, None
        if uses_inputs(aggregator):
            self._encoding, inputs = fit_encoding(
                flat.take(rows), scale=self.scale_inputs, compacts=True
            )
        self.aggregator_ = fit_aggregator(
            aggregator,
            self.held_out_predictions_,
            y[rows],
            weights,
            splits,
            inputs,
            insist=self.cv is not None,
        )
        if isinstance(self.aggregator_, HybridAggregator):
            del self.aggregator_._training  # It is saved as part of this model, which has the rows.

    def _queries(self, X: ArrayLike) -> tuple[np.ndarray, dict[str, np.ndarray]]:
        """Return the machines' predictions, and the other keywords that the aggregator needs."""
        self._require_fitted()
        table, flat = self._check_table(X, reset=False), None
        encodes = self._machines.folds[0].encoding is not None
        if encodes or self._encoding is not None:
            flat = self._flattener.apply(self._schema.arrays(table))
        predictions = self._machines.predict(Rows(table, flat if encodes else None), self.n_jobs)
        if self._encoding is None or flat is None:
            return predictions, {}
        extras = {"inputs": self._encoding.apply(flat).clip(-_FARTHEST, _FARTHEST)}
        if (imputed := find_imputed(flat, self._flattener, self._encoding)) is not None:
            extras["imputed"] = imputed
        return predictions, extras

    def _ask(
        self, method: str, predictions: np.ndarray, extras: dict[str, np.ndarray], **options: Any
    ) -> Any:
        if type(self.aggregator_) is HybridAggregator and method == "predict":
            # These are known to be valid, and naming and checking them would triple one row's time.
            return self.aggregator_.hybrid_.predict(predictions, extras["inputs"])
        aggregator, named = unwrap(self.aggregator_, self._name(predictions, None))
        if not (isinstance(aggregator, QuantileMixin) and hasattr(QuantileMixin, method)):
            extras = {key: value for key, value in extras.items() if key != "imputed"}
        return getattr(aggregator, method)(named, **extras, **options)

    def _keep_reading(self, reading: FileSchema) -> None:
        super()._keep_reading(reading)
        # The fit saw typed rows. A DataFrame may still have the file's units and missing markers.
        pairs = zip(self._schema.columns, reading.features.columns, strict=True)
        columns = [read if read.kind == fitted.kind else fitted for fitted, read in pairs]
        self._schema = replace(reading.features, columns=columns)

    def _prepare_to_save(self) -> None:
        if isinstance(aggregator := unwrap(self.aggregator_)[0], BaseRegressor):
            aggregator._prepare_to_save()

    def _name(self, predictions: np.ndarray, index: Any) -> pd.DataFrame:
        return pd.DataFrame(predictions, index=index, columns=self.machine_names_)

    def _check_table(self, X: Any, reset: bool) -> pd.DataFrame | np.ndarray:
        table, names = _as_table(X), getattr(self, "feature_names_in_", [])
        # scikit-learn's check of the names takes a tenth of one row's time.
        is_same = isinstance(table, pd.DataFrame) and np.array_equal(table.columns, names)
        if reset or not is_same:
            validate_data(self, table, reset=reset, skip_check_array=True)
        return table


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


def _rmse(predictions: pd.DataFrame, y: np.ndarray, weights: np.ndarray | None) -> pd.Series:
    squares = np.average((predictions.to_numpy() - y[:, None]) ** 2, axis=0, weights=weights)
    return pd.Series(np.sqrt(squares), index=predictions.columns, name="rmse")
