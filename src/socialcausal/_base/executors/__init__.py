"""The caller's `executor=`, behind one interface: `Workers`."""

import sys
from concurrent.futures import ThreadPoolExecutor

from socialcausal._base.executors.workers import Workers
from socialcausal._base.types import Executor
from socialcausal.errors import InputError, argument


def connect(executor: Executor) -> Workers:
    if isinstance(executor, ThreadPoolExecutor):
        return Workers(executor)
    if "distributed" in sys.modules and isinstance(executor, sys.modules["distributed"].Client):
        from socialcausal._base.executors.cluster import Cluster

        return Cluster(executor)
    if isinstance(executor, type) or not callable(getattr(executor, "submit", None)):
        kinds = "a running concurrent.futures.Executor or a Dask Client"
        raise InputError(argument("executor"), f" must be {kinds}, not {executor!r}")
    from socialcausal._base.executors.processes import Processes

    return Processes(executor)
