"""Which rows the command line holds out, and how many fits that takes."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from kcagg.analysis.fitting import fit_rows, held_out_splits
from kcagg.reading import DataError, read_dataset


def dataset(folder, rows, **roles):
    rng = np.random.default_rng(0)
    order = rng.permutation(rows)
    table = pd.DataFrame(rng.normal(size=(rows, 3)), columns=["a", "b", "y"])
    table.assign(site=order % 8, person=order // 9, day=order // 7).to_csv(folder / "t.csv")
    return read_dataset(folder / "t.csv", "y", **roles)


@pytest.mark.parametrize(
    ("rows", "group", "fits"),
    [(100, None, 5), (600, None, 2), (1000, None, 1), (2000, "person", 1), (2000, "site", 5)],
)
def test_fifths_are_held_out_until_they_are_enough(tmp_path, rows, group, fits):
    data = dataset(tmp_path, rows, group=group)
    splits, units = held_out_splits(data, 0), data.groups if group else np.arange(rows)
    assert len(splits) == fits
    assert all(set(units[train]).isdisjoint(units[test]) for train, test in splits)


def test_with_times_every_stage_validates_on_later_rows(tmp_path):
    data = dataset(tmp_path, 200, time="day", predictions=True)
    [(train, test)] = held_out_splits(data, 0)
    assert data.times[train].max() < data.times[test].min()
    times, splits = np.sort(data.times[train]), list(fit_rows(data, train, 0).cv)
    assert [times[past].max() < times[future].min() for past, future in splits] == [True] * 5


def test_times_that_cannot_be_divided_are_explained(tmp_path):
    data = dataset(tmp_path, 200, time="day", group="site")
    with pytest.raises(DataError, match="give only --time .* or only --group"):
        held_out_splits(data, 0)
    for times, cause in [(np.zeros(200), "same time"), (np.arange(200) // 80, "2 distinct times")]:
        with pytest.raises(DataError, match=cause):
            held_out_splits(replace(data, times=times, groups=None), 0)
