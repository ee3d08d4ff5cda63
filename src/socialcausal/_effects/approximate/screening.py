"""Greedy search without a factorization. Every candidate is screened, and only the leaders are solved for.

A candidate's gain is estimated in two parts. That which is linear in F takes one adjoint solve for everyone.
The rest comes from the few agents whom it moves far, which a push finds. The leaders then get their columns
of the inverse, which give their true gains, and which a rank-one update keeps current after each pick.
"""

from abc import ABC, abstractmethod
from functools import partial
from typing import NamedTuple

import numpy as np

from socialcausal._base.compute import Compute
from socialcausal._base.types import Flags, Floats, Integers
from socialcausal._effects.approximate.near import NearSearch
from socialcausal._effects.approximate.pairs import has_short_walks
from socialcausal._effects.dynamics import MILD_STATE
from socialcausal._effects.greedy import TIE, Picks
from socialcausal._effects.groups import PinnedState
from socialcausal._effects.iterated import IterativeSolver
from socialcausal._effects.link import LOG, VALUE
from socialcausal._linalg.bicgstab import TOLERANCE, BiCGSTAB
from socialcausal._linalg.block_iteration import FLOAT_LANES
from socialcausal._linalg.logspace import log_sum
from socialcausal._linalg.selection import top

SHALLOW_MASS, DEEP_MASS = 16, 512  # of the push from everyone, and of those from the leaders at each pick
DEEP_PUSHES, DEEP_ROUNDS = 128, 8  # at once, and how often at each pick while new leaders appear
TRIALS, MAX_BATCHES = 4, 2  # true gains at once, and solves for new columns at each pick
MIN_BIAS = 0.7  # a larger miss is one agent's own, as a hub's is
FREE_BATCHES, PICKS_PER_BATCH, CLEAR_LEAD = 1, 6, 0.05  # past this budget, a rival must promise that lead
REGRET = 0.004  # a rival that promises no more than this share over the best gain so far is not tried
ALL_TRIED = FLOAT_LANES  # so few candidates need no screening
KEPT_COLUMNS = 4 * FLOAT_LANES
COLUMN_TOLERANCE, ADJOINT_TOLERANCE = 3e-4, 1e-3
PREFIX_TOLERANCE = 1e-10  # of the solves for the totals before the last
SCREEN_AGE = 4  # picks after which the adjoint is solved anew, even if no rival calls for it
NEGLIGIBLE_SHARE = 1e-3  # over K: all the agents with a smaller F add up to less than this
NOISE = 1e-7  # of the first harm: a smaller gain may be the solves' own error
SCREEN_DELTA = 0.01  # cuts short the walks that rank a shortlist, where the model's own hardly end


class IterativeGreedy(ABC):
    """Raises Σ |effect| over the agents who are not pinned, or lowers Σ max(harm_sign·effect, 0)."""

    def __init__(self, solver: IterativeSolver, dose: Floats, harm_sign: int, compute: Compute) -> None:
        self.solver, self.dose, self.harm_sign, self.compute = solver, dose, harm_sign, compute
        self.dynamics, self.unpinned = solver.dynamics, solver.equilibrium(compute)

    @abstractmethod
    def start(self, members: Integers, doses: Floats) -> float:
        """Pin the first group. Returns the log of its total."""

    @abstractmethod
    def add_best(self, allowed: Flags) -> tuple[int, float]:
        """Pin one more agent. Returns it, and the log of the new total."""

    def run(self, members: Integers, doses: Floats, allowed: Flags, n: int) -> Picks:
        """As `LazyGreedy.run`. Each total is from a true solve."""
        allowed, logs = allowed.copy(), [self.start(members, doses)]
        with self.compute.bar(n, "choosing") as bar:
            while len(logs) <= n and not (self.harm_sign and logs[-1] <= logs[0] + np.log(NOISE)):
                pick, log_total = self.add_best(allowed)
                if self.harm_sign and log_total >= logs[-1] - max(TIE, NOISE * np.exp(logs[0] - logs[-1])):
                    break
                members, doses, allowed[pick] = np.append(members, pick), np.c_[doses, self.dose], False
                logs.append(log_total)
                bar.advance()
        settled, logs[-1] = self.solve(members, doses)
        return Picks(members, doses, settled, np.array(logs))

    def solve(self, members: Integers, doses: Floats) -> tuple[PinnedState, float]:
        """The state as `intervene` finds it, with the digits of tiny effects, and the log of its total."""
        settled = self.solver.pin(members, self.compute).settle(doses, self.unpinned)
        if not len(members):
            return settled, -np.inf
        effect = partial(self.unpinned.baseline.effects, settled.observed, settled.change)
        counted = ~np.signbit(self.harm_sign * effect(VALUE)) | (not self.harm_sign)
        counted[members] = False
        return settled, float(log_sum(effect(LOG)[counted]))


