import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats

from kcagg.distribution.model import fit_distribution
from kcagg.distribution.rows import HeldOut, effective_rows

INTERVAL = np.array([0.05, 0.95])


def make_rows(predicted, y, rng, inputs=None, groups=None):
    machines = predicted[:, None] + 0.2 * rng.normal(size=(len(y), 4))
    return HeldOut(predicted, y, np.ones(len(y)), machines, inputs, groups)


def ask(distribution, rows, levels=INTERVAL, imputed=None):
    return distribution.quantiles(levels, rows.predicted, rows.machines, rows.inputs, imputed)


def covered(rows, count, **options):
    """Learn from the first `count` rows, and tell which of the others are in their intervals."""
    new = rows.take(slice(count, None))
    lower, upper = ask(fit_distribution(rows.take(slice(count)), **options), new).T
    return (lower <= new.y) & (new.y <= upper)


def test_skewed_errors_get_their_true_quantiles():
    rng, levels = np.random.default_rng(0), np.array([0.05, 0.25, 0.5, 0.75, 0.95])
    predicted = rng.uniform(0, 10, 3200)
    rows = make_rows(predicted, predicted + rng.exponential(size=3200) - 1, rng)
    quantiles = ask(fit_distribution(rows.take(slice(3000))), rows.take(slice(3000, None)), levels)
    offsets = (quantiles - predicted[3000:, None]).mean(axis=0)
    assert_allclose(offsets + 1, stats.expon.ppf(levels), rtol=0.08, atol=0.02)


def test_prices_are_covered_in_every_quarter():
    rng = np.random.default_rng(0)
    predicted = rng.lognormal(size=6000)
    rows = make_rows(predicted, predicted * rng.lognormal(0, 0.3, 6000), rng)
    inside = covered(rows, 2000)[np.argsort(predicted[2000:])].reshape(4, -1).mean(axis=1)
    assert inside.min() > 0.87
    assert inside.max() < 0.95


@pytest.mark.parametrize("count", [12, 40, 150])
def test_few_rows_cover_on_average(count):
    shares = []
    for rng in map(np.random.default_rng, range(30)):
        predicted = rng.normal(size=count + 200)
        rows = make_rows(predicted, predicted + rng.normal(size=count + 200), rng)
        shares.append(covered(rows, count).mean())
    assert 0.88 < np.mean(shares) < 0.97


def test_predictions_that_left_one_row_out_do_not_give_its_response_away():
    rng = np.random.default_rng(0)
    y = rng.normal(size=700)
    predicted = np.r_[(y[:200].sum() - y[:200]) / 199, np.full(500, y[:200].mean())]
    rows = make_rows(predicted, y, rng)._replace(machines=np.ones((700, 1)))
    assert covered(rows, 200).mean() > 0.85


def test_new_groups_are_covered():
    shares, groups = [], np.r_[np.repeat(np.arange(8), 25), np.arange(8, 308)]
    for rng in map(np.random.default_rng, range(30)):
        predicted, traits = rng.normal(size=500), rng.normal(size=(308, 2))[groups]
        y = predicted + rng.normal(size=308)[groups] + 0.3 * rng.normal(size=500)
        shares.append(covered(make_rows(predicted, y, rng, traits, groups), 200).mean())
    assert 0.86 < np.mean(shares) < 0.95


@pytest.mark.parametrize("change", ["none", "growing noise", "growing bias", "swings"])
def test_later_rows_are_covered(change):
    shares, time = [], np.arange(400.0)
    for rng in map(np.random.default_rng, range(10)):
        predicted, noise = rng.normal(size=400) + time / 20, rng.normal(size=400)
        errors = {
            "none": noise,
            "growing noise": noise * (0.5 + time / 150),
            "growing bias": noise + time / 100,
            "swings": noise + 2 * np.sin(time / 30 + rng.uniform(0, 7)),
        }[change]
        rows = make_rows(predicted, predicted + errors, rng, time[:, None])
        shares.append(covered(rows, 300, timed=True).mean())
    assert np.mean(shares) > 0.86


def test_a_forecast_along_a_steady_trend_stays_narrow():
    rng, time = np.random.default_rng(0), np.arange(400.0)
    rows = make_rows(time, time + rng.normal(size=400), rng, time[:, None])
    distribution = fit_distribution(rows.take(slice(300)), timed=True)
    assert np.diff(ask(distribution, rows.take(slice(300, None)))).max() < 2 * 3.29


