import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from lightgbm import LGBMRegressor
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.linear_model import ElasticNet
from sklearn.neighbors import KNeighborsRegressor
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVR
from sklearn.tree import DecisionTreeRegressor
from xgboost import XGBRegressor

from kcagg.machines import FAMILIES, cart, make_family, paper_machines
from kcagg.study.data.simulation import simulate_model

X, Y = simulate_model(1, seed=0, n=150)
NEW = simulate_model(1, seed=1, n=40)[0]
WEIGHTS = np.random.default_rng(0).integers(1, 4, len(Y))


def predictions(name, settings=None, y=Y, weights=None):
    return make_family(name, settings, random_state=1).fit(X, y, weights).predict(NEW)


def test_the_paper_has_a_thousand_named_machines():
    names = [family.machine_names() for family in paper_machines()]
    assert [len(each) for each in names] == [200, 500, 100, 100, 100]
    assert [each[0] for each in names] == ["knn_2", "elas_0_5e-05", "bag_18", "rf_18", "boost_18"]
    assert [each[-1] for each in names] == ["knn_201", "elas_1_1", "bag_315", "rf_315", "boost_315"]


def test_neighbours_equal_scikit_learns_and_stop_at_the_rows_there_are():
    ours = predictions("knn")
    for k in range(2, 202, 7):
        theirs = KNeighborsRegressor(min(k, len(Y))).fit(X, Y).predict(NEW)
        assert_allclose(ours[:, k - 2], theirs, atol=1e-12)


def test_neighbours_are_weighted():
    nearest = np.linalg.norm(X - NEW[0], axis=1).argsort()[:5]
    expected = np.average(Y[nearest], weights=WEIGHTS[nearest])
    assert predictions("knn", {"k": 5}, weights=WEIGHTS)[0, 0] == pytest.approx(expected)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_elastic_nets_minimise_glmnets_objective():
    mixes, penalties = [0, 0.25, 1], [0.3, 0.001, 1, 0.02]
    ours = iter(predictions("elas", {"mixes": mixes, "penalties": penalties}).T)
    scaler = StandardScaler().fit(X)
    for mix in mixes:
        for penalty in penalties:
            l1, l2 = penalty * mix, penalty * (1 - mix) / Y.std()
            model = ElasticNet(l1 + l2, l1_ratio=l1 / (l1 + l2), tol=1e-12)
            theirs = model.fit(scaler.transform(X), Y).predict(scaler.transform(NEW))
            assert_allclose(next(ours), theirs, atol=1e-4)


@pytest.mark.parametrize(("name", "mix"), [("lasso", 1), ("ridge", 0)])
def test_lasso_and_ridge_are_the_ends_of_the_elastic_net(name, mix):
    penalties = {"penalties": [0.01, 0.1]}
    assert_allclose(predictions(name, penalties), predictions("elas", penalties | {"mixes": mix}))


@pytest.mark.parametrize("name", ["lasso", "ridge"])
def test_a_cross_validated_penalty_follows_the_noise(name):
    noise = np.random.default_rng(0).normal(size=len(Y))
    family = make_family(name, random_state=0)
    assert family.fit(X, X[:, 0] + 0.01 * noise).penalties_ < 0.01
    assert family.fit(X, noise).penalties_ > 0.05


def test_linear_weights_are_repetitions():
    repeated = make_family("elas").fit(X.repeat(WEIGHTS, axis=0), Y.repeat(WEIGHTS))
    assert_allclose(predictions("elas", weights=WEIGHTS), repeated.predict(NEW), atol=1e-4)


