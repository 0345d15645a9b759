"""The claims as a page to read."""

import math
from collections.abc import Iterable, Iterator, Sequence

import pandas as pd

from kcagg.study.claims.criteria import BOUND_REPLICATES, CELLS, CLAIMS, FULL
from kcagg.study.claims.verdicts import CELL
from kcagg.study.names import PAPER_METHOD
from kcagg.study.reports.estimates import CONFIDENCE
from kcagg.study.reports.markup import markdown_text

INTRODUCTION = (
    f"Intervals are {CONFIDENCE:.0%}, over replicates; comparisons are paired, and ratios are "
    "averaged geometrically. The replicates of a real table share its rows, so there an interval "
    "covers the choice of split but not the choice of sample. A verdict is inconclusive where "
    f"the interval lies on both sides. The two bounds are measured on the first {BOUND_REPLICATES} "
    "replicates."
)


def render_page(claims: pd.DataFrame, scores: pd.DataFrame) -> str:
    return "\n\n".join(_sections(claims, scores)) + "\n"


def _sections(claims: pd.DataFrame, scores: pd.DataFrame) -> Iterator[str]:
    yield from ("# The paper's claims", INTRODUCTION)
    for claim, (title, rule) in CLAIMS.items():
        rows = claims[claims["claim"] == claim]
        if len(rows):
            yield from (f"## {title}", rule)
            yield _table(
                ["Dataset", "Paper", "Measured", "Interval", "Verdict"],
                (
                    [r.dataset, _number(r.paper), _number(r.measured), _interval(r), r.verdict]
                    for r in rows.itertuples()
                ),
            )
    cells = claims[claims["claim"].str.startswith(CELL)]
    if len(cells):
        yield from ("## Each cell of Tables 1 and 2", CELLS)
        yield _table(
            ["Dataset", "Agree", "Ours is higher", "Ours is lower"],
            (
                [name, *(_methods(rows, verdict) for verdict in ("agrees", "higher", "lower"))]
                for name, rows in cells.groupby("dataset", sort=False)
            ),
        )
    shown = scores[(scores["kind"] == "best") | (scores["method"] == FULL)]
    medians = shown.pivot_table("rmse", "dataset", "method", aggfunc="median", sort=False)
    yield from ("## Median RMSE", "Where y is heavy-tailed, a few test sets decide the mean.")
    yield _table(
        ["Dataset", *medians], ([name, *map(_number, row)] for name, row in medians.iterrows())
    )


def _methods(cells: pd.DataFrame, verdict: str) -> str:
    names = cells.loc[cells["verdict"] == verdict, "claim"].str.removeprefix(CELL)
    families = [name for name in names if not name.startswith(PAPER_METHOD)]
    others = len(names) - len(families)
    return ", ".join(families + [f"{others} of the aggregations"] * bool(others))


def _table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join(f"| {' | '.join(map(markdown_text, line))} |" for line in lines)


def _interval(row: pd.Series) -> str:
    return "" if math.isnan(row.ci_low) else f"{_number(row.ci_low)} to {_number(row.ci_high)}"


def _number(value: float) -> str:
    if math.isnan(value):
        return ""
    return f"{value:,.0f}" if 1e3 <= abs(value) < 1e5 else f"{value:.3g}"
