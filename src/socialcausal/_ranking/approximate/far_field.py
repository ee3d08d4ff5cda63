"""For each model, the effect of a pair given its share, and the summed effect of all pairs that are far."""

from abc import ABC, abstractmethod
from typing import TYPE_CHECKING, TypeAlias

import numpy as np

from socialcausal._base.types import Floats, Integers
from socialcausal._core.effects.rank_one import LOG
from socialcausal._effects.dynamics import Dynamics
from socialcausal._effects.iterated import Iteration
from socialcausal._linalg.bicgstab import Solver
from socialcausal._ranking.approximate.logs import log_doubt, log_effect, log_sum, log_truth
from socialcausal._ranking.approximate.visits import Visits

if TYPE_CHECKING:
    from socialcausal._ranking.approximate.forward_push import NearPairs

Agents: TypeAlias = Integers | slice
EVERYONE = slice(None)

# A source's far targets are taken to hold at least this share of all weight.
LEAST_FAR_SHARE = 0.25
# NBSL multiplies a difference of visits by as much as K, so it needs them to many digits.
NBSL_TOLERANCE = 1e-9


class Effects(ABC):
    visits: Visits
    force: Floats
    """For each source, about how far one visit shifts a target's log-ratios."""
    log_pliancy: Floats
    """For each target, the log of how far a small shift moves its belief."""

    @abstractmethod
    def log_effects(self, targets: Agents, sources: Agents, shares: Floats, own: Floats) -> Floats:
        """log |C| of pairs, given V[m, m] as `own`. The arguments broadcast."""

    @abstractmethod
    def log_product(self, near: "NearPairs", log_weights: Floats, memory: dict[str, Floats]) -> Floats:
        """An estimate of log(|C|·weights). `memory` passes a head start on to a call with like weights."""


class Adaptive(Effects):
    """ASL, where the pin shifts k's log-ratios by share · (c − y[m]) / γ[k], or without γ if `shared`."""

    def __init__(self, iteration: Iteration, dose: Floats, tolerance: float, threads: int | None) -> None:
        solver, size = iteration.solver, len(iteration.dynamics.delta)
        assert iteration.y is not None and iteration.idle.ratios is not None
        # A solve's error is its residual summed over the length of a walk.
        self.visits = Visits(solver, tolerance * max(float(solver.delta.mean()), 0.01), threads)
        self.idle, self.before, self.gap = iteration.idle, iteration.idle.ratios, dose[:, None] - iteration.y
        self.gain = np.ones(size) if iteration.dynamics.shared else 1 / (1 - solver.delta)
        self.most_share = 1 - solver.delta / solver.pivots
        # Nobody moves an agent who hears nobody. For the others, ∂μ/∂λ(θ) = μ² exp(−λ(θ)).
        self.log_squares = np.where(np.diff(solver.links.indptr) > 0, 2 * log_truth(self.before), -np.inf)
        self.log_slopes = self.log_squares - self.before + np.log(self.gain)
        self.log_pliancy = log_sum(self.log_slopes, 0)
        self.force = np.abs(self.gap).max(0) * np.median(self.gain)

    def log_effects(self, targets: Agents, sources: Agents, shares: Floats, own: Floats) -> Floats:
        shift = self.gap[:, sources] * (np.minimum(shares, self.most_share[targets]) * self.gain[targets])
        if targets is EVERYONE:
            return self.idle.effects(self.before + shift, shift, LOG)
        return log_effect(self.before[:, targets], shift)

    def log_product(self, near: "NearPairs", log_weights: Floats, memory: dict[str, Floats]) -> Floats:
        log_pulls = self.log_slopes + log_weights
        if not np.isfinite(log_totals := log_sum(log_pulls)).all():
            return np.full(len(log_weights), -np.inf)
        pulls = np.exp(log_pulls - log_totals[:, None]).T
        totals, near_pulls, near_shares = near.sums(log_weights, pulls)

        # The part of C that is linear in the shares is one solve. From it go the source's returns to
        # itself, which are estimated and so must leave the direct steps standing, and the near pairs.
        direct = self.visits.first_steps(pulls)
        memory["visits"] = self.visits.made_by(direct, memory.get("visits"))
        own = near.own[:, None]
        far_shares = np.maximum((memory["visits"] - pulls * (own - 1)) / own, direct) - near_shares

        # The rest is taken to fall evenly on copies of one typical target, with the same linear part.
        # Those whose walks ended nearby are out of a far source's reach.
        reach = near.unspent + 0.02
        evenness = np.mean((reach @ pulls) ** 2 / (reach**2 @ pulls))
        portion = evenness * np.maximum(1 - near_pulls.mean(1), LEAST_FAR_SHARE)
        log_copies, gain = log_sum(log_weights + self.log_squares), np.mean(self.gain @ pulls)
        before = (log_copies + np.log(gain) - log_totals)[:, None]
        shift = self.gap * np.clip(far_shares.T / portion, 0, 1) * gain
        return np.logaddexp(
            totals, log_effect(before, shift) + np.log(portion) + (log_copies - 2 * log_truth(before))
        )


class NonBayesian(Effects):
    """NBSL. Walks end at one central agent, and ỹ[k] = h[k] + c − h[m] + D·(N[m, m] − N[k, m]) / b[m].

    N is V over the pivots, h = N·βd, b is the Perron vector scaled to 1 at the centre, and D = b·βd.
    """

    def __init__(self, dynamics: Dynamics, dose: Floats, threads: int | None) -> None:
        listening, drive = dynamics.listening, dynamics.drive.T
        centre = (np.arange(len(drive)) == dynamics.attention.argmax()).astype(float)
        solver = Solver(listening, centre)
        self.visits = Visits(solver, NBSL_TOLERANCE, threads)
        h = solver.solve(drive * (1 - centre[:, None]), threads=threads)
        b = solver.solve(listening.T @ centre, transpose=True, relative=True, threads=threads)
        self.base = np.ascontiguousarray((h if dynamics.shared else h - drive).T)
        self.offset = np.ascontiguousarray((dose - h).T)
        self.slope = np.outer(b @ drive, (1 - centre) / np.maximum(b * solver.pivots, 1e-30))
        self.log_pliancy = np.zeros(len(drive))
        self.force = np.full(len(drive), 4.0)

    def log_effects(self, targets: Agents, sources: Agents, shares: Floats, own: Floats) -> Floats:
        missed = own * np.maximum(1 - shares, 0)
        return log_doubt(self.base[:, targets] + self.offset[:, sources] + self.slope[:, sources] * missed)

    def log_product(self, near: "NearPairs", log_weights: Floats, memory: dict[str, Floats]) -> Floats:
        if not np.isfinite(log_total := log_sum(log_weights)):
            return np.full(len(log_weights), -np.inf)
        weights = np.exp(log_weights - log_total)
        totals = near.sums(log_weights, weights[:, None])[0]
        missed = np.maximum(near.own - (near.unspent @ weights) * near.typical, 0)
        far = log_doubt((self.base @ weights)[:, None] + self.offset + self.slope * missed)
        return np.logaddexp(totals, far + log_total)
