"""Exact sums over walks.

Let a walk start at k and step to in-neighbours, ending with probability δ at each step. V[k, m] counts its
visits to m, leaving out steps from an agent to itself. The chance that it reaches m, which is k's *share* of
a change in m, is V[k, m] / V[m, m].
"""

from typing import Any

import numpy as np

from socialcausal._base.compute import Compute
from socialcausal._base.types import Floats, Integers
from socialcausal._linalg.bicgstab import BiCGSTAB


class Visits:
    """Products with V, for (K, n) weights that are not negative, to a relative `tolerance`."""

    def __init__(self, krylov: BiCGSTAB, tolerance: float, compute: Compute) -> None:
        self.krylov, self.tolerance, self.compute = krylov, tolerance, compute
        self.size = len(krylov.pivots)
        self.links, self.back, self.pivots = krylov.links, krylov.transposed_links, krylov.pivots

    def first_steps(self, weights: Floats) -> Floats:
        """Where walks from agents with these weights are after one step."""
        return self.back @ (weights / self.pivots[:, None])

    def made_by(self, weights: Floats, guess: Floats | None = None) -> Floats:
        """Vᵀ·weights."""
        pivots = self.pivots[:, None]
        return pivots * self._solve(weights, transpose=True, guess=None if guess is None else guess / pivots)

    def of_targets(self, targets: Integers) -> Floats:
        """V[targets]."""
        return self.made_by(self._units(targets)).T

    def of_sources(self, sources: Integers) -> Floats:
        """Vᵀ[sources], each row over the pivot of its source."""
        return self._solve(self._units(sources)).T

    def _units(self, agents: Integers) -> Floats:
        columns = np.zeros((self.size, len(agents)))
        columns[agents, np.arange(len(agents))] = 1
        return columns

    def _solve(self, right: Floats, **options: Any) -> Floats:
        return self.krylov.solve(right, self.compute, tolerance=self.tolerance, relative=True, **options)
