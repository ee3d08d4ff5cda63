"""Harmonic influence: how far the others move, on average, for each unit that one agent is moved.

With G = (I − γP)⁻¹, that of m is the mean over k ≠ m of F_km = G_km / G_mm. The sums of G's columns are one
transposed solve, so with G's diagonal no pass over pairs is needed.
"""

import numpy as np

from socialcausal._base.compute import Compute
from socialcausal._base.threads import slices
from socialcausal._base.types import Floats, Integers
from socialcausal._effects.factorization import Factorization
from socialcausal._effects.factorized import FactorizedSolver
from socialcausal._effects.iterated import IterativeSolver
from socialcausal._effects.rows import block_rows
from socialcausal._effects.solver import Solver
from socialcausal._ranking.approximate.harmonic import approximate_harmonic
from socialcausal._ranking.scores import Scores

# A smaller total has lost more than six digits to the subtraction of F_mm = 1, and is summed term by term.
SMALL_TOTAL = 1e-5
EXACT_ERROR = 1e-10


def harmonic(solver: Solver, tolerance: float, compute: Compute) -> Scores:
    if isinstance(solver, FactorizedSolver):
        return _exact_harmonic(solver.factorization, compute)
    assert isinstance(solver, IterativeSolver)
    with compute.sharing(solver.krylov):
        return approximate_harmonic(solver, tolerance, compute)


def _exact_harmonic(factorization: Factorization, compute: Compute) -> Scores:
    heard, totals = factorization.dynamics.out_weights.nonzero()[0], np.zeros(factorization.size)
    diagonal = factorization.full_diagonal(heard, factorization.diagonal(heard, compute))
    totals[heard] = factorization.visits(np.ones(len(totals)), compute)[heard] / diagonal - 1
    small = np.flatnonzero(totals[heard] < SMALL_TOTAL)

    def sum_again(part: slice) -> None:
        totals[heard[small[part]]] = _column_sums(factorization, heard[small[part]]) / diagonal[small[part]]

    compute.map(sum_again, slices(len(small), block_rows(len(totals))))
    return harmonic_scores(totals, EXACT_ERROR, exact=True)


def harmonic_scores(totals: Floats, error: float, exact: bool) -> Scores:
    logs = np.log(totals, out=np.full(len(totals), -np.inf), where=totals > 0)
    return Scores(logs, logs, None, error, exact)


def _column_sums(factorization: Factorization, sources: Integers) -> Floats:
    """Σ G_km over k ≠ m, for each source m."""
    terms, rows = factorization.terms, np.arange(len(sources))
    columns = np.empty((len(sources), factorization.size))
    factorization.workspace().columns(sources, columns, rows)
    columns += np.outer(terms.centrality[sources] / terms.leak, terms.hitting)
    columns[rows, sources] = 0
    return columns.sum(axis=1)
