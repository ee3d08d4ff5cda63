"""Scores from the matrix of effects: exactly from a factorization, or approximately at any size."""

from contextlib import suppress

import numpy as np

from socialcausal._base.compute import Compute
from socialcausal._base.types import Floats
from socialcausal._effects.factorized import FactorizedSolver
from socialcausal._effects.iterated import IterativeSolver
from socialcausal._effects.solver import Solver
from socialcausal._ranking.approximate.rounds import approximate_scores
from socialcausal._ranking.exact.fixed_point import exact_scores
from socialcausal._ranking.scores import DEFAULT_DAMPING, NoEigenvector, Scores


def score_agents(
    solver: Solver, dose: Floats, damping: float | None, tolerance: float | None, compute: Compute
) -> Scores:
    """CausalRank where `damping` is None and there is one, and otherwise the damped score."""

    def scores(damping: float | None) -> Scores:
        if isinstance(solver, FactorizedSolver):
            return exact_scores(solver.rows(dose), damping, compute)
        assert isinstance(solver, IterativeSolver)
        return approximate_scores(solver, dose, damping, tolerance, compute)

    dynamics, fallback = solver.dynamics, DEFAULT_DAMPING if damping is None else damping
    if not np.count_nonzero(dynamics.out_weights):
        nothing = np.full(dynamics.size, -np.inf)
        return Scores(nothing, nothing, fallback, error=0.0, exact=solver.exact)
    if damping is None and dynamics.is_strongly_connected:
        with suppress(NoEigenvector):
            return scores(None)
    return scores(fallback)
