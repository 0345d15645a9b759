"""A table of mean test errors, beside the paper's where the paper has the dataset."""

from collections.abc import Mapping

import pandas as pd

from kcagg.study.layout import RENDERERS, lay_out
from kcagg.study.methods import is_aggregation, is_family
from kcagg.study.paper import paper_tables
from kcagg.study.scores import read_scores, write_csv
from kcagg.study.store import write_text


def summarise(scores: pd.DataFrame, paper: Mapping[str, str | None]) -> pd.DataFrame:
    """Average over replicates. ``paper`` maps datasets to their names in the paper."""
    shown = scores[scores["method"].map(lambda name: is_family(name) or is_aggregation(name))]
    table = (
        shown.groupby(["dataset", "method"], sort=False)["rmse"]
        .agg(rmse_mean="mean", rmse_sd="std", replicates="size")
        .reset_index()
    )
    published = paper_tables().set_index(["dataset", "method"])
    keys = pd.MultiIndex.from_arrays([[paper[d] or "" for d in table["dataset"]], table["method"]])
    return table.join(published.reindex(keys).reset_index(drop=True))


def write_table(
    scores: Mapping[str, str], paper: Mapping[str, str | None], csv: str, **wide: str
) -> None:
    """Write the tidy CSV, and the wide layout to each path given as ``md``, ``tex`` or ``html``."""
    table = summarise(read_scores(scores), paper)
    write_csv(table, csv)
    grid = lay_out(table)
    for suffix, path in wide.items():
        write_text(path, RENDERERS[suffix](grid))
