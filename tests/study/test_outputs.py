"""What the real workflow writes."""

import hashlib
import re

import numpy as np
import pandas as pd
import pytest
import yaml
from sklearn.neighbors import KNeighborsRegressor

from kcagg import KernelAggregator
from kcagg.study.datasets import draw_replicates
from kcagg.study.predictions import load_predictions
from kcagg.study.scores import read_scores

HOSTILE = "=R&D_{x} $5% <b>|../a'b"
KERNEL = """
import numpy as np

def laplace(u):
    return np.exp(-u)
"""


def rmse(predictions, y):
    return np.sqrt(np.mean((predictions - y) ** 2))


def test_the_table_summarises_the_scores(original):
    table = pd.read_csv(original.results / "tiny.csv")
    scores = pd.read_csv(original.results / "scores.csv")
    assert list(scores) == ["dataset", "replicate", "method", "rmse", "bandwidth", "seconds"]
    assert list(table) == [
        *("dataset", "method", "rmse_mean", "rmse_sd", "replicates", "paper_rmse", "paper_sd")
    ]
    assert list(table["method"]) == ["knn", "rf", "comb2", "comb_full"] * 2
    assert len(scores) == 2 * 2 * 7
    assert (scores["bandwidth"].notna() == scores["method"].str.startswith("comb")).all()
    for row in table.itertuples():
        values = scores.query("dataset == @row.dataset and method == @row.method")["rmse"]
        assert (row.rmse_mean, row.rmse_sd) == pytest.approx((np.mean(values), values.std(ddof=1)))


def test_scores_equal_those_of_scikit_learn_and_the_estimator(original, plan, monkeypatch):
    monkeypatch.chdir(original.folder)
    sim = plan().datasets["sim"]
    scores = read_scores({"sim": sim.scores}).query("replicate == 1").set_index("method")
    (data,) = draw_replicates(sim.source, [1])
    X, y = data.features.to_numpy(), data.target
    machines = [KNeighborsRegressor(k) for k in (1, 3, 5)]
    fitted = [knn.fit(X[data.machine_rows], y[data.machine_rows]) for knn in machines]
    errors = [rmse(knn.predict(X[data.test_rows]), y[data.test_rows]) for knn in fitted]
    assert list(scores["rmse"][["knn", "knn_worst"]]) == pytest.approx([min(errors), max(errors)])

    P, y_held_out, Q, y_test = load_predictions(sim.splits.files(), sim.machine_files(), 1)
    chosen = np.argmin([rmse(column, y_held_out) for column in P.T])
    assert scores["rmse"]["best_chosen"] == pytest.approx(rmse(Q[:, chosen], y_test))
    aggregator = KernelAggregator(bandwidth=scores["bandwidth"]["comb_full"]).fit(P, y_held_out)
    assert scores["rmse"]["comb_full"] == pytest.approx(rmse(aggregator.predict(Q), y_test))


def test_the_run_is_recorded(original):
    config, versions, data = (
        yaml.safe_load((original.results / f"provenance/{name}.yaml").read_text())
        for name in ("config", "versions", "data")
    )
    assert (config["replicates"], config["split"]["test"]) == (2, 0.2)
    assert versions["numpy"] == np.__version__
    checksum = hashlib.sha256((original.folder / "own.csv").read_bytes()).hexdigest()
    assert data["own"]["sha256"] == checksum


def test_the_workflow_passes_the_linter(empty):
    run = empty.call("--lint")
    assert run.returncode == 0, run.stdout


def test_a_users_tables_families_and_names_reach_every_output(empty):
    rng = np.random.default_rng(1)
    y = rng.normal(size=90)
    sales = {"day": pd.date_range("2020-01-01", periods=90), "kind": rng.choice(["a", "b"], 90)}
    pd.DataFrame(sales | {"x": y + rng.normal(size=90), "y": y}).to_csv(empty.folder / "s.csv")
    models = {name: y + rng.normal(size=90) for name in "abc"} | {"shop": np.arange(90) % 30}
    pd.DataFrame(models | {"y": y}).to_csv(empty.folder / "m.csv", index=False)
    (empty.folder / "mine.py").write_text(KERNEL)
    overlay = {
        "tables": {"tiny": False, "my table": [HOSTILE, "models"]},
        "datasets": {
            HOSTILE: {"path": "s.csv", "target": "Y", "time": "day", "dimensions": [2, 3]},
            "models": {"path": "m.csv", "target": "y", "predictions": True, "group": "shop"},
        },
        "machines": {
            "rf": False,
            "@s{v}r": {"estimator": "sklearn.svm.SVR", "grid": {"C": [1, 9]}},
        },
        "scale_inputs": "standard",
        "aggregation": {"kernel": "mine.laplace", "loss": "mae", "cv": 3},
    }
    assert empty.run("all", **overlay)["all"] == 1

    table = pd.read_csv(empty.results / "my table.csv").groupby("dataset")["method"].agg(list)
    assert table.to_dict() == {
        f"'{HOSTILE}": ["knn", "'@s{v}r", "comb2", "comb3", "comb_full"],
        "models": ["given", "comb2", "comb_full"],
    }
    written = {
        "md": r"| =R\&D\_{x} \$5% \<b\>\|../a'b |",
        "tex": r"=R\&D\_\{x\} \$5\% \textless{}b\textgreater{}\textbar{}../a'b &",
        "html": "<td>=R&amp;D_{x} $5% &lt;b&gt;|../a&#x27;b</td>",
    }
    for suffix, text in written.items():
        assert text in (empty.results / f"my table.{suffix}").read_text()
    for figure in ("rmse", "time"):
        assert (empty.results / f"my table_{figure}.png").read_bytes().startswith(b"\x89PNG")
        assert (empty.results / f"my table_{figure}.pdf").read_bytes().startswith(b"%PDF")
    assert all(re.fullmatch(r"[\w.-]+", path.name) for path in empty.results.glob("cache/**/*"))

    empty.run("--report", "report.html", **overlay)
    report = (empty.folder / "report.html").read_text()
    assert "my table_rmse.png" in report
    assert "the best and the worst machine" in report
    assert "$5% <b>" not in report
