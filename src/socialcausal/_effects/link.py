"""The link: how an agent's state shows as the outcome that effects are measured in.

The dynamics are linear in the states, and everything else that a model of opinion assumes is behind these
two classes. softmax.py has the link for beliefs, identity.py that for opinions, and link_tiles.pxd their
part of the kernels.

Arrays of states have a row for each component, such as a wrong hypothesis, and a column for each agent. An
effect is the fall in an outcome. SIGNED_LOG needs its size to be at most 1, so it is only for beliefs.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from socialcausal._base.types import Floats, Integers
from socialcausal._core.effects.link import LOG, MAGNITUDE, SIGNED_LOG, VALUE

__all__ = ["EXTREME_STATE", "LOG", "MAGNITUDE", "SIGNED_LOG", "VALUE", "Baseline", "Link", "zero_effect"]

# Stands for an infinite dose, as that of a belief with a zero: it saturates any outcome that it reaches.
EXTREME_STATE = 1e250


def zero_effect(form: int) -> float:
    return 0.0 if form < LOG else -np.inf


class Baseline(ABC):
    """The link at the `states` that effects are measured from. If `certain`, as under NBSL, they are +∞."""

    unit = 0.0
    """Where the link is linear, the outcome's change for each unit of the state's."""

    def __init__(self, states: Floats, certain: bool = False) -> None:
        self.states, self.certain = states, certain

    def at(self, states: Floats) -> Self:
        """The same link at other, finite states."""
        return type(self)(states)

    @property
    @abstractmethod
    def outcomes(self) -> Floats: ...

    @abstractmethod
    def effects(self, pinned: Floats, change: Floats | None = None, form: int = VALUE) -> Floats:
        """C from the new states. Give their `change` too wherever it is known without subtracting."""

    @abstractmethod
    def is_moderate(self, y: Floats, dose: Floats) -> bool:
        """Whether no effect of this dose underflows or needs repair, so that logs can be done without."""

    @abstractmethod
    def log_slopes(self) -> Floats:
        """log ∂outcome / ∂state."""

    @abstractmethod
    def pooled(self, log_weights: Floats, log_slope_sums: Floats) -> Callable[[Floats], Floats]:
        """From columns of changes to log Σ weights·|C|, as if all were one agent with these slopes."""

    def of(self, agents: Integers | None) -> Self:
        if agents is None:
            return self
        theirs = self.at(self.states.take(agents, axis=1))
        theirs.certain = self.certain
        return theirs

    def put_own_effects(
        self, out: Floats, sources: Integers, targets: Integers | None, dose: Floats, form: int
    ) -> Floats:
        """Complete C[sources, targets] with each source's effect on itself: it holds the dose."""
        rows, columns = np.arange(len(sources)), sources
        if targets is not None:
            _, rows, columns = np.intersect1d(sources, targets, assume_unique=True, return_indices=True)
        if len(rows):
            out[rows, columns] = self.of(sources[rows]).effects(
                dose[:, None].repeat(len(rows), 1), None, form
            )
        return out


class Link(ABC):
    """A *belief* here is whatever users pin an agent to, along the last axis of an array."""

    noun: str
    """The outcome, in words."""
    pin_name: str
    """What callers pin an agent to, as the name of that argument."""
    linear: bool
    """Whether an effect is in proportion to the change of state."""
    spread: float
    """The range of the outcomes: the unit of effects, wherever a score must not depend on their scale."""
    max_slope: float
    """The most that an outcome moves for each unit that its states do."""
    neutral: Floats
    """The default belief to pin."""

    @abstractmethod
    def at(self, states: Floats, certain: bool = False) -> Baseline: ...

    @abstractmethod
    def doses(self, outcomes: ArrayLike | None) -> Floats:
        """The beliefs of a dose–response curve, from the caller's `doses`."""

    @abstractmethod
    def harm_sign(self, effects: Floats) -> int:
        """Given a group's effects on the others: 1 if its harm is the falls, and −1 if it is the rises."""

    @abstractmethod
    def checked(self, beliefs: ArrayLike, name: str, *, extreme: bool = False) -> Floats:
        """The caller's beliefs. With `extreme`, their states may be infinite."""

    @abstractmethod
    def states(self, beliefs: Floats) -> Floats:
        """The states of these beliefs, along the last axis. Those of a pinned belief are its *dose*."""

    @abstractmethod
    def beliefs(self, states: Floats) -> Floats:
        """The inverse of `states`, from a column to a row for each agent."""

    @abstractmethod
    def outcome(self, beliefs: Floats) -> Floats: ...

    @abstractmethod
    def with_outcome(self, outcomes: Floats | float) -> Floats:
        """The plainest beliefs that have these outcomes."""

    @abstractmethod
    def describe(self, belief: Floats) -> str: ...

    @abstractmethod
    def step_totals(
        self, y: Floats, changes: Floats, shift: Floats, scale: Floats, members: Integers, watched: Integers
    ) -> tuple[Floats, Floats]:
        """For each step, the sum of the effects on all but the `members`, and the effects on the `watched`.

        `y` and its `changes` are (steps, K, components), and the states are scale·(y − shift). This is a
        quick path, which may give a sum of 0 to ask for the step to be done in logs.
        """
