"""The optimisers find the bandwidth that a dense, exact search finds."""

import formula
import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.model_selection import KFold

from kcagg import KernelAggregator
from kcagg.core.kernels import KERNELS
from kcagg.core.optimizers import SCHEDULES, gradient_descent, grid_search

ROWS, Y = formula.machines(200, 6)


def exact_error(rows, y, h, kernel="gaussian"):
    return np.mean(formula.cv_residuals(rows, y, KFold(5).split(rows), h, kernel) ** 2)


def dense_best(rows, y, low, high, kernel="gaussian"):
    fixed = (
        KernelAggregator(kernel, bandwidth=h, cv=KFold(5)) for h in np.geomspace(low, high, 120)
    )
    return min(model.fit(rows, y).cv_error_ for model in fixed)


@pytest.mark.parametrize("kernel", KERNELS)
def test_the_default_is_within_a_thousandth_of_a_dense_grid(kernel):
    model = KernelAggregator(kernel, cv=KFold(5)).fit(ROWS, Y)
    assert model.cv_error_ <= 1.001 * dense_best(ROWS, Y, 0.02, 10, kernel)


@pytest.mark.parametrize("kernel", ["gaussian", "epanechnikov"])
def test_tuning_resolves_distances_that_are_all_nearly_equal(kernel):
    rng = np.random.default_rng(0)
    y = rng.normal(size=150)
    rows = y[:, None] / 2 + rng.normal(size=(150, 400))
    model = KernelAggregator(kernel, cv=KFold(5)).fit(rows, y)
    assert model.cv_error_ <= 1.001 * dense_best(rows, y, 1, 60, kernel)


@pytest.mark.parametrize("width", [3, 40])
def test_clusters_far_apart_are_beyond_single_precision_but_not_beyond_tuning(width):
    rows, y = formula.machines(120, width)
    offset = 1e6 * (np.arange(120) % 2)
    rows, y = rows + offset[:, None], y + offset
    model = KernelAggregator(cv=KFold(5)).fit(rows, y)
    assert model.cv_error_ == pytest.approx(exact_error(rows, y, model.bandwidth_), rel=1e-3)
    assert model.cv_error_ < 0.2


@pytest.mark.parametrize("schedule", SCHEDULES)
def test_each_schedule_descends_to_the_minimum(schedule):
    settings = {"schedule": schedule, "start": 3.0}
    model = KernelAggregator(cv=KFold(5), optimizer="gradient", optimizer_params=settings)
    trace = model.fit(ROWS, Y).trace_
    assert trace.points[0] == pytest.approx(3.0)
    assert model.cv_error_ <= 1.001 * KernelAggregator(cv=KFold(5)).fit(ROWS, Y).cv_error_


@pytest.mark.parametrize("kernel", sorted({*KERNELS} - {"compact_exponential", "naive", "cobra"}))
def test_the_gradient_is_the_slope_of_the_error(kernel):
    settings = {"start": 4.0, "max_iter": 1}
    model = KernelAggregator(kernel, cv=KFold(5), optimizer="gradient", optimizer_params=settings)
    slope = model.fit(ROWS, Y).trace_.gradients[0]
    above, below = model.consensus_.error_curve(4 * np.exp([1e-6, -1e-6]))[1]
    assert slope == pytest.approx((above - below) / 2e-6, rel=1e-3)
    if kernel not in ("epanechnikov", "triangular"):  # whose kinks make the exact slope jagged
        above, below = (exact_error(ROWS, Y, 4 * np.exp(step), kernel) for step in (0.01, -0.01))
        assert slope == pytest.approx((above - below) / 0.02, rel=0.05)


@pytest.mark.parametrize("loss", ["mae", "huber", "quantile"])
def test_descent_follows_each_loss(loss):
    params = {"loss": loss, "quantile": 0.8, "random_state": 0}
    descended = KernelAggregator(optimizer="gradient", **params).fit(ROWS, Y)
    assert descended.cv_error_ <= 1.002 * KernelAggregator(**params).fit(ROWS, Y).cv_error_


def test_a_kernel_without_a_gradient_is_searched():
    descended = KernelAggregator("naive", optimizer="gradient", random_state=0).fit(ROWS, Y)
    assert descended.bandwidth_ == KernelAggregator("naive", random_state=0).fit(ROWS, Y).bandwidth_


def test_grids_from_a_list_or_a_range():
    grid = np.geomspace(0.05, 5, 25)
    errors = [exact_error(ROWS, Y, h) for h in grid]
    listed = KernelAggregator(bandwidth=grid.tolist(), cv=KFold(5)).fit(ROWS, Y)
    assert listed.bandwidth_ == grid[np.argmin(errors)]
    assert_allclose(listed.trace_.values, errors, rtol=5e-3)
    assert_allclose(listed.consensus_.error_curve(grid)[1], errors, rtol=5e-3)
    settings = {"low": 0.05, "high": 5, "n_values": 25}
    ranged = KernelAggregator(optimizer="grid", optimizer_params=settings, cv=KFold(5))
    assert ranged.fit(ROWS, Y).bandwidth_ == pytest.approx(listed.bandwidth_)


def test_the_optimisers_minimise_any_function():
    def bumpy(x):
        return (x - 1) ** 2 * (1 + np.sin(2.5 * (x - 1)) ** 2)

    assert gradient_descent(bumpy, start=2.4, rate=1).best_point == pytest.approx(1, abs=1e-5)
    assert gradient_descent(bumpy, low=-4, high=6).best_point == pytest.approx(1, abs=1e-5)
    assert grid_search(bumpy, low=-3, high=5, n_values=500).best_point == pytest.approx(1.008016)
    assert grid_search(bumpy, [0, 1.5, 7]).best_point == 1.5


@pytest.mark.parametrize("cv", [5, "loo"])
def test_repeated_rows_leave_the_bandwidth_alone(cv):
    once = KernelAggregator(cv=cv, random_state=0).fit(ROWS, Y)
    thrice = KernelAggregator(cv=cv, random_state=0).fit(np.tile(ROWS, (3, 1)), np.tile(Y, 3))
    assert thrice.bandwidth_ == pytest.approx(once.bandwidth_)


def test_rows_that_coincide_by_chance_are_not_taken_for_repeats():
    rng = np.random.default_rng(0)
    chance = rng.choice([0.1, 0.5, 0.9], 600)
    y = (rng.random(600) < chance).astype(float)
    model = KernelAggregator(random_state=0).fit(chance[:, None], y)
    assert_allclose(model.predict([[0.1], [0.9]]), [0.1, 0.9], atol=0.07)
