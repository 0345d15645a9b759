"""Threads for the loops over pairs.

By default they are as many as BLAS may use, so OMP_NUM_THREADS, threadpoolctl, joblib's workers
and Snakemake's `threads:` all limit them.
"""

import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from typing import TypeVar

from threadpoolctl import ThreadpoolController

Item = TypeVar("Item")

_asked: ContextVar[int | None] = ContextVar("threads", default=None)


@cache
def _blas() -> ThreadpoolController:
    return ThreadpoolController().select(user_api="blas")


def _thread_count() -> int:
    allowed = (library.num_threads for library in _blas().lib_controllers)
    return _asked.get() or min(allowed, default=1)


@contextmanager
def thread_limit(n_jobs: int | None) -> Iterator[None]:
    """Use `n_jobs` threads within the block: -1 for every core, None to leave it to BLAS."""
    if n_jobs is None:
        yield
        return
    threads = os.cpu_count() if n_jobs == -1 else n_jobs
    token = _asked.set(threads)
    try:
        with _blas().limit(limits=threads):
            yield
    finally:
        _asked.reset(token)


def for_each(function: Callable[[Item], object], items: Sequence[Item]) -> None:
    """Call `function` on each item. It must release the GIL for threads to pay."""
    threads = min(_thread_count(), len(items)) if len(items) > 1 else 1
    if threads == 1:
        for item in items:
            function(item)
        return
    with _blas().limit(limits=1):
        pool = ThreadPoolExecutor(threads)
        try:
            list(pool.map(function, items))
        finally:
            pool.shutdown(cancel_futures=True)
