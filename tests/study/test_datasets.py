"""The simulated models and the splits."""

from math import exp, sin, sqrt

import numpy as np
import pandas as pd
import pytest

from kcagg.resampling.division import forward_folds
from kcagg.study.datasets import Source, draw_replicates
from kcagg.study.simulation import simulate
from kcagg.study.splits import encode_parts


def paper_formula(model, row):
    """One row at a time, with the sums of section 4.1 as loops."""
    X = [None, *row]
    total = 0.0
    if model == 1:
        return (
            X[1] ** 2
            - X[3] ** 2
            + 3 * X[4] / exp(X[5])
            - X[7] ** 3 * exp(X[5] * X[10] - X[8] * X[9])
        )
    if model == 2:
        for even, odd, b, c, d in zip(
            X[2:11:2], X[1:10:2], X[29:24:-1], X[3:12:2], X[27:14:-3], strict=True
        ):
            total += 3 * even**3 * exp(b - c) - 2 * odd**3 * exp(even - d)
        return total
    if model == 3:
        for a, b in zip(X[6:11], X[46:51], strict=True):
            total += (1 + a) / (2 - b)
        first = (1 - X[1] ** 2 + 2 * X[3] * X[4]) / (1.1 + X[5])
        return first - 2 * sqrt(1 + total) * exp(X[20] - X[10] - X[30])
    if model == 4:
        return (X[1] ** 2 - X[2] ** 2) * (1 - exp(-X[5] * X[7])) + 3 * X[3] / exp(sum(X[10::10]))
    for j in range(1, 11):
        total += (1 + 2 / (2**j - 1)) * X[5 * j] * X[10 * j] * X[j]
    return (1 + sin(X[1] + X[2])) / (1 - sin(X[1] * X[2])) - total


def parts(replicate):
    return replicate.machine_rows, replicate.aggregation_rows, replicate.test_rows


def from_table(tmp_path, table, **options):
    table.to_csv(tmp_path / "table.csv", index=False)
    source = Source("table", 0, path=str(tmp_path / "table.csv"), target="y", **options)
    return list(draw_replicates(source, range(3)))


@pytest.fixture
def table():
    return pd.DataFrame(np.random.default_rng(0).normal(size=(100, 2)), columns=["x", "y"])


@pytest.mark.parametrize(
    ("model", "shape"),
    [(1, (600, 10)), (2, (800, 30)), (3, (800, 50)), (4, (800, 100)), (5, (800, 100))],
)
def test_the_models_are_the_papers(model, shape):
    X, y = simulate(model, seed=0)
    signal = [paper_formula(model, row) for row in X]
    assert X.shape == shape
    assert (X.min(), X.max(), X.var()) == pytest.approx((-1, 1, 1 / 3), abs=0.01)
    np.testing.assert_allclose(simulate(model, seed=0, noise=0)[1], signal, atol=1e-10)
    assert np.std(y - signal) == pytest.approx(1, abs=0.1)


@pytest.mark.parametrize(("n", "sizes"), [(600, [240, 240, 120]), (506, [203, 202, 101])])
def test_the_split_is_the_papers(n, sizes):
    (replicate,) = draw_replicates(Source("sim", 0, simulate=1, n=n), [0])
    assert [len(rows) for rows in parts(replicate)] == sizes
    assert sorted(np.concatenate(parts(replicate))) == list(range(n))


@pytest.mark.parametrize(
    ("fixed", "same_data", "same_test"),
    [("none", False, False), ("data", True, False), ("test", True, True)],
)
def test_replicates_share_what_is_fixed(fixed, same_data, same_test):
    a, b = draw_replicates(Source("sim", 0, simulate=1, fixed=fixed), [0, 1])
    assert np.array_equal(a.target, b.target) == same_data
    assert np.array_equal(a.test_rows, b.test_rows) == same_test
    assert not np.array_equal(a.machine_rows, b.machine_rows)


def test_copies_of_a_row_stay_on_one_side(tmp_path, table):
    table.loc[::7, "x"] = np.nan
    for replicate in from_table(tmp_path, pd.concat([table] * 3)):
        assert sum(len(set(replicate.target[rows])) for rows in parts(replicate)) == 100


def test_groups_stay_on_one_side_and_reach_the_folds(tmp_path, table):
    for replicate in from_table(tmp_path, table.assign(g=np.arange(100) % 20), group="g"):
        assert sum(len(set(rows % 20)) for rows in parts(replicate)) == 20
        groups = encode_parts(replicate, None)["groups"]
        assert len(set(zip(groups, replicate.aggregation_rows % 20, strict=True))) == 8


def test_nothing_is_predicted_from_its_future(tmp_path, table):
    times = np.random.default_rng(0).permutation(100) // 2
    replicate = from_table(tmp_path, table.assign(t=times), time="t")[0]
    machines, aggregation, test = (times[rows] for rows in parts(replicate))
    assert machines.max() < aggregation.min() < aggregation.max() < test.min()
    folds = forward_folds(encode_parts(replicate, None)["times"], 4)
    assert len(folds) == 4
    assert all(aggregation[past].max() < aggregation[held_out].min() for past, held_out in folds)


def test_forward_folds_keep_groups_apart():
    groups = np.arange(30) // 4
    for past, held_out in forward_folds(np.arange(30), 4, groups):
        assert not set(groups[past]) & set(groups[held_out])


def test_scaling_sees_only_the_machines_rows(tmp_path, table):
    replicate = from_table(tmp_path, table)[0]
    x, seen = table["x"].to_numpy(), table["x"][replicate.machine_rows]
    expected = (x[replicate.test_rows] - seen.min()) / (seen.max() - seen.min())
    np.testing.assert_allclose(encode_parts(replicate, "minmax")["X_test"][:, 0], expected)
