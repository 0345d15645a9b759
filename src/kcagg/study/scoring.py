"""The rules `score_rmse` and `score_machines`. They alone read the test responses."""

from collections.abc import Sequence

import numpy as np

from kcagg.study.files import Block, write_records


def rmse(predictions: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Return the root mean squared error of a vector, or of each column of a matrix."""
    return np.sqrt(np.mean((predictions.T - y) ** 2, axis=-1))


def score_rmse(aggregated: str, test_responses: str, output: str) -> None:
    """Write a method's test error in each replicate, with its bandwidth and CPU seconds."""
    block, responses, records = Block(aggregated), Block(test_responses), []
    for replicate in block.replicates:
        arrays = block.read(replicate)
        records.append(
            {
                "replicate": replicate,
                "rmse": float(rmse(arrays["test"], responses.read(replicate)["y"])),
                "bandwidth": float(arrays["bandwidth"]) if "bandwidth" in arrays else None,
                "seconds": float(arrays["seconds"]),
            }
        )
    write_records(output, records)


def score_machines(
    machines: Sequence[str], families: Sequence[str], splits: str, test_responses: str, output: str
) -> None:
    """Write the test errors of each family's best and worst machine, and of its chosen one.

    The chosen machine has the least error on the aggregation rows, so it is no oracle.
    """
    blocks, split, responses = [*map(Block, machines)], Block(splits), Block(test_responses)
    records = []
    for replicate in split.replicates:
        y, y_test = split.read(replicate)["y"], responses.read(replicate)["y"]
        for family, block in zip(families, blocks, strict=True):
            arrays = block.read(replicate)
            held_out, test = rmse(arrays["aggregation"], y), rmse(arrays["test"], y_test)
            records.append(
                {
                    "replicate": replicate,
                    "family": family,
                    "rmse": float(test.min()),
                    "worst_rmse": float(test.max()),
                    "chosen_rmse": float(test[held_out.argmin()]),
                    "chosen_aggregation_rmse": float(held_out.min()),
                    "seconds": float(arrays["seconds"]),
                }
            )
    write_records(output, records)
