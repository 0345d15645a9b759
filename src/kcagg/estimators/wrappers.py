"""`ConsensusRegressor`'s aggregator, which may lie inside pipelines and searches.

However it is wrapped, it must validate as the machines did and be given the groups, weights and
inputs that it can use.
"""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from sklearn import config_context
from sklearn.base import BaseEstimator
from sklearn.model_selection import TimeSeriesSplit
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import has_fit_parameter

from kcagg.estimators.base import BaseAggregator
from kcagg.machines.regressors import fit_regressor, is_search, rows_for_weights, takes_weights
from kcagg.resampling.splits import CV, DEFAULT_FOLDS, Folds, Splits, is_drawn

_WEIGHTS = "aggregator_weight"  # Routed under a name of its own, they reach no other step.


def layers(aggregator: Any) -> list[Any]:
    """Return an unfitted aggregator and then, in turn, whatever makes its predictions."""
    if isinstance(aggregator, Pipeline):
        return [aggregator, *layers(aggregator[-1])]
    return [aggregator, *(layers(aggregator.estimator) if is_search(aggregator) else [])]


def own_cv(aggregator: Any) -> CV:
    """Return the `cv` of the outermost layer that has one, or any deeper splitter."""
    settings = [layer.cv for layer in layers(aggregator) if _validates(layer)]
    splitters = [cv for cv in settings[1:] if hasattr(cv, "split")]
    if splitters and is_drawn(settings[0]):
        return splitters[0]
    return settings[0] if settings else None


def uses_inputs(aggregator: Any) -> bool:
    """Tell whether the encoded features should be passed on."""
    *outer, final = layers(aggregator)
    searches = list(filter(is_search, outer))
    if not has_fit_parameter(final, "inputs"):
        return False
    if searches:  # A scorer other than the estimator's own calls `predict` without the inputs.
        return isinstance(final, BaseAggregator) and all(s.scoring is None for s in searches)
    return isinstance(final, BaseAggregator) or getattr(final, "input_weight", 1) != 0


def fit_aggregator(
    aggregator: Any,
    predictions: pd.DataFrame,
    y: np.ndarray,
    weights: np.ndarray | None,
    splits: Splits,
    inputs: np.ndarray | None,
    insist: bool,
) -> Any:
    """Fit an aggregator in place, so that all its validation follows `splits`.

    Unless we `insist`, another library's aggregator that has no `cv` set keeps its own default,
    where neither groups nor time forbid that.
    """
    *outer, final = layers(aggregator)
    metadata = {"groups": splits.units} if splits.grouped else {}
    if inputs is not None:
        metadata["inputs"] = inputs
    is_ours = isinstance(final, BaseAggregator)
    repeats = None
    if not is_ours and weights is not None and not takes_weights(aggregator):
        repeats = rows_for_weights(weights)  # These are the rows that it will be fitted on.
    _set_folds([*outer, final], splits, repeats, insist)
    if not (is_ours and outer):
        return fit_regressor("aggregator", aggregator, predictions, y, weights, **metadata)
    # Only scikit-learn's metadata routing carries groups and inputs through a search.
    with config_context(enable_metadata_routing=True):
        final.set_fit_request(sample_weight=_WEIGHTS, groups=True, inputs=True)
        final.set_score_request(sample_weight=_WEIGHTS, inputs=True)
        if weights is not None:
            metadata[_WEIGHTS] = weights
        return aggregator.fit(predictions, y, **metadata)


def unwrap(aggregator: Any, predictions: Any = None) -> tuple[Any, Any]:
    """Return the innermost layer of a fitted aggregator, and the predictions as it takes them."""
    if isinstance(aggregator, Pipeline):
        if predictions is not None and len(aggregator) > 1:
            predictions = aggregator[:-1].transform(predictions)
        return unwrap(aggregator[-1], predictions)
    if is_search(aggregator):
        return unwrap(aggregator.best_estimator_, predictions)
    return aggregator, predictions


def _validates(layer: Any) -> bool:
    return isinstance(layer, BaseEstimator) and "cv" in layer.get_params(deep=False)


def _set_folds(parts: list[Any], splits: Splits, repeats: np.ndarray | None, insist: bool) -> None:
    for depth, layer in enumerate(filter(_validates, parts)):
        is_ours = isinstance(layer, BaseAggregator)
        if depth == 0 and is_ours:
            layer.set_params(cv=splits)
        elif depth == 0:
            could_leak = splits.grouped or splits.ordered or repeats is not None
            is_wanted = (insist or layer.cv is not None) and len(splits) < len(splits.units)
            if could_leak or is_wanted:
                folds = _scorable(splits)
                layer.set_params(cv=folds if repeats is None else folds.take(repeats))
        elif is_drawn(layer.cv):  # It sees only some of the rows, so it needs a rule, not a list.
            count = layer.cv if isinstance(layer.cv, int) else DEFAULT_FOLDS
            if splits.ordered:
                layer.set_params(cv=TimeSeriesSplit(count))
            elif splits.grouped and is_ours and layer.cv != "loo":
                fewest = min(len(np.unique(splits.units[train])) for train, _ in splits)
                layer.set_params(cv=max(min(count, fewest), 2))


def _scorable(splits: Splits) -> Splits:
    """Merge folds of one row, which has no R², since other libraries score each fold by itself."""
    (rows, labels), *others = splits.folds
    _, ranks, sizes = np.unique(labels, return_inverse=True, return_counts=True)
    if others or splits.ordered or sizes.min() > 1:
        return splits
    return replace(splits, folds=[Folds(rows, (ranks % DEFAULT_FOLDS).astype(np.int32))])
