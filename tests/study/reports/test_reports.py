"""Tables, figures and paired statistics, from scores whose answers are known."""

import re
import shutil
import subprocess

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from kcagg.study.paper import TABLES
from kcagg.study.reports.boxplots import boxplots
from kcagg.study.reports.layout import lay_out, to_latex, to_markdown
from kcagg.study.reports.paired import paired_differences, with_ranks
from kcagg.study.reports.scores import summarise
from kcagg.study.reports.sweeps import curves
from kcagg.study.reports.tables import beside_the_paper

ERRORS = {"knn": [1, 3], "knn_worst": [5, 7], "comb2": [2, 2.5], "comb_full": [4, 8]}


def described(table):
    """Add the columns that `read_scores` gives, from the names of the rows."""
    parts = table["method"].str.extract(r"([a-z]+?)(?:(\d+)|_(full|worst))?$")
    kind = np.select(
        [parts[2] == "worst", parts[1].isna() & parts[2].isna()], ["worst", "best"], "aggregation"
    )
    return table.assign(name=parts[0], m=parts[1].astype(float), kind=kind)


def scores(dataset="mine", unit=1.0, errors=ERRORS):
    rows = [(dataset, r, m, unit * e) for m, values in errors.items() for r, e in enumerate(values)]
    return described(pd.DataFrame(rows, columns=["dataset", "replicate", "method", "rmse"]))


def summary(*frames):
    return summarise(pd.concat(frames), ["dataset", "method"])


def boston():
    table = pd.read_csv(TABLES).query("dataset == 'boston'")
    return described(table.rename(columns={"paper_rmse": "rmse_mean", "paper_sd": "rmse_sd"}))


def test_the_papers_values_stand_beside_its_datasets_only():
    table = beside_the_paper(summary(scores("a"), scores("air")), TABLES, {"a": "air", "air": None})
    assert list(table["paper_rmse"][:3]) == [291.435, 169.592, 136.828]
    assert table[["paper_rmse", "paper_sd"]][3:].isna().all(axis=None)


def test_the_wide_layout_is_the_papers():
    header, _, upper, spreads, lower, *_ = to_markdown(lay_out(boston())).splitlines()
    assert header.startswith("| dataset | knn | elas | bag | rf | boost | 100 / 2 | 200 / 3 |")
    assert header.endswith("| 800 / 9 | 900 / full |")
    assert upper.startswith(
        "| boston | 6.855 | 5.039 | 4.410 | **3.574** | 3.811 | 3.048 | **3.039**"
    )
    assert spreads.startswith("|  | (0.547) | (0.576) |")
    assert lower.endswith("| 3.198 | 3.293 | 3.044 |")


@pytest.mark.parametrize("name", ["comb", "pca"])
@pytest.mark.parametrize("count", [1, 2, 9, 10, 11, 18, 40])
def test_every_aggregation_has_one_cell(name, count):
    methods = ["knn", *(f"{name}{m}" for m in range(1, count)), f"{name}_full"]
    grid = lay_out(summary(scores(errors={m: [i + 1] for i, m in enumerate(methods)})))
    assert {len(row) for row in grid.rows} == {len(grid.header)}
    cells = [float(cell.text) for row in grid.rows for cell in row[1:] if cell.text]
    assert sorted(cells) == list(range(1, count + 2))


def test_small_units_keep_their_digits():
    assert "**2.000e-06**" in to_markdown(lay_out(summary(scores(unit=1e-6))))


def test_latex_has_a_caption_a_label_and_aligned_decimals():
    latex = to_latex(lay_out(summary(scores("a"), scores("b", 0.001)), "50% of R&D"), "my table")
    assert r"\caption{50\% of R\&D}" in latex
    assert r"\label{tab:my_table_" in latex
    last = re.findall(r"& [^&]*?\d\.(\d+\)?)}?(?:\\phantom{([^}]*)})? \\\\", latex)
    assert len(last) == 4
    assert {len(shown + hidden) for shown, hidden in last} == {7}


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="LaTeX is not installed")
def test_latex_compiles_in_both_layouts(tmp_path):
    several = summary(scores("[R&D_1] #5% <~^\\>", errors=ERRORS | {"pca_full": [1, 2]}))
    tables = [to_latex(lay_out(table), f"t{i}") for i, table in enumerate([boston(), several])]
    (tmp_path / "a.tex").write_text(
        r"\documentclass{article}\usepackage{booktabs}\begin{document}"
        + "".join(tables)
        + r"\end{document}"
    )
    run = subprocess.run(["pdflatex", "-halt-on-error", "a"], cwd=tmp_path, capture_output=True)
    assert run.returncode == 0, run.stdout


def test_each_box_stands_at_its_methods_label():
    (axes,) = boxplots(scores(), "rmse", "RMSE").axes
    assert [label.get_text() for label in axes.get_xticklabels()] == ["knn", "2", "full"]
    assert list(axes.get_xticks()) == [0.5, 2, 3]
    wide = (
        line for line in axes.lines if len(line.get_xdata()) == 2 and np.ptp(line.get_xdata()) > 0.6
    )
    medians = {round(line.get_xdata().mean()): line.get_ydata()[0] for line in wide}
    assert medians == pytest.approx({0: 2, 1: 6, 2: 2.25, 3: 6})


def test_differences_have_the_paired_t_interval():
    errors = {"pca_full": [1.3, 2.2, 3.5, 1.9], "comb_full": [1.0, 2.0, 3.0, 2.0]}
    shuffled = scores(errors=errors).iloc[[0, 1, 2, 3, 7, 5, 6, 4]]
    pca, comb = paired_differences(shuffled, lambda _: "comb_full").itertuples()
    expected = stats.ttest_rel(*errors.values()).confidence_interval()
    assert (pca.difference_low, pca.difference_high) == pytest.approx(expected)
    assert pca.percent == pytest.approx(100 * ((1.3 * 1.1 * 3.5 / 3 * 0.95) ** 0.25 - 1))
    assert (comb.difference, comb.percent) == (0, 0)


def test_ranks_are_among_the_methods_that_every_dataset_has():
    a = scores("a", errors={"knn": [3], "comb2": [0.1], "pca_full": [2], "comb_full": [1]})
    b = scores("b", errors={"knn": [1], "pca_full": [5], "comb_full": [5]})
    table = with_ranks(paired_differences(pd.concat([a, b]), lambda _: "knn"))
    ranks = table.groupby("method")["mean_rank"].first().dropna().to_dict()
    assert ranks == {"knn": 2, "pca_full": 2.25, "comb_full": 1.75}


def test_a_sweeps_band_is_students_interval():
    values = {100: [1.0, 2.0, 4.0], 200: [1.0, 1.5, 1.1]}
    frames = [scores(errors={"comb_full": e}).assign(value=n) for n, e in values.items()]
    (axes,) = curves(summarise(pd.concat(frames), ["dataset", "method", "value"]), "Rows").axes
    x, y = axes.collections[0].get_paths()[0].vertices.T
    for n, errors in values.items():
        expected = stats.ttest_1samp(errors, 0).confidence_interval()
        assert (y[x == n].min(), y[x == n].max()) == pytest.approx(expected)
