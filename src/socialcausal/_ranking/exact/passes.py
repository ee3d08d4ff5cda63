"""Passes over |C| without its diagonal. Rows are kept while there is room, and made again otherwise."""

from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from socialcausal._base.compute import Compute
from socialcausal._base.limits import available_bytes
from socialcausal._base.memory import ALWAYS_FITS
from socialcausal._base.types import Floats, Integers
from socialcausal._core.ranking import log_matvec
from socialcausal._effects.rows import EffectRows
from socialcausal._ranking.exact.linearized import Linearized, NearCorrections

KEPT_ROW_BYTES = 512 << 20

# Given the kernel for a vector, some rows and their agents, a job returns arrays to be joined over all rows.
RowJob = Callable[[log_matvec.Multiplier, Floats, Integers], tuple]


class ShareSketch(NamedTuple):
    """T(x) for each row, and a sparse stand-in for the shares S."""

    totals: Floats
    counts: Integers
    columns: Integers
    log_shares: Floats


def sketching(quotas: Integers, anchor: int, sample: bool) -> RowJob:
    return partial(_sketch, quotas, anchor, sample)


def multiplying(v: Floats | None) -> RowJob:
    """T(x) and S·v."""
    return partial(_multiply, v)


def totalling(kernel: log_matvec.Multiplier, rows: Floats, agents: Integers) -> tuple:
    """The job that gives T(x) alone."""
    return kernel.totals(rows, agents, None)[:1]


def _sketch(
    quotas: Integers, anchor: int, sample: bool, kernel: log_matvec.Multiplier, rows: Floats, agents: Integers
) -> tuple:
    return kernel.sketch(rows, agents, quotas, anchor, sample)


def _multiply(v: Floats | None, kernel: log_matvec.Multiplier, rows: Floats, agents: Integers) -> tuple:
    return kernel.totals(rows, agents, v)


class Passes:
    """Over the rows of `agents`. On an executor none is kept, since any worker may get any task."""

    def __init__(self, rows: EffectRows, agents: Integers, compute: Compute) -> None:
        self.rows, self.agents, self.size, self.compute = rows, agents, rows.size, compute
        self.count = 0
        self._tasks = rows.tasks(agents, compute)
        self._kept: list[Floats] = []
        self._made = 0
        self.keep(KEPT_ROW_BYTES)
        self.streamed = len(self._kept) < len(self._tasks)

    def keep(self, max_bytes: float) -> None:
        """Make room for more rows, up to `max_bytes` in all and half the free memory."""
        waiting = self._tasks[len(self._kept) :]
        room = min(
            max_bytes - sum(rows.nbytes for rows in self._kept), 8 * self.size * sum(map(len, waiting))
        )
        if room > ALWAYS_FITS:
            room = min(room, available_bytes() / 2)
        if room > 0 and not self.compute.workers:
            store, used = np.empty((int(room) // (8 * self.size), self.size)), 0
            for task in waiting:
                if used + len(task) > len(store):
                    break
                self._kept.append(store[used : used + len(task)])
                used += len(task)

    def run(self, jobs: Sequence[tuple[Floats, RowJob]], linearized: Linearized | None = None) -> list[tuple]:
        """One pass, which does each job at its vector x. A first, of totals, can complete `linearized`."""
        logs = np.array([x for x, _ in jobs])
        tops = logs.max(axis=1, keepdims=True)
        near = linearized.near_corrections if linearized else None
        work = _Pass(logs, tops, np.exp(logs - tops), [job for _, job in jobs], near).run

        def do_locally(index: int) -> list[tuple]:
            kept = self._kept[index] if index < len(self._kept) else None
            return work(self.rows, self._tasks[index], kept, index < self._made)

        self.count += 1
        label = f"ranking, pass {self.count}"
        if self.compute.workers:
            results = _joined(list(self.compute.spread(work, self.rows, self._tasks, label)))
        else:
            results = _joined(self.compute.map(do_locally, range(len(self._tasks)), label))
        self._made = len(self._kept)
        if linearized:
            linearized.complete(self.agents, *results.pop())
        return results


class _Pass(NamedTuple):
    """Each job's x is a row of `logs`, and `weights` is exp(logs − tops)."""

    logs: Floats
    tops: Floats
    weights: Floats
    jobs: list[RowJob]
    near: NearCorrections | None

    def run(
        self, rows: EffectRows, agents: Integers, kept: Floats | None = None, made: bool = False
    ) -> list[tuple]:
        """Each job's result for the agents' rows, which are in `kept` if they were `made` before."""
        if kept is not None and made:
            return self._on_rows(rows, [(agents, kept)])
        if rows.moderate and all(job is totalling for job in self.jobs):
            return self._totals(rows, agents, kept)
        return self._on_rows(rows, rows.row_blocks(agents, rows.size_form, kept))

    def _on_rows(self, rows: EffectRows, blocks: Iterable[tuple[Integers, Floats]]) -> list[tuple]:
        vectors = zip(self.logs, self.tops[:, 0], self.weights, strict=True)
        kernels = [log_matvec.Multiplier(*vector, not rows.moderate) for vector in vectors]
        jobs = list(zip(self.jobs, kernels, strict=True))
        return _joined([[job(kernel, sizes, block) for job, kernel in jobs] for block, sizes in blocks])

    def _totals(self, rows: EffectRows, agents: Integers, kept: Floats | None) -> list[tuple]:
        pairs = self.near.wanted(agents) if self.near else None
        diagonal, sums = rows.weigh(agents, self.weights, kept, pairs)
        live = self.logs[:, agents] > -np.inf
        faint = live & (sums < log_matvec.SAFE_TOTAL)
        totals = self.tops + np.log(sums, out=np.full(sums.shape, -np.inf), where=live & ~faint)
        if len(again := np.flatnonzero(faint.any(axis=0))):  # their weights may have underflowed
            found = self._on_rows(rows, rows.row_blocks(agents[again], rows.size_form))
            totals[:, again] = np.concatenate(found).reshape(len(totals), -1)
        corrections = [(diagonal, *self.near.found(agents, pairs))] if self.near and pairs else []
        return [(row,) for row in totals] + corrections


def _joined(pieces: list[list[tuple]]) -> list[tuple]:
    if len(pieces) == 1:
        return pieces[0]
    return [tuple(map(np.concatenate, zip(*job, strict=True))) for job in zip(*pieces, strict=True)]