@settings(derandomize=True, deadline=None, max_examples=60)
@given(
    seed=st.integers(0, 999),
    min_split=st.integers(2, 25),
    min_leaf=st.integers(1, 8),
    min_gain=st.sampled_from([0.0, 0.01]),
    levels=st.sampled_from([4, 4096]),
)
def test_a_tree_equals_scikit_learns_on_the_same_bootstrap(
    seed, min_split, min_leaf, min_gain, levels
):
    rng = np.random.default_rng(seed)
    features, weights = np.round(X * levels), rng.uniform(0.5, 2, len(Y))
    drawn = rng.integers(len(Y), size=len(Y))
    limits = cart.Limits(X.shape[1], min_split, min_leaf, min_gain)
    counts = np.bincount(drawn, minlength=len(Y))
    ours = cart.grow(*cart.sort_features(features), Y, weights, counts, limits, rng)
    theirs = DecisionTreeRegressor(
        min_samples_split=min_split,
        min_samples_leaf=min_leaf,
        min_impurity_decrease=min_gain * np.cov(Y, aweights=weights * counts, ddof=0).item(),
    ).fit(features[drawn], Y[drawn], weights[drawn])
    # Only on the drawn rows: two features may part those alike and other rows differently.
    assert_allclose(cart.predict(ours, features[drawn]), theirs.predict(features[drawn]))


def test_the_tree_family_equals_scikit_learns_on_new_rows():
    theirs = DecisionTreeRegressor(
        min_samples_split=10, min_samples_leaf=5, min_impurity_decrease=0.01 * Y.var()
    )
    assert_allclose(predictions("tree")[:, 0], theirs.fit(X, Y).predict(NEW))


@pytest.mark.parametrize(("features", "share"), [(1 / 3, 0.3), (5, 0.5), (1, 0.1), (1.0, 1)])
def test_a_split_tries_the_stated_number_of_features(features, share):
    forest = make_family("rf", {"trees": 600, "features": features}, random_state=0)
    roots = np.array([tree.feature[0] for tree in forest.fit(X, X[:, 4]).trees_])
    assert np.mean(roots == 4) == pytest.approx(share, abs=0.06)


@pytest.mark.parametrize(
    ("name", "options"),
    [("bag", {}), ("rf", {}), ("boost", {}), ("xgb", {}), ("xgb", {"early_stopping": 3})],
)
def test_each_nested_machine_equals_the_one_fitted_alone(name, options):
    trees = [30, 1, 18, 7]
    together = predictions(name, options | {"trees": trees})
    for column, count in zip(together.T, trees, strict=True):
        assert_allclose(column, predictions(name, options | {"trees": count})[:, 0], atol=1e-5)


def test_independent_forests_share_no_tree():
    nested = predictions("rf", {"trees": [4, 10]})
    apart = predictions("rf", {"trees": [4, 6], "nested": False})
    assert_allclose(4 * apart[:, 0] + 6 * apart[:, 1], 10 * nested[:, 1])


def test_boosters_equal_their_libraries():
    options = {"trees": [5, 40], "subsample": 1, "leaves": 3, "rate": 0.2}
    lightgbm = LGBMRegressor(
        n_estimators=40, num_leaves=3, learning_rate=0.2, min_child_samples=10, verbosity=-1
    )
    theirs = lightgbm.fit(X, Y).booster_.predict(NEW)
    assert_allclose(predictions("boost", options)[:, 1], theirs, atol=1e-5)
    xgboost = XGBRegressor(n_estimators=8, learning_rate=0.3, max_depth=2, n_jobs=1)
    ours = predictions("xgb", {"trees": [2, 8], "rate": 0.3, "depth": 2})
    assert_allclose(ours[:, 1], xgboost.fit(X, Y).predict(NEW), atol=1e-5)


@pytest.mark.parametrize("name", ["knn", "elas", "lasso", "ridge", "tree", "rf", "boost", "xgb"])
def test_a_feature_with_a_large_offset_keeps_its_detail(name):
    seconds = np.arange(200.0)[:, None]
    y = np.sin(seconds[:, 0] / 9) + seconds[:, 0] / 50
    plain, stamped = (
        make_family(name, random_state=0).fit(seconds + offset, y).predict(seconds + offset + 0.25)
        for offset in (1, 1.7e9)
    )
    assert_allclose(stamped, plain, atol=1e-5)


def test_early_stopping_stops_on_noise():
    noise = np.random.default_rng(0).normal(size=len(Y))
    family = make_family("xgb", {"trees": 200, "early_stopping": 5}, random_state=0)
    assert family.fit(X, noise).booster_.num_boosted_rounds() < 20


