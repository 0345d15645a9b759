"""KernelAggregator as a scikit-learn regressor: its invariances, errors and intervals."""

import pickle
import tracemalloc

import formula
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

from kcagg import KernelAggregator
from kcagg.core.kernels import KERNELS

ROWS, Y = formula.machines(80, 4)
quick = settings(max_examples=40, deadline=None, derandomize=True, database=None)


@st.composite
def problems(draw):
    seed, width = draw(st.integers(0, 999)), draw(st.sampled_from([1, 5, 40]))
    rows, y = formula.machines(draw(st.integers(30, 90)), width, seed)
    model = KernelAggregator(
        draw(st.sampled_from(list(KERNELS))),
        n_components=draw(st.sampled_from([None, 3])),
        scale=draw(st.sampled_from([None, "minmax", "standard"])),
        loss=draw(st.sampled_from(["mse", "huber"])),
        random_state=seed,
    )
    return model, rows[10:], y[10:], rows[:10]


@parametrize_with_checks([KernelAggregator(), KernelAggregator("biweight", scale="standard")])
def test_scikit_learn_conventions(estimator, check):
    check(estimator)


def test_pipelines_searches_and_pickles():
    pipeline = make_pipeline(StandardScaler(), KernelAggregator(random_state=0))
    search = GridSearchCV(pipeline, {"kernelaggregator__kernel": ["naive", "cauchy"]}, cv=3)
    copy = pickle.loads(pickle.dumps(search.fit(ROWS, Y)))
    assert search.best_score_ > 0.7
    assert_array_equal(copy.predict(ROWS), search.predict(ROWS))


@quick
@given(problems(), st.sampled_from([(1, 1e9), (1e6, 0), (1e-6, 0), (-1.8, 273.15)]))
def test_a_change_of_units_moves_the_result_alike(problem, units):
    (model, rows, y, queries), (gain, offset) = problem, units
    expected = model.fit(rows, y).predict(queries)
    moved = model.fit(gain * rows + offset, gain * y + offset).predict(gain * queries + offset)
    assert_allclose((moved - offset) / gain, expected, atol=1e-4 if offset > 1e6 else 1e-6)


@quick
@given(problems())
def test_a_prediction_depends_on_neither_its_batch_nor_the_run(problem):
    model, rows, y, queries = problem
    together = model.fit(rows, y).predict(np.vstack([queries, 1e9 + queries]))[:10]
    alone = [model.fit(rows, y).predict(query[None])[0] for query in queries[:3]]
    assert_allclose(alone, together[:3], atol=1e-11)


@quick
@given(problems(), st.sampled_from([1e3, -1e12, 1e100]))
def test_far_queries_stay_among_the_responses(problem, far):
    model, rows, y, queries = problem
    predictions = model.fit(rows, y).predict(queries + far)
    assert ((predictions >= y.min() - 1e-12) & (predictions <= y.max() + 1e-12)).all()


@quick
@given(problems())
def test_constant_machines_and_responses_are_harmless(problem):
    model, rows, y, queries = problem
    assert_allclose(model.fit(rows, np.full(len(y), 7.5)).predict(queries), 7.5)
    assert_allclose(model.fit(0 * rows, y).predict(queries), y.mean())
    expected = model.set_params(n_components=None).fit(rows, y).predict(queries)
    model.fit(np.c_[rows, np.full(len(y), 1e9)], y)
    assert_allclose(model.predict(np.c_[queries, np.full(10, 1e9)]), expected, atol=1e-6)


