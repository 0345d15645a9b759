"""The rule `project_predictions`: the machines' predictions, scaled and projected to m columns."""

import time
from collections.abc import Sequence
from typing import Any

import numpy as np

from kcagg.core.space import fit_space
from kcagg.resampling import label_units
from kcagg.study.aggregation.methods import make_projection
from kcagg.study.files import Block, write_block
from kcagg.study.machines.predictions import read_predictions
from kcagg.study.seeds import derive_seed


def project_predictions(
    machines: Sequence[str],
    splits: str,
    m: int | None,
    subset: int | None,
    plain: bool,
    seed: int,
    dataset: str,
    output: str,
    **settings: Any,
) -> None:
    """Write each replicate's projected predictions. `settings` go to `make_projection`.

    With `subset`, only that many machines take part. They are drawn at random, and a larger
    subset holds every smaller one. The kernel average gets its own coordinates, under ``train/``
    and ``test/``; an estimator asks for `plain` matrices in the units of the predictions.
    """
    method, families, split = make_projection(m, **settings), [*map(Block, machines)], Block(splits)

    def project(replicate: int) -> dict[str, Any]:
        given = split.read(replicate, copy=False)
        P, Q = read_predictions(families, replicate)
        if subset is not None:
            rng = np.random.default_rng(derive_seed(seed, dataset, replicate, "subset"))
            chosen = np.sort(rng.permutation(P.shape[1])[:subset])
            P, Q = P[:, chosen], Q[:, chosen]
        if plain and m is None and method.scale is None:
            return {"train": P, "test": Q, "seconds": 0.0}

        start = time.process_time()
        state = derive_seed(seed, dataset, replicate, "projection", m)
        space = fit_space(P, method, state, inputs=given["X_aggregation"])
        parts = {
            "train": space.project(P, given["X_aggregation"]),
            "test": space.project(Q, given["X_test"]),
        }
        if plain:
            arrays = {name: part.values for name, part in parts.items()}
        else:
            arrays = {f"{n}/{k}": v for n, part in parts.items() for k, v in part._asdict().items()}
            arrays["units"] = label_units(P, given["y"], given.get("groups"))
        return arrays | {"seconds": time.process_time() - start}

    write_block(output, ((replicate, project(replicate)) for replicate in split.replicates))
