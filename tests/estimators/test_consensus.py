import io
import pickle
import time

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import BaseEstimator, RegressorMixin, clone
from sklearn.compose import make_column_transformer
from sklearn.ensemble import ExtraTreesRegressor, VotingRegressor
from sklearn.exceptions import NotFittedError
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LinearRegression, LogisticRegression, Ridge
from sklearn.model_selection import GridSearchCV, KFold, cross_val_predict, cross_val_score
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

from kcagg import ConsensusRegressor, HybridAggregator, KernelAggregator
from kcagg.study.data.simulation import simulate_model

X, Y = simulate_model(1, seed=0, n=150)
NEW, NEW_Y = simulate_model(1, seed=1, n=60)
QUICK = {"ridge": "ridge", "rf": {"trees": [5, 20]}}


def model(machines=QUICK, aggregator=None, **params):
    aggregator = KernelAggregator() if aggregator is None else aggregator
    return ConsensusRegressor(machines, aggregator, random_state=0, **params)


def messy_table(rows=200):
    rng = np.random.default_rng(0)
    table = pd.DataFrame(
        {
            "size": rng.normal(size=rows),
            "town": rng.choice(["north", "south", "west"], rows),
            "day": pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(999, size=rows), "D"),
        },
        index=rng.permutation(rows) + 1000,
    )
    y = table["size"] + 3 * (table.town == "west") + 2 * table.day.dt.year
    return table.mask(rng.random(table.shape) < 0.02), y


class Scripted(RegressorMixin, BaseEstimator):
    def __init__(self, answer=None):
        self.answer = answer

    def fit(self, X, y):
        if self.answer is None:
            raise RuntimeError("out of fuel")
        return self

    def predict(self, X):
        return self.answer(X)


@parametrize_with_checks([ConsensusRegressor()])
def test_scikit_learns_checks(estimator, check):
    check(estimator)


def test_cross_fitting_equals_a_plain_loop():
    folds = KFold(4, shuffle=True, random_state=0)
    fitted = model([Ridge()], cv=folds).fit(X, Y)
    held_out = fitted.held_out_predictions_["Ridge"].sort_index()
    assert_allclose(held_out, cross_val_predict(Ridge(), X, Y, cv=folds))
    assert fitted.machine_errors_["Ridge"] == pytest.approx(np.sqrt(np.mean((held_out - Y) ** 2)))
    each = [Ridge().fit(X[train], Y[train]).predict(NEW) for train, _ in folds.split(X)]
    assert_allclose(fitted.predict_machines(NEW)["Ridge"], np.mean(each, axis=0))


def test_the_papers_protocol_equals_its_formula():
    fitted = model([Ridge(), KNeighborsRegressor()], split=0.5).fit(X, Y)
    first, second = fitted.machine_rows_, fitted.aggregation_rows_
    assert (len(first), sorted([*first, *second])) == (75, list(range(150)))
    machines = [machine.fit(X[first], Y[first]) for machine in (Ridge(), KNeighborsRegressor())]
    P, Q = (np.column_stack([m.predict(rows) for m in machines]) for rows in (X[second], NEW))
    squares = ((Q[:, None] - P) ** 2).sum(axis=2)
    weights = np.exp(-squares / (2 * fitted.aggregator_.bandwidth_**2))
    assert_allclose(fitted.predict(NEW), weights @ Y[second] / weights.sum(axis=1), atol=1e-8)
    assert_array_equal(fitted.explain(NEW, top=1).rows[:, 0], second[weights.argmax(axis=1)])


def test_the_paper_is_one_call():
    fitted = ConsensusRegressor.paper(n_components=9, random_state=0).fit(X, Y)
    errors = fitted.errors(NEW, NEW_Y)
    assert (len(errors), len(fitted.machine_rows_)) == (1001, 75)
    assert errors["aggregate"] == pytest.approx(
        np.std(NEW_Y) * (1 - fitted.score(NEW, NEW_Y)) ** 0.5
    )
    assert errors["aggregate"] < np.std(NEW_Y)


