"""A table laid out for reading, in Markdown, LaTeX and HTML.

The paper's method alone has its layout: a block of rows for each dataset, and a column for each
family and each m. More than nine sizes fold onto two lines, the large ones above. With other
methods each has a row, and each dataset a column, so that any number of them fits on a page.
"""

import html
import math
import re
from collections import Counter
from collections.abc import Callable
from typing import NamedTuple

import pandas as pd

from kcagg.study.names import PAPER_METHOD, slug
from kcagg.study.reports.markup import latex_text, markdown_text

ONE_LINE = 9
CAPTION = (
    "Mean test RMSE, with its standard deviation over replicates in brackets. Each family shows "
    "its best machine on each test set. {} The best machine and the best aggregation are bold."
)
FOLDED = (
    "Numbered columns are aggregations after projection to m dimensions; under a heading such as "
    "100 / 2, the upper pair is for m = 100 and the lower for m = 2."
)
NUMBERED = "A number after a method's name is the size m of its projection, and full is none."


class Cell(NamedTuple):
    text: str = ""
    bold: bool = False


class Grid(NamedTuple):
    """A header, and rows that each begin with a name. `breaks` are the rows that open a block."""

    header: list[str]
    rows: list[list[Cell]]
    breaks: list[int]
    caption: str
    method: tuple[str, int] | None = None  # The one method's name and its first column.


