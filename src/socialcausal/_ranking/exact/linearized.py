"""A cheap stand-in for |C| under ASL: its linear part, plus corrections for the few near pairs.

For small Δ, |C_mk| ≈ gap_m · sensitivity_k · scale_k·F_km, and F_km = G_km / G_mm with G = (I − γP)⁻¹.
So a product with the linear part is one transposed solve.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy import sparse

from socialcausal._base.types import Floats, Integers
from socialcausal._effects.rows import Pinning

NEAR = 0.03  # the |Δ| from which a pair is kept exact
QUOTA = 48  # near pairs for an agent that few hear; those that many hear get more
# A stand-in that misses a row's total by more than this factor is not used.
WORST_MISS = 1.5


class NearPairs(NamedTuple):
    """What it takes to find the corrections while rows are made."""

    gap: Floats
    sensitivity: Floats
    quotas: Integers

    def fill(
        self, pinning: Pinning, agents: Integers, out: Floats
    ) -> tuple[Floats, Integers, Integers, Floats]:
        """Fill one block with |C|. Returns N's diagonal, and the corrections: counts, targets and values."""
        gap = self.gap[agents]
        bars = NEAR / np.maximum(gap, NEAR**2)
        diagonal, rows, targets, reach = pinning.fill_noting_near(agents, out, bars, self.quotas[agents])
        corrections = out[rows, targets] - gap[rows] * self.sensitivity[targets] * reach
        return diagonal, np.bincount(rows, minlength=len(agents)), targets.copy(), corrections


class Linearized:
    def __init__(self, pinning: Pinning) -> None:
        self.pinning, beliefs = pinning, pinning.idle.beliefs
        mix = beliefs[1:].mean(axis=1)
        self.gap = np.abs(np.average(pinning.exact.y - pinning.dose[:, None], 0, mix))
        self.sensitivity = beliefs[0] * beliefs[1:].sum(axis=0)
        self.near_pairs = NearPairs(self.gap, self.sensitivity, pinning.exact.dynamics.quotas(QUOTA))

    def complete(
        self, agents: Integers, diagonal: Floats, counts: Integers, targets: Integers, values: Floats
    ) -> None:
        """Take what `NearPairs.fill` returned for all the `agents`."""
        exact, size = self.pinning.exact, self.pinning.size
        self.per_visit, starts = np.zeros(size), np.zeros(size + 1, np.int32)
        self.per_visit[agents] = self.gap[agents] / (diagonal + (exact.a * exact.b)[agents] / exact.epsilon)
        starts[agents + 1] = counts
        self.corrections = sparse.csr_array((values, targets, starts.cumsum(dtype=np.int32)), (size, size))

    def product(self, weights: Floats, threads: int | None) -> Floats:
        exact, felt = self.pinning.exact, self.pinning.scale * self.sensitivity * weights
        visits = (
            exact.factors.solve(felt[None], True, threads)[0]
            + (felt * exact.a).sum() / exact.epsilon * exact.b
        )
        return self.per_visit * visits - self.gap * felt + self.corrections @ weights

    def gains(
        self, agents: Integers, x: Floats, totals: Floats, threads: int | None
    ) -> Callable[[Floats], Floats] | None:
        """An estimate of z → T(x + z) − T(x) for `agents`, or None if it misses their `totals`, T(x)."""
        weights = np.exp(x - x.max())
        base = self.product(weights, threads)[agents]
        if base.min() <= 0 or np.abs(np.log(base) + x.max() - totals).max() > np.log(WORST_MISS):
            return None

        def estimate(z: Floats) -> Floats:
            # Multiplying only the change keeps small corrections clear of the product's rounding.
            shift = z[x.argmax()]
            change = self.product(weights * np.expm1(np.minimum(z - shift, 300)), threads)[agents]
            return shift + np.log1p(np.maximum(change / base, -1 + 1e-15))

        return estimate
