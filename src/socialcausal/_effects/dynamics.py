"""The learning rule on plain arrays, and the step from log-ratios to effects.

The expected log-ratio of the shared belief obeys y = γPy + βd, and that of the combined belief is λ = Py.
Arrays of log-ratios have a row for each wrong hypothesis and a column for each agent.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph

from socialcausal._base.types import Floats, Integers, Sparse
from socialcausal._core.effects import rank_one, reference_node
from socialcausal._core.linalg import gth_eliminate
from socialcausal._linalg.logspace import log_ratios

# Stands for the infinite log-ratio of a dose with a zero: it saturates any belief that it reaches.
CERTAIN = 1e250


@dataclass(frozen=True, eq=False)
class Dynamics:
    listening: Sparse  # P
    network_components: Integers
    delta: Floats  # for each agent
    drive: Floats  # βd
    shared: bool = False  # effects are read off y, not λ

    @cached_property
    def forgets(self) -> bool:
        """False for NBSL, whose idle log-ratios grow without bound."""
        return bool(np.count_nonzero(self.delta))

    @cached_property
    def attention(self) -> Floats:
        """The weight that the others give each agent in γP. An agent with none moves nobody."""
        total, links = np.zeros(len(self.delta)), self.listening
        gth_eliminate.attention(links.indptr, links.indices, links.data, 1 - self.delta, total)
        return total

    def quotas(self, least: int) -> Integers:
        """A budget of twice `least` for each agent on average, with more for those who get more attention."""
        return (least * (1 + self.attention / self.attention.mean())).astype(np.int64)

    @cached_property
    def heard(self) -> Sparse:
        """P without the rows of agents with δ = 1, who hear nobody."""
        if not self.shared or self.delta.max() < 1:
            return self.listening
        heard = sparse.diags_array((self.delta < 1).astype(float)) @ self.listening
        heard.eliminate_zeros()
        return heard

    @cached_property
    def components(self) -> Integers:
        if self.heard is self.listening:
            return self.network_components
        return csgraph.connected_components(self.heard, connection="strong")[1]

    @cached_property
    def is_strongly_connected(self) -> bool:
        return not np.count_nonzero(self.components)

    def observed(self, y: Floats) -> Floats:
        """The log-ratios that effects are read off, from those of the shared belief."""
        return y if self.shared else np.array([self.listening @ row for row in y])


def closed_components(listening: Sparse, components: Integers) -> Integers:
    """The strong components that hear no other."""
    listeners = np.repeat(components, np.diff(listening.indptr))
    hears_outside = np.zeros(components.max() + 1, bool)
    hears_outside[listeners[listeners != components[listening.indices]]] = True
    return np.flatnonzero(~hears_outside)


def dose_ratios(belief: Floats, truth: int) -> Floats:
    """log(belief[truth] / belief[θ]) for each wrong θ, along the last axis."""
    return log_ratios(np.log(belief, out=belief - CERTAIN, where=belief > 0), truth)


class Idle:
    """The beliefs that effects are measured from. `ratios` is None under NBSL, where they are certain."""

    def __init__(self, ratios: Floats | None) -> None:
        self.ratios = ratios
        self._arrays = None
        if ratios is not None:
            peak, rest, self.beliefs = reference_node.idle_beliefs(ratios)  # with the truth first
            self._arrays = (ratios, peak, rest, self.beliefs)

    def of(self, targets: Integers | None) -> "Idle":
        return self if targets is None or self.ratios is None else Idle(self.ratios.take(targets, axis=1))

    def step(self, wrong: int) -> rank_one.Step:
        return rank_one.Step(wrong, self._arrays)

    def effects(self, pinned: Floats, change: Floats | None = None, form: int = rank_one.VALUE) -> Floats:
        """C from the new log-ratios λ̃. Give their `change` too wherever it is known without subtracting."""
        if change is None:
            change = pinned if self.ratios is None else pinned - self.ratios
        out = np.empty(pinned.shape[1])
        self.step(len(pinned)).effects(np.ascontiguousarray(pinned), np.ascontiguousarray(change), out, form)
        return out
