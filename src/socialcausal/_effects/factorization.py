"""The one factorization that serves every intervention.

I − γP is factored without the row and column of a central agent g, the reference node, which keeps it well
conditioned as δ goes to 0. With N its inverse,

    a = γN·P[:, g],   b = γP[g, :]·N,   a_g = b_g = 1,   ε = b·δ,   h = N·βd,   D = b·βd,

the full inverse is G = N + a·bᵀ/ε, and the unpinned state is y = h + a·D/ε.
"""

from typing import NamedTuple

import numpy as np

from socialcausal._base.compute import SERIAL, Compute
from socialcausal._base.threads import cached_property, slices
from socialcausal._base.types import Floats, Integers
from socialcausal._core.effects import reference_node
from socialcausal._core.linalg.triangular_solve import TriangularSolver
from socialcausal._effects.dynamics import Dynamics, Equilibrium
from socialcausal._linalg.gth import Factors, factorize
from socialcausal.errors import InputError

# A reference node this much less central than another agent would cost digits, so that agent takes its place.
POOR_REFERENCE = 1e4
TINY_LEAK = 1e-30  # keeps b finite, so that it can point to that agent
DIAGONALS_PER_TASK = 1024
# Where walks take longer than this to end or to reach the reference node, N is too nearly singular to update.
TRAPPED_WALK = 1e8


class RankOneTerms(NamedTuple):
    """What the reference node adds to N. Walks here end with probability δ at each step."""

    hitting: Floats  # a: the chance that a walk from each agent reaches the reference node
    centrality: Floats  # b: the visits to each agent between two visits to it
    leak: float  # ε: the chance that a walk from it never returns
    partial_state: Floats  # h: the state while it is held at 0
    total_forcing: Floats  # D
    state: Floats  # y, or h where ε = 0


class Elimination(NamedTuple):
    """The part that does not depend on the forcing. `diagonal` is N's, and 0 where it is yet to be found."""

    reference: int
    factors: Factors
    centrality: Floats
    diagonal: Floats


def _eliminate(dynamics: Dynamics, compute: Compute, max_core: float) -> Elimination:
    links, delta = dynamics.transition, dynamics.delta

    def factor(reference: int, leak: Floats) -> Elimination:
        kept = np.arange(dynamics.size - 1, dtype=np.int32)
        kept[reference:] += 1
        factors = factorize(links, leak, kept, compute, max_core)
        solver = TriangularSolver(factors, reference)
        centrality = reference_node.centrality(
            solver, links.indptr, links.indices, links.data, leak, reference
        )
        return Elimination(reference, factors, centrality, np.zeros(dynamics.size))

    found = factor(int(dynamics.out_weights.argmax()), delta)
    if found.centrality.max() < POOR_REFERENCE:
        return found
    reference, centrality = found.reference, found.centrality
    del found  # two cores at once may not fit
    if not np.isfinite(centrality).all():
        centrality = factor(reference, np.maximum(delta, TINY_LEAK)).centrality
    return factor(int(centrality.argmax()), delta)


class Factorization:
    reference: int
    factors: Factors
    _diagonal: Floats

    def __init__(self, dynamics: Dynamics, compute: Compute, max_core: float = np.inf) -> None:
        self.dynamics, self.size, links = dynamics, dynamics.size, dynamics.transition
        if "elimination" not in dynamics.reusable:
            dynamics.reusable["elimination"] = _eliminate(dynamics, compute, max_core)
        self.reference, self.factors, centrality, self._diagonal = dynamics.reusable["elimination"]
        found = reference_node.rank_one_terms(
            self.workspace(), links.indptr, links.indices, links.data, dynamics.delta, self.reference,
            dynamics.forcing, centrality,
        )  # fmt: skip
        if found is None:
            raise InputError(
                "the log-beliefs in this network pass the range of a double, as some agents are all but "
                "unheard or the informativeness is enormous; use a larger delta"
            )
        self.terms = terms = RankOneTerms(centrality=centrality, **found[0])
        if dynamics.forgets:
            self.equilibrium = Equilibrium(
                terms.state, dynamics.link.at(terms.state if dynamics.shared else found[1])
            )
        else:
            self.equilibrium = dynamics.unbounded()

    @cached_property
    def has_traps(self) -> bool:
        """Whether a group without the reference node is all but closed, and has hardly any stubbornness."""
        if not self.dynamics.link.linear or self.dynamics.min_delta * TRAPPED_WALK >= 1:
            return False
        return self.factors.solve(np.ones((1, self.size)), SERIAL).max() > TRAPPED_WALK

    def workspace(self) -> TriangularSolver:
        """For columns of N. Each thread needs its own."""
        return TriangularSolver(self.factors, self.reference)

    def diagonal(self, agents: Integers, compute: Compute) -> Floats:
        """N's diagonal at `agents`, without their columns. What has been worked out is kept."""

        def work_out(part: slice) -> None:
            found = np.empty(len(missing[part]))
            self.workspace().diagonal(missing[part], self.workspace(), found)
            known[missing[part]] = found

        # That of an unpickled model may be read-only.
        known = self._diagonal = np.require(self._diagonal, requirements="W")
        missing = agents[known[agents] == 0]
        compute.map(work_out, slices(len(missing), DIAGONALS_PER_TASK))
        return known[agents]

    def full_diagonal(self, agents: Integers, diagonal: Floats) -> Floats:
        """G's diagonal at `agents`, from N's."""
        return diagonal + (self.terms.hitting * self.terms.centrality)[agents] / self.terms.leak

    def visits(self, weights: Floats, compute: Compute) -> Floats:
        """Gᵀ·weights."""
        through_reference = (weights * self.terms.hitting).sum() / self.terms.leak * self.terms.centrality
        return self.factors.solve(weights[None], compute, transposed=True)[0] + through_reference


def solve_among(
    dynamics: Dynamics,
    y: Floats,
    forcing: Floats,
    free: Integers,
    compute: Compute,
    factors: Factors | None = None,
) -> None:
    """Make y = γPy + forcing hold at the `free` agents, in place. `factors` are those among them.

    No term is subtracted, so this also repairs entries that an update lost to cancellation.
    """
    if factors is None:
        factors = factorize(dynamics.transition, dynamics.delta, free, compute)
    y[:, free] = 0
    right = np.zeros(y.shape)
    right[:, free] = (1 - dynamics.delta[free]) * (dynamics.transition[free] @ y.T).T + forcing[:, free]
    y += factors.solve(right, compute)
