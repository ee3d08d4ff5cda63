"""Harmonic influence from one transposed solve and a forward push, checked against exact columns."""

from functools import partial

import numpy as np

from socialcausal._base.compute import Compute
from socialcausal._base.types import Floats, Integers
from socialcausal._effects.iterated import IterativeSolver
from socialcausal._linalg.bicgstab import BiCGSTAB
from socialcausal._linalg.block_iteration import FLOAT_LANES
from socialcausal._linalg.forward_push import ForwardPush, count_arrivals
from socialcausal._linalg.selection import top
from socialcausal._ranking.approximate import verification
from socialcausal._ranking.scores import Scores, inaccurate

EFFORTS = (8, 32, 128, 512, 2048)  # of the push, in each round


def approximate_harmonic(solver: IterativeSolver, tolerance: float, compute: Compute) -> Scores:
    krylov, rng, best = solver.krylov, np.random.default_rng(0), np.inf
    size, precision = len(krylov.pivots), verification.SOLVE_SHARE * tolerance * krylov.caution
    arrivals = count_arrivals(krylov, precision, compute)
    # The chance that a walk's first step leads to an agent is the least of its reaching it.
    least, heard = krylov.transposed_links @ (1 / krylov.pivots), np.flatnonzero(arrivals)
    if not len(heard):
        nothing = np.full(size, -np.inf)
        return Scores(nothing, nothing, None, 0.0, exact=False)

    def log_totals(returns: Floats, agents: Integers | slice) -> Floats:
        with np.errstate(divide="ignore"):
            return np.log(np.maximum((arrivals[agents] - returns) / (1 + returns), least[agents]))

    def exact(agents: Integers) -> Floats:
        solve, floors = (
            partial(_returns, verification.SOLVE_SHARE * tolerance, compute.quiet),
            np.minimum(arrivals[agents], 1),
        )
        return log_totals(verification.in_batches(solve, krylov, agents, floors, size, compute), agents)[None]

    push = ForwardPush(krylov, compute, arrivals)
    for effort in EFFORTS:
        estimate = verification.LogEstimate(log_totals(push.run(effort).returns, slice(None)))
        errors = verification.sample_error([estimate], exact, heard, np.array([tolerance]), rng).relative
        if (error := max(float(errors[0]), verification.SOLVE_SHARE * tolerance)) <= tolerance:
            first = top(estimate.logs, FLOAT_LANES)
            doubt = verification.correct_leaders([estimate], exact, first, errors, tolerance)[1]
            logs = estimate.logs if solver.stand_ins is None else estimate.logs[solver.stand_ins]
            return Scores(logs, logs, None, error, exact=False, sure=not doubt)
        best = min(best, error)
    raise inaccurate(
        best, tolerance, "changes travel too far in this network", "a larger delta or stubbornness"
    )


def _returns(tolerance: float, compute: Compute, krylov: BiCGSTAB, task: tuple[Integers, Floats]) -> Floats:
    """V[m, m] − 1, as a sum over the first step so that nothing is subtracted."""
    agents, floors = task
    columns, steps = krylov.columns(agents, compute, tolerance, floors), krylov.links[agents].tocoo()
    returns = np.bincount(steps.row, steps.data * columns[steps.col, steps.row], len(agents))
    return returns / krylov.pivots[agents]
