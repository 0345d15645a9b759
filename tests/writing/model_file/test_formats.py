"""Files that earlier releases wrote still open, whole. They must never be written again.

A new format gets files of its own: `python tests/writing/model_file/test_formats.py`.
"""

import json
import zipfile
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
import pytest
from sklearn.compose import TransformedTargetRegressor
from sklearn.linear_model import Ridge
from sklearn.model_selection import GroupKFold
from sklearn.pipeline import make_pipeline
from typer.testing import CliRunner

import kcagg
from kcagg import ConsensusRegressor, KernelAggregator
from kcagg.cli import app
from kcagg.machines import make_encoder, make_family
from kcagg.writing.model_file.archive import FORMAT

SAVED = Path(__file__).with_name("saved")
FORMATS = range(1, FORMAT + 1)

# The rows come from arithmetic, since a library's random numbers may change between versions.
N = np.arange(24)
SIZE, WOOD = 1 + N * 7 % 24 / 4, np.array(["Öl", "oak", "Oak", "ash"])[N * 5 % 7 % 4]
Y = pd.Series(10 + 3 * SIZE + 4 * (WOOD == "ash") + N * 11 % 5 / 4, name="price")
TABLE = pd.DataFrame(
    {
        "id": N,
        "size": np.where(N == 5, np.nan, SIZE),
        "wood": WOOD,
        "zone": pd.Categorical(N % 3 * 10, [20, 0, 10]),
        "day": pd.to_datetime(N * 5, unit="D", origin="2024-01-01"),
    }
)
P = Y.to_numpy()[:, None] + np.column_stack([N % 3 - 1, N % 4 - 1.5])

TRAIN = "agent;size;wood;zone;day;price\n" + "".join(
    f"A{i % 2};{-1 if i == 5 else size} m;{wood};0{zone};{day:%d/%m/%y};{price}\n"
    for (i, size, wood, zone, day), price in zip(TABLE.to_numpy(), Y, strict=True)
).replace(".", ",").replace("-1 m", "none yet")
OPTIONS = [
    *["--target", "price", "--drop", "agent", "--categorical", "zone", "--time", "day"],
    *["--missing", "none yet", "--encoding", "cp1252", "--seed", "7"],
]
# By itself, this file shows neither its decimal mark nor its date order.
NEW = "day;zone;wood;size\n03/04/24;00;Öl;2,250 m\n01/02/24;010;OAK;none yet\n"


def regressor():
    machines = {
        "knn": make_family("knn", {"k": range(2, 4)}),
        "ridge": "ridge",
        "grid": {"estimator": "sklearn.linear_model.Ridge", "grid": {"alpha": [1, 9]}},
        "log": TransformedTargetRegressor(
            make_pipeline(make_encoder("standard"), Ridge(2)), func=np.log, inverse_func=np.exp
        ),
    }
    aggregator = KernelAggregator("triangular", 2)
    model = ConsensusRegressor(machines, aggregator, random_state=3, cv=GroupKFold(2))
    return model.fit(TABLE, Y, sample_weight=1 + N % 2, groups=N // 4)


def aggregator():
    bandwidths = np.array([0.5, 2, 8])
    model = KernelAggregator(bandwidth=bandwidths, input_weight=0.3, cv="loo", random_state=5)
    return model.fit(P, Y.to_numpy(), inputs=SIZE[:, None])


def run(*arguments):
    result = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result


def fit_command(folder, output):
    (folder / "train.csv").write_bytes(TRAIN.encode("cp1252"))
    run("fit", folder / "train.csv", "--output", output, *OPTIONS)


def manifest(path):
    with zipfile.ZipFile(path) as archive:
        whole = json.loads(archive.read("kcagg.json"))
    if reading := whole["reading"]:  # Its values are the reader's decisions, which may improve.
        whole["reading"] = [*reading, *reading["target"]]
    return {key: whole[key] for key in whole.keys() - {"kcagg", "fitted_by"}}


@pytest.fixture(autouse=True)
def later_release(monkeypatch):
    monkeypatch.setattr(kcagg, "__version__", "99.0")


@pytest.mark.parametrize("number", FORMATS)
@pytest.mark.parametrize(
    ("fit", "queries"),
    [(regressor, {"X": TABLE}), (aggregator, {"X": P + 0.1, "inputs": SIZE[:, None]})],
    ids=["regressor", "aggregator"],
)
def test_a_model_from_python_is_refitted_as_if_anew(tmp_path, number, fit, queries):
    path, model = SAVED / f"format{number}_{fit.__name__}.kcagg", fit()
    with pytest.warns(UserWarning, match="refitted from its 24 training rows"):
        loaded = kcagg.load(path)
    np.testing.assert_allclose(loaded.predict(**queries), model.predict(**queries), rtol=1e-9)
    if number == FORMAT:  # What is written today must not drift from the format's own files.
        model.save(tmp_path / "today.kcagg")
        assert manifest(tmp_path / "today.kcagg") == manifest(path)


@pytest.mark.parametrize("number", FORMATS)
def test_a_model_from_the_command_line_reads_and_predicts_as_if_anew(tmp_path, number):
    path, today = SAVED / f"format{number}_command.kcagg", tmp_path / "today.kcagg"
    fit_command(tmp_path, today)
    (new := tmp_path / "new.csv").write_bytes(NEW.encode("cp1252"))
    run("predict", today, new, "--output", tmp_path / "expected.parquet")
    result = run("predict", path, new, "--output", tmp_path / "found.parquet")
    assert "refitted from its 24 training rows" in result.stderr
    assert "unseen" not in result.stderr
    found = pd.read_parquet(tmp_path / "found.parquet")
    pd.testing.assert_frame_equal(found, pd.read_parquet(tmp_path / "expected.parquet"))
    assert found["prediction"][0] == pytest.approx(10 + 3 * 2.25 + 0.5, abs=2)
    with pytest.warns(UserWarning, match="refitted"):
        model = kcagg.load(path)
    as_written = pd.read_csv(new, sep=";", encoding="cp1252")[model.feature_names_in_]
    np.testing.assert_allclose(model.predict(as_written), found["prediction"])
    assert number < FORMAT or manifest(today) == manifest(path)


if __name__ == "__main__":
    assert not any(SAVED.glob(f"format{FORMAT}_*")), "this format has its files already"
    for fit in (regressor, aggregator):
        fit().save(SAVED / f"format{FORMAT}_{fit.__name__}.kcagg")
    with TemporaryDirectory() as folder:
        fit_command(Path(folder), SAVED / f"format{FORMAT}_command.kcagg")
