"""Spreads tasks over the caller's `executor=`, or over local threads where there is none."""

import sys
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from typing import Any, TypeVar

from socialcausal._base.executors.processes import Processes
from socialcausal._base.executors.workers import Workers
from socialcausal._base.progress import Progress
from socialcausal._base.threads import run_tasks, thread_count
from socialcausal.errors import InputError

Shared = TypeVar("Shared")
Task = TypeVar("Task")
Value = TypeVar("Value")

TASKS_IN_FLIGHT = 4  # for each worker


def worker_count(executor: Any, threads: int | None = None) -> int:
    """How many tasks run at once. `threads` stands in where the executor does not say."""
    local = thread_count(threads)
    return local if executor is None else _connect(executor).count() or local


@contextmanager
def sharing(shared: object, executor: Any) -> Iterator[Any]:
    """Gives an executor whose workers keep `shared` until the block ends, for several calls of `spread`."""
    if executor is None:
        yield None
        return
    workers = _connect(executor)
    with workers.holding(shared):
        yield workers


def spread(
    function: Callable[[Shared, Task], Value],
    shared: Shared,
    tasks: Sequence[Task],
    *,
    executor: Any = None,
    threads: int | None = None,
    progress: Progress | None = None,
) -> Iterator[Value]:
    """Yield `function(shared, task)` for each task, in order, holding only a few results at a time.

    With an executor, all three must pickle, and `function` must return its result and change nothing.
    `function` and `shared` travel once to each worker, so large arguments belong there, not in the tasks.
    """
    count = worker_count(executor, threads)
    window = TASKS_IN_FLIGHT * count
    if executor is not None:
        yield from _stream(_connect(executor), function, shared, tasks, window, progress)
    elif count == 1 or len(tasks) <= window:
        for start in range(0, len(tasks), window):
            yield from run_tasks(partial(function, shared), tasks[start : start + window], threads, progress)
    else:
        pool = ThreadPoolExecutor(count, "socialcausal")
        try:
            yield from _stream(Workers(pool), function, shared, tasks, window, progress)
        finally:
            pool.shutdown(wait=False)  # after Ctrl-C, a long task stops only once its caller tells it to


def _connect(executor: Any) -> Workers:
    if isinstance(executor, Workers):
        return executor
    if isinstance(executor, ThreadPoolExecutor):
        return Workers(executor)
    if "distributed" in sys.modules and isinstance(executor, sys.modules["distributed"].Client):
        from socialcausal._base.executors.cluster import Cluster

        return Cluster(executor)
    if isinstance(executor, type) or not callable(getattr(executor, "submit", None)):
        raise InputError(
            f"executor must be a running concurrent.futures.Executor or a Dask Client, not {executor!r}"
        )
    return Processes(executor)


def _stream(
    workers: Workers,
    function: Callable[[Shared, Task], Value],
    shared: Shared,
    tasks: Sequence[Task],
    window: int,
    progress: Progress | None,
) -> Iterator[Value]:
    """Submit a task for each result that is taken, so that `window` of them are always under way."""
    pending: deque[Any] = deque()
    with workers.holding(function) as function_parcel, workers.holding(shared) as shared_parcel:
        try:
            for index in range(len(tasks)):
                for task in tasks[index + len(pending) : index + window]:
                    pending.append(workers.submit(function_parcel, shared_parcel, task))
                value = workers.first_result(pending)
                pending.popleft()
                if progress is not None:
                    progress.advance()
                yield value
        finally:
            workers.cancel(pending)
