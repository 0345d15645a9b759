"""The rule `write_sweep`: each method's test error against the value that a sweep varies."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import matplotlib as mpl
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from kcagg.study.reports.estimates import reach
from kcagg.study.reports.scores import read_scores, summarise, write_csv
from kcagg.study.reports.style import (
    STYLE,
    line_styles,
    make_panels,
    save_figure,
    use_log_scale_if_wide,
)

COLUMNS = ["dataset", "method", "value", "rmse_mean", "rmse_sd", "replicates"]
AXES = {"n": "Rows", "noise": "Noise", "machines": "Machines"}
MOST_TICKS = 7


def write_sweep(
    files: Sequence[str],
    sources: Sequence[Mapping[str, Any]],
    vary: str,
    csv: str,
    figure: Sequence[str],
) -> None:
    """Write the tidy table and the figure."""
    table = summarise(read_scores(files, sources), COLUMNS[:3])
    write_csv(table[COLUMNS], csv)
    with mpl.rc_context(STYLE):
        save_figure(curves(table, AXES[vary]), figure)


def curves(table: pd.DataFrame, label: str) -> Figure:
    """Draw one panel for each dataset, with a line and a 95% band for each method."""
    methods = table.sort_values("kind", kind="stable").drop_duplicates("method")
    styles: dict[str, dict[str, Any]] = {
        row.method: style | {"linewidth": 1, "linestyle": ":" if row.kind == "best" else "-"}
        for row, style in zip(methods.itertuples(), line_styles(len(methods)), strict=True)
    }
    columns = min(6, max(1, 115 // (7 + methods["method"].str.len().max())))
    datasets = table.groupby("dataset", sort=False)
    height = 3.6 if len(datasets) == 1 or len(methods) > 12 else 2.6
    figure, panels = make_panels(
        len(datasets), height, 0.5 + 0.18 * math.ceil(len(styles) / columns)
    )
    for axes, (name, rows) in zip(panels, datasets, strict=True):
        for method, own in rows.groupby("method", sort=False):
            x, y, half = own["value"], own["rmse_mean"], reach(own["rmse_sd"], own["replicates"])
            colour, alpha = styles[method]["color"], min(0.15, 1.2 / len(styles))
            axes.fill_between(x, y - half, y + half, linewidth=0, color=colour, alpha=alpha)
            axes.plot(x, y, **styles[method])
        use_log_scale_if_wide(axes, "x", rows["value"].min(), rows["value"].max())
        if rows["value"].nunique() <= MOST_TICKS:
            axes.set_xticks(rows["value"].unique())
        axes.grid()
        axes.set(title=name, xlabel=label)
    panels[0].set_ylabel("Mean test RMSE, with 95% bands")
    lines = [Line2D([], [], **style) for style in styles.values()]
    figure.legend(lines, list(styles), loc="outside upper center", ncols=columns, fontsize=7.5)
    return figure
