"""The machine stage: one family's predictions for the aggregation rows and the test rows."""

import time
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from kcagg.machines.registry import make_family
from kcagg.study.metric import rmse
from kcagg.study.seeds import derive_seed
from kcagg.study.store import Arrays, read_replicate, write_block


def fit_family(
    family: str,
    settings: Mapping[str, Any] | None,
    seed: int,
    dataset: str,
    splits: Sequence[str],
    replicates: Sequence[int],
    output: str,
) -> None:
    """Write each replicate's predictions, each machine's errors and the CPU seconds taken.

    Without ``settings``, the dataset's columns are predictions already and nothing is fitted.
    """

    def run(replicate: int) -> Arrays:
        X, y, X_aggregation, y_aggregation, X_test, y_test = read_replicate(
            splits,
            replicate,
            *(f"{kind}_{part}" for part in ("machines", "aggregation", "test") for kind in "Xy"),
        )
        if replicate == replicates[0] and settings is not None and "estimator" not in settings:
            # A first fit loads libraries and compiled code, which is not the family's time.
            make_family(family, settings, random_state=0).fit(X[:30], y[:30]).predict(X[:30])
        start = time.process_time()
        predictions = np.vstack([X_aggregation, X_test])
        if settings is not None:
            state = derive_seed(seed, dataset, replicate, f"machines:{family}")
            machines = make_family(family, settings, random_state=state)
            predictions = machines.fit(X, y).predict(predictions)
        seconds = time.process_time() - start
        aggregation, test = np.split(predictions, [len(X_aggregation)])
        return {
            "aggregation": aggregation,
            "test": test,
            "aggregation_rmse": rmse(aggregation, y_aggregation),
            "test_rmse": rmse(test, y_test),
            "seconds": np.array(seconds),
        }

    write_block(output, ((replicate, run(replicate)) for replicate in replicates))
