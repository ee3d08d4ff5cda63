"""A checked simulation in the kernel's terms, and the running of it, one group of replicates at a time."""

import math
import threading
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from socialcausal._base.compute import Compute
from socialcausal._base.memory import aligned_zeros
from socialcausal._base.progress import Progress
from socialcausal._base.threads import run_tasks, spans, thread_count
from socialcausal._base.types import Floats, Integers
from socialcausal._core.simulation import learning as kernel
from socialcausal._linalg.recursion import PackedMatrix, run_team
from socialcausal.errors import InputError
from socialcausal.simulation.likelihoods import Likelihood
from socialcausal.simulation.schedule import Pins, Truths

VECTOR = 8  # numbers in a cache line, and in the widest vector
SMALL_STATE, LARGE_STATE = 4096, 1 << 20  # log-ratios in one replicate
MOST_STEPS_AT_ONCE = 1 << 16
MOST_FED_AT_ONCE = 1 << 21


def padded(ratios: int, lanes: int) -> int:
    """Log-ratios in a row of the state. Spare ones, always 0, make the row a width that suits vectors."""
    return ratios if lanes > 1 or ratios < 3 else 4 if ratios <= 4 else math.ceil(ratios / VECTOR) * VECTOR


def lane_count(agents: int, ratios: int, replicates: int) -> int:
    """Replicates that run side by side. The random streams follow this, so it must ignore the threads."""
    state = agents * ratios
    if replicates < VECTOR // 2 or state > (LARGE_STATE if ratios <= VECTOR // 2 else SMALL_STATE):
        return 1
    return VECTOR * max(1, min(replicates // 16, SMALL_STATE // state) // VECTOR)


class Selection(NamedTuple):
    """Some packed rows: sorted, with where each block's share begins, and their order as they were given."""

    rows: Integers
    cuts: Integers
    given: Integers


def select(links: PackedMatrix, agents: Integers) -> Selection:
    slots = np.full(links.size, -1)
    slots[links.places[agents]] = np.arange(len(agents))
    rows = np.flatnonzero(slots >= 0)
    return Selection(rows, np.searchsorted(rows, links.bounds), slots[rows])


class Evidence(NamedTuple):
    """How the kernel draws observations and weighs them. Agents are in packed order."""

    family: int
    rows: Integers  # each agent's row in what the likelihood feeds
    table: Floats  # (K, symbols, ratios) log-likelihood ratios; or (K, 1, ratios) offsets of the locations
    centres: Floats  # (H, K, symbols) the chance of an earlier symbol; or (H, K, 1) offsets of the locations
    reference: int
    beta: float
    memory: Floats  # 1 − δ
    scaled_memory: Floats  # the same, times `PackedMatrix.factors`


class Recording(NamedTuple):
    """The kernel keeps time `first` and each `every`-th after it."""

    first: int
    every: int
    watched: Selection


class Records(NamedTuple):
    """What replicates leave behind. The first axis of each is the replicate."""

    log_beliefs: Floats
    log_shared: Floats
    final: Floats  # (K, H − 1) log-ratios
    moments: Floats  # (4, or 0 if none are kept, watched agents, H − 1)


@dataclass(frozen=True)
class Plan:
    links: PackedMatrix
    likelihood: Likelihood
    evidence: Evidence
    truths: Truths
    pins: Pins
    start: Floats  # (replicates or 1, K, H − 1) log-ratios
    steps: range
    watched: Integers
    times: range  # when beliefs are kept
    moment_times: range
    replicates: int
    lanes: int
    entropy: list[int]

    def groups(self) -> list[range]:
        return [range(*span) for span in spans(self.replicates, self.lanes)]

    def allocate(self, replicates: int) -> Records:
        hypotheses, watched = self.likelihood.hypotheses, len(self.watched)
        recorded = (replicates, len(self.times), watched, hypotheses)
        final = np.empty((replicates, self.links.size, hypotheses - 1))
        moments = np.empty((replicates, 4 * bool(self.moment_times), watched, hypotheses - 1))
        return Records(np.zeros(recorded), np.zeros(recorded), final, moments)


def execute(plan: Plan, threads: int | None, progress: bool | None, executor: Any) -> Records:
    records, groups = plan.allocate(plan.replicates), plan.groups()

    def part(group: range) -> Records:
        return Records(*(array[group.start : group.stop] for array in records))

    if executor is not None:
        results = Compute.checked(threads, progress, executor).spread(_run_apart, plan, groups, "simulating")
        for group, result in zip(groups, results, strict=True):
            for target, source in zip(part(group), result, strict=True):
                target[...] = source
        return records

    lock, abandoned = threading.Lock(), threading.Event()

    def report(steps: int) -> None:
        if abandoned.is_set():
            raise _Abandoned
        with lock:
            bar.advance(steps)

    def task(group: range) -> None:
        try:
            _Group(plan, group, part(group), threads).run(report)
        except _Abandoned:
            pass
        except BaseException:
            abandoned.set()
            raise

    # Threads take a group each, unless that would idle some that could share a large network's steps.
    together = len(groups) < thread_count(threads) and len(groups) < plan.links.largest_team
    with Progress(len(groups) * len(plan.steps), "simulating", progress) as bar:
        try:
            run_tasks(task, groups, 1 if together else threads)
        finally:
            abandoned.set()
    return records


class _Abandoned(Exception):
    """Ends a thread's group after Ctrl-C or an error on another thread."""


def _run_apart(plan: Plan, group: range) -> Records:
    records = plan.allocate(len(group))
    _Group(plan, group, records, 1).run(lambda steps: None)
    return records


class _Group:
    """The replicates that share a state array, one to a lane."""

    def __init__(self, plan: Plan, replicates: range, records: Records, threads: int | None) -> None:
        self.plan, self.replicates, self.records, self.threads = plan, replicates, records, threads
        self.width = plan.evidence.table.shape[2] * plan.lanes
        # Every block of agents has a stream of its own, so it does not matter which thread takes it.
        # The streams are private, and the relay gives a block to one thread at a time, so no lock is held.
        keys = [(plan.steps.start, replicates.start, block) for block in range(len(plan.links.bounds) - 1)]
        self.streams = [np.random.SFC64(np.random.SeedSequence(plan.entropy, spawn_key=key)) for key in keys]
        self.states = aligned_zeros(2, plan.links.size, self.width)
        self.moments = aligned_zeros(4, plan.links.size, self.width) if plan.moment_times else None
        start = plan.start if len(plan.start) == 1 else plan.start[replicates.start : replicates.stop]
        self.by_replicate(self.states[plan.steps.start % 2])[...] = start.take(plan.links.order, axis=1)

    def by_replicate(self, state: Floats) -> Floats:
        """A view of packed rows as (replicate, row, H − 1), without the padding."""
        ratios = self.plan.likelihood.hypotheses - 1
        lanes = state.reshape(len(state), -1, self.plan.lanes)
        return lanes[:, :ratios, : len(self.replicates)].transpose(2, 0, 1)

    def run(self, report: Callable[[int], None]) -> None:
        plan, links, records = self.plan, self.plan.links, self.records
        kept = plan.moment_times or plan.times
        recording = Recording(kept.start, kept.step, select(links, plan.watched))
        learner = kernel.Learner(
            links, plan.evidence, recording, self.streams, self.states, *records[:2], self.moments
        )
        # One block has work for two threads: drawing, and stepping.
        team = 2 if len(self.streams) == 1 and not plan.likelihood._feeds else links.largest_team
        at_once = min(links.steps_per_call(self.width), MOST_STEPS_AT_ONCE)
        if plan.likelihood._feeds:
            at_once = min(at_once, max(1, MOST_FED_AT_ONCE // (links.size * self.width)))
        for stretch, agents, doses in plan.pins.stretches(plan.steps):
            pins, held = select(links, agents), np.zeros((len(agents), self.width))
            held[:, : doses.shape[1] * plan.lanes] = doses[pins.given].repeat(plan.lanes, axis=1)
            for first in range(0, len(stretch), at_once):
                steps = stretch[first : first + at_once]
                learner.prepare(steps.start, plan.truths.during(steps), pins, held, self.feed(steps))
                run_team(learner.run, len(steps) * self.width * links.work, team, Compute(self.threads))
                report(len(steps))
        self.finish()

    def feed(self, steps: range) -> Floats | None:
        if not self.plan.likelihood._feeds:
            return None
        lanes = range(self.replicates.start, self.replicates.start + self.plan.lanes)
        taken = steps.start - self.plan.steps.start
        return self.plan.likelihood._feed(
            lanes, range(taken, taken + len(steps)), self.streams[0], self.threads
        )

    def finish(self) -> None:
        plan, places = self.plan, self.plan.links.places
        final = self.states[plan.steps.stop % 2].take(places, axis=0)
        self.records.final[...] = self.by_replicate(final)
        if not np.isfinite(final).all():
            raise InputError("the log-ratios overflowed; scale the likelihood, or beta, down")
        if self.moments is not None:
            self.moments[1::2] /= len(plan.moment_times)
            for index, moment in enumerate(self.moments.take(places[plan.watched], axis=1)):
                self.records.moments[:, index] = self.by_replicate(moment)
