"""Threads for the loops over pairs.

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

_threads: ContextVar[int] = ContextVar("threads", default=1)


@lru_cache(1)
def _blas(modules: int) -> list[LibController]:
    """Looked for again after any import, which may bring a BLAS of its own, as SciPy does."""
    return ThreadpoolController().select(user_api="blas").lib_controllers


@cache
def _pool(threads: int, process: int) -> ThreadPoolExecutor:
    """One for each process, since a forked child inherits the pool but not its threads."""
    return ThreadPoolExecutor(threads, "kcagg")


@contextmanager
def using_threads(n_jobs: int | None) -> Iterator[None]:
    """Give `for_each` threads within the block: -1 for every core, None for as many as BLAS."""
    allowed = {library: library.num_threads for library in _blas(len(sys.modules))}
    threaded = [library for library, count in allowed.items() if count > 1]
    asked = os.cpu_count() if n_jobs == -1 else n_jobs
    token = _threads.set(asked or min(allowed.values(), default=1))
    try:
        for library in threaded:
            library.set_num_threads(1)
        yield
    finally:
        for library in threaded:
            library.set_num_threads(allowed[library])
        _threads.reset(token)


def for_each(function: Callable[[Item], object], items: Sequence[Item]) -> None:
    """Call `function` on each item. It must release the GIL for threads to pay."""
    queue = iter(items)

    def work() -> None:
        try:
            for item in queue:
                function(item)
        finally:
            deque(queue, maxlen=0)  # after an error or an interrupt, the others stop too

    others = min(_threads.get(), len(items)) - 1
    helpers = [_pool(_threads.get() - 1, os.getpid()).submit(work) for _ in range(others)]
    work()
    for helper in helpers:
        if not helper.cancel():
            helper.result()
