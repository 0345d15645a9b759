from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.model_selection import TimeSeriesSplit

from kcagg import ConsensusRegressor, HybridAggregator, KernelAggregator

AGGREGATORS = pytest.mark.parametrize("kind", [HybridAggregator, KernelAggregator])
TRUE_WIDTH = 3.29  # That of a 90% interval for standard normal noise.


def draw(seed=0, rows=700):
    rng = np.random.default_rng(seed)
    signal = rng.normal(20, 3, rows)
    return signal[:, None] + 0.3 * rng.normal(size=(rows, 6)), signal + rng.normal(size=rows), rng


def judge(model, X, y, **options):
    """Return the coverage and the median width of the 90% intervals."""
    lower, upper = model.predict_interval(X, **options).T
    return np.mean((lower <= y) & (y <= upper)), np.median(upper - lower)


@AGGREGATORS
def test_an_interval_is_two_quantiles_and_levels_keep_their_order(kind):
    P, y, _ = draw(rows=100)
    model = kind(random_state=0).fit(P, y)
    quantiles = model.predict_quantiles(P, [0.9, 0.1, 0.5])
    assert_allclose(model.predict_interval(P, 0.8), quantiles[:, [1, 0]])
    assert_allclose(model.predict_quantiles(P[3:4], 0.5), quantiles[3:4, 2:])
    for levels in [], [0.5, 1], 0, [[0.5]], "median", np.nan:
        with pytest.raises(ValueError, match="strictly between 0 and 1"):
            model.predict_quantiles(P, levels)
    with pytest.raises(ValueError, match="imputed has shape"):
        model.predict_interval(P, imputed=np.ones((100, 2)))


@AGGREGATORS
def test_intervals_lean_the_way_of_the_errors(kind):
    P, _, rng = draw()
    model = kind(random_state=0).fit(P, P.mean(axis=1) + rng.exponential(size=700))
    below, above = np.mean(model.predict_interval(P) - model.predict(P)[:, None], axis=0)
    assert above > -1.6 * below > 0


@AGGREGATORS
@pytest.mark.filterwarnings("ignore:Left out 1 of the rows")
@pytest.mark.parametrize("seed", range(3))
def test_one_mistyped_response_leaves_the_intervals_sound(kind, seed):
    P, y, _ = draw(seed)
    y[7] *= 100
    coverage, width = judge(kind(random_state=0).fit(P[:200], y[:200]), P[200:], y[200:])
    assert coverage > 0.85
    assert width < 1.3 * TRUE_WIDTH


@AGGREGATORS
def test_a_response_piled_at_zero_is_covered_and_has_no_negative_quantile(kind):
    for seed in range(3):
        P, y = (np.maximum(each - 21, 0) for each in draw(seed)[:2])
        model = kind(random_state=0).fit(P[:200], y[:200])
        assert model.predict_quantiles(P[200:] - 5, [1e-6, 0.5]).min() == 0
        assert judge(model, P[200:], y[200:])[0] > 0.86


@AGGREGATORS
def test_intervals_reach_machines_that_left_the_training_range(kind):
    P, y, _ = draw()
    assert judge(kind(random_state=0).fit(P[:200], y[:200]), P[200:] + 60, y[200:] + 60)[0] > 0.9


@AGGREGATORS
def test_intervals_are_honest_on_a_thousand_machines_of_noise(kind):
    results = []
    for rng in map(np.random.default_rng, range(4)):
        P, y = rng.normal(size=(400, 1000)), rng.normal(size=400)
        results.append(judge(kind(random_state=0).fit(P[:100], y[:100]), P[100:], y[100:]))
    coverage, width = np.mean(results, axis=0)
    assert coverage > 0.86
    assert width < 1.2 * TRUE_WIDTH


@AGGREGATORS
def test_new_groups_and_later_rows_are_covered(kind):
    groups, time = np.r_[np.repeat(np.arange(10), 20), np.arange(10, 210)], np.arange(400)
    shares = []
    for P, y, rng in (draw(seed, 400) for seed in range(6)):
        grouped = y + 2 * rng.normal(size=210)[groups]
        by_group = kind(random_state=0).fit(P[:200], grouped[:200], groups=groups[:200])
        P_rising, rising = P + time[:, None] / 10, y + time / 9
        by_time = kind(random_state=0, cv=TimeSeriesSplit()).fit(P_rising[:300], rising[:300])
        later = judge(by_time, P_rising[300:], rising[300:])[0]
        shares.append([judge(by_group, P[200:], grouped[200:])[0], later])
    assert np.mean(shares, axis=0).min() > 0.86


