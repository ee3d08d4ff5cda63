"""How the steady state changes when links go, with the digits of small changes kept."""

from functools import partial
from typing import NamedTuple

import numpy as np
from scipy import sparse

from socialcausal._base.compute import Compute
from socialcausal._base.types import Flags, Floats, Integers, Sparse
from socialcausal._core.effects.rewiring import split_links
from socialcausal._effects.ban_harm import Harm
from socialcausal._effects.dynamics import MILD_DELTA, MILD_STATE, Dynamics
from socialcausal._effects.factorized import FactorizedSolver
from socialcausal._effects.groups import Changes, changes
from socialcausal._effects.link import LOG
from socialcausal._effects.solver import SECONDS_PER_CUBE, Solver, System, Workload, choose_solver

PLAIN_CHANGE = 1e-3  # a state that changes by this share of itself can be subtracted
FAST_MIXING_DELTA = 0.02  # with this much forgetting, an iterative solve is sure to be quick
# An iteration takes up to this many passes for each factor of e by which a change fades on its way. On two
# processor cores, a pass takes about this long, and this much more for each link.
PASSES_PER_LOG, SECONDS_PER_PASS, SECONDS_PER_LINK = 4, 6e-5, 1.3e-9
SECONDS_PER_SQUARE = 2e-8  # of a dense core: what matters beside its cube, where it is small


def is_uniform(dynamics: Dynamics) -> bool:
    """Whether everyone settles on one state, whatever the links."""
    if dynamics.link.linear:  # equal innate opinions have the state 0
        return not dynamics.forcing.any()
    return not (np.ptp(dynamics.forcing, axis=1).any() or np.ptp(dynamics.delta))


def _iteration_is_quicker(solver: Solver) -> bool:
    """Than factorizing such a network anew. The faintest walks to and from the reference node show how far
    a change has to be followed."""
    if not isinstance(solver, FactorizedSolver):
        return True
    dynamics, terms = solver.dynamics, solver.factorization.terms
    fading = -np.log(min(x.min(where=x > 0, initial=1) for x in (terms.hitting, terms.centrality)))
    passes = fading * min(PASSES_PER_LOG, 1 / dynamics.min_delta)
    seconds = passes * (SECONDS_PER_PASS + SECONDS_PER_LINK * dynamics.transition.nnz)
    return bool(seconds < (SECONDS_PER_SQUARE + SECONDS_PER_CUBE * solver.core_size) * solver.core_size**2)


def without(transition: Sparse, kept: Flags, cut: Integers) -> tuple[Sparse, Sparse]:
    """The links among the `kept` agents but for the entries `cut`, and those agents' links that are lost."""
    size, places = np.count_nonzero(kept), np.where(kept, np.cumsum(kept, dtype=np.int32) - 1, np.int32(-1))
    is_cut, starts = np.zeros(transition.nnz, np.uint8), np.empty((2, size + 1), np.int32)
    is_cut[cut] = 1
    columns, weights = np.empty_like(transition.indices), np.empty_like(transition.data)
    split_links(
        transition.indptr, transition.indices, transition.data, places, is_cut, starts, columns, weights
    )
    front, back = starts[:, -1]
    left = sparse.csr_array((weights[:front], columns[:front], starts[0]), (size, size))
    left.has_canonical_format = True
    lost = (weights[::-1][:back].copy(), columns[::-1][:back].copy(), starts[1])
    return left, sparse.csr_array(lost, (size, len(kept)))


