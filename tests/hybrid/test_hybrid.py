"""HybridAggregator: what it gains, what it leaves alone, and its guarantees."""

import pickle
import tracemalloc

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.optimize import minimize
from sklearn.linear_model import LinearRegression, RidgeCV
from sklearn.model_selection import GroupKFold, LeaveOneOut, TimeSeriesSplit
from sklearn.utils.estimator_checks import parametrize_with_checks
from threadpoolctl import threadpool_limits

from kcagg import HybridAggregator
from kcagg.hybrid.blend import fit_blend

quick = settings(max_examples=12, deadline=None, derandomize=True, database=None)


def problem(rows=300, seed=0, bend=1.0):
    """Three machines whose mean errs by a curve of how two of them disagree."""
    rng = np.random.default_rng(seed)
    level, gap, other = rng.normal(size=(3, rows + 1000))
    P = np.c_[3 * level + gap, 3 * level - gap, 3 * level + other]
    y = 3 * level + bend * np.cos(2 * gap) + 0.2 * rng.normal(size=len(P))
    return P[:rows], y[:rows], P[rows:], y[rows:]


def fit(P, y, cv=5, **options):
    return HybridAggregator(random_state=0, cv=cv).fit(P, y, **options)


def rmse(predicted, y):
    return np.sqrt(np.mean((predicted - y) ** 2))


P, Y, Q, Y_NEW = problem()


@pytest.fixture(scope="module")
def model():
    return fit(P, Y)


@parametrize_with_checks([HybridAggregator()])
def test_scikit_learns_checks(estimator, check):
    check(estimator)


def test_the_threads_that_blas_may_use_change_no_digit():
    results = []
    for threads in (1, 2):
        with threadpool_limits(threads):
            fitted = fit(P, Y)
            results.append(np.c_[fitted.predict(Q), fitted.explain(Q).weights])
    assert_array_equal(*results)


def test_the_blend_equals_a_general_constrained_solver():
    machines, weights = P * [1.3, 1.0, 0.8] + 5, np.linspace(1, 3, len(Y))
    best = minimize(
        lambda v: np.average((machines @ v[:3] + v[3] - Y) ** 2, weights=weights),
        np.zeros(4),
        bounds=[(0, 1)] * 3 + [(None, None)],
        constraints={"type": "ineq", "fun": lambda v: 1 - v[:3].sum()},
        tol=1e-12,
    )
    assert_allclose(np.r_[*fit_blend(machines, Y, weights)], best.x, atol=1e-4)


def test_it_learns_what_no_linear_stack_can(model):
    assert rmse(RidgeCV().fit(P, Y).predict(Q), Y_NEW) > 0.65
    assert rmse(model.predict(Q), Y_NEW) < 0.25
    assert model.cv_error_ == pytest.approx(rmse(model.predict(Q), Y_NEW) ** 2, rel=0.3)


def test_it_learns_negative_weights():
    y = P @ [2.0, -1.5, 0.5]
    assert rmse(fit(P, y).predict(Q), Q @ [2.0, -1.5, 0.5]) < 0.05


def test_corrections_vanish_where_the_blend_is_right():
    ratios, trust = [], []
    for seed in range(8):
        P, y, Q, y_new = problem(100, seed, bend=0)
        model = fit(P, y)
        ratios.append(rmse(model.predict(Q), y_new) / rmse(fit_blend(P, y, y**0).predict(Q), y_new))
        trust.append(model.trust_)
    assert np.mean(ratios) < 1.01
    assert np.median(trust) == 0


def test_it_extrapolates_with_its_machines(model):
    assert model.predict([[100.0] * 3]) == pytest.approx([100], abs=5)


def test_inputs_correct_what_the_predictions_cannot_show():
    P, y, Q, y_new = problem(bend=0)
    X, X_new = np.split(np.random.default_rng(1).normal(size=(1300, 4)) * [1e6, 1, 1, 1], [300])
    y, y_new = y + np.sin(2e-6 * X[:, 0]), y_new + np.sin(2e-6 * X_new[:, 0])
    model = fit(P, y, inputs=X)
    assert rmse(model.predict(Q, inputs=X_new), y_new) < 0.5 * rmse(fit(P, y).predict(Q), y_new)
    with pytest.raises(ValueError, match="pass inputs="):
        model.predict(Q)


