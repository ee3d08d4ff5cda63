"""Rows of C for one dose: each source in turn is pinned by a Sherman–Morrison update of the factorization."""

from collections.abc import Iterator
from contextlib import AbstractContextManager
from functools import partial
from typing import NamedTuple

import numpy as np

from socialcausal._base.compute import SERIAL, Compute
from socialcausal._base.memory import LANES, ScratchPool, aligned_zeros
from socialcausal._base.threads import cached_property, slices, spans
from socialcausal._base.types import Floats, Integers
from socialcausal._core.effects import rank_one
from socialcausal._core.linalg.triangular_solve import TriangularSolver
from socialcausal._effects.factorization import Factorization, RankOneTerms, solve_among
from socialcausal._effects.link import LOG, MAGNITUDE, Baseline, zero_effect

BLOCK_ENTRIES = 1 << 17  # solved and then turned into C while they are in cache
# A task's entries outweigh its overhead, which is larger on an executor.
TASK_ENTRIES, REMOTE_TASK_ENTRIES = 1 << 19, 1 << 23
MIN_TASK_ROWS = 4 * LANES


def block_rows(size: int) -> int:
    return LANES * max(1, BLOCK_ENTRIES // (LANES * size))


class RowWorkspace(NamedTuple):
    solver: TriangularSolver
    update: rank_one.ShermanMorrison


class EffectRows:
    """The effects of `dose` on `targets`, which are distinct, or on everyone.

    `pinned` gives the terms and baseline of a network in which a group is pinned already.
    """

    def __init__(
        self,
        factorization: Factorization,
        dose: Floats,
        targets: Integers | None = None,
        pinned: tuple[RankOneTerms, Baseline] | None = None,
    ) -> None:
        self.factorization, self.dynamics = factorization, factorization.dynamics
        self.dose, self.targets, self.size = dose, targets, factorization.size
        self.width = self.size if targets is None else len(targets)
        self.terms, baseline = pinned or (factorization.terms, factorization.equilibrium.baseline)
        self.baseline = baseline.of(targets)
        self.moderate = self.baseline.is_moderate(self.terms.state, dose)
        # The quickest form in which no size of an effect underflows.
        self.size_form = MAGNITUDE if self.moderate else LOG
        self._scratch: ScratchPool[RowWorkspace] = ScratchPool()
        self._lanes: ScratchPool[Floats] = ScratchPool()

        scale, shift = self.dynamics.readout
        offset, *largest = rank_one.offsets(self.terms.partial_state, shift, scale)
        arrays = [self.terms.hitting, scale, offset]
        self._own = np.arange(self.size)
        if targets is not None:
            arrays = [array.take(targets, axis=-1) for array in arrays]
            self._own = np.full(self.size, -1)
            self._own[targets] = np.arange(self.width)
        self._target_side = (*arrays, *largest)

    def workspace(self) -> AbstractContextManager[RowWorkspace]:
        return self._scratch.borrow(self._new_workspace)

    def _new_workspace(self) -> RowWorkspace:
        update = rank_one.ShermanMorrison(self.terms, self.baseline, self._target_side, self.dose)
        return RowWorkspace(self.factorization.workspace(), update)

    def tasks(self, sources: Integers, compute: Compute, min_rows: int = MIN_TASK_ROWS) -> list[Integers]:
        """`sources` in pieces for `compute.spread`."""
        step, entries = block_rows(self.size), REMOTE_TASK_ENTRIES if compute.workers else TASK_ENTRIES
        return [sources[x] for x in slices(len(sources), max(min_rows, entries // self.size // step * step))]

    def row_blocks(
        self, sources: Integers, form: int, out: Floats | None = None
    ) -> Iterator[tuple[Integers, Floats]]:
        """A few sources at a time and their rows, still in cache, with no effect of a source on itself.

        The rows are those of `out`, or else are overwritten by the next.
        """
        step = block_rows(self.size)
        buffer = np.empty((min(step, len(sources)), self.size)) if out is None else out
        for part in slices(len(sources), step):
            block, order = sources[part], np.arange(part.stop - part.start)
            rows = buffer[: len(block)] if out is None else out[part]
            self.fill(block, rows, order, form)
            rows[order, block] = zero_effect(form)
            yield block, rows

    def fill(self, sources: Integers, out: Floats, rows: Integers, form: int) -> None:
        """out[rows[i]] = the effects of sources[i], except on itself."""
        step = block_rows(self.size)
        whole = None if self.targets is None else np.empty((min(step, len(sources)), self.size))
        with self.workspace() as (solver, update):
            for part in slices(len(sources), step):
                block, places = sources[part], rows[part]
                if whole is None:
                    solver.columns(block, out, places)
                    diagonal = out[places, block]
                else:
                    order = np.arange(len(block))
                    solver.columns(block, whole, order)
                    diagonal, out[places] = whole[order, block], whole[: len(block), self.targets]
                self._finish(update, block, diagonal, out, places, form)

    def weigh(
        self, sources: Integers, weights: Floats, out: Floats | None, near: rank_one.NearLists | None
    ) -> tuple[Floats, Floats]:
        """N's diagonal and weights·|C|ᵀ, for moderate effects on everyone. `out` takes the rows of |C|."""
        step = block_rows(self.size)
        diagonal, totals = np.empty(len(sources)), np.empty((len(weights), len(sources)))
        new_lanes = partial(aligned_zeros, step // LANES, self.size, LANES)
        with self.workspace() as (solver, update), self._lanes.borrow(new_lanes) as lanes:
            for start, stop in spans(len(sources), step):
                solver.side_by_side(sources[start:stop], lanes)
                update.weigh(sources, start, stop, lanes, weights, diagonal, totals, near)
                if out is not None:
                    solver.unpack(lanes, out, np.arange(start, stop))
        return diagonal, totals

    def fill_by_target(self, sources: Integers, out: Floats, form: int, compute: Compute) -> None:
        """Like `fill`, with a solve for each target and none for the sources: quicker for few targets."""
        targets = np.arange(self.size) if self.targets is None else self.targets

        def solve(part: slice) -> None:
            units = np.zeros((len(targets[part]), self.size))
            units[np.arange(len(units)), targets[part]] = 1
            out[:, part] = self.factorization.factors.solve(units, compute, transposed=True).T[sources]

        def finish(part: slice) -> None:
            with self.workspace() as (_, update):
                self._finish(
                    update, sources[part], diagonal[part], out, np.arange(part.start, part.stop), form
                )

        diagonal = self.factorization.diagonal(sources, compute)
        compute.map(solve, slices(self.width, 2 * LANES))
        compute.map(finish, slices(len(sources), block_rows(self.width)))

    def _finish(
        self,
        update: rank_one.ShermanMorrison,
        sources: Integers,
        diagonal: Floats,
        out: Floats,
        rows: Integers,
        form: int,
    ) -> None:
        for i in update.apply(sources, diagonal, self._own[sources], out, rows, form, self.moderate):
            row = (self if self.targets is None else self._of_everyone).repaired_row(int(sources[i]), form)
            out[rows[i]] = row if self.targets is None else row[self.targets]

    @cached_property
    def _of_everyone(self) -> "EffectRows":
        return EffectRows(self.factorization, self.dose)

    def repaired_row(self, source: int, form: int) -> Floats:
        """One row, with the agents whose λ̃ cancelled solved again from the sound values around them.

        They hear the world mostly through the source, so they are few.
        """
        dynamics, column, is_lost = self.dynamics, np.empty((1, self.size)), np.empty(self.size, np.uint8)
        pinned, change = np.empty((2, len(self.dose), self.size))
        with self.workspace() as (solver, update):
            solver.columns(np.array([source]), column, np.array([0]))
            update.ratios(source, column[0], pinned, change, is_lost)
        if len(lost := np.flatnonzero(is_lost)):
            scale, shift = dynamics.readout
            y = pinned / scale + shift
            y[:, source] = self.dose
            solve_among(dynamics, y, dynamics.forcing, lost, SERIAL)
            pinned[:, lost] = y[:, lost] if dynamics.shared else (dynamics.transition[lost] @ y.T).T
        return self.baseline.effects(pinned, change, form)
