"""The rule `tune_bandwidth`: the bandwidth, and the kernel average of the test rows at it."""

import time
from typing import Any

import numpy as np

from kcagg.core import tuning
from kcagg.core.aggregation import kernel_average
from kcagg.core.method import Method
from kcagg.core.space import Projected
from kcagg.resampling import make_splits
from kcagg.study.aggregation.methods import make_method
from kcagg.study.files import Arrays, Block, write_block
from kcagg.study.seeds import derive_seed

WARM_UP_ROWS = 64


def tune_bandwidth(
    projection: str,
    splits: str,
    cv: int | str,
    seed: int,
    dataset: str,
    output: str,
    **settings: Any,
) -> None:
    """Write each replicate's bandwidth and test predictions. `settings` are those of `Method`.

    The seconds that it writes cover the projection, the tuning and the prediction.
    """
    method, projections, split = make_method(**settings), Block(projection), Block(splits)

    def tune(replicate: int) -> dict[str, Any]:
        projected, given = projections.read(replicate), split.read(replicate, copy=False)
        train, test = _part(projected, "train"), _part(projected, "test")
        y = given["y"].copy()
        if replicate == split.replicates[0]:
            _warm_up(train, y, method)
        start = time.process_time()
        rng = np.random.default_rng(derive_seed(seed, dataset, replicate, "folds"))
        labels = {key: given.get(key) for key in ("groups", "times")}
        drawn = make_splits(cv, None, y, rng, units=projected["units"], **labels)
        tuned = tuning.tune_bandwidth(train, y, method, drawn.sample(method.validation_rows, rng))
        return {
            "test": kernel_average(train, y, test, method, tuned.bandwidth, tuned.input_weight),
            "bandwidth": tuned.bandwidth,
            "input_weight": tuned.input_weight,
            "cv_error": tuned.cv_error,
            "seconds": projected["seconds"] + time.process_time() - start,
        }

    write_block(output, ((replicate, tune(replicate)) for replicate in split.replicates))


def _part(arrays: Arrays, name: str) -> Projected:
    fields = (arrays[f"{name}/{field}"] for field in Projected._fields)
    return Projected._make(field if field.ndim else field.item() for field in fields)


def _warm_up(train: Projected, y: np.ndarray, method: Method) -> None:
    """Aggregate a few rows, so that no timing includes loading or compiling code."""
    rows = slice(WARM_UP_ROWS)
    few, y = train._replace(predictions=train.predictions[rows], inputs=train.inputs[rows]), y[rows]
    folds = make_splits(2, None, y, np.random.default_rng(0), units=np.arange(len(y))).folds
    tuned = tuning.tune_bandwidth(few, y, method, folds)
    kernel_average(few, y, few, method, tuned.bandwidth, tuned.input_weight)
