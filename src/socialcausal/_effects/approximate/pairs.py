"""The effect of any pair, given the chance F that a walk from its target reaches its source.

F = V[k, m] / V[m, m], where V counts visits as in `_linalg/forward_push.py`. One solve gives a whole row or
column of V, and only its diagonal has to be estimated.
"""

from abc import ABC, abstractmethod

import numpy as np

from socialcausal._base.compute import Compute
from socialcausal._base.threads import slices
from socialcausal._base.types import Floats, Integers
from socialcausal._effects.approximate.near import NearSearch
from socialcausal._effects.approximate.non_bayesian import CentredWalks
from socialcausal._effects.iterated import IterativeSolver
from socialcausal._effects.link import EXTREME_STATE, LOG, Baseline
from socialcausal._linalg.block_iteration import FLOAT_LANES
from socialcausal._linalg.forward_push import count_arrivals
from socialcausal._linalg.logspace import log_sum
from socialcausal.errors import ConvergenceError, option

# Past this length of a walk, an estimated diagonal is mostly a guess at the returns from afar.
MAX_WALK = 1e4
TYPICAL_TOLERANCE = 1e-3


class Pairs(ABC):
    """`walks` solves for V."""

    baseline: Baseline
    stand_ins: Integers | None = None
    ends: Integers = np.empty(0, np.intp)  # agents who can be moved, though no walk goes on from them
    tolerance: float  # of a row or column of V

    def __init__(self, walks: IterativeSolver, dose: Floats, compute: Compute) -> None:
        self.krylov, self.size = walks.krylov, walks.dynamics.size
        self.dose, self.own = dose, walks.diagonal(compute) * walks.krylov.pivots

    @abstractmethod
    def effects(self, targets: Integers, sources: Integers, shares: Floats, form: int) -> Floats:
        """C for lists of pairs of different agents."""

    @abstractmethod
    def log_sums(self, targets: Integers, places: Integers, sources: Integers, shares: Floats) -> Floats:
        """For each target, log Σ |C| over all sources, given its near pairs. `sum_far` must come first."""

    @abstractmethod
    def sum_far(self, compute: Compute) -> None: ...

    def near_search(self, from_sources: bool, max_mass: float, compute: Compute) -> NearSearch:
        self.typical = np.minimum(
            count_arrivals(self.krylov, TYPICAL_TOLERANCE, compute) / self.size / self.own, 1
        )
        return NearSearch(self.krylov, self.own, self.typical, from_sources, max_mass)

    def correct(self, agents: Integers, compute: Compute) -> None:
        """Solve for V[m, m] at these agents."""
        for part in slices(len(agents), FLOAT_LANES):
            columns = self.krylov.columns(agents[part], compute, self.tolerance, 1)
            self.own[agents[part]] = columns[agents[part]].diagonal()

    def visits_by(self, targets: Integers, floor: float, compute: Compute) -> Floats:
        """V[targets], with 0 for entries too far below the `floor` to have any digits."""
        if not len(targets):
            return np.empty((0, self.size))
        rows = self.krylov.columns(targets, compute, self.tolerance, floor, transpose=True).T
        return np.where(rows > floor / 100, rows, 0) * (
            self.krylov.pivots / self.krylov.pivots[targets, None]
        )

    def on(self, target: int, sources: Integers, visits: Floats, form: int) -> Floats:
        """The effects of `sources` on one target, from its row of V."""
        sources = sources if self.stand_ins is None else self.stand_ins[sources]
        shares = np.minimum(visits[sources] / self.own[sources], 1)
        return self.effects(np.full(len(sources), target), sources, shares, form)


