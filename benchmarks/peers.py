"""Time fit + predict beside the Python peers, on the paper's machines.

    python benchmarks/peers.py [--quick]

`--quick` times only the smallest problem, and only gradientcobra's grid search.
"""

import argparse
import contextlib
import io
import warnings
from collections.abc import Callable
from typing import Any

import numpy as np
from gradientcobra.gradientcobra import GradientCOBRA
from kfc_procedure.cobra.gradientcobra import GradientCOBRA as KfcCOBRA
from timing import Predictions, aggregate, on_paper_machines, show, simulated, timed

from kcagg.study.scoring import rmse

PEERS: dict[str, Callable[[], Any]] = {
    "grid": lambda: GradientCOBRA(opt_method="grid", random_state=0, show_progress=False),
    "default": lambda: GradientCOBRA(random_state=0, show_progress=False),
    "kfc": lambda: KfcCOBRA(random_state=0),
}
# Each has a dataset, its number of rows if it is simulated, and a narrow width to try as well.
PROBLEMS = [("model1", 750, 9), ("concrete", None, 4), ("model3", 2250, 16), ("abalone", None, 9)]


def run_peer(name: str, data: Predictions) -> np.ndarray:
    with contextlib.redirect_stdout(io.StringIO()), contextlib.redirect_stderr(io.StringIO()):
        fitted = PEERS[name]().fit(data.aggregation, data.y, as_predictions=True)
        return np.ravel(fitted.predict(data.test))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--quick", action="store_true")
    problems, peers = (PROBLEMS[:1], ["grid"]) if parser.parse_args().quick else (PROBLEMS, PEERS)
    warnings.simplefilter("ignore")
    for width in 9, 1000:  # Nobody is timed importing or compiling.
        warm_up = simulated(60, width, 10)
        aggregate(warm_up)
        for peer in peers:
            run_peer(peer, warm_up)
    rows = []
    for name, size, narrow in problems:
        wide = on_paper_machines(name, size)
        for data in wide.projected(narrow), wide:
            columns = data.test.shape[1]
            ours, predicted = timed(aggregate, data)
            error = rmse(predicted, data.y_test)
            row = {"data": name, "rows": len(data.y), "columns": columns, "our ms": 1e3 * ours}
            for peer in peers:
                theirs, predicted = timed(run_peer, peer, data)
                row[f"{peer} time"] = theirs / ours
                row[f"{peer} RMSE"] = rmse(predicted, data.y_test) / error
            rows.append(row)
    show("Each peer's time and test RMSE over ours (grid and default are gradientcobra's)", rows)


if __name__ == "__main__":
    main()
