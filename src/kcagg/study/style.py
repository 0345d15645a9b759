"""How the study's figures look, and how they are saved."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import seaborn as sns
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import NullFormatter, StrMethodFormatter

from kcagg.study.store import writing

STYLE: dict[Any, Any] = {
    **sns.axes_style("ticks"),
    **sns.plotting_context("paper"),
    "font.family": "DejaVu Sans",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "text.parse_math": False,  # a dollar sign in a user's name is a dollar sign
    "pdf.fonttype": 42,
}


def use_log_scale(axes: Axes, which: str) -> None:
    """Make "x", "y" or "xy" logarithmic, with plain labels, since `STYLE` parses no formulas."""
    for letter in which:
        axes.set(**{f"{letter}scale": "log"})
        axis = getattr(axes, f"{letter}axis")
        axis.set_major_formatter(StrMethodFormatter("{x:,.10g}"))
        axis.set_minor_formatter(NullFormatter())


def save_figure(figure: Figure, paths: Sequence[str]) -> None:
    """Save in each path's format, with no date inside, so that equal figures are equal files."""
    for path in paths:
        suffix = Path(path).suffix[1:]
        undated = {"CreationDate": None} if suffix == "pdf" else None
        with writing(path) as file:
            figure.savefig(file, format=suffix, dpi=170, metadata=undated)
