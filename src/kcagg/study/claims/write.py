"""Judge the claims on every dataset, and write them as a table, a page and a figure."""

from collections.abc import Mapping, Sequence

import matplotlib as mpl
import pandas as pd

from kcagg.study.claims.figure import draw_bounds
from kcagg.study.claims.page import render_page
from kcagg.study.claims.verdicts import judge
from kcagg.study.methods import aggregation_name
from kcagg.study.paper import paper_tables
from kcagg.study.scores import read_scores, write_csv
from kcagg.study.store import read_json, write_text
from kcagg.study.style import STYLE, save_figure

COLUMNS = ["claim", "dataset", "paper", "measured", "verdict", "ci_low", "ci_high"]


def write_claims(
    scores: Mapping[str, str],
    bounds: Mapping[str, Sequence[str]],
    paper: Mapping[str, str | None],
    csv: str,
    md: str,
    figure: Sequence[str],
) -> None:
    """Each argument maps a dataset to its files, or to its name in the paper."""
    table = read_scores(scores)
    measured = _read_bounds(bounds, table)
    published = paper_tables().set_index("method")
    rows = []
    for name, own in table.groupby("dataset", sort=False):
        theirs = published[published["dataset"] == paper[name]].drop(columns="dataset")
        for claim, value, estimate, verdict in judge(
            own, measured[measured.dataset == name], theirs
        ):
            rows.append([claim, name, value, estimate.value, verdict, estimate.low, estimate.high])
    claims = pd.DataFrame(rows, columns=COLUMNS)
    write_csv(claims, csv)
    write_text(md, render_page(claims, table))
    with mpl.rc_context(STYLE):
        save_figure(draw_bounds(measured), figure)


def _read_bounds(files: Mapping[str, Sequence[str]], scores: pd.DataFrame) -> pd.DataFrame:
    """A cached file may hold replicates and sizes that this run does not: leave those out."""
    wanted = set(zip(scores["dataset"], scores["replicate"], scores["method"], strict=True))
    records = {
        key: {"dataset": name} | record
        for name, paths in files.items()
        for path in paths
        for record in read_json(path)
        if (key := (name, record["replicate"], aggregation_name(record["m"]))) in wanted
    }
    return pd.DataFrame(records.values()) if records else pd.DataFrame(columns=["dataset"])