def test_a_far_query_gets_its_nearest_response_or_the_papers_zero():
    far, nearest = [[1e6] * 4], Y[ROWS.sum(axis=1).argmax()]
    assert KernelAggregator().fit(ROWS, Y).predict(far) == pytest.approx(nearest)
    assert KernelAggregator("biweight").fit(ROWS, Y).predict(far) == pytest.approx(nearest)
    assert KernelAggregator("biweight", on_empty="zero").fit(ROWS, Y).predict(far) == 0


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("kernel", ["gaussian", "biweight", "reverse_cosh", "compact_exponential"])
def test_extreme_bandwidths_give_the_nearest_response_and_the_mean(kernel):
    rows, y, queries = ROWS[10:], Y[10:], ROWS[:10]
    nearest = np.linalg.norm(queries[:, None] - rows, axis=2).argmin(axis=1)
    narrow, wide = (KernelAggregator(kernel, bandwidth=h).fit(rows, y) for h in (1e-200, 1e200))
    assert_allclose(narrow.predict(queries), y[nearest])
    assert_array_equal(narrow.explain(queries).rows[:, 0], nearest)
    assert_allclose(wide.predict(queries), y.mean())


@pytest.mark.parametrize("width", [4, 40])
@pytest.mark.parametrize("wild", [1e9, 1e30])
def test_one_wild_prediction_spoils_no_other_row(width, wild):
    rows, y = formula.machines(200, width)
    rows[0, 0] = wild
    model = KernelAggregator(random_state=0).fit(rows, y)
    assert_allclose(model.predict(rows[1:]), formula.predict(rows, y, rows[1:], model.bandwidth_))
    assert model.cv_error_ < 0.25


@pytest.mark.parametrize("params", [{}, {"n_components": 3}, {"kernel": "biweight"}])
@pytest.mark.parametrize("sentinel", [999999, -999, 1e100])
def test_a_wild_value_in_a_query_is_outvoted_by_the_other_machines(params, sentinel):
    rows, y = formula.machines(400, 8)
    model = KernelAggregator(random_state=0, **params).fit(rows[:300], y[:300])
    spoilt = rows[300:].copy()
    spoilt[::2, 1] = sentinel
    clean, predicted = model.predict(rows[300:]), model.predict(spoilt)
    assert_array_equal(predicted[1::2], clean[1::2])
    assert np.std(predicted - y[300:]) < 1.1 * np.std(clean - y[300:])


@pytest.mark.parametrize("noise", [0, 1e-15, 1e-7])
@pytest.mark.parametrize("scale", [None, "minmax", "standard", "inputs"])
def test_a_nearly_constant_column_may_change(scale, noise):
    rows, y = formula.machines(400, 6)
    steady = 5 + noise * np.random.default_rng(0).normal(size=400)

    def data(part, column):
        both = np.c_[rows, column][part]
        return {"X": rows[part], "inputs": both[:, -2:]} if scale == "inputs" else {"X": both}

    model = KernelAggregator(**{"input_weight": 0.2} if scale == "inputs" else {"scale": scale})
    model.set_params(random_state=0).fit(y=y[:300], **data(slice(300), steady))
    before, after = (model.predict(**data(slice(300, None), steady + step)) for step in (0, 1))
    assert np.std(after - y[300:]) < 1.1 * np.std(before - y[300:])


@pytest.mark.parametrize(
    "params", [{}, {"kernel": "naive"}, {"bandwidth": 1e3}, {"bandwidth": 1e-6}]
)
def test_explanations_cite_the_rows_on_which_the_machines_said_most_nearly_the_same(params):
    weights, queries = 1 + 50 * (np.arange(80) < 5), ROWS[40:] + 0.01
    model = KernelAggregator(random_state=0, **params).fit(ROWS, Y, weights)
    norm = np.inf if "kernel" in params else 2
    nearest = np.linalg.norm(queries[:, None] - ROWS, norm, axis=2).argsort(axis=1)[:, :3]
    assert_array_equal(np.sort(model.explain(queries, top=3).rows), np.sort(nearest))


def test_later_changes_to_the_training_arrays_do_not_reach_the_model():
    rows, y = ROWS.copy(), Y.copy()
    model = KernelAggregator(random_state=0).fit(rows, y)
    expected = model.predict(ROWS)
    rows[:], y[:] = 0, 0
    assert_array_equal(model.predict(ROWS), expected)


