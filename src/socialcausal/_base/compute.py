"""The one value that carries `threads=`, `progress=` and `executor=` from a public call to its work."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, closing, nullcontext
from functools import partial
from typing import Any, NamedTuple, TypeVar

from socialcausal._base import checks
from socialcausal._base.executors import connect
from socialcausal._base.executors.workers import TASKS_IN_FLIGHT, Workers
from socialcausal._base.progress import Progress
from socialcausal._base.threads import MAX_THREADS, Task, Value, run_tasks, slices, thread_count
from socialcausal._base.types import Executor
from socialcausal.errors import InputError, argument

Shared = TypeVar("Shared")


class Compute(NamedTuple):
    max_threads: int | None = None
    progress: bool | None = None
    workers: Workers | None = None

    @classmethod
    def checked(
        cls, threads: int | None = None, progress: bool | None = None, executor: Executor | None = None
    ) -> "Compute":
        """What every public call makes first, whether or not its path would use all three."""
        if not any(progress is x for x in (None, True, False)):
            if not (getattr(progress, "ndim", 0) == 0 and progress in (0, 1)):
                raise InputError(argument("progress"), f" must be True, False or None, not {progress!r}")
            progress = bool(progress)
        threads = None if threads is None else checks.integer(threads, "threads", 1, MAX_THREADS)
        return cls(threads, progress, None if executor is None else connect(executor))

    @property
    def threads(self) -> int:
        """How many threads this machine may use now. Inside a task it is 1."""
        return thread_count(self.max_threads)

    @property
    def local(self) -> "Compute":
        """Without the executor, so that it can be kept or pickled."""
        return Compute(self.max_threads, self.progress)

    @property
    def quiet(self) -> "Compute":
        """For work inside a task or under a bar of its own: no bar, and no executor."""
        return Compute(self.max_threads, False)

    @property
    def one_at_a_time(self) -> "Compute":
        """For spreading tasks that use all local threads themselves. An executor still takes several."""
        return self if self.workers else self.at_most(1)

    @property
    def options(self) -> dict[str, Any]:
        """`threads=` and `progress=`, for a further public call."""
        return {"threads": self.max_threads, "progress": self.progress}

    def at_most(self, threads: int) -> "Compute":
        return self._replace(max_threads=max(1, min(self.threads, threads)))

    def bar(self, total: float, label: str | None) -> Progress:
        return Progress(total, label or "", self.progress if label else False)

    def map(
        self, function: Callable[[Task], Value], tasks: Sequence[Task], label: str | None = None
    ) -> list[Value]:
        """`[function(task) for task in tasks]` on local threads, under a bar if there is a `label`."""
        if len(tasks) == 1 and not (label and self.progress):
            return [function(tasks[0])]
        with self.bar(len(tasks), label) as bar:
            return run_tasks(function, tasks, self.max_threads, bar if label else None)

    def spread(
        self,
        function: Callable[[Shared, Task], Value],
        shared: Shared,
        tasks: Sequence[Task],
        label: str | None = None,
    ) -> Iterator[Value]:
        """Yield `function(shared, task)` in order, from the executor or local threads, holding few at a time.

        With an executor, all three must pickle, and `function` must return its result and change nothing.
        `function` and `shared` travel once to each worker, so large arguments belong there, not in the tasks.
        """
        with self.bar(len(tasks), label) as bar, closing(self._stream(function, shared, tasks)) as results:
            for result in results:
                if label:
                    bar.advance()
                yield result

    def gather(
        self, function: Callable[[Shared, Task], Value], shared: Shared, tasks: Sequence[Task]
    ) -> list[Value]:
        """`spread`, for results that are all needed at once."""
        return (
            list(self.spread(function, shared, tasks))
            if self.workers
            else self.map(partial(function, shared), tasks)
        )

    def sharing(self, shared: object) -> AbstractContextManager[object]:
        """Keep `shared` on the executor's workers until the block ends, for several calls of `spread`."""
        return nullcontext() if self.workers is None else self.workers.holding(shared)

    def _stream(
        self, function: Callable[[Shared, Task], Value], shared: Shared, tasks: Sequence[Task]
    ) -> Any:
        threads = self.threads
        if self.workers is not None:
            yield from self.workers.stream(function, shared, tasks, self.workers.count() or threads)
        elif threads == 1 or len(tasks) <= TASKS_IN_FLIGHT * threads:
            for part in slices(len(tasks), 1 if threads == 1 else TASKS_IN_FLIGHT * threads):
                yield from self.map(partial(function, shared), tasks[part])
        else:
            pool = ThreadPoolExecutor(threads, "socialcausal")
            try:
                yield from Workers(pool).stream(function, shared, tasks, threads)
            finally:
                pool.shutdown(wait=False)  # after Ctrl-C, a long task stops only once its caller tells it to


SERIAL = Compute(1, False)
