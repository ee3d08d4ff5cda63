"""The memory and cores that this process may use: the machine's, within its control groups and rlimits."""

import math
import os
from collections.abc import Iterator
from functools import cache
from pathlib import Path

import psutil

MEMBERSHIPS, CGROUPS = Path("/proc/self/cgroup"), Path("/sys/fs/cgroup")
# For versions 2 and 1: the limit, the usage, and the prefix in memory.stat of counts that include subgroups.
MEMORY_FILES = (
    ("memory.max", "memory.current", ""),
    ("memory.limit_in_bytes", "memory.usage_in_bytes", "total_"),
)
# The address space that a thread takes once it works: a stack, a malloc arena and a BLAS buffer.
THREAD_BYTES = (8 + 64 + 32) << 20


def available_bytes() -> int:
    """The memory that can still be allocated."""
    return max(0, min([resident_bytes(), *_room_in_rlimits()]))


def resident_bytes() -> int:
    """The memory that can still be used. To pass this gets the process killed, and not a `MemoryError`."""
    return min([psutil.virtual_memory().available, *_room_in_cgroups()])


def available_cores() -> int:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return min(cores, _cpu_quota() or cores)


def _cgroups(controller: str) -> Iterator[Path]:
    """The folders of this process's group and of all above it, since each one's limit holds."""
    for line in _read(MEMBERSHIPS).splitlines():
        _, controllers, group = line.split(":", 2)
        if not controllers or controller in controllers.split(","):
            path = Path(group.lstrip("/"))
            yield from (CGROUPS / (controllers and controller) / x for x in (path, *path.parents))


def _room_in_cgroups() -> Iterator[int]:
    for group in _cgroups("memory"):
        for limit_file, usage_file, prefix in MEMORY_FILES:
            if (limit := _read(group / limit_file)).isdigit():
                counts = dict(line.split() for line in _read(group / "memory.stat").splitlines())
                # The kernel takes back the pages of files, mapped or not, before it runs out.
                files = sum(int(counts.get(f"{prefix}{age}_file", 0)) for age in ("active", "inactive"))
                yield int(limit) - int(_read(group / usage_file) or 0) + files


def _room_in_rlimits() -> Iterator[int]:
    """What `ulimit -v` and `ulimit -d` leave. BLAS ends the process if it cannot get a thread's buffer."""
    if psutil.LINUX:
        process = psutil.Process()
        for kind, usage in ((psutil.RLIMIT_AS, "vms"), (psutil.RLIMIT_DATA, "data")):
            if (limit := process.rlimit(kind)[0]) != psutil.RLIM_INFINITY:
                yield limit - getattr(process.memory_info(), usage) - available_cores() * THREAD_BYTES


@cache
def _cpu_quota() -> int | None:
    quotas = []
    for group in _cgroups("cpu"):
        files = ("cpu.max", "cpu.cfs_quota_us", "cpu.cfs_period_us")
        words = [word for name in files for word in _read(group / name).split()]
        if len(words) == 2 and words[0].isdigit():
            quotas.append(math.ceil(int(words[0]) / int(words[1])))
    return min(quotas, default=None)


def _read(path: Path) -> str:
    try:
        return path.read_text().strip()
    except OSError:
        return ""
