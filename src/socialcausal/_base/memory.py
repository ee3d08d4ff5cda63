"""Aligned and reusable memory, and refusing work that would not fit before it is allocated."""

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Generic, TypeVar

import numpy as np

from socialcausal._base.limits import available_bytes
from socialcausal._base.types import Floats
from socialcausal.errors import TooLargeError

Item = TypeVar("Item")

# Asking the system costs more than a small job does.
ALWAYS_FITS = 64 << 20
CACHE_LINE = 64
LANES = CACHE_LINE // 8  # doubles in a cache line, and so the right sides that a solve takes together


def fits(size: float) -> bool:
    return size <= ALWAYS_FITS or size <= available_bytes()


def require_memory(size: float, what: str, *remedy: str) -> None:
    """Raise `TooLargeError` unless `size` more bytes fit. `remedy` is the parts of the advice."""
    if not fits(size):
        needed, free = size / 2**30, available_bytes() / 2**30
        raise TooLargeError(f"{what} needs {needed:,.1f} GiB, and {free:,.1f} GiB is free; ", *remedy)


def aligned_zeros(*shape: int) -> Floats:
    """Zeros that begin a cache line, so that a row of eight is one line and not two."""
    size = math.prod(shape)
    spare = np.zeros(size + LANES)
    skip = -spare.ctypes.data % CACHE_LINE // 8
    return spare[skip : skip + size].reshape(shape)


class ScratchPool(Generic[Item]):
    """Workspaces that tasks borrow in turn, so that there are no more than threads. A copy starts empty."""

    def __init__(self) -> None:
        self.idle: list[Item] = []

    def __reduce__(self) -> tuple[type, tuple[()]]:
        return ScratchPool, ()

    @contextmanager
    def borrow(self, make: Callable[[], Item]) -> Iterator[Item]:
        try:
            item = self.idle.pop()
        except IndexError:
            item = make()
        yield item
        self.idle.append(item)  # not after an error, which may have left it dirty
