"""Score `HybridAggregator` beside the usual ensembles, and with each of its parts left out.

    python benchmarks/accuracy_hybrid.py FOLDER [--machines paper|default] [--ablate]

All methods combine the same machines, cross-fitted in five folds.
"""

from collections.abc import Iterator
from dataclasses import replace
from unittest.mock import patch

import numpy as np
import pandas as pd
from accuracy_tables import COVERAGE, Trial, geometric_mean, judge_intervals, make_parser, trials
from timing import show
from tqdm import tqdm

from kcagg import ConsensusRegressor, HybridAggregator, KernelAggregator
from kcagg.machines import paper_machines
from kcagg.machines.default import default_machines
from kcagg.study.comparison.ensembles import ENSEMBLES

MACHINES = {"paper": paper_machines, "default": default_machines}
ABLATIONS = {
    "no linear correction": ("stages._PENALTIES", np.array([1e12])),
    "no whitening": ("disagreement._WHITENING", 0.0),
    "full whitening": ("disagreement._WHITENING", 1.0),
    "no caution": ("model._CAUTION", 0.0),
    "unlearned length scales": ("stages._STEPS", 0),
}


def ablate(P: np.ndarray, y: np.ndarray, seed: int) -> Iterator[tuple[str, HybridAggregator]]:
    for name, (setting, value) in ABLATIONS.items():
        with patch(f"kcagg.hybrid.{setting}", value):
            yield name, HybridAggregator(seed).fit(P, y)
    model = HybridAggregator(seed).fit(P, y)
    whole = model.hybrid_
    for name, trust in {
        "blend alone": [1, 0, 0],
        "no local correction": whole.trust * [1, 1, 0],
        "full trust": [1, 1, 1],
    }.items():
        model.hybrid_ = replace(whole, trust=np.array(trust))
        yield name, model


def run(trial: Trial, machines: str, ablating: bool) -> tuple[dict, list[dict]]:
    """Each method's test RMSE, and how good each aggregator's intervals are."""
    model = ConsensusRegressor(MACHINES[machines](), random_state=trial.seed).fit(trial.X, trial.y)
    P, y = model.held_out_predictions_.to_numpy(), trial.y[model.aggregation_rows_]
    Q = model.predict_machines(trial.X_test).to_numpy()
    predicted = {name: ensemble(P, y, Q) for name, ensemble in ENSEMBLES.items()}
    intervals = []
    for name, kind in {"kernel": KernelAggregator, "hybrid": HybridAggregator}.items():
        aggregator = kind(random_state=trial.seed).fit(P, y)
        predicted[name], bounds = aggregator.predict(Q), aggregator.predict_interval(Q, COVERAGE)
        intervals.append({"aggregator": name} | judge_intervals(bounds, trial.y_test, aggregator))
    predicted["hybrid_inputs"] = model.predict(trial.X_test)
    if ablating:
        predicted |= {name: variant.predict(Q) for name, variant in ablate(P, y, trial.seed)}
    return {name: trial.rmse(values) for name, values in predicted.items()}, intervals


def simulate(bend: float, noise: float, rows: int, problems: int) -> pd.Series:
    """RMSE over the blend's, where y is the machines' mean plus a curve of one disagreement."""
    errors = []
    for seed in range(problems):
        rng = np.random.default_rng(seed)
        P = rng.normal(size=(rows + 1000, 1)) + 0.5 * rng.normal(size=(rows + 1000, 4))
        y = P.mean(axis=1) + bend * np.cos(3 * (P[:, 0] - P[:, 1])) + rng.normal(0, noise, len(P))
        trial = Trial("", seed, P[:rows], y[:rows], P[rows:], y[rows:])
        row = {"hybrid": trial.rmse(HybridAggregator(seed).fit(*trial[2:4]).predict(P[rows:]))}
        variants = ablate(trial.X, trial.y, seed)
        errors.append(row | {name: trial.rmse(each.predict(P[rows:])) for name, each in variants})
    table = pd.DataFrame(errors)
    return geometric_mean(table.div(table["blend alone"], axis=0))


def main() -> None:
    parser = make_parser(__doc__)
    parser.add_argument("--machines", choices=MACHINES, default="paper")
    parser.add_argument("--ablate", action="store_true")
    options = parser.parse_args()
    errors, intervals = {}, []
    for trial in tqdm(list(trials(options)), disable=None):
        errors[trial[:2]], judged = run(trial, options.machines, options.ablate)
        intervals += judged
    scores = pd.DataFrame(errors).T.rename_axis(["dataset", "seed"])
    if options.output:
        scores.to_csv(options.output)

    tables = scores.groupby("dataset").agg(geometric_mean)
    ratios = tables.div(tables["greedy_selection"], axis=0)
    rivals = ratios[["greedy_selection", "ridge_stack"]].min(axis=1)
    summary = {
        "/greedy": geometric_mean(ratios),
        "/ridge": geometric_mean(ratios.div(ratios["ridge_stack"], axis=0)),
        "worst table /better of the two": ratios.div(rivals, axis=0).max(),
    }
    if options.ablate:
        summary["nothing to correct /blend"] = simulate(bend=0, noise=1, rows=100, problems=60)
        summary["a sharp curve /blend"] = simulate(bend=1, noise=0.2, rows=300, problems=10)
    quality = pd.DataFrame(intervals).groupby("aggregator")
    for title, table in {
        "Test RMSE over greedy selection's": ratios.loc[:, "ridge_stack":"hybrid_inputs"],
        "Over all tables": pd.DataFrame(summary, scores.columns).rename_axis("method"),
        "Intervals": quality.agg({"coverage": "mean", "interval_score": geometric_mean}),
    }.items():
        show(title, table.reset_index().to_dict("records"))


if __name__ == "__main__":
    main()
