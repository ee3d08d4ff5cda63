"""A checked simulation in the kernel's terms, and the running of one panel of its replicates."""

import math
from collections.abc import Callable
from typing import NamedTuple, Self

import numpy as np

from socialcausal._base.compute import Compute
from socialcausal._base.memory import LANES, aligned_zeros
from socialcausal._base.types import Floats, Integers
from socialcausal._core.simulation import learning as kernel
from socialcausal._linalg.recursion import PackedMatrix, run_team
from socialcausal.errors import InputError, argument
from socialcausal.simulation.likelihoods import EvidenceSource, Supplier
from socialcausal.simulation.schedule import PinSchedule, TruthSchedule

# Log-ratios in one replicate. More lanes fill the vectors, and fewer keep the state in cache.
SMALL_STATE, LARGE_STATE = 4096, 1 << 20
# More in one call of the kernel saves Python's time, and fewer saves memory.
MAX_STEPS_AT_ONCE, MAX_SUPPLIED_AT_ONCE = 1 << 16, 1 << 21


def padded(ratios: int, lanes: int) -> int:
    """Log-ratios in a row of the state. Spare ones, always 0, make the row a width that suits vectors."""
    return ratios if lanes > 1 or ratios < 3 else 4 if ratios <= 4 else math.ceil(ratios / LANES) * LANES


