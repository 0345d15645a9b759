"""The observed distortion and gap against m, beside their bounds."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from kcagg.study.claims.criteria import RISK
from kcagg.study.reports.style import WIDTH, line_styles, use_log_scale

PANELS = {
    "distortion": ("Proposition 1", "A query's largest distortion"),
    "gap": ("Theorem 1", "|full − projected| / sd(y)"),
}


def draw_bounds(bounds: pd.DataFrame) -> Figure:
    """One colour and marker for each dataset: solid what is observed, dotted what is promised."""
    figure = Figure(figsize=(WIDTH, 4.4), layout="constrained")
    if bounds.empty:
        figure.text(0.5, 0.5, "No projection size is configured.", ha="center")
        return figure
    medians = bounds.groupby(["dataset", "m"], sort=False).median().replace(np.inf, np.nan)
    datasets = medians.groupby("dataset", sort=False)
    for axes, (column, (title, label)) in zip(figure.subplots(1, 2), PANELS.items(), strict=True):
        lines = []
        for (_, rows), style in zip(datasets, line_styles(len(datasets)), strict=True):
            rows = rows.droplevel("dataset").sort_index()
            lines += axes.plot(rows[column], linewidth=0.9, **style)
            axes.plot(rows[f"{column}_bound"], ":", markerfacecolor="white", **style)
        use_log_scale(axes, "xy")
        axes.set(title=title, xlabel="m", ylabel=label)
        axes.grid()
    title = f"Solid: the observed {1 - RISK:.0%} quantile. Dotted: its bound, where there is one."
    names = list(medians.index.unique("dataset"))
    figure.legend(lines, names, loc="outside upper center", ncols=5, title=title)
    return figure
