"""From what the kernel records to logs of beliefs."""

import numpy as np

from socialcausal._base.progress import Progress
from socialcausal._base.threads import run_tasks, spans
from socialcausal._base.types import Floats
from socialcausal._core.linalg import logspace

TILE = 1024  # numbers that stay in the nearest cache
TILES_IN_TASK = 128


def normalize(logs: Floats, threads: int | None, progress: bool | None) -> None:
    """Turn the logs of unnormalized beliefs, a contiguous array, into logs of beliefs."""
    rows = logs.reshape(-1, logs.shape[-1])
    tile = max(1, TILE // rows.shape[1])

    def task(span: tuple[int, int]) -> None:
        logspace.normalize(rows[slice(*span)], np.empty((tile, rows.shape[1])), np.empty(tile))

    tasks = spans(len(rows), tile * TILES_IN_TASK)
    with Progress(len(tasks), "normalizing", progress) as bar:
        run_tasks(task, tasks, threads, bar)
