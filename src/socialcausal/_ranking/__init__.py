"""Scores from the matrix of effects: exactly from a factorization, or approximately at any size."""

from contextlib import suppress

import numpy as np

from socialcausal._base.compute import Compute
from socialcausal._base.types import Floats
from socialcausal._effects.dynamics import MILD_DELTA
from socialcausal._effects.factorized import FactorizedSolver
from socialcausal._effects.iterated import IterativeSolver
from socialcausal._effects.rows import EffectRows
from socialcausal._effects.solver import Solver
from socialcausal._ranking.approximate.rounds import approximate_scores, rough_weights
from socialcausal._ranking.exact.fixed_point import Start, exact_scores
from socialcausal._ranking.scores import DEFAULT_DAMPING, HARMONIC, NoEigenvector, Scores, UnsettledError
from socialcausal.errors import ConvergenceError, option

# With this many pairs for each link, a pass over them takes several times as long as a rough ranking.
HEAD_START_PAIRS = 3000


def score_agents(
    solver: Solver, dose: Floats, damping: float | None, may_damp: bool, tolerance: float, compute: Compute
) -> Scores:
    """The damped score, or where `damping` is None, CausalRank.

    With `may_damp`, the damped score takes the place of a CausalRank that does not exist or does not settle.
    """

    def scores(damping: float | None) -> Scores:
        if not np.count_nonzero(solver.dynamics.out_weights):
            if damping is None:
                raise NoEigenvector
            nothing = np.full(solver.dynamics.size, -np.inf)
            return Scores(nothing, nothing, damping, error=0.0, exact=solver.exact)
        if isinstance(solver, FactorizedSolver):
            rows = solver.rows(dose)
            return exact_scores(rows, damping, compute, _head_start(rows, damping, compute.local))
        assert isinstance(solver, IterativeSolver)
        if solver.stand_ins is not None:
            cause = "only harmonic influence can be approximated where a closed group has no stubbornness"
            raise ConvergenceError(cause, "; use ", HARMONIC, ", or ", option("method", "exact"))
        return approximate_scores(solver, dose, damping, tolerance, compute, may_damp)

    if damping is not None or not may_damp:
        return scores(damping)
    with suppress(NoEigenvector, UnsettledError):
        return scores(None)
    return scores(DEFAULT_DAMPING)


def _head_start(rows: EffectRows, damping: float | None, compute: Compute) -> Start | None:
    dynamics = rows.dynamics
    dear = rows.size**2 > HEAD_START_PAIRS * dynamics.transition.nnz
    if dear and damping != 0 and rows.moderate and dynamics.min_delta >= MILD_DELTA:
        with suppress(ConvergenceError, NoEigenvector, MemoryError):
            found = rough_weights(IterativeSolver(dynamics), rows.dose, damping, compute)
            # An agent who starts at −∞ would stay there.
            return found and Start(*(np.maximum(x, x[x > -np.inf].min()) for x in found))
    return None
