"""For each model, the effect of a pair given its share, and the summed effect of all pairs that are far."""

from abc import ABC, abstractmethod
from typing import TypeAlias

import numpy as np

from socialcausal._base.compute import Compute
from socialcausal._base.types import Floats, Integers
from socialcausal._effects.iterated import IterativeSolver
from socialcausal._effects.link import LOG
from socialcausal._linalg.bicgstab import BiCGSTAB
from socialcausal._linalg.logspace import log_sum
from socialcausal._ranking.approximate.near_pairs import NearPairs
from socialcausal._ranking.approximate.visits import Visits

Positions: TypeAlias = Integers | slice
EVERYONE = slice(None)

# A source's far targets are taken to hold at least this share of all weight.
MIN_FAR_SHARE = 0.25
# A target whose push left no residual is still taken to be this exposed to far sources.
MIN_EXPOSURE = 0.02
# NBSL multiplies a difference of visits by as much as K, so it needs them to many digits.
NBSL_TOLERANCE = 1e-9


class PairEffects(ABC):
    visits: Visits
    shifts: Floats
    """For each source, about how far one visit shifts a target's state."""
    log_sensitivity: Floats
    """For each target, the log of how far a small shift moves its outcome."""

    @abstractmethod
    def log_effects(self, targets: Positions, sources: Positions, shares: Floats, own: Floats) -> Floats:
        """log |C| of pairs, given V[m, m] as `own`. The arguments broadcast."""

    @abstractmethod
    def log_product(self, near: NearPairs, log_weights: Floats, memory: dict[str, Floats]) -> Floats:
        """An estimate of log(|C|·weights). `memory` passes a head start on to a call with like weights."""


class AdaptiveEffects(PairEffects):
    """ASL, where the pin shifts k's state by share · scale[k] · (c − y[m])."""

    def __init__(self, solver: IterativeSolver, dose: Floats, tolerance: float, compute: Compute) -> None:
        krylov, (y, self.baseline) = solver.krylov, solver.equilibrium(compute)
        # A solve's error is its residual summed over the length of a walk.
        self.visits = Visits(krylov, tolerance * max(float(krylov.delta.mean()), 0.01), compute)
        self.gap, self.scale = dose[:, None] - y, solver.dynamics.readout[0]
        self.max_share = 1 - krylov.delta / krylov.pivots
        self.log_movable = np.where(np.diff(krylov.links.indptr) > 0, 0, -np.inf)  # it has an in-neighbour
        self.log_slopes = self.baseline.log_slopes() + np.log(self.scale) + self.log_movable
        self.log_sensitivity = log_sum(self.log_slopes, 0)
        self.shifts = np.abs(self.gap).max(0) * np.median(self.scale)

    def log_effects(self, targets: Positions, sources: Positions, shares: Floats, own: Floats) -> Floats:
        shift = self.gap[:, sources] * (np.minimum(shares, self.max_share[targets]) * self.scale[targets])
        baseline, flat = self.baseline, shift.reshape(len(shift), -1)
        if not isinstance(targets, slice):
            baseline = baseline.of(np.broadcast_to(targets, shift.shape[1:]).ravel())
        return baseline.effects(baseline.states + flat, flat, LOG).reshape(shift.shape[1:])

    def log_product(self, near: NearPairs, log_weights: Floats, memory: dict[str, Floats]) -> Floats:
        log_slopes = self.log_slopes + log_weights
        if not np.isfinite(log_totals := log_sum(log_slopes)).all():
            return np.full(len(log_weights), -np.inf)
        slopes = np.exp(log_slopes - log_totals[:, None]).T
        totals, near_slopes, near_shares = near.sums(log_weights, slopes, self.visits.compute)

        # The part of C that is linear in the shares is one solve. From it go the source's returns to
        # itself, which are estimated and so must leave the direct steps standing, and the near pairs.
        direct = self.visits.first_steps(slopes)
        memory["visits"] = self.visits.made_by(direct, memory.get("visits"))
        own = near.own[:, None]
        far_shares = np.maximum((memory["visits"] - slopes * (own - 1)) / own, direct) - near_shares

        # For the nonlinear part, a mean field: a `portion` of the targets, all alike, get that sum evenly.
        # Targets whose pushes ended nearby are out of a far source's reach.
        exposure = near.residuals + MIN_EXPOSURE
        evenness = np.mean((exposure @ slopes) ** 2 / (exposure**2 @ slopes))
        portion = evenness * np.maximum(1 - near_slopes.mean(1), MIN_FAR_SHARE)
        scale = np.mean(self.scale @ slopes)
        shift = self.gap * np.clip(far_shares.T / portion, 0, 1) * scale
        far = self.baseline.log_pooled_effects(
            log_weights + self.log_movable, log_totals - np.log(scale), shift
        )
        return np.logaddexp(totals, far + np.log(portion))


class NonBayesianEffects(PairEffects):
    """NBSL. Walks end at one central agent, and ỹ[k] = h[k] + c − h[m] + D·(N[m, m] − N[k, m]) / b[m].

    N is V over the pivots, h = N·βd, b is the Perron vector scaled to 1 at the centre, and D = b·βd.
    """

    def __init__(self, solver: IterativeSolver, dose: Floats, compute: Compute) -> None:
        dynamics, forcing = solver.dynamics, solver.dynamics.forcing.T
        centre = (np.arange(dynamics.size) == dynamics.out_weights.argmax()).astype(float)
        krylov = BiCGSTAB(dynamics.transition, centre)
        self.link, self.visits = dynamics.link, Visits(krylov, NBSL_TOLERANCE, compute)
        h = krylov.solve(forcing * (1 - centre[:, None]), compute)
        b = krylov.solve(dynamics.transition.T @ centre, compute, transpose=True, relative=True)
        self.base = np.ascontiguousarray(h.T - dynamics.readout[1])
        self.offset = np.ascontiguousarray((dose - h).T)
        self.slope = np.outer(b @ forcing, (1 - centre) / np.maximum(b * krylov.pivots, 1e-30))
        self.log_sensitivity, self.shifts = np.zeros(dynamics.size), np.full(dynamics.size, 4.0)

    def _log_effects(self, states: Floats) -> Floats:
        flat = states.reshape(len(states), -1)
        certain = self.link.at(np.broadcast_to(np.inf, flat.shape), certain=True)
        return certain.effects(flat, None, LOG).reshape(states.shape[1:])

    def log_effects(self, targets: Positions, sources: Positions, shares: Floats, own: Floats) -> Floats:
        missed = own * np.maximum(1 - shares, 0)
        return self._log_effects(
            self.base[:, targets] + self.offset[:, sources] + self.slope[:, sources] * missed
        )

    def log_product(self, near: NearPairs, log_weights: Floats, memory: dict[str, Floats]) -> Floats:
        if not np.isfinite(log_total := log_sum(log_weights)):
            return np.full(len(log_weights), -np.inf)
        weights = np.exp(log_weights - log_total)
        totals = near.sums(log_weights, weights[:, None], self.visits.compute)[0]
        missed = np.maximum(near.own - (near.residuals @ weights) * near.typical, 0)
        far = self._log_effects((self.base @ weights)[:, None] + self.offset + self.slope * missed)
        return np.logaddexp(totals, far + log_total)
