"""What the real workflow writes."""

import hashlib
import re

import numpy as np
import pandas as pd
import pytest
import yaml
from sklearn.neighbors import KNeighborsRegressor

from kcagg import KernelAggregator
from kcagg.study import load_replicate
from kcagg.study.data.simulation import simulate_model
from kcagg.study.seeds import derive_seed

HOSTILE = "=R&D_{x} $5% <b>|../a'b"
KERNEL = """
import numpy as np

def laplace(u):
    return np.exp(-u)
"""


def rmse(predictions, y):
    return np.sqrt(np.mean((predictions - y) ** 2))


def test_the_table_summarises_the_scores(original):
    table, scores = original.read("tiny.csv"), original.read("scores.csv")
    assert list(scores) == ["dataset", "replicate", "method", "rmse", "bandwidth", "seconds"]
    assert list(table) == [
        *("dataset", "method", "rmse_mean", "rmse_sd", "replicates", "paper_rmse", "paper_sd")
    ]
    assert list(table["method"]) == ["knn", "rf", "comb2", "comb_full"]
    assert list(scores["replicate"]) == [0] * 7 + [1] * 7
    assert (scores["bandwidth"].notna() == scores["method"].str.startswith("comb")).all()
    for row in table.itertuples():
        values = scores.query("method == @row.method")["rmse"]
        assert (row.rmse_mean, row.rmse_sd) == pytest.approx((np.mean(values), values.std(ddof=1)))
    assert not list(original.results.glob("datasets/sim/projections/**/*.npz"))


def test_a_replicate_repeats_its_scores_in_scikit_learn_and_the_estimator(original):
    scores = original.read("scores.csv").query("replicate == 1").set_index("method")["rmse"]
    one = load_replicate(original.results, "sim", 1)
    assert list(one.predictions) == ["knn_1", "knn_3", "knn_5", "rf_2", "rf_4"]
    X, y = simulate_model(1, derive_seed(2022, "sim", 1, "data"), 80)
    np.testing.assert_array_equal(one.response, y[one.aggregation_rows])
    machines = [
        KNeighborsRegressor(k).fit(X[one.machine_rows], y[one.machine_rows]) for k in (1, 3, 5)
    ]
    errors = [rmse(knn.predict(X[one.test_rows]), y[one.test_rows]) for knn in machines]
    assert list(scores[["knn", "knn_worst"]]) == pytest.approx([min(errors), max(errors)])

    chosen = one.predictions.apply(rmse, y=one.response).idxmin()
    assert scores["best_chosen"] == pytest.approx(
        rmse(one.test_predictions[chosen], one.test_response)
    )
    for m, name in {2: "comb2", None: "comb_full"}.items():
        model = KernelAggregator(**one.params(m)).fit(one.predictions, one.response)
        error = rmse(model.predict(one.test_predictions), one.test_response)
        assert scores[name] == pytest.approx(error, rel=1e-9)
    with pytest.raises(FileNotFoundError, match="no current machines for replicate 2"):
        load_replicate(original.results, "sim", 2)


def test_a_typed_path_gives_the_number_of_a_whole_run(original, empty):
    path = "datasets/sim/rmse/comb/m=2/replicates=1.csv"
    empty.run(f"results/{path}", dimensions=[], tables={"tiny": ["own"]})
    whole = original.read("scores.csv").query("replicate == 1 and method == 'comb2'")
    assert list(empty.read(path)["rmse"]) == list(whole["rmse"])
    assert load_replicate(empty.results, "sim", 1).predictions.shape == (32, 5)


def test_only_the_scoring_rules_read_the_test_responses(empty):
    methods = {"crossed": {"protocol": "cross_fit"}}
    empty.planned("all", "results/comparison.csv", methods=methods)
    jobs = re.findall(r"rule (\w+):\n +input: (.*)", empty.output)
    readers = {rule for rule, inputs in jobs if re.search(r"/test_responses/|/data/\S+npz", inputs)}
    assert readers == {"split_dataset", "score_machines", "score_rmse"}


def test_the_run_is_recorded_and_assignments_are_read_as_yaml(empty):
    assignments = ["scale_inputs=null", "machines={rf: false}", "dimensions=[1,2]"]
    empty.run("splits", "--config", *assignments, tables={"tiny": ["own"]}, scale_inputs="minmax")
    config, versions, data = (
        yaml.safe_load((empty.results / f"provenance/{name}.yaml").read_text())
        for name in ("config", "versions", "data")
    )
    assert (config["scale_inputs"], list(config["machines"])) == (None, ["knn"])
    assert (config["dimensions"], config["split"]["test"]) == ([1, 2], 0.2)
    assert versions["numpy"] == np.__version__
    checksum = hashlib.sha256((empty.folder / "own.csv").read_bytes()).hexdigest()
    assert data["own"]["sha256"] == checksum


def test_a_users_tables_families_and_names_reach_every_output(empty):
    rng = np.random.default_rng(1)
    y = rng.normal(size=90)
    sales = {"day": pd.date_range("2020-01-01", periods=90), "kind": rng.choice(["да", "нет"], 90)}
    sales = pd.DataFrame(sales | {"x": y + rng.normal(size=90), "Цена": y})
    sales.to_csv(empty.folder / "s.csv", encoding="koi8-r")
    models = {name: y + rng.normal(size=90) for name in "abc"} | {"shop": np.arange(90) % 30}
    pd.DataFrame(models | {"y": y}).to_csv(empty.folder / "m.csv", index=False)
    (empty.folder / "mine.py").write_text(KERNEL)
    overlay = {
        "tables": {"tiny": False, "my table": [HOSTILE, "models"]},
        "datasets": {
            HOSTILE: {"path": "s.csv", "target": "цена", "encoding": "koi8-r", "time": "day"}
            | {"dimensions": [3]},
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

    table = empty.read("my table.csv").groupby("dataset")["method"].agg(list)
    assert table.to_dict() == {
        f"'{HOSTILE}": ["knn", "'@s{v}r", "comb3", "comb_full"],
        "models": ["given", "comb2", "comb_full"],
    }
    written = {
        "md": r"| =R\&D\_{x} \$5% \<b\>\|../a'b |",
        "tex": r"=R\&D\_\{x\} \$5\% \textless{}b\textgreater{}\textbar{}../a'b &",
        "html": ">=R&amp;D_{x} $5% &lt;b&gt;|../a&#x27;b</td>",
    }
    for suffix, text in written.items():
        assert text in (empty.results / f"my table.{suffix}").read_text()
    for figure in ("rmse", "time"):
        assert (empty.results / f"my table_{figure}.png").read_bytes().startswith(b"\x89PNG")
        assert (empty.results / f"my table_{figure}.pdf").read_bytes().startswith(b"%PDF")
    assert all(re.fullmatch(r"[\w.=-]+", path.name) for path in empty.results.glob("datasets/**/*"))

    scores = empty.read("scores.csv").query("replicate == 1 and method == 'comb_full'")
    for name, score in zip([HOSTILE, "models"], scores["rmse"], strict=True):
        one = load_replicate(empty.results, name, 1)
        model = KernelAggregator(lambda u: np.exp(-u), loss="mae", **one.params(cv=3))
        predicted = model.fit(one.predictions, one.response).predict(one.test_predictions)
        assert score == pytest.approx(rmse(predicted, one.test_response))

    empty.run("--report", "report.html", **overlay)
    report = (empty.folder / "report.html").read_text()
    assert "my table_rmse.png" in report
    assert "the best and the worst machine" in report
    assert "$5% <b>" not in report
