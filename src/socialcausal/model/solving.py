"""The choice between an exact and an approximate answer, for questions that try every agent."""

from collections.abc import Callable
from typing import TypeVar

from socialcausal._base.compute import Compute
from socialcausal._base.types import Flags
from socialcausal._effects.dynamics import MILD_DELTA
from socialcausal._effects.factorized import FactorizedSolver
from socialcausal._effects.iterated import IterativeSolver
from socialcausal._effects.solver import Solver, System, Workload, choose_solver
from socialcausal.model.arguments import approximation_method

Answer = TypeVar("Answer")

APPROXIMATION_SOLVES = 200  # about what an approximate answer costs
DIAGONAL_SHARE = 1 / 6  # of a pass over a source's pairs: the cost of its exact entry on the diagonal


def exact_or_approximate(
    system: System,
    method: str,
    exact: Callable[[FactorizedSolver], Answer],
    approximate: Callable[[IterativeSolver], Answer],
    compute: Compute,
    pairs: float = 0,
) -> Answer:
    """`pairs` are those that the exact answer passes over."""

    def answer(solver: Solver) -> Answer:
        if isinstance(solver, FactorizedSolver):
            return exact(solver)
        assert isinstance(solver, IterativeSolver)
        return approximate(solver)

    # Without forgetting, approximations are rough, so a long factorization is worth its time.
    rough = system.dynamics.delta.mean() < MILD_DELTA
    work = Workload(APPROXIMATION_SOLVES, 1 if rough else pairs)
    return choose_solver(system, approximation_method(method), work, compute, answer)


def moving_pairs(system: System, sources: Flags | bool = True) -> int:
    """The pairs whose source is one of these, and is heard by anyone."""
    return system.dynamics.size * int((sources & (system.dynamics.out_weights > 0)).sum())
