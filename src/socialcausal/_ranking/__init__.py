"""Scores from the matrix of effects: exactly from a factorization, or approximately at any size."""

import numpy as np

from socialcausal._base.compute import Compute
from socialcausal._base.types import Floats
from socialcausal._effects.factorized import FactorizedSolver
from socialcausal._effects.iterated import IterativeSolver
from socialcausal._effects.solver import Solver
from socialcausal._ranking.approximate.rounds import approximate_scores
from socialcausal._ranking.exact.fixed_point import exact_scores
from socialcausal._ranking.scores import NoEigenvector, Scores


def score_agents(
    solver: Solver, dose: Floats, damping: float | None, tolerance: float | None, compute: Compute
) -> Scores:
    """CausalRank where `damping` is None, which may raise `NoEigenvector`, and otherwise the damped score."""
    if not np.count_nonzero(solver.dynamics.out_weights):
        if damping is None:
            raise NoEigenvector
        nothing = np.full(solver.dynamics.size, -np.inf)
        return Scores(nothing, nothing, damping, error=0.0, exact=solver.exact)
    if isinstance(solver, FactorizedSolver):
        return exact_scores(solver.rows(dose), damping, compute)
    assert isinstance(solver, IterativeSolver)
    return approximate_scores(solver, dose, damping, tolerance, compute)
