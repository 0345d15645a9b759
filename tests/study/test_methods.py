"""Methods, protocols, sweeps and the comparison, on the real workflow."""

import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import yaml
from sklearn.decomposition import TruncatedSVD
from sklearn.linear_model import Ridge
from sklearn.neighbors import KNeighborsRegressor

from kcagg import KernelAggregator
from kcagg.study import load_replicate

EXTENDING = Path(__file__).parents[2] / "docs/extending.md"
METHODS = {
    "pca": {"projection": "pca"},
    "svd": {"projection": "sklearn.decomposition.TruncatedSVD", "kernel": "triangular"},
    "crossed": {"protocol": "cross_fit", "dimensions": []},
    "stack": {"estimator": "sklearn.linear_model.Ridge", "params": {"alpha": 3}, "dimensions": []},
}


def error(model, one):
    predicted = model.fit(one.predictions, one.response).predict(one.test_predictions)
    return np.sqrt(np.mean((predicted - one.test_response) ** 2))


def test_each_method_is_its_estimator_on_the_same_replicate(finished):
    jobs = finished.run("results/scores.csv", methods=METHODS)
    assert "method=comb" not in finished.output
    assert (jobs["tune_bandwidth"], jobs["apply_estimator"], jobs["fit_knn"]) == (5, 1, 1)
    scores = finished.read("scores.csv").query("replicate == 1").set_index("method")["rmse"]
    one, crossed = (load_replicate(finished.results, "sim", 1, p) for p in ("split", "cross_fit"))
    expected = {
        "pca2": error(KernelAggregator(projection="pca", **one.params(2)), one),
        "pca_full": scores["comb_full"],
        "svd2": error(
            KernelAggregator("triangular", projection=TruncatedSVD(), **one.params(2)), one
        ),
        "crossed_full": error(KernelAggregator(**crossed.params()), crossed),
        "stack_full": error(Ridge(3), one),
    }
    assert scores[list(expected)].to_dict() == pytest.approx(expected)

    assert list(crossed.test_rows) == list(one.test_rows)
    assert sorted(crossed.aggregation_rows) == sorted([*one.machine_rows, *one.aggregation_rows])
    # A machine that had seen a row would be its own nearest neighbour.
    assert (crossed.predictions["knn_1"] != crossed.response).all()
    first = np.arange(64) < 13
    knn = KNeighborsRegressor(3).fit(crossed.inputs[~first], crossed.response[~first])
    np.testing.assert_allclose(
        crossed.predictions["knn_3"][first], knn.predict(crossed.inputs[first])
    )


def test_sweeps_reuse_what_exists_and_one_over_machines_refits_none(finished):
    sweeps = {
        "few": {"datasets": ["sim"], "vary": "machines", "values": [2, 5]},
        "growth": {"datasets": ["sim"], "vary": "n", "values": [80, 40]},
    }
    jobs = finished.run("results/few.csv", sweeps=sweeps)
    assert set(jobs) == {"project_predictions", "tune_bandwidth", "score_rmse", "write_sweep"}
    table = finished.read("tiny.csv").set_index("method")["rmse_mean"]
    few = finished.read("few.csv")
    assert list(few) == ["dataset", "method", "value", "rmse_mean", "rmse_sd", "replicates"]
    assert few[["method", "value"]].to_numpy().tolist() == [
        *(["comb_full", 2], ["comb2", 5], ["comb_full", 5])
    ]
    assert few["rmse_mean"][0] != few["rmse_mean"][2] == table["comb_full"]

    assert finished.run("results/growth.csv", sweeps=sweeps)["simulate_dataset"] == 1
    growth = finished.read("growth.csv").pivot(index="method", columns="value", values="rmse_mean")
    assert growth[80].to_dict() == table.to_dict()
    assert (growth[40] != growth[80]).all()


def test_the_less_common_keys_work_together(empty):
    table = pd.read_csv(empty.folder / "own.csv").assign(day=range(70), kind=["u", "v"] * 35)
    table.to_csv(empty.folder / "own.csv", index=False)
    hybrid = {"estimator": "kcagg.HybridAggregator", "inputs": True, "protocol": "cross_fit"}
    empty.run(
        "sweeps",
        replicates=1,
        dimensions=[],
        tables={"tiny": []},
        split={"test": 0.3, "machines": 0.4, "folds": 3},
        datasets={"own": {"time": "day"}, "sim": {"fixed": "test"}},
        machines={"rf": False},
        aggregation={"input_weight": "auto", "scale": "minmax", "optimizer": "grid", "n_jobs": 2},
        methods={"hybrid": hybrid},
        sweeps={
            "noisy": {
                "datasets": ["sim"],
                "vary": "noise",
                "values": [0, 9.5],
                "methods": ["comb"],
            },
            "part": {"datasets": ["own"], "vary": "n", "values": [60], "methods": ["hybrid"]},
        },
    )
    noisy = empty.read("noisy.csv").query("method == 'comb_full'").set_index("value")["rmse_mean"]
    assert noisy[0] < 3 < 6 < noisy[9.5]
    assert empty.read("part.csv").set_index("method")["rmse_mean"]["hybrid_full"] > 0


def test_each_difference_of_the_comparison_has_one_cause(finished):
    off = dict.fromkeys(["hybrid_inputs", "ridge_stack", "greedy_selection", "best_machine"], False)
    finished.run("results/comparison.csv", comparison={"replicates": 2, "methods": off})
    table = finished.read("comparison.csv")
    assert " ".join(table) == (
        "dataset method rmse_mean rmse_sd replicates "
        "difference difference_low difference_high percent percent_low percent_high"
    )
    means = table.set_index("method")["rmse_mean"]
    assert means["comb_split"] == finished.read("tiny.csv")["rmse_mean"].iloc[-1]
    references = dict.fromkeys(["hybrid", "comb", "plain_mean", "hybrid_split"], "hybrid")
    references |= dict.fromkeys(["comb_split", "plain_mean_split"], "hybrid_split")
    expected = {method: means[method] - means[other] for method, other in references.items()}
    assert table.set_index("method")["difference"].to_dict() == pytest.approx(expected)


def test_the_manuals_example_runs(empty):
    blocks = dict(
        re.findall(r"^```\w+ title=\"(.*)\"\n((?s:.*?))^```", EXTENDING.read_text(), re.M)
    )
    (empty.folder / "mine.py").write_text(blocks["mine.py"])
    overlay = yaml.safe_load(blocks["mine.yaml"])
    overlay["tables"]["tiny"] = []
    empty.run("all", **overlay | {"replicates": 2})
    assert list(empty.read("waves.csv")["method"].unique()[2:]) == [
        *("comb2", "comb_full", "pca2", "pca_full", "trimmed_full")
    ]
    assert set(empty.read("growth.csv")["value"]) == {100, 200, 400}
    assert (empty.results / "waves_paired.png").exists()

    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(empty.folder)
        namespace = {}
        exec(blocks["look.py"], namespace)
    scores = empty.read("scores.csv").set_index(["dataset", "replicate", "method"])["rmse"]
    assert namespace["rmse"] == pytest.approx(scores["wave", 1, "pca2"])
