"""The paper's kernel average as a scikit-learn regressor."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from dataclasses import fields, replace
from functools import cached_property
from numbers import Integral
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from kcagg.core.aggregation import Explanation, KernelAverage, fit_average, fit_kernels
from kcagg.core.checks import is_count, require
from kcagg.core.kernels import Curve
from kcagg.core.losses import UserLoss
from kcagg.core.method import Method, Transformer
from kcagg.distribution.model import Distribution
from kcagg.distribution.rows import HeldOut
from kcagg.estimators.base import BaseAggregator, RandomState, Training, seed_from
from kcagg.estimators.quantiles import QuantileMixin, learn_distribution
from kcagg.features.mistyped import find_mistyped
from kcagg.features.response import find_bounds
from kcagg.resampling.splits import CV, Splits, is_drawn, make_splits


class KernelAggregator(QuantileMixin, BaseAggregator):
    """Average the responses of the rows on which the machines agreed with the query.

    A query whose machines predict q gets Σ K(uᵢ) yᵢ / Σ K(uᵢ), with uᵢ = distance(q, Pᵢ) / h.
    The rows of P must not be the ones that the machines were fitted on.

    Parameters
    ----------
    kernel : str or callable, default="gaussian"
        A name in `kcagg.core.kernels.KERNELS`, or a function K(u) of an array of L2 distances.
    n_components : int, default=None
        Project the predictions to this many columns. None does not project.
    projection : {"gaussian", "sparse", "pca"} or transformer, default="gaussian"
        How to project. "gaussian" is the paper's random matrix, "sparse" a random matrix that is
        mostly zeros, and "pca" the directions in which the predictions vary most. A transformer
        is cloned and fitted on the predictions, without y. It is given `n_components` or, if
        that is None, used as it is.
    bandwidth : float or sequence, default=None
        h, in the units of the predictions after scaling. None tunes it; a sequence is searched.
    cv : int, "loo", splitter or list of splits, default=5
        A count and "loo" keep each group together or, without groups, each row with its repeats.
    alpha, sigma : float, default=2.0 and 1.0
        The exponential kernel is exp(-u ** alpha / sigma).
    support : float, default=3.0
        The compact exponential kernel is exp(-u ** alpha) up to u = support.
    quorum : float, default=1.0
        The share of the machines that must agree within h, for the cobra kernel.
    optimizer : {"auto", "gradient", "grid"}, default="auto"
        "gradient" gives way to "auto" for a kernel or loss that has no derivative.
    optimizer_params : dict, default=None
        For "grid": `low`, `high` and `n_values`, evenly spaced in log h. For "gradient": the
        keywords of `kcagg.core.optimizers.gradient_descent`, which runs on log h; `start`,
        `low` and `high` are bandwidths.
    loss : {"mse", "mae", "huber", "quantile"} or callable, default="mse"
        What the bandwidth minimises. A callable is `loss(y_true, y_pred)`. The loss only picks
        the bandwidth, and the prediction is always a weighted mean. So "quantile" is not quantile
        regression: for that, call `predict_quantiles`.
    delta : float, default=None
        Where Huber's loss turns linear. None takes y's mean absolute deviation from its median.
    quantile : float, default=0.5
        The level of the pinball loss that `loss="quantile"` picks the bandwidth by.
    scale : {None, "minmax", "standard"}, default=None
        How to scale each machine's predictions.
    on_empty : {"nearest", "zero"}, default="nearest"
        What a query gets when no row has weight: the nearest row's response, or 0.
    input_weight : float or "auto", default=0.0
        MixCOBRA: the share of the squared distance given to the standardised `inputs`, which
        `fit` and `predict` then need. "auto" tunes it; at 0 the inputs play no part.
    validation_rows : int or None, default=4096
        Tuning validates on a sample of this many rows, each weighed against all the others.
    n_jobs : int, default=None
        Threads. None takes as many as BLAS may use.
    random_state : int, default=None
        Seeds the projection, the folds and the sample.
    projection_seed : int, default=None
        Seeds the projection separately, as the study does, so that every size of projection can
        be tuned on the same folds.

    Attributes
    ----------
    bandwidth_ : float
    cv_error_ : float
        The mean loss over the validation rows, at `bandwidth_`.
    input_weight_ : float
    splits_ : Splits
        The splits of the rows that have weight.
    trace_ : Trace
        The bandwidths that the optimiser tried, with their errors and gradients.
    consensus_ : KernelAverage
        The fitted average. `consensus_.space.projection` is the matrix G.

    Examples
    --------
    >>> rng = np.random.default_rng(0)
    >>> y = rng.uniform(0, 10, 500)
    >>> predictions = y[:, None] + rng.normal(size=(500, 20))
    >>> model = KernelAggregator(n_components=9, random_state=0).fit(predictions, y)
    >>> model.predict(np.full((1, 20), 4.0)).round()
    array([4.])
    """

    def __init__(
        self,
        kernel: str | Curve = "gaussian",
        n_components: int | None = None,
        bandwidth: float | Sequence[float] | None = None,
        cv: CV = 5,
        random_state: RandomState = None,
        *,
        projection: str | Transformer = "gaussian",
        projection_seed: int | None = None,
        alpha: float = 2.0,
        sigma: float = 1.0,
        support: float = 3.0,
        quorum: float = 1.0,
        optimizer: str = "auto",
        optimizer_params: Mapping[str, Any] | None = None,
        loss: str | UserLoss = "mse",
        delta: float | None = None,
        quantile: float = 0.5,
        scale: str | None = None,
        on_empty: str = "nearest",
        input_weight: float | str = 0.0,
        validation_rows: int | None = 4096,
        n_jobs: int | None = None,
    ) -> None:
        self.kernel = kernel
        self.n_components = n_components
        self.bandwidth = bandwidth
        self.cv = cv
        self.random_state = random_state
        self.projection = projection
        self.projection_seed = projection_seed
        self.alpha = alpha
        self.sigma = sigma
        self.support = support
        self.quorum = quorum
        self.optimizer = optimizer
        self.optimizer_params = optimizer_params
        self.loss = loss
        self.delta = delta
        self.quantile = quantile
        self.scale = scale
        self.on_empty = on_empty
        self.input_weight = input_weight
        self.validation_rows = validation_rows
        self.n_jobs = n_jobs

    def fit(
        self,
        X: ArrayLike,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        groups: ArrayLike | None = None,
        inputs: ArrayLike | None = None,
    ) -> Self:
        """Project the predictions and tune the bandwidth.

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
            The numeric features behind the predictions. The distance uses them if `input_weight`
            is not 0.

        Returns
        -------
        KernelAggregator
            The fitted estimator.
        """
        _fit_together([self], X, y, sample_weight, groups, inputs)
        return self

    def predict(self, X: ArrayLike, inputs: ArrayLike | None = None) -> np.ndarray:
        """Return the kernel-weighted average of the training responses, for each row.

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
        predictions, inputs = self._check_queries(X, inputs)
        return self.consensus_.predict(predictions, inputs)

    def explain(self, X: ArrayLike, top: int = 5, inputs: ArrayLike | None = None) -> Explanation:
        """Return the training rows on which the machines said most nearly the same.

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
            The positions of those `rows`, the heaviest first; their `weights`, as shares of the
            whole; and `effective_rows`, the number of equal weights that would average as much.
        """
        require(is_count(top), "top", top, "a positive integer")
        predictions, inputs = self._check_queries(X, inputs)
        return self.consensus_.explain(predictions, top, inputs)

    def _quantiles(
        self, levels: np.ndarray, X: ArrayLike, inputs: ArrayLike | None, imputed: ArrayLike | None
    ) -> np.ndarray:
        predictions, inputs = self._check_queries(X, inputs)
        (distribution, mended), fitted = self._distribution, self.consensus_
        points = fitted.embed(predictions, inputs)
        predicted = (
            fitted.predict(predictions, inputs) if mended is None else mended.predict(points)
        )
        return distribution.quantiles(levels, predicted, points, inputs, imputed)

    @cached_property
    def _distribution(self) -> tuple[Distribution, KernelAverage | None]:
        """The distribution and, if `_mend` made one, the average that it is centred on.

        They are left until they are asked for, since they cost more than the fit. They are seeded
        and change nothing else, so threads that ask at once get the same answer.
        """
        mended = _mend(self.consensus_)
        fitted, rows = mended or self.consensus_, self.consensus_.validation_points
        y, weights = fitted.y[rows], fitted.responses.weights[rows]
        points = self.consensus_.points.values[rows]
        held_out = HeldOut(y - fitted.residuals, y, weights, points, self._validation_inputs)
        bounds, reads = find_bounds(fitted.y, fitted.responses.weights), self.input_weight_ > 0
        return learn_distribution(held_out, self.splits_, rows, bounds, reads_inputs=reads), mended

    def _prepare_to_save(self) -> None:
        _ = self._distribution
        # Inside a loaded ConsensusRegressor, the aggregator has no training rows of its own.
        if not (hasattr(self, "_training") and _is_shared(self._training.X)):
            return
        fitted, X, inputs = self.consensus_, self._training.X, self._training.inputs
        inputs = np.asarray(inputs, float)[fitted.rows] if fitted.input_weight else None
        points = fitted.embed(X[fitted.rows].astype(float), inputs)
        if not np.allclose(points, fitted.points.values, rtol=0, atol=1e-9):
            raise ValueError(
                "The model was not saved: its file would hold the training rows, and the array X "
                "has been changed since fit. Fit again, on a copy of X if you mean to change it."
            )

    def _needs_inputs(self) -> bool:
        return self.input_weight_ > 0

    def _adopt(self, consensus: KernelAverage) -> None:
        self.consensus_ = consensus
        self.bandwidth_ = consensus.bandwidth
        self.cv_error_ = consensus.cv_error
        self.input_weight_ = consensus.input_weight
        self.trace_ = consensus.trace


