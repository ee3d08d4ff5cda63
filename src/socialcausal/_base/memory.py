"""Allocating aligned memory, and refusing work that would not fit before it is allocated."""

import math
from pathlib import Path

import numpy as np
import psutil

from socialcausal._base.types import Floats
from socialcausal.errors import TooLargeError

# Asking the system costs more than a small job does.
ALWAYS_FITS = 64 << 20
CACHE_LINE = 64
CONTAINER_LIMITS = ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes")


def available_bytes() -> int:
    """Free memory, within the container's limit where there is one."""
    available = psutil.virtual_memory().available
    for path in map(Path, CONTAINER_LIMITS):
        if path.exists() and (limit := path.read_text().strip()).isdigit():
            available = min(available, int(limit) - psutil.Process().memory_info().rss)
    return available


def fits(size: float) -> bool:
    return size <= ALWAYS_FITS or size <= available_bytes()


def require_memory(size: float, what: str, remedy: str) -> None:
    """Raise `TooLargeError` unless `size` more bytes fit."""
    if not fits(size):
        free = available_bytes()
        raise TooLargeError(
            f"{what} needs {size / 2**30:,.1f} GiB, and {free / 2**30:,.1f} GiB is free; {remedy}"
        )


def aligned_zeros(*shape: int) -> Floats:
    """Zeros that begin a cache line, so that a row of eight is one line and not two."""
    size = math.prod(shape)
    spare = np.zeros(size + CACHE_LINE // 8)
    skip = -spare.ctypes.data % CACHE_LINE // 8
    return spare[skip : skip + size].reshape(shape)
