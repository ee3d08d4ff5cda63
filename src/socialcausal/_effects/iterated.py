"""The solver that answers by iteration, where factorizing would cost more."""

from functools import partial

import numpy as np

from socialcausal._base.compute import Compute
from socialcausal._base.memory import LANES
from socialcausal._base.threads import slices
from socialcausal._base.types import Floats, Integers
from socialcausal._effects.dynamics import MILD_DELTA, MILD_STATE, Dynamics, Equilibrium
from socialcausal._effects.groups import PinnedSystem
from socialcausal._linalg import bicgstab
from socialcausal._linalg.forward_push import ForwardPush
from socialcausal._linalg.stationary import perron

# Each entry of F, the chance that a walk reaches the source, meets its own equation to this share of itself.
REACH_TOLERANCE = 1e-10
# Of the forward push. Four times as much takes thrice the time, for a fourth of the error.
DIAGONAL_EFFORT = 8


class IterativeSolver:
    exact = False
    core_size = np.inf
    stand_ins: Integers | None = None
    """If given: for each agent, the one in `dynamics` whose pinning moves everyone as its own would."""

    def __init__(self, dynamics: Dynamics) -> None:
        if "krylov" not in dynamics.reusable:
            dynamics.reusable["krylov"] = bicgstab.BiCGSTAB(dynamics.transition, dynamics.delta)
        self.dynamics = dynamics
        self.krylov: bicgstab.BiCGSTAB = dynamics.reusable["krylov"]
        self._equilibrium = None if dynamics.forgets else dynamics.unbounded()

    def equilibrium(self, compute: Compute) -> Equilibrium:
        return self._equilibrium or self._settle(self.unpinned_state(self.dynamics.forcing, compute))

    def _settle(self, y: Floats) -> Equilibrium:
        self._equilibrium = Equilibrium(y, self.dynamics.link.at(self.dynamics.observed(y)))
        return self._equilibrium

    def stationary(self, compute: Compute) -> Floats:
        return perron(self.dynamics.transition, compute)

    def visits(self, weights: Floats, compute: Compute, tolerance: float = bicgstab.TOLERANCE) -> Floats:
        positive = weights.min(axis=-1) >= 0
        found = self.krylov.solve(weights.T, compute, transpose=True, tolerance=tolerance, relative=positive)
        return np.ascontiguousarray(found.T)

    def diagonal(self, compute: Compute) -> Floats:
        kept = self.dynamics.reusable
        if "diagonal" not in kept:
            returns = ForwardPush(self.krylov, compute).run(DIAGONAL_EFFORT).returns
            kept["diagonal"] = (1 + returns) / self.krylov.pivots
        return kept["diagonal"]

    def pin(self, members: Integers, compute: Compute) -> PinnedSystem:
        return PinnedIteration(self, members, compute)

    def unpinned_state(self, forcing: Floats, compute: Compute) -> Floats:
        if self.dynamics.min_delta >= MILD_DELTA:
            return self.krylov.solve(forcing.T, compute).T.copy()
        # y = h + a·y_g, as in factorization.py, with the reference node's equation summed from small terms.
        reference = self.dynamics.out_weights.argmax(0, keepdims=True)
        right = np.column_stack([forcing.T, self.dynamics.delta])
        solved = self.krylov.solve(right, compute, pinned=reference)
        totals = (right[reference] + self.krylov.links[reference] @ solved)[0]
        return (solved[:, :-1] + (1 - solved[:, -1:]) * totals[:-1] / totals[-1]).T.copy()

    def effects(
        self, sources: Integers, targets: Integers | None, dose: Floats, form: int, compute: Compute
    ) -> Floats:
        dynamics, work = self.dynamics, partial(_block, targets, dose, form, compute.quiet)
        if not self._equilibrium and dynamics.min_delta >= MILD_DELTA and len(sources) + len(dose) <= LANES:
            # A few sources share the equilibrium's passes over the links.
            y, reaches = self.solve_together(dynamics.forcing, sources, compute)
            self._settle(y)
            return work(self, sources, reaches)
        self.equilibrium(compute)  # here, and not on each worker
        parts = slices(len(sources), LANES)
        out = np.empty((len(sources), dynamics.size if targets is None else len(targets)))
        # A solve has threads of its own, and blocks side by side would crowd memory.
        blocks = compute.one_at_a_time.spread(work, self, [sources[part] for part in parts], "influence")
        for part, block in zip(parts, blocks, strict=True):
            out[part] = block
        return out

    def reaches(self, sources: Integers, compute: Compute) -> list[Floats]:
        """F for each source, with small entries as accurate as large ones."""
        if self.dynamics.min_delta >= MILD_DELTA:
            return self.solve_together(self.dynamics.forcing[:0], sources, compute)[1]
        solve = partial(self.krylov.solve, np.zeros(self.dynamics.size), compute, values=1.0, relative=True)
        return [solve(pinned=source, tolerance=REACH_TOLERANCE) for source in sources[:, None]]

    def solve_together(
        self, forcing: Floats, sources: Integers, compute: Compute
    ) -> tuple[Floats, list[Floats]]:
        """y for each row of `forcing`, and F for each source."""
        right = np.zeros((forcing.shape[1], len(forcing) + len(sources)))
        is_reach = np.arange(right.shape[1]) >= len(forcing)
        right[:, : len(forcing)], right[sources, is_reach.nonzero()[0]] = forcing.T, 1
        tolerance = np.where(is_reach, REACH_TOLERANCE, bicgstab.TOLERANCE)
        solved = self.krylov.solve(right, compute, tolerance=tolerance, relative=is_reach).T
        reaches = [row / row[source] for row, source in zip(solved[len(forcing) :], sources, strict=True)]
        return solved[: len(forcing)].copy(), reaches


