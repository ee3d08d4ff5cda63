"""The steady state with a group pinned: by a low-rank update, by factorizing again, or by iteration.

Arrays of log-ratios have a row for each wrong hypothesis, and a column for each agent or member.
"""

from abc import ABC, abstractmethod
from contextlib import AbstractContextManager, nullcontext, suppress
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from socialcausal._base.memory import require_memory
from socialcausal._base.threads import serial_blas, spans
from socialcausal._base.types import Floats, Integers
from socialcausal._core.linalg import triangular_solve
from socialcausal._effects.factorized import LARGE_CORE, QUICK_CORE, Factorization
from socialcausal._effects.iterated import MILD_DELTA, MILD_RATIO, Iteration
from socialcausal._effects.repair import solve_again
from socialcausal._effects.system import Engine
from socialcausal._linalg.bicgstab import Solver
from socialcausal._linalg.gth import factorize
from socialcausal.errors import TooLargeError

CANCELLATION = 2e5  # terms this many times their sum leave it about ten digits
# Past this many members, or entries in their columns, an update is no longer the quickest way.
LARGE_GROUP, MOST_ENTRIES = 400, 1 << 26
COLUMNS_AT_ONCE = 64  # between two chances for Ctrl-C
FEW_ENTRIES = 4096  # BLAS starts no threads for so few


class Outcome(NamedTuple):
    """ỹ, then λ̃ and Δ of the belief that effects are read off. Δ is None under NBSL."""

    y: Floats
    ratios: Floats
    change: Floats | None


class Pinned(ABC):
    """Solves y = γPy + drive for everyone but the `members`."""

    def __init__(self, method: Factorization | Iteration, members: Integers, threads: int | None) -> None:
        self.dynamics, self.idle, self.idle_y = method.dynamics, method.idle, method.y
        self.members, self.threads, self.is_exact = members, threads, isinstance(method, Factorization)

    @abstractmethod
    def state(self, doses: Floats) -> Floats:
        """ỹ under the model's own drive, with an error that is small beside the larger of it and 1."""

    @abstractmethod
    def response(self, values: Floats, drive: Floats | None = None) -> Floats:
        """y with the members at `values`. Tiny entries keep their digits, and where no path leads it is 0."""

    def outcome(self, doses: Floats) -> Outcome:
        moved = self._moved(doses)
        y = self._state_after(doses, moved)
        ratios = self.dynamics.observed(y)
        ratios[:, self.members] = doses
        if moved is None or self.idle.ratios is None:
            return Outcome(y, ratios, None)
        change = self.dynamics.observed(moved)
        change[:, self.members] = doses - self.idle.ratios[:, self.members]
        return Outcome(y, ratios, change)

    def _moved(self, doses: Floats) -> Floats | None:
        if self.idle_y is None or not self.dynamics.forgets:
            return None
        return self.response(doses - self.idle_y[:, self.members])

    def _state_after(self, doses: Floats, moved: Floats | None) -> Floats:
        if moved is None or self.idle_y is None or np.abs(self.idle_y).max() > MILD_RATIO:
            return self.state(doses)
        return self.idle_y + moved


class Updated(Pinned):
    """The rank-|S| update of the factorization, in its notation. S is the members other than the ground.

    With t = y_g, y = h + N[:, S]·u + a·t, where N[S, S]·u = c − h_S − a_S·t and ε·t = D + b_S·u.
    """

    def __init__(self, exact: Factorization, members: Integers, threads: int | None) -> None:
        super().__init__(exact, members, threads)
        self.exact, self.plain = exact, members != exact.ground
        self.others = others = members[self.plain]
        require_memory(8 * len(others) * len(exact.a), f"a group of {len(members):,}", "pin fewer agents")
        self.columns = np.empty((len(others), len(exact.a)))
        solver = triangular_solve.Solver(exact.factors, exact.ground)
        for start, stop in spans(len(others), COLUMNS_AT_ONCE):
            solver.columns(others[start:stop], self.columns, np.arange(start, stop))
        with self._blas():
            self.inverse = np.linalg.inv(self.columns[:, others])  # of N[S, S], transposed
        self.first_heard = self.inverse @ exact.b[others]
        self.epsilon = exact.epsilon + self.first_heard @ exact.a[others]

    def _blas(self) -> AbstractContextManager[None]:
        return serial_blas() if self.columns.size > FEW_ENTRIES else nullcontext()

    def state(self, doses: Floats) -> Floats:
        return self._solve(doses, self.dynamics.drive, self.exact.h, self.exact.total_drive, 1)

    def response(self, values: Floats, drive: Floats | None = None) -> Floats:
        if drive is None:
            none = np.zeros((len(values), len(self.exact.a)))
            return self._solve(values, none, none, none[:, 0], 0)
        h = self.exact.factors.solve(drive, threads=self.threads)
        return self._solve(values, drive, h, drive @ self.exact.b, 0)

    def _solve(self, values: Floats, drive: Floats, h: Floats, total: Floats, floor: float) -> Floats:
        a, b, spread = self.exact.a, self.exact.b[self.others], np.abs(self.inverse)
        gaps = values[:, self.plain] - h[:, self.others]
        gap_sizes = np.abs(values[:, self.plain]) + np.abs(h[:, self.others])
        with self._blas():
            if self.plain.all():
                t = ((total + gaps @ self.first_heard) / self.epsilon)[:, None]
            else:
                t = values[:, ~self.plain]
            u = (gaps - t * a[self.others]) @ self.inverse
            # The same sums with every term's magnitude bound the rounding error.
            u_size = (gap_sizes + np.abs(t) * a[self.others]) @ spread
            t_size = np.abs(t)
            if self.plain.all():
                t_size = ((np.abs(total) + u_size @ b) / self.epsilon)[:, None]
            both = np.concatenate([u, u_size]) @ self.columns
        y, size = h + both[: len(u)] + t * a, np.abs(h) + both[len(u) :] + t_size * a
        y[:, self.members] = values
        lost = (size > CANCELLATION * np.maximum(np.abs(y), floor)).any(axis=0)
        lost[self.members] = False
        if lost.any():
            solve_again(self.dynamics, y, drive, np.flatnonzero(lost))
        return y


