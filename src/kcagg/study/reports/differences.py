"""The rules `draw_differences` and `write_comparison`: paired differences, with their intervals."""

from collections.abc import Mapping, Sequence
from typing import Any

import matplotlib as mpl
import pandas as pd
from matplotlib.figure import Figure

from kcagg.study.reports.paired import paired_differences
from kcagg.study.reports.scores import read_scores, write_csv
from kcagg.study.reports.style import STYLE, make_panels, save_figure

WORSE, BETTER, UNDECIDED = ("#D55E00", "o"), ("#0072B2", "s"), ("0.45", "D")
SPLIT = "_split"
LINEAR_PERCENT = 10  # Beyond this the axis is logarithmic, so one bad method hides no other.


def draw_differences(
    files: Sequence[str],
    sources: Sequence[Mapping[str, Any]],
    reference: str,
    figure: Sequence[str],
) -> None:
    """Save the figure of a table's differences from its reference."""
    table = paired_differences(read_scores(files, sources), lambda _: reference)
    with mpl.rc_context(STYLE):
        save_figure(differences(table, table["method"], f"that of {reference}"), figure)


def write_comparison(
    files: Sequence[str],
    sources: Sequence[Mapping[str, Any]],
    reference: str,
    csv: str,
    figure: Sequence[str],
) -> None:
    """Compare methods that ran under both protocols, so that each difference has one cause.

    A method is compared with the reference under the same protocol, and the reference under the
    paper's split with itself under cross-fitting.
    """
    scores = read_scores(files, sources)

    def reference_of(method: str) -> str:
        return reference + SPLIT * (method.endswith(SPLIT) and method != reference + SPLIT)

    table = paired_differences(scores.assign(method=scores["name"]), reference_of)
    write_csv(table.drop(columns="reference"), csv)
    labels = table["method"] + " vs " + table["reference"]
    with mpl.rc_context(STYLE):
        save_figure(differences(table, labels, "the second method's"), figure)


def differences(table: pd.DataFrame, labels: pd.Series, reference: str) -> Figure:
    """Draw one panel for each dataset, with one line for each of the rows' labels."""
    table = table.assign(label=labels)
    if (others := table["method"] != table["reference"]).any():
        table = table[others]
    table["level"], names = table["label"].factorize()
    datasets = table.groupby("dataset", sort=False)
    figure, panels = make_panels(len(datasets), 0.7 + 0.135 * len(names), 0.4, sharey=True)
    for axes, (name, rows) in zip(panels, datasets, strict=True):
        axes.axvline(0, color="0.15", linewidth=0.7)
        for row in rows.itertuples():
            colour, marker = (
                WORSE if row.percent_low > 0 else BETTER if row.percent_high < 0 else UNDECIDED
            )
            axes.hlines(row.level, row.percent_low, row.percent_high, color=colour, linewidth=1)
            axes.plot(row.percent, row.level, color=colour, marker=marker, markersize=3.5)
        if rows["percent"].abs().max() > 5 * LINEAR_PERCENT:
            axes.set_xscale("symlog", linthresh=LINEAR_PERCENT)
            axes.xaxis.set_major_formatter("{x:,.0f}")
        axes.grid()
        axes.set(title=name)
        axes.tick_params(labelsize=7)
    panels[0].set_yticks(range(len(names)), names)
    panels[0].set_ylim(len(names) - 0.4, -0.6)
    label = f"Test RMSE above {reference} (%), with 95% intervals; grey where they hold zero"
    figure.supxlabel(label, fontsize="medium")
    return figure
