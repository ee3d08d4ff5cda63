"""Greedy search for the pinned suspects whose removal undoes most harm.

A ban rescales the row of every follower, so it is no low-rank update, and each true gain costs a solve. One
adjoint solve estimates all gains, and only those that could lead are solved. The harm is not submodular: a
ban gives more weight to the other suspects that a follower hears. So old gains bound nothing, and each round
estimates again.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy import sparse

from socialcausal._base.compute import Compute
from socialcausal._base.types import Floats, Integers
from socialcausal._effects.ban_harm import Harm, share_undone
from socialcausal._effects.consensus import OpinionSystem
from socialcausal._effects.dynamics import Dynamics
from socialcausal._effects.link import Baseline
from socialcausal._effects.rewiring import FAST_MIXING_DELTA
from socialcausal._effects.solver import Solver, Workload, choose_solver
from socialcausal._linalg.logspace import log_sum

# A solve costs its links and this many more. A round solves every candidate if that costs less than the
# first budget. Otherwise it stops at the second, or at the least number of solves.
SOLVE_OVERHEAD, EXHAUSTIVE_BUDGET, ROUND_BUDGET, LEAST_SOLVES = 20_000, 1_500_000, 30_000_000, 2
# Where solves are that scarce, an adjoint serves until the log of the harm has moved this far.
ADJOINT_LIFE = 0.1
# How far a true gain may pass its corrected estimate: for a suspect never solved, and for one solved before.
NEW_MARGIN, KNOWN_MARGIN = 1.05, 1.005
LEAST_DELTA = 1e-30  # stands for 0, and keeps a state of f / δ well inside the range of a double
TIE = 1e-10  # between logs of the harm
SCREEN_TOLERANCE = 1e-4  # of the adjoint solve: well inside those margins


class BanState(NamedTuple):
    """The network after some bans. The banned keep their places, and nobody hears them."""

    solver: Solver
    y: Floats
    observed: Floats
    logs: Floats  # of each agent's harm
    log_harm: float


class BanSearch:
    """Suspects go by their places in `members`. `rest` are the states that agents start from."""

    def __init__(
        self,
        dynamics: Dynamics,
        rest: Floats,
        baseline: Baseline,
        members: Integers,
        doses: Floats,
        method: str,
        compute: Compute,
    ) -> None:
        self.members, self.method, self.compute = members, method, compute
        self.shared, self.scale, links = dynamics.shared, dynamics.readout[0], dynamics.transition
        self.mixes_fast = dynamics.min_delta >= FAST_MIXING_DELTA
        # A ban may leave a closed group in which nobody forgets. It then settles as in consensus.py.
        delta = np.maximum(dynamics.delta, LEAST_DELTA)
        forcing = dynamics.forcing + (delta - dynamics.delta) * rest
        whole = Dynamics(links, None, delta, forcing, dynamics.link, shared=True).holding(members, doses)

        place = np.full(dynamics.size, -1, np.int32)
        place[members] = np.arange(len(members))
        entries = np.flatnonzero((place >= 0)[links.indices])
        listeners = np.searchsorted(links.indptr, entries, "right") - 1
        # The links from a suspect to another agent: where each is stored, its listener and its speaker.
        self.entries, self.listeners = (x[place[listeners] < 0] for x in (entries, listeners))
        self.speakers, self.own_weights = place[links.indices[self.entries]], links.diagonal()[self.listeners]
        self.whole, self.shift = whole, dynamics.readout[1][:, members]

        self.cost = links.nnz + SOLVE_OVERHEAD
        self.adjoint_life = ADJOINT_LIFE * (self.cost * (LEAST_SOLVES + 1) > ROUND_BUDGET)
        self._adjoint: tuple[float, Floats] | None = None  # the log of the harm then, and the onward slopes

        solver, y, observed = self._solve(whole)
        self.harm = Harm.of(dynamics.link, baseline, place < 0, observed)
        self.start = self._state(solver, y, observed)

    def without(self, now: BanState, banned: Integers) -> BanState:
        """`now` with these suspects banned too."""
        old, links = now.solver.dynamics, now.solver.dynamics.transition
        cut = np.isin(self.speakers, banned)
        if not len(rows := np.unique(self.listeners[cut])):
            return now
        data, counts = links.data.copy(), links.indptr[rows + 1] - links.indptr[rows]
        data[self.entries[cut]], starts = 0, np.cumsum(counts) - counts
        theirs = np.repeat(links.indptr[rows] - starts, counts) + np.arange(counts.sum())
        left = np.add.reduceat(data[theirs], starts)
        data[theirs] /= np.repeat(np.where(left > 0, left, 1), counts)
        # One who is left with nobody hears only itself, and so settles at f / δ.
        alone, delta, forcing = rows[left == 0], old.delta.copy(), old.forcing.copy()
        forcing[:, alone], delta[alone] = forcing[:, alone] / delta[alone], 1
        transition = sparse.csr_array((data, links.indices, links.indptr), links.shape)
        return self._state(*self._solve(Dynamics(transition, None, delta, forcing, old.link, shared=True)))

    def _solve(self, dynamics: Dynamics) -> tuple[Solver, Floats, Floats]:
        def answer(solver: Solver) -> tuple[Solver, Floats, Floats]:
            y = solver.equilibrium(quiet).state
            if self.shared:
                return solver, y, y
            return solver, y, np.where(dynamics.delta == 1, y, [dynamics.transition @ row for row in y])

        quiet, work = self.compute.quiet, Workload(1, expected_core=dynamics.size * self.mixes_fast)
        return choose_solver(OpinionSystem(dynamics, assume_learning=True), self.method, work, quiet, answer)

    def _state(self, solver: Solver, y: Floats, observed: Floats) -> BanState:
        logs = self.harm.logs(observed)
        return BanState(solver, y, observed, logs, float(log_sum(logs)))

    def run(self, allowed: Integers, n: int) -> tuple[Integers, Floats, Floats]:
        """The bans, the log of the harm after each number of them, and the observed states at the end.

        A ban may pay only together with a later one, so all `n` are made, and then idle last ones dropped.
        """
        picks, logs, count, end = [], [self.start.log_harm], 0, self.start.observed
        with self.compute.bar(min(n, len(allowed)), "banning") as bar:
            for pick, now in self._greedy(allowed, n):
                picks.append(pick)
                logs.append(now.log_harm)
                if now.log_harm < logs[count] - TIE:
                    count, end = len(picks), now.observed
                bar.advance()
        return np.array(picks[:count], np.intp), np.array(logs[: count + 1]), end

    def _greedy(self, allowed: Integers, n: int) -> Iterator[tuple[int, BanState]]:
        """Up to `n` of the `allowed` suspects in turn, each with the state after its ban."""
        now, waiting = self.start, allowed[np.isin(allowed, self.speakers)]
        most, self._adjoint = max(LEAST_SOLVES, ROUND_BUDGET // self.cost), None
        corrections = np.full(len(self.members), np.nan)  # each one's last true gain over its estimate
        for _ in range(min(n, len(waiting))):
            if now.log_harm == -np.inf:
                return
            trials: Iterator[tuple[int, BanState]]
            if len(waiting) * self.cost <= EXHAUSTIVE_BUDGET:
                trials = ((x, self.without(now, np.array([x]))) for x in waiting.tolist())
            else:
                trials = self._shortlist(now, waiting, corrections, most)
            pick, best = next(trials)
            for rival, trial in trials:
                if trial.log_harm < best.log_harm - TIE:
                    pick, best = rival, trial
            now, waiting = best, waiting[waiting != pick]
            yield pick, now

    def _shortlist(
        self, now: BanState, waiting: Integers, corrections: Floats, most: int
    ) -> Iterator[tuple[int, BanState]]:
        """Solve candidates, the most hopeful first, while one could still beat the best true gain."""
        estimates, best, untried = self.estimated_gains(now)[waiting], -np.inf, np.ones(len(waiting), bool)
        for _ in range(min(most, len(waiting))):
            known = corrections[waiting]
            typical = np.fmax.reduce(corrections, initial=1.0)
            hopes = estimates * np.where(np.isnan(known), NEW_MARGIN * typical, KNOWN_MARGIN * known)
            top = np.where(untried, hopes, -np.inf).argmax()
            if hopes[top] <= best:
                return
            trial, untried[top] = self.without(now, waiting[[top]]), False
            gain = float(share_undone(now.log_harm, trial.log_harm))
            best = max(best, gain)
            if gain > 0 and estimates[top] > 0:
                corrections[waiting[top]] = gain / estimates[top]
            yield int(waiting[top]), trial

    def estimated_gains(self, now: BanState) -> Floats:
        """The share of the harm that each ban would undo: exact at each follower, and linear from there."""
        dynamics, k = now.solver.dynamics, self.listeners
        data, delta, y = dynamics.transition.data, dynamics.delta[k], now.y[:, k]
        p, forcing = data[self.entries], dynamics.forcing[:, k]
        given = self.whole.transition.data[self.entries]
        growth = np.zeros(dynamics.size)  # of each follower's weights, by the bans so far
        np.maximum.at(growth, k, p / given)
        others = 1 - self.own_weights * growth[k]
        pivots = delta + (1 - delta) * others
        # The follower's own equation, solved again with everyone else held still.
        residuals = p * (y - (1 - delta) * now.y[:, self.members[self.speakers]] - forcing)
        has_others = others - p > 1e-12
        moves = np.where(has_others, residuals / np.where(has_others, pivots - p, 1), forcing / delta - y)
        moves *= p > 0

        theirs = self.harm._replace(baseline=self.harm.baseline.of(k), counted=self.harm.counted[k])
        after = theirs.logs(now.observed[:, k] + self.scale[k] * moves)
        gains = np.exp(now.logs[k] - now.log_harm) - np.exp(np.minimum(after - now.log_harm, 0))
        if self._adjoint is None or abs(now.log_harm - self._adjoint[0]) >= self.adjoint_life:
            log_slopes = self.harm.baseline.at(now.observed).log_slopes() - now.log_harm
            slopes = np.exp(np.minimum(log_slopes, 200)) * (now.logs > -np.inf) * self.scale
            visits = now.solver.visits(slopes, self.compute.quiet, SCREEN_TOLERANCE)
            self._adjoint = now.log_harm, np.maximum(visits[:, k] * pivots - slopes[:, k], 0)
        onward = self._adjoint[1] * np.exp(self._adjoint[0] - now.log_harm)
        gains += self.harm.sign * (onward * moves).sum(axis=0)
        return np.clip(np.bincount(self.speakers, gains, len(self.members)), -1, 1)

    def shares(self) -> Floats:
        """Each suspect's part of the harm, before any ban. They sum to 1.

        An agent's state has moved by the sum, over the suspects, of each one's gap times the chance that a
        walk meets it first. Its harm is split in that proportion, or under NBSL by those chances alone.
        """
        now, baseline = self.start, self.harm.baseline
        if now.log_harm == -np.inf:
            return np.zeros(len(self.members))
        weights, gaps = np.exp(now.logs - now.log_harm)[None], np.ones((1, len(self.members)))
        if not baseline.certain:
            logs = baseline.at(now.observed).log_slopes()
            slopes, falls = np.exp(logs - logs.max(axis=0)), baseline.states - now.observed
            along = (slopes * falls).sum(axis=0)
            weights = np.divide(weights, along, out=np.zeros(weights.shape), where=weights * along != 0)
            weights = weights * slopes * self.scale
            unpinned = baseline.states[:, self.members] / self.scale[self.members] + self.shift
            gaps = unpinned - now.y[:, self.members]
        sign = 1 if baseline.certain else self.harm.sign
        visits = sign * now.solver.visits(sign * weights, self.compute.quiet)
        return (visits[:, self.members] * gaps).sum(axis=0) + 0.0
