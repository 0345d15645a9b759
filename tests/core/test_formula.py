"""Predictions and errors against R's values and against plain loops."""

import sys
from pathlib import Path

import formula
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.metrics import mean_absolute_error, mean_pinball_loss
from sklearn.model_selection import (
    GroupKFold,
    KFold,
    LeaveOneOut,
    PredefinedSplit,
    RepeatedKFold,
    ShuffleSplit,
    TimeSeriesSplit,
)

from kcagg import KernelAggregator, compare_kernels
from kcagg.core.kernels import KERNELS
from kcagg.core.method import Method
from kcagg.core.space import fit_space

REFERENCE = Path(__file__).parents[1] / "reference" / "kernels"
SHAPE = {"alpha": 1.5, "sigma": 0.7, "support": 2.0, "quorum": 0.6}


def test_predictions_and_errors_equal_the_tutorials():
    train, query = pd.read_csv(REFERENCE / "train.csv"), pd.read_csv(REFERENCE / "query.csv")
    errors = pd.read_csv(REFERENCE / "cv_loss.csv").set_index(["kernel", "bandwidth"]).cv_mse
    cases = pd.read_csv(REFERENCE / "predictions.csv").groupby(["kernel", "bandwidth"])
    assert len(cases) == len(errors) == 13
    for (kernel, h), expected in cases:
        model = KernelAggregator(kernel, bandwidth=h, cv=PredefinedSplit(train.fold))
        model.set_params(on_empty="zero").fit(train[query.columns], train.y)
        assert_allclose(model.predict(query), expected.prediction, rtol=0, atol=1e-11)
        assert model.cv_error_ == pytest.approx(errors[kernel, h], rel=1e-5)


@pytest.mark.parametrize("kernel", KERNELS)
@pytest.mark.parametrize("width", [1, 7, 130])
def test_every_kernel_follows_its_formula(kernel, width):
    rows, y = formula.machines(150, width)
    queries = np.vstack([formula.machines(20, width, seed=1)[0], np.full(width, 300.0)])
    folds = KFold(4, shuffle=True, random_state=0)
    model = KernelAggregator(kernel, cv=folds, **SHAPE).fit(rows, y)
    h = model.bandwidth_
    expected = formula.predict(rows, y, queries, h, kernel, **SHAPE)
    assert_allclose(model.predict(queries), expected, atol=1e-8)
    residuals = formula.cv_residuals(rows, y, folds.split(rows), h, kernel, **SHAPE)
    assert model.cv_error_ == pytest.approx(np.mean(residuals**2), rel=1e-4)


@pytest.mark.parametrize("kernel", ["gaussian", "reverse_cosh", "naive"])
@pytest.mark.parametrize("width", [3, 30])
def test_tiles_and_threads_change_nothing(kernel, width):
    rows, y = formula.machines(9000, width)
    queries = formula.machines(300, width, seed=1)[0]
    model = KernelAggregator(kernel, validation_rows=200, random_state=0, n_jobs=2).fit(rows, y)
    predictions = model.predict(queries)
    expected = formula.predict(rows, y, queries[::10], model.bandwidth_, kernel)
    assert_allclose(predictions[::10], expected, atol=1e-10)
    assert_allclose(model.set_params(n_jobs=1).fit(rows, y).predict(queries), predictions, 1e-12)


def test_mirrored_blocks_of_distances_give_the_exact_error():
    rows, y = formula.machines(700, 30)
    model = KernelAggregator(cv=KFold(3), n_jobs=2).fit(rows, y)
    residuals = formula.cv_residuals(rows, y, KFold(3).split(rows), model.bandwidth_)
    assert_allclose(model.consensus_.residuals, residuals, atol=1e-4)


def test_sampled_validation_rows_are_weighed_against_all_other_folds():
    rows, y = formula.machines(3000, 4)
    fitted = KernelAggregator(cv="loo", validation_rows=100).fit(rows, y).consensus_
    splits = [(np.arange(3000) != row, [row]) for row in fitted.validation_rows]
    assert len(splits) == 100
    assert_allclose(
        fitted.residuals, formula.cv_residuals(rows, y, splits, fitted.bandwidth), atol=1e-5
    )


@pytest.mark.parametrize(
    "splitter",
    [
        LeaveOneOut(),
        GroupKFold(3),
        TimeSeriesSplit(4),
        ShuffleSplit(3, test_size=0.2, train_size=0.5, random_state=0),
        RepeatedKFold(n_splits=3, n_repeats=2, random_state=0),
    ],
)
@pytest.mark.filterwarnings("ignore:The groups parameter is ignored")
def test_splitters_hide_the_right_rows(splitter):
    rows, y = formula.machines(90, 4)
    groups = np.arange(90) % 9
    model = KernelAggregator(cv=splitter).fit(rows, y, groups=groups)
    residuals = formula.cv_residuals(rows, y, splitter.split(rows, y, groups), model.bandwidth_)
    assert model.cv_error_ == pytest.approx(np.mean(residuals**2), rel=1e-5)


