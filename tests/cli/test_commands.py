"""`kcagg fit`, `predict` and `evaluate`, as their users call them."""

import re
import shlex
import subprocess
import sys
import zipfile
from html.parser import HTMLParser
from io import BytesIO
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LinearRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from typer.testing import CliRunner

import kcagg
from kcagg import ConsensusRegressor, HybridAggregator, KernelAggregator
from kcagg.analysis import predicting
from kcagg.cli import app
from kcagg.reading import limits

NEW = 'id,B,a,note,,y\n007,1.50,+2,"x, y",k,\n0012,2e0,-1.0,=1+1,,NA\n0012,2e0,-1.0,@é,-,3\n'
ADDED = ["prediction", "lower", "upper"]
FIT = "fit train.csv --target Y --predictions --output model.kcagg"
ONE_STEP = "predict train.csv new.csv --target Y --predictions --output out.csv"
PREDICT = "predict model.kcagg new.csv --output out.csv"


def noisy(rows, seed):
    """Two noisy predictions of y."""
    rng = np.random.default_rng(seed)
    y = 3 * rng.normal(size=rows)
    return pd.DataFrame({"a": rng.normal(y, 1), "b": rng.normal(y, 2), "y": y})


TRAIN = noisy(400, 0)


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    path = tmp_path_factory.mktemp("saved") / "model.kcagg"
    HybridAggregator(random_state=0).fit(TRAIN[["a", "b"]], TRAIN["y"]).save(path)
    return path.read_bytes()


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch, saved):
    monkeypatch.chdir(tmp_path)
    TRAIN.to_csv("train.csv", index=False)
    Path("new.csv").write_text(NEW, encoding="utf-8")
    Path("model.kcagg").write_bytes(saved)


