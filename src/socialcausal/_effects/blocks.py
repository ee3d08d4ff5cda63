"""The effects of chosen sources on chosen targets, as a dense matrix."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np

from socialcausal._base.executors import spread
from socialcausal._base.progress import Progress
from socialcausal._base.threads import run_tasks, spans
from socialcausal._base.types import Floats, Integers
from socialcausal._effects.rows import LANES, Pinning, block_rows, nothing

TASK_ENTRIES = 1 << 19
REMOTE_TASK_ENTRIES = 1 << 23
SMALLEST_TASK = 4 * LANES


def task_rows(size: int, executor: Any) -> int:
    """How many sources a task takes: enough to outweigh its overhead, which is larger on an executor."""
    step = block_rows(size)
    return max(
        SMALLEST_TASK, (TASK_ENTRIES if executor is None else REMOTE_TASK_ENTRIES) // size // step * step
    )


def block(pinning: Pinning, sources: Integers, form: int) -> Floats:
    """The sources' rows. A source's effect on itself is left out: that entry means nothing."""
    out = _blank(len(sources), pinning.width, form)
    heard = np.flatnonzero(pinning.exact.dynamics.attention[sources])
    pinning.fill(sources[heard], out, heard, form)
    return out


def blocks(
    pinning: Pinning, sources: Integers, form: int, threads: int | None, progress: bool | None, executor: Any
) -> Iterator[tuple[slice, Floats]]:
    """`block` for a few sources at a time, in order, each with its place in `sources`."""
    parts = [slice(*span) for span in spans(len(sources), task_rows(pinning.size, executor))]
    tasks = [sources[part] for part in parts]
    with Progress(len(parts), "influence", progress) as bar:
        results = spread(
            partial(block, form=form), pinning, tasks, executor=executor, threads=threads, progress=bar
        )
        yield from zip(parts, results, strict=True)


def matrix(
    pinning: Pinning, sources: Integers, form: int, threads: int | None, progress: bool | None, executor: Any
) -> Floats:
    """`block` for many sources, written in place."""
    out = _blank(len(sources), pinning.width, form)
    heard = np.flatnonzero(pinning.exact.dynamics.attention[sources])
    if LANES * pinning.width < len(heard):
        pinning.fill_by_target(sources, out, form, threads)
    elif executor is not None:
        for part, rows in blocks(pinning, sources[heard], form, threads, progress, executor):
            out[heard[part]] = rows
    else:
        tasks = [heard[start:stop] for start, stop in spans(len(heard), task_rows(pinning.size, None))]
        with Progress(len(tasks), "influence", progress) as bar:
            run_tasks(lambda rows: pinning.fill(sources[rows], out, rows, form), tasks, threads, bar)
    return out


def _blank(rows: int, columns: int, form: int) -> Floats:
    return np.full((rows, columns), nothing(form)) if nothing(form) else np.zeros((rows, columns))
