"""A Dask client.

A large object travels in worker plugins, which the scheduler hands once to every worker, present or to
come. Scattered data would not do: it is lost with the workers that hold it, and the scheduler drops the
spare copies whenever no task waits for them, as between two passes.
"""

import asyncio
import pickle
import threading
import uuid
from collections import deque
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from functools import partial
from typing import Any

import cloudpickle
from distributed import Client, SchedulerPlugin, WorkerPlugin, get_worker

from socialcausal._base.executors.workers import Handle, Workers, pack, run_remotely
from socialcausal._base.threads import spans
from socialcausal.errors import InputError, argument

# A plugin is one message, which must stay under 2 GiB and holds up the scheduler while it passes.
CHUNK_BYTES = 64 << 20

_lock = threading.Lock()


class PickleChunk(WorkerPlugin):
    """A part of a pickle. Once all are unpickled, the first holds the object in place of its bytes."""

    value: Any

    def __init__(self, data: bytes) -> None:
        self.data = data


def _unpack(names: list[str]) -> Any:
    chunks: list[Any] = [get_worker().plugins[name] for name in names]
    with _lock:
        if chunks[0].data:
            data = b"".join(chunk.data for chunk in chunks)
            chunks[0].value = pickle.loads(data)
            for chunk in chunks:
                chunk.data = b""
    return chunks[0].value


class CleanUp(SchedulerPlugin):
    """Frees the chunks of a client that goes away in the middle of a call."""

    def __init__(self, name: str, client: str, chunks: list[str]) -> None:
        self.name, self.client, self.chunks = name, client, chunks

    def remove_client(self, scheduler: Any, client: str) -> None:
        if client == self.client:
            self.cleaning = asyncio.ensure_future(_clean_up(self.name, scheduler))


async def _clean_up(name: str, dask_scheduler: Any) -> None:
    """Runs on the scheduler, and frees the chunks that the plugin of this name knows."""
    if (plugin := dask_scheduler.plugins.get(name)) is not None:
        dask_scheduler.remove_plugin(name)
        for chunk in plugin.chunks:
            with suppress(ValueError, OSError):  # it was never sent, or a worker has just died
                await dask_scheduler.unregister_worker_plugin(None, chunk)


class Cluster(Workers):
    def __init__(self, client: Client) -> None:
        if client.asynchronous or client.status != "running":
            raise InputError(argument("executor"), " must be a Dask Client that is open and not asynchronous")
        super().__init__(client)

    def count(self) -> int:
        return sum(self.executor.nthreads().values())

    def send(self, value: object) -> AbstractContextManager[Handle]:
        return pack(value, cloudpickle.dumps, self._store)

    @contextmanager
    def _store(self, data: bytes) -> Iterator[Handle]:
        client, name = self.executor, _unique_name()
        chunks = {f"{name}-{start}": slice(start, stop) for start, stop in spans(len(data), CHUNK_BYTES)}
        try:
            client.register_plugin(CleanUp(name, client.id, list(chunks)))
            for chunk, span in chunks.items():
                self._register(PickleChunk(data[span]), chunk)
            del data
            yield partial(_unpack, list(chunks))
        finally:
            if client.status == "running":
                client.run_on_scheduler(_clean_up, name)

    def _register(self, chunk: PickleChunk, name: str) -> None:
        try:
            self.executor.register_plugin(chunk, name=name)
        except OSError:  # a worker died meanwhile, so the others may not have it yet
            self.executor.register_plugin(chunk, name=name)

    def submit(self, function: Handle, shared: Handle, task: Any) -> Any:
        # Dask looks inside a task's arguments, and rebuilds its lists and tuples, but not inside a partial.
        return self.executor.submit(partial(run_remotely, function, shared, task), key=_unique_name())

    def cancel(self, pending: deque[Any]) -> None:
        if pending and self.executor.status == "running":
            self.executor.cancel(list(pending))


def _unique_name() -> str:
    return f"socialcausal-{uuid.uuid4().hex}"
