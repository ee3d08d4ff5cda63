"""One greedy pick: the agent whose pinning, beside those pinned already, gives the best total.

The search is best-first, and each candidate's hope is an upper bound on its score that gets tighter in three
stages. A linear bound covers everyone with one solve. A row of the low-rank update gives the total to within
its rounding. Last comes the exact solve for the whole group, which as a rule only the winner needs.
"""

from copy import copy
from functools import partial
from typing import NamedTuple

import numpy as np

from socialcausal._base.memory import fits
from socialcausal._base.threads import run_tasks, spans
from socialcausal._base.types import Flags, Floats, Integers
from socialcausal._core.effects import group_totals, rank_one
from socialcausal._core.linalg import dense_inverse
from socialcausal._effects.dynamics import Idle
from socialcausal._effects.factorized import Factorization
from socialcausal._effects.groups import Outcome, Updated
from socialcausal._effects.rows import Pinning, block_rows
from socialcausal._ranking.approximate.logs import log_sum

KEPT_BYTES = 512 << 20
FIRST_BATCH = 32
ROUNDING = 4e-15
SLACK = 1e-9  # keeps a bound above its own rounding
TIE = 1e-10  # in the log of a total
TRUSTED = 1e-6  # a smaller bound on a row's error is let go, or all of a ring's ties would be solved anew
FAINT = -500  # the log of a total whose terms may underflow
STEEPEST = 0.25  # the largest slope of a belief against its log-ratios


class Standing(NamedTuple):
    """A pinned group, and the log of its total. `shares` are the effects over that total, 0 on members."""

    solver: Updated
    doses: Floats
    outcome: Outcome
    shares: Floats
    log_total: float


