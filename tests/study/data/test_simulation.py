"""The simulated models."""

from math import exp, sin, sqrt

import numpy as np
import pytest

from kcagg.study.data.simulation import simulate_dataset, simulate_model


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


@pytest.mark.parametrize(
    ("model", "shape"),
    [(1, (600, 10)), (2, (800, 30)), (3, (800, 50)), (4, (800, 100)), (5, (800, 100))],
)
def test_the_models_are_the_papers(model, shape):
    X, y = simulate_model(model, seed=0)
    signal = [paper_formula(model, row) for row in X]
    assert X.shape == shape
    assert (X.min(), X.max(), X.var()) == pytest.approx((-1, 1, 1 / 3), abs=0.01)
    np.testing.assert_allclose(simulate_model(model, seed=0, noise=0)[1], signal, atol=1e-10)
    assert np.std(y - signal) == pytest.approx(1, abs=0.1)


@pytest.mark.parametrize("returned", ["[1.0] * n", "[[1.0]] * n, [1.0]", "[1.0] * n, [1e999] * n"])
def test_a_users_faulty_sample_is_named(returned, tmp_path, monkeypatch):
    name = f"faulty{len(returned)}"
    (tmp_path / f"{name}.py").write_text(f"def f(n, random_state): return {returned}")
    monkeypatch.syspath_prepend(tmp_path)
    with pytest.raises(ValueError, match=f"datasets.d.simulate: {name}.f must return X and y"):
        simulate_dataset(f"{name}.f", 30, {}, False, 0, "d", [0], tmp_path / "data.npz")
