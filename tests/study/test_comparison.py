"""The comparison with other ensembles."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.stats import ttest_rel

from kcagg.study.comparison.ensembles import GREEDY_ROUNDS, best_machine, greedy_selection
from kcagg.study.comparison.report import LABELS, summarize
from kcagg.study.comparison.scoring import predict_test_rows
from kcagg.study.datasets import Source, draw_replicates

MACHINES = {"knn": {"k": [1, 5]}, "ridge": {}}


def test_greedy_selection_equals_a_plain_loop():
    rng = np.random.default_rng(0)
    y = rng.normal(size=60)
    P, Q = y[:, None] + rng.normal(size=(60, 5)) * [1, 0.5, 1, 2, 9], rng.normal(size=(4, 5))

    def error(members):
        return np.mean((P[:, members].mean(axis=1) - y) ** 2)

    ensembles = [[]]
    for _ in range(GREEDY_ROUNDS):
        ensembles.append(min(([*ensembles[-1], j] for j in range(5)), key=error))
    assert greedy_selection(P, y, Q) == pytest.approx(Q[:, min(ensembles[1:], key=error)].mean(1))
    assert best_machine(P, y, Q) == pytest.approx(Q[:, 1])


def test_differences_have_the_paired_t_interval():
    errors = pd.DataFrame({"paper": [1.3, 2.2, 3.5, 1.9], "hybrid": [1.0, 2.0, 3.0, 2.0]})
    hybrid, paper = summarize(errors)
    expected = ttest_rel(errors["paper"], errors["hybrid"]).confidence_interval()
    assert (paper["difference_low"], paper["difference_high"]) == pytest.approx(expected)
    assert paper["percent"] == pytest.approx(100 * ((1.3 * 1.1 * 3.5 / 3 * 0.95) ** 0.25 - 1))
    assert (hybrid["difference"], hybrid["percent"]) == (0, 0)


@pytest.mark.parametrize("keys", [{}, {"group": "site"}, {"time": "a"}, {"predictions": True}])
def test_no_method_sees_the_test_responses(keys, tmp_path):
    a, b = np.random.default_rng(0).normal(size=(2, 150))
    table = pd.DataFrame({"a": a, "b": b, "site": np.arange(150) % 15, "y": a + b**2})
    table.to_csv(tmp_path / "own.csv", index=False)
    source = Source("own", 0, path=str(tmp_path / "own.csv"), target="y", **keys)
    (run,) = draw_replicates(source, [0])
    spoiled = run.target.copy()
    spoiled[run.test_rows] = 99
    predicted = predict_test_rows(source, run, MACHINES, None)
    again = predict_test_rows(source, replace(run, target=spoiled), MACHINES, None)
    assert len(predicted) == (5 if source.predictions else 6)
    np.testing.assert_equal(again, predicted)


def test_the_workflow_takes_the_papers_method_from_the_study(finished):
    settings = {"comparison": {"replicates": 1}, "tables": {"tiny": ["sim"]}}
    jobs = finished.run("results/comparison.csv", **settings)
    assert jobs == {"score_ensembles": 1, "write_comparison": 1}

    settings["comparison"]["replicates"] = 3  # one more than the study has
    jobs = finished.run("results/comparison.csv", "results/scores.csv", **settings)
    assert jobs["score_ensembles"] == 2
    table = pd.read_csv(finished.results / "comparison.csv").set_index("method")
    assert list(table.index) == list(LABELS)
    assert (table["replicates"] == 3).all()

    settings["comparison"]["replicates"] = 2
    assert finished.run("results/comparison.csv", **settings) == {"write_comparison": 1}
    table = pd.read_csv(finished.results / "comparison.csv").set_index("method")
    full = pd.read_csv(finished.results / "scores.csv").query("method == 'comb_full'")
    assert table.loc["paper", "rmse_mean"] == pytest.approx(full["rmse"].mean())
    assert (finished.results / "comparison.png").stat().st_size > 10_000
