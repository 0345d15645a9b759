"""Boxplots over replicates of each method's test error and running time."""

from collections.abc import Mapping, Sequence

import matplotlib as mpl
import pandas as pd
import seaborn as sns
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from matplotlib.ticker import LogLocator

from kcagg.study.methods import BEST_CHOSEN, FULL, WORST, is_aggregation, projection_size
from kcagg.study.scores import read_scores
from kcagg.study.style import STYLE, save_figure, use_log_scale

# Okabe and Ito's colours, in four lightnesses that stay apart in grey.
BEST, POOREST = "Best machine of a family", "Worst machine of a family"
PROJECTED, UNPROJECTED = "Aggregation, projected to m", "Aggregation, full"
COLOURS = {BEST: "#F0E442", POOREST: "#FFFFFF", PROJECTED: "#56B4E9", UNPROJECTED: "#D55E00"}
LOG_RATIO = 5  # a panel that spans more than this gets a logarithmic axis


def draw_figures(scores: Mapping[str, str], rmse: Sequence[str], time: Sequence[str]) -> None:
    """Save a table's figure of errors, and its figure of running times, under each given path."""
    table = read_scores(scores)
    aggregations = table[table["method"].map(is_aggregation)]
    milliseconds = aggregations.assign(milliseconds=1000 * aggregations["seconds"])
    with mpl.rc_context(STYLE):
        save_figure(boxplots(table[table["method"] != BEST_CHOSEN], "rmse", "Test RMSE"), rmse)
        save_figure(boxplots(milliseconds, "milliseconds", "CPU time (ms)"), time)


def boxplots(scores: pd.DataFrame, column: str, label: str) -> Figure:
    """Draw one panel for each dataset, with one box for each method."""
    scores = scores.assign(kind=scores["method"].map(_kind))
    datasets = scores.groupby("dataset", sort=False)
    figure = Figure(figsize=(7.2, 0.6 + 1.9 * len(datasets)), layout="constrained")
    panels = figure.subplots(len(datasets), squeeze=False)[:, 0]
    for axes, (name, rows) in zip(panels, datasets, strict=True):
        _draw_panel(axes, rows, column)
        axes.set_title(str(name), loc="left", fontweight="bold")
        axes.set(xlabel=None, ylabel=label)
    handles = [
        Patch(facecolor=colour, edgecolor="0.15", label=kind)
        for kind, colour in COLOURS.items()
        if kind in set(scores["kind"])
    ]
    figure.legend(handles=handles, loc="outside upper center", ncols=2, frameon=False)
    return figure


def _draw_panel(axes: Axes, rows: pd.DataFrame, column: str) -> None:
    methods = list(rows["method"].unique())
    sns.boxplot(
        rows,
        x="method",
        y=column,
        hue="kind",
        order=methods,
        palette=COLOURS,
        saturation=1,
        dodge=False,
        width=0.7,
        linecolor="0.15",
        linewidth=0.7,
        fliersize=1.8,
        legend=False,
        ax=axes,
    )
    low, high = rows[column].min(), rows[column].max()
    if low > 0 and high > LOG_RATIO * low:
        use_log_scale(axes, "y")
        axes.yaxis.set_major_locator(LogLocator(subs=(1, 2, 5) if high < 200 * low else (1,)))
    axes.grid(axis="y", color="0.9")
    # A family's name stands once, between its best and its worst.
    ticks = {
        position + (0 if is_aggregation(method) else 0.5): _tick(method)
        for position, method in enumerate(methods)
        if not method.endswith(WORST)
    }
    crowded = len(methods) > 30 or any(len(text) * len(methods) > 150 for text in ticks.values())
    axes.set_xticks(list(ticks), list(ticks.values()), fontsize=7, rotation=90 if crowded else 0)


def _kind(method: str) -> str:
    if is_aggregation(method):
        return UNPROJECTED if method == FULL else PROJECTED
    return POOREST if method.endswith(WORST) else BEST


def _tick(method: str) -> str:
    return str(projection_size(method) or "full") if is_aggregation(method) else method
