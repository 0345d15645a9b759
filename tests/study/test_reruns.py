"""What the real workflow computes again after a change, and what it does not."""

import os
import shutil
import subprocess
from collections import Counter

import pytest

CHAIN = Counter(["project_predictions", "tune_bandwidth", "score_rmse"])
TABLE = Counter(["write_table"])
AGGREGATION = CHAIN + CHAIN + TABLE  # There is one chain for m = 2, and one for m = full.
FITS = Counter(["fit_knn", "fit_rf", "score_machines"])
EVERYTHING = Counter(["simulate_dataset", "split_dataset"]) + FITS + AGGREGATION
SHARP = {"aggregation": {"kernel": "exponential", "alpha": 1}}
WAVE = """
import numpy as np
from helper import SLOPE

def wave(n, random_state):
    X = np.random.default_rng(random_state).normal(size=(n, 2))
    return X, SLOPE * X[:, 0]
"""


def replace_by_older(path, text):
    path.write_text(text)
    os.utime(path, (1e9, 1e9))


def test_what_changes_no_result_reruns_nothing_and_reading_writes_nothing(finished):
    before = finished.dates()
    same = {"aggregation": {"loss": "mse", "n_jobs": 2}, "machines": {"rf": {"trees": [2, 4]}}}
    assert not finished.run(**same)
    assert finished.planned(seed=1) == EVERYTHING
    assert "Params have changed" in finished.output
    assert finished.dates() == before
    assert not finished.planned()


def test_a_new_m_runs_only_that_m(finished):
    finished.run("results/datasets/sim/bounds.csv")
    jobs = finished.planned("results/tiny.csv", "results/claims.csv", dimensions=[2, 3])
    assert jobs == CHAIN + TABLE + Counter(["judge_claims"])


def test_a_new_kernel_refits_nothing(finished):
    gaussian = finished.table()
    assert finished.run(**SHARP) == AGGREGATION
    assert finished.table() != gaussian
    # Values that only swap places are a change too.
    finished.run(aggregation={"alpha": 1.0, "sigma": 2.0}, dimensions=[])
    swapped = finished.planned(aggregation={"alpha": 2.0, "sigma": 1.0}, dimensions=[])
    assert swapped == CHAIN + TABLE


def test_a_changed_family_is_refitted_alone_and_the_cache_serves_any_return(finished):
    first = finished.table()
    finished.env["SNAKEMAKE_OUTPUT_CACHE"] = str(finished.folder / "not the study's")
    assert "fit_rf" not in finished.run(machines={"knn": {"k": [2, 4]}})
    assert (finished.fitted, finished.table() != first) == (["knn"], True)
    finished.run()
    assert (finished.fitted, finished.table()) == ([], first)
    finished.run("elsewhere/tiny.csv", results="elsewhere")
    assert (finished.fitted, (finished.folder / "elsewhere/tiny.csv").read_bytes()) == ([], first)

    finished.run("free_cache")
    assert not list(finished.results.glob("cache/**/*.npz"))
    finished.run()
    assert (finished.fitted, finished.table()) == (["knn", "rf"], first)
    assert (finished.results / "cache/machines").stat().st_mode & 0o077 == 0


def test_blocks_and_cores_change_no_byte_and_more_replicates_redo_only_the_last(original, empty):
    jobs = empty.run("results/tiny.csv", "--cores", "4", block_size=1)
    assert jobs["fit_rf"] == 2
    for name in ("tiny.csv", "tiny.md", "tiny.tex", "tiny.html", "tiny_paired.csv"):
        assert (empty.results / name).read_bytes() == (original.results / name).read_bytes()
    assert empty.planned(block_size=1, replicates=3) == EVERYTHING
    assert "wildcards: dataset=sim, replicates=2" in empty.output


def test_without_snakemakes_records_nothing_is_trusted_and_nothing_refitted(finished):
    gaussian = finished.table()
    shutil.rmtree(finished.folder / ".snakemake")
    finished.run("splits", **SHARP)  # A run with another target must not hide the loss.
    finished.run(**SHARP)
    assert (finished.fitted, finished.table() != gaussian) == ([], True)
    assert not finished.planned(**SHARP)


def test_results_restored_from_another_run_are_not_trusted(finished):
    shutil.copytree(finished.results, finished.folder / "backup", symlinks=True)
    finished.run(**SHARP)
    shutil.rmtree(finished.results)
    (finished.folder / "backup").rename(finished.results)
    assert finished.planned(**SHARP) == EVERYTHING