@pytest.mark.parametrize(("shift", "scale"), [(1e9, 1), (0, 1e6), (0, 1e-6), (273.15, -1.8)])
@pytest.mark.parametrize("machines", [3, 400])
def test_units_move_the_result_alike(shift, scale, machines):
    rng = np.random.default_rng(0)
    mixing = rng.dirichlet(np.ones(3), machines).T
    wide, new = (M @ mixing + 0.01 * rng.normal(size=(len(M), machines)) for M in (P, Q[:50]))
    plain, moved = fit(wide, Y), fit(shift + scale * wide, shift + scale * Y)
    assert_allclose(
        (moved.predict(shift + scale * new) - shift) / scale, plain.predict(new), 0, 1e-5
    )
    assert moved.cv_error_ / scale**2 == pytest.approx(plain.cv_error_, rel=1e-4)


def test_a_prediction_depends_on_its_row_and_the_seed_alone(model):
    together = model.predict(np.vstack([Q[:20], [1e30, -1e30, 0]]))
    assert_allclose([model.predict(row[None])[0] for row in Q[:20]], together[:20], atol=1e-10)
    assert np.isfinite(together[-1])
    assert_array_equal(pickle.loads(pickle.dumps(fit(P, Y))).predict(Q), model.predict(Q))


def test_constant_and_wild_machines_are_harmless(model):
    constant = fit(np.c_[P, np.full(len(P), 0.1)], Y)
    assert_allclose(constant.predict(np.c_[Q, np.full(len(Q), 7.0)]), model.predict(Q), atol=1e-8)
    assert constant.blend_[3] == 0
    wild = 1e9 * np.random.default_rng(0).standard_cauchy(size=1300)
    assert rmse(fit(np.c_[P, wild[:300]], Y).predict(np.c_[Q, wild[300:]]), Y_NEW) < 0.26


def test_degenerate_data_gives_the_obvious_answer():
    assert_array_equal(fit(P, np.full(len(P), 0.1)).predict(Q), 0.1)
    assert_allclose(fit(np.ones_like(P), Y).predict(Q), Y.mean(), atol=0.05)
    assert_allclose(fit(np.c_[P, Y], Y).predict(np.c_[Q, Y_NEW]), Y_NEW, atol=1e-6)


@quick
@given(st.integers(5, 30), st.integers(1, 40), st.integers(0, 3), st.integers(0, 99))
def test_tiny_and_discrete_tables_give_finite_answers(rows, machines, digits, seed):
    table = np.random.default_rng(seed).normal(size=(rows, machines + 1)).round(digits)
    model = fit(table[:, 1:], table[:, 0])
    assert np.abs(model.predict(table[:, 1:])).max() < 10
    assert np.isfinite(model.predict_interval(table[:, 1:], 0.5)).all()


def test_repeats_are_weights_and_tell_nothing_new(model):
    assert_allclose(fit(np.tile(P, (3, 1)), np.tile(Y, 3)).predict(Q), model.predict(Q), atol=1e-8)
    counts = np.random.default_rng(0).integers(4, size=len(Y))
    repeated = fit(P.repeat(counts, axis=0), Y.repeat(counts))
    assert_allclose(fit(P, Y, sample_weight=counts).predict(Q), repeated.predict(Q), atol=1e-8)


@pytest.mark.parametrize("cv", [5, GroupKFold(5), "loo"])
def test_groups_keep_the_error_honest(cv):
    rng = np.random.default_rng(0)
    groups = np.arange(300) % 30
    P = rng.normal(size=(30, 4))[groups] + 0.01 * rng.normal(size=(300, 4))
    y = P.mean(axis=1) + rng.normal(size=30)[groups]
    assert fit(P, y).cv_error_ < 0.1
    assert fit(P, y, cv, groups=groups).cv_error_ > 0.5


def test_under_time_ordered_folds_a_lasting_bias_is_corrected_and_a_swing_is_not():
    lasting = fit(P, Y + 10, TimeSeriesSplit(5))
    assert np.mean(lasting.predict(Q) - Y_NEW) == pytest.approx(10, abs=0.5)
    P_plain, y, Q_plain, y_new = problem(bend=0)
    swinging = fit(P_plain, y + np.repeat([4, 4, 4, -4, 4, -4], 50), TimeSeriesSplit(5))
    assert np.mean(swinging.predict(Q_plain) - y_new) == pytest.approx(0, abs=0.2)
    assert len(swinging.hybrid_.folds) == 1


