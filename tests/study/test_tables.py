"""Tables and figures, from the paper's own numbers."""

import pandas as pd
import pytest

from kcagg.study.figures import boxplots
from kcagg.study.layout import lay_out, to_latex, to_markdown
from kcagg.study.methods import is_aggregation, projection_size
from kcagg.study.paper import paper_tables
from kcagg.study.tables import summarise


def scores(dataset="mine", unit=1.0):
    errors = {"knn": [1, 3], "knn_worst": [5, 7], "comb2": [2, 2.5], "comb_full": [4, 8]}
    rows = [(dataset, method, unit * e) for method, values in errors.items() for e in values]
    return pd.DataFrame(rows, columns=["dataset", "method", "rmse"])


def test_the_papers_values_stand_beside_its_datasets_only():
    table = summarise(pd.concat([scores("a"), scores("air")]), {"a": "air", "air": None})
    assert list(table["paper_rmse"][:3]) == [291.435, 169.592, 136.828]
    assert table[["paper_rmse", "paper_sd"]][3:].isna().all(axis=None)


def test_the_wide_layout_is_the_papers():
    table = paper_tables().query("dataset == 'boston'")
    table = table.rename(columns={"paper_rmse": "rmse_mean", "paper_sd": "rmse_sd"})
    header, _, upper, spreads, lower, *_ = to_markdown(lay_out(table)).splitlines()
    assert header.startswith("| dataset | knn | elas | bag | rf | boost | 100 / 2 | 200 / 3 |")
    assert header.endswith("| 800 / 9 | 900 / full |")
    assert upper.startswith(
        "| boston | 6.855 | 5.039 | 4.410 | **3.574** | 3.811 | 3.048 | **3.039**"
    )
    assert spreads.startswith("|  | (0.547) | (0.576) |")
    assert lower.endswith("| 3.198 | 3.293 | 3.044 |")
    assert r"\textbf{3.574} & 3.811" in to_latex(lay_out(table))


@pytest.mark.parametrize("count", range(1, 19))
def test_every_aggregation_has_one_cell(count):
    table = paper_tables().query("dataset == 'boston'")
    methods = sorted(filter(is_aggregation, table["method"]), key=lambda a: projection_size(a) or 0)
    table = pd.DataFrame({"method": ["knn", *methods[:count]], "rmse_mean": range(1, count + 2)})
    grid = lay_out(table.assign(dataset="d", rmse_sd=float("nan")))
    (rows,) = grid.datasets
    assert {len(row) for row in rows} == {len(grid.header)}
    cells = [float(cell.text) for row in rows for cell in row[1:] if cell.text]
    assert sorted(cells) == list(range(1, count + 2))


def test_small_units_keep_their_digits():
    assert "**2.000e-06**" in to_markdown(lay_out(summarise(scores(unit=1e-6), {"mine": None})))


def test_each_box_stands_at_its_methods_label():
    (axes,) = boxplots(scores(), "rmse", "RMSE").axes
    assert [label.get_text() for label in axes.get_xticklabels()] == ["knn", "2", "full"]
    assert list(axes.get_xticks()) == [0.5, 2, 3]
    medians = {
        round(line.get_xdata().mean()): line.get_ydata()[0]
        for container in axes.containers
        for line in container.medians
    }
    assert medians == pytest.approx({0: 2, 1: 6, 2: 2.25, 3: 6})
