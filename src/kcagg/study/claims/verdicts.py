"""Each claim's estimate and verdict, for one dataset. `criteria.py` states the rules."""

import math
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd

from kcagg.study.claims import criteria
from kcagg.study.claims.criteria import FULL
from kcagg.study.names import BEST_CHOSEN
from kcagg.study.reports.estimates import Estimate, bootstrap, geometric_mean, mean, percent_above

CELL = "cell_"


class Finding(NamedTuple):
    claim: str
    paper: float
    estimate: Estimate
    verdict: str


def judge(scores: pd.DataFrame, bounds: pd.DataFrame, paper: pd.DataFrame) -> Iterator[Finding]:
    """``paper`` has the paper's figures by method, and no rows if the dataset is not its own."""
    rmse, seconds = (
        scores.pivot(index="replicate", columns="method", values=column)[scores["method"].unique()]
        for column in ("rmse", "seconds")
    )
    published = paper["paper_rmse"].reindex(rmse.columns)
    families = list(scores.loc[scores["kind"] == "best", "method"].unique())
    sizes = scores.dropna(subset="m").set_index("method")["m"].to_dict()
    yield from _against_machines(rmse, published, families)
    yield from _projection(rmse, seconds, published, sizes)
    if len(bounds):
        yield from _theory(bounds)
    if len(paper):
        yield from _cells(rmse, paper)


def _against_machines(
    rmse: pd.DataFrame, published: pd.Series, families: list[str]
) -> Iterator[Finding]:
    oracle = rmse[families].mean().idxmin()
    in_paper = 100 * (published[FULL] / published[families].min() - 1)
    yield _matches("aggregate_vs_oracle", in_paper, rmse[FULL] / rmse[oracle])
    yield _matches("aggregate_vs_chosen", math.nan, rmse[FULL] / rmse[BEST_CHOSEN])


def _projection(
    rmse: pd.DataFrame, seconds: pd.DataFrame, published: pd.Series, sizes: dict[str, float]
) -> Iterator[Finding]:
    groups = {
        "large": [name for name, m in sizes.items() if m >= criteria.LARGE],
        "small": [name for name, m in sizes.items() if m <= criteria.SMALL],
    } | {name: [name] for name in sizes}
    for group, names in groups.items():
        if names:
            in_paper = 100 * (published[names].mean(skipna=False) / published[FULL] - 1)
            yield _matches(f"projection_{group}", in_paper, rmse[names].mean(axis=1) / rmse[FULL])
            speedup = geometric_mean(seconds[FULL] / seconds[names].mean(axis=1))
            verdict = _at_most(speedup, criteria.SPEEDUP, below="fails", above="holds")
            yield Finding(f"speedup_{group}", criteria.SPEEDUP, speedup, verdict)


def _theory(bounds: pd.DataFrame) -> Iterator[Finding]:
    promised = bounds[np.isfinite(bounds["distortion_bound"])]
    beyond = mean(100 * promised.groupby("replicate")["beyond_bound"].mean())
    verdict = _at_most(beyond, 100 * criteria.RISK) if len(promised) else "vacuous"
    yield Finding("proposition1", 100 * criteria.RISK, beyond, verdict)

    worst = bounds.assign(gap=bounds["gap"] / bounds["gap_bound"]).groupby("replicate").max()
    machines = worst["machines"].max()
    for claim, column, limit, above in [
        ("theorem1_gap", "gap", 1, "fails"),
        ("theorem1_dimension", "demanded", machines, "vacuous"),
        ("theorem1_constant", "constant", 12, "fails"),
        ("theorem1_diameter", "diameter", 1, "fails"),
        ("theorem1_corrected", "corrected", machines, "vacuous"),
    ]:
        estimate = geometric_mean(worst[column])
        yield Finding(claim, limit, estimate, _at_most(estimate, limit, above=above))


def _cells(rmse: pd.DataFrame, paper: pd.DataFrame) -> Iterator[Finding]:
    statistics: list[tuple[str, Callable[..., np.ndarray], str]] = [
        ("spread_comb_full", lambda values, axis: values.std(axis, ddof=1), "paper_sd"),
        ("median_comb_full", np.median, "paper_rmse"),
    ]
    for claim, statistic, column in statistics:
        estimate, theirs = bootstrap(rmse[FULL], statistic), paper.loc[FULL, column]
        yield Finding(claim, theirs, estimate, _compare(estimate.low, estimate.high, theirs))
    for method in rmse.columns.intersection(paper.index, sort=False):
        theirs, spread = paper.loc[method]
        ours = mean(rmse[method])
        error = math.hypot(rmse[method].sem(), spread / math.sqrt(criteria.PAPER_REPLICATES))
        low, high = ours.value - criteria.ERRORS * error, ours.value + criteria.ERRORS * error
        yield Finding(CELL + method, theirs, ours, _compare(low, high, theirs))


def _matches(claim: str, in_paper: float, ratios: pd.Series) -> Finding:
    excess = percent_above(ratios)
    return Finding(claim, in_paper, excess, _at_most(excess, criteria.MARGIN))


def _at_most(estimate: Estimate, limit: float, below: str = "holds", above: str = "fails") -> str:
    return below if estimate.high <= limit else above if estimate.low > limit else "inconclusive"


def _compare(low: float, high: float, theirs: float) -> str:
    if low <= theirs <= high:
        return "agrees"
    return "higher" if low > theirs else "lower" if high < theirs else "inconclusive"
