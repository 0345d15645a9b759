"""The rules `fit_<family>`: one family's predictions for the aggregation rows and the test rows."""

import time
from collections.abc import Mapping
from typing import Any

import numpy as np

from kcagg.machines.registry import make_family
from kcagg.study.files import Block, write_block
from kcagg.study.seeds import derive_seed

WARM_UP_ROWS = 30


def fit_family(
    family: str,
    settings: Mapping[str, Any] | None,
    seed: int,
    dataset: str,
    splits: str,
    output: str,
) -> None:
    """Write each replicate's predictions, the machines' names and the CPU seconds taken.

    Without `settings`, the dataset's columns are predictions already and nothing is fitted.
    """
    block = Block(splits)

    def fit(replicate: int) -> dict[str, Any]:
        split = block.read(replicate)
        if settings is None:
            names, seconds = split["columns"], 0.0
            aggregation, test = split["X_aggregation"], split["X_test"]
        else:
            folds = [key.removesuffix("X_machines") for key in split if key.endswith("X_machines")]
            if replicate == block.replicates[0] and "estimator" not in settings:
                # A first fit loads libraries and compiled code, which is not the family's time.
                X, y = (
                    split[folds[-1] + key][:WARM_UP_ROWS] for key in ("X_machines", "y_machines")
                )
                make_family(family, settings, random_state=0).fit(X, y).predict(X)
            start, held_out, tests = time.process_time(), [], []
            for fold in folds:
                state = derive_seed(seed, dataset, replicate, f"{fold}machines:{family}")
                machines = make_family(family, settings, random_state=state)
                machines.fit(split[f"{fold}X_machines"], split[f"{fold}y_machines"])
                X = split[f"{fold}X_aggregation"]
                predictions = machines.predict(np.vstack([X, split[f"{fold}X_test"]]))
                held_out.append(predictions[: len(X)])
                tests.append(predictions[len(X) :])
            # A last fit that holds out no row has seen them all, and predicts the test alone.
            test = np.mean(tests, axis=0) if len(X) else tests[-1]
            aggregation, names = np.vstack(held_out), np.array(machines.machine_names())
            seconds = time.process_time() - start
        if not (finite := np.isfinite(aggregation).all(0) & np.isfinite(test).all(0)).all():
            raise ValueError(
                f"machines.{family}: {names[finite.argmin()]} predicted NaN or infinity."
            )
        arrays = {"aggregation": aggregation, "test": test, "names": names, "seconds": seconds}
        return arrays | {"splits": block.checksum}

    write_block(output, ((replicate, fit(replicate)) for replicate in block.replicates))
