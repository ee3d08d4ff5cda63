"""The steady state with a group pinned: the interface, and its two exact forms.

Arrays of doses have a row for each component of the state, and a column for each member.
"""

from abc import ABC, abstractmethod
from typing import NamedTuple

import numpy as np

from socialcausal._base.compute import SERIAL, Compute
from socialcausal._base.memory import require_memory
from socialcausal._base.threads import spans
from socialcausal._base.types import Floats, Integers
from socialcausal._core.effects.rank_one import CANCELLATION
from socialcausal._core.linalg.dense_inverse import multiply_add
from socialcausal._effects.dynamics import MILD_STATE, Dynamics, Equilibrium
from socialcausal._effects.factorization import Factorization, RankOneTerms, solve_among
from socialcausal._effects.link import LOG, Baseline
from socialcausal._linalg.gth import factorize

# Past this many members, or entries in their columns, an update is no longer the quickest way.
MAX_UPDATE_MEMBERS, MAX_UPDATE_ENTRIES = 400, 1 << 26
COLUMNS_AT_ONCE = 64  # between two chances for Ctrl-C


def suits_an_update(members: int, size: int) -> bool:
    return members <= min(MAX_UPDATE_MEMBERS, MAX_UPDATE_ENTRIES / size)


class PinnedState(NamedTuple):
    """ỹ, and then λ̃ and Δ of the states that effects are read off. Δ is None under NBSL."""

    y: Floats
    observed: Floats
    change: Floats | None


class Changes(NamedTuple):
    """For each agent: the effect, the log of its size, and the outcomes that it lies between."""

    effect: Floats
    log_effect: Floats
    before: Floats
    after: Floats


def changes(baseline: Baseline, states: Floats, change: Floats | None) -> Changes:
    effect, logs = baseline.effects(states, change), baseline.effects(states, change, LOG)
    return Changes(effect, logs, before=baseline.outcomes, after=baseline.at(states).outcomes)


class PinnedSystem(ABC):
    """Solves y = γPy + forcing for everyone but the `members`."""

    def __init__(self, dynamics: Dynamics, members: Integers, compute: Compute) -> None:
        self.dynamics, self.members, self.compute = dynamics, members, compute

    @abstractmethod
    def state(self, doses: Floats) -> Floats:
        """ỹ under the model's own forcing, with an error that is small beside the larger of it and 1."""

    @abstractmethod
    def response(self, values: Floats, forcing: Floats | None = None) -> Floats:
        """y with the members at `values`. Tiny entries keep their digits, and where no path leads it is 0."""

    def settle(self, doses: Floats, unpinned: Equilibrium) -> PinnedState:
        members, observed = self.members, self.dynamics.observed
        if not len(members):
            return PinnedState(unpinned.state, unpinned.baseline.states, None)
        y: Floats | None = None
        change = None
        if self.dynamics.forgets:
            moved = self.response(doses - unpinned.state[:, members])
            y = unpinned.state + moved if np.abs(unpinned.state).max() <= MILD_STATE else None
            change = observed(moved)
            change[:, members] = doses - unpinned.baseline.states[:, members]
        y = self.state(doses) if y is None else y
        states = observed(y)
        states[:, members] = doses
        return PinnedState(y, states, change)


