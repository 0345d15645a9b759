"""Everything that a model says about some rows, from one run of its machines."""

from collections.abc import Sequence
from typing import NamedTuple, TypeAlias

import numpy as np
import pandas as pd

from kcagg import ConsensusRegressor, HybridAggregator, KernelAggregator
from kcagg.estimators.quantiles import interval_levels

Model: TypeAlias = ConsensusRegressor | HybridAggregator | KernelAggregator


class Scored(NamedTuple):
    """A model, with rows and responses to measure it on."""

    model: Model
    X: pd.DataFrame
    y: np.ndarray

    def take(self, rows: np.ndarray | slice) -> "Scored":
        """Return the model with some of the rows."""
        return Scored(self.model, self.X.iloc[rows], self.y[rows])


def predict_rows(
    model: Model, X: pd.DataFrame, coverage: float, quantiles: Sequence[float] = ()
) -> tuple[np.ndarray, pd.DataFrame]:
    """Return the model's answers, and the predictions of each machine.

    The answers' columns are the prediction and then, if the aggregator has quantiles, the lower
    bound, the upper bound and the `quantiles`.
    """
    X, levels = as_fitted(model, X), [*interval_levels(coverage), *quantiles]
    if not isinstance(model, ConsensusRegressor):
        answers = [model.predict(X), model.predict_quantiles(X, levels)]
        return np.column_stack(answers), pd.DataFrame(X)
    machines, extras = model._queries(X)
    answers = [model._ask("predict", machines, extras)]
    if hasattr(model, "predict_quantiles"):
        answers.append(model._ask("predict_quantiles", machines, extras, quantiles=levels))
    return np.column_stack(answers), machines


def as_fitted(model: Model, X: pd.DataFrame) -> pd.DataFrame | np.ndarray:
    """Give the columns the labels that the model was fitted with, which may be none."""
    labels = getattr(model._training.X, "columns", None)
    return X.to_numpy() if labels is None else X.set_axis(labels, axis=1)
