import numpy as np
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from kcagg.resampling.division import divide_rows

LABELS = st.lists(st.integers(0, 9), min_size=2, max_size=40).map(np.array)
SHARES = st.floats(0.01, 0.99)


def divide(n_rows, share, **rules):
    first, second = divide_rows(n_rows, share, np.random.default_rng(0), **rules)
    assert sorted([*first, *second]) == list(range(n_rows))
    assert 0 < len(first) < n_rows
    return first, second


@pytest.mark.parametrize(
    ("rows", "share", "size"), [(600, 0.8, 480), (3341, 0.5, 1671), (100, 0.07, 7), (2, 0.9, 1)]
)
def test_the_first_part_is_the_share_rounded_up(rows, share, size):
    assert len(divide(rows, share)[0]) == size


@settings(derandomize=True, deadline=None)
@given(LABELS, SHARES)
def test_groups_stay_together(groups, share):
    assume(np.ptp(groups))
    first, second = divide(len(groups), share, groups=groups)
    assert not set(groups[first]) & set(groups[second])
    assert abs(len(first) - share * len(groups)) <= np.bincount(groups).max() + 1


@settings(derandomize=True, deadline=None)
@given(LABELS, SHARES)
def test_the_past_comes_first(times, share):
    assume(np.ptp(times))
    first, second = divide(len(times), share, order=times)
    assert times[first].max() < times[second].min()


def test_a_cut_in_time_parts_no_group():
    first, _ = divide(6, 0.5, groups=list("ababcc"), order=range(6))
    assert first.tolist() == [0, 1, 2, 3]


@pytest.mark.parametrize(
    ("rules", "message"),
    [
        ({"groups": [1, 1, 1, 1]}, "share one group"),
        ({"order": [1, 1, 1, 1]}, "share one time"),
        ({"groups": [1, 2, 1, 2], "order": range(4)}, "would part a group"),
        ({"groups": [1, 2]}, r"groups has shape \(2,\)"),
    ],
)
def test_an_impossible_division_says_why(rules, message):
    with pytest.raises(ValueError, match=message):
        divide(4, 0.5, **rules)