def test_the_results_of_the_earlier_layout_do_no_harm(original, empty):
    for name in ("tiny.csv", "tiny.md", ".stamps/tiny.csv.wanted", "cache/sim/splits-0a/0-1.npz"):
        (empty.results / name).parent.mkdir(parents=True, exist_ok=True)
        (empty.results / name).write_text("old")
    empty.run()
    assert empty.table() == original.table()


def test_a_dry_run_of_another_config_during_a_run_leaves_no_mark(finished):
    command = finished.command("results/tiny.csv", "--cores", "1", **SHARP)
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as run:
        next(line for line in run.stderr if "rule project_predictions" in line)
        finished.planned(aggregation={"kernel": "cauchy"})
        run.communicate()
    assert run.returncode == 0
    assert finished.planned(aggregation={"kernel": "cauchy"}) == AGGREGATION
    assert not finished.planned(**SHARP)


def test_a_data_file_replaced_by_an_older_one_reruns_that_dataset_only(finished):
    both, path = {"tables": {"tiny": ["sim", "own"]}}, finished.folder / "own.csv"
    finished.run(**both)
    path.touch()
    assert not finished.planned(**both)
    replace_by_older(path, path.read_text() + "0.5,0.5,1.0\n")
    assert finished.planned(**both)["load_dataset"] == 1
    assert "dataset=sim" not in finished.output


def test_touch_keeps_the_tables_and_does_not_spoil_the_cache(finished):
    table, edited = finished.table(), {"datasets": {"sim": {"noise": 3}}}
    finished.run("results/tiny.csv", "--touch", **edited)
    assert finished.table() == table
    assert not finished.planned(**edited)
    # This fit reads the old split, which --touch has passed off as the new one.
    edited["machines"] = {"knn": {"k": [2, 4]}}
    finished.run("machines", **edited)
    finished.run("machines", "--forcerun", "simulate_dataset", **edited)
    assert finished.fitted == ["knn", "rf"]


def test_a_users_module_and_what_it_imports_rerun_only_their_jobs(finished):
    (finished.folder / "mine.py").write_text(WAVE)
    (finished.folder / "helper.py").write_text("SLOPE = 1")
    overlay = {"tables": {"tiny": ["sim", "wave"]}, "dimensions": []}
    overlay["datasets"] = {"wave": {"simulate": "mine.wave", "n": 60}}
    finished.run(**overlay)
    before = finished.read("tiny.csv").set_index(["dataset", "method"])["rmse_mean"]
    replace_by_older(finished.folder / "helper.py", "SLOPE = 10")
    finished.run(**overlay)
    assert "dataset=sim" not in finished.output
    after = finished.read("tiny.csv").set_index(["dataset", "method"])["rmse_mean"]
    assert after["wave", "knn"] == pytest.approx(10 * before["wave", "knn"])


def test_edited_library_code_or_an_upgrade_reruns_what_depends_on_it(finished):
    library = finished.copy_library()
    finished.run("results/tiny.csv", "--touch")  # The library has only moved.

    def after_editing(*names):
        for name in names:
            replace_by_older(library / name, (library / name).read_text() + "\n")
        return finished.planned()

    assert not after_editing("cli/__init__.py", "plots.py", "study/reports/boxplots.py")
    assert after_editing("study/paper_tables.csv") == TABLE
    assert after_editing("core/histogram.py") == AGGREGATION
    assert after_editing("machines/neighbors.py") == EVERYTHING - Counter(["simulate_dataset"])

    (library.parent / "numpy-9.9.dist-info").mkdir()
    (library.parent / "numpy-9.9.dist-info/METADATA").write_text("Name: numpy\nVersion: 9.9\n")
    assert finished.planned() == EVERYTHING


def test_snakemakes_own_commands_do_as_its_manual_says(finished):
    finished.run("results/tiny.csv", "--summary")
    summary = {line.split("\t")[0]: line for line in finished.output.splitlines()}
    assert summary["results/tiny.csv"].endswith("ok\tno update")
    assert finished.run("results/tiny.csv", "--forcerun", "tune_bandwidth") == AGGREGATION
    finished.run("--lint")
    finished.run("--delete-all-output")
    kept = {path.relative_to(finished.results).parts[0] for path in finished.results.rglob("*.*")}
    assert kept == {"cache", "logs", "provenance"}
