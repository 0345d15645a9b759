"""scikit-learn's contracts: nested settings, metadata routing, and all-or-nothing fits."""

import numpy as np
import pandas as pd
import pytest
import sklearn
from lightgbm import LGBMRegressor
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import BaseEstimator, RegressorMixin, clone
from sklearn.ensemble import HistGradientBoostingRegressor, StackingRegressor
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LassoCV, LinearRegression, Ridge, RidgeCV
from sklearn.model_selection import (
    GridSearchCV,
    GroupKFold,
    KFold,
    LeaveOneOut,
    TimeSeriesSplit,
    cross_val_predict,
)
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVR
from sklearn.utils.validation import check_is_fitted
from xgboost import XGBRegressor

import kcagg
from kcagg import ConsensusRegressor, HybridAggregator, KernelAggregator, compare_kernels
from kcagg.machines.default import default_machines

RNG = np.random.default_rng(0)
X = pd.DataFrame(RNG.normal(size=(120, 4)), columns=list("abcd"))
Y = X.sum(axis=1).to_numpy() + RNG.normal(size=120)
P = Y[:, None] + RNG.normal(size=(120, 3))
GROUPS = np.arange(120) % 12
WEIGHTS = RNG.uniform(0.5, 2, 120)
AGGREGATORS = [KernelAggregator(input_weight=0.5, random_state=0), HybridAggregator(random_state=0)]


@pytest.fixture
def routing():
    with sklearn.config_context(enable_metadata_routing=True):
        yield


def consensus(machines=("ridge",), aggregator=None, **params):
    aggregator = KernelAggregator() if aggregator is None else aggregator
    return ConsensusRegressor(list(machines), aggregator, random_state=0, **params)


def scaled(aggregator):
    return make_pipeline(StandardScaler(), aggregator)


def searched(aggregator, **params):
    key = "cv" if isinstance(aggregator, HybridAggregator) else "kernel"
    return GridSearchCV(
        aggregator, {key: [getattr(aggregator, key)]}, error_score="raise", **params
    )


class StepsAhead(RegressorMixin, BaseEstimator):
    def fit(self, X, y):
        self.latest_ = np.max(X)
        return self

    def predict(self, X):
        return np.asarray(X)[:, 0] - self.latest_


@pytest.mark.parametrize("model", [KernelAggregator(), HybridAggregator(), consensus()])
@pytest.mark.parametrize(
    "fault", [{"y": np.r_[Y[1:], np.nan]}, {"y": None}, {"groups": np.zeros(120)}]
)
def test_a_failed_refit_leaves_no_model(model, fault, tmp_path):
    model = clone(model).fit(P, Y)
    with pytest.raises(ValueError, match=r"NaN|is None|2 groups|5 groups"):
        model.fit(**{"X": P[:, :2], "y": Y} | fault)
    for use in model.predict, model.predict_interval, model.explain:
        with pytest.raises(NotFittedError):
            use(P[:, :2])
    with pytest.raises(NotFittedError):
        check_is_fitted(model)
    with pytest.raises(NotFittedError):
        model.save(tmp_path / "model.kcagg")


@pytest.mark.parametrize("model", [KernelAggregator(random_state=0), HybridAggregator(0)])
def test_a_refit_owes_nothing_to_the_earlier_fit(model):
    used = clone(model).fit(X, 9 * Y, inputs=P)
    used.predict_interval(X, inputs=P)
    assert_array_equal(
        used.fit(P, Y).predict_interval(P), clone(model).fit(P, Y).predict_interval(P)
    )
    assert not hasattr(used, "feature_names_in_")


def test_machines_are_settings_by_name():
    model = consensus([("line", Ridge()), "knn", SVR()])
    assert model.get_params()["line__alpha"] == 1
    model.set_params(line__alpha=7, knn__k=[3], SVR="drop", aggregator__kernel="cauchy")
    expected = consensus([("line", Ridge(7)), ("knn", {"k": [3]})], KernelAggregator("cauchy"))
    assert_array_equal(clone(model).fit(X, Y).predict(X), expected.fit(X, Y).predict(X))
    assert model.set_params(SVR="knn", SVR__k=[4]).fit(X, Y).machine_names_[-1] == "SVR_4"
    with pytest.raises(ValueError, match="Invalid parameter 'lime'"):
        model.set_params(lime__alpha=2)


def test_the_defaults_are_settings_too():
    first, *others = (family.name for family in default_machines())
    model = ConsensusRegressor().set_params(aggregator__cv=3, **dict.fromkeys(others, "drop"))
    assert list(model.fit(X, Y).machines_[0]) == [first]
    assert model.aggregator.cv == 3
    assert list(consensus([first]).fit(X, Y).machines_[0]) == [first]


def test_a_search_tunes_a_named_machine():
    model = consensus([("line", Ridge())], LinearRegression(fit_intercept=False))
    search = GridSearchCV(model, {"line__alpha": [1e9, 1]}, cv=2).fit(X, Y + 5)
    assert search.best_params_ == {"line__alpha": 1}


@pytest.mark.parametrize("aggregator", AGGREGATORS)
def test_routing_carries_inputs_and_groups_through_searches_and_pipelines(aggregator, routing):
    expected, scores = np.empty(120), []
    for train, test in GroupKFold(3).split(P, groups=GROUPS):
        scaler = StandardScaler().fit(P[train])
        fitted = clone(aggregator).fit(
            scaler.transform(P[train]), Y[train], groups=GROUPS[train], inputs=X.iloc[train]
        )
        expected[test] = fitted.predict(scaler.transform(P[test]), inputs=X.iloc[test])
        scores.append(1 - np.mean((expected[test] - Y[test]) ** 2) / Y[test].var())
    search = GridSearchCV(scaled(aggregator), {}, cv=GroupKFold(3))
    search.fit(P, Y, groups=GROUPS, inputs=X)
    assert search.best_score_ == pytest.approx(np.mean(scores))
    assert search.best_estimator_.predict(P, inputs=X).shape == (120,)


