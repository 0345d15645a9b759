"""The jobs' score files, gathered into one table; and the rule `collect_scores`."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import groupby
from typing import Any, NamedTuple

import pandas as pd

from kcagg.study.files import read_records, write_text
from kcagg.study.names import BEST_CHOSEN, WORST, parse_block, row_name
from kcagg.study.reports.markup import spreadsheet_text

COLUMNS = ["dataset", "replicate", "method", "rmse", "bandwidth", "seconds"]


class Source(NamedTuple):
    """Whose scores a file holds: those of the method `name` at `m`, or else of the `families`."""

    dataset: str
    replicates: str
    name: str
    m: int | None
    families: Sequence[str]
    value: float | None


def read_scores(files: Sequence[str], sources: Sequence[Mapping[str, Any]]) -> pd.DataFrame:
    """Return `COLUMNS`, with each row's `kind`, its method's `name`, its `m` and a sweep's `value`.

    The kinds are best, worst and chosen for machines, and aggregation for the methods.
    """
    rows = []
    for path, fields in zip(files, sources, strict=True):
        source = Source(**fields)
        count = len(parse_block(source.replicates)) * (len(source.families) or 1)
        records = read_records(path, count)
        if source.families:
            records = list(_machine_rows(records, source.families))
        else:
            own = {"method": row_name(source.name, source.m), "name": source.name, "m": source.m}
            records = [record | own | {"kind": "aggregation"} for record in records]
        rows += [record | {"dataset": source.dataset, "value": source.value} for record in records]
    table = pd.DataFrame(rows, columns=[*COLUMNS, "kind", "name", "m", "value"])
    return table.astype({"replicate": int, "m": float})


def _machine_rows(
    records: list[dict[str, Any]], families: Sequence[str]
) -> Iterator[dict[str, Any]]:
    for _, group in groupby(records, key=lambda record: record["replicate"]):
        scores = list(group)
        for family, score in zip(families, scores, strict=True):
            yield score | {"method": family, "name": family, "kind": "best"}
            worst = {"method": family + WORST, "rmse": score["worst_rmse"]}
            yield score | worst | {"name": family, "kind": "worst"}
        chosen = min(scores, key=lambda score: score["chosen_aggregation_rmse"])
        total = {"rmse": chosen["chosen_rmse"], "seconds": sum(s["seconds"] for s in scores)}
        yield chosen | total | {"method": BEST_CHOSEN, "kind": "chosen"}


def collect_scores(files: Sequence[str], sources: Sequence[Mapping[str, Any]], csv: str) -> None:
    """Write the score of every dataset, replicate and method."""
    scores = read_scores(files, sources)
    scores["order"] = scores["dataset"].factorize()[0]
    write_csv(scores.sort_values(["order", "replicate"], kind="stable")[COLUMNS], csv)


def summarise(scores: pd.DataFrame, keys: list[str]) -> pd.DataFrame:
    """Average the errors of the methods, and of each family's best machine, over replicates."""
    groups = scores[scores["kind"].isin(["best", "aggregation"])].groupby(keys, sort=False)
    return groups.agg(
        rmse_mean=("rmse", "mean"),
        rmse_sd=("rmse", "std"),
        replicates=("rmse", "size"),
        **{column: (column, "first") for column in ("kind", "name", "m")},
    ).reset_index()


def write_csv(table: pd.DataFrame, path: str) -> None:
    """Write a table in which no name can become a spreadsheet's formula."""
    names = table.select_dtypes(["str", "object"])
    safe = table.assign(**{column: names[column].map(spreadsheet_text) for column in names})
    write_text(path, safe.to_csv(index=False, lineterminator="\n"))
