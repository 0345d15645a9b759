"""Verdicts follow their stated rules, on scores whose answers are known."""

import formula
import numpy as np
import pandas as pd
import pytest
from scipy import stats

from kcagg.core.projection import gaussian_projection
from kcagg.study.claims.bounds import compare_with_bounds
from kcagg.study.claims.verdicts import judge
from kcagg.study.reports.estimates import percent_above

LEVELS = {"knn": 2.0, "rf": 1.0, "best_chosen": 1.2, "comb2": 1.5, "comb100": 1.1, "comb_full": 1.1}
SECONDS = {"comb2": 0.1, "comb100": 0.5}
PAPER = pd.DataFrame(
    {"paper_rmse": [3.0, 1.0, 0.9], "paper_sd": 0.1}, index=["knn", "rf", "comb_full"]
)


def findings(replicates=30, paper=PAPER, bounds=None):
    rng = np.random.default_rng(0)
    rows = [
        (replicate, method, level * hardness * rng.normal(1, 0.01), SECONDS.get(method, 1.0))
        for replicate, hardness in enumerate(rng.normal(1, 0.1, replicates))
        for method, level in LEVELS.items()
    ]
    scores = pd.DataFrame(rows, columns=["replicate", "method", "rmse", "seconds"])
    scores["kind"] = np.where(scores["method"].isin(["knn", "rf"]), "best", "other")
    scores["m"] = scores["method"].map({"comb2": 2, "comb100": 100})
    return {f.claim: f for f in judge(scores, pd.DataFrame(bounds), paper)}


def test_verdicts_on_known_scores():
    found = findings()
    expected = {
        "aggregate_vs_oracle": "fails",
        "aggregate_vs_chosen": "holds",
        "projection_large": "holds",
        "projection_small": "fails",
        "speedup_large": "fails",
        "speedup_small": "holds",
        "cell_knn": "lower",
        "cell_rf": "agrees",
        "cell_comb_full": "higher",
        "spread_comb_full": "agrees",
    }
    assert {claim: found[claim].verdict for claim in expected} == expected
    assert found["aggregate_vs_oracle"].estimate.value == pytest.approx(10, abs=1)
    assert found["aggregate_vs_oracle"].paper == pytest.approx(-10)


def test_one_replicate_decides_nothing():
    assert {finding.verdict for finding in findings(replicates=1).values()} == {"inconclusive"}


def test_a_dataset_that_is_not_the_papers_gets_none_of_its_figures():
    found = findings(paper=PAPER[:0])
    assert not [claim for claim in found if claim.startswith("cell_")]
    assert np.isnan(found["aggregate_vs_oracle"].paper)


def test_the_interval_is_that_of_a_paired_t_test():
    first, second = np.random.default_rng(0).lognormal(size=(2, 12))
    expected = stats.ttest_rel(np.log(first), np.log(second)).confidence_interval()
    assert percent_above(first / second)[1:] == pytest.approx(100 * np.expm1(expected))


def test_distortions_against_a_plain_loop():
    rows, y = formula.machines(80, 300)
    small, large = compare_with_bounds(rows[:60], y[:60], rows[60:], None, 0, {2: 5, 250: 6})
    G = gaussian_projection(300, 250, 6)
    worst = [
        max(abs(np.sum(((q - p) @ G) ** 2) / np.sum((q - p) ** 2) - 1) for p in rows[:60])
        for q in rows[60:]
    ]
    assert large["distortion"] == pytest.approx(np.quantile(worst, 0.95))
    assert large["distortion"] < large["distortion_bound"] < small["distortion_bound"] == np.inf
    assert large["gap"] < small["gap"]

    bounds = [{"replicate": r} | record for r in (0, 1) for record in (small, large)]
    found = findings(bounds=bounds)
    assert found["proposition1"].verdict == "holds"
    assert found["theorem1_diameter"].verdict == "fails"
    assert findings(bounds=bounds[::2])["proposition1"].verdict == "vacuous"