def test_it_is_honest_on_machines_of_pure_noise():
    errors = []
    for rng in map(np.random.default_rng, range(8)):
        P, y = rng.normal(size=(1100, 600)), rng.normal(size=1100)
        model = fit(P[:100], y[:100])
        errors.append([model.cv_error_ / y[:100].var(), rmse(model.predict(P[100:]), y[100:]) ** 2])
    assert_allclose(np.mean(errors, axis=0), 1, atol=0.08)


def test_a_mistyped_response_is_left_out(model):
    with pytest.warns(UserWarning, match="looks mistyped"):
        spoilt = fit(np.r_[P, P[:1] + 0.1], np.r_[Y, 900])
    assert_allclose(spoilt.predict(Q), model.predict(Q), atol=1e-8)


def test_inputs_seen_before_get_their_response_only_where_repeats_agree():
    rng = np.random.default_rng(0)
    P, y, _, _ = problem(bend=0)
    inputs, y, rows = rng.normal(size=(300, 2)), y + rng.normal(size=300), np.r_[:300, :60]
    copied = fit(P[rows], y[rows], inputs=inputs[rows])
    assert_allclose(copied.predict(P[100:], inputs=inputs[100:]), y[100:])
    assert rmse(copied.predict(P, inputs=inputs + 1e-6), y) > 0.8
    repeated = fit(
        P[rows], np.r_[y, P[:60].mean(axis=1) + rng.normal(size=60)], inputs=inputs[rows]
    )
    assert rmse(repeated.predict(P[100:], inputs=inputs[100:]), y[100:]) > 0.8


def test_it_explains_by_the_rows_on_which_the_machines_said_nearly_the_same():
    wild = 1e6 * np.random.default_rng(0).normal(size=(300, 1))
    model = fit(np.c_[P, wild], Y, sample_weight=np.r_[0, np.ones(299)])
    rows, shares, effective = model.explain(np.c_[P[1:50], wild[1:50]], top=299)
    assert_array_equal(rows[:, 0], np.arange(1, 50))
    assert np.abs(P[rows[:, 1]] - P[1:50]).mean() < 0.2 * P.std()
    assert 0 not in rows
    assert_allclose(shares.sum(axis=1), 1)
    assert_allclose(effective, 1 / (shares**2).sum(axis=1))


def test_intervals_cover_and_widen_where_the_noise_is():
    P, y, Q, y_new = problem(1500)
    noise = np.random.default_rng(1).normal(size=2500)
    y, y_new = y + noise[:1500] * (P[:, 2] > 0), y_new + noise[1500:] * (Q[:, 2] > 0)
    lower, upper = fit(P, y).predict_interval(Q, coverage=0.9).T
    assert np.mean((lower <= y_new) & (y_new <= upper)) == pytest.approx(0.9, abs=0.03)
    assert (upper - lower)[Q[:, 2] > 2].mean() > 2.5 * (upper - lower)[Q[:, 2] < -2].mean()


def test_a_large_table_is_sampled_in_bounded_memory(monkeypatch):
    monkeypatch.setattr("kcagg.hybrid.model._MOST_ROWS", 1000)
    monkeypatch.setattr("kcagg.hybrid.stages._CENTRES", 100)
    P, y, Q, y_new = problem(200_000)
    P, Q = np.tile(P, 10), np.tile(Q, 10)
    tracemalloc.start()
    model = fit(P, y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 1.2 * P.nbytes  # One copy is kept for `save`.
    assert rmse(model.predict(Q), y_new) < 0.4 * rmse(
        LinearRegression().fit(P, y).predict(Q), y_new
    )


@pytest.mark.parametrize(
    ("cv", "message"),
    [
        (1, "cv must be .* got 1"),
        ("all", "got 'all'"),
        (2.5, "got 2.5"),
        (LeaveOneOut(), "makes 1200 splits"),
        ([], "No split"),
        ([(np.arange(9), np.arange(5))], "trains and validates on the same row"),
    ],
)
def test_bad_folds_are_named(cv, message):
    with pytest.raises(ValueError, match=message):
        fit(*problem(1200)[:2], cv)


def test_names_are_checked():
    frame = pd.DataFrame(P, columns=["a", "b", "c"])
    with pytest.raises(ValueError, match="same order"):
        fit(frame, Y).predict(frame[["b", "a", "c"]])
    with pytest.raises(ValueError, match="'b' is NaN"):
        fit(frame.assign(b=np.nan), Y)
