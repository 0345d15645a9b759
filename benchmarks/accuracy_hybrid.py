"""Score `HybridAggregator` beside the usual ensembles, and with each of its parts left out.

    python benchmarks/accuracy_hybrid.py FOLDER [--machines paper|default]

All methods combine the same machines, cross-fitted in five folds. Each family of the default
machines is also left out in turn.
"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd
from accuracy_tables import Trial, geometric_mean, make_parser, trials
from timing import show
from tqdm import tqdm

from kcagg import ConsensusRegressor, HybridAggregator, KernelAggregator
from kcagg.machines import paper_machines
from kcagg.machines.default import default_machines
from kcagg.study import BestMachine, GreedySelection, PlainMean, RidgeStack

MACHINES = {"paper": paper_machines, "default": default_machines}
RIVALS = GreedySelection, RidgeStack, BestMachine, PlainMean


def predictions(trial: Trial, machines: str) -> Iterator[tuple[str, np.ndarray]]:
    """Yield each method's name, and its predictions of the test rows."""
    families = MACHINES[machines]()
    model = ConsensusRegressor(families, random_state=trial.seed).fit(trial.X, trial.y)
    P, y = model.held_out_predictions_, trial.y[model.aggregation_rows_]
    Q = model.predict_machines(trial.X_test)
    for rival in RIVALS:
        yield rival.__name__, rival().fit(P.to_numpy(), y).predict(Q.to_numpy())
    yield "KernelAggregator", KernelAggregator(random_state=trial.seed).fit(P, y).predict(Q)

    hybrid = HybridAggregator(trial.seed).fit(P, y)
    yield "hybrid", hybrid.predict(Q)
    yield "hybrid with inputs", model.predict(trial.X_test)
    whole = hybrid.hybrid_
    for name, kept in {
        "steady blend alone": [1, 0, 0, 0],
        "no correction": [1, 1, 0, 0],
        "no local correction": [1, 1, 1, 0],
    }.items():
        hybrid.hybrid_ = replace(whole, trust=whole.trust * kept)
        yield name, hybrid.predict(Q)
    for family in families if machines == "default" else ():
        others = P.columns.drop(family.machine_names())
        yield f"no {family.name}", HybridAggregator(trial.seed).fit(P[others], y).predict(Q[others])


def main() -> None:
    parser = make_parser(__doc__)
    parser.add_argument("--machines", choices=MACHINES, default="paper")
    options = parser.parse_args()
    errors = {
        trial[:2]: {name: trial.rmse(each) for name, each in predictions(trial, options.machines)}
        for trial in tqdm(list(trials(options)), disable=None)
    }
    scores = pd.DataFrame(errors).T.rename_axis(["dataset", "seed"])
    if options.output:
        scores.to_csv(options.output)
    tables = scores.groupby("dataset").agg(geometric_mean)
    ratios = tables.div(tables["hybrid"], axis=0)
    summary = {"all": geometric_mean(ratios), "least": ratios.min(), "most": ratios.max()}
    summary["where most"] = ratios.idxmax()
    rows = pd.DataFrame(summary).rename_axis("method").reset_index().to_dict("records")
    show("Test RMSE over the hybrid's", rows)


if __name__ == "__main__":
    main()