def test_rows_piled_on_a_bound_are_covered_though_predictions_just_miss_it():
    rng = np.random.default_rng(0)
    signal = rng.normal(size=900)
    predicted = np.maximum(signal, 0) + 0.002 * (np.arange(900) >= 400)
    rows = make_rows(predicted, np.maximum(signal + 0.2 * rng.normal(size=900), 0), rng)
    assert covered(rows, 400, bounds=(0.0, np.inf)).mean() > 0.88


def test_an_unknown_input_adds_the_variance_that_its_column_explains():
    rng = np.random.default_rng(0)
    inputs = rng.normal(size=(1500, 3))
    predicted = inputs[:, 0] * inputs[:, 1] + 3 * np.abs(inputs[:, 0])
    rows = make_rows(predicted, predicted + 0.5 * rng.normal(size=1500), rng, inputs)
    distribution, new = fit_distribution(rows), rows.take(slice(50))
    known, first, second, idle = (
        np.diff(ask(distribution, new, imputed=np.tile(np.arange(3) == column, (50, 1)))).mean()
        for column in (-1, 0, 1, 2)
    )
    assert known < idle < 1.5 * known < second < first
    assert first > 3.29 * 3 * np.abs(inputs[:, 0]).std()


def test_rows_that_err_together_count_as_their_groups():
    rng, groups = np.random.default_rng(0), np.repeat(np.arange(20), 50)
    together = make_rows(np.zeros(1000), rng.normal(size=20)[groups], rng)
    apart = make_rows(np.zeros(1000), rng.normal(size=1000), rng)
    assert effective_rows(together, groups) == pytest.approx(19)
    assert effective_rows(apart, groups) > 500


@pytest.mark.parametrize("seed", range(40))
def test_quantiles_are_finite_ordered_and_within_the_bounds(seed):
    rng = np.random.default_rng(seed)
    count = rng.choice([1, 2, 3, 10, 200])
    draws = [rng.normal, rng.standard_cauchy, rng.poisson, lambda size: np.zeros(size)]
    predicted, y, machines, inputs = (
        1.0 * draws[rng.integers(4)](size=shape)
        for shape in (count, count, (count, 20), (count, 2))
    )
    weights, groups = rng.lognormal(0, 3, count), rng.integers(rng.integers(1, 99), size=count)
    bounds = (y.min(), np.inf) if seed % 3 else (-np.inf, y.max())
    rows = HeldOut(predicted, y, weights, machines, inputs, groups)
    distribution = fit_distribution(rows, timed=bool(seed % 2), bounds=bounds)
    levels = np.sort(np.r_[1e-300, 1e-9, rng.uniform(size=40), 0.4995, 0.5, 1 - 1e-16])
    far = rng.standard_cauchy((30, 23)) ** 3
    quantiles = distribution.quantiles(levels, far[:, 0], far[:, 1:21], far[:, 21:])
    assert np.isfinite(quantiles).all()
    assert (np.diff(quantiles) >= 0).all()
    assert bounds[0] <= quantiles.min()
    assert quantiles.max() <= bounds[1]


@pytest.mark.parametrize("factor", [2.0**-40, 2.0**40])
def test_quantiles_follow_the_unit_of_the_response(factor):
    rng = np.random.default_rng(0)
    inputs = rng.normal(size=(300, 2))
    rows = make_rows(inputs[:, 0], inputs[:, 0] + rng.normal(size=300), rng, inputs)
    scaled = rows._replace(predicted=factor * rows.predicted, y=factor * rows.y)
    plain, other = (
        ask(fit_distribution(each.take(slice(100))), each.take(slice(100, None)))
        for each in (rows, scaled)
    )
    assert_allclose(other, factor * plain)


@pytest.mark.parametrize(("count", "most"), [(300, 60e3), (3000, 330e3), (20_000, 800e3)])
def test_it_takes_little_room(count, most):
    rng = np.random.default_rng(0)
    rows = make_rows(*rng.normal(size=(2, count)), rng, rng.normal(size=(count, 10)))
    assert len(pickle.dumps(fit_distribution(rows))) < most
