"""The rule `draw_boxplots`: each method's test error, or its running time, over replicates."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import matplotlib as mpl
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from kcagg.study.reports.scores import read_scores
from kcagg.study.reports.style import STYLE, WIDTH, save_figure, use_log_scale_if_wide

# These are Okabe and Ito's colours, in four lightnesses that stay apart in grey.
KINDS = {
    "best": ("Best machine of a family", "#F0E442"),
    "worst": ("Worst machine of a family", "#FFFFFF"),
    "aggregation": ("Aggregation, projected to m", "#56B4E9"),
    "full": ("Aggregation, full", "#D55E00"),
}
MOST_BOXES = 50  # With more than these, the figure grows wider than a page.


def draw_boxplots(
    files: Sequence[str], sources: Sequence[Mapping[str, Any]], time: bool, figure: Sequence[str]
) -> None:
    """Save a table's figure of errors, or of running times, under each given path."""
    scores = read_scores(files, sources)
    with mpl.rc_context(STYLE):
        if time:
            scores = scores[scores["kind"] == "aggregation"].eval("milliseconds = 1000 * seconds")
            save_figure(boxplots(scores, "milliseconds", "CPU time (ms)"), figure)
        else:
            save_figure(boxplots(scores[scores["kind"] != "chosen"], "rmse", "Test RMSE"), figure)


def boxplots(scores: pd.DataFrame, column: str, label: str) -> Figure:
    """Draw one panel for each dataset, with one box for each method."""
    is_method = scores["kind"] == "aggregation"
    several = scores["name"][is_method].nunique() > 1
    sizes = scores["m"].map(lambda m: "full" if math.isnan(m) else f"{m:.0f}")
    scores = scores.assign(
        kind=scores["kind"].mask(is_method & scores["m"].isna(), "full"),
        tick=scores["name"].mask(is_method, scores["method"] if several else sizes),
    )
    datasets = scores.groupby("dataset", sort=False)
    boxes, letters = datasets["method"].nunique().max(), scores["tick"].str.len().max()
    upright = boxes > 30 or boxes * letters > (110 if several else 150)
    height = 1.9 + 0.055 * letters * upright
    size = WIDTH * max(1, boxes / MOST_BOXES), 0.6 + height * len(datasets)
    figure = Figure(figsize=size, layout="constrained")
    panels = figure.subplots(len(datasets), squeeze=False)[:, 0]
    for axes, (name, rows) in zip(panels, datasets, strict=True):
        _draw_panel(axes, rows, column, upright)
        axes.set(title=name, ylabel=label)
    handles = [
        Patch(facecolor=colour, edgecolor="0.15", label=text)
        for kind, (text, colour) in KINDS.items()
        if kind in set(scores["kind"])
    ]
    figure.legend(handles=handles, loc="outside upper center", ncols=2)
    return figure


def _draw_panel(axes: Axes, rows: pd.DataFrame, column: str, upright: bool) -> None:
    methods = rows.drop_duplicates("method")
    line = {"color": "0.15", "linewidth": 0.7}
    drawn = axes.boxplot(
        [values.to_numpy() for _, values in rows.groupby("method", sort=False)[column]],
        positions=range(len(methods)),
        widths=0.7,
        patch_artist=True,
        manage_ticks=False,
        boxprops={"edgecolor": "0.15", "linewidth": 0.7},
        flierprops={"markersize": 1.8, "markeredgewidth": 0.6},
        medianprops=line,
        whiskerprops=line,
        capprops=line,
    )
    for box, kind in zip(drawn["boxes"], methods["kind"], strict=True):
        box.set_facecolor(KINDS[kind][1])
    use_log_scale_if_wide(axes, "y", rows[column].min(), rows[column].max())
    axes.grid(axis="y")
    # A family's name stands once, between its best and its worst.
    ticks = {
        position + 0.5 * (row.kind == "best"): row.tick
        for position, row in enumerate(methods.itertuples())
        if row.kind != "worst"
    }
    axes.set_xticks(list(ticks), list(ticks.values()), fontsize=7, rotation=90 * upright)
    axes.set_xlim(-0.7, len(methods) - 0.3)
