"""The idle state and the effects of pinning by iterative solves, where factorizing would cost more."""

from functools import partial

import numpy as np

from socialcausal._base.types import Floats, Integers
from socialcausal._effects.dynamics import Dynamics, Idle
from socialcausal._linalg import bicgstab

# Up to this size of the idle log-ratios, λ + Δ loses too few digits to matter.
MILD_RATIO = 1e3
# Below this δ, the unpinned system is too nearly singular to solve to a useful tolerance.
MILD_DELTA = 1e-3
# Each entry of F meets its own equation to this share of its size.
REACH_TOLERANCE = 1e-10


class Iteration:
    def __init__(
        self, dynamics: Dynamics, threads: int | None = None, sources: Integers | None = None
    ) -> None:
        """`sources` will be asked for next. A few of them share the idle state's passes over the links."""
        self.dynamics = dynamics
        self.solver = bicgstab.Solver(dynamics.listening, dynamics.delta)
        self._ready: dict[bytes, list[Floats]] = {}
        self.y = self._idle_state(sources, threads) if dynamics.forgets else None
        self.idle = Idle(None if self.y is None else dynamics.observed(self.y))

    def _idle_state(self, sources: Integers | None, threads: int | None) -> Floats:
        delta, drive = self.dynamics.delta, self.dynamics.drive
        if delta.min() >= MILD_DELTA:
            if sources is None or len(sources) + len(drive) > bicgstab.LANES:
                return self.solver.solve(drive.T, threads=threads).T.copy()
            y, self._ready[sources.tobytes()] = self._solve_together(drive, sources, threads)
            return y
        # y = h + a·y_g, with the ground's own equation summed from small terms, as in the factorization.
        ground = np.array([self.dynamics.attention.argmax()])
        right = np.column_stack([drive.T, delta])
        solved = self.solver.solve(right, pinned=ground, threads=threads)
        totals = (right[ground] + self.solver.links[ground] @ solved)[0]
        return (solved[:, :-1] + (1 - solved[:, -1:]) * totals[:-1] / totals[-1]).T.copy()

    def pinned_ratios(self, group: Integers, doses: Floats, threads: int | None = None) -> Floats:
        """λ̃ of the others, with the `group` pinned at `doses`, a row for each."""
        y = self.solver.solve(self.dynamics.drive.T, pinned=group, values=doses, threads=threads)
        return self.dynamics.observed(y.T)

    def block(self, sources: Integers, dose: Floats, form: int, threads: int | None = None) -> Floats:
        """The effects of each source on everyone. That on the source itself means nothing."""
        size, idle = len(self.dynamics.delta), self.idle
        out = np.empty((len(sources), size))
        if self.y is None or idle.ratios is None:
            for i, group in enumerate(sources[:, None]):
                out[i] = idle.effects(self.pinned_ratios(group, dose[None], threads), None, form)
            return out
        for i, (source, reach) in enumerate(zip(sources, self._reaches(sources, threads), strict=True)):
            # Away from the source F = γPF, so the combined belief needs no product.
            share = reach if self.dynamics.shared else reach / (1 - self.dynamics.delta)
            change = (dose - self.y[:, source])[:, None] * share
            if np.abs(self.y[:, source]).max() < MILD_RATIO:
                pinned: Floats = idle.ratios + change
            else:
                pinned = self.pinned_ratios(sources[i : i + 1], dose[None], threads)
            out[i] = idle.effects(pinned, change, form)
        return out

    def _reaches(self, sources: Integers, threads: int | None) -> list[Floats]:
        """F for each source, with small entries as accurate as large ones."""
        if ready := self._ready.pop(sources.tobytes(), None):
            return ready
        if self.dynamics.delta.min() >= MILD_DELTA:
            return self._solve_together(self.dynamics.drive[:0], sources, threads)[1]
        solve = partial(self.solver.solve, tolerance=REACH_TOLERANCE, relative=True, threads=threads)
        return [
            solve(np.zeros(len(self.dynamics.delta)), pinned=source, values=1.0)
            for source in sources[:, None]
        ]

    def _solve_together(
        self, drive: Floats, sources: Integers, threads: int | None
    ) -> tuple[Floats, list[Floats]]:
        """y for each row of `drive`, and F for each source."""
        right = np.zeros((drive.shape[1], len(drive) + len(sources)))
        is_reach = np.arange(right.shape[1]) >= len(drive)
        right[:, : len(drive)], right[sources, is_reach.nonzero()[0]] = drive.T, 1
        tolerance = np.where(is_reach, REACH_TOLERANCE, bicgstab.TOLERANCE)
        solved = self.solver.solve(right, tolerance=tolerance, relative=is_reach, threads=threads).T
        reaches = [row / row[source] for row, source in zip(solved[len(drive) :], sources, strict=True)]
        return solved[: len(drive)].copy(), reaches