class Rewiring(NamedTuple):
    """`new` is `old` among the `kept` agents, who have lost the weights in `lost`.

    The `members` hold their `doses` in both, unless they are not kept.
    """

    old: System
    new: System
    kept: Flags
    lost: Sparse
    members: Integers
    doses: Floats

    def solve(self, method: str, compute: Compute) -> tuple[Changes, Floats | None, bool]:
        """The changes, the logs of the members' harm before and after, and whether all are exact."""
        dynamics, solves = self.old.dynamics, 2 * len(self.doses)
        work = Workload(solves, group=len(self.members))
        old, y, before = choose_solver(self.old, method, work, compute, partial(self._before, compute))
        if not len(self.members) and is_uniform(dynamics):
            return changes(dynamics.link.at(before), before, np.zeros(before.shape)), None, old.exact
        # The new state can then be the old one plus one iterated change.
        mild = dynamics.min_delta >= FAST_MIXING_DELTA and np.abs(y).max() < MILD_STATE
        quick = mild and _iteration_is_quicker(old)
        staying = int(self.kept[self.members].sum())
        work = Workload(solves, group=staying, expected_core=old.core_size if quick else 0)

        def answer(new: Solver) -> tuple[Changes, Floats | None, bool]:
            found, after = self._changes(new, y, before, mild and not new.exact, compute)
            harms = self._log_harms(old, before, after, compute) if len(self.members) else None
            return found, harms, old.exact and new.exact

        return choose_solver(self.new, method, work, compute, answer)

    def _log_harms(self, old: Solver, before: Floats, after: Floats | None, compute: Compute) -> Floats:
        """Among those who are left and are no members, beside the old network with nobody pinned."""
        left = np.flatnonzero(self.kept)
        baseline = old.equilibrium(compute).baseline.of(left)
        harm = Harm.of(old.dynamics.link, baseline, ~np.isin(left, self.members), before)
        return np.array([harm.log_total(before), -np.inf if after is None else harm.log_total(after)])

    def _before(self, compute: Compute, solver: Solver) -> tuple[Solver, Floats, Floats]:
        """The solver, y up to a constant, and the observed states of the kept agents."""
        y, states, _ = solver.pin(self.members, compute).settle(self.doses, solver.equilibrium(compute))
        dynamics = solver.dynamics
        if not (len(self.members) or dynamics.link.linear) and dynamics.min_delta < MILD_DELTA:
            # Differences in y would then have few digits, so solve for y less that of a central agent.
            centre = dynamics.out_weights.argmax(0, keepdims=True)
            forcing = dynamics.forcing - dynamics.delta * y[:, centre]
            y = solver.pin(centre, compute).response(np.zeros((len(y), 1)), forcing)
        return solver, y, np.compress(self.kept, states, axis=1)

    def _changes(
        self, solver: Solver, y: Floats, before: Floats, by_change: bool, compute: Compute
    ) -> tuple[Changes, Floats | None]:
        """And the new states, unless they are infinite."""
        dynamics, staying = solver.dynamics, self.kept[self.members]
        members, doses = np.cumsum(self.kept)[self.members[staying]] - 1, self.doses[:, staying]
        baseline = dynamics.link.at(before)
        if not (dynamics.forgets or len(members)):  # under NBSL, all then end up certain
            certain = solver.equilibrium(compute).baseline
            doubt, logs = certain.effects(before), certain.effects(before, None, LOG)
            return Changes(-doubt, logs, before=baseline.outcomes, after=certain.outcomes), None

        if dynamics.link.linear and min(dynamics.min_delta, self.old.dynamics.min_delta) < MILD_DELTA:
            # A closed group would magnify the rounding of the push below by 1 / δ, and opinions are bounded.
            after = solver.pin(members, compute).settle(doses, solver.equilibrium(compute)).observed
            return changes(baseline, after, after - before), after

        # (P′ − P)·y drives the change through the new recursion. It is 0 for all who lost nothing.
        lost_weights = self.lost @ np.ones(len(self.kept))
        push = lost_weights * (dynamics.transition @ y[:, self.kept].T).T - (self.lost @ y.T).T
        pinned = solver.pin(members, compute)
        moved = pinned.response(np.zeros(doses.shape), (1 - dynamics.delta) * push)
        change = moved if dynamics.shared else dynamics.observed(moved) + push
        change[:, members] = 0
        if by_change:
            return changes(baseline, before + change, change), before + change
        after = pinned.settle(doses, solver.equilibrium(compute)).observed
        is_plain = np.abs(after - before) > PLAIN_CHANGE * np.maximum(np.abs(after), 1)
        return changes(baseline, after, np.where(is_plain, after - before, change)), after
