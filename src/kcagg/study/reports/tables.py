"""The rule `write_table`: mean test errors, beside the paper's where the paper has the dataset."""

from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd

from kcagg.study.files import write_text
from kcagg.study.reports import layout
from kcagg.study.reports.paired import paired_differences, with_ranks
from kcagg.study.reports.scores import read_scores, summarise, write_csv

COLUMNS = ["dataset", "method", "rmse_mean", "rmse_sd", "replicates", "paper_rmse", "paper_sd"]


def beside_the_paper(
    table: pd.DataFrame, paper_tables: str, paper: Mapping[str, str | None]
) -> pd.DataFrame:
    """Add the published figures. `paper` maps datasets to their names in the paper."""
    published = pd.read_csv(paper_tables).set_index(["dataset", "method"])
    keys = pd.MultiIndex.from_arrays([[paper[d] or "" for d in table["dataset"]], table["method"]])
    return table.join(published.reindex(keys).reset_index(drop=True))


def write_table(
    files: Sequence[str],
    sources: Sequence[Mapping[str, Any]],
    paper_tables: str,
    paper: Mapping[str, str | None],
    name: str,
    caption: str | None,
    reference: str,
    outputs: Mapping[str, str],
) -> None:
    """Write the tidy ``csv``, the ``paired`` statistics, and the ``md``, ``tex`` and ``html``."""
    scores = read_scores(files, sources)
    table = summarise(scores, ["dataset", "method"])
    write_csv(beside_the_paper(table, paper_tables, paper)[COLUMNS], outputs["csv"])
    write_csv(with_ranks(paired_differences(scores, lambda _: reference)), outputs["paired"])
    grid = layout.lay_out(table, caption)
    write_text(outputs["md"], layout.to_markdown(grid))
    write_text(outputs["tex"], layout.to_latex(grid, name))
    write_text(outputs["html"], layout.to_html(grid))
