"""The rule `judge_claims`: the verdicts on every dataset, as a table, a page and a figure."""

from collections.abc import Mapping, Sequence
from typing import Any

import matplotlib as mpl
import pandas as pd

from kcagg.study.claims.figure import draw_bounds
from kcagg.study.claims.page import render_page
from kcagg.study.claims.verdicts import judge
from kcagg.study.files import read_records, write_text
from kcagg.study.reports.scores import read_scores, write_csv
from kcagg.study.reports.style import STYLE, save_figure

COLUMNS = ["claim", "dataset", "paper", "measured", "verdict", "ci_low", "ci_high"]


def judge_claims(
    files: Sequence[str],
    sources: Sequence[Mapping[str, Any]],
    bounds: Sequence[str],
    bound_counts: Sequence[tuple[str, int]],
    paper_tables: str,
    paper: Mapping[str, str | None],
    csv: str,
    md: str,
    figure: Sequence[str],
) -> None:
    """Judge the claims. `bound_counts` gives the dataset and the length of each file of bounds."""
    scores = read_scores(files, sources)
    records = [
        {"dataset": name} | record
        for path, (name, count) in zip(bounds, bound_counts, strict=True)
        for record in read_records(path, count)
    ]
    measured = pd.DataFrame(records) if records else pd.DataFrame(columns=["dataset"])
    published = pd.read_csv(paper_tables).set_index("method")
    rows = []
    for name, own in scores.groupby("dataset", sort=False):
        theirs = published[published["dataset"] == paper[name]].drop(columns="dataset")
        findings = judge(own, measured[measured["dataset"] == name], theirs)
        for claim, value, estimate, verdict in findings:
            rows.append([claim, name, value, estimate.value, verdict, estimate.low, estimate.high])
    claims = pd.DataFrame(rows, columns=COLUMNS)
    write_csv(claims, csv)
    write_text(md, render_page(claims, scores))
    with mpl.rc_context(STYLE):
        save_figure(draw_bounds(measured), figure)
