"""Lazy greedy search for the agent whose pinning, beside those pinned already, gives the best total.

Each candidate has an upper bound on its score, which gets tighter in three stages. A linear bound covers
everyone with one solve. A row of the low-rank update gives the total to within its rounding. Last comes the
exact solve for the whole group, which as a rule only the winner needs.
"""

from functools import partial
from typing import NamedTuple

import numpy as np

from socialcausal._base.compute import Compute
from socialcausal._base.memory import fits
from socialcausal._base.threads import slices
from socialcausal._base.types import Flags, Floats, Integers
from socialcausal._core.effects import group_totals
from socialcausal._effects.factorization import Factorization, RankOneTerms
from socialcausal._effects.groups import PinnedState, PinnedSystem, Refactorization, WoodburyUpdate
from socialcausal._effects.link import LOG, SIGNED_LOG, VALUE
from socialcausal._effects.rows import EffectRows, block_rows
from socialcausal._linalg.logspace import LOG_ZERO, log_sum

KEPT_COLUMN_BYTES = 512 << 20
FIRST_BATCH = 32  # rows at once: more waste work on losers, and fewer leave threads idle
UNIT_ERROR = 4e-15  # the relative rounding error of a short sum
SLACK = 1e-9  # keeps a bound above its own rounding
TIE = 1e-10  # in the log of a total
TRUSTED = 1e-6  # a smaller bound on a row's error is let go, or all of a ring's ties would be solved anew
LOG_UNDERFLOW = -500  # the log of a total whose terms may underflow


class Picks(NamedTuple):
    """The whole group at the end of a search, its state, and the log of the total after each pick."""

    members: Integers
    doses: Floats
    settled: PinnedState
    log_totals: Floats


class SearchState(NamedTuple):
    """A pinned group, and the log of its total. `shares` are the effects over that total, 0 on members."""

    pinned: PinnedSystem
    doses: Floats
    settled: PinnedState
    shares: Floats
    log_total: float