def compare_kernels(
    X: ArrayLike,
    y: ArrayLike,
    kernels: Sequence[str | Curve],
    *,
    sample_weight: ArrayLike | None = None,
    groups: ArrayLike | None = None,
    inputs: ArrayLike | None = None,
    **params: Any,
) -> dict[str | Curve, KernelAggregator]:
    """Fit a `KernelAggregator` for each kernel, on shared folds and distances.

    Parameters
    ----------
    X : array-like of shape (rows, machines)
        The machines' predictions for rows that they were not fitted on.
    y : array-like of shape (rows,)
        The responses.
    kernels : list of str or callable
        The kernels to compare.
    sample_weight, groups, inputs : array-like, default=None
        As for `KernelAggregator.fit`.
    **params : dict
        Any other settings of `KernelAggregator`.

    Returns
    -------
    dict
        The fitted aggregator of each kernel.

    Examples
    --------
    >>> y = np.linspace(0, 1, 50)
    >>> fitted = compare_kernels(np.c_[y, y**2], y, ["gaussian", "naive"], random_state=0)
    >>> min(fitted, key=lambda kernel: fitted[kernel].cv_error_)
    'gaussian'
    """
    require(len(kernels) > 0 and not isinstance(kernels, str), "kernels", kernels, "a list")
    models = {kernel: KernelAggregator(kernel, **params) for kernel in kernels}
    _fit_together(list(models.values()), X, y, sample_weight, groups, inputs)
    return models