class WoodburyUpdate(PinnedSystem):
    """The rank-|S| update of the factorization, in its notation. S is the members but the reference node.

    With t = y_g, y = h + N[:, S]·u + a·t, where N[S, S]·u = c − h_S − a_S·t and ε·t = D + b_S·u.
    """

    def __init__(self, factorization: Factorization, members: Integers, compute: Compute) -> None:
        super().__init__(factorization.dynamics, members, compute)
        self._factors, self._terms = factorization.factors, factorization.terms
        self._in_s = members != factorization.reference
        self._s = s = members[self._in_s]
        require_memory(8 * len(s) * factorization.size, f"a group of {len(members):,}", "pin fewer agents")
        self._columns, solver = np.empty((len(s), factorization.size)), factorization.workspace()
        for start, stop in spans(len(s), COLUMNS_AT_ONCE):
            solver.columns(s[start:stop], self._columns, np.arange(start, stop))
        self._inverse = np.linalg.inv(self._columns[:, s])  # of N[S, S], transposed
        # The chance that a walk from the reference node meets each member before any other, or its own start.
        self._first_hits = self._inverse @ self._terms.centrality[s]
        self._leak = self._terms.leak + self._first_hits @ self._terms.hitting[s]

    def state(self, doses: Floats) -> Floats:
        return self._solve(
            doses, self.dynamics.forcing, self._terms.partial_state, self._terms.total_forcing, 1
        )

    def response(self, values: Floats, forcing: Floats | None = None) -> Floats:
        if forcing is None:
            none = np.zeros((len(values), self.dynamics.size))
            return self._solve(values, none, none, none[:, 0], 0)
        h = self._factors.solve(forcing, self.compute)
        return self._solve(values, forcing, h, forcing @ self._terms.centrality, 0)

    def _solve(self, values: Floats, forcing: Floats, h: Floats, total: Floats, floor: float) -> Floats:
        s, in_s, a = self._s, self._in_s, self._terms.hitting
        gaps = values[:, in_s] - h[:, s]
        t = ((total + gaps @ self._first_hits) / self._leak)[:, None] if in_s.all() else values[:, ~in_s]
        u = (gaps - t * a[s]) @ self._inverse
        # The same sums with every term's magnitude bound the rounding error.
        u_size = (np.abs(values[:, in_s]) + np.abs(h[:, s]) + np.abs(t) * a[s]) @ np.abs(self._inverse)
        t_size = np.abs(t)
        if in_s.all():
            t_size = ((np.abs(total) + u_size @ self._terms.centrality[s]) / self._leak)[:, None]
        both = np.concatenate([u, u_size]) @ self._columns
        y, size = h + both[: len(u)] + t * a, np.abs(h) + both[len(u) :] + t_size * a
        y[:, self.members] = values
        lost = (size > CANCELLATION * np.maximum(np.abs(y), floor)).any(axis=0)
        lost[self.members] = False
        if lost.any():
            solve_among(self.dynamics, y, forcing, np.flatnonzero(lost), SERIAL)
        return y

    def terms(self, doses: Floats, y: Floats) -> RankOneTerms:
        """The factorization's terms for the network with the group pinned, in which the state is `y`."""
        old, s = self._terms, self._s
        gaps = doses[:, self._in_s] - old.partial_state[:, s]
        a = np.maximum(old.hitting - old.hitting[s] @ self._inverse @ self._columns, 0)
        h = old.partial_state + gaps @ self._inverse @ self._columns
        if not self._in_s.all():  # the reference node is pinned, so nothing goes through it
            h, none = h + doses[:, ~self._in_s] * a, np.zeros(len(a))
            return RankOneTerms(
                none, none, leak=1.0, partial_state=h, total_forcing=np.zeros(len(h)), state=y
            )
        b = np.maximum(old.centrality - self._visits_from_group(self._first_hits)[0], 0)
        total = old.total_forcing + gaps @ self._first_hits
        return RankOneTerms(
            hitting=a, centrality=b, leak=self._leak, partial_state=h, total_forcing=total, state=y
        )

    def update_columns(self, columns: Floats) -> None:
        """Turn columns of N, one to a row, into those for the network with the group pinned."""
        if len(self._s):
            multiply_add(columns[:, self._s] @ -self._inverse, self._columns, 1, columns)

    def blocked_visits(self, weights: Floats) -> Floats:
        """Two rows: the part of Nᵀ·weights that passes through the group, and all of it."""
        return self._visits_from_group(self._inverse @ (self._columns @ weights), weights)

    def _visits_from_group(self, weights: Floats, *more: Floats) -> Floats:
        """Nᵀ times `weights` on S, and times each vector in `more`."""
        right = np.array([np.zeros(self.dynamics.size), *more])
        right[0, self._s] = weights
        return self._factors.solve(right, self.compute, transposed=True)


class Refactorization(PinnedSystem):
    """A factorization among the agents who are left, for a group too large for an update."""

    def __init__(self, factorization: Factorization, members: Integers, compute: Compute) -> None:
        super().__init__(factorization.dynamics, members, compute)
        self._free = np.delete(np.arange(factorization.size), members)
        self._factors = factorize(self.dynamics.transition, self.dynamics.delta, self._free, compute)

    def state(self, doses: Floats) -> Floats:
        return self.response(doses, self.dynamics.forcing)

    def response(self, values: Floats, forcing: Floats | None = None) -> Floats:
        y = np.zeros((len(values), self.dynamics.size))
        y[:, self.members] = values
        forcing = np.zeros(y.shape) if forcing is None else forcing
        solve_among(self.dynamics, y, forcing, self._free, self.compute, self._factors)
        return y
