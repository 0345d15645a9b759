"""Nothing that validates a row was fitted on that row, a copy of it, its group or its future."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.linear_model import RidgeCV
from sklearn.model_selection import (
    GroupKFold,
    KFold,
    LeaveOneGroupOut,
    LeaveOneOut,
    RepeatedKFold,
    ShuffleSplit,
    TimeSeriesSplit,
)
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from kcagg import ConsensusRegressor, KernelAggregator

ROWS = np.arange(120)
GROUPS = ROWS % 12
Y = np.random.default_rng(0).normal(size=len(ROWS))


class Spy(RegressorMixin, BaseEstimator):
    """Predicts the distance to the nearest training value, or from the greatest if `signed`."""

    def __init__(self, signed=False):
        self.signed = signed

    def fit(self, X, y):
        self.seen_ = X[:, 0]
        return self

    def predict(self, X):
        return X[:, 0] - self.seen_.max() if self.signed else abs(X[:, :1] - self.seen_).min(axis=1)


def fit(machine, values, y=Y, groups=None, **params):
    model = ConsensusRegressor([machine], KernelAggregator(), random_state=0).set_params(**params)
    return model.fit(np.c_[values].astype(float), y, groups=groups)


def aggregator_splits(model):
    """Return the aggregator's folds as positions in the training data."""
    rows = model.aggregation_rows_
    return [(rows[train], rows[test]) for train, test in model.aggregator_.splits_]


@pytest.mark.parametrize("split", [None, 0.5])
@pytest.mark.parametrize("cv", [None, 3, "loo", GroupKFold(3), LeaveOneGroupOut()])
def test_groups_govern_both_stages(cv, split):
    model = fit(Spy(), GROUPS, groups=GROUPS, cv=cv, split=split)
    assert (model.held_out_predictions_["Spy"] > 0).all()
    (folds,) = model.aggregator_.consensus_.folds
    labels = pd.Series(folds.labels).groupby(GROUPS[model.aggregation_rows_])
    assert (labels.nunique() == 1).all()


@pytest.mark.parametrize("split", [None, 0.5])
def test_a_list_of_splits_keeps_its_unnamed_groups(split):
    model = fit(Spy(), GROUPS, cv=list(GroupKFold(6).split(Y, groups=GROUPS)), split=split)
    assert (model.held_out_predictions_["Spy"] > 0).all()
    for train, test in aggregator_splits(model):
        assert not set(GROUPS[train]) & set(GROUPS[test])


def test_few_groups_make_few_folds():
    model = fit(Spy(), ROWS % 3, groups=np.array(list("abc"), dtype=object)[ROWS % 3])
    assert len(model.machines_) == len(model.aggregator_.splits_) == 3


@pytest.mark.parametrize("split", [None, 0.5])
@pytest.mark.parametrize("parameter", ["cv", "aggregator__cv"])
def test_time_governs_both_stages(parameter, split):
    model = fit(Spy(signed=True), ROWS, split=split, **{parameter: TimeSeriesSplit(3, gap=4)})
    assert model.held_out_predictions_["Spy"].min() == 5
    splits = aggregator_splits(model)
    assert [test.min() - train.max() for train, test in splits] == [5, 5, 5]
    latest = 119 if split is None else 55
    assert model.machine_rows_.max() == latest
    assert model.predict_machines([[200.0]])["Spy"].item() == 200 - latest


@pytest.mark.parametrize("split", [None, 0.5])
@pytest.mark.parametrize(
    "cv",
    [
        None,
        LeaveOneOut(),
        KFold(shuffle=True, random_state=0),
        RepeatedKFold(n_splits=3, n_repeats=2, random_state=0),
        ShuffleSplit(1, test_size=0.3, random_state=0),
    ],
)
def test_no_row_is_predicted_from_its_copy(cv, split):
    model = fit(Spy(), np.tile(ROWS, 2), np.tile(Y, 2), cv=cv, split=split)
    assert (model.held_out_predictions_["Spy"] > 0).all()
    assert model.aggregation_rows_.max() < len(ROWS)


def test_copying_every_row_changes_nothing():
    once, thrice = (fit("rf", np.tile(ROWS, n), np.tile(Y, n)) for n in (1, 3))
    assert_array_equal(once.predict(np.c_[ROWS]), thrice.predict(np.c_[ROWS]))
    assert len(thrice.machine_rows_) == 3 * len(ROWS)


@pytest.mark.parametrize("noise", [0, 1])
def test_rows_that_coincide_on_a_discrete_design_are_not_copies(noise):
    rng = np.random.default_rng(0)
    level = rng.integers(3, size=3000)
    y = (level == 1) + noise * rng.integers(3, size=3000)
    predicted = fit("tree", level, y).predict([[0], [1], [2]])
    assert_allclose(predicted, np.array([0, 1, 0]) + noise, atol=0.1)


def test_the_encoder_sees_only_the_training_fold():
    values = np.where(ROWS == 100, np.nan, ROWS)
    model = fit("ridge", values, ROWS, cv=TimeSeriesSplit(2))
    assert model.held_out_predictions_["ridge"][100] == pytest.approx(np.median(ROWS[:80]), abs=0.1)


def test_a_grid_seen_many_times_is_learnt():
    grid = np.random.default_rng(0).integers(5, size=(2000, 2))
    model = fit("rf", grid, grid[:, 0] == grid[:, 1], aggregator=None)
    assert_allclose(model.predict([[0, 0], [1, 0], [2, 2]]), [1, 0, 1], atol=0.05)


def test_groups_reach_an_aggregator_that_does_not_take_them():
    stack = make_pipeline(StandardScaler(), RidgeCV())
    model = fit("tree", ROWS, groups=GROUPS, aggregator=stack)
    groups = GROUPS[model.aggregation_rows_]
    overlaps = [set(groups[train]) & set(groups[test]) for train, test in model.aggregator_[-1].cv]
    assert overlaps == [set()] * 5
