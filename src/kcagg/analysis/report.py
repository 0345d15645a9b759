"""An evaluation as one HTML page that needs no other file, no network and no script.

The template escapes every value. The figures hold no text of the user's, and the bars beside the
names of columns and machines are plain HTML.
"""

import base64
from importlib.resources import files
from io import BytesIO
from pathlib import Path

import numpy as np
import pandas as pd
from jinja2 import Environment, StrictUndefined
from matplotlib.figure import Figure

import kcagg
from kcagg.analysis.evaluation import Evaluation, figures
from kcagg.features.errors import blaming
from kcagg.writing.atomic import writing

_BLUE, _ORANGE, _GREY = "#0072B2", "#D55E00", "#555555"
_MOST_POINTS = 5000
_MOST_BARS = 25
_FEWEST_ROWS_FOR_QUARTERS = 40


def write_report(path: Path, evaluation: Evaluation, target: str) -> None:
    """Write the page, whole or not at all."""
    template = Environment(autoescape=True, undefined=StrictUndefined).from_string(
        files(__package__).joinpath("report.html").read_text(encoding="utf-8")
    )
    rows, importance, covered = evaluation.rows, evaluation.importance, evaluation.covered
    error = evaluation.errors.iloc[0]
    shown = rows.assign(covered=True if covered is None else covered)
    shown = shown.sample(min(len(rows), _MOST_POINTS), random_state=0)
    page = template.render(
        target=target,
        version=kcagg.__version__,
        rows=len(rows),
        source=evaluation.source,
        remark=evaluation.remark,
        errors=_bars(evaluation.errors, error),
        level=f"{100 * evaluation.coverage:g}%",
        covered=None if covered is None else covered.mean(),
        quarters=[] if covered is None else _quarters(rows, covered),
        importance=[] if importance is None else _bars(importance, error, "+"),
        machines=_bars(evaluation.machine_errors, error),
        machine_count=len(evaluation.machine_errors),
        points=len(shown),
        predicted=_scatter(shown, residuals=False),
        residuals=_scatter(shown, residuals=True),
    )
    with blaming(path), writing(path) as file:
        file.write(page.encode())


def _bars(values: pd.Series, error: float, sign: str = "") -> list[tuple[str, str, float]]:
    """Return each bar's name, its value as text, and its length as a percentage."""
    values = values.iloc[:_MOST_BARS]
    lengths = (100 * values.clip(lower=0) / values.max()).fillna(0).round(1)
    return list(zip(values.index, figures(values, sign, error), lengths, strict=True))


def _quarters(rows: pd.DataFrame, covered: pd.Series) -> list[tuple[float, str]]:
    """Return the coverage and the mean width in each quarter of the predictions."""
    if len(rows) < _FEWEST_ROWS_FOR_QUARTERS:
        return []
    quarter = pd.qcut(rows["prediction"].rank(method="first"), 4, labels=False)
    widths = (rows["upper"] - rows["lower"]).groupby(quarter).mean()
    return list(zip(covered.groupby(quarter).mean(), figures(widths), strict=True))


def _scatter(rows: pd.DataFrame, residuals: bool) -> str:
    """Return a figure as the text of a PNG data address."""
    figure = Figure(figsize=(4.6, 4.2), layout="constrained")
    ax = figure.subplots()
    observed, predicted = rows["observed"], rows["prediction"]
    x, y = (predicted, observed - predicted) if residuals else (observed, predicted)
    alpha = float(np.clip(20 / len(rows) ** 0.5, 0.3, 0.8))
    for chosen, color, marker, label in [
        (rows["covered"], _BLUE, "o", "inside its interval"),
        (~rows["covered"], _ORANGE, "D", "outside"),
    ]:
        ax.scatter(x[chosen], y[chosen], 14, color, marker=marker, alpha=alpha, lw=0, label=label)
    if residuals:
        ax.axhline(0, color=_GREY, linewidth=0.8)
        ax.set(xlabel="predicted", ylabel="observed − predicted")
    else:
        limits = min(ax.get_xlim()[0], ax.get_ylim()[0]), max(ax.get_xlim()[1], ax.get_ylim()[1])
        ax.plot(limits, limits, color=_GREY, linewidth=0.8)
        ax.set(xlabel="observed", ylabel="predicted", xlim=limits, ylim=limits)
    if "lower" in rows:
        figure.legend(loc="outside upper right", ncols=2, frameon=False)
    ax.locator_params(nbins=5)
    ax.spines[["top", "right"]].set_visible(False)
    file = BytesIO()
    figure.savefig(file, format="png", dpi=180, metadata={"Software": None})
    return "data:image/png;base64," + base64.b64encode(file.getvalue()).decode()