def test_a_search_without_routing_says_how_to_pass_inputs():
    with pytest.raises(ValueError, match="enable_metadata_routing=True"):
        searched(AGGREGATORS[0]).fit(P, Y, inputs=X)


def test_routing_carries_weights_and_groups_to_the_whole_model(routing):
    folds, given = KFold(2), {"sample_weight": WEIGHTS, "groups": GROUPS}
    routed = cross_val_predict(consensus(), X, Y, cv=folds, params=given)
    train, test = next(folds.split(X))
    direct = consensus().fit(X.iloc[train], Y[train], WEIGHTS[train], GROUPS[train])
    assert_array_equal(routed[test], direct.predict(X.iloc[test]))


def test_switching_routing_on_changes_no_result():
    table = pd.concat([X, X[:1]]).assign(town=[f"t{i % 40}" for i in range(120)] + ["t0"])
    model, y = consensus([scaled(SVR()), "ridge"], HybridAggregator()), np.r_[Y, Y[:1]]
    expected = clone(model).fit(table, y).predict(table)
    with sklearn.config_context(enable_metadata_routing=True):
        assert_array_equal(model.fit(table, y).predict(table), expected)


def test_a_machine_may_decline_the_weights(routing):
    machines = [
        (name, Ridge().set_fit_request(sample_weight=name == "yes")) for name in ("yes", "no")
    ]
    held_out = (
        consensus(machines, cv=KFold(2)).fit(X, Y, WEIGHTS).held_out_predictions_.sort_index()
    )
    assert_allclose(held_out["no"][:60], Ridge().fit(X[60:], Y[60:]).predict(X[:60]))
    assert_allclose(held_out["yes"][:60], Ridge().fit(X[60:], Y[60:], WEIGHTS[60:]).predict(X[:60]))


@pytest.mark.parametrize("wrap", [make_pipeline, searched])
@pytest.mark.parametrize("aggregator", AGGREGATORS)
def test_a_wrapped_aggregator_gets_inputs_groups_and_weights(aggregator, wrap, tmp_path):
    model = consensus(aggregator=wrap(aggregator)).fit(X, Y, WEIGHTS, GROUPS)
    inner = model.aggregator_[-1] if wrap is make_pipeline else model.aggregator_.best_estimator_
    rows = model.aggregation_rows_
    assert_allclose(inner._training.sample_weight, WEIGHTS[rows])
    assert pd.crosstab(inner._training.groups, GROUPS[rows]).astype(bool).sum().max() == 1
    assert inner._training.inputs.shape == X.shape
    assert model.cv_error_ == inner.cv_error_
    assert model.explain(X[:2]).rows.shape == (2, 5)
    model.save(tmp_path / "model.kcagg")
    loaded = kcagg.load(tmp_path / "model.kcagg")
    assert_array_equal(loaded.predict_interval(X), model.predict_interval(X))


@pytest.mark.parametrize(
    "aggregator",
    [
        scaled(KernelAggregator(cv=TimeSeriesSplit(3))),
        scaled(scaled(RidgeCV(cv=TimeSeriesSplit(3)))),
        searched(KernelAggregator(), cv=TimeSeriesSplit(3)),
        searched(KernelAggregator(cv=TimeSeriesSplit(3))),
    ],
)
def test_time_order_is_found_inside_any_wrapper(aggregator):
    model = consensus([StepsAhead()], aggregator).fit(np.arange(120.0)[:, None], Y)
    assert (model.held_out_predictions_ > 0).all(axis=None)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("cv", [LeaveOneOut(), "loo", 3])
@pytest.mark.parametrize(
    "aggregator", [RidgeCV(), LassoCV(), GridSearchCV(KNeighborsRegressor(), {"p": [2]})]
)
def test_another_librarys_aggregator_takes_any_cv_and_repeated_rows(aggregator, cv):
    rows = np.r_[:120, :9]
    assert consensus([Ridge()], aggregator, cv=cv).fit(X.iloc[rows], Y[rows]).score(X, Y) > 0.7


@pytest.mark.parametrize(
    "machine",
    [
        HistGradientBoostingRegressor(monotonic_cst={"a": -1}, max_iter=9),
        LGBMRegressor(monotone_constraints=[0, -1, 0, 0, 0], n_estimators=9, verbose=-1),
        XGBRegressor(monotone_constraints={"a": -1}, n_estimators=9, enable_categorical=True),
    ],
)
def test_a_machine_may_point_at_columns(machine):
    table = pd.concat([pd.Series(["p", "q", "r"] * 40, name="town"), X], axis=1)
    model = consensus([machine]).fit(table, Y)
    before, after = (model.predict_machines(table.assign(a=a)).to_numpy() for a in (-2.0, 2.0))
    assert (after <= before).all()
    assert before.std() > 0.1


def test_a_stack_can_be_a_machine():
    assert consensus([StackingRegressor([("line", Ridge())])]).fit(X, Y).score(X, Y) > 0.7


def test_each_compared_kernel_can_be_saved(tmp_path):
    for kernel, model in compare_kernels(P, Y, ["gaussian", "naive"]).items():
        model.save(tmp_path / "model.kcagg")
        assert kcagg.load(tmp_path / "model.kcagg").kernel == kernel
