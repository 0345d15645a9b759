"""`kcagg predict`, as its users call it."""

import re
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from python_calamine import CalamineWorkbook
from typer.testing import CliRunner

from kcagg import ConsensusRegressor
from kcagg.cli import app, fitting, output
from kcagg.reading import limits, read_dataset

NEW = 'id,B,a,note,,y\n007,1.50,+2,"x, y",k,\n0012,2e0,-1.0,=1+1,,NA\n0012,2e0,-1.0,@é,-,3\n'
ADDED = ["prediction", "lower", "upper"]


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    """Two noisy predictions of y, and rows to predict."""
    monkeypatch.chdir(tmp_path)
    rng = np.random.default_rng(0)
    y = 3 * rng.normal(size=400)
    train = pd.DataFrame({"a": rng.normal(y, 1), "b": rng.normal(y, 2), "y": y})
    train.to_csv("train.csv", index=False)
    (tmp_path / "new.csv").write_text(NEW, encoding="utf-8")
    return train


def run(*options, train="train.csv", new="new.csv", out="out.csv", predictions=True):
    arguments = ["predict", train, new, "--target", "Y", "--output", out, *options]
    return CliRunner().invoke(
        app, arguments + ["--predictions"] * predictions, catch_exceptions=False
    )


def rmse(result, name):
    return float(re.search(rf"^  {name}.* (\S+)$", result.stdout, re.MULTILINE)[1])


def test_rows_come_back_as_written_and_formulas_as_text(tmp_path):
    assert run().exit_code == 0
    lines = (tmp_path / "out.csv").read_text(encoding="utf-8-sig").splitlines()
    expected = NEW.replace("=", "'=").replace("@", "'@").splitlines()
    assert [line.rsplit(",", 3)[0] for line in lines] == expected
    prediction, lower, upper = pd.read_csv("out.csv")[ADDED].to_numpy().T
    assert ((lower < prediction) & (prediction < upper)).all()
    np.testing.assert_allclose(prediction, [1.75, -0.37, -0.37], atol=0.5)  # the Bayes rule


def test_decimal_commas_come_back_as_such(tmp_path):
    (tmp_path / "new.csv").write_text("a;b\n-1,5;2\n")
    run()
    assert re.fullmatch(r"-1,5;2(;-?\d+,\d+){3}", (tmp_path / "out.csv").read_text().split()[1])


def test_workbooks_hold_text_as_text():
    run(out="out.xlsx")
    rows = CalamineWorkbook.from_path("out.xlsx").get_sheet_by_index(0, load_merged_cells=False)
    header, first, second, _ = rows.to_python()
    assert header[-3:] == ADDED
    assert (first[:2], second[3]) == (["007", 1.5], "=1+1")


@pytest.mark.parametrize("out", ["out.parquet", "out.xlsx", "out.tsv"])
@pytest.mark.parametrize("new", ["new.parquet", "new.xlsx"])
def test_typed_rows_survive(files, new, out):
    files[:40].to_csv("train.csv", index=False)
    rows = pd.DataFrame({"id": ["01", None], "a": [1.5, 2], "b": [3, 4]})
    rows["day"] = pd.to_datetime(["2024-02-01 09:30", None])
    (rows.to_excel if new.endswith("xlsx") else rows.to_parquet)(new, index=False)
    assert run(new=new, out=out).exit_code == 0
    back = read_dataset(out, "prediction", categorical=["id"]).features[list(rows)]
    pd.testing.assert_frame_equal(back, rows, check_dtype=False)


def test_the_errors_are_those_of_the_known_noise():
    result = run("--coverage", "0.8")
    assert "best machine (a)" in result.stdout
    assert rmse(result, "kcagg") == pytest.approx((1 + 1 / 4 + 1 / 9) ** -0.5, rel=0.15)
    assert rmse(result, "best machine") == pytest.approx(1, rel=0.15)
    assert rmse(result, "mean of the machines") == pytest.approx(5**0.5 / 2, rel=0.15)
    assert rmse(result, "mean of the target") == pytest.approx(3, rel=0.15)
    assert 72 <= int(re.search(r"80% intervals held (\d+)%", result.stdout)[1]) <= 88


