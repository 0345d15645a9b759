"""Score `ConsensusRegressor()` on tables in TabArena's layout, beside the published results.

    python benchmarks/tabarena.py FOLDER [--splits 0] [--beside PYTHON]

`published.csv`, if the folder has one, gives each dataset's and method's RMSE on split 0.
`--beside` names a Python with another version of kcagg. Each table is then measured under both,
one after the other, and the costs are also given as ours over that version's.
"""

import argparse
import json
import pickle
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd
from accuracy_tables import Trial, geometric_mean, tabarena_trials

from kcagg import ConsensusRegressor

REFERENCE = "AutoGluon 1.4 (best, 4h)"
RIVALS = [
    "CAT (default)",
    "CAT (tuned)",
    "REALMLP_GPU (tuned)",
    "AutoGluon 1.5 (extreme, 4h)",
    "TA-TABPFN-3 (default)",
]


def measure(trial: Trial) -> dict[str, float]:
    """Fit with the default settings, and return the error and the costs in wall time."""
    ConsensusRegressor().fit(trial.X[:60], trial.y[:60]).predict(trial.X_test[:9])  # It imports.
    start = time.perf_counter()
    model = ConsensusRegressor(random_state=0).fit(trial.X, trial.y)
    fitted = time.perf_counter()
    predicted = model.predict(trial.X_test)
    batch, one_row = time.perf_counter() - fitted, []
    for row in range(25):
        query, before = trial.X_test.iloc[[row]], time.perf_counter()
        model.predict(query)
        one_row.append(time.perf_counter() - before)
    return {
        "rmse": trial.rmse(predicted),
        "fit, s": fitted - start,
        "one row, ms": 1e3 * float(np.median(one_row)),
        "batch, µs a row": 1e6 * batch / len(predicted),
        "pickle, MB": len(pickle.dumps(model)) / 1e6,
    }


def measure_under(python: str, folder: Path, trial: Trial) -> dict[str, float]:
    """Measure in a process of its own, so that no table profits from another's workers."""
    options = "--tables", trial.dataset, "--splits", str(trial.seed), "--json"
    output = subprocess.run(
        [python, __file__, folder, *options], stdout=subprocess.PIPE, check=True
    )
    return json.loads(output.stdout)


def show(title: str, table: pd.DataFrame, overall: bool = True) -> None:
    table = table.groupby("dataset", sort=False).agg(geometric_mean)
    if overall:
        table.loc["(all)"] = geometric_mean(table)
    print(f"\n{title}\n{table.to_string(float_format=lambda x: f'{x:.5g}')}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("folder", type=Path)
    parser.add_argument("--tables", nargs="+", help="only these")
    parser.add_argument("--splits", nargs="+", type=int, default=[0])
    parser.add_argument("--beside", metavar="PYTHON")
    parser.add_argument("--json", action="store_true", help="print one trial's figures, as JSON")
    options = parser.parse_args()
    trials = tabarena_trials(options.folder, options.tables, options.splits)
    if options.json:
        return print(json.dumps(measure(next(trials))))

    ours, theirs = {}, {}
    for trial in trials:
        ours[trial[:2]] = measure_under(sys.executable, options.folder, trial)
        if options.beside:
            theirs[trial[:2]] = measure_under(options.beside, options.folder, trial)
    scores = pd.DataFrame(ours).T.rename_axis(["dataset", "split"])
    show("ConsensusRegressor()", scores, overall=False)
    if theirs:
        show("Over the other version", scores / pd.DataFrame(theirs).T.set_axis(scores.index))
    if 0 in options.splits and (path := options.folder / "published.csv").exists():
        published = pd.read_csv(path).pivot(index="dataset", columns="method", values="rmse")
        errors = scores.xs(0, level="split")[["rmse"]].set_axis(["kcagg"], axis=1)
        errors = errors.join(published.filter(items=RIVALS))
        ratios = errors.div(published[REFERENCE].reindex(errors.index), axis=0)
        show(f"Test RMSE on split 0, over that of {REFERENCE}", ratios)
    return None


if __name__ == "__main__":
    main()
