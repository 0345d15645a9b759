"""How many threads to use, and the threads of the loops over pairs.

By default they are as many as BLAS may use, so OMP_NUM_THREADS, threadpoolctl, joblib's workers
and Snakemake's `threads:` all limit them. BLAS itself runs on one thread meanwhile: its own
workers spin for a while after each product, and would take the cores from ours.

Work made of many small products runs under `using_threads(1)`. Handing each to BLAS's workers can
cost ten times the product, and far more on a busy machine.
"""

import os
import sys
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache, lru_cache
from typing import TypeVar

from threadpoolctl import LibController, ThreadpoolController

Item = TypeVar("Item")

_threads: ContextVar[int | None] = ContextVar("threads", default=None)


def count_threads(n_jobs: int | None) -> int:
    """Read `n_jobs`. None is as many as BLAS may use, -1 all the cores, -2 all but one, and so on.

    The cores are counted by joblib, which heeds CPU affinity and a container's quota.
    """
    if n_jobs is None:
        return _threads.get() or min((each.num_threads for each in _find("blas")), default=1)
    if n_jobs > 0:
        return n_jobs
    import joblib

    return max(joblib.cpu_count() + 1 + n_jobs, 1)


@contextmanager
def using_threads(n_jobs: int | None) -> Iterator[None]:
    """Within the block, give `for_each` that many threads and BLAS just one."""
    token = _threads.set(count_threads(n_jobs))
    lowered = _lower("blas")
    try:
        yield
    finally:
        _restore(lowered)
        _threads.reset(token)


@contextmanager
def single_threaded() -> Iterator[None]:
    """Hold OpenMP to one thread as well, for code such as a user's machine that may use it."""
    lowered = _lower("openmp")
    try:
        with using_threads(1):
            yield
    finally:
        _restore(lowered)


def for_each(function: Callable[[Item], object], items: Sequence[Item]) -> None:
    """Call `function` on each item. It must release the GIL for threads to pay."""
    queue, threads = iter(items), _threads.get() or 1
    if min(threads, len(items)) <= 1:
        for item in queue:
            function(item)
        return

    def work() -> None:
        try:
            for item in queue:
                function(item)
        finally:
            deque(queue, maxlen=0)  # After an error or an interrupt, the others stop too.

    pool = _pool(threads - 1, os.getpid())
    others = [pool.submit(work) for _ in range(min(threads, len(items)) - 1)]
    work()
    for other in others:
        if not other.cancel():
            other.result()


def _lower(api: str) -> dict[LibController, int]:
    # BLAS has one setting for the whole process. A caller that finds it lowered already must leave
    # it alone: were it the last to finish, it would restore a count of 1 for ever.
    lowered = {each: count for each in _find(api) if (count := each.num_threads) > 1}
    for library in lowered:
        library.set_num_threads(1)
    return lowered


def _restore(lowered: dict[LibController, int]) -> None:
    for library, count in lowered.items():
        library.set_num_threads(count)
    for library in lowered:
        # From version 3.8, threadpoolctl ignores all other threads until this one lets go.
        if hasattr(library, "clear_controlling_thread"):
            library.clear_controlling_thread()


def _find(api: str) -> list[LibController]:
    return _libraries(api, len(sys.modules))


@lru_cache(2)
def _libraries(api: str, modules: int) -> list[LibController]:
    """Look again after any import, since it may bring a library of its own, as SciPy does."""
    return ThreadpoolController().select(user_api=api).lib_controllers


@cache
def _pool(threads: int, process: int) -> ThreadPoolExecutor:
    """Make one for each process, since a forked child inherits the pool but not its threads."""
    return ThreadPoolExecutor(threads, "kcagg")
