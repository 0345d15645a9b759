"""Each ensemble's test error, over machines cross-fitted on all of a replicate's training rows."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
from sklearn.base import clone

from kcagg.estimators.consensus import ConsensusRegressor
from kcagg.estimators.hybrid import HybridAggregator
from kcagg.resampling.division import forward_folds
from kcagg.study.comparison.ensembles import ENSEMBLES
from kcagg.study.datasets import Replicate, Source, draw_replicates
from kcagg.study.metric import rmse
from kcagg.study.store import write_json

FOLDS = 5


def score_ensembles(
    source: Source,
    checksum: str | None,
    machines: Mapping[str, Any],
    scale: str | None,
    replicates: Iterable[int],
    output: str,
) -> None:
    """Write one score for each replicate and method."""
    source.require_unchanged(checksum)
    scores = []
    for run in draw_replicates(source, replicates):
        for method, predicted in predict_test_rows(source, run, machines, scale).items():
            error = float(rmse(predicted, run.target[run.test_rows]))
            scores.append({"replicate": run.number, "method": method, "rmse": error})
    write_json(output, scores)


def predict_test_rows(
    source: Source, run: Replicate, machines: Mapping[str, Any], scale: str | None
) -> dict[str, np.ndarray]:
    rows = run.train_rows
    if run.times is not None:
        rows = rows[np.argsort(run.times[rows], kind="stable")]
    X, y, X_test = run.features.iloc[rows], run.target[rows], run.features.iloc[run.test_rows]
    groups = None if run.groups is None else run.groups[rows]
    cv = FOLDS if run.times is None else forward_folds(run.times[rows], FOLDS, groups)
    seed = source.seed_for(run.number, "comparison")

    predicted = {}
    if source.predictions:
        hybrid, P, Q = HybridAggregator(seed, cv), X.to_numpy(), X_test.to_numpy()
    else:
        model = ConsensusRegressor(machines, n_jobs=1, random_state=seed, cv=cv, scale_inputs=scale)
        predicted["hybrid_inputs"] = model.fit(X, y, groups=groups).predict(X_test)
        hybrid, held_out = clone(model.aggregator_), model.aggregation_rows_
        P, Q = model.held_out_predictions_.to_numpy(), model.predict_machines(X_test).to_numpy()
        y, groups = y[held_out], None if groups is None else groups[held_out]
    predicted["hybrid"] = hybrid.fit(P, y, groups=groups).predict(Q)
    return predicted | {name: ensemble(P, y, Q) for name, ensemble in ENSEMBLES.items()}
