"""Exact sums over walks.

V[k, m] counts the visits to m of a walk from k, as in `_linalg/forward_push.py`. The chance that the walk
reaches m, which is k's *share* of a change in m, is V[k, m] / V[m, m].
"""

from socialcausal._base.compute import Compute
from socialcausal._base.types import Floats, Integers
from socialcausal._linalg.bicgstab import BiCGSTAB


class Visits:
    """Products with V, for (K, n) weights that are not negative.

    A tolerance here is the relative error to aim for. A solve's own is `caution` times that, since its error
    is its last change summed over the length of a walk.
    """

    def __init__(self, krylov: BiCGSTAB, caution: float) -> None:
        self.krylov, self.caution, self.size = krylov, caution, len(krylov.pivots)
        self.links, self.back, self.pivots = krylov.links, krylov.transposed_links, krylov.pivots

    def first_steps(self, weights: Floats) -> Floats:
        """Where walks from agents with these weights are after one step."""
        return self.back @ (weights / self.pivots[:, None])

    def made_by(
        self, weights: Floats, tolerance: float, compute: Compute, guess: Floats | None = None
    ) -> Floats:
        """Vᵀ·weights."""
        pivots = self.pivots[:, None]
        guess = None if guess is None else guess / pivots
        return pivots * self.krylov.solve(
            weights, compute, transpose=True, tolerance=self.caution * tolerance, relative=True, guess=guess
        )

    def of_targets(self, targets: Integers, tolerance: float, compute: Compute) -> Floats:
        """V[targets]."""
        rows = self.krylov.columns(targets, compute, self.caution * tolerance, 0, transpose=True).T
        return rows * (self.pivots / self.pivots[targets, None])

    def of_sources(self, sources: Integers, tolerance: float, floors: Floats, compute: Compute) -> Floats:
        """V[:, sources]. Entries below their column's floor have the absolute error of one at the floor."""
        return self.krylov.columns(sources, compute, self.caution * tolerance, floors)
