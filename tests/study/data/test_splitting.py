"""Which rows go where, and that no method can learn anything of the test responses."""

import numpy as np
import pandas as pd
import pytest

from kcagg.study.data.loading import load_dataset
from kcagg.study.data.simulation import simulate_dataset
from kcagg.study.data.splitting import split_dataset
from kcagg.study.files import Block, write_block
from kcagg.study.software import checksum

DEFAULTS = {"machine_share": 0.5, "folds": None, "scale": None, "test_share": 0.2, "sample": None}
DEFAULTS |= {
    "fixed_test": False,
    "simulated": False,
    "seed": 0,
    "dataset": "d",
    "replicates": [0, 1],
}


def split(folder, **options):
    paths = {name: folder / f"{name}.npz" for name in ("data", "splits", "test_responses")}
    split_dataset(**paths, **DEFAULTS | options)
    return [Block(paths["splits"]).read(replicate) for replicate in (0, 1)]


def load(folder, table, **options):
    table.to_csv(path := folder / "table.csv", index=False)
    load_dataset(path, checksum([path]), {"target": "y", **options}, folder / "data.npz")


def parts(arrays):
    return [arrays[f"{part}_rows"] for part in ("machine", "aggregation", "test")]


@pytest.fixture
def table():
    return pd.DataFrame(np.random.default_rng(0).normal(size=(100, 2)), columns=["x", "y"])


@pytest.mark.parametrize(("n", "sizes"), [(600, [240, 240, 120]), (506, [203, 202, 101])])
def test_the_split_is_the_papers(tmp_path, n, sizes):
    simulate_dataset(1, n, {}, False, 0, "d", [0, 1], tmp_path / "data.npz")
    rows = parts(split(tmp_path, simulated=True)[0])
    assert [len(part) for part in rows] == sizes
    assert sorted(np.concatenate(rows)) == list(range(n))


@pytest.mark.parametrize(("same_data", "same_test"), [(False, False), (True, False), (True, True)])
def test_replicates_share_what_is_fixed(tmp_path, same_data, same_test):
    simulate_dataset(1, 60, {}, same_data, 0, "d", [0, 1], tmp_path / "data.npz")
    data = Block(tmp_path / "data.npz")
    a, b = split(tmp_path, simulated=True, fixed_test=same_test)
    assert np.array_equal(data.read(0)["y"], data.read(1)["y"]) == same_data
    assert np.array_equal(a["test_rows"], b["test_rows"]) == same_test
    assert not np.array_equal(a["machine_rows"], b["machine_rows"])


def test_a_larger_sample_of_a_file_holds_a_smaller_one(tmp_path, table):
    load(tmp_path, table)
    small, large = (set(np.concatenate(parts(split(tmp_path, sample=n)[0]))) for n in (30, 60))
    assert (len(small), len(large), small < large) == (30, 60, True)


def test_copies_of_a_row_stay_on_one_side(tmp_path, table):
    table.loc[::7, "x"] = np.nan
    load(tmp_path, pd.concat([table] * 3))
    for arrays in split(tmp_path):
        assert sum(len(set(rows % 100)) for rows in parts(arrays)) == 100
    crossed = split(tmp_path, folds=4)[0]
    first = crossed["y"][: len(crossed["fold0/X_aggregation"])]
    assert not set(first) & set(crossed["fold0/y_machines"])


def test_groups_stay_on_one_side_and_reach_the_folds(tmp_path, table):
    load(tmp_path, table.assign(g=np.arange(100) % 20), group="g")
    for arrays in split(tmp_path):
        assert sum(len(set(rows % 20)) for rows in parts(arrays)) == 20
        assert len(set(zip(arrays["groups"], arrays["aggregation_rows"] % 20, strict=True))) == 8


def test_nothing_is_predicted_from_its_future(tmp_path, table):
    times = np.random.default_rng(0).permutation(100) // 2
    load(tmp_path, table.assign(t=times), time="t")
    machines, aggregation, test = (times[rows] for rows in parts(split(tmp_path)[0]))
    assert machines.max() < aggregation.min() < aggregation.max() < test.min()
    crossed = split(tmp_path, folds=3)[0]
    for fold in range(3):
        past, held_out = (crossed[f"fold{fold}/X_{p}"][:, 1] for p in ("machines", "aggregation"))
        assert past.max() < held_out.min()


def test_scaling_sees_only_the_machines_rows(tmp_path, table):
    load(tmp_path, table)
    arrays = split(tmp_path, scale="minmax")[0]
    x, seen = table["x"].to_numpy(), table["x"][arrays["machine_rows"]]
    expected = (x[arrays["test_rows"]] - seen.min()) / (seen.max() - seen.min())
    np.testing.assert_allclose(arrays["X_test"][:, 0], expected)


@pytest.mark.parametrize("folds", [None, 3])
@pytest.mark.parametrize("keys", [{}, {"group": "g"}, {"time": "x"}])
def test_the_split_that_all_methods_read_holds_no_trace_of_the_test_responses(
    tmp_path, table, keys, folds
):
    # A column of many levels is encoded by their mean responses, which is where a leak would be.
    table = pd.concat([table, table + 5, table - 5], ignore_index=True)
    load(
        tmp_path, table.assign(g=table.index % 30, town=[f"t{i % 50}" for i in table.index]), **keys
    )
    data, before = Block(tmp_path / "data.npz").read(0), split(tmp_path, folds=folds)[0]

    def after_spoiling(rows):
        y = data["y"].copy()
        y[rows] += 99
        write_block(tmp_path / "data.npz", [(0, data | {"y": y})])
        return split(tmp_path, folds=folds)[0]

    np.testing.assert_equal(after_spoiling(before["test_rows"]), before)
    key = "fold0/X_test" if folds else "X_test"
    assert not np.array_equal(after_spoiling(before["machine_rows"][::2])[key], before[key])
