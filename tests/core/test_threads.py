"""Thread limits are kept and given back, and the library starts wherever it is installed."""

import os
import shutil
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import formula
import numpy as np
import pytest
from numpy.testing import assert_allclose
from threadpoolctl import threadpool_info, threadpool_limits

import kcagg
from kcagg import KernelAggregator
from kcagg.core.threads import count_threads, for_each, using_threads


def blas_threads():
    return {pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"}


@pytest.fixture
def three_threads():
    with threadpool_limits(3, "blas"):
        if blas_threads() != {3}:
            pytest.skip("this BLAS cannot be told how many threads to use")
        yield


def test_blas_is_held_during_a_fit_and_gets_its_threads_back_after_an_error(three_threads):
    seen = []

    def negative(u):
        seen.append(blas_threads())
        return 1 - u

    with pytest.raises(ValueError, match="not negative"):
        KernelAggregator(negative).fit(*formula.machines(700, 3))
    assert seen[0] == {1}
    assert blas_threads() == {3}


def test_callers_that_overlap_leave_blas_as_it_was(three_threads):
    entered, may_leave = threading.Event(), threading.Event()

    def second_caller():
        with using_threads(None):
            entered.set()
            may_leave.wait(60)

    with ThreadPoolExecutor(1) as pool:
        with using_threads(None):
            second = pool.submit(second_caller)
            entered.wait(60)
        may_leave.set()
        second.result()
    assert blas_threads() == {3}


@pytest.mark.parametrize("width", [3, 60])
def test_threads_get_the_serial_answer(width):
    rows, y = formula.machines(900, width)
    batches = [rows[start:] + 0.1 for start in range(12)]
    model = KernelAggregator(n_jobs=2, random_state=0).fit(rows, y)

    def answers(batch):
        return np.c_[model.predict(batch), model.predict_interval(batch)]

    with ThreadPoolExecutor(4) as pool:
        together = list(pool.map(answers, batches))
    for batch, answer in zip(batches, together, strict=True):
        assert_allclose(answer, answers(batch), atol=1e-12)


def test_an_error_in_any_thread_reaches_the_caller():
    with using_threads(2), pytest.raises(ZeroDivisionError):
        for_each(lambda number: 1 / number, [3, 2, 1, 0])


@pytest.mark.skipif(not hasattr(os, "sched_setaffinity"), reason="needs CPU affinity")
def test_all_the_cores_are_those_that_the_process_may_use():
    cores = os.sched_getaffinity(0)
    os.sched_setaffinity(0, [min(cores)])
    try:
        assert count_threads(-1) == count_threads(-2) == 1
    finally:
        os.sched_setaffinity(0, cores)


def test_loops_compile_where_no_folder_can_be_written(tmp_path):
    # A file in each folder's place stops even root from writing there.
    ignored = shutil.ignore_patterns("__pycache__")
    copy = shutil.copytree(Path(kcagg.__file__).parent, tmp_path / "kcagg", ignore=ignored)
    for package in list(copy.rglob("__init__.py")):
        package.with_name("__pycache__").touch()
    (home := tmp_path / "home").touch()
    environment = os.environ | {"HOME": str(home), "XDG_CACHE_HOME": str(home)}
    environment.pop("NUMBA_CACHE_DIR", None)
    code = """
import numpy as np, kcagg
from kcagg.machines import cart
kcagg.ConsensusRegressor
leaf = cart.Nodes(np.zeros(1, np.uint32), np.zeros(1, np.uint32), np.array([7.0]))
print(kcagg.__file__, cart.predict(leaf, np.zeros((1, 1))))
"""
    result = subprocess.run(
        [sys.executable, "-c", code], cwd=tmp_path, env=environment, capture_output=True, text=True
    )
    assert result.stdout.strip() == f"{copy / '__init__.py'} [7.]", result.stderr