def run(command, status=0):
    result = CliRunner().invoke(app, shlex.split(command), catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result


def printed(result, name):
    return float(re.search(rf"^  {name} .* (\S+)$", result.stdout, re.MULTILINE)[1])


def rmse(errors):
    return pytest.approx(np.sqrt(np.mean(errors**2)), rel=1e-3)


def test_rows_come_back_as_written_with_the_columns_asked_for():
    run(f"{PREDICT} --quantiles 0.95,.5,0.05")
    lines = Path("out.csv").read_text(encoding="utf-8-sig").splitlines()
    expected = NEW.replace("=", "'=").replace("@", "'@").splitlines()
    assert [line.rsplit(",", 6)[0] for line in lines] == expected
    out = pd.read_csv("out.csv")
    assert list(out)[-6:] == [*ADDED, "q0.95", "q0.5", "q0.05"]
    np.testing.assert_allclose(out[["lower", "upper"]], out[["q0.05", "q0.95"]])
    np.testing.assert_allclose(out["prediction"], [1.75, -0.37, -0.37], atol=0.5)  # the Bayes rule
    model, X = kcagg.load("model.kcagg"), pd.DataFrame({"a": [2, -1, -1], "b": [1.5, 2, 2]})
    np.testing.assert_allclose(out[["q0.5"]], model.predict_quantiles(X, [0.5]))


@pytest.mark.parametrize("option", ["", "--time day", "--group site"])
def test_one_step_gives_the_numbers_of_fit_and_then_predict(option):
    order = np.random.default_rng(1).permutation(100)
    table = TRAIN[:100].assign(day=order // 7, site=order % 4)
    table.to_csv("train.csv", index=False)
    unused = " ".join(f"--drop {name}" for name in ["day", "site"] if name not in option)
    fitted = run(f"{FIT} {option} {unused} --seed 3")
    run(f"{PREDICT} --quantiles 0.3")
    expected = Path("out.csv").read_bytes()
    Path("out.csv").unlink()
    one_step = run(f"{ONE_STEP} {option} {unused} --seed 3 --quantiles 0.3")
    assert Path("out.csv").read_bytes() == expected
    assert one_step.stdout.splitlines()[:6] == fitted.stdout.splitlines()[:6]


def test_it_is_the_seeded_default_model_and_stores_no_dropped_column(caplog):
    train = TRAIN[:30].assign(kind=["p", "q", None] * 10, day=np.arange(30.0))
    train.assign(private=["secret", "secrets"] * 15).to_csv("train.csv", index=False)
    run("fit train.csv --target y --time day --drop private --output model.kcagg")
    assert "holds the 30 training rows" in caplog.text
    run("predict model.kcagg train.csv --output out.csv")
    X = train.drop(columns="y")
    splits = [(np.arange(a), np.arange(a, a + 5)) for a in range(5, 30, 5)]
    expected = ConsensusRegressor(random_state=0, cv=splits).fit(X, train["y"]).predict(X)
    np.testing.assert_allclose(pd.read_csv("out.csv")["prediction"], expected, rtol=1e-6)
    with zipfile.ZipFile("model.kcagg") as file:
        assert list(pd.read_parquet(BytesIO(file.read("X.parquet")))) == list(X)
        assert not any(re.search(b"secret|private", file.read(name)) for name in file.namelist())


def test_the_model_remembers_how_its_file_was_read_even_after_a_refit(monkeypatch):
    text = TRAIN[:60].rename(columns={"a": "łódź"}).to_csv(index=False, sep=";", decimal=",")
    Path("train.csv").write_bytes(text.encode("iso8859_2"))
    Path("new.csv").write_bytes("łódź;b\n1,250;1,250\n".encode("iso8859_2"))
    run(f"{FIT} --encoding iso8859_2")
    assert "refitted" not in run(PREDICT).stderr
    first = pd.read_csv("out.csv", sep=";", decimal=",")
    assert first["prediction"][0] == pytest.approx(1.25, abs=0.5)
    monkeypatch.setattr("sklearn.__version__", "9.9")
    assert re.match("Warning: model.kcagg .* refitted from its 60 .*\n", run(PREDICT).stderr)
    pd.testing.assert_frame_equal(pd.read_csv("out.csv", sep=";", decimal=","), first)


def test_the_errors_are_those_of_the_known_noise():
    result = run(f"{FIT} --coverage 0.8")
    assert "best machine (a)" in result.stdout
    assert printed(result, "kcagg") == pytest.approx((1 + 1 / 4 + 1 / 9) ** -0.5, rel=0.15)
    assert printed(result, "best machine") == pytest.approx(1, rel=0.15)
    assert printed(result, "mean of the machines") == pytest.approx(5**0.5 / 2, rel=0.15)
    assert printed(result, "mean of the target") == pytest.approx(3, rel=0.15)
    assert 72 <= int(re.search(r"80% intervals held (\d+)%", result.stdout)[1]) <= 88
    assert printed(result, "a") > 3 * printed(result, "b") > 0


def test_repeated_rows_of_noise_promise_nothing():
    noise = pd.DataFrame(np.random.default_rng(0).normal(size=(100, 3)), columns=["a", "b", "y"])
    pd.concat([noise] * 4).to_csv("train.csv", index=False)
    result = run(FIT)
    assert printed(result, "kcagg") > 0.9 * printed(result, "mean of the target")


def test_evaluate_measures_the_rows_that_the_model_has_not_seen():
    model, new = kcagg.load("model.kcagg"), noisy(200, 1)
    both = pd.concat([TRAIN[:50], new])
    pd.concat([both, new[:3].assign(y=np.nan)]).to_csv("new.csv", index=False)
    result = run("evaluate model.kcagg new.csv")
    X, y = new[["a", "b"]], new["y"]
    assert result.stdout.startswith("RMSE on 200 rows of new.csv that the model has not seen")
    assert printed(result, "kcagg") == rmse(model.predict(X) - y)
    assert printed(result, "best machine") == rmse(X["a"] - y)
    assert printed(result, "mean of the machines") == rmse(X.mean(axis=1) - y)
    assert printed(result, "mean of the target") == rmse(TRAIN["y"].mean() - y)
    assert f"held {y.between(*model.predict_interval(X).T).mean():.0%}" in result.stdout
    pooled = re.search(r"Left out 50 rows .* would be (\S+)\.", result.stdout)[1]
    assert float(pooled) == rmse(model.predict(both[["a", "b"]]) - both["y"])
    assert "These are all training rows" in run("evaluate model.kcagg train.csv").stdout


def test_models_from_python_serve_the_command_line():
    X, y = TRAIN[["a", "b"]], TRAIN["y"]
    model = KernelAggregator(random_state=0).fit(X.to_numpy(), y.to_numpy())
    model.save("model.kcagg")
    run("predict model.kcagg train.csv --output out.csv", status=1)
    X.to_csv("new.csv", index=False, header=False)
    run(PREDICT)
    np.testing.assert_allclose(pd.read_csv("out.csv")["prediction"], model.predict(X.to_numpy()))
    assert "give --target" in run("evaluate model.kcagg train.csv", status=1).stderr

    X = X.assign(b=[f"{value:.2f} kg" for value in X["b"]], c=pd.Categorical([1, 2] * 200))
    y = y + 5 * (X["c"] == 1)
    model = ConsensusRegressor(["ridge", "tree"], LinearRegression()).fit(X[:300], y[:300])
    model.save("model.kcagg")
    X.assign(y=y)[300:].to_csv("new.csv", index=False)
    run(PREDICT)
    out = pd.read_csv("out.csv")
    assert list(out)[-2:] == ["y", "prediction"]
    np.testing.assert_allclose(out["prediction"], model.predict(X[300:]))
    result = run("evaluate model.kcagg new.csv --target y --report report.html")
    assert printed(result, "kcagg") == rmse(out["prediction"] - out["y"])
    assert "gives no quantiles" in run(f"{PREDICT} --quantiles 0.5", status=1).stderr


def test_a_model_that_a_file_cannot_serve_is_refused():
    X, y = TRAIN[["a", "b"]], TRAIN["y"]
    KernelAggregator(input_weight=0.5).fit(X, y, inputs=X).save("model.kcagg")
    assert "separate inputs" in run(PREDICT, status=1).stderr
    X = X.assign(b=np.where(y > 0, "oak", "Oak")).astype({"a": int})
    codes = make_pipeline(OneHotEncoder(handle_unknown="ignore"), LinearRegression())
    ConsensusRegressor([codes], KernelAggregator()).fit(X[["a"]], y).save("model.kcagg")
    run(PREDICT)
    # The reader takes the two spellings in b for one category, and the encoder does not.
    ConsensusRegressor([codes], KernelAggregator()).fit(X, y).save("model.kcagg")
    assert "in its own way" in run(PREDICT, status=1).stderr


def test_the_report_needs_no_other_file_and_keeps_text_as_text():
    name, target = "<script>alert(1)</script> $x^$", "</title><img src=x>"
    TRAIN[:60].rename(columns={"a": name, "y": target}).to_csv("train.csv", index=False)
    result = run(f"{FIT} --target '{target}' --report report.html")
    tags, texts, parser = [], [], HTMLParser()
    parser.handle_starttag = lambda tag, attributes: tags.append((tag, dict(attributes)))
    parser.handle_data = texts.append
    parser.feed(Path("report.html").read_text(encoding="utf-8"))
    assert {name, f"Predicting {target}", result.stdout.splitlines()[1].split()[1]} <= set(texts)
    assert not any(tag in ("script", "link") or "href" in rest for tag, rest in tags)
    assert [rest["src"][:15] for _, rest in tags if "src" in rest] == ["data:image/png;"] * 2


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        (f"{ONE_STEP} --output ./new.csv", "is an input"),
        (f"{ONE_STEP} --output link.csv", "is an input"),
        (f"{FIT} --output link.csv", "is an input"),
        (f"{FIT} --report page.html --output ./page.html", "name the same file"),
        (f"{FIT} --output .", "must name a file"),
        ("evaluate model.kcagg train.csv --report model.html", "is an input"),
        (f"{FIT} --report report.pdf", "ends in .html"),
        (f"{PREDICT} --output out.json", "ends in .csv"),
        (f"{ONE_STEP} --output new.csv/out.csv", "new.csv"),
        (FIT.replace("train", "absent"), "absent.csv: No such file"),
        (PREDICT.replace("model", "absent"), "absent.kcagg: No such file[a-z ]*$"),
        (FIT.replace("train", "few"), "few.csv: has 2 rows with a target; 10 are needed"),
        (ONE_STEP.replace("new", "few"), "few.csv: .*'Lower'; give a --prefix"),
        (f"{ONE_STEP} --coverage 90", "between 0 and 1"),
        (f"{PREDICT} --quantiles 0.1,90", "between 0 and 1.*'90'"),
        (f"{PREDICT} --quantiles nan", "between 0 and 1"),
        (f"{FIT} --drop c", "train.csv: has no column 'c'"),
        (f"{FIT} --encoding klingon", "klingon"),
        (f"{PREDICT} --drop a --seed 0", "only a fit takes --drop, --seed"),
        (f"{PREDICT} --target y", "is a model file"),
        ("predict train.csv new.csv --output out.csv", "train.csv: .* give --target"),
        ("evaluate train.csv new.csv", "train.csv: .*not a kcagg model file"),
        ("evaluate model.kcagg new.csv --target z", "new.csv: .*'z'"),
    ],
)
def test_a_fault_is_one_line_before_any_fit_and_changes_nothing(tmp_path, command, cause):
    Path("link.csv").symlink_to("train.csv")
    Path("model.html").symlink_to("model.kcagg")
    Path("few.csv").write_text("a,b,y,Lower\n1,2,3,7\n4,5,6,8\n")
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    assert re.fullmatch(f"Error: .*{cause}.*\n", run(command, status=1).stderr)
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