class ForgetfulPairs(Pairs):
    """A pin changes k's state by F·scale_k·(c − y_m)."""

    tolerance = 1e-5

    def __init__(self, solver: IterativeSolver, dose: Floats, compute: Compute) -> None:
        super().__init__(solver, dose, compute)
        y, self.baseline = solver.equilibrium(compute)
        # Whoever is in a closed group without stubbornness moves everyone as its hub does.
        self.stand_ins = solver.stand_ins
        self._copies = 1 if self.stand_ins is None else np.bincount(self.stand_ins, None, self.size)
        self.gaps, self.scale = dose[:, None] - y, solver.dynamics.readout[0]

    def effects(self, targets: Integers, sources: Integers, shares: Floats, form: int) -> Floats:
        baseline, change = (
            self.baseline.of(targets),
            self.gaps.take(sources, 1) * (shares * self.scale[targets]),
        )
        return baseline.effects(baseline.states + change, change, form)

    def sum_far(self, compute: Compute) -> None:
        """The part of C that is linear in F takes one solve, with each source's gap turned to one sign."""
        log_slopes = self.baseline.log_slopes()
        self._log_unit = log_sum(log_slopes, 0)
        self._slopes = np.exp(log_slopes - self._log_unit) * self.scale
        self._pulls = self.gaps * self._copies * np.where(self._slopes.mean(1) @ self.gaps < 0, -1, 1)
        # Starting from the second visit leaves only the returns of the target's own term to take out.
        links, weights = self.krylov.links, (self._pulls / self.own).T
        arrivals = self.krylov.solve(links @ weights, compute, tolerance=1e-9)
        self._linear = (self._slopes * (arrivals.T - self._pulls * (1 - 1 / self.own))).sum(0)
        self._heard = np.diff(links.indptr) > 0

    def log_sums(self, targets: Integers, places: Integers, sources: Integers, shares: Floats) -> Floats:
        theirs, unit = targets[places], self._log_unit[targets]
        linear = shares * (self._slopes.take(theirs, 1) * self._pulls.take(sources, 1)).sum(0)
        far = np.maximum(self._linear[targets] - np.bincount(places, linear, len(targets)), 0)
        near = self.effects(theirs, sources, shares, LOG)
        with np.errstate(divide="ignore"):
            far = np.log(far * self._heard[targets]) + unit
            if self.stand_ins is None:
                return np.logaddexp(_log_sums(near, places, len(targets)), far)
            copies = np.asarray(self._copies)
            sums = np.logaddexp(_log_sums(near + np.log(copies[sources]), places, len(targets)), far)
            fellows = copies[self.stand_ins[targets]] - 1
            inside = self.effects(targets, targets, np.ones(len(targets)), LOG) + np.log(fellows)
        return np.where(fellows > 0, inside, sums)


class NonBayesianPairs(Pairs):
    tolerance = 1e-9  # 1 − F is multiplied by as much as K

    def __init__(self, solver: IterativeSolver, dose: Floats, compute: Compute) -> None:
        self._walks = CentredWalks(solver.dynamics, dose, compute)
        super().__init__(self._walks.solver, dose, compute)
        self.baseline, self.ends = solver.dynamics.unbounded().baseline, np.array([self._walks.centre])

    def effects(self, targets: Integers, sources: Integers, shares: Floats, form: int) -> Floats:
        base = self._walks.base.take(targets, 1)
        return self._walks.effects(base, sources, self.own[sources] * (1 - shares), form)

    def sum_far(self, compute: Compute) -> None:
        """From afar, each source is taken to have its effect on a typical target."""
        base = self._walks.base.mean(1, keepdims=True)
        self._log_far = log_sum(self._walks.effects(base, slice(None), self.own * (1 - self.typical), LOG))

    def log_sums(self, targets: Integers, places: Integers, sources: Integers, shares: Floats) -> Floats:
        near = _log_sums(self.effects(targets[places], sources, shares, LOG), places, len(targets))
        return np.logaddexp(
            near, self._log_far + np.log1p(-np.bincount(places, None, len(targets)) / self.size)
        )


def _log_sums(logs: Floats, places: Integers, count: int) -> Floats:
    top = np.full(count, -1e300)
    np.maximum.at(top, places, logs)
    with np.errstate(divide="ignore"):
        return np.log(np.bincount(places, np.exp(logs - top[places]), count)) + top


def has_short_walks(solver: IterativeSolver, compute: Compute) -> bool:
    if solver.stand_ins is not None or not solver.dynamics.forgets:
        return False
    try:
        return solver.krylov.walk_length(compute) <= MAX_WALK
    except ConvergenceError:
        return False


def pairs_of(solver: IterativeSolver, dose: Floats, compute: Compute) -> Pairs:
    if np.abs(dose).max() > EXTREME_STATE / 2:
        cause = "an approximation cannot take a belief with a probability of 0; use one such as 1e-6, or "
        raise ConvergenceError(cause, option("method", "exact"))
    if not solver.dynamics.forgets:
        return NonBayesianPairs(solver, dose, compute)
    return ForgetfulPairs(solver, dose, compute)
