"""The real workflow when it is killed, runs out of disk, or meets a bad config, file or module."""

import os
import resource
import signal
import subprocess
from collections import Counter

import pytest

MODULE = """
from pathlib import Path
from sklearn.linear_model import Ridge

class Broken(Ridge):
    def fit(self, X, y):
        raise ArithmeticError("the gears are stuck")

class Meddling(Ridge):
    def fit(self, X, y):
        Path(__file__).touch()
        return super().fit(X, y)
"""


def test_a_killed_run_resumes_and_redoes_only_unfinished_work(original, empty):
    done = Counter()
    for last_rule in ("fit_rf", "project_predictions"):
        command = empty.command("results/tiny.csv", "--cores", "2")
        with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, process_group=0) as run:
            for line in run.stderr:
                done += empty.count_jobs(line)
                if empty.count_jobs(line)[last_rule]:
                    os.killpg(run.pid, signal.SIGKILL)
        assert run.returncode == -signal.SIGKILL
        empty.run("--unlock")
    left = empty.results / "datasets/sim/rmse/comb/m=2/.replicates=0-1.csv.0a1b2c3d.partial"
    left.parent.mkdir(parents=True, exist_ok=True)
    left.touch()
    done += empty.run()
    assert not list(empty.results.rglob("*.partial"))
    assert (done["split_dataset"], done["fit_rf"], done["tune_bandwidth"]) == (1, 1, 2)
    assert empty.table() == original.table()


def test_a_write_that_fails_leaves_no_file_and_names_the_cause(empty):
    def limit_file_size():
        resource.setrlimit(resource.RLIMIT_FSIZE, (500_000, 500_000))

    assert "File too large" in empty.fail(preexec_fn=limit_file_size, datasets={"sim": {"n": 5000}})
    assert not [path for path in empty.results.glob("datasets/**/*") if path.is_file()]


def test_a_failing_machine_shows_its_traceback_and_leaves_nothing_stale(finished):
    (finished.folder / "mine.py").write_text(MODULE)
    output = finished.fail(machines={"gears": {"estimator": "mine.Broken"}})
    assert 'mine.py", line 7, in fit' in output
    assert "the gears are stuck" in output
    assert "the gears are stuck" in next(finished.results.glob("logs/sim/fit_gears/*")).read_text()
    assert not (finished.results / "tiny.csv").exists()


def test_a_job_that_failed_is_not_taken_for_done(finished):
    """Snakemake forgets a failed job, while the scores that came from its earlier output remain."""
    (finished.folder / "mine.py").write_text(MODULE)
    finished.run(machines={"own": {"estimator": "sklearn.linear_model.Ridge"}})
    finished.fail(machines={"own": {"estimator": "mine.Broken"}})
    assert finished.planned(machines={"own": {"estimator": "sklearn.svm.SVR"}})["fit_own"] == 1


@pytest.mark.parametrize("name", ["machines/rf/*", "splits/*.npz", "rmse/comb/m=2/*"])
def test_a_truncated_file_is_named_and_then_remade(finished, name):
    table, (path,) = finished.table(), finished.results.glob(f"datasets/sim/{name}")
    times = path.stat()
    os.truncate(path, times.st_size - 30)
    os.utime(path, ns=(times.st_atime_ns, times.st_mtime_ns))
    output = finished.fail(dimensions=[2, 3])
    assert f"{path.relative_to(finished.folder)} is damaged or cut short" in output
    finished.run()
    assert finished.table() == table


@pytest.mark.parametrize(
    ("arguments", "overlay", "message"),
    [
        ([], {"replicats": 3}, "unknown key 'replicats'. Did you mean 'replicates'?"),
        ([], {"datasets": {"sim": {"n": 10**10}}}, "rows needs about"),
        (["--resources", "mem_mb=100"], {}, "but 100 MB are available"),
    ],
)
def test_a_study_that_cannot_run_stops_before_any_job(finished, arguments, overlay, message):
    before = finished.dates()
    output = finished.fail("all", *arguments, **overlay)
    assert message in output
    assert "Traceback" not in output
    assert finished.dates() == before


def test_a_job_whose_code_is_edited_during_the_run_keeps_nothing(finished):
    (finished.folder / "mine.py").write_text(MODULE)
    output = finished.fail(machines={"slow": {"estimator": "mine.Meddling"}})
    assert "mine.py was edited during the run" in output
    assert finished.fitted == []