_MOST_COPIED = 2**17
_FIELDS = [field.name for field in fields(Method)]


def _fit_together(
    models: list[KernelAggregator], X: ArrayLike, y: ArrayLike, *more: ArrayLike | None
) -> None:
    seed = seed_from(models[0].random_state)
    with ExitStack() as stack:
        for model in models:
            stack.enter_context(model._fitting(y))
            training = model._check_training(X, y, *more)
        _tune(models, training, np.random.default_rng(seed))
        models[0]._keep_training(None if _is_shared(X) else X, y, *more, seed=seed)
        kept = models[0]._training
        for model in models:
            settings = kept.settings | {"kernel": model.kernel}
            model._training = replace(kept, settings=settings, X=X if _is_shared(X) else kept.X)


def _is_shared(X: ArrayLike) -> bool:
    """Tell whether `save` will read the caller's own X, since a copy would slow the fit."""
    return type(X) is np.ndarray and X.size > _MOST_COPIED


def _tune(models: list[KernelAggregator], training: Training, rng: np.random.Generator) -> None:
    methods = [Method(**{name: getattr(model, name) for name in _FIELDS}) for model in models]
    predictions, y, weights, _, inputs = training
    seed = models[0].projection_seed
    require(seed is None or is_count(seed, 0), "projection_seed", seed, "None or an integer >= 0")
    seed = int(rng.integers(2**63)) if seed is None else seed
    rows = None if weights is None or weights.all() else np.flatnonzero(weights)
    splits = _split_rows(models[0].cv, methods[0], training, rows, rng)
    if rows is not None and weights is not None:
        predictions, y, weights = predictions[rows], y[rows], weights[rows]
        inputs = None if inputs is None else inputs[rows]
    folds = splits.sample(methods[0].validation_rows, rng)
    fitted = fit_kernels(predictions, y, methods, folds, seed, weights, inputs)
    for model, average in zip(models, fitted, strict=True):
        model.splits_ = splits
        model._validation_inputs = None if inputs is None else inputs[average.validation_points]
        model._adopt(average if rows is None else replace(average, rows=rows))


def _mend(fitted: KernelAverage) -> KernelAverage | None:
    """Return an average over the same points without the mistyped responses, if there are any.

    The paper's average keeps every row, so one such response can spoil it and all its residuals.
    """
    points, y = fitted.points.values, fitted.y.copy()
    mistyped = find_mistyped(points[:, :: 1 + points.shape[1] // 16].astype(float), y)
    if not len(mistyped):
        return None
    y[mistyped] = np.median(y)
    return fit_average(points, y, Method(), fitted.folds, sample_weight=fitted.responses.weights)


def _split_rows(
    cv: CV, method: Method, training: Training, rows: np.ndarray | None, rng: np.random.Generator
) -> Splits:
    """Return the splits of `rows`, which are those that have weight. None stands for all."""
    predictions, y, _, groups, _ = training
    if not is_drawn(cv):
        splits = make_splits(cv, predictions, y, rng, groups=groups)
        return splits if rows is None else splits.take(rows)
    if rows is not None:
        predictions, y, groups = (
            predictions[rows],
            y[rows],
            None if groups is None else groups[rows],
        )
    if method.fixed_bandwidth and isinstance(cv, Integral):  # No choice depends on the folds.
        cv = min(int(cv), max(2, len(y)))
    return make_splits(cv, predictions, y, rng, groups=groups)
