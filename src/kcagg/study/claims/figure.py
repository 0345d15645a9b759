"""The observed distortion and gap against m, beside their bounds."""

import numpy as np
import pandas as pd
import seaborn as sns
from matplotlib.figure import Figure

from kcagg.study.claims.rules import RISK
from kcagg.study.style import use_log_scale

PANELS = {
    "distortion": ("Proposition 1", "A query's largest distortion"),
    "gap": ("Theorem 1", "|full − projected| / sd(y)"),
}
MARKERS = "osD^vP<>X"


def draw_bounds(bounds: pd.DataFrame) -> Figure:
    """One colour and marker for each dataset: solid what is observed, dotted what is promised."""
    figure = Figure(figsize=(7.2, 4.4), layout="constrained")
    if bounds.empty:
        figure.text(0.5, 0.5, "No projection size is configured.", ha="center")
        return figure
    medians = bounds.groupby(["dataset", "m"], sort=False).median().replace(np.inf, np.nan)
    datasets = medians.groupby("dataset", sort=False)
    colours = sns.color_palette("colorblind", len(datasets))
    for axes, (column, (title, label)) in zip(figure.subplots(1, 2), PANELS.items(), strict=True):
        lines = []
        for i, (_, rows) in enumerate(datasets):
            rows = rows.droplevel("dataset").sort_index()
            style = {"color": colours[i], "marker": MARKERS[i % len(MARKERS)], "markersize": 3}
            lines += axes.plot(rows[column], linewidth=0.9, **style)
            axes.plot(rows[f"{column}_bound"], ":", markerfacecolor="white", **style)
        use_log_scale(axes, "xy")
        axes.set(xlabel="m", ylabel=label)
        axes.set_title(title, loc="left", fontweight="bold")
        axes.grid(color="0.9")
    title = f"Solid: the observed {1 - RISK:.0%} quantile. Dotted: its bound, where there is one."
    names = list(medians.index.unique("dataset"))
    figure.legend(lines, names, loc="outside upper center", ncols=5, frameon=False, title=title)
    return figure