def lane_count(agents: int, ratios: int, replicates: int) -> int:
    """Replicates that run side by side. The random streams follow this, so it must ignore the threads."""
    state = agents * ratios
    if replicates < LANES // 2 or state > (LARGE_STATE if ratios <= LANES // 2 else SMALL_STATE):
        return 1
    return LANES * max(1, min(replicates // 16, SMALL_STATE // state) // LANES)


class PackedRows(NamedTuple):
    """Some rows of a `PackedMatrix`: sorted, where each block's share begins, and each one's given place."""

    rows: Integers
    cuts: Integers
    slots: Integers


def packed_rows(matrix: PackedMatrix, agents: Integers) -> PackedRows:
    rows = matrix.places.take(agents).astype(np.intp)
    slots = rows.argsort()
    return PackedRows(rows := rows.take(slots), rows.searchsorted(matrix.bounds), slots)


class Adaptation(NamedTuple):
    """How the kernel draws observations and weighs them against the past. Agents are in packed order."""

    family: int
    rows: Integers  # each agent's row in what the likelihood supplies
    table: Floats  # (K, symbols, ratios) log-likelihood ratios; or (K, 1, ratios) offsets of the locations
    centres: Floats  # (H, K, symbols) the chance of an earlier symbol; or (H, K, 1) offsets of the locations
    reference: int
    beta: float
    retention: Floats  # 1 − δ

    @classmethod
    def packed(
        cls, source: EvidenceSource, matrix: PackedMatrix, lanes: int, truth: int, beta: float, delta: Floats
    ) -> Self:
        rows = source.rows[matrix.order]
        unpadded, centres = source.tables(rows, truth)
        table = aligned_zeros(*unpadded.shape[:2], padded(unpadded.shape[2], lanes))
        table[..., : unpadded.shape[2]] = unpadded
        centres = np.ascontiguousarray(centres)
        return cls(source.family, rows, table, centres, truth, beta, 1 - delta[matrix.order])


class SimulationPlan(NamedTuple):
    """The `Replicable` job of `simulate`."""

    matrix: PackedMatrix
    adaptation: Adaptation
    supply: Supplier | None
    truths: TruthSchedule
    pins: PinSchedule
    start: Floats  # (replicates or 1, K, H − 1) log-ratios
    steps: range
    watched: Integers
    times: range  # when beliefs are kept
    moment_times: range
    lanes: int
    entropy: list[int]

    def allocate(self, replicates: int) -> list[Floats]:
        """The unnormalized logs of μ and of ψ, the final log-ratios, and the four moments or none."""
        _, size, ratios = self.start.shape
        recorded = (replicates, len(self.times), len(self.watched), ratios + 1)
        moments = np.empty((replicates, 4 * bool(self.moment_times), len(self.watched), ratios))
        return [np.zeros(recorded), np.zeros(recorded), np.empty((replicates, size, ratios)), moments]

    def run_panel(
        self, panel: range, out: list[Floats], compute: Compute, advance: Callable[[int], None]
    ) -> None:
        log_beliefs, log_shared, final, moments = out
        matrix, width = self.matrix, self.adaptation.table.shape[2] * self.lanes
        # Every block of agents has a stream of its own, so it does not matter which thread takes it.
        # The streams are private, and only one thread works on a block at a time, so no lock is held.
        keys = [(self.steps.start, panel.start, block) for block in range(len(matrix.bounds) - 1)]
        streams = [np.random.SFC64(np.random.SeedSequence(self.entropy, spawn_key=key)) for key in keys]
        states = aligned_zeros(2, matrix.size, width)
        sums = aligned_zeros(4, matrix.size, width) if self.moment_times else None
        start = self.start if len(self.start) == 1 else self.start[panel.start : panel.stop]
        self._by_replicate(states[self.steps.start % 2], panel)[...] = start.take(matrix.order, axis=1)

        times, watched = self.moment_times or self.times, packed_rows(matrix, self.watched)
        learner = kernel.Learner(
            matrix, self.adaptation, times, watched, streams, states, log_beliefs, log_shared, sums
        )
        self._take_steps(learner, panel, streams, compute, advance)

        last = states[self.steps.stop % 2].take(matrix.places, axis=0)
        final[...] = self._by_replicate(last, panel)
        if not np.isfinite(last).all():
            cause = "the log-ratios overflowed"
            raise InputError(f"{cause}; scale the likelihood, or ", argument("beta"), ", down")
        if sums is not None:
            sums[1::2] /= len(times)
            for index, moment in enumerate(sums.take(matrix.places[self.watched], axis=1)):
                moments[:, index] = self._by_replicate(moment, panel)

    def _take_steps(
        self,
        learner: kernel.Learner,
        panel: range,
        streams: list[np.random.SFC64],
        compute: Compute,
        advance: Callable[[int], None],
    ) -> None:
        matrix, width = self.matrix, self.adaptation.table.shape[2] * self.lanes
        # One block has work for two threads: drawing, and stepping.
        team = 2 if len(streams) == 1 and not self.supply else matrix.largest_team
        at_once = min(matrix.steps_per_call(width), MAX_STEPS_AT_ONCE)
        if self.supply:
            at_once = min(at_once, max(1, MAX_SUPPLIED_AT_ONCE // (matrix.size * width)))
        lanes = range(panel.start, panel.start + self.lanes)
        for stretch, agents, ratios in self.pins.stretches(self.steps):
            pins, pinned_ratios = packed_rows(matrix, agents), np.zeros((len(agents), width))
            pinned_ratios[:, : ratios.shape[1] * self.lanes] = ratios[pins.slots].repeat(self.lanes, axis=1)
            for first in range(0, len(stretch), at_once):
                steps = stretch[first : first + at_once]
                of_call = range(steps.start - self.steps.start, steps.stop - self.steps.start)
                supplied = self.supply(lanes, of_call, streams[0], compute) if self.supply else None
                learner.prepare(steps.start, self.truths.during(steps), pins, pinned_ratios, supplied)
                run_team(learner.run, len(steps) * width * matrix.work, team, compute)
                advance(len(steps))

    def _by_replicate(self, state: Floats, panel: range) -> Floats:
        """A view of packed rows as (replicate, row, H − 1), without the padding."""
        lanes = state.reshape(len(state), -1, self.lanes)
        return lanes[:, : self.start.shape[2], : len(panel)].transpose(2, 0, 1)