def test_the_default_takes_text_dates_and_missing_values():
    table, y = messy_table()
    fitted = ConsensusRegressor(random_state=0).fit(table[:150], y[:150])
    assert isinstance(fitted.aggregator_, HybridAggregator)
    assert fitted.score(table[150:], y[150:]) > 0.8
    assert fitted.predict_machines(table[150:]).index.equals(table.index[150:])
    strange = pd.DataFrame({"size": [None], "town": ["unheard of"], "day": [None]})
    lower, upper = fitted.predict_interval(strange)[0]
    assert y.min() < fitted.predict(strange)[0] < y.max()
    assert lower < fitted.predict(strange)[0] < upper
    assert fitted.explain(table[:3], top=4).rows.shape == (3, 4)


def test_each_machine_gets_the_columns_it_can_read():
    table, y = messy_table()
    by_name = make_pipeline(make_column_transformer((OneHotEncoder(), ["town"])), Ridge())
    numeric = make_pipeline(StandardScaler(), Ridge())
    own = Scripted(lambda rows: (rows[["town"]] == "west").to_numpy())
    fitted = model({"by_name": by_name, "numeric": numeric, "own": own}).fit(table, y)
    assert_array_equal(fitted.predict_machines(table)["own"], table.town == "west")
    assert fitted.machine_errors_["numeric"] < fitted.machine_errors_["by_name"] < y.std()
    assert not hasattr(numeric[-1], "coef_")


def test_a_frozen_machine_is_never_refitted():
    trained = LinearRegression().fit(NEW, NEW_Y)
    unfitted = model([FrozenEstimator(trained), "tree"])
    assert cross_val_score(unfitted, X, Y, cv=3, error_score="raise").mean() > 0
    columns = clone(unfitted).fit(X, Y).predict_machines(X)
    assert_array_equal(columns["LinearRegression"], LinearRegression().fit(NEW, NEW_Y).predict(X))


def test_search_pipeline_and_pickle():
    grid = {"consensusregressor__aggregator__bandwidth": [1e3, 0.7]}
    search = GridSearchCV(make_pipeline(StandardScaler(), model()), grid, cv=2).fit(X, Y)
    assert search.best_params_ == {"consensusregressor__aggregator__bandwidth": 0.7}
    assert_array_equal(pickle.loads(pickle.dumps(search)).predict(NEW), search.predict(NEW))


def test_any_regressor_can_aggregate():
    fitted = model(aggregator=LinearRegression()).fit(X, Y)
    stack = LinearRegression().fit(fitted.held_out_predictions_, Y[fitted.aggregation_rows_])
    assert_allclose(fitted.predict(NEW), stack.predict(fitted.predict_machines(NEW)))
    assert not hasattr(fitted, "predict_interval")


def test_mixcobra_gets_the_inputs():
    blind = [Scripted(lambda rows: rows[:, 1])]
    mixed = model(blind, KernelAggregator(input_weight=0.9)).fit(X[:, :2], X[:, 0])
    assert mixed.score(NEW[:, :2], NEW[:, 0]) > 0.9


def test_one_seed_gives_one_answer_whatever_the_jobs_or_row_order():
    machines = ["boost", ExtraTreesRegressor(5)]
    expected = model(machines).fit(X, Y).predict(NEW)
    assert_array_equal(model(machines, n_jobs=2).fit(X, Y).predict(NEW), expected)
    assert_array_equal(model(machines).fit(X[::-1], Y[::-1]).predict(NEW), expected)
    assert (model(machines).set_params(random_state=1).fit(X, Y).predict(NEW) != expected).any()


def test_the_default_follows_the_units_of_y():
    expected = ConsensusRegressor(random_state=0).fit(X, Y).predict(NEW)
    for shift, scale in (1e9, 1), (0, 1e6), (0, 1e-6):
        moved = ConsensusRegressor(random_state=0).fit(X, shift + scale * Y).predict(NEW)
        assert_allclose((moved - shift) / scale, expected, atol=1e-4)


