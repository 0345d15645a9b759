"""Time fit + predict beside the Python peers, on the paper's machines."""

import contextlib
import io
import warnings
from collections.abc import Callable
from typing import Any

import numpy as np
from gradientcobra.gradientcobra import GradientCOBRA
from kfc_procedure.cobra.gradientcobra import GradientCOBRA as KfcCOBRA
from timing import DATA, aggregate, on_paper_machines, show, simulated, timed

from kcagg.study.metric import rmse
from kcagg.study.predictions import Predictions

PEERS: dict[str, Callable[[], Any]] = {
    "grid": lambda: GradientCOBRA(opt_method="grid", random_state=0, show_progress=False),
    "default": lambda: GradientCOBRA(random_state=0, show_progress=False),
    "kfc": lambda: KfcCOBRA(random_state=0),
}
PROBLEMS: dict[str, tuple[dict[str, Any], int]] = {  # the source, and a narrow width to try too
    "model1": ({"simulate": 1}, 9),
    "concrete": ({"path": str(DATA / "concrete.csv"), "target": "strength"}, 4),
    "model3": ({"simulate": 3, "n": 2250}, 16),
    "abalone": ({"path": str(DATA / "abalone.csv"), "target": "rings"}, 9),
}


def run_peer(name: str, data: Predictions) -> np.ndarray:
    with contextlib.redirect_stdout(io.StringIO()), contextlib.redirect_stderr(io.StringIO()):
        fitted = PEERS[name]().fit(data.aggregation, data.y, as_predictions=True)
        return np.ravel(fitted.predict(data.test))


def main() -> None:
    warnings.simplefilter("ignore")
    for width in 9, 1000:  # nobody is timed importing or compiling
        warm_up = simulated(60, width, 10)
        aggregate(warm_up)
        for peer in PEERS:
            run_peer(peer, warm_up)
    rows = []
    for name, (source, narrow) in PROBLEMS.items():
        for columns in narrow, 1000:
            data = on_paper_machines(name, columns, **source)
            ours, predicted = timed(aggregate, data)
            error = rmse(predicted, data.y_test)
            row = {"data": name, "rows": len(data.y), "columns": columns, "our ms": 1e3 * ours}
            for peer in PEERS:
                theirs, predicted = timed(run_peer, peer, data)
                row[f"{peer} time"] = theirs / ours
                row[f"{peer} RMSE"] = rmse(predicted, data.y_test) / error
            rows.append(row)
    show("Each peer's time and test RMSE over ours (grid and default are gradientcobra's)", rows)


if __name__ == "__main__":
    main()