class Refactored(Pinned):
    """A factorization among the agents who are left, for a group too large for an update."""

    def __init__(
        self,
        exact: Factorization,
        members: Integers,
        largest_core: float,
        threads: int | None,
        progress: bool | None,
    ) -> None:
        super().__init__(exact, members, threads)
        self.free = np.delete(np.arange(len(exact.a)), members)
        links, delta = self.dynamics.listening, self.dynamics.delta
        self.factors = factorize(
            links, delta, self.free, largest_core=largest_core, threads=threads, progress=progress
        )

    def state(self, doses: Floats) -> Floats:
        return self.response(doses, self.dynamics.drive)

    def response(self, values: Floats, drive: Floats | None = None) -> Floats:
        y = np.zeros((len(values), len(self.dynamics.delta)))
        y[:, self.members] = values
        drive = np.zeros(y.shape) if drive is None else drive
        solve_again(self.dynamics, y, drive, self.free, self.factors, self.threads)
        return y


class Iterated(Pinned):
    def __init__(self, iteration: Iteration, members: Integers, threads: int | None) -> None:
        super().__init__(iteration, members, threads)
        self.solver = iteration.solver

    def state(self, doses: Floats) -> Floats:
        y = self.solver.solve(
            self.dynamics.drive.T, pinned=self.members, values=doses.T, threads=self.threads
        )
        return y.T.copy()

    def response(self, values: Floats, drive: Floats | None = None) -> Floats:
        given = np.zeros((len(values), len(self.dynamics.delta))) if drive is None else drive.copy()
        if not len(self.members) and self.dynamics.delta.min() < MILD_DELTA:
            return np.asarray(Iteration(replace(self.dynamics, drive=given), self.threads).y)
        given[:, self.members] = values
        return signed_solve(self.solver, given, self.members, self.threads)


def signed_solve(solver: Solver, given: Floats, members: Integers, threads: int | None) -> Floats:
    """y by iteration. `given` holds the values of the `members`, and the drive of the rest."""
    # Only where all terms have one sign can the solver keep the digits of tiny entries.
    parts = np.maximum(np.r_[given, -given], 0)
    used = parts.any(axis=1)
    if used.any():
        right = parts[used].T
        held = {"pinned": members, "values": right[members]} if len(members) else {}
        parts[used] = solver.solve(right, **held, relative=True, threads=threads).T
    return parts[: len(given)] - parts[len(given) :]


def pinned(
    engine: Engine, members: Integers, method: str, threads: int | None, progress: bool | None
) -> Pinned:
    """`method` is "exact", "iterative", or "auto" for whichever is quicker."""
    solver: Factorization | Iteration
    if method == "auto":
        solver = engine.quickest(2 * len(engine.dynamics.drive), threads, progress)
    else:
        solver = engine.exact(np.inf, threads, progress) if method == "exact" else engine.iterative(threads)
    if isinstance(solver, Factorization):
        if len(members) <= min(LARGE_GROUP, MOST_ENTRIES / len(solver.a)):
            return Updated(solver, members, threads)
        if method == "exact":
            return Refactored(solver, members, np.inf, threads, progress)
        with suppress(TooLargeError):
            return Refactored(solver, members, QUICK_CORE, threads, progress)
    return Iterated(engine.iterative(threads), members, threads)


def factorized(engine: Engine, question: str, threads: int | None, progress: bool | None) -> Factorization:
    """The factorization, for a question that tries every agent."""
    if exact := engine.exact_within(LARGE_CORE, threads, progress):
        return exact
    raise TooLargeError(
        f"{question} tries every agent, which needs a factorization, and this network's dense core is too "
        "large for one; rank the agents, and try the leaders with intervene"
    )
