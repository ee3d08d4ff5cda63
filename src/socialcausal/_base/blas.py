"""Keeps BLAS on one thread during our calls, from any thread, and then leaves it as it was.

Its threads would compete with ours, and OpenBLAS deadlocks a process that forks while they work.
"""

import os
import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any


class _SharedLimit:
    """On the libraries with one setting for the whole process: the first block sets it, the last lifts it."""

    def __init__(self) -> None:
        self.lock = threading.Lock()
        self.blocks = 0
        self.originals: list[tuple[Any, int]] = []


_limit = _SharedLimit()


@contextmanager
def serial_in_this_thread() -> Iterator[None]:
    """For a thread that works for an open block: apply the limits that hold only for one thread."""
    own = _set_threads((library, 1) for library in _libraries()[1]) if _limit.blocks else []
    try:
        yield
    finally:
        _set_threads(own)


@contextmanager
def serial_blas() -> Iterator[None]:
    """Run the block with one BLAS thread. Blocks may nest, and overlap across threads."""
    limit = _limit
    with limit.lock:
        if not limit.blocks:
            limit.originals = _set_threads((library, 1) for library in _libraries()[0])
        limit.blocks += 1
    try:
        with serial_in_this_thread():
            yield
    finally:
        with limit.lock:
            limit.blocks -= 1
            if not limit.blocks:
                _set_threads(limit.originals)


@cache
def _libraries() -> tuple[list[Any], list[Any]]:
    """The libraries whose setting is the process's, and those whose setting is each thread's own."""
    import scipy.linalg  # noqa: F401  (the controller sees only libraries that are loaded)
    from threadpoolctl import ThreadpoolController

    found = ThreadpoolController().select(user_api="blas").lib_controllers
    per_thread = [
        x for x in found if x.internal_api == "mkl" or getattr(x, "threading_layer", "") == "openmp"
    ]
    return [x for x in found if x not in per_thread], per_thread


def _set_threads(settings: Iterable[tuple[Any, int]]) -> list[tuple[Any, int]]:
    """Returns the settings that these replace."""
    replaced = []
    for library, count in settings:
        replaced.append((library, library.num_threads))
        # threadpoolctl ignores every thread but the one that last took control of OpenBLAS.
        give_up_control = getattr(library, "clear_controlling_thread", lambda force: None)
        give_up_control(force=True)
        library.set_num_threads(count)
        give_up_control(force=True)
    return replaced


def _lift_in_child() -> None:
    """The threads whose blocks were open do not exist in a forked child."""
    global _limit
    inherited, _limit = _limit, _SharedLimit()
    inherited.lock.release()
    if inherited.blocks:
        _set_threads(inherited.originals)


if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=lambda: _limit.lock.acquire(),
        after_in_parent=lambda: _limit.lock.release(),
        after_in_child=_lift_in_child,
    )