def test_repeated_rows_of_noise_promise_nothing():
    noise = pd.DataFrame(np.random.default_rng(0).normal(size=(100, 3)), columns=["a", "b", "y"])
    pd.concat([noise] * 4).to_csv("train.csv", index=False)
    result = run()
    assert rmse(result, "kcagg") > 0.9 * rmse(result, "mean of the target")


def test_held_out_rows_respect_groups_and_times(files):
    order = np.random.default_rng(1).permutation(400)
    files.assign(site=order // 50, day=order // 7).to_csv("train.csv", index=False)
    data = read_dataset("train.csv", "y", group="site")
    for train, test in fitting.held_out_splits(data, 0):
        assert set(data.groups[train]).isdisjoint(data.groups[test])
    data = read_dataset("train.csv", "y", time="day", drop=["site"], predictions=True)
    [(train, test)] = fitting.held_out_splits(data, 0)
    assert data.times[train].max() < data.times[test].min()
    times = np.sort(data.times[train])
    for past, future in fitting.fit(data, train, 0).cv:
        assert times[past].max() < times[future].min()


def test_it_is_the_seeded_default_model(files):
    train = files[:30].assign(kind=["p", "q", None] * 10, day=np.arange(30))
    train.to_csv("train.csv", index=False)
    assert run("--time", "day", new="train.csv", predictions=False).exit_code == 0
    X = train.drop(columns="y").astype({"day": float})
    splits = [(np.arange(a), np.arange(a, a + 5)) for a in range(5, 30, 5)]
    expected = ConsensusRegressor(random_state=0, cv=splits).fit(X, train["y"]).predict(X)
    np.testing.assert_allclose(pd.read_csv("out.csv")["prediction"], expected, rtol=1e-6)


@pytest.mark.parametrize(
    ("options", "where", "cause"),
    [
        ([], {"out": "./new.csv"}, "is an input"),
        ([], {"out": "link.csv"}, "is an input"),
        ([], {"out": "out.json"}, "ends in .csv"),
        ([], {"out": "new.csv/out.csv"}, "new.csv"),
        ([], {"train": "absent.csv"}, "absent.csv: No such file"),
        ([], {"train": "few.csv"}, "few.csv: has 2 rows with a target; 10 are needed"),
        ([], {"new": "few.csv"}, "few.csv: already has a column 'Lower'; give a --prefix"),
        (["--coverage", "90"], {}, "between 0 and 1"),
        (["--drop", "c"], {}, "train.csv: has no column 'c'"),
    ],
)
def test_a_fault_is_one_line_and_changes_nothing(tmp_path, options, where, cause):
    (tmp_path / "link.csv").symlink_to("train.csv")
    extra = "Lower" if "new" in where else "c"
    (tmp_path / "few.csv").write_text(f"a,b,y,{extra}\n1,2,3,\n4,5,6,\n")
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    result = run(*options, **where)
    assert result.exit_code == 1
    assert re.fullmatch(f"Error: .*{cause}.*", result.stderr.splitlines()[-1])
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


def test_a_job_too_large_is_refused_before_any_fit(monkeypatch):
    monkeypatch.setattr(limits, "memory_limit", lambda: 10**8)
    result = run()
    assert "train.csv: fitting 400 rows of 2 columns needs about" in result.stderr
    assert "Fit 1" not in result.stderr


def test_a_failed_write_keeps_the_old_output(tmp_path, monkeypatch):
    def full_disk(*arguments):
        arguments[-1].write(b"half")
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(output, "_write_text", full_disk)
    (tmp_path / "out.csv").write_text("old")
    assert "Error: out.csv: No space left on device" in run().stderr
    assert (tmp_path / "out.csv").read_text() == "old"
    assert len(list(tmp_path.iterdir())) == 3


def test_help_loads_no_numerical_library():
    code = "from kcagg.cli import app; app(['predict', '--help'])"
    run = subprocess.run([sys.executable, "-X", "importtime", "-c", code], capture_output=True)
    assert b"--target" in run.stdout
    assert b"numpy" not in run.stderr