class LazyGreedy:
    """Raises Σ |effect| over the agents who are not pinned, or lowers Σ max(harm_sign·effect, 0)."""

    def __init__(self, factorization: Factorization, dose: Floats, harm_sign: int, compute: Compute) -> None:
        self.factorization, self.dose, self.harm_sign, self.compute = factorization, dose, harm_sign, compute
        self.defending = defending = harm_sign != 0
        self.dynamics = dynamics = factorization.dynamics
        self.sign, self.moves_others, size = -1 if defending else 1, dynamics.out_weights > 0, dynamics.size
        self.reference = factorization.reference
        self.loops = 1 / (1 + UNIT_ERROR - (1 - dynamics.delta) * dynamics.transition.diagonal())
        # Columns of N are kept from one pick to the next, while there is room.
        room = min(KEPT_COLUMN_BYTES // (8 * size), int(self.moves_others.sum()))
        self.kept = np.empty((room if fits(2 * 8 * size * room) else 0, size))
        self.slots, self.used = np.full(size, -1), 0

    def run(self, members: Integers, doses: Floats, allowed: Flags, n: int) -> Picks:
        """Add up to `n` of the `allowed` to a group."""
        now, allowed = self.evaluate(members, doses), allowed.copy()
        logs = [now.log_total]
        with self.compute.bar(n, "choosing") as bar:
            while len(logs) <= n and not (self.defending and now.log_total == -np.inf):
                better = self.best(now, allowed)
                if self.defending and better.log_total >= now.log_total - TIE:
                    break
                now = better
                allowed[now.pinned.members[-1]] = False
                logs.append(now.log_total)
                bar.advance()
        return Picks(now.pinned.members, now.doses, now.settled, np.array(logs))

    def evaluate(self, members: Integers, doses: Floats) -> SearchState:
        kind = Refactorization if len(members) and self.factorization.has_traps else WoodburyUpdate
        pinned = kind(self.factorization, members, self.compute)
        unpinned = self.factorization.equilibrium
        settled = pinned.settle(doses, unpinned)
        if not len(members):
            settled = settled._replace(y=self.factorization.terms.state)  # finite under NBSL too
            return SearchState(pinned, doses, settled, np.zeros(self.dynamics.size), -np.inf)
        effect = partial(unpinned.baseline.effects, settled.observed, settled.change)
        logs, is_gain = effect(LOG), np.signbit((self.harm_sign or 1) * effect(VALUE))
        logs[members] = -np.inf
        log_total = float(log_sum(logs[~is_gain] if self.defending else logs))
        # A gain may be far larger than the harm that is left.
        shares = np.exp(np.minimum(logs - max(log_total, LOG_ZERO), 700))
        return SearchState(pinned, doses, settled, np.where(is_gain, -shares, shares), log_total)

    def best(self, now: SearchState, allowed: Flags) -> SearchState:
        """`now` with the best of the `allowed` agents pinned too."""
        waiting, rows = np.flatnonzero(allowed), self.rows_beside(now)
        bounds = self.linear_bounds(now, rows.terms)[waiting]
        tight, batch = ~self.moves_others[waiting], FIRST_BATCH
        incumbent, to_beat = None, -np.inf
        while incumbent is None or (len(waiting) and bounds.max() > to_beat):
            top = bounds.argmax()
            if tight[top]:
                trial = self.evaluate(
                    np.append(now.pinned.members, waiting[top]), np.c_[now.doses, self.dose]
                )
                if (score := self.sign * trial.log_total) > to_beat or incumbent is None:
                    incumbent, to_beat = trial, score + TIE + UNIT_ERROR * min(abs(score), -LOG_ZERO)
                waiting, bounds = np.delete(waiting, top), np.delete(bounds, top)
                tight = np.delete(tight, top)
            else:
                rivals = np.flatnonzero(~tight & (bounds >= bounds.max(where=tight, initial=to_beat)))
                rivals = rivals[np.argsort(-bounds[rivals], kind="stable")[:batch]]
                bounds[rivals] = np.minimum(bounds[rivals], self.row_bounds(now, rows, waiting[rivals]))
                tight[rivals], batch = True, 8 * batch
        return incumbent

    def rows_beside(self, now: SearchState) -> EffectRows:
        """The effects of one more agent, in the network with the group pinned."""
        if not isinstance(now.pinned, WoodburyUpdate):  # the group is made part of a new factorization
            anew = Factorization(self.dynamics.holding(now.pinned.members, now.doses), self.compute)
            self.update = WoodburyUpdate(anew, now.pinned.members[:0], self.compute)
            self.reference, self.slots[:], self.used = anew.reference, -1, 0
            return EffectRows(anew, self.dose)
        self.update = now.pinned
        if not len(now.pinned.members):
            return EffectRows(self.factorization, self.dose)
        baseline = self.factorization.equilibrium.baseline
        baseline = baseline if baseline.certain else self.dynamics.link.at(now.settled.observed)
        return EffectRows(
            self.factorization, self.dose, pinned=(now.pinned.terms(now.doses, now.settled.y), baseline)
        )

    @property
    def min_diagonal(self) -> Floats:
        """What a self-loop alone makes of N's diagonal, whoever is pinned. The reference node has none."""
        return np.where(np.arange(len(self.loops)) == self.reference, 0, self.loops)

    def linear_bounds(self, now: SearchState, terms: RankOneTerms) -> Floats:
        """No outcome moves by more than max_slope · scale · F · gap, and the sum over F takes one solve."""
        gains = np.where(self.moves_others, np.inf, 0.0)
        if terms.leak:
            a, b, gaps = terms.hitting, terms.centrality, self.dose[:, None] - now.settled.y
            slopes = self.dynamics.link.max_slope * self.dynamics.readout[0]
            if self.defending:
                slopes[now.shares <= 0] = 0
            slopes[now.pinned.members] = 0
            blocked, direct = self.update.blocked_visits(slopes)
            visits = terms.leak * (direct - blocked + SLACK * direct) + (a @ slopes) * b
            returns = terms.leak * self.min_diagonal + a * b  # no more than ε·G_mm
            reach = np.maximum(visits / np.maximum(returns, 1e-300) * (1 + SLACK) - slopes, 0)
            gains = (
                self.moves_others
                * reach
                * np.maximum(self.harm_sign * gaps if self.defending else np.abs(gaps), 0).max(axis=0)
            )
        own = np.maximum(now.shares, 0) if self.defending else np.abs(now.shares)
        with np.errstate(divide="ignore"):
            rest = now.log_total + np.log(np.maximum(1 - own + self.sign * UNIT_ERROR, 0))
            return self._bounds(rest, np.log(gains))

    def _bounds(self, logs: Floats, margins: Floats) -> Floats:
        """The best scores that totals could have, given their logs and the logs of their margins."""
        if not self.defending:
            return np.logaddexp(logs, margins)
        with np.errstate(divide="ignore"):
            return -(logs + np.log1p(-np.exp(np.minimum(margins - np.maximum(logs, LOG_ZERO), 0))))

    def row_bounds(self, now: SearchState, rows: EffectRows, agents: Integers) -> Floats:
        """Each agent's score from its row of the update, plus what rounding could have cost it."""
        is_new = self.slots[agents] < 0
        fresh = agents[is_new][: len(self.kept) - self.used]
        self.slots[fresh], self.used = self.used + np.arange(len(fresh)), self.used + len(fresh)
        in_logs = now.log_total < LOG_UNDERFLOW and not (rows.moderate and now.log_total == -np.inf)
        in_logs = in_logs and not self.dynamics.link.linear
        work = partial(self._row_totals, now, rows, agents, is_new, in_logs)
        tasks = slices(len(agents), min(block_rows(rows.size), max(16, len(agents) // 4)))
        logs, plain, diagonal = np.concatenate(self.compute.map(work, tasks), axis=1)

        # The rounding error in the states, from the sizes of the terms that make them.
        old, new = rows.factorization.terms, rows.terms
        a, b, scale = new.hitting[agents], new.centrality[agents], self.dynamics.readout[0].max()
        sizes = np.abs(old.partial_state).max() + np.abs(new.partial_state).max() + np.abs(self.dose).max()
        forcing = np.abs(old.total_forcing).max() + np.abs(new.total_forcing).max()
        with np.errstate(all="ignore"):
            via_reference = (
                (b * sizes + forcing * diagonal) / (new.leak * diagonal + a * b) * new.hitting.any()
            )
            error = UNIT_ERROR * scale * (sizes + via_reference) * (1 + plain / np.maximum(diagonal, 1))
            error[error < TRUSTED] = TIE / 100
            bounds = self._bounds(logs, np.logaddexp(logs, now.log_total) + error + np.log(-np.expm1(-error)))
        return np.where(np.isnan(bounds) | (diagonal < self.min_diagonal[agents] / 2), np.inf, bounds)

    def _row_totals(
        self, now: SearchState, rows: EffectRows, agents: Integers, is_new: Flags, in_logs: bool, part: slice
    ) -> Floats:
        """For some of the agents, the log of the total, and N's diagonal before and after the update."""
        block, is_new, order = agents[part], is_new[part], np.arange(part.stop - part.start)
        out, found = np.empty((len(block), rows.size)), np.empty((3, len(block)))
        with rows.workspace() as (solver, update):
            solver.columns(block[is_new], out, order[is_new])
            group_totals.exchange(out, self.kept, self.slots[block], is_new.view(np.uint8))
            found[1] = out[order, block]
            self.update.update_columns(out)
            found[2] = out[order, block]
            update.apply(block, found[2], block, out, order, SIGNED_LOG if in_logs else VALUE, rows.moderate)
        if self.harm_sign < 0:
            np.negative(out, out=out)
        # Under ASL a row holds what the pick adds to the group's effects, and under NBSL the whole effect.
        unit = now.log_total if self.dynamics.forgets else -np.inf
        group_totals.row_totals(
            out, block, now.pinned.members, now.shares, unit, in_logs, self.defending, found[0]
        )
        return found
