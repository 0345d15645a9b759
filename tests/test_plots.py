import matplotlib.pyplot as plt
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.linear_model import Ridge

from kcagg import ConsensusRegressor, KernelAggregator
from kcagg.plots import BandwidthDisplay, MachinesDisplay, PredictionDisplay
from kcagg.study.data.simulation import simulate_model

X, Y = simulate_model(1, seed=0, n=200)
NEW, NEW_Y = simulate_model(1, seed=1, n=50)


@pytest.fixture(scope="module")
def model():
    plt.switch_backend("agg")
    machines = {"knn": {"k": range(2, 40)}, "$a_{$": Ridge(), "tree": "tree"}
    aggregator = KernelAggregator(optimizer="gradient")
    yield ConsensusRegressor(machines, aggregator, random_state=0).fit(X, Y)
    plt.close("all")


def test_the_path_ends_at_the_bottom_of_the_curve(model):
    curve, path, _, chosen = BandwidthDisplay.from_estimator(model).ax_.lines
    assert path.get_xdata()[-1] == pytest.approx(chosen.get_xdata()[0])
    assert curve.get_ydata().min() == pytest.approx(model.cv_error_, rel=0.01)


def test_only_a_kernel_average_has_a_curve():
    with pytest.raises(ValueError, match="got Ridge"):
        BandwidthDisplay.from_estimator(Ridge().fit(X, Y))


def test_predictions_and_intervals_are_drawn_on_the_given_axes(model):
    ax = plt.subplots()[1]
    PredictionDisplay.from_estimator(model, NEW, NEW_Y, coverage=0.8, ax=ax)
    bars, points = ax.collections
    assert_array_equal(points.get_offsets(), np.c_[NEW_Y, model.predict(NEW)])
    assert_allclose(np.array(bars.get_segments())[:, :, 1], model.predict_interval(NEW, 0.8))


def test_machines_are_grouped_and_their_names_stay_text(model):
    display = MachinesDisplay.from_estimator(model, NEW, NEW_Y)
    display.figure_.canvas.draw()
    assert {label.get_text() for label in display.ax_.get_yticklabels()} == {"knn", "$a", "tree"}
    expected = model.errors(NEW, NEW_Y)
    assert_allclose([*display.machine_errors, display.aggregate_error], expected)
    predictions = model.predict_machines(NEW)
    direct = MachinesDisplay.from_estimator(model.aggregator_, predictions, NEW_Y)
    assert_allclose([*direct.machine_errors, direct.aggregate_error], expected)
