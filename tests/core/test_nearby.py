"""Skipping distant pairs changes no prediction and no held-out residual."""

import formula
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from sklearn.model_selection import TimeSeriesSplit

from kcagg import KernelAggregator
from kcagg.core import nearby
from kcagg.core.distances import Points
from kcagg.core.kernels import KERNELS

ROWS, Y = formula.machines(40_000, 4)
QUERIES = formula.machines(3000, 4, seed=1)[0]


@pytest.mark.parametrize("kernel", KERNELS)
def test_many_rows_follow_the_formula(kernel):
    queries = np.vstack([QUERIES[:1000], 30 * QUERIES[:100]])
    model = KernelAggregator(kernel, bandwidth=0.1, validation_rows=10).fit(ROWS, Y)
    expected = formula.predict(ROWS, Y, queries[::25], 0.1, kernel)
    assert_allclose(model.predict(queries)[::25], expected, atol=1e-10)


def test_a_quorum_counts_rows_on_which_one_machine_is_far_off():
    rows = ROWS + np.outer(np.arange(len(ROWS)) % 2, [50, 0, 0, 0])
    model = KernelAggregator("cobra", bandwidth=0.1, quorum=0.75, validation_rows=10).fit(rows, Y)
    expected = formula.predict(rows, Y, QUERIES[:600:25], 0.1, "cobra", quorum=0.75)
    assert_allclose(model.predict(QUERIES[:600])[::25], expected, atol=1e-10)


def test_most_pairs_are_never_computed(monkeypatch):
    model = KernelAggregator(bandwidth=0.05, validation_rows=10).fit(ROWS, Y)
    sizes, distances = [], Points.distances

    def counting(self, queries, rows, out):
        sizes.append(out.size)
        distances(self, queries, rows, out)

    monkeypatch.setattr(Points, "distances", counting)
    model.predict(QUERIES)
    assert sum(sizes) < 0.4 * len(ROWS) * len(QUERIES)


def test_a_distant_row_counts_when_it_is_heavy_enough():
    rows, weights = np.linspace(0, 1, 40_000)[:, None], np.r_[np.ones(39_999), 1e60]
    model = KernelAggregator(bandwidth=0.05, validation_rows=10).fit(rows, rows[:, 0], weights)
    queries = np.linspace(0.2, 0.21, 600)[:, None]  # 16 bandwidths away: exp(-128) is 3e-56
    kernel = weights * np.exp(-(((queries - rows.T) / 0.05) ** 2) / 2)
    assert_allclose(model.predict(queries), kernel @ rows[:, 0] / kernel.sum(axis=1), atol=1e-10)


@settings(max_examples=40, deadline=None, derandomize=True, database=None)
@given(
    st.sampled_from(list(KERNELS)),
    st.sampled_from([1, 5, 30]),
    st.sampled_from([1e-9, 0.02, 0.3, 1e6]),
    st.sampled_from([5, TimeSeriesSplit(2)]),
    st.sampled_from([0, 8]),
)
def test_sorted_and_unsorted_rows_agree(kernel, width, bandwidth, cv, decimals):
    rows, y = formula.machines(3000, width)
    rows = rows.round(decimals)  # whole numbers tie, and tied rows share the nearest place
    queries = np.vstack([rows[:1500], 1e6 * rows[:5]])
    results = []
    for fewest in (np.inf, 0):
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(nearby, "_FEWEST_ROWS", fewest)
            patch.setattr(nearby, "_SCOUTS", 2)
            model = KernelAggregator(kernel, bandwidth=bandwidth, cv=cv, random_state=0, alpha=1.5)
            results.append((model.fit(rows, y).predict(queries), model.cv_error_))
    assert_allclose(results[1][0], results[0][0], atol=1e-9)
    assert results[1][1] == pytest.approx(results[0][1], rel=1e-4)