class Search:
    """Raises Σ |effect| over the agents who are not pinned, or, `defending`, lowers Σ max(effect, 0)."""

    def __init__(self, exact: Factorization, dose: Floats, defending: bool, threads: int | None) -> None:
        self.exact, self.dose, self.defending, self.threads = exact, dose, defending, threads
        dynamics, size = exact.dynamics, len(exact.a)
        self.sign, self.heard = -1 if defending else 1, dynamics.attention > 0
        self.scale = np.ones(size) if dynamics.shared else 1 / (1 - dynamics.delta)
        # What a self-loop alone makes of N's diagonal, whoever is pinned.
        self.least_diagonal = 1 / (1 + ROUNDING - (1 - dynamics.delta) * dynamics.listening.diagonal())
        self.least_diagonal[exact.ground] = 0
        # Columns of N are kept from one pick to the next, while there is room.
        room = min(KEPT_BYTES // (8 * size), int(self.heard.sum()))
        self.kept = np.empty((room if fits(2 * 8 * size * room) else 0, size))
        self.slots, self.used = np.full(size, -1), 0

    def standing(self, members: Integers, doses: Floats) -> Standing:
        solver, idle = Updated(self.exact, members, self.threads), self.exact.idle
        if not len(members):
            outcome = Outcome(self.exact.y, np.asarray(idle.ratios), None)
            return Standing(solver, doses, outcome, np.zeros(len(self.heard)), -np.inf)
        outcome = solver.outcome(doses)
        signed = idle.effects(outcome.ratios, outcome.change, rank_one.SIGNED_LOG)
        signed[members] = -np.inf
        logs, is_gain = -np.abs(signed), signed > 0
        log_total = float(log_sum(logs[~is_gain] if self.defending else logs))
        # A gain may be far larger than the harm that is left.
        shares = np.exp(np.minimum(logs - max(log_total, -1e300), 700))
        return Standing(solver, doses, outcome, np.where(is_gain, -shares, shares), log_total)

    def best(self, now: Standing, allowed: Flags) -> Standing:
        """`now` with the best of the `allowed` agents pinned too."""
        waiting = np.flatnonzero(allowed)
        pinning = Pinning(self._updated(now), self.dose)
        hopes = self._linear_hopes(now, pinning.exact)[waiting]
        estimated, batch = ~self.heard[waiting], FIRST_BATCH
        best, bar = None, -np.inf
        while best is None or (len(waiting) and hopes.max() > bar):
            top = hopes.argmax()
            if estimated[top]:
                members, doses = np.append(now.solver.members, waiting[top]), np.c_[now.doses, self.dose]
                trial = self.standing(members, doses)
                if (score := self.sign * trial.log_total) > bar or best is None:
                    best, bar = trial, score + TIE + ROUNDING * min(abs(score), 1e300)
                waiting, hopes = np.delete(waiting, top), np.delete(hopes, top)
                estimated = np.delete(estimated, top)
            else:
                rivals = np.flatnonzero(~estimated & (hopes >= hopes.max(where=estimated, initial=bar)))
                rivals = rivals[np.argsort(-hopes[rivals], kind="stable")[:batch]]
                hopes[rivals] = np.minimum(hopes[rivals], self._row_hopes(now, pinning, waiting[rivals]))
                estimated[rivals], batch = True, 8 * batch
        return best

    def _updated(self, now: Standing) -> Factorization:
        """The factorization's vectors for the network with the group pinned. `_rows` corrects N itself."""
        exact, solver = self.exact, now.solver
        if not len(solver.members):
            return exact
        updated, gaps = copy(exact), now.doses[:, solver.plain] - exact.h[:, solver.others]
        updated.a = np.maximum(exact.a - exact.a[solver.others] @ solver.inverse @ solver.columns, 0)
        updated.h = exact.h + gaps @ solver.inverse @ solver.columns
        if solver.plain.all():
            updated.b = np.maximum(exact.b - self._through(solver, solver.first_heard)[0], 0)
            updated.epsilon = solver.epsilon
            updated.total_drive = exact.total_drive + gaps @ solver.first_heard
        else:
            updated.h += now.doses[:, ~solver.plain] * updated.a
            updated.a = updated.b = np.zeros(len(exact.a))
            updated.epsilon, updated.total_drive = 1.0, np.zeros(len(gaps))
        updated.y = now.outcome.y
        updated.idle = Idle(now.outcome.ratios if exact.dynamics.forgets else None)
        return updated

    def _through(self, solver: Updated, weights: Floats, *more: Floats) -> Floats:
        """Nᵀ times `weights` on the group, and times each vector in `more`."""
        right = np.array([np.zeros(len(self.heard)), *more])
        right[0, solver.others] = weights
        return self.exact.factors.solve(right, transposed=True, threads=self.threads)

    def _linear_hopes(self, now: Standing, updated: Factorization) -> Floats:
        """No belief moves by more than STEEPEST · scale · F · gap, and the sum over F takes one solve."""
        gains = np.where(self.heard, np.inf, 0.0)
        if updated.epsilon:
            solver, gaps = now.solver, self.dose[:, None] - now.outcome.y
            slopes = STEEPEST * self.scale
            if self.defending:
                slopes[now.shares <= 0] = 0
            slopes[solver.members] = 0
            blocked, direct = self._through(solver, solver.inverse @ (solver.columns @ slopes), slopes)
            visits = updated.epsilon * (direct - blocked + SLACK * direct) + (updated.a @ slopes) * updated.b
            returns = updated.epsilon * self.least_diagonal + updated.a * updated.b  # no more than ε·G_mm
            reach = np.maximum(visits / np.maximum(returns, 1e-300) * (1 + SLACK) - slopes, 0)
            gains = self.heard * reach * np.maximum(gaps if self.defending else np.abs(gaps), 0).max(axis=0)
        own = np.maximum(now.shares, 0) if self.defending else np.abs(now.shares)
        with np.errstate(divide="ignore"):
            rest = now.log_total + np.log(np.maximum(1 - own + self.sign * ROUNDING, 0))
            return self._hopes(rest, np.log(gains))

    def _hopes(self, logs: Floats, margins: Floats) -> Floats:
        """The best scores that totals could have, given their logs and the logs of their margins."""
        if not self.defending:
            return np.logaddexp(logs, margins)
        with np.errstate(divide="ignore"):
            return -(logs + np.log1p(-np.exp(np.minimum(margins - np.maximum(logs, -1e300), 0))))

    def _row_hopes(self, now: Standing, pinning: Pinning, agents: Integers) -> Floats:
        """Each agent's score from its row of the update, plus what rounding could have cost it."""
        is_new = self.slots[agents] < 0
        fresh = agents[is_new][: len(self.kept) - self.used]
        self.slots[fresh], self.used = self.used + np.arange(len(fresh)), self.used + len(fresh)
        in_logs = now.log_total < FAINT and not (pinning.moderate and now.log_total == -np.inf)
        work = partial(self._rows, now, pinning, agents, is_new, in_logs)
        tasks = spans(len(agents), min(block_rows(pinning.size), max(16, len(agents) // 4)))
        logs, plain, diagonal = np.concatenate(run_tasks(work, tasks, self.threads), axis=1)

        # The rounding error in the log-ratios, from the sizes of the terms that make them.
        exact, updated = self.exact, pinning.exact
        a, b = updated.a[agents], updated.b[agents]
        sizes = np.abs(exact.h).max() + np.abs(updated.h).max() + np.abs(self.dose).max()
        drive = np.abs(exact.total_drive).max() + np.abs(updated.total_drive).max()
        with np.errstate(all="ignore"):
            ground = (b * sizes + drive * diagonal) / (updated.epsilon * diagonal + a * b) * updated.a.any()
            error = ROUNDING * self.scale.max() * (sizes + ground) * (1 + plain / np.maximum(diagonal, 1))
            error[error < TRUSTED] = TIE / 100
            hopes = self._hopes(logs, np.logaddexp(logs, now.log_total) + error + np.log(-np.expm1(-error)))
        return np.where(np.isnan(hopes) | (diagonal < self.least_diagonal[agents] / 2), np.inf, hopes)

    def _rows(
        self,
        now: Standing,
        pinning: Pinning,
        agents: Integers,
        is_new: Flags,
        in_logs: bool,
        span: tuple[int, int],
    ) -> Floats:
        """For some of the agents, the log of the total, and N's diagonal before and after the update."""
        block, is_new, group = agents[slice(*span)], is_new[slice(*span)], now.solver
        solver, update = workspace = pinning._workspace()
        slots, order = self.slots[block], np.arange(len(block))
        rows = np.empty((len(block), pinning.size))
        solver.columns(block[is_new], rows, order[is_new])
        group_totals.exchange(rows, self.kept, slots, is_new.view(np.uint8))
        found = np.empty((3, len(block)))
        found[1] = rows[order, block]
        if len(group.others):
            dense_inverse.multiply_add(rows[:, group.others] @ -group.inverse, group.columns, 1, rows)
        found[2] = rows[order, block]
        form = rank_one.SIGNED_LOG if in_logs else rank_one.VALUE
        update.apply(block, found[2], block, rows, order, form, pinning.moderate)
        pinning._spare.append(workspace)
        # Under ASL a row holds what the pick adds to the group's effects, and under NBSL the whole effect.
        unit = now.log_total if self.exact.dynamics.forgets else -np.inf
        group_totals.row_totals(
            rows, block, group.members, now.shares, unit, in_logs, self.defending, found[0]
        )
        return found