class _KeptColumn(NamedTuple):
    values: Floats
    picks: int  # that it has been updated for


class ScreenedGreedy(IterativeGreedy):
    """For walks that end soon, and effects that do not underflow."""

    moved: Floats  # the change in y
    own: Floats  # V[m, m]
    visits: Floats | None  # the last adjoint solve
    screened: int  # the picks before it

    def start(self, members: Integers, doses: Floats) -> float:
        size, delta = self.dynamics.size, self.dynamics.delta.copy()
        delta[members] = 1
        self.krylov = BiCGSTAB(self.dynamics.transition, delta) if len(members) else self.solver.krylov
        self.members, self.doses, self.first = members, doses, len(members)
        self.scale, self.moved = self.dynamics.readout[0], np.zeros(self.dynamics.forcing.shape)
        self.own, self.visits = np.ones(size), None
        self.near_gain, self.near_linear = np.zeros((2, size))
        self.search = NearSearch(self.krylov, self.own.copy(), np.zeros(size), True, DEEP_MASS)
        self.columns: dict[int, _KeptColumn] = {}
        self.reaches: list[Floats] = []  # each pick's F, with those before it pinned
        self.deep, self.shallow_bias = np.zeros(size, bool), 1.0
        self.batches = 0
        self.ratios: dict[int, float] = {}  # of true gains to their estimates
        log_total = self._settle()
        self.first_worth = self.worth.sum()
        return log_total

    def _settle(self, tolerance: float = PREFIX_TOLERANCE) -> float:
        """Solve for the change that the members make, starting from `moved`."""
        y, before = self.unpinned
        if len(self.members):
            self.moved = self.krylov.solve(
                np.zeros(y.T.shape), self.compute, pinned=self.members, guess=self.moved.T,
                values=(self.doses - y[:, self.members]).T, tolerance=tolerance,
            ).T.copy()  # fmt: skip
        change = self.moved * self.scale  # away from the members, the change obeys Δ = γPΔ
        change[:, self.members] = 0
        self.baseline, self.gaps = before.at(before.states + change), self.dose[:, None] - y - self.moved
        self.effect, self.free = before.effects(self.baseline.states, change), np.ones(len(self.scale))
        self.free[self.members] = 0
        self.worth = self._worth(self.effect)
        with np.errstate(divide="ignore"):
            return float(np.log(abs(self.worth.sum())))

    def solve(self, members: Integers, doses: Floats) -> tuple[PinnedState, float]:
        sizes = np.abs(self.moved).max(axis=0)
        floor = TOLERANCE * sizes.max()
        if 2 * np.count_nonzero(sizes > floor) >= np.count_nonzero(sizes):
            return super().solve(members, doses)
        # Effects die out within a part of this network, as on a map. Following them further would cost more
        # than the whole search.
        self.members, self.doses = members, doses
        log_total = self._settle(TOLERANCE)
        self.moved[:, np.abs(self.moved).max(axis=0) < floor] = 0
        (y, before), change = self.unpinned, self.moved * self.scale
        change[:, members] = doses - before.states[:, members]
        return PinnedState(y + self.moved, before.states + change, change), log_total

    def _worth(self, effect: Floats) -> Floats:
        """Each agent's term in the sum that is to be raised."""
        return np.minimum(-self.harm_sign * effect, 0) if self.harm_sign else np.abs(effect)

    def _gains(self, targets: Integers, changes: Floats) -> Floats:
        baseline = self.baseline.of(targets)
        effect = self.effect[targets] + baseline.effects(baseline.states + changes, changes)
        return self._worth(effect) - self.worth[targets]

    def add_best(self, allowed: Flags) -> tuple[int, float]:
        pick = self._best(np.flatnonzero(allowed))
        column = self.columns.pop(pick).values
        self.reaches.append(column / column[pick])
        self.moved += np.outer(self.gaps[:, pick], self.reaches[-1])
        self.members, self.doses = np.append(self.members, pick), np.c_[self.doses, self.dose]
        self.search.block(pick)
        return pick, self._settle()

    def _best(self, waiting: Integers) -> int:
        if len(waiting) <= ALL_TRIED:
            self._solve_columns([m for m in waiting.tolist() if m not in self.columns])
            return int(waiting[np.argmax(self.compute.map(self._true_gain, waiting.tolist()))])
        if self.visits is None or len(self.reaches) - self.screened >= SCREEN_AGE:
            self._solve_adjoint(waiting)
        self._push_around_last_pick()
        estimates, gains, batches = self._estimates(waiting), dict[int, float](), 0
        while True:
            hopes, best = self._hopes(estimates, waiting, gains), max(gains.values(), default=-np.inf)
            mean_gain = (self.worth.sum() - self.first_worth) / max(len(self.reaches), 1)
            rivals = [m for m in hopes if not gains or hopes[m] > best + REGRET * max(best, mean_gain)]
            trials = [m for m in rivals if m in self.columns][:TRIALS]
            if gains and self.batches > FREE_BATCHES + len(self.reaches) / PICKS_PER_BATCH:
                # So many solves mean that agents are tied within the estimates' noise.
                rivals = [m for m in rivals if hopes[m] > best + CLEAR_LEAD * max(best, mean_gain)]
            if trials:
                gains |= dict(zip(trials, self.compute.map(self._true_gain, trials), strict=True))
            elif rivals and self.screened < len(self.reaches):
                self._solve_adjoint(waiting)
                estimates = self._estimates(waiting)
            elif rivals and batches < MAX_BATCHES:
                new, batches = [m for m in hopes if m not in self.columns][:FLOAT_LANES], batches + 1
                by_worth = sorted(self.columns, key=lambda m: -gains.get(m, hopes.get(m, 0)))
                self.columns = {m: self.columns[m] for m in by_worth[: KEPT_COLUMNS - len(new)]}
                self._solve_columns(new)
                self.batches += 1
            else:
                return max(gains, key=gains.__getitem__)

    def _hopes(self, estimates: Floats, waiting: Integers, gains: dict[int, float]) -> dict[int, float]:
        """The gains to expect of the leaders who are yet to be tried, best first.

        Estimates share a bias, which trials show. Whoever was tried on a fresh estimate has its own ratio.
        """
        ratios = {m: gain / estimates[m] for m, gain in gains.items() if min(gain, estimates[m]) > 0}
        if self.screened == len(self.reaches):
            self.ratios |= ratios
        bias = max(float(np.median([*ratios.values()])), MIN_BIAS) if ratios else 1.0
        leaders = _leaders(estimates, waiting, len(self.ratios) + len(gains) + KEPT_COLUMNS)
        hopes = {m: estimates[m] * self.ratios.get(m, bias) for m in {*leaders, *self.columns} - gains.keys()}
        return dict(sorted(hopes.items(), key=lambda item: (-item[1], item[0])))

    def _solve_adjoint(self, waiting: Integers) -> None:
        """What a unit at each agent is worth to all who hear it, for a rise and for a fall."""
        slopes = np.exp(self.baseline.log_slopes()) * self.scale * self.free
        pulls = slopes.mean(1) @ self.gaps
        # The worth has a kink, so its slope is taken over a move as large as a typical far agent's.
        step = max(np.abs(pulls).mean() / np.sqrt(DEEP_MASS * len(pulls)), 1e-300)
        weights = [slopes * ((self._worth(self.effect - x) - self.worth) / x) for x in (step, -step)]
        self.weights, self.falling = np.stack(weights), (pulls < 0).astype(np.intp)
        used = np.flatnonzero(np.bincount(self.falling[waiting], minlength=2))
        right, visits = np.concatenate(self.weights[used]).T, np.zeros(self.weights.shape)
        guess = None if self.visits is None else np.concatenate(self.visits[used]).T
        solved = self.krylov.solve(
            right, self.compute, pinned=self.members, transpose=True, tolerance=ADJOINT_TOLERANCE, guess=guess
        )
        visits[used] = solved.T.reshape(len(used), len(slopes), -1)
        if self.visits is None:
            tasks = self.search.tasks(SHALLOW_MASS, None if 2 * len(waiting) > len(pulls) else waiting)
            self.compute.map(partial(self._push, SHALLOW_MASS), tasks)
        self.visits, self.screened = visits, len(self.reaches)
        self.arrivals, self.own_term = (np.where(self.falling, x[1], x[0]) for x in (visits, self.weights))

    def _push_around_last_pick(self) -> None:
        """Its audience is now easier or harder to move, so the estimates near it may be too low."""
        if self.reaches and not self.harm_sign:
            audience = np.array(_leaders(self.reaches[-1], np.flatnonzero(self.reaches[-1]), FLOAT_LANES))
            self._push(
                DEEP_MASS, np.unique(np.r_[audience, self.krylov.links[audience].indices[:DEEP_PUSHES]])
            )

    def _estimates(self, waiting: Integers) -> Floats:
        """Each agent's gain, with deep pushes from the leaders."""
        harm, estimates = -self.worth.sum(), np.empty(len(self.own))

        def update(agents: Integers | slice) -> None:
            linear = self.arrivals[:, agents] * (self.krylov.pivots[agents] / self.own[agents])
            far = ((linear - self.own_term[:, agents]) * self.gaps[:, agents]).sum(0) - self.near_linear[
                agents
            ]
            near = self.near_gain[agents] - self.worth[agents]
            if self.harm_sign:  # no more can be undone than is left
                left = np.maximum(harm - near, 1e-300)
                far = -left * np.expm1(-far.clip(0, 50 * left) / left)
            estimates[agents] = near + far

        update(slice(None))
        fresh, discount = np.zeros(len(estimates), bool), partial(np.where, self.deep, 1.0)
        for _ in range(DEEP_ROUNDS):
            leaders = np.array(_leaders(estimates * discount(self.shallow_bias), waiting, 4 * DEEP_PUSHES))
            if fresh[leaders[:FLOAT_LANES]].all():
                break
            stale = leaders[~fresh[leaders]][:DEEP_PUSHES]
            shallow = stale[~self.deep[stale] & (estimates[stale] > 0)]
            before = estimates[shallow]
            self.compute.map(partial(self._push, DEEP_MASS), np.array_split(stale, min(2, len(stale))))
            fresh[stale] = self.deep[stale] = True
            update(stale)
            # A shallow push misses some returns. Where many agents are nearly tied, all would seem to lead.
            if len(shallow) >= FLOAT_LANES:
                self.shallow_bias = float(np.median(estimates[shallow] / before).clip(MIN_BIAS, 1))
        estimates *= discount(self.shallow_bias)
        return estimates

    def _push(self, mass: float, sources: Integers) -> None:
        """Find what these agents' near targets add to the linear estimate."""
        sources = sources[self.free[sources] > 0]
        if not len(sources):
            return
        places, targets, shares, self.own[sources] = self.search.around(sources, mass)
        theirs = sources[places]
        changes = self.gaps.take(theirs, 1) * (shares * self.free[targets])
        linear = (self.weights[self.falling[theirs], :, targets].T * changes).sum(0)
        gains = self._gains(targets, changes * self.scale[targets])
        self.near_gain[sources], self.near_linear[sources] = (
            np.bincount(places, x, len(sources)) for x in (gains, linear)
        )

    def _solve_columns(self, agents: list[int]) -> None:
        if not agents:
            return
        solved = self.krylov.columns(np.array(agents), self.compute, COLUMN_TOLERANCE, 100 / len(self.own)).T
        self.columns |= {m: _KeptColumn(x.copy(), 0) for m, x in zip(agents, solved, strict=True)}

    def _true_gain(self, agent: int) -> float:
        column, done = self.columns[agent]
        for pick, reach in zip(self.members[self.first + done :], self.reaches[done:], strict=True):
            if column[pick]:
                column -= column[pick] * reach
        self.columns[agent] = _KeptColumn(column, len(self.reaches))
        own = float(column[agent])
        targets = np.flatnonzero(column > own * NEGLIGIBLE_SHARE / len(column))
        shares = column[targets] * (self.free[targets] * self.scale[targets] * (targets != agent) / own)
        return float(self._gains(targets, np.outer(self.gaps[:, agent], shares)).sum() - self.worth[agent])


