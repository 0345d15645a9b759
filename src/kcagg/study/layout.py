"""The paper's wide layout of a table, in Markdown, LaTeX and HTML.

Machines come first, then the aggregations. More than nine aggregations fold onto two lines: the
large projections above, the small ones and the full aggregation below. Standard deviations stand
in brackets under the means, and the best of each block is bold.
"""

import html
import math
from collections.abc import Callable, Iterator
from typing import NamedTuple

import pandas as pd

from kcagg.study.markup import latex_text, markdown_text
from kcagg.study.methods import is_aggregation, projection_size

ONE_LINE = 9
CAPTION = (
    "Mean test RMSE, with its standard deviation over replicates in brackets. Each family shows "
    "its best machine on each test set. Numbered columns are aggregations after projection to m "
    "dimensions; under a heading such as 100 / 2, the upper pair is for m = 100 and the lower for "
    "m = 2. The best machine and the best aggregation are bold."
)


class Cell(NamedTuple):
    text: str = ""
    bold: bool = False


class Grid(NamedTuple):
    header: list[Cell]
    n_families: int
    datasets: list[list[list[Cell]]]  # each dataset's rows


def lay_out(table: pd.DataFrame) -> Grid:
    """Arrange the rows of a tidy table."""
    methods = list(table["method"].unique())
    families = [method for method in methods if not is_aggregation(method)]
    lines = _fold(sorted(filter(is_aggregation, methods), key=lambda a: projection_size(a) or 1e99))
    headings = [
        " / ".join(str(projection_size(method) or "full") for method in column if method)
        for column in zip(*lines, strict=True)
    ]
    lines = [families + lines[0], *([""] * len(families) + line for line in lines[1:])]
    datasets = [
        list(_rows(str(name), rows.set_index("method"), lines))
        for name, rows in table.groupby("dataset", sort=False)
    ]
    return Grid([Cell(text) for text in ("dataset", *families, *headings)], len(families), datasets)


def _fold(aggregations: list[str]) -> list[list[str]]:
    if len(aggregations) <= ONE_LINE:
        return [aggregations]
    *projected, full = aggregations
    small = math.ceil(len(aggregations) / 2) - 1
    upper, lower = projected[small:], [*projected[:small], full]
    return [upper + [""] * (len(lower) - len(upper)), lower]


def _rows(name: str, scores: pd.DataFrame, lines: list[list[str]]) -> Iterator[list[Cell]]:
    means, spreads = scores["rmse_mean"], scores["rmse_sd"].dropna()
    best = set(means.groupby(means.index.map(is_aggregation)).idxmin())
    smallest = means[means > 0].min()
    style = ".3f" if 0.1 <= smallest < 1e6 else "#.4g"
    for line in lines:
        cells = (Cell(f"{means[m]:{style}}", m in best) if m in means else Cell() for m in line)
        yield [Cell(name), *cells]
        name = ""
        if not spreads.empty:
            yield [Cell(), *(Cell(f"({spreads[m]:{style}})" if m in spreads else "") for m in line)]


def _cells(row: list[Cell], escape: Callable[[str], str], bold: str) -> list[str]:
    texts = (escape(" ".join(cell.text.split())) for cell in row)
    return [bold % text if cell.bold else text for cell, text in zip(row, texts, strict=True)]


def to_markdown(grid: Grid) -> str:
    rows = [grid.header, *(row for rows in grid.datasets for row in rows)]
    lines = [f"| {' | '.join(_cells(row, markdown_text, '**%s**'))} |" for row in rows]
    lines.insert(1, "|:--" + "|--:" * (len(grid.header) - 1) + "|")
    return "\n".join([*lines, "", CAPTION, ""])


def to_latex(grid: Grid) -> str:
    aggregations = len(grid.header) - 1 - grid.n_families
    lines = [
        f"% {CAPTION}",
        rf"\begin{{tabular}}{{l|{'r' * grid.n_families}|{'r' * aggregations}}}",
    ]
    for rows in [[grid.header], *grid.datasets]:
        lines.append(r"\hline")
        lines += [" & ".join(_cells(row, latex_text, r"\textbf{%s}")) + r" \\" for row in rows]
    return "\n".join([*lines, r"\hline", r"\end{tabular}", ""])


def to_html(grid: Grid) -> str:
    def section(rows: list[list[Cell]], outer: str, inner: str) -> str:
        lines = (
            "".join(f"<{inner}>{text}</{inner}>" for text in _cells(row, html.escape, "<b>%s</b>"))
            for row in rows
        )
        return f"<{outer}>\n" + "".join(f"<tr>{line}</tr>\n" for line in lines) + f"</{outer}>\n"

    return (
        '<!doctype html>\n<meta charset="utf-8">\n<title>Test RMSE</title>\n<style>\n'
        "body { font: 14px sans-serif; margin: 1.5em; background: white }\n"
        "table { border-collapse: collapse } thead, tbody { border-bottom: 1px solid }\n"
        "td, th { padding: 2px 8px; text-align: right; white-space: nowrap }\n"
        "tr > :first-child { text-align: left }\n"
        f"tr > :nth-child({grid.n_families + 2}) {{ border-left: 1px solid }}\n</style>\n<table>\n"
        + section([grid.header], "thead", "th")
        + "".join(section(rows, "tbody", "td") for rows in grid.datasets)
        + f"</table>\n<p>{CAPTION}</p>\n"
    )


RENDERERS = {"md": to_markdown, "tex": to_latex, "html": to_html}
