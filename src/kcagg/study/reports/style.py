"""How the study's figures look, and how they are saved."""

import math
from collections.abc import Sequence
from itertools import cycle, islice
from pathlib import Path
from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, NullFormatter, StrMethodFormatter

from kcagg.writing.atomic import writing

WIDTH = 7.2  # This is a page's width, in inches.
STYLE: dict[Any, Any] = {
    "font.family": "DejaVu Sans",
    "font.size": 8.5,
    "axes.titlesize": 9.5,
    "axes.titleweight": "bold",
    "axes.titlelocation": "left",
    "axes.axisbelow": True,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "grid.color": "0.9",
    "legend.frameon": False,
    "text.parse_math": False,  # A dollar sign in a user's name is a dollar sign.
    "pdf.fonttype": 42,
}
# These are Okabe and Ito's colours, which colour-blind readers can tell apart.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")
MARKERS = "osD^vP<>X"
LOG_RATIO = 5  # An axis that spans more than this is logarithmic.


def line_styles(count: int) -> list[dict[str, Any]]:
    """Return colours and markers, whose pairs repeat only after 63."""
    pairs = islice(zip(cycle(COLOURS), cycle(MARKERS)), count)
    return [{"color": colour, "marker": marker, "markersize": 3.5} for colour, marker in pairs]


def make_panels(
    count: int, height: float, extra: float, **options: Any
) -> tuple[Figure, list[Axes]]:
    """Return a figure of `count` panels, three to a row, with `extra` inches for a legend."""
    columns = 2 if count == 4 else min(3, count)
    rows = math.ceil(count / columns)
    figure = Figure(figsize=(WIDTH, extra + height * rows), layout="constrained")
    panels = list(figure.subplots(rows, columns, squeeze=False, **options).ravel())
    for axes in panels[count:]:
        axes.remove()
    return figure, panels[:count]


def use_log_scale(axes: Axes, which: str) -> None:
    """Make "x", "y" or "xy" logarithmic, with plain labels, since `STYLE` parses no formulas."""
    for letter in which:
        axes.set(**{f"{letter}scale": "log"})
        axis = getattr(axes, f"{letter}axis")
        axis.set_major_formatter(StrMethodFormatter("{x:,.10g}"))
        axis.set_minor_formatter(NullFormatter())


def use_log_scale_if_wide(axes: Axes, letter: str, low: float, high: float) -> None:
    if low > 0 and high > LOG_RATIO * low:
        use_log_scale(axes, letter)
        locator = LogLocator(subs=(1, 2, 5) if high < 200 * low else (1,))
        getattr(axes, f"{letter}axis").set_major_locator(locator)


def save_figure(figure: Figure, paths: Sequence[str]) -> None:
    """Save in each path's format, with no date inside, so that equal figures are equal files."""
    for path in paths:
        suffix = Path(path).suffix[1:]
        undated = {"CreationDate": None} if suffix == "pdf" else None
        with writing(path) as file:
            figure.savefig(file, format=suffix, dpi=170, metadata=undated)
        figure.set_layout_engine("none")  # The layout is the slow part, and is now settled.
