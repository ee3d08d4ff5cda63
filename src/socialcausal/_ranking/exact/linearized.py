"""A cheap stand-in for |C| under ASL: its linear part, plus corrections for the few near pairs.

For small Δ, |C_mk| ≈ gap_m · sensitivity_k · scale_k·F_km, and F_km = G_km / G_mm with G = (I − γP)⁻¹.
So a product with the linear part is one transposed solve.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy import sparse

from socialcausal._base.compute import Compute
from socialcausal._base.types import Floats, Integers
from socialcausal._core.effects.rank_one import NearLists
from socialcausal._effects.rows import EffectRows

NEAR, STREAMED_NEAR = 0.03, 0.01  # the |Δ| from which a pair is kept exact; less where a pass is dear
NEAR_QUOTA = 48  # near pairs for an agent of low out-degree; hubs get more
# A stand-in that misses a row's total by more than this factor is not used.
MAX_MISS = 1.5


class NearCorrections(NamedTuple):
    """What it takes to find the corrections while rows are made."""

    gap: Floats
    sensitivity: Floats
    quotas: Integers
    near: float

    def wanted(self, agents: Integers) -> NearLists:
        return NearLists(self.near / np.maximum(self.gap[agents], self.near**2), self.quotas[agents])

    def found(self, agents: Integers, pairs: NearLists) -> tuple[Integers, Integers, Floats]:
        """The corrections: counts, targets and values."""
        counts, listed = pairs.listed()
        targets, reach, sizes = listed[:, 0].astype(np.int32), listed[:, 1], listed[:, 2]
        return counts, targets, sizes - self.gap[agents].repeat(counts) * self.sensitivity[targets] * reach


class Linearized:
    def __init__(self, rows: EffectRows, streamed: bool) -> None:
        self.factorization, slopes = rows.factorization, np.exp(rows.baseline.log_slopes())
        self.gap = np.abs(np.average(rows.terms.state - rows.dose[:, None], 0, slopes.mean(axis=1)))
        self.sensitivity = slopes.sum(axis=0)
        quotas, near = rows.dynamics.quotas(NEAR_QUOTA), STREAMED_NEAR if streamed else NEAR
        self.near_corrections = NearCorrections(self.gap, self.sensitivity, quotas, near)

    def complete(
        self, agents: Integers, diagonal: Floats, counts: Integers, targets: Integers, values: Floats
    ) -> None:
        """Take N's diagonal and what `NearCorrections` found, for all the `agents`."""
        size = self.factorization.size
        self.per_visit, starts = np.zeros(size), np.zeros(size + 1, np.int32)
        self.per_visit[agents] = self.gap[agents] / self.factorization.full_diagonal(agents, diagonal)
        starts[agents + 1] = counts
        self.corrections = sparse.csr_array((values, targets, starts.cumsum(dtype=np.int32)), (size, size))

    def product(self, weights: Floats, compute: Compute) -> Floats:
        felt = self.factorization.dynamics.readout[0] * self.sensitivity * weights
        visits = self.factorization.visits(felt, compute)
        return self.per_visit * visits - self.gap * felt + self.corrections @ weights

    def gains(
        self, agents: Integers, x: Floats, totals: Floats, compute: Compute
    ) -> Callable[[Floats], Floats] | None:
        """An estimate of z → T(x + z) − T(x) for `agents`, or None if it misses their `totals`, T(x)."""
        weights = np.exp(x - x.max())
        base = self.product(weights, compute)[agents]
        if base.min() <= 0 or np.abs(np.log(base) + x.max() - totals).max() > np.log(MAX_MISS):
            return None

        def estimate(z: Floats) -> Floats:
            # Multiplying only the change keeps small corrections clear of the product's rounding.
            shift = z[x.argmax()]
            change = self.product(weights * np.expm1(np.minimum(z - shift, 300)), compute)[agents]
            return shift + np.log1p(np.maximum(change / base, -1 + 1e-15))

        return estimate