def _block(
    targets: Integers | None,
    dose: Floats,
    form: int,
    compute: Compute,
    solver: IterativeSolver,
    sources: Integers,
    reaches: list[Floats] | None = None,
) -> Floats:
    dynamics, (y, baseline) = solver.dynamics, solver.equilibrium(compute)
    out = np.empty((len(sources), dynamics.size))
    if dynamics.forgets:
        reaches = reaches or solver.reaches(sources, compute)
    for i, source in enumerate(sources):
        # Away from the source F = γPF, so the combined belief needs no product.
        change = (dose - y[:, source])[:, None] * (reaches[i] * dynamics.readout[0]) if reaches else None
        if change is not None and np.abs(y[:, source]).max() < MILD_STATE:
            pinned: Floats = baseline.states + change
        else:
            pinned = dynamics.observed(solver.pin(sources[i : i + 1], compute).state(dose[:, None]))
        out[i] = baseline.effects(pinned, change, form)
    baseline.put_own_effects(out, sources, None, dose, form)
    return out if targets is None else out[:, targets]


class PinnedIteration(PinnedSystem):
    def __init__(self, solver: IterativeSolver, members: Integers, compute: Compute) -> None:
        super().__init__(solver.dynamics, members, compute)
        self._solver, self._solve = solver, partial(solver.krylov.solve, compute=compute)

    def state(self, doses: Floats) -> Floats:
        return self._solve(self.dynamics.forcing.T, pinned=self.members, values=doses.T).T.copy()

    def response(self, values: Floats, forcing: Floats | None = None) -> Floats:
        given = np.zeros((len(values), self.dynamics.size)) if forcing is None else forcing.copy()
        if not len(self.members) and self.dynamics.min_delta < MILD_DELTA:
            return self._solver.unpinned_state(given, self.compute)
        given[:, self.members] = values
        # Only where all terms have one sign can the iteration keep the digits of tiny entries.
        parts = np.maximum(np.r_[given, -given], 0)
        if (used := parts.any(axis=1)).any():
            right, pinned = parts[used].T, self.members if len(self.members) else None
            parts[used] = self._solve(right, pinned=pinned, values=right[self.members], relative=True).T
        return parts[: len(given)] - parts[len(given) :]
