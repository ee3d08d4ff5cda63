"""For each model, the effect of a pair given its share, and the summed effect of all pairs that are far."""

from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np

from socialcausal._base.compute import Compute
from socialcausal._base.types import Floats, Integers
from socialcausal._effects.approximate.non_bayesian import CentredWalks
from socialcausal._effects.iterated import IterativeSolver
from socialcausal._effects.link import LOG
from socialcausal._linalg.logspace import exp_from, log_add, log_sum
from socialcausal._ranking.approximate.near_pairs import NearPairs
from socialcausal._ranking.approximate.visits import Visits

# A source's far targets are taken to hold at least this share of all weight.
MIN_FAR_SHARE = 0.25
# A target whose push left no residual is still taken to be this exposed to far sources.
MIN_EXPOSURE = 0.02
# NBSL multiplies a difference of visits by as much as K, so it needs them to many more digits.
NBSL_CAUTION = 1e-6
LINEAR_SLACK = 100  # times the mean of a row: what counts as its far part where shifts are small


@dataclass
class Memory:
    """A product's linear part, if it has one: weights for each component, and (Vᵀ − I) times them."""

    slopes: Floats | None = None
    visits: Floats | None = None


class PairEffects(ABC):
    visits: Visits
    shifts: Floats
    """For each source, about how far one visit shifts a target's state."""
    log_sensitivity: Floats
    """For each target, the log of how far a small shift moves its outcome."""

    @abstractmethod
    def log_effects(self, targets: Integers, sources: Integers, shares: Floats, own: Floats) -> Floats:
        """log |C| of pairs, given V[m, m] as `own`. The arguments broadcast."""

    @abstractmethod
    def log_product(
        self, near: NearPairs, log_weights: Floats, memory: Memory, tolerance: float, compute: Compute
    ) -> Floats:
        """An estimate of log(|C|·weights), with its solve to `tolerance`.

        `memory` passes a head start on to a call with like weights.
        """

    def moved(self, visits: Floats) -> Integers:
        """The targets on whom some source has an effect, given those sources' columns of V."""
        return np.arange(len(visits))

    @abstractmethod
    def floors(self, sources: Integers, memories: list[Memory]) -> Floats:
        """For each source, the visits below which its row need not be accurate to check these products."""