@pytest.mark.parametrize(
    ("params", "expected"),
    [
        ({"loss": "mae"}, lambda r: np.abs(r).mean()),
        ({"loss": mean_absolute_error}, lambda r: np.abs(r).mean()),
        ({"loss": lambda y, p: (y - p) ** 4}, lambda r: np.mean(r**4)),
        ({"loss": "quantile", "quantile": 0.8}, lambda r: mean_pinball_loss(r, 0 * r, alpha=0.8)),
        (
            {"loss": "huber", "delta": 0.2},
            lambda r: np.where(abs(r) < 0.2, r**2 / 2, 0.2 * abs(r) - 0.02).mean(),
        ),
    ],
)
def test_losses(params, expected):
    rows, y = formula.machines(100, 4)
    model = KernelAggregator(cv=KFold(5), **params).fit(rows, y)
    residuals = formula.cv_residuals(rows, y, KFold(5).split(rows), model.bandwidth_)
    assert model.cv_error_ == pytest.approx(expected(residuals), rel=1e-5)


def test_projection_and_scaling_come_before_the_distance():
    rows, y = formula.machines(100, 40)
    queries = formula.machines(10, 40, seed=1)[0]
    for scale, spread in [(None, 1), ("minmax", np.ptp(rows, axis=0)), ("standard", rows.std(0))]:
        model = KernelAggregator(n_components=5, scale=scale, random_state=0).fit(rows, y)
        matrix = model.consensus_.space.projection
        points, targets = rows / spread @ matrix, queries / spread @ matrix
        assert_allclose(
            model.predict(queries), formula.predict(points, y, targets, model.bandwidth_)
        )


def test_projecting_gives_the_same_numbers_without_numba(monkeypatch):
    rows, _ = formula.machines(100, 40)
    queries = np.where(np.eye(9, 40), 1e6, rows[:9])
    method = Method(n_components=5, scale="minmax")
    compiled = fit_space(rows, method, seed=0).embed(queries)
    monkeypatch.delitem(sys.modules, "numba")
    assert_array_equal(fit_space(rows, method, seed=0).embed(queries), compiled)


def test_mixcobra_adds_the_standardised_inputs_to_the_distance():
    rows, y = formula.machines(200, 4)
    inputs = np.random.default_rng(1).normal(size=(200, 2)) * [1, 1000]
    y = y + inputs[:, 0]  # which no machine has noticed
    model = KernelAggregator(input_weight="auto", random_state=0).fit(rows, y, inputs=inputs)
    assert model.cv_error_ < 0.5 * KernelAggregator(random_state=0).fit(rows, y).cv_error_
    share = model.input_weight_
    standard = inputs / inputs.std(axis=0) * np.sqrt(rows.var(axis=0).sum() / 2)
    points = np.hstack([np.sqrt(1 - share) * rows, np.sqrt(share) * standard])
    expected = formula.predict(points, y, points[:9], model.bandwidth_)
    assert_allclose(model.predict(rows[:9], inputs=inputs[:9]), expected)


def test_a_callable_kernel_is_a_function_of_the_l2_distance():
    rows, y = formula.machines(100, 4)
    model = KernelAggregator(lambda u: np.exp(-u), random_state=0).fit(rows, y)
    expected = formula.predict(rows, y, rows + 0.1, model.bandwidth_, "exponential", alpha=1.0)
    assert_allclose(model.predict(rows + 0.1), expected)


def test_the_edge_of_the_neighbourhood_is_exact():
    rows, y = np.array([[0.0], [3.0], [10.0]]), np.array([1.0, 2.0, 9.0])
    assert KernelAggregator("naive", bandwidth=3).fit(rows, y).predict([[0.0]]) == 1.0
    assert KernelAggregator("cobra", bandwidth=3).fit(rows, y).predict([[0.0]]) == 1.5


def test_compared_kernels_equal_separate_fits():
    rows, y = formula.machines(120, 40)
    for kernel, model in compare_kernels(rows, y, list(KERNELS), random_state=3).items():
        alone = KernelAggregator(kernel, random_state=3).fit(rows, y)
        assert (model.bandwidth_, model.cv_error_) == (alone.bandwidth_, alone.cv_error_)
        assert_allclose(model.predict(rows[:5]), alone.predict(rows[:5]))


@pytest.mark.parametrize("kernel", ["gaussian", "triangular"])
def test_explanations_rebuild_the_prediction(kernel):
    rows, y = formula.machines(60, 4)
    queries = np.vstack([rows[:5] + 0.1, np.full(4, 1e4)])
    weights = np.arange(60) % 3
    model = KernelAggregator(kernel, random_state=0).fit(rows, y, sample_weight=weights)
    why = model.explain(queries, top=60)
    assert_allclose((why.weights * y[why.rows]).sum(axis=1), model.predict(queries))
    assert_allclose(why.effective_rows, 1 / (why.weights**2).sum(axis=1))
    assert (np.diff(why.weights) <= 0).all()
    assert why.effective_rows[-1] == pytest.approx(1)
