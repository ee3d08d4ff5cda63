"""DeGroot's model: closed groups in which nobody is stubborn.

Such a group hears no outsider, and I − γP is singular on it. It settles on the Perron-weighted mean of its
innate opinions, and follows any member who is pinned. Both are the limits of Friedkin and Johnsen's model as
the group's δ goes to 0. The factorization never subtracts, so it reaches those limits at a vanishing δ.
"""

import numpy as np
from scipy.sparse import csgraph

from socialcausal._base.types import Flags, Integers, Sparse
from socialcausal._effects.dynamics import Dynamics, closed_components
from socialcausal._effects.solver import System

# The error is this times the time that a walk takes to cross the group.
VANISHING_DELTA = 1e-100


class OpinionSystem(System):
    """Opinions stay within the range of the innate ones, so no δ is too small for any network."""

    def _require_connection(self) -> None:
        pass


def consensus_groups(dynamics: Dynamics) -> Integers:
    """For each agent of a closed group without stubbornness, its group's first member. For the rest, −1."""
    components = dynamics.components
    firsts = np.full(components.max() + 1, -1)
    closed = closed_components(dynamics.active_transition, components)
    firsts[closed] = np.unique(components, return_index=True)[1][closed]
    firsts[components[dynamics.delta > VANISHING_DELTA]] = -1
    return firsts[components]


def periodic(transition: Sparse, groups: Integers) -> Flags:
    """The members of those `groups` in which the lengths of all cycles have a common factor."""
    members = np.flatnonzero((groups >= 0) & ~np.isin(groups, groups[transition.diagonal() > 0]))
    periods = np.zeros(len(groups) + 1, np.int64)  # the last is for agents without a group
    if len(members):
        firsts = np.unique(groups[members])
        depths = csgraph.dijkstra(transition, indices=firsts, unweighted=True, min_only=True)
        links = transition[members].tocoo()
        listeners = members[links.row]
        np.gcd.at(periods, groups[listeners], (depths[listeners] + 1 - depths[links.col]).astype(np.int64))
    return periods[groups] > 1
