"""The default model on ordinary tables that invite a wrong answer, and on their look-alikes."""

import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.model_selection import KFold, TimeSeriesSplit
from sklearn.tree import DecisionTreeRegressor

from kcagg import ConsensusRegressor


def table(rows=400):
    """The noise is 0.5, and the column d has no effect."""
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(rows, 4)), columns=list("abcd"))
    y = 2 * X.a + np.sin(2 * X.b) + X.c + 0.5 * rng.normal(size=rows)
    return X, y.to_numpy(copy=True), rng


def fit(X, y, **params):
    return ConsensusRegressor(random_state=0, **params).fit(X, y)


def rmse(predicted, observed):
    return np.sqrt(np.mean((predicted - np.asarray(observed)) ** 2))


@pytest.fixture(scope="module")
def model():
    """It also has columns that are constant up to rounding, nearly constant, and seldom set."""
    X, y, rng = table()
    X["rounded"] = np.where(rng.random(400) < 0.5, 0.1 + 0.2, 0.3)
    X["steady"], X["rare"] = 5 + 1e-9 * rng.normal(size=400), 1e-6 * (X.index == 3)
    return fit(X[:200], y[:200]), X[200:], y[200:]


@pytest.mark.parametrize(
    ("column", "value"),
    [("rounded", 0.4), ("steady", 6), ("rare", 1), ("d", 999_999), ("d", -1e300), ("d", 80)],
)
def test_a_far_value_in_a_column_without_effect_changes_little(model, column, value):
    fitted, X, y = model
    assert rmse(fitted.predict(X.assign(**{column: value})), y) < 0.9


def test_an_absurd_value_counts_as_missing(model):
    fitted, X, _ = model
    assert_allclose(fitted.predict(X.assign(a=123_456.0)), fitted.predict(X.assign(a=np.nan)))


def test_a_prediction_depends_on_its_row_alone(model):
    fitted, X, _ = model
    together = fitted.predict(pd.concat([X] * 3))
    assert_allclose([fitted.predict(X[i : i + 1])[0] for i in range(9)], together[:9], atol=1e-9)
    assert_allclose(fitted.aggregator_.predict(*_named(fitted, X)), together[:200], atol=1e-9)
    with ThreadPoolExecutor(4) as pool:
        for each in pool.map(fitted.predict, [pd.concat([X] * 3)] * 12):
            assert_array_equal(each, together)


def _named(fitted, X):
    return fitted.predict_machines(X), fitted._queries(X)[1]["inputs"]


def test_explanations_cite_rows_like_the_query(model):
    fitted, X, _ = model
    cited = table()[1][fitted.explain(X, top=3).rows].mean(axis=1)
    assert np.corrcoef(cited, fitted.predict(X))[0, 1] > 0.9


def test_the_model_is_small(model):
    assert len(pickle.dumps(model[0])) < 1.5e6


@pytest.mark.parametrize("factor", [100, 0.01])
def test_a_mistyped_response_spoils_nothing(factor):
    X, y, _ = table()
    y += 40
    y[7] *= factor
    with pytest.warns(UserWarning, match="Left out 1 of the rows"):
        fitted = fit(X[:200], y[:200])
    assert rmse(fitted.predict(X[200:]), y[200:]) < 0.65


def test_claims_keep_their_mean_and_are_never_negative():
    X, _, rng = table(900)
    y = (rng.random(900) < 0.3) * rng.lognormal(X.a / 2, 1.5)
    fitted = fit(X[:600], y[:600])
    assert len(fitted.aggregator_.hybrid_.rows) == 600
    assert fitted.predict(X[600:]).mean() == pytest.approx(y[:600].mean(), rel=0.15)
    assert fitted.predict(X[600:] * 3).min() >= 0
    assert fitted.predict_interval(X[600:] * 3).min() >= 0


def test_a_falling_line_may_cross_zero():
    rng = np.random.default_rng(0)
    height = rng.uniform(0, 2500, (200, 1))
    fitted = fit(height, 20 - 0.0065 * height[:, 0] + 0.3 * rng.normal(size=200))
    assert fitted.predict([[3400.0]])[0] == pytest.approx(-2.1, abs=1.5)


@pytest.mark.parametrize("as_date", [True, False])
def test_a_steady_trend_goes_on_after_the_last_day(as_date):
    X, y, _ = table()
    X["day"] = pd.date_range("2020-01-01", periods=400) if as_date else np.arange(400)
    y += np.arange(400) / 10
    errors = fit(X[:250], y[:250], cv=TimeSeriesSplit()).errors(X[250:], y[250:])
    assert errors["aggregate"] < 0.9
    assert errors["aggregate"] < errors.drop("aggregate").median()


def test_free_text_helps():
    X, y, rng = table(700)
    words = rng.choice([f"word{k}" for k in range(40)], size=(700, 4))
    y += 3 * np.isin(words, ["word1", "word2", "word3"]).sum(axis=1)
    X["title"] = [" ".join(row) for row in words]
    assert rmse(fit(X[:500], y[:500]).predict(X[500:]), y[500:]) < 0.9  # Without it, 1.6.


def test_many_categories_are_learnt_as_well_as_by_a_booster_made_for_them():
    rng = np.random.default_rng(0)
    codes, effects = rng.integers(12, size=(900, 25)), rng.normal(size=(25, 12))
    y = (effects[np.arange(25), codes] / np.arange(1, 26)).sum(axis=1) + 0.2 * rng.normal(size=900)
    X = pd.DataFrame(codes).add_prefix("c").astype("category")
    theirs = HistGradientBoostingRegressor().fit(X[:600], y[:600]).predict(X[600:])
    assert rmse(fit(X[:600], y[:600]).predict(X[600:]), y[600:]) < 0.9 * rmse(theirs, y[600:])


def test_a_timestamp_keeps_its_detail_in_a_machine_that_computes_in_float32():
    seconds = np.arange(200.0)[:, None]
    fitted = fit(1.7e9 + seconds, seconds[:, 0] % 50, machines=[DecisionTreeRegressor()])
    assert_allclose(fitted.predict_machines(1.7e9 + seconds[10:40]), seconds[10:40], atol=1)


@pytest.mark.parametrize("exact_rows", [1000, 50])
@pytest.mark.parametrize("cv", [None, KFold(4)])
def test_a_process_predicts_from_all_rows_but_never_a_row_from_itself(cv, exact_rows):
    X, _, rng = table(120)
    machines, y = {"gp": {"exact_rows": exact_rows}}, np.sin(3 * X.a.to_numpy())
    plain = fit(X, y, machines=machines, cv=cv)
    assert plain.machine_errors_["gp"] < 0.1
    for machine in (each["gp"] for each in plain.machines_):
        posterior = machine.posterior_
        assert len(posterior.centres if exact_rows > 120 else posterior.y) == 120
    moved = fit(X, y + 0.5 * (X.index == 7), machines=machines, cv=cv)
    before, after = (each.held_out_predictions_["gp"] for each in (plain, moved))
    assert after[7] == pytest.approx(before[7], abs=1e-7)
    assert (after - before).abs().max() > 0.01


def test_few_groups_do_not_let_the_corrections_read_the_response():
    rng = np.random.default_rng(0)
    groups, days = np.divmod(np.arange(100), 10)
    y = days + 3 * rng.normal(size=10)[groups] + 0.3 * rng.normal(size=100)
    fitted = ConsensusRegressor(random_state=0).fit(days[:, None], y, groups=groups)
    assert fitted.cv_error_ > 0.9 * np.var(y - days)
