"""Runs short `nogil` tasks on all cores. Ctrl-C acts between tasks, and a forked child starts afresh."""

import os
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import contextmanager, nullcontext
from functools import cache
from typing import Any, TypeVar

from socialcausal._base import checks
from socialcausal._base.progress import Progress

Task = TypeVar("Task")
Value = TypeVar("Value")

MOST_THREADS = 1024


class _Process:
    """What all calls in one process share."""

    def __init__(self) -> None:
        self.pool = ThreadPoolExecutor(MOST_THREADS, "socialcausal")
        self.lock = threading.Lock()
        self.this_thread = threading.local()
        self.blas_users = 0
        self.blas_limit: Any = None


_process = _Process()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_process.__init__)  # type: ignore[misc]


def thread_count(threads: int | None) -> int:
    """What `threads=` means: `None` is every core that the process may use. Inside a task it is 1."""
    if threads is not None:
        threads = checks.integer(threads, "threads", 1, MOST_THREADS)
    if getattr(_process.this_thread, "in_task", False):
        return 1
    return threads or (
        len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    )


@contextmanager
def in_task() -> Iterator[None]:
    """Keep the work of this thread from spreading to others, since the other cores have their own."""
    before = getattr(_process.this_thread, "in_task", False)
    _process.this_thread.in_task = True
    try:
        yield
    finally:
        _process.this_thread.in_task = before


def spans(total: int, size: int) -> list[tuple[int, int]]:
    """(start, stop) pairs that cover range(total), none longer than `size`."""
    return [(start, min(start + size, total)) for start in range(0, total, size)]


@cache
def _blas() -> Any:
    import scipy.linalg  # noqa: F401  (the controller sees only libraries that are loaded)
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController().select(user_api="blas")


@contextmanager
def serial_blas() -> Iterator[None]:
    """Keep BLAS to the calling thread, so that its threads do not compete with ours. Nests cheaply."""
    with _process.lock:
        if _process.blas_users == 0:
            _process.blas_limit = _blas().limit(limits=1)
        _process.blas_users += 1
    try:
        yield
    finally:
        with _process.lock:
            _process.blas_users -= 1
            if _process.blas_users == 0:
                _process.blas_limit.restore_original_limits()


def run_tasks(
    function: Callable[[Task], Value],
    tasks: Sequence[Task],
    threads: int | None = None,
    progress: Progress | None = None,
) -> list[Value]:
    """`[function(task) for task in tasks]` on several threads, advancing `progress` by 1 for each.

    Tasks start in order. One that calls BLAS belongs inside `serial_blas()`.
    """
    if len(tasks) == 1 and threads is None:
        results = [function(tasks[0])]
        if progress is not None:
            progress.advance()
        return results
    results = [None] * len(tasks)  # type: ignore[list-item]
    waiting = list(range(len(tasks)))[::-1]
    lock = threading.Lock()
    helpers = min(thread_count(threads), len(tasks)) - 1

    def work() -> None:
        try:
            with in_task() if helpers > 0 else nullcontext():
                while True:
                    with lock:
                        if not waiting:
                            return
                        index = waiting.pop()
                    results[index] = function(tasks[index])
                    if progress is not None:
                        with lock:
                            progress.advance()
        finally:
            with lock:
                waiting.clear()  # after an error or Ctrl-C, the other threads stop too

    futures = [_process.pool.submit(work) for _ in range(helpers)]
    try:
        work()
    finally:
        started = [future for future in futures if not future.cancel()]
        if started:
            wait(started)
    for future in started:
        future.result()
    return results
