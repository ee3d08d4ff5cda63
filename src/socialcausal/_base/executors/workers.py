"""What all kinds of executor have in common.

A broadcast *handle* stands for an object in a task: a small function that returns it on the worker.
"""

import pickle
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from functools import partial
from typing import Any, TypeAlias

from socialcausal._base.blas import serial_blas
from socialcausal._base.threads import Task, Value, in_task
from socialcausal.errors import InputError, option

Handle: TypeAlias = Callable[[], Any]

# An object this small costs less to send with every task than to store.
SMALL_BYTES = 32 << 10
TASKS_IN_FLIGHT = 4  # for each worker


def run(function: Handle, shared: Handle, task: Any) -> Any:
    """Run a task on one thread, since the other cores have their own."""
    with in_task():
        return function()(shared(), task)


def run_remotely(function: Handle, shared: Handle, task: Any) -> Any:
    with serial_blas():  # the caller's does not reach this process
        return run(function, shared, task)


def pack(
    value: object, dumps: Callable[..., bytes], store: Callable[[bytes], AbstractContextManager[Handle]]
) -> AbstractContextManager[Handle]:
    """A handle for another process. It carries a small object's pickle, and has `store` keep a large one."""
    try:
        data = dumps(value, protocol=5)
    except (pickle.PicklingError, AttributeError, TypeError) as error:
        raise InputError(
            f"the work cannot be sent to the executor's processes ({error}); "
            "define any function of yours at the top level of a module, or leave out ",
            option("executor"),
        ) from error
    return nullcontext(partial(pickle.loads, data)) if len(data) <= SMALL_BYTES else store(data)


class Workers:
    """An executor whose workers share our memory, and the base for those that do not."""

    def __init__(self, executor: Any) -> None:
        self.executor = executor
        self._held: dict[int, Handle] = {}

    def count(self) -> int | None:
        # Executor has no public name for this, so the standard pools' private one is the custom.
        return getattr(self.executor, "_max_workers", None)

    def stream(
        self, function: Callable[[Any, Task], Value], shared: object, tasks: Sequence[Task], workers: int
    ) -> Iterator[Value]:
        """Submit a task for each result that is taken, so that a few for each worker are always under way."""
        pending: deque[Any] = deque()
        with self.holding(function) as function_handle, self.holding(shared) as shared_handle:
            try:
                for index in range(len(tasks)):
                    for task in tasks[index + len(pending) : index + TASKS_IN_FLIGHT * workers]:
                        pending.append(self.submit(function_handle, shared_handle, task))
                    value = self.first_result(pending)
                    pending.popleft()
                    yield value
            finally:
                self.cancel(pending)

    @contextmanager
    def holding(self, value: object) -> Iterator[Handle]:
        """Keep `value` on the workers during the block. An outer block's copy is used again."""
        with ExitStack() as stack:
            if id(value) not in self._held:
                self._held[id(value)] = stack.enter_context(self.send(value))
                stack.callback(self._held.pop, id(value))
            yield self._held[id(value)]

    def send(self, value: object) -> AbstractContextManager[Handle]:
        return nullcontext(lambda: value)

    def submit(self, function: Handle, shared: Handle, task: Any) -> Any:
        return self.executor.submit(run, function, shared, task)

    def first_result(self, pending: deque[Any]) -> Any:
        """Wait for the oldest of the futures that `submit` returned."""
        return pending[0].result()

    def cancel(self, pending: deque[Any]) -> None:
        for future in pending:
            future.cancel()
