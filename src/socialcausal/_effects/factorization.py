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


class Factorization:
    def __init__(self, dynamics: Dynamics, compute: Compute, max_core: float = np.inf) -> None:
        self.dynamics, self.size = dynamics, dynamics.size
        links, delta = dynamics.transition, dynamics.delta
        arrays = (links.indptr, links.indices, links.data)
        self.reference = int(dynamics.out_weights.argmax())

        def factor(leak: Floats) -> tuple[TriangularSolver, Floats]:
            kept = np.arange(self.size - 1, dtype=np.int32)
            kept[self.reference :] += 1
            self.factors = factorize(links, leak, kept, compute, max_core)
            solver = self.workspace()
            return solver, reference_node.centrality(solver, *arrays, leak, self.reference)

        solver, centrality = factor(delta)
        if not centrality.max() < POOR_REFERENCE:
            del solver, self.factors  # two cores at once may not fit
            if not np.isfinite(centrality).all():
                centrality = factor(np.maximum(delta, TINY_LEAK))[1]
                del self.factors
            self.reference = int(centrality.argmax())
            solver, centrality = factor(delta)

        found = reference_node.rank_one_terms(
            solver, *arrays, delta, self.reference, dynamics.forcing, centrality
        )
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
        self._diagonal = np.zeros(self.size)

    @cached_property
    def has_traps(self) -> bool:
        """Whether some group that hardly forgets is all but closed, and leaves out the reference node."""
        if not self.dynamics.forgets or self.dynamics.min_delta * TRAPPED_WALK >= 1:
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

        known = self._diagonal.copy()  # that of an unpickled model may be read-only
        missing = agents[known[agents] == 0]
        compute.map(work_out, slices(len(missing), DIAGONALS_PER_TASK))
        self._diagonal = known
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
