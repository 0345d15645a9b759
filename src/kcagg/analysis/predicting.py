"""Everything that a model says about some rows, from one run of its machines."""

import sys
from collections.abc import Sequence
from typing import NamedTuple, TypeAlias

import numpy as np
import pandas as pd
from tqdm import tqdm

from kcagg import ConsensusRegressor, HybridAggregator, KernelAggregator
from kcagg.estimators.quantiles import interval_levels
from kcagg.reading import DataError, FileSchema

Model: TypeAlias = ConsensusRegressor | HybridAggregator | KernelAggregator

_TRIED_ROWS = 500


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
    return np.column_stack(answers), pd.DataFrame(machines, columns=model.machine_names_)


def describe_rows(model: Model) -> FileSchema:
    """Return how to read files for a model that was fitted in Python, if a file can serve it."""
    X, name = model._training.X, getattr(model._training.y, "name", None)
    if not isinstance(model, ConsensusRegressor):
        if model._needs_inputs():
            raise DataError("was fitted with separate inputs, so use it from Python")
        return FileSchema.of(X, name, predictions=True)
    schema = FileSchema.of(X, name)
    if model.machines is not None and not _reads_alike(model, schema):
        raise DataError("has a machine that reads columns in its own way, so use it from Python")
    return schema


def progress_bar(rows: int) -> tqdm:
    """Return a bar that appears only if the work takes a while. A log file gets few updates."""
    interval = 0.1 if sys.stderr.isatty() else 10
    return tqdm(total=rows, unit=" rows", unit_scale=True, delay=1, mininterval=interval)


def as_fitted(model: Model, X: pd.DataFrame) -> pd.DataFrame | np.ndarray:
    """Give the columns the labels that the model was fitted with, which may be none."""
    labels = getattr(model._training.X, "columns", None)
    return X.to_numpy() if labels is None else X.set_axis(labels, axis=1)


def _reads_alike(model: ConsensusRegressor, schema: FileSchema) -> bool:
    """Tell whether the machines say the same of training rows once the reader has typed them.

    A user's pipeline gets the table as it is, and may not know the category "1" for the number 1.
    """
    X = model._training.X
    X = X[:: -(-len(X) // _TRIED_ROWS)]
    try:
        typed = model.predict_machines(as_fitted(model, schema.features.convert(X)))
    except (ValueError, TypeError, AttributeError):
        return False
    return np.allclose(typed, model.predict_machines(X), atol=1e-9 * np.abs(typed.to_numpy()).max())
