"""The one factorization that serves every intervention.

I − γP is factored without the row and column of a central agent g, the ground, which keeps it well
conditioned as δ goes to 0. With N its inverse,

    a = γN·P[:, g],   b = γP[g, :]·N,   a_g = b_g = 1,   ε = b·δ,   h = N·βd,   D = b·βd,

the full inverse is N + a·bᵀ/ε, and the idle state is y = h + a·D/ε.
"""

import numpy as np

from socialcausal._base.threads import run_tasks, spans
from socialcausal._base.types import Floats, Integers
from socialcausal._core.effects import reference_node
from socialcausal._core.linalg import triangular_solve
from socialcausal._effects.dynamics import Dynamics, Idle
from socialcausal._linalg.gth import factorize
from socialcausal.errors import InputError

# A ground this much less central than another agent would cost digits, so that agent takes its place.
POOR_GROUND = 1e4
FAINT_LEAK = 1e-30  # keeps b finite, so that it can point to that agent
# Cores that two processor cores invert in about a second, and in about two minutes.
QUICK_CORE, LARGE_CORE = 3000, 17_000


class Factorization:
    def __init__(
        self,
        dynamics: Dynamics,
        largest_core: float = np.inf,
        threads: int | None = None,
        progress: bool | None = None,
    ) -> None:
        self.dynamics = dynamics
        links, delta = dynamics.listening, dynamics.delta
        system = (links.indptr, links.indices, links.data, delta)
        self.ground = int(dynamics.attention.argmax())

        def factor(leak: Floats) -> None:
            kept = np.arange(len(delta) - 1, dtype=np.int32)
            kept[self.ground :] += 1
            vars(self).pop("factors", None)  # two cores at once may not fit
            self.factors = factorize(
                links, leak, kept, largest_core=largest_core, threads=threads, progress=progress
            )
            solver = triangular_solve.Solver(self.factors)
            self.b = reference_node.centrality(solver, *system[:3], leak, self.ground)

        factor(delta)
        if not self.b.max() < POOR_GROUND:
            if not np.isfinite(self.b).all():
                factor(np.maximum(delta, FAINT_LEAK))
            self.ground = int(self.b.argmax())
            factor(delta)

        solver = triangular_solve.Solver(self.factors)
        if (settled := reference_node.settle(solver, *system, self.ground, dynamics.drive, self.b)) is None:
            raise InputError(
                "the log-beliefs in this network pass the range of a double, as some agents are all but "
                "unheard or the informativeness is enormous; use a larger delta"
            )
        # Under NBSL the idle y is infinite, and the one here is never read.
        self.a, self.epsilon, self.h, self.total_drive, self.y, combined = settled
        self.idle = Idle((self.y if dynamics.shared else combined) if dynamics.forgets else None)
        self._diagonal = np.zeros(len(delta))

    def diagonal(self, agents: Integers, threads: int | None = None) -> Floats:
        """N's diagonal at `agents`, without their columns. What has been worked out is kept."""

        def work_out(span: tuple[int, int]) -> None:
            part, found = missing[slice(*span)], np.empty(span[1] - span[0])
            solver, twin = (triangular_solve.Solver(self.factors, self.ground) for _ in range(2))
            solver.diagonal(part, twin, found)
            self._diagonal[part] = found

        missing = agents[self._diagonal[agents] == 0]
        run_tasks(work_out, spans(len(missing), 1024), threads)
        return self._diagonal[agents]
