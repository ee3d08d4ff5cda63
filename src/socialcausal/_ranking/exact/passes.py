"""Passes over |C| without its diagonal. Rows are kept while there is room, and made again otherwise."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from socialcausal._base.executors import spread
from socialcausal._base.memory import ALWAYS_FITS, available_bytes
from socialcausal._base.progress import Progress
from socialcausal._base.threads import run_tasks, spans
from socialcausal._base.types import Floats, Integers
from socialcausal._core.effects import rank_one
from socialcausal._core.ranking import log_matvec
from socialcausal._effects.blocks import task_rows
from socialcausal._effects.rows import Pinning, block_rows, nothing
from socialcausal._ranking.exact.linearized import Linearized, NearPairs

KEPT_BYTES = 512 << 20

# Given the kernel for a vector, some rows and their agents, a job returns arrays to be joined over all rows.
Job = Callable[[log_matvec.Multiplier, Floats, Integers], tuple]


class Sketch(NamedTuple):
    """T(x) for each row, and a sparse stand-in for the shares S."""

    totals: Floats
    counts: Integers
    columns: Integers
    log_shares: Floats


def sketching(quotas: Integers, anchor: int, sample: bool) -> Job:
    return partial(_sketch, quotas, anchor, sample)


def multiplying(v: Floats | None = None) -> Job:
    """T(x) and S·v."""
    return partial(_multiply, v)


def _sketch(
    quotas: Integers, anchor: int, sample: bool, kernel: log_matvec.Multiplier, rows: Floats, agents: Integers
) -> tuple:
    return kernel.sketch(rows, agents, quotas, anchor, sample)


def _multiply(v: Floats | None, kernel: log_matvec.Multiplier, rows: Floats, agents: Integers) -> tuple:
    return kernel.totals(rows, agents, v)


class Rows:
    """The rows of `agents`. On an executor none is kept, since any worker may get any task."""

    def __init__(
        self, pinning: Pinning, agents: Integers, threads: int | None, progress: bool | None, executor: Any
    ) -> None:
        self.pinning, self.agents, self.size = pinning, agents, pinning.size
        self.running = (threads, progress, executor)
        self.passes = 0
        self._tasks = [agents[slice(*span)] for span in spans(len(agents), task_rows(self.size, executor))]
        self._kept: list[Floats] = []
        self._made = 0
        self.keep(KEPT_BYTES)
        self.streamed = len(self._kept) < len(self._tasks)

    def keep(self, most_bytes: float) -> None:
        """Make room for more rows, up to `most_bytes` in all and half the free memory."""
        waiting = self._tasks[len(self._kept) :]
        room = min(
            most_bytes - sum(rows.nbytes for rows in self._kept), 8 * self.size * sum(map(len, waiting))
        )
        if room > ALWAYS_FITS:
            room = min(room, available_bytes() / 2)
        if room > 0 and self.running[2] is None:
            store, used = np.empty((int(room) // (8 * self.size), self.size)), 0
            for task in waiting:
                if used + len(task) > len(store):
                    break
                self._kept.append(store[used : used + len(task)])
                used += len(task)

    def run(self, jobs: Sequence[tuple[Floats, Job]], linearized: Linearized | None = None) -> list[tuple]:
        """One pass, which does each job at its vector x. The first can also complete `linearized`."""
        threads, progress, executor = self.running
        vectors = [(x, top := x.max(), np.exp(x - top), job) for x, job in jobs]
        work = partial(_do_jobs, vectors, linearized.near_pairs if linearized else None)

        def do_locally(index: int) -> list[tuple]:
            kept = self._kept[index] if index < len(self._kept) else None
            return work(self.pinning, self._tasks[index], kept, index < self._made)

        self.passes += 1
        with Progress(len(self._tasks), f"ranking, pass {self.passes}", progress) as bar:
            if executor is None:
                done = run_tasks(do_locally, range(len(self._tasks)), threads, bar)
            else:
                done = list(spread(work, self.pinning, self._tasks, executor=executor, progress=bar))
        self._made = len(self._kept)
        results = _joined(done)
        if linearized:
            linearized.complete(self.agents, *results.pop())
        return results


def _do_jobs(
    jobs: list[tuple],
    near_pairs: NearPairs | None,
    pinning: Pinning,
    agents: Integers,
    kept: Floats | None = None,
    made: bool = False,
) -> list[tuple]:
    """Each job's result for the agents' rows, which are in `kept` if they were `made` before."""
    kernels = [
        (log_matvec.Multiplier(x, top, weights, not pinning.moderate), job) for x, top, weights, job in jobs
    ]
    if kept is not None and made:
        return [job(kernel, kept, agents) for kernel, job in kernels]
    step, form, results = (
        block_rows(pinning.size),
        rank_one.MAGNITUDE if pinning.moderate else rank_one.LOG,
        [],
    )
    buffer = np.empty((step, pinning.size)) if kept is None else kept
    for start, stop in spans(len(agents), step):
        block, order, near = agents[start:stop], np.arange(stop - start), []
        rows = buffer[: stop - start] if kept is None else kept[start:stop]
        if near_pairs:
            near = [near_pairs.fill(pinning, block, rows)]
        else:
            pinning.fill(block, rows, order, form)
        rows[order, block] = nothing(form)
        results.append([job(kernel, rows, block) for kernel, job in kernels] + near)
    return _joined(results)


def _joined(pieces: list[list[tuple]]) -> list[tuple]:
    if len(pieces) == 1:
        return pieces[0]
    return [tuple(map(np.concatenate, zip(*job, strict=True))) for job in zip(*pieces, strict=True)]