def lay_out(table: pd.DataFrame, caption: str | None = None) -> Grid:
    """Arrange what `summarise` returns."""
    cells = {str(name): _cells(rows) for name, rows in table.groupby("dataset", sort=False)}
    methods = table.drop_duplicates("method").set_index("method")
    families = list(methods.index[methods["kind"] == "best"])
    aggregations = methods[methods["kind"] == "aggregation"]
    order = aggregations["name"].factorize()[0]
    aggregations = aggregations.assign(order=order).sort_values(["order", "m"])
    blank, spreads = (Cell(), Cell()), range(2 if table["rmse_sd"].notna().any() else 1)
    if (aggregations["name"] != PAPER_METHOD).any():
        rows = [
            [Cell(method), *(own.get(method, blank)[i] for own in cells.values() for i in spreads)]
            for method in [*families, *aggregations.index]
        ]
        header = ["method", *(("" if i else name) for name in cells for i in spreads)]
        return Grid(header, rows, [len(families)], caption or CAPTION.format(NUMBERED))

    sizes = {name: "full" if math.isnan(m) else f"{m:.0f}" for name, m in aggregations["m"].items()}
    lines = _fold(list(sizes))
    headings = [" / ".join(sizes[m] for m in column if m) for column in zip(*lines, strict=True)]
    lines = [families + lines[0], *([""] * len(families) + line for line in lines[1:])]
    rows = [
        [Cell("" if number or i else name), *(own.get(method, blank)[i] for method in line)]
        for name, own in cells.items()
        for number, line in enumerate(lines)
        for i in spreads
    ]
    breaks = list(range(0, len(rows), len(rows) // len(cells)))[1:]
    method = aggregations["name"].iloc[0], 1 + len(families)
    header = ["dataset", *families, *headings]
    return Grid(header, rows, breaks, caption or CAPTION.format(FOLDED), method)


def _fold(aggregations: list[str]) -> list[list[str]]:
    if len(aggregations) <= ONE_LINE:
        return [aggregations]
    *projected, full = aggregations
    small = math.ceil(len(aggregations) / 2) - 1
    upper, lower = projected[small:], [*projected[:small], full]
    return [upper + [""] * (len(lower) - len(upper)), lower]


def _cells(rows: pd.DataFrame) -> dict[str, tuple[Cell, Cell]]:
    """Write the mean and the standard deviation of each of one dataset's methods."""
    best = set(rows.groupby("kind")["rmse_mean"].idxmin())
    smallest = rows["rmse_mean"][rows["rmse_mean"] > 0].min()
    style = ".3f" if 0.1 <= smallest < 1e6 else "#.4g"
    return {
        row.method: (
            Cell(f"{row.rmse_mean:{style}}", row.Index in best),
            Cell("" if math.isnan(row.rmse_sd) else f"({row.rmse_sd:{style}})"),
        )
        for row in rows.itertuples()
    }


def _frame(grid: Grid, escape: Callable[[str], str], bold: str) -> pd.DataFrame:
    def write(text: str, is_bold: bool = False) -> str:
        return (bold if is_bold else "%s") % escape(" ".join(text.split()))

    rows = [[write(*cell) for cell in row] for row in grid.rows]
    return pd.DataFrame(rows, columns=[write(text) for text in grid.header])


def to_markdown(grid: Grid) -> str:
    frame = _frame(grid, markdown_text, "**%s**")
    lines = [f"| {' | '.join(row)} |" for row in [frame.columns, *frame.to_numpy()]]
    lines.insert(1, "|:--" + "|--:" * (len(grid.header) - 1) + "|")
    return "\n".join([*lines, "", markdown_text(grid.caption), ""])


def to_html(grid: Grid) -> str:
    frame = _frame(grid, html.escape, "<b>%s</b>")
    styler = frame.set_axis(range(frame.shape[1]), axis=1).style.set_uuid("rmse")
    styler.format_index(lambda number: frame.columns[number], axis="columns").hide(axis="index")
    rules = ", ".join(f"td.row{number}" for number in [0, *grid.breaks])
    styles = {
        "": "font: 14px sans-serif; border-collapse: collapse; background: white",
        "caption": "caption-side: bottom; text-align: left; padding-top: 1em",
        "td, th": "padding: 2px 8px; text-align: right; white-space: nowrap",
        "td.col0, th.col0": "text-align: left",
        rules: "border-top: 1px solid",
    }
    styler.set_table_styles([{"selector": key, "props": css} for key, css in styles.items()])
    return styler.set_caption(html.escape(grid.caption)).to_html(doctype_html=True)


def to_latex(grid: Grid, name: str) -> str:
    """Return a float that needs booktabs, and shrinks to the line's width if graphicx is loaded."""
    # Unlike \textbf, this bold face is no wider than the regular one, so the digits stay aligned.
    frame = _frame(grid, latex_text, r"{\fontseries{b}\selectfont %s}")
    for j in range(1, len(grid.header)):
        frame.iloc[:, j] += _pad_decimals([row[j].text for row in grid.rows])
    lines = [" & ".join(row) + r" \\" for row in frame.to_numpy()]
    for number in reversed(grid.breaks):
        lines.insert(number, r"\addlinespace" if grid.method else r"\midrule")
    width, titles = len(grid.header), list(frame.columns)
    span = 2 if "" in titles else 1
    heads = [titles[0], *(rf"\multicolumn{{{span}}}{{c}}{{{title}}}" for title in titles[1::span])]
    above = []
    if grid.method:
        method, first = latex_text(grid.method[0]), grid.method[1]
        above = [
            "& " * first + rf"\multicolumn{{{width - first}}}{{c}}{{{method}, by $m$}} \\",
            rf"\cmidrule(l){{{first + 1}-{width}}}",
        ]
    return "\n".join(
        [
            r"% Needs \usepackage{booktabs}. With \usepackage{graphicx}, it fits the line's width.",
            r"\begin{table}",
            r"\centering\small\setlength{\tabcolsep}{3pt}\setlength{\belowcaptionskip}{6pt}",
            r"\providecommand{\resizebox}[3]{#3}",
            rf"\caption{{{latex_text(' '.join(grid.caption.split()))}}}",
            rf"\label{{tab:{slug(name)}}}",
            r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%",
            rf"\begin{{tabular}}{{l{'r' * (width - 1)}}}",
            r"\toprule",
            *above,
            " & ".join(heads) + r" \\",
            r"\midrule",
            *lines,
            r"\bottomrule",
            r"\end{tabular}}",
            r"\end{table}",
            "",
        ]
    )


def _pad_decimals(column: list[str]) -> list[str]:
    r"""Return the invisible ends that put a right-aligned column's decimal points in line.

    >>> _pad_decimals(["12.5", "(0.25)", ""])
    ['\\phantom{0)}', '', '']
    """
    tails = [re.sub(r"\d", "0", text.partition(".")[2]) for text in column]
    longest: Counter[str] = Counter()
    for tail in tails:
        longest |= Counter(tail)
    missing = (
        "".join(sorted((longest - Counter(tail)).elements(), reverse=True)) for tail in tails
    )
    return [
        rf"\phantom{{{end}}}" if end and text else ""
        for text, end in zip(column, missing, strict=True)
    ]
