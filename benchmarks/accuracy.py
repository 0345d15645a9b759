"""Score and time `ConsensusRegressor()` on a folder of tables, on one thread.

    python benchmarks/accuracy.py FOLDER [--baselines FILE] [--autogluon PYTHON]

The baselines have the columns dataset and seed, then a test RMSE for each method; a column
`<method>_seconds` is its time. `--autogluon` names a Python that has AutoGluon, which is then
fitted after ours on every split, in place of any baseline of that name.
"""

import json
import os
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
from accuracy_tables import Trial, geometric_mean, make_parser, trials
from threadpoolctl import threadpool_limits
from timing import show
from tqdm import tqdm

from kcagg import ConsensusRegressor

KEYS = ["dataset", "seed"]


def run_ours(trial: Trial) -> dict[str, float]:
    start = time.perf_counter()
    model = ConsensusRegressor(n_jobs=1, random_state=trial.seed).fit(trial.X, trial.y)
    seconds = time.perf_counter() - start
    return {"rmse": trial.rmse(model.predict(trial.X_test)), "seconds": seconds}


def run_autogluon(trial: Trial, python: str) -> dict[str, float]:
    script = Path(__file__).with_name("accuracy_autogluon.py")
    with tempfile.TemporaryDirectory() as folder:
        train, test, result = (Path(folder, name) for name in ("train", "test", "result"))
        for path, X, y in (train, trial.X, trial.y), (test, trial.X_test, trial.y_test):
            pd.concat([X, pd.Series(y, X.index, name="(target)")], axis=1).to_csv(path, index=False)
        one_thread = os.environ | {"OMP_NUM_THREADS": "1"}
        subprocess.run([python, script, train, test, result], env=one_thread, check=True)
        return json.loads(result.read_text())


def summarize(ours: pd.DataFrame, theirs: pd.DataFrame) -> pd.DataFrame:
    """By table and over all: our scores, and our RMSE and time over each baseline's."""
    ratios = {
        f"/{name}": ours["seconds" if name.endswith("_seconds") else "rmse"] / column
        for name, column in theirs.items()
    }
    means = ["seconds"]
    table = ours.assign(**ratios)
    rows = {
        name: geometric_mean(part.drop(columns=means)).combine_first(part[means].mean())
        for name, part in [*table.groupby("dataset"), ("(all)", table.assign(rmse=np.nan))]
    }
    return pd.DataFrame(rows).T[table.columns].reset_index(names="dataset")


def main() -> None:
    parser = make_parser(__doc__)
    parser.add_argument("--baselines", type=Path)
    parser.add_argument("--autogluon", metavar="PYTHON")
    options = parser.parse_args()
    baselines = pd.read_csv(options.baselines, index_col=KEYS) if options.baselines else None

    ours, timed = {}, {}
    with threadpool_limits(1):
        ConsensusRegressor().fit(np.eye(20), np.arange(20))  # loads the libraries
        for trial in tqdm(list(trials(options)), disable=None):
            ours[trial[:2]] = run_ours(trial)
            timed[trial[:2]] = run_autogluon(trial, options.autogluon) if options.autogluon else {}
    scores = pd.DataFrame(ours).T.rename_axis(KEYS)
    theirs = pd.DataFrame(list(timed.values()), scores.index)
    if baselines is not None:
        theirs = theirs.combine_first(baselines.reindex(scores.index))
    if options.output:
        scores.join(theirs).to_csv(options.output)
    title = "ConsensusRegressor(); a column /x is ours over x, as a geometric mean"
    show(title, summarize(scores, theirs).to_dict("records"))


if __name__ == "__main__":
    main()
