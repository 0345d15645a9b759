"""The comparison's table and figure: each method's paired difference from the hybrid."""

import math
from collections.abc import Mapping, Sequence

import matplotlib as mpl
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from kcagg.study import estimates
from kcagg.study.scores import write_csv
from kcagg.study.store import read_json
from kcagg.study.style import STYLE, save_figure

LABELS = {
    "hybrid": "Hybrid",
    "hybrid_inputs": "Hybrid with inputs",
    "ridge_stack": "Ridge stack",
    "greedy_selection": "Greedy selection",
    "best_machine": "Best machine",
    "paper": "The paper's method",
    "plain_mean": "Plain mean",
}
WORSE, BETTER, UNDECIDED = ("#D55E00", "o"), ("#0072B2", "s"), ("0.45", "D")


def write_comparison(
    ensembles: Mapping[str, Sequence[str]],
    aggregations: Mapping[str, Sequence[str]],
    replicates: int,
    csv: str,
    figure: Sequence[str],
) -> None:
    """`aggregations` are each dataset's files of the study, which hold the paper's method."""
    rows = []
    for name, files in ensembles.items():
        scores = [score for path in files for score in read_json(path)]
        paper = (score for path in aggregations[name] for score in read_json(path))
        scores += [score | {"method": "paper"} for score in paper if score["m"] is None]
        errors = pd.DataFrame(scores).groupby(["replicate", "method"])["rmse"].first().unstack()
        rows += [{"dataset": name} | row for row in summarize(errors.loc[range(replicates)])]
    table = pd.DataFrame(rows)
    write_csv(table, csv)
    with mpl.rc_context(STYLE):
        save_figure(draw_comparison(table), figure)


def summarize(errors: pd.DataFrame) -> list[dict]:
    """One row for each method, from a test RMSE for each replicate (row) and method (column)."""
    rows = []
    for method in filter(errors.__contains__, LABELS):
        own = errors[method]
        row = {"method": method, "rmse_mean": own.mean(), "rmse_sd": own.std()}
        row["replicates"] = len(own)
        for name, estimate in {
            "difference": estimates.mean(own - errors["hybrid"]),
            "percent": estimates.percent_above(own / errors["hybrid"]),
        }.items():
            row |= zip((name, f"{name}_low", f"{name}_high"), estimate, strict=True)
        rows.append(row)
    return rows


def draw_comparison(table: pd.DataFrame) -> Figure:
    datasets = table[table["method"] != "hybrid"].groupby("dataset", sort=False)
    columns = min(3, len(datasets))
    rows = math.ceil(len(datasets) / columns)
    figure = Figure(figsize=(max(5.0, 1.5 + 1.9 * columns), 0.5 + 1.6 * rows), layout="constrained")
    panels = figure.subplots(rows, columns, sharey=True, squeeze=False).ravel()
    for axes, (name, scores) in zip(panels, datasets, strict=False):
        _draw_panel(axes, scores)
        axes.set_title(str(name), loc="left", fontweight="bold")
    for axes in panels[len(datasets) :]:
        axes.remove()
    panels[0].set_yticks(range(1, len(LABELS)), list(LABELS.values())[1:])
    panels[0].set_ylim(len(LABELS) - 0.4, 0.4)
    label = "Test RMSE above the hybrid's (%), with 95% intervals; grey where they hold zero"
    figure.supxlabel(label, fontsize="small")
    return figure


def _draw_panel(axes: Axes, scores: pd.DataFrame) -> None:
    axes.axvline(0, color="0.15", linewidth=0.7)
    axes.grid(axis="x", color="0.9")
    for row in scores.itertuples():
        colour, marker = (
            WORSE if row.percent_low > 0 else BETTER if row.percent_high < 0 else UNDECIDED
        )
        level = list(LABELS).index(row.method)
        axes.hlines(level, row.percent_low, row.percent_high, color=colour)
        axes.plot(row.percent, level, color=colour, marker=marker, markersize=3.5)
