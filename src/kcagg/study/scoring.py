"""The scoring stage: one dataset's score for every replicate and method."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from kcagg.study.methods import BEST_CHOSEN, WORST, aggregation_name
from kcagg.study.store import read_json, read_replicate, write_json


def score_dataset(
    machines: Mapping[str, Sequence[str]],
    aggregations: Sequence[str],
    replicates: int,
    dimensions: Sequence[int | None],
    output: str,
) -> None:
    """Gather the scores from each family's machine files and from the aggregation files."""
    aggregated = {
        (score.pop("replicate"), score.pop("m")): score
        for path in aggregations
        for score in read_json(path)
    }
    rows = []
    for replicate in range(replicates):
        scores = dict(_machine_scores(machines, replicate))
        scores |= {aggregation_name(m): aggregated[replicate, m] for m in dimensions}
        rows += [{"replicate": replicate, "method": name} | score for name, score in scores.items()]
    write_json(output, rows)


def _machine_scores(
    machines: Mapping[str, Sequence[str]], replicate: int
) -> Iterator[tuple[str, dict[str, Any]]]:
    """Each family's best and worst on the test rows, then the one machine chosen without them."""
    candidates = []
    for family, files in machines.items():
        held_out, test, seconds = read_replicate(
            files, replicate, "aggregation_rmse", "test_rmse", "seconds"
        )
        yield family, {"rmse": float(test.min()), "seconds": float(seconds)}
        yield family + WORST, {"rmse": float(test.max()), "seconds": float(seconds)}
        candidates.append((held_out.min(), test[np.argmin(held_out)], seconds))
    held_out, test, seconds = np.transpose(candidates)
    yield BEST_CHOSEN, {"rmse": float(test[np.argmin(held_out)]), "seconds": float(seconds.sum())}
