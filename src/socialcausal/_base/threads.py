"""Runs short `nogil` tasks on all cores. Ctrl-C acts between tasks, and a forked child starts afresh."""

import functools
import os
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import contextmanager, nullcontext, suppress
from itertools import pairwise
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np

from socialcausal._base import blas
from socialcausal._base.limits import available_cores
from socialcausal._base.progress import Progress
from socialcausal._base.types import Floats, Integers, Span

Task = TypeVar("Task")
Value = TypeVar("Value")

MAX_THREADS = 1024


class _Process:
    """What all calls in one process share."""

    def __init__(self) -> None:
        self.pool, self.pool_size = ThreadPoolExecutor(1, "socialcausal"), 1
        self.this_thread = threading.local()

    def start(self, work: Callable[[], None], count: int) -> list[Future[None]]:
        """The pool is no larger than a call has needed, as each thread reserves much address space."""
        if count > self.pool_size:
            self.pool, self.pool_size = ThreadPoolExecutor(count, "socialcausal"), count
        futures = []
        with suppress(RuntimeError):  # where the system allows no more threads, the caller does the work
            for _ in range(count):
                futures.append(self.pool.submit(work))
        return futures


_process = _Process()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_process.__init__)  # type: ignore[misc]

if TYPE_CHECKING:
    from functools import cached_property as cached_property
else:

    class cached_property(functools.cached_property):
        """Without the lock of Python 3.11, which all instances share and a forked child may inherit held."""

        def __get__(self, instance: Any, owner: Any = None) -> Any:
            if instance is None:
                return self
            return vars(instance).setdefault(self.attrname, self.func(instance))


def thread_count(threads: int | None) -> int:
    """What `threads=` means: `None` is every core that the process may use. Inside a task it is 1."""
    return 1 if getattr(_process.this_thread, "in_task", False) else threads or available_cores()


@contextmanager
def in_task() -> Iterator[None]:
    """Keep the work of this thread from spreading to others, since the other cores have their own."""
    before = getattr(_process.this_thread, "in_task", False)
    _process.this_thread.in_task = True
    try:
        with blas.serial_in_this_thread():
            yield
    finally:
        _process.this_thread.in_task = before


def spans(total: int, size: int) -> list[Span]:
    """Spans that cover range(total), none longer than `size`."""
    return [(start, min(start + size, total)) for start in range(0, total, size)]


def slices(total: int, size: int) -> list[slice]:
    return [slice(*span) for span in spans(total, size)]


def balanced_spans(work_before: Floats | Integers, work: int) -> list[Span]:
    """Spans of about `work` each. `work_before` is the work before each item and the end, like `indptr`."""
    cuts = np.searchsorted(work_before, np.arange(0, work_before[-1], work).astype(work_before.dtype))
    return list(pairwise(sorted({0, *cuts.tolist(), len(work_before) - 1})))


def run_tasks(
    function: Callable[[Task], Value], tasks: Sequence[Task], threads: int | None, bar: Progress | None = None
) -> list[Value]:
    """`[function(task) for task in tasks]` on several threads. Tasks start in order."""
    results: list[Any] = [None] * len(tasks)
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
                    if bar is not None:
                        with lock:
                            bar.advance()
        finally:
            with lock:
                waiting.clear()  # after an error or Ctrl-C, the other threads stop too

    futures = _process.start(work, helpers)
    try:
        work()
    finally:
        started = [future for future in futures if not future.cancel()]
        if started:
            wait(started)
    for future in started:
        future.result()
    return results