@pytest.mark.parametrize(
    ("module", "command"),
    [("matplotlib", f"{FIT} --report r.html"), ("xlsxwriter", f"{ONE_STEP} --output out.xlsx")],
)
def test_a_missing_extra_is_named_before_any_fit(monkeypatch, module, command):
    monkeypatch.setitem(sys.modules, module, None)
    assert re.fullmatch(r"Error: .*pip install.*\[cli\].*\n", run(command, status=1).stderr)


def test_a_job_too_large_is_refused_before_any_fit(monkeypatch):
    monkeypatch.setattr(limits, "memory_limit", lambda: 10**8)
    assert run(FIT, 1).stderr.startswith("Error: train.csv: fitting 400 rows of 2 columns needs")


def test_a_long_file_goes_in_parts_and_a_failure_keeps_the_old_output(tmp_path, monkeypatch):
    sizes = []

    def fail_later(model, X, *_):
        sizes.append(len(X))
        if len(sizes) > 1:
            raise MemoryError
        return np.zeros((len(X), 3)), X

    monkeypatch.setattr(predicting, "predict_rows", fail_later)
    Path("new.csv").write_text("a,b\n" + "1,2\n" * 60_000)
    Path("out.csv").write_text("old")
    before = set(tmp_path.iterdir())
    assert "Error: out of memory" in run(PREDICT, status=1).stderr
    assert max(sizes) < 60_000
    assert (Path("out.csv").read_text(), set(tmp_path.iterdir())) == ("old", before)


def test_the_version_and_the_help_load_no_numerical_library():
    assert run("--version").stdout == f"kcagg {kcagg.__version__}\n"
    code = "from kcagg.cli import app; app(['predict', '--help'])"
    done = subprocess.run([sys.executable, "-X", "importtime", "-c", code], capture_output=True)
    assert b"--target" in done.stdout
    assert b"numpy" not in done.stderr