def test_any_importable_regressor_makes_a_family():
    options = {"estimator": "sklearn.svm.SVR", "params": {"gamma": 0.2}, "grid": {"C": [1, 10]}}
    theirs = [SVR(C=C, gamma=0.2).fit(X, Y).predict(NEW) for C in (1, 10)]
    assert_allclose(predictions("svr", options).T, theirs)
    random = {"estimator": "sklearn.tree.ExtraTreeRegressor"}
    assert_array_equal(predictions("extra", random), predictions("extra", random))


@pytest.mark.parametrize("name", FAMILIES)
@pytest.mark.parametrize("rows", [1, 2, 7])
def test_families_fit_a_handful_of_rows(name, rows):
    family = clone(make_family(name, random_state=0))
    values = family.fit(X[:rows], Y[:rows]).predict(NEW)
    assert values.shape == (len(NEW), len(family.machine_names()))
    assert np.isfinite(values).all()


@pytest.mark.parametrize("name", FAMILIES)
def test_constant_data_give_the_constant(name):
    assert_array_equal(predictions(name, y=np.full(len(Y), 0.1)), 0.1)
    flat = make_family(name, random_state=0).fit(np.full_like(X, 0.1), Y).predict(NEW)
    assert (np.ptp(flat, axis=0) < 1e-9).all()


@pytest.mark.parametrize("name", [name for name in FAMILIES if name != "elas"])
def test_families_follow_the_units_of_y(name):
    options = {"trees": 20} if name in ("bag", "rf", "boost", "xgb") else {}
    expected = predictions(name, options)
    assert_allclose(predictions(name, options, y=Y * 1e-6) * 1e6, expected, atol=1e-5)
    assert_allclose(predictions(name, options, y=Y + 1e9) - 1e9, expected, atol=1e-5)


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("forest", {}, "unknown family 'forest'"),
        ("knn", {"kk": 3}, "knn has no setting 'kk'"),
        ("knn", {"k": [2, 0]}, r"k must be a whole number.*\[2, 0\]"),
        ("knn", {"k": []}, "k must be"),
        ("knn", {"k": [3, 3]}, "2 machines are named 'knn_3'"),
        ("elas", {"mixes": [1.5]}, "mixes must be a number from 0 to 1"),
        ("rf", {"features": 1.5}, "features must be"),
        ("rf", {"nested": "no"}, "nested must be"),
        ("boost", {"leaves": [2, 3]}, "leaves must be"),
        ("svr", {"estimator": "sklearn.svm.SVRR"}, "cannot import 'sklearn.svm.SVRR'"),
        ("svr", {"estimator": "math.sqrt"}, "not a regressor's class"),
        ("svr", {"estimator": "sklearn.svm.SVC"}, "is a classifier"),
        ("svr", {"estimator": "sklearn.svm.SVR", "grid": {"c": [1]}}, "svr: .*'c'"),
        ("svr", {"estimator": "sklearn.svm.SVR", "grid": {"C": 1}}, "grid of C must be a list"),
    ],
)
def test_a_bad_setting_is_named(name, options, message):
    with pytest.raises(ValueError, match=message):
        make_family(name, options)


def test_a_family_loads_only_its_own_library():
    code = (
        "import sys; from kcagg.machines import make_family;"
        "make_family('knn').fit([[0], [1]], [0, 1]);"
        "print({'sklearn', 'lightgbm', 'pandas', 'numba'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


def test_best_of_family_errors_agree_with_the_r_packages():
    reference = pd.read_csv(Path(__file__).parents[1] / "reference" / "r_machines.csv")
    reference = reference.query("dataset == 'model1'").set_index("method")
    replicates, errors = 15, {}
    for seed in range(replicates):
        features, y = simulate_model(1, seed)
        train, test = slice(240), slice(480, None)
        for family in paper_machines():
            family.set_params(random_state=seed).fit(features[train], y[train])
            squares = (family.predict(features[test]) - y[test, None]) ** 2
            errors.setdefault(family.name, []).append(np.sqrt(squares.mean(axis=0).min()))
    for name, ours in errors.items():
        theirs = reference.loc[name]
        standard_error = theirs.rmse_sd * np.sqrt(1 / replicates + 1 / theirs.replicates)
        assert abs(np.mean(ours) - theirs.rmse_mean) < 3 * standard_error, name
