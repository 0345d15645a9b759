"""Time the kernel average against its floor, its own options, and the number of rows.

Also draws docs/figures/scaling.png.
"""

import tracemalloc
from pathlib import Path
from typing import Any

import matplotlib as mpl
import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from timing import aggregate, on_paper_machines, show, simulated, timed

from kcagg import KernelAggregator
from kcagg.core.kernels import KERNELS
from kcagg.study.reports.style import STYLE, line_styles, save_figure, use_log_scale
from kcagg.study.scoring import rmse

FIGURE = Path(__file__).parents[1] / "docs/figures/scaling.png"
OPTIONS: dict[str, dict[str, Any]] = {
    **{kernel: {"kernel": kernel} for kernel in KERNELS},
    "exponential, alpha 1.3": {"kernel": "exponential", "alpha": 1.3},
    "cobra, quorum 0.5": {"kernel": "cobra", "quorum": 0.5},
    "a callable kernel": {"kernel": lambda u: np.exp(-u)},
    **{optimizer: {"optimizer": optimizer} for optimizer in ("gradient", "grid")},
    **{loss: {"loss": loss} for loss in ("mae", "huber", "quantile")},
    "a callable loss": {"loss": lambda y, predicted: np.abs(y - predicted) ** 1.5},
}


def against_products() -> None:
    problems = [simulated(n, 1000, n // 2) for n in (1500, 3000, 12_000)]
    problems += [on_paper_machines(name) for name in ("abalone", "la_haute_borne")]
    rows = []
    for data in problems:
        floor = timed(lambda P, Q: (P @ P.T, Q @ P.T), data.aggregation, data.test)[0]
        rows.append({"rows": len(data.y), "ratio": timed(aggregate, data)[0] / floor})
    show("Fit + predict on 1,000 columns, over P @ P.T and Q @ P.T", rows)


def options() -> None:
    shapes = (240, 9), (1671, 16), (10_000, 9), (100_000, 16)
    problems = [simulated(n, m, min(n // 2, 10_000)) for n, m in shapes]
    defaults = [timed(aggregate, data)[0] for data in problems]
    rows = [
        {"option": name}
        | {
            str(data.aggregation.shape): timed(aggregate, data, **params)[0] / default
            for data, default in zip(problems, defaults, strict=True)
        }
        for name, params in OPTIONS.items()
    ]
    show("Time over the default's", rows)


def large() -> list[dict[str, Any]]:
    rows = []
    for n in 1000, 10_000, 100_000, 1_000_000:
        data = simulated(n, 50, 10_000)
        one, two = (timed(aggregate, data, n_components=16, n_jobs=k)[0] for k in (1, 2))
        tracemalloc.start()
        model = KernelAggregator(n_components=16, random_state=0).fit(data.aggregation, data.y)
        model.predict(data.test)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        query = timed(model.predict, data.test[:1])[0]
        times = {"1 core": one, "2 cores": two, "speed-up": one / two}
        rows.append({"rows": n, **times, "peak MB": peak / 1e6, "one query, ms": 1e3 * query})
    show("Seconds for 50 machines projected to 16, and 10,000 queries", rows)
    return rows


def sampling() -> None:
    excess = []
    for seed in range(5):
        data = simulated(40_000, 16, 20_000, seed)
        sampled, whole = (aggregate(data, validation_rows=limit) for limit in (4096, None))
        excess.append(100 * (rmse(sampled, data.y_test) / rmse(whole, data.y_test) - 1))
    summary = {"mean %": np.mean(excess), "worst %": max(excess)}
    show("Test RMSE lost by validating on 4,096 rows of 40,000, over 5 samples", [summary])


def projection() -> list[dict[str, Any]]:
    rows = []
    for n in 100, 240, 500, 1000, 2000, 4000, 8000:
        data = simulated(n, 1000, n // 2)
        full = timed(aggregate, data)[0]
        gains = {
            f"m = {m}": full / timed(aggregate, data, n_components=m)[0] for m in (9, 100, 500)
        }
        rows.append({"rows": n} | gains)
    show("Speed-up from projecting 1,000 machines, the projection included", rows)
    return rows


def draw(times: pd.DataFrame, gains: pd.DataFrame) -> None:
    figure = Figure(figsize=(7.2, 3), layout="constrained")
    left, right = figure.subplots(1, 2)
    for axes, table in (left, times[["1 core", "2 cores"]]), (right, gains):
        for (name, column), style in zip(table.items(), line_styles(table.shape[1]), strict=True):
            axes.plot(column, label=name, **style)
        axes.legend()
        use_log_scale(axes, "xy")
        axes.set(xlabel="Rows")
        axes.grid(color="0.9")
    left.set(title="50 machines projected to 16; 10,000 queries", ylabel="Fit + predict (s)")
    right.set(title="Projecting 1,000 machines", ylabel="Speed-up over no projection")
    right.axhline(1, color="0.3", linewidth=0.8)
    save_figure(figure, [str(FIGURE)])


if __name__ == "__main__":
    against_products()
    options()
    sampling()
    tables = [pd.DataFrame(rows).set_index("rows") for rows in (large(), projection())]
    with mpl.rc_context(STYLE):
        draw(*tables)
