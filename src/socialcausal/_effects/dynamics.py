"""The learning rule on plain arrays.

With the transition matrix P = Aᵀ and γ = 1 − δ, the expected state of the shared belief obeys y = γPy + βd,
and that of the combined belief is λ = Py. This is also the equilibrium of Friedkin and Johnsen's model.
"""

from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from socialcausal._base.threads import cached_property
from socialcausal._base.types import Floats, Integers, Sparse
from socialcausal._core.linalg import csr
from socialcausal._effects.link import Baseline, Link
from socialcausal._linalg.components import StrongComponents

# Up to this size of the baseline states, λ + Δ loses too few digits to matter.
MILD_STATE = 1e3
# Below this δ, the unpinned system is too nearly singular to solve to a useful tolerance by iteration.
MILD_DELTA = 1e-3


class Equilibrium(NamedTuple):
    """Where the network settles with nobody pinned: y, and the baseline read off it. Under NBSL, y is +∞."""

    state: Floats
    baseline: Baseline


@dataclass(frozen=True, eq=False)
class Dynamics:
    transition: Sparse
    network_components: StrongComponents | None  # where other models share them
    delta: Floats  # for each agent
    forcing: Floats  # βd
    link: Link
    shared: bool = False  # effects are read off y, not λ
    consensus: Integers | None = None  # see consensus.py
    # What the solvers have worked out from the network and δ alone, which `reforced` shares.
    reusable: dict[str, Any] = field(default_factory=dict, init=False)

    def reforced(self, forcing: Floats, link: Link) -> "Dynamics":
        """The same system with another right side."""
        other = object.__new__(Dynamics)
        vars(other).update(vars(self), forcing=forcing, link=link)
        vars(other).pop("readout", None)
        return other

    def holding(self, members: Integers, doses: Floats) -> "Dynamics":
        """With the members pinned for good, by a δ of 1. Effects must be read off y."""
        delta, forcing = self.delta.copy(), self.forcing.copy()
        delta[members], forcing[:, members] = 1, doses
        return replace(self, delta=delta, forcing=forcing, consensus=None)

    @property
    def size(self) -> int:
        return len(self.delta)

    @cached_property
    def forgets(self) -> bool:
        """False for NBSL, whose unpinned states grow without bound."""
        return bool(np.count_nonzero(self.delta))

    @cached_property
    def unanimous(self) -> bool:
        """Whether everyone ends up following whoever is pinned, as under NBSL."""
        return not self.forgets or (self.consensus is not None and not np.ptp(self.consensus))

    @cached_property
    def min_delta(self) -> float:
        return float(self.delta.min())

    @cached_property
    def readout(self) -> tuple[Floats, Floats]:
        """The scale and shift that give an agent's observed state from its own y, as scale·(y − shift)."""
        if self.shared:
            return np.ones(self.size), np.zeros(self.forcing.shape)
        return 1 / (1 - self.delta), self.forcing

    @cached_property
    def out_weights(self) -> Floats:
        """Each agent's weighted out-degree in γP, without self-loops. An agent with none moves nobody."""
        sums, links = np.zeros(self.size), self.transition
        csr.sum_columns(links.indptr, links.indices, links.data, 1 - self.delta, sums)
        return sums

    def quotas(self, least: int) -> Integers:
        """`least` for each agent, and as much again in all, shared out by weighted out-degree."""
        return (least * (1 + self.out_weights / self.out_weights.mean())).astype(np.int64)

    @cached_property
    def active_transition(self) -> Sparse:
        """P without the rows of agents with δ = 1, who hear nobody."""
        if not self.shared or self.delta.max() < 1:
            return self.transition
        active = sparse.diags_array((self.delta < 1).astype(float)) @ self.transition
        active.eliminate_zeros()
        return active

    @cached_property
    def components(self) -> Integers:
        if self.active_transition is self.transition and self.network_components is not None:
            return self.network_components.numbers
        return StrongComponents(self.active_transition).numbers

    @cached_property
    def is_strongly_connected(self) -> bool:
        return not np.count_nonzero(self.components)

    def observed(self, y: Floats) -> Floats:
        """The states that effects are read off, from those of the shared belief."""
        return y if self.shared else np.array([self.transition @ row for row in y])

    def unbounded(self) -> Equilibrium:
        """The equilibrium under NBSL."""
        states = np.full(self.forcing.shape, np.inf)
        return Equilibrium(states, self.link.at(states, certain=True))


def closed_components(transition: Sparse, components: Integers) -> Integers:
    """The strong components that hear no other."""
    listeners = np.repeat(components, np.diff(transition.indptr))
    hears_outside = np.zeros(components.max() + 1, bool)
    hears_outside[listeners[listeners != components[transition.indices]]] = True
    return np.flatnonzero(~hears_outside)
