"""The paper's bounds, by simulation and by hand."""

import math

import numpy as np
import pytest

from kcagg.core.projection import gaussian_projection
from kcagg.core.theory import distortion_bound, distortion_probability, min_components


@pytest.mark.parametrize(("m", "distortion"), [(100, 0.55), (250, 0.3)])
def test_distances_survive_at_least_as_often_as_proposition_1_says(m, distortion):
    gaps = np.random.default_rng(0).normal(size=(20, 60))
    gaps /= np.linalg.norm(gaps, axis=1, keepdims=True)
    ratios = np.array([((gaps @ gaussian_projection(60, m, s)) ** 2).sum(1) for s in range(400)])
    floor = distortion_probability(20, m, distortion)
    assert 0.5 < floor < 0.9
    assert distortion_bound(20, m, 1 - floor) == pytest.approx(distortion)
    assert (np.abs(ratios - 1) <= distortion).all(axis=1).mean() >= floor
    assert ratios.mean() == pytest.approx(1, abs=0.01)
    assert ratios.var() == pytest.approx(2 / m, rel=0.1)  # that of χ²(m) / m


def test_theorem_1_has_the_constant_12_where_the_bound_is_a_half():
    expected = 12 * math.log(2 / (1 - 0.95 ** (1 / 240))) / (0.5**4 * 0.1**2)
    assert min_components(240, 0.5, 0.1, 0.05, bound=0.5) == math.ceil(expected)
    assert min_components(240, 0.5, 0.1, 0.05, bound=1) == pytest.approx(64 * expected)
    corrected = min_components(240, 0.5, 0.1, 0.05, bound=0.5, n_machines=1000)
    assert corrected == pytest.approx(1e6 * expected)
