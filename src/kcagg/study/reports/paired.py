"""Paired statistics: each method beside a reference, on the same replicates."""

from collections.abc import Callable

import pandas as pd

from kcagg.study.reports import estimates


def paired_differences(scores: pd.DataFrame, reference_of: Callable[[str], str]) -> pd.DataFrame:
    """Return each dataset's and method's error, and its difference from its reference's.

    The difference is given in the units of y and as a percentage, each with its interval.
    """
    rows = []
    for dataset, own in scores.groupby("dataset", sort=False):
        errors = own.pivot(index="replicate", columns="method", values="rmse")
        for method in own.loc[own["kind"].isin(["best", "aggregation"]), "method"].unique():
            ours, theirs = errors[method], errors[reference := reference_of(method)]
            row = {"dataset": dataset, "method": method, "reference": reference}
            row |= {"rmse_mean": ours.mean(), "rmse_sd": ours.std(), "replicates": len(ours)}
            for name, estimate in {
                "difference": estimates.mean(ours - theirs),
                "percent": estimates.percent_above((ours / theirs).mask(ours == theirs, 1.0)),
            }.items():
                row |= zip((name, f"{name}_low", f"{name}_high"), estimate, strict=True)
            rows.append(row)
    return pd.DataFrame(rows)


def with_ranks(table: pd.DataFrame) -> pd.DataFrame:
    """Add each method's rank by mean error within a dataset, and its mean rank over datasets.

    Ranks among different rivals cannot be averaged, so only the methods that every dataset has
    are ranked.
    """
    shared = table.groupby("method")["dataset"].transform("size") == table["dataset"].nunique()
    ranks = table["rmse_mean"].where(shared).groupby(table["dataset"]).rank()
    return table.assign(rank=ranks, mean_rank=ranks.groupby(table["method"]).transform("mean"))