class ShortlistGreedy(IterativeGreedy):
    """For any model, as under NBSL. Each pick is the best by true solves of a few who are heard most."""

    def start(self, members: Integers, doses: Floats) -> float:
        self.members, self.doses = members, doses
        self.krylov = BiCGSTAB(self.dynamics.transition, np.maximum(self.dynamics.delta, SCREEN_DELTA))
        self.settled, log_total = self.solve(members, doses)
        return log_total

    def add_best(self, allowed: Flags) -> tuple[int, float]:
        waiting, doses = np.flatnonzero(allowed), np.c_[self.doses, self.dose]
        trials = waiting.tolist() if len(waiting) <= ALL_TRIED else self._shortlist(waiting)
        sign, best = -1 if self.harm_sign else 1, None
        for agent in trials:
            settled, log_total = self.solve(np.append(self.members, agent), doses)
            if best is None or sign * log_total > sign * best[1]:
                best, self.settled = (agent, log_total), settled
        assert best is not None
        self.members, self.doses = np.append(self.members, best[0]), doses
        return best

    def _shortlist(self, waiting: Integers) -> list[int]:
        """Those with the widest audience, and those with the most devoted one, among the agents who count."""
        weights = np.ones(self.dynamics.size)
        if self.harm_sign:
            effect = partial(self.unpinned.baseline.effects, self.settled.observed, self.settled.change)
            logs = np.where(np.signbit(self.harm_sign * effect(VALUE)), -np.inf, effect(LOG))
            logs[self.members] = -np.inf
            weights = np.exp(logs - logs.max())
        weights[self.members] = 0
        krylov, y = self.krylov, self.settled.y
        wide = krylov.pivots * krylov.solve(
            weights, self.compute, pinned=self.members, transpose=True, tolerance=ADJOINT_TOLERANCE
        )
        devoted = (
            krylov.transposed_links.power(4) @ (weights / krylov.pivots**4) + bool(self.harm_sign) * weights
        )
        gaps = np.abs(self.dose[:, None] - y).max(0) if self.dynamics.link.linear else 1
        lists = (_leaders(x * gaps, waiting, TRIALS) for x in (wide, devoted))
        return list(dict.fromkeys(agent for leaders in lists for agent in leaders))


def _leaders(values: Floats, among: Integers, count: int) -> list[int]:
    """Those with the largest values, in order."""
    return among[top(values[among], count)].tolist()


def iterative_greedy(
    solver: IterativeSolver, dose: Floats, harm_sign: int, compute: Compute
) -> IterativeGreedy:
    mild = (
        has_short_walks(solver, compute) and np.abs(solver.equilibrium(compute).state).max() < MILD_STATE / 4
    )
    return (ScreenedGreedy if mild else ShortlistGreedy)(solver, dose, harm_sign, compute)
