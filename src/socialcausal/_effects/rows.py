"""Rows of C for one dose: each source in turn is pinned by a rank-one update of the factorization."""

from functools import cached_property
from typing import Any

import numpy as np

from socialcausal._base.threads import run_tasks, spans
from socialcausal._base.types import Floats, Integers
from socialcausal._core.effects import rank_one, reference_node
from socialcausal._core.linalg import triangular_solve
from socialcausal._effects.factorized import Factorization
from socialcausal._effects.repair import solve_again

BLOCK_ENTRIES = 1 << 17  # solved and then turned into C while they are in cache
LANES = 8


def block_rows(size: int) -> int:
    return LANES * max(1, BLOCK_ENTRIES // (LANES * size))


def nothing(form: int) -> float:
    """An effect of 0 in the given form."""
    return 0.0 if form < rank_one.LOG else -np.inf


class Pinning:
    """The effects of `dose`, given as log-ratios, on `targets`, which are distinct, or on everyone."""

    def __init__(self, exact: Factorization, dose: Floats, targets: Integers | None = None) -> None:
        self.exact, self.dose, self.targets = exact, dose, targets
        self.idle = exact.idle.of(targets)
        self.size = len(exact.a)
        self.width = self.size if targets is None else len(targets)
        ratios = self.idle.ratios
        self.moderate = ratios is not None and reference_node.is_moderate(ratios, exact.y, dose)
        self._spare: list[tuple[triangular_solve.Solver, rank_one.Update]] = []

        dynamics = exact.dynamics
        self.scale, offset, *largest = reference_node.readout(
            exact.h, dynamics.drive, dynamics.delta, dynamics.shared
        )
        arrays = [exact.a, self.scale, offset]
        self._own = np.arange(self.size)
        if targets is not None:
            arrays = [array.take(targets, axis=-1) for array in arrays]
            self._own = np.full(self.size, -1)
            self._own[targets] = np.arange(self.width)
        self._target_side = (*arrays, *largest)

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_spare": []}

    def _workspace(self) -> tuple[triangular_solve.Solver, rank_one.Update]:
        try:
            return self._spare.pop()
        except IndexError:
            exact = self.exact
            sources = (exact.a, exact.b, exact.epsilon, exact.h, exact.y, exact.total_drive)
            update = rank_one.Update(self.idle.step(len(self.dose)), sources, self._target_side, self.dose)
            return triangular_solve.Solver(exact.factors, exact.ground), update

    @cached_property
    def _everyone(self) -> "Pinning":
        return Pinning(self.exact, self.dose)

    def fill(self, sources: Integers, out: Floats, rows: Integers, form: int) -> None:
        """out[rows[i]] = the effects of sources[i], except on itself."""
        solver, update = workspace = self._workspace()
        step = block_rows(self.size)
        whole = None if self.targets is None else np.empty((min(step, len(sources)), self.size))
        for start, stop in spans(len(sources), step):
            block, places = sources[start:stop], rows[start:stop]
            if whole is None:
                solver.columns(block, out, places)
                diagonal = out[places, block]
            else:
                order = np.arange(stop - start)
                solver.columns(block, whole, order)
                diagonal, out[places] = whole[order, block], whole[: stop - start, self.targets]
            self._finish(update, block, diagonal, out, places, form)
        self._spare.append(workspace)

    def fill_noting_near(
        self, sources: Integers, out: Floats, bars: Floats, quotas: Integers
    ) -> tuple[Floats, Integers, Integers, Floats]:
        """Fill one block with |C|. Returns N's diagonal, and the rows, targets and scale·F of near pairs."""
        solver, update = workspace = self._workspace()
        rows = np.arange(len(sources))
        solver.columns(sources, out, rows)
        diagonal = out[rows, sources]
        near = update.near(sources, diagonal, out, bars, quotas)
        self._finish(update, sources, diagonal, out, rows, rank_one.MAGNITUDE)
        self._spare.append(workspace)
        return diagonal, *near

    def fill_by_target(self, sources: Integers, out: Floats, form: int, threads: int | None) -> None:
        """Like `fill`, with a solve for each target and none for the sources: quicker for few targets."""
        exact, targets = self.exact, np.arange(self.size) if self.targets is None else self.targets

        def solve(span: tuple[int, int]) -> None:
            units = np.zeros((span[1] - span[0], self.size))
            units[np.arange(len(units)), targets[slice(*span)]] = 1
            out[:, slice(*span)] = exact.factors.solve(units, True, threads).T[sources]

        def finish(span: tuple[int, int]) -> None:
            workspace, part = self._workspace(), slice(*span)
            self._finish(workspace[1], sources[part], diagonal[part], out, np.arange(*span), form)
            self._spare.append(workspace)

        diagonal = exact.diagonal(sources, threads)
        run_tasks(solve, spans(self.width, 2 * LANES), threads)
        run_tasks(finish, spans(len(sources), block_rows(self.width)), threads)

    def _finish(
        self,
        update: rank_one.Update,
        sources: Integers,
        diagonal: Floats,
        out: Floats,
        rows: Integers,
        form: int,
    ) -> None:
        for i in update.apply(sources, diagonal, self._own[sources], out, rows, form, self.moderate):
            everyone = self if self.targets is None else self._everyone
            row = everyone.idle.effects(*everyone.ratios(int(sources[i])), form)
            out[rows[i]] = row if self.targets is None else row[self.targets]

    def ratios(self, source: int) -> tuple[Floats, Floats]:
        """λ̃ and Δ of every agent, with `source` pinned. The source's own entries mean nothing."""
        solver, update = workspace = self._workspace()
        column, lost = np.empty((1, self.size)), np.empty(self.size, np.uint8)
        pinned, change = np.empty((2, len(self.dose), self.size))
        solver.columns(np.array([source]), column, np.array([0]))
        update.ratios(source, column[0], pinned, change, lost)
        self._spare.append(workspace)
        if lost.any():
            self._repair(source, pinned, np.flatnonzero(lost))
        return pinned, change

    def _repair(self, source: int, pinned: Floats, lost: Integers) -> None:
        """Solve again for the agents whose λ̃ cancelled, from the sound values around them.

        They hear the world mostly through the source, so they are few, and here no term is subtracted.
        """
        dynamics = self.exact.dynamics
        y = pinned.copy() if dynamics.shared else (1 - dynamics.delta) * pinned + dynamics.drive
        y[:, source] = self.dose
        solve_again(dynamics, y, dynamics.drive, lost)
        pinned[:, lost] = y[:, lost] if dynamics.shared else (dynamics.listening[lost] @ y.T).T