class AdaptiveEffects(PairEffects):
    """ASL, where the pin shifts k's state by share · scale[k] · (c − y[m])."""

    def __init__(self, solver: IterativeSolver, dose: Floats, compute: Compute) -> None:
        krylov, (y, self.baseline) = solver.krylov, solver.equilibrium(compute)
        self.visits = Visits(krylov, krylov.caution)
        self.gap, self.scale = dose[:, None] - y, solver.dynamics.readout[0]
        self.max_share = 1 - krylov.delta / krylov.pivots
        self.log_movable = np.where(np.diff(krylov.links.indptr) > 0, 0, -np.inf)  # it has an in-neighbour
        self.log_slopes = self.baseline.log_slopes() + np.log(self.scale) + self.log_movable
        self.log_sensitivity = log_sum(self.log_slopes, 0)
        self.shifts = np.abs(self.gap).max(0) * np.median(self.scale)

    def log_effects(self, targets: Integers, sources: Integers, shares: Floats, own: Floats) -> Floats:
        shift = self.gap[:, sources] * (np.minimum(shares, self.max_share[targets]) * self.scale[targets])
        if targets.ndim < sources.ndim:  # the same for each row of sources
            baseline = self.baseline.of(targets)
            return np.array(
                [baseline.effects(baseline.states + row, row, LOG) for row in shift.swapaxes(0, 1)]
            )
        baseline = self.baseline.of(np.broadcast_to(targets, shift.shape[1:]).ravel())
        flat = shift.reshape(len(shift), -1)
        return baseline.effects(baseline.states + flat, flat, LOG).reshape(shift.shape[1:])

    def moved(self, visits: Floats) -> Integers:
        return np.flatnonzero(visits @ np.ones(visits.shape[1], visits.dtype))

    def floors(self, sources: Integers, memories: list[Memory]) -> Floats:
        means = [memory.visits[sources].min(axis=1) for memory in memories if memory.visits is not None]
        # A product's own solve makes up for the far part of a row, as far as effects are linear there.
        slack = np.clip(LINEAR_SLACK / np.maximum(self.shifts[sources], 1) ** 2, 1, LINEAR_SLACK)
        return slack * np.min(means, axis=0) if means else np.zeros(len(sources))

    def log_product(
        self, near: NearPairs, log_weights: Floats, memory: Memory, tolerance: float, compute: Compute
    ) -> Floats:
        log_slopes = self.log_slopes + log_weights
        if not np.isfinite(peaks := log_slopes.max(axis=1)).all():
            return np.full(len(log_weights), -np.inf)
        slopes = exp_from(log_slopes, peaks[:, None])
        totals = slopes.sum(axis=1)
        slopes /= totals[:, None]

        # The part of C that is linear in the shares is one solve.
        direct = self.visits.first_steps(slopes.T)
        visits = self.visits.made_by(direct, tolerance, compute, memory.visits)
        memory.slopes, memory.visits = slopes, visits
        # For the nonlinear part, a mean field: a `portion` of the targets, all alike, get that sum evenly.
        # Targets whose pushes ended nearby are out of a far source's reach.
        exposure = near.residuals + MIN_EXPOSURE
        evenness = np.mean((slopes @ exposure) ** 2 / (slopes @ exposure**2))
        scale = np.mean(slopes @ self.scale)
        pooled = self.baseline.pooled(log_weights + self.log_movable, peaks + np.log(totals / scale))

        def finish(part: slice, near_totals: Floats, near_slopes: Floats, near_shares: Floats) -> Floats:
            # Returns are only estimated, so taking them out must leave the direct steps standing.
            returns = near.returns[part]
            shares = np.maximum((visits[part].T - slopes[:, part] * returns) / (1 + returns), direct[part].T)
            portion = evenness * np.maximum(1 - near_slopes.mean(axis=0), MIN_FAR_SHARE)
            shift = self.gap[:, part] * np.clip((shares - near_shares) / portion, 0, 1) * scale
            return log_add(near_totals, pooled(shift) + np.log(portion))

        return near.product(log_weights, slopes, finish, compute)


class NonBayesianEffects(PairEffects):
    def __init__(self, solver: IterativeSolver, dose: Floats, compute: Compute) -> None:
        self.walks, size = CentredWalks(solver.dynamics, dose, compute), solver.dynamics.size
        self.visits = Visits(self.walks.solver.krylov, NBSL_CAUTION)
        self.log_sensitivity, self.shifts = np.zeros(size), np.full(size, 4.0)

    def log_effects(self, targets: Integers, sources: Integers, shares: Floats, own: Floats) -> Floats:
        base = self.walks.base[:, targets[None] if targets.ndim < sources.ndim else targets]
        return self.walks.effects(base, sources, own * np.maximum(1 - shares, 0), LOG)

    def floors(self, sources: Integers, memories: list[Memory]) -> Floats:
        return np.ones(len(sources))  # only differences from V[m, m] count

    def log_product(
        self, near: NearPairs, log_weights: Floats, memory: Memory, tolerance: float, compute: Compute
    ) -> Floats:
        if not np.isfinite(log_total := log_sum(log_weights)):
            return np.full(len(log_weights), -np.inf)
        weights = exp_from(log_weights, log_total)
        exposure, base = near.residuals @ weights, (self.walks.base @ weights)[:, None]

        def finish(part: slice, near_totals: Floats, *_: Floats) -> Floats:
            missed = np.maximum(1 + near.returns[part] - exposure * near.typical[part], 0)
            far = self.walks.effects(base, part, missed, LOG)
            return log_add(near_totals, far + log_total)

        return near.product(log_weights, weights[None], finish, compute)
