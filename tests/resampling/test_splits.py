"""`cv` becomes splits, and out-of-fold predictions follow them, as scikit-learn's would."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.linear_model import Ridge
from sklearn.model_selection import (
    GroupKFold,
    KFold,
    LeaveOneOut,
    RepeatedKFold,
    ShuffleSplit,
    TimeSeriesSplit,
    cross_val_predict,
)

from kcagg.resampling import draw_sample, make_splits, out_of_fold

RNG = np.random.default_rng(0)
X, Y = RNG.normal(size=(60, 3)), RNG.normal(size=60)
GROUPS = RNG.permutation(60) % 7
SPLITTERS = [
    KFold(4, shuffle=True, random_state=0),
    LeaveOneOut(),
    TimeSeriesSplit(3, gap=2, max_train_size=20),
    ShuffleSplit(3, train_size=0.5, test_size=0.2, random_state=0),
    RepeatedKFold(n_splits=3, n_repeats=2, random_state=0),
]


def split(cv, **rules):
    return make_splits(cv, X, Y, np.random.default_rng(0), **rules)


def as_lists(pairs):
    return [(sorted(train), sorted(test)) for train, test in pairs]


def fit_ridges(pairs):
    for train, test in pairs:
        model = Ridge().fit(X[train], Y[train])
        yield model, model.predict(X)[test]


@pytest.mark.parametrize("splitter", SPLITTERS)
def test_a_splitter_is_followed_exactly(splitter):
    splits = split(splitter)
    assert as_lists(splits) == as_lists(splitter.split(X))
    assert len(splits) == splitter.get_n_splits(X)
    assert splits.ordered == isinstance(splitter, TimeSeriesSplit)


@pytest.mark.parametrize("splitter", SPLITTERS)
def test_taking_rows_keeps_each_on_its_side(splitter):
    rows = np.random.default_rng(1).permutation(60)[:45]
    expected = [(set(a) & set(rows), set(b) & set(rows)) for a, b in splitter.split(X)]
    taken = [(set(rows[a]), set(rows[b])) for a, b in split(splitter).take(rows)]
    assert taken == [(a, b) for a, b in expected if a and b]


@pytest.mark.parametrize(("cv", "count"), [(None, 5), (3, 3), ("loo", 7), (GroupKFold(2), 2)])
def test_each_row_is_validated_once_and_apart_from_its_group(cv, count):
    splits = split(cv, groups=GROUPS)
    assert len(splits) == count
    assert sorted(np.concatenate([test for _, test in splits])) == list(range(60))
    for train, test in splits:
        assert set(GROUPS[train]) == set(GROUPS) - set(GROUPS[test])


@settings(derandomize=True, deadline=None, max_examples=30)
@given(st.integers(0, 999), st.booleans())
def test_times_in_any_order_are_validated_on_their_past(seed, grouped):
    rng = np.random.default_rng(seed)
    times, groups = rng.integers(20, size=60), rng.integers(40, size=60) if grouped else None
    splits = split(3, times=times, groups=groups)
    assert splits.ordered
    assert times.argmax() in splits.validated
    for train, test in splits:
        assert times[train].max() < times[test].min()
        assert not (grouped and set(groups[train]) & set(groups[test]))


def test_a_sample_of_validation_rows_keeps_all_the_training_rows():
    splits = split(5)
    ((rows, labels),) = splits.sample(20, np.random.default_rng(0))
    assert len(set(rows)) == 20
    assert_array_equal(labels, splits.folds[0].labels)


@pytest.mark.parametrize(
    ("cv", "rules", "message"),
    [
        (1, {}, "cv must be a fold count of at least 2"),
        (61, {}, "needs at least 61 rows"),
        (8, {"groups": GROUPS}, "needs at least 8 groups; got 7"),
        (3, {"times": GROUPS % 3}, "needs 4 distinct times, but there are 3"),
        ([([0, 1], [1])], {}, "both trains and validates"),
        ([], {}, "No split of cv has rows"),
    ],
)
def test_an_impossible_cv_says_why(cv, rules, message):
    with pytest.raises(ValueError, match=message):
        split(cv, **rules)


def test_copies_become_weights_and_rows_without_weight_go():
    rows, weights = np.r_[:60, 3, 3, 5], np.r_[0.0, np.ones(61), 0.5]
    sample = draw_sample(5, X[rows], Y[rows], weights, None, np.random.default_rng(0))
    expected = dict.fromkeys(range(1, 60), 1) | {3: 3, 5: 1.5}
    assert dict(zip(sample.rows, sample.weights, strict=True)) == expected
    assert sample.user_rows(np.flatnonzero(sample.rows == 3)).tolist() == [3, 60, 61]


def test_few_distinct_rows_make_few_folds():
    rows = np.tile(np.arange(4), 4)
    assert len(draw_sample(5, X[rows], Y[rows], None, None, np.random.default_rng(0)).splits) == 4


def test_repeated_folds_average_scikit_learns_out_of_fold_predictions():
    repeats = [KFold(3, shuffle=True, random_state=seed) for seed in (0, 1)]
    splits = split([pair for folds in repeats for pair in folds.split(X)])
    rows, predictions, models = out_of_fold(splits, fit_ridges)
    expected = np.mean([cross_val_predict(Ridge(), X, Y, cv=folds) for folds in repeats], axis=0)
    assert_allclose(predictions, expected)
    assert (len(rows), len(models)) == (60, 6)


def test_under_folds_in_time_new_rows_get_a_model_of_all_the_rows():
    rows, _, (model,) = out_of_fold(split(TimeSeriesSplit(3)), fit_ridges)
    assert rows.tolist() == list(range(15, 60))
    assert_allclose(model.coef_, Ridge().fit(X, Y).coef_)
