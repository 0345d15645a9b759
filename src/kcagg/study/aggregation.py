"""The aggregation stage: project, tune the bandwidth, predict the test rows and score."""

import time
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from kcagg.core.consensus import fit_consensus
from kcagg.core.method import Method
from kcagg.resampling.division import forward_folds
from kcagg.study.metric import rmse
from kcagg.study.predictions import load_predictions
from kcagg.study.seeds import derive_seed
from kcagg.study.store import read_replicate, write_json

WARM_UP_ROWS = 64


def aggregate_predictions(
    method: Method,
    seed: int,
    dataset: str,
    splits: Sequence[str],
    machines: Sequence[Sequence[str]],
    replicates: Iterable[int],
    dimensions: Sequence[int | None],
    output: str,
) -> None:
    """Write one score for each replicate and projection size; None stands for no projection."""
    scores: list[dict[str, Any]] = []
    for replicate in replicates:
        P, y, Q, y_test = load_predictions(splits, machines, replicate)
        groups, times = read_replicate(splits, replicate, "groups", "times")
        X = X_test = None
        if method.input_weight:
            X, X_test = read_replicate(splits, replicate, "X_aggregation", "X_test")
        folded = method
        if times is not None:
            folded = replace(method, cv=forward_folds(times, method.cv, groups))
        if not scores:
            _warm_up(method, dimensions, P.shape[1], X)
        for m in dimensions:
            start = time.process_time()
            consensus = fit_consensus(
                P,
                y,
                replace(folded, n_components=m),
                seed=derive_seed(seed, dataset, replicate, "folds"),
                projection_seed=derive_seed(seed, dataset, replicate, "projection", m),
                groups=groups,
                inputs=X,
            )
            predicted = consensus.predict(Q, inputs=X_test)
            scores.append(
                {
                    "replicate": replicate,
                    "m": m,
                    "seconds": time.process_time() - start,
                    "rmse": float(rmse(predicted, y_test)),
                    "bandwidth": float(consensus.bandwidth),
                }
            )
    write_json(output, scores)


def _warm_up(
    method: Method, dimensions: Sequence[int | None], n_machines: int, X: np.ndarray | None
) -> None:
    """Aggregate a little noise, so that no timing includes loading or compiling code."""
    rng = np.random.default_rng(0)
    P = rng.normal(size=(WARM_UP_ROWS, n_machines))
    inputs = None if X is None else rng.normal(size=(WARM_UP_ROWS, X.shape[1]))
    for m in dimensions:
        small = replace(method, n_components=m, cv=2)
        fit_consensus(P, P[:, 0], small, seed=0, inputs=inputs).predict(P, inputs=inputs)
