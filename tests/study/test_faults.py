"""The real workflow when it is killed, runs out of disk or meets a bad config or machine."""

import os
import resource
import signal
import subprocess
from collections import Counter

import pytest

BROKEN = """
from sklearn.linear_model import Ridge

class Broken(Ridge):
    def fit(self, X, y):
        raise ArithmeticError("the gears are stuck")
"""
MEDDLING = """
from pathlib import Path
from sklearn.linear_model import Ridge

class Meddling(Ridge):
    def fit(self, X, y):
        Path("{path}").touch()
        return super().fit(X, y)
"""


def test_a_killed_run_resumes_and_redoes_only_unfinished_work(original, empty):
    done = Counter()
    for last_rule in ("split_dataset", "fit_rf", "aggregate_predictions"):
        command = empty.command("results/tiny.csv", "--cores", "2")
        with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, process_group=0) as run:
            for line in run.stderr:
                done += empty.count_jobs(line)
                if empty.count_jobs(line)[last_rule]:
                    os.killpg(run.pid, signal.SIGKILL)
        assert run.returncode == -signal.SIGKILL
        empty.run("--unlock")
    done += empty.run()
    assert max(done.values()) == 2  # each rule has one job for each of the two datasets
    assert empty.table() == original.table()
    assert not list(empty.results.rglob("*.partial"))


def test_a_write_that_fails_leaves_no_file_and_the_log_names_the_cause(empty):
    def limit_file_size():
        resource.setrlimit(resource.RLIMIT_FSIZE, (500_000, 500_000))

    overlay = {"tables": {"tiny": ["sim"]}, "datasets": {"sim": {"n": 5000}}}
    run = empty.call("results/tiny.csv", preexec_fn=limit_file_size, **overlay)
    assert run.returncode != 0
    (log,) = empty.results.glob("logs/sim/splits-*/*.log")
    assert "File too large" in log.read_text()
    assert not [path for path in empty.results.glob("cache/sim/**/*") if path.is_file()]


def test_a_failing_machine_is_named_and_leaves_no_table(finished):
    (finished.folder / "mine.py").write_text(BROKEN)
    run = finished.call("results/tiny.csv", machines={"gears": {"estimator": "mine.Broken"}})
    assert run.returncode != 0
    assert "the gears are stuck" in run.stdout
    logs = list(finished.results.glob("logs/*/fit_gears-*/*.log"))
    assert any("the gears are stuck" in log.read_text() for log in logs)
    assert not list(finished.results.glob("cache/*/fit_gears-*/*"))
    assert not (finished.results / "tiny.csv").exists()


@pytest.mark.parametrize(
    ("arguments", "overlay", "message"),
    [
        ([], {"replicats": 3}, "unknown key 'replicats'. Did you mean 'replicates'?"),
        ([], {"datasets": {"sim": {"n": 10**10}}}, "rows needs about"),
        (["--resources", "mem_mb=100"], {}, "but 100 MB are available"),
    ],
)
def test_a_study_that_cannot_run_stops_before_any_job(empty, arguments, overlay, message):
    run = empty.call(*arguments, **overlay)
    assert run.returncode != 0
    assert message in run.stdout
    assert "Traceback" not in run.stdout
    assert not empty.cached()


def test_a_job_whose_code_is_edited_during_the_run_keeps_nothing(finished):
    library = finished.copy_library()
    (finished.folder / "mine.py").write_text(MEDDLING.format(path=library / "study/fitting.py"))
    run = finished.call("results/tiny.csv", machines={"slow": {"estimator": "mine.Meddling"}})
    assert "fitting.py was edited during the run" in run.stdout
    assert not list(finished.results.glob("cache/*/fit_slow-*/*"))