def test_a_response_without_noise_is_not_missed_by_rounding():
    y = np.linspace(0, 1, 200)
    model = HybridAggregator(random_state=0).fit(y[::2, None], y[::2])
    coverage, width = judge(model, y[1::2, None], y[1::2])
    assert coverage == 1
    assert width < 1e-6


def test_groups_that_the_machines_folds_give_away_do_not_narrow_the_intervals():
    def subjects(rng, count):
        groups, days = np.divmod(np.arange(10 * count), 10)
        levels = rng.normal(size=count)[groups] * (1 + days / 5)
        return days[:, None] * 1.0, days + levels + 0.3 * rng.normal(size=len(days)), groups

    shares = []
    for rng in map(np.random.default_rng, range(12)):
        X, y, groups = subjects(rng, 7)
        model = ConsensusRegressor(["ridge", "tree"], random_state=0).fit(X, y, groups=groups)
        shares.append(judge(model, *subjects(rng, 100)[:2])[0])
    assert np.mean(shares) > 0.86


def test_a_repeat_of_training_rows_gets_a_narrow_interval_that_still_covers():
    P, y, rng = draw(rows=300)
    inputs = rng.normal(size=(300, 2))
    twice, noisy = np.tile(np.arange(200), 2), 0.1 * rng.normal(size=400)
    model = HybridAggregator(random_state=0).fit(P[twice], y[twice] + noisy, inputs=inputs[twice])
    again = y[:200] + 0.1 * rng.normal(size=200)
    coverage, width = judge(model, P[:200], again, inputs=inputs[:200])
    assert coverage > 0.85
    assert width < 0.2 * TRUE_WIDTH
    assert judge(model, P[200:], y[200:], inputs=inputs[200:])[1] > 3 * width


def test_the_kernel_learns_its_distribution_when_asked_even_by_several_threads():
    P, y, _ = draw()
    model = KernelAggregator(random_state=0).fit(P, y)
    assert "_distribution" not in vars(model)
    with ThreadPoolExecutor(4) as pool:
        answers = list(pool.map(model.predict_interval, [P] * 8))
    assert_array_equal(
        answers, [KernelAggregator(random_state=0).fit(P, y).predict_interval(P)] * 8
    )


@pytest.fixture(scope="module", params=[None, KernelAggregator()], ids=["hybrid", "kernel"])
def fitted(request):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(600, 3)), columns=["a", "idle", "patchy"])
    X["shade"], X["kind"] = rng.choice(["x", "y"], 600), rng.choice(["u", "v", "w"], 600)
    y = 2 * X["a"] + X["kind"].map({"u": -2, "v": 0, "w": 3}) + 0.5 * rng.normal(size=600)
    X.loc[::10, "patchy"] = np.nan
    model = ConsensusRegressor(["ridge", "tree"], request.param, random_state=0)
    return model.fit(X[:300], y[:300]), X[300:], y[300:]


@pytest.mark.parametrize(
    "change",
    [{"a": np.nan}, {"a": -999.0}, {"a": 50.0}, {"a": 1e300}, {"kind": "new"}, {"kind": None}],
)
def test_a_value_that_matters_and_is_unknown_or_far_widens_the_interval(fitted, change):
    model, X, y = fitted
    coverage, width = judge(model, X.assign(**change), y)
    assert width > 2.5 * judge(model, X, y)[1]
    assert coverage > 0.86 or change.get("a") in (50.0, 1e300)
    assert np.isfinite(model.predict(X.assign(**change))).all()


@pytest.mark.parametrize("change", [{"idle": np.nan}, {"shade": "new"}, {"patchy": np.nan}])
def test_an_unknown_value_without_effect_widens_it_little(fitted, change):
    model, X, y = fitted
    assert judge(model, X.assign(**change), y)[1] < 1.6 * judge(model, X, y)[1]