def test_a_constant_response_and_a_handful_of_rows():
    assert_allclose(ConsensusRegressor().fit(X[:30], np.full(30, 7.0)).predict(NEW), 7)
    for rows in 3, 6:
        assert np.isfinite(ConsensusRegressor().fit(X[:rows], Y[:rows]).predict(NEW)).all()


def test_weights_reach_machines_through_pipelines_or_repetition():
    weights = np.random.default_rng(0).integers(0, 4, len(Y))
    machines = [make_pipeline("passthrough", Ridge()), KNeighborsRegressor(3)]
    fitted = model(machines, split=0.5).fit(X, Y, sample_weight=weights)
    rows = fitted.machine_rows_.repeat(weights[fitted.machine_rows_])
    expected = [clone(machine).fit(X[rows], Y[rows]).predict(NEW) for machine in machines]
    assert_allclose(fitted.predict_machines(NEW).T, expected)
    assert weights[fitted.aggregation_rows_].all()
    with pytest.warns(UserWarning, match="'KNeighborsRegressor' takes no sample_weight"):
        model(machines).fit(X, Y, sample_weight=weights + 0.5)


@pytest.mark.parametrize(
    ("params", "message"),
    [
        ({"machines": {"car": Scripted()}}, "'car' failed to fit: RuntimeError: out of fuel"),
        ({"machines": {"car": Scripted(lambda x: x[:, 0] * np.nan)}}, "'car' predicted NaN"),
        ({"machines": {"car": Scripted(lambda x: x)}}, r"'car' returned shape \(30, 10\)"),
        ({"machines": {"car": Scripted(lambda x: 1 / 0)}}, "'car' failed to predict"),
        ({"machines": [Ridge]}, "'Ridge' is a class"),
        ({"machines": [LogisticRegression()]}, "is a classifier"),
        ({"machines": ["rff"]}, "unknown family 'rff'"),
        ({"machines": [("a", Ridge()), ("a", Ridge())]}, "2 machines are named 'a'"),
        ({"machines": []}, "machines is empty"),
        ({"aggregator": "gaussian"}, "aggregator must be.*'gaussian'"),
        ({"split": 1.5}, "split must be.*1.5"),
        ({"cv": "all"}, "cv must be.*'all'"),
        ({"cv": 200}, "needs at least 200 rows.*n_samples=150"),
        ({"scale_inputs": "unit"}, "'unit'"),
    ],
)
def test_errors_name_their_cause(params, message):
    fitted = model().fit(X, Y)
    with pytest.raises(ValueError, match=message):
        fitted.set_params(**params).fit(X, Y)
    with pytest.raises(NotFittedError):
        fitted.predict(NEW)


def test_columns_are_matched_by_name(capfd):
    table, y = messy_table()
    fitted = model().fit(table, y)
    with pytest.raises(ValueError, match="town"):
        fitted.predict(table.rename(columns={"town": "city"}))
    with pytest.raises(ValueError, match="same order"):
        fitted.predict(table[table.columns[::-1]])
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize(
    "wrapper", [GridSearchCV(Ridge(), {"alpha": [1]}), VotingRegressor([("only", Ridge())])]
)
def test_weights_pass_through_searches_and_ensembles(wrapper):
    weights = np.random.default_rng(0).uniform(size=len(Y))
    fitted = model([Ridge(), wrapper]).fit(X, Y, sample_weight=weights)
    assert_allclose(*fitted.predict_machines(NEW).to_numpy().T)


def test_a_terminal_shows_progress(monkeypatch):
    terminal = io.StringIO()
    terminal.isatty = lambda: True
    monkeypatch.setattr("sys.stderr", terminal)
    model([Scripted(lambda rows: time.sleep(0.25) or rows[:, 0])]).fit(X, Y)
    assert "Fitting machines" in terminal.getvalue()