@pytest.mark.parametrize("params", [{}, {"n_components": 3}, {"input_weight": 0.5}])
def test_a_large_array_is_saved_only_as_it_was_fitted(params, tmp_path):
    rows, y = formula.machines(300, 500)
    model = KernelAggregator(**params).fit(rows, y, np.arange(300) % 3, inputs=rows[:, :2])
    model.save(tmp_path / "before.kcagg")
    rows[1] += 0.01
    with pytest.raises(ValueError, match="X has been changed since fit"):
        model.save(tmp_path / "after.kcagg")
    assert [path.name for path in tmp_path.iterdir()] == ["before.kcagg"]


def test_memory_does_not_grow_with_the_pairs():
    rows, y = formula.machines(30_000, 8)
    KernelAggregator().fit(ROWS, Y)
    tracemalloc.start()
    model = KernelAggregator(n_components=4).fit(rows, y)
    model.predict(rows[:2000])
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 60e6
    assert len(pickle.dumps(model)) < 3 * rows.nbytes  # It keeps the rows, for `save`.


def test_intervals_cover_and_widen_where_the_noise_is():
    rng = np.random.default_rng(0)
    signal = rng.uniform(size=5000)
    rows, y = np.c_[signal, signal**2], signal + signal * rng.normal(size=5000)
    model = KernelAggregator(random_state=0).fit(rows[:2000], y[:2000])
    lower, upper = model.predict_interval(rows[2000:], coverage=0.9).T
    assert 0.88 < np.mean((lower <= y[2000:]) & (y[2000:] <= upper)) < 0.92
    width = upper - lower
    assert width[signal[2000:] > 0.8].mean() > 3 * width[signal[2000:] < 0.2].mean()
    refitted = model.fit(rows[:2000], 10 * y[:2000]).predict_interval(rows[2000:])
    assert_allclose(refitted[:, 1], 10 * upper, rtol=1e-3)


FRAME = pd.DataFrame(ROWS, columns=["a", "b", "c", "d"])


@pytest.mark.parametrize(
    ("params", "data", "message"),
    [
        ({}, (FRAME.assign(b=np.nan), Y), "row 0 of column 'b' is NaN"),
        ({}, (np.where(ROWS[3, 2] == ROWS, np.inf, ROWS), Y), "row 3 of column 2 is infinity"),
        ({}, (FRAME.assign(c="high"), Y), "Column 'c' is not numeric"),
        ({}, (ROWS, np.r_[Y[:-1], np.nan]), "y in row 79 is NaN"),
        ({}, (1e-200 * ROWS, 1e-200 * Y), "y spans only .*e-200"),
        ({}, (ROWS, Y[1:]), r"y has shape \(79,\), but X has 80 rows"),
        ({}, (ROWS[:4], Y[:4]), "cv=5 needs at least 5 rows; got n_samples=4"),
        ({}, (ROWS, Y, -np.ones(80)), "sample_weight is -1.0 in row 0"),
        ({}, (ROWS, Y, None, np.arange(80) % 3), "needs at least 5 groups; got 3"),
        ({"cv": [([0, 1], [1, 2])]}, (ROWS, Y), "Split 0 of cv both trains and validates"),
        ({"kernel": "gauss"}, (ROWS, Y), "kernel must be one of 'gaussian'.*got 'gauss'"),
        ({"kernel": lambda u: 1 - u}, (ROWS, Y), "finite and not negative"),
        ({"bandwidth": [1, 0]}, (ROWS, Y), r"bandwidth must be .* got \[1, 0\]"),
        ({"optimizer_params": {"rate": 1}}, (ROWS, Y), "optimizer='auto' takes no settings"),
        ({"input_weight": 0.5}, (ROWS, Y), "needs the inputs"),
    ],
)
def test_errors_name_their_cause(params, data, message):
    with pytest.raises(ValueError, match=message):
        KernelAggregator(**params).fit(*data)


def test_columns_are_checked_by_name():
    model = KernelAggregator().fit(FRAME, Y)
    with pytest.raises(ValueError, match="unseen at fit time:\n- e"):
        model.predict(FRAME.rename(columns={"d": "e"}))
    with pytest.raises(ValueError, match="same order"):
        model.predict(FRAME[["b", "a", "c", "d"]])
