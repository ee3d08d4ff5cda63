"""Any `concurrent.futures.Executor` whose workers are other processes.

The interface cannot address a worker, so each helps itself: it reads a large object from a private
temporary file, and keeps it until the file goes. A worker on another machine cannot see the file. It
says so, and the task is sent again with the file's contents.
"""

import pickle
import secrets
import tempfile
import threading
import time
from collections import deque
from collections.abc import Iterator
from concurrent.futures import Future
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from os.path import exists
from pathlib import Path
from typing import Any
from weakref import WeakKeyDictionary

from socialcausal._base.executors.workers import Handle, Workers, pack, run_remotely
from socialcausal._base.files import naming

POLL_SECONDS = 0.2
# How long a worker that cannot see the file keeps an object that no task asks for.
IDLE_SECONDS = 60.0

# In a worker: each object by the path of its file, and when it was last asked for.
_objects: dict[str, Any] = {}
_last_used: dict[str, float] = {}
_lock = threading.Lock()


class UnseenFileError(Exception):
    """The worker has neither the object nor its file, whose path is the argument."""


@dataclass(frozen=True)
class FileHandle:
    """The handle for an object in a file."""

    path: str
    contents: bytes | None = None

    def __call__(self) -> Any:
        with _lock:
            if self.path not in _objects:
                _objects[self.path] = self._load()
                idle_seconds = 0 if self.contents is None else IDLE_SECONDS
                threading.Thread(target=_free_later, args=(self.path, idle_seconds), daemon=True).start()
            _last_used[self.path] = time.monotonic()
            return _objects[self.path]

    def _load(self) -> Any:
        if self.contents is not None:
            return pickle.loads(self.contents)
        if not exists(self.path):
            raise UnseenFileError(self.path)
        with open(self.path, "rb") as file:
            return pickle.load(file)


def _free_later(path: str, idle_seconds: float) -> None:
    while True:
        time.sleep(POLL_SECONDS)
        with _lock:
            if not exists(path) and time.monotonic() - _last_used[path] >= idle_seconds:
                del _objects[path], _last_used[path]
                return


@contextmanager
def _store(data: bytes) -> Iterator[Handle]:
    with tempfile.TemporaryDirectory(prefix="socialcausal-", ignore_cleanup_errors=True) as folder:
        # The name is secret, so that nobody can plant a pickle at this path on another machine.
        path = Path(folder, secrets.token_hex())
        with naming(path):
            path.write_bytes(data)
        del data
        yield FileHandle(str(path))


def _with_contents(handle: Handle, path: str) -> Handle:
    wanted = isinstance(handle, FileHandle) and handle.path == path
    return FileHandle(path, Path(path).read_bytes()) if wanted else handle


class Processes(Workers):
    def __init__(self, executor: Any) -> None:
        super().__init__(executor)
        self._arguments: WeakKeyDictionary[Future[Any], tuple[Handle, Handle, Any]] = WeakKeyDictionary()

    def send(self, value: object) -> AbstractContextManager[Handle]:
        return pack(value, pickle.dumps, _store)

    def submit(self, function: Handle, shared: Handle, task: Any) -> Any:
        future = self.executor.submit(run_remotely, function, shared, task)
        self._arguments[future] = function, shared, task
        return future

    def first_result(self, pending: deque[Any]) -> Any:
        if isinstance(pending[0].exception(), UnseenFileError):
            while isinstance(error := pending[0].exception(), UnseenFileError):
                function, shared, task = self._arguments[pending[0]]
                pending[0] = self.submit(
                    _with_contents(function, *error.args), _with_contents(shared, *error.args), task
                )
            # One more worker has the objects now, so the tasks that were turned away may go bare.
            for index, future in enumerate(list(pending)):
                if future.done() and isinstance(future.exception(), UnseenFileError):
                    pending[index] = self.submit(*self._arguments[future])
        return pending[0].result()
