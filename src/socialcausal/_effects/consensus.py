"""DeGroot's model: closed groups in which nobody is stubborn.

Such a group hears no outsider, and I − γP is singular on it. It settles on the Perron-weighted mean of its
innate opinions, and follows any member who is pinned. Both are the limits of Friedkin and Johnsen's model as
the group's δ goes to 0. The factorization never subtracts, so it reaches those limits at a vanishing δ.
"""

from dataclasses import replace

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph

from socialcausal._base.compute import Compute
from socialcausal._base.types import Flags, Floats, Integers, Sparse
from socialcausal._effects.dynamics import Dynamics, closed_components
from socialcausal._effects.groups import PinnedSystem
from socialcausal._effects.iterated import IterativeSolver
from socialcausal._effects.solver import System

# The error is this times the time that a walk takes to cross the group.
VANISHING_DELTA = 1e-100


class OpinionSystem(System):
    """Opinions stay within the range of the innate ones, so no δ is too small for any network."""

    def _require_connection(self) -> None:
        pass

    def iterative(self, compute: Compute) -> IterativeSolver:
        if self._iterative is None and self.dynamics.consensus is not None:
            self._iterative = ConsensusIteration(self.dynamics, self.dynamics.consensus, compute)
        return super().iterative(compute)


class ConsensusIteration(IterativeSolver):
    """Iteration cannot resolve a vanishing δ. Here each group's hub holds the consensus, and the other
    members hear only the hub. Pinning one member is then pinning its hub."""

    def __init__(self, limit: Dynamics, groups: Integers, compute: Compute) -> None:
        self._limit, self._groups, inside = limit, groups, groups >= 0
        self._hub_of, hubs = np.where(inside, groups, np.arange(limit.size)), np.unique(groups[inside])
        # The Perron-weighted mean is that of the innate opinions along a walk from the hub back to it.
        along = inside * np.r_[limit.forcing / VANISHING_DELTA, np.ones((1, limit.size))]
        walks = replace(limit, delta=np.where(inside, 0.0, 1.0), consensus=None)
        onward = IterativeSolver(walks).pin(hubs, compute).response(np.zeros((2, len(hubs))), along)
        sums, steps = along[:, hubs] + (limit.transition[hubs] @ onward.T).T
        self._agreed = np.zeros(limit.size)
        self._agreed[hubs] = sums / steps
        super().__init__(self._contracted(inside))
        self.stand_ins = self._hub_of

    def _contracted(self, agreeing: Flags) -> Dynamics:
        """The groups of the `agreeing` agents hear their hubs, and the other groups stay as they are."""
        limit, agents = self._limit, np.flatnonzero(agreeing).astype(np.int32)
        hubs = self._groups[agents].astype(np.int32)
        to_hubs = sparse.csr_array((np.ones(len(agents)), (agents, hubs)), limit.transition.shape)
        links = sparse.diags_array(1.0 - agreeing) @ limit.transition + to_hubs
        links.sum_duplicates()
        outside = self._groups < 0
        plain = Dynamics(links, None, outside * limit.delta, outside * limit.forcing, limit.link, shared=True)
        return plain.holding(hubs, self._agreed[hubs])

    def effects(
        self, sources: Integers, targets: Integers | None, dose: Floats, form: int, compute: Compute
    ) -> Floats:
        hubs, rows = np.unique(self._hub_of[sources], return_inverse=True)
        return super().effects(hubs, targets, dose, form, compute)[rows]

    def pin(self, members: Integers, compute: Compute) -> PinnedSystem:
        entered = self._groups[members]
        if np.array_equal(self._hub_of[members], members):
            return super().pin(members, compute)
        agreeing = (self._groups >= 0) & ~np.isin(self._groups, entered)
        return IterativeSolver(self._contracted(agreeing)).pin(members, compute)


def consensus_groups(dynamics: Dynamics) -> Integers:
    """For each agent of a closed group without stubbornness, that group's hub. For the rest, −1."""
    components, by_audience = dynamics.components, np.argsort(-dynamics.out_weights, kind="stable")
    hubs, closed = (
        np.full(components.max() + 1, -1),
        closed_components(dynamics.active_transition, components),
    )
    hubs[closed] = by_audience[np.unique(components[by_audience], return_index=True)[1][closed]]
    hubs[components[dynamics.delta > VANISHING_DELTA]] = -1
    return hubs[components]


def in_the_limit(dynamics: Dynamics, groups: Integers) -> Dynamics:
    """With a vanishing δ in the `groups`. An agent who hears nobody keeps its opinion, as with a δ of 1."""
    alone = np.bincount(groups + 1)[groups + 1] == 1
    delta = np.where(groups < 0, dynamics.delta, np.where(alone, 1.0, VANISHING_DELTA))
    consensus = np.where(alone, -1, groups)
    return replace(dynamics, delta=delta, consensus=consensus if consensus.max() >= 0 else None)


def periodic(transition: Sparse, groups: Integers) -> Flags:
    """The members of those `groups` in which the lengths of all cycles have a common factor."""
    members = np.flatnonzero((groups >= 0) & ~np.isin(groups, groups[transition.diagonal() > 0]))
    periods = np.zeros(len(groups) + 1, np.int64)  # the last is for agents without a group
    if len(members):
        hubs = np.unique(groups[members])
        depths = csgraph.dijkstra(transition, indices=hubs, unweighted=True, min_only=True)
        links = transition[members].tocoo()
        listeners = members[links.row]
        np.gcd.at(periods, groups[listeners], (depths[listeners] + 1 - depths[links.col]).astype(np.int64))
    return periods[groups] > 1
