"""How many threads to use, and the threads of the loops over pairs.

By default they are as many as BLAS may use, so OMP_NUM_THREADS, threadpoolctl, joblib's workers
and Snakemake's `threads:` all limit them. BLAS itself runs on one thread meanwhile: its own
workers spin for a while after each product, and would take the cores from ours.

Work made of many small products runs under `using_threads(1)`. Handing each to BLAS's workers can
cost ten times the product, and far more on a busy machine.
"""

import os
import sys
import threading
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


class _Blas:
    """Holds BLAS to one thread while any caller needs that.

    BLAS has one setting for the whole process. If each of several concurrent callers saved and
    restored it, the last to finish could restore another's limit, and leave it for ever.
    """

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._callers = 0
        self._allowed: dict[str, int] = {}  # Each library's own count, by its file.

    def allowed(self) -> int:
        with self._lock:
            counts = [
                self._allowed.get(each.filepath) or each.num_threads for each in _find("blas")
            ]
        return min(counts, default=1)

    def hold(self) -> None:
        with self._lock:
            self._callers += 1
            for library in _find("blas"):
                if (count := library.num_threads) > 1:
                    self._allowed[library.filepath] = count
                    library.set_num_threads(1)

    def release(self) -> None:
        with self._lock:
            self._callers -= 1
            if self._allowed and not self._callers:
                for library in _find("blas"):
                    if library.filepath in self._allowed:
                        library.set_num_threads(self._allowed.pop(library.filepath))

    def renew_lock(self) -> None:
        self._lock = threading.Lock()


_blas = _Blas()
if hasattr(os, "register_at_fork"):  # A child would wait for ever on a lock held at the fork.
    os.register_at_fork(after_in_child=_blas.renew_lock)


def count_threads(n_jobs: int | None) -> int:
    """Read `n_jobs`. None is as many as BLAS may use, -1 all the cores, -2 all but one, and so on.

    The cores are counted by joblib, which heeds CPU affinity and a container's quota.
    """
    if n_jobs is None:
        return _threads.get() or _blas.allowed()
    if n_jobs > 0:
        return n_jobs
    import joblib

    return max(joblib.cpu_count() + 1 + n_jobs, 1)


@contextmanager
def using_threads(n_jobs: int | None) -> Iterator[None]:
    """Within the block, give `for_each` that many threads and BLAS just one."""
    token = _threads.set(count_threads(n_jobs))
    _blas.hold()
    try:
        yield
    finally:
        _blas.release()
        _threads.reset(token)


@contextmanager
def single_threaded() -> Iterator[None]:
    """Hold OpenMP to one thread as well, for code such as a user's machine that may use it."""
    allowed = {library: library.num_threads for library in _find("openmp")}
    try:
        for library in allowed:  # Unlike BLAS's, this setting belongs to the calling thread.
            library.set_num_threads(1)
        with using_threads(1):
            yield
    finally:
        for library, count in allowed.items():
            library.set_num_threads(count)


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
