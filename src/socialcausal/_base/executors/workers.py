"""What all kinds of executor have in common.

A *parcel* stands for an object in a task: it is a small function, which returns the object on the worker.
"""

import pickle
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from functools import partial
from typing import Any, TypeAlias

from socialcausal._base.threads import in_task, serial_blas
from socialcausal.errors import InputError

Parcel: TypeAlias = Callable[[], Any]

# An object this small costs less to send with every task than to store.
SMALL_BYTES = 32 << 10


def run(function: Parcel, shared: Parcel, task: Any) -> Any:
    """Run a task on one thread, since the other cores have their own."""
    with in_task():
        return function()(shared(), task)


def run_remotely(function: Parcel, shared: Parcel, task: Any) -> Any:
    with serial_blas():  # the caller's does not reach this process
        return run(function, shared, task)


def pack(
    value: object, dumps: Callable[..., bytes], store: Callable[[bytes], AbstractContextManager[Parcel]]
) -> AbstractContextManager[Parcel]:
    """A parcel for another process. It carries a small object's pickle, and has `store` keep a large one."""
    try:
        data = dumps(value, protocol=5)
    except (pickle.PicklingError, AttributeError, TypeError) as error:
        raise InputError(
            f"the work cannot be sent to the executor's processes ({error}); "
            "define any function of yours at the top level of a module, or leave out executor="
        ) from error
    return nullcontext(partial(pickle.loads, data)) if len(data) <= SMALL_BYTES else store(data)


class Workers:
    """An executor whose workers share our memory, and the base for those that do not."""

    def __init__(self, executor: Any) -> None:
        self.executor = executor
        self._held: dict[int, Parcel] = {}

    def count(self) -> int | None:
        # Executor has no public name for this, so the standard pools' private one is the custom.
        return getattr(self.executor, "_max_workers", None)

    @contextmanager
    def holding(self, value: object) -> Iterator[Parcel]:
        """Keep `value` on the workers during the block. An outer block's copy is used again."""
        with ExitStack() as stack:
            if id(value) not in self._held:
                self._held[id(value)] = stack.enter_context(self.send(value))
                stack.callback(self._held.pop, id(value))
            yield self._held[id(value)]

    def send(self, value: object) -> AbstractContextManager[Parcel]:
        return nullcontext(lambda: value)

    def submit(self, function: Parcel, shared: Parcel, task: Any) -> Any:
        return self.executor.submit(run, function, shared, task)

    def first_result(self, pending: deque[Any]) -> Any:
        """Wait for the oldest of the futures that `submit` returned."""
        return pending[0].result()

    def cancel(self, pending: deque[Any]) -> None:
        for future in pending:
            future.cancel()
