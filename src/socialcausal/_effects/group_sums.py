"""Sums of effects from each group on each group, without those of an agent on itself.

`codes` has each agent's group, or −1 for none. A dose of None asks for F_km = G_km / G_mm, which is how far
k's shared state moves for each unit that m's is moved.
"""

from functools import partial

import numpy as np

from socialcausal._base.compute import Compute
from socialcausal._base.memory import LANES
from socialcausal._base.threads import slices
from socialcausal._base.types import Floats, Integers
from socialcausal._effects.factorized import FactorizedSolver
from socialcausal._effects.link import VALUE
from socialcausal._effects.rows import EffectRows
from socialcausal._effects.solver import Solver, System, Workload, choose_solver

# The sources whose rows are solved, in all and at least in each group. Four times as many halve the error.
SAMPLED, LEAST_SAMPLED = 128, 8


def group_sums(
    system: System, codes: Integers, dose: Floats | None, method: str, compute: Compute
) -> tuple[Floats, Floats | None]:
    """The sums, with a row for each group of sources, and their standard errors unless they are exact."""
    dynamics, sizes = system.dynamics, np.bincount(codes + 1)[1:]
    if dose is None and dynamics.unanimous:
        system.require_steady_state(compute)
        return np.outer(sizes, sizes) - np.diag(sizes * 1.0), None
    sources = np.flatnonzero((codes >= 0) & (dynamics.out_weights > 0))
    linear = dose is None or dynamics.link.linear

    def answer(solver: Solver) -> tuple[Floats, Floats | None]:
        if not isinstance(solver, FactorizedSolver):
            return _sampled(solver, codes, sources, dose, compute)
        if linear:
            return _by_transposed_solves(solver, codes, sources, dose, compute, sources[:0])[0], None
        assert dose is not None
        return _by_rows(solver.rows(dose), codes, sources, compute), None

    # Iteration contracts a group that agrees to its hub, and so has no F for its members.
    method = "exact" if dose is None and dynamics.consensus is not None else method
    work = Workload(np.inf, pairs=dynamics.size * (1 if linear else max(1, len(sources))))
    return choose_solver(system, method, work, compute, answer)


def _totals(codes: Integers, values: Floats, count: int) -> Floats:
    return np.bincount(codes + 1, values, count + 1)[1:].astype(float)


def _by_transposed_solves(
    solver: Solver, codes: Integers, sources: Integers, dose: Floats | None, compute: Compute, kept: Integers
) -> tuple[Floats, Floats]:
    """Where effects are in proportion to F, one solve sums them over a group of targets.

    Returns the sums, and a row with the terms of each source in `kept`.
    """
    count, gaps = codes.max() + 1, np.ones(len(sources))
    if dose is not None:
        y, baseline = solver.equilibrium(compute)
        gaps = baseline.unit * (y[0, sources] - dose[0])
    diagonal, places = solver.diagonal(compute)[sources], np.searchsorted(sources, kept)
    sums, rows = np.empty((count, count)), np.empty((len(kept), count))
    for group in range(count):
        inside = 1.0 * (codes == group)
        terms = gaps * np.maximum(solver.visits(inside, compute)[sources] / diagonal - inside[sources], 0)
        sums[:, group], rows[:, group] = _totals(codes[sources], terms, count), terms[places]
    return sums, rows


def _by_rows(rows: EffectRows, codes: Integers, sources: Integers, compute: Compute) -> Floats:
    count = codes.max() + 1
    tasks = [x for group in range(count) for x in rows.tasks(sources[codes[sources] == group], compute)]
    sums, found = np.zeros((count, count)), compute.spread(partial(_row_sums, codes), rows, tasks, "groups")
    for task, part in zip(tasks, found, strict=True):
        sums[codes[task[0]]] += part
    return sums


def _row_sums(codes: Integers, rows: EffectRows, sources: Integers) -> Floats:
    on_each = np.zeros(rows.size)
    for _, effects in rows.row_blocks(sources, VALUE):
        on_each += effects.sum(axis=0)
    return _totals(codes, on_each, codes.max() + 1)


def _sampled(
    solver: Solver, codes: Integers, sources: Integers, dose: Floats | None, compute: Compute
) -> tuple[Floats, Floats]:
    """Hansen and Hurwitz's estimator, from the true rows of sources drawn by their likely total effect.

    Where effects are linear, it estimates only what transposed solves miss, whose diagonal is an estimate.
    """
    dynamics, count, rng = solver.dynamics, codes.max() + 1, np.random.default_rng(0)
    likely = np.ones(dynamics.size)
    if has_inverse := dynamics.forgets and dynamics.consensus is None:
        likely = np.maximum(solver.visits(likely, compute, 1e-6) / solver.diagonal(compute) - 1, 1e-12)
        if dose is not None:
            likely *= np.abs(solver.equilibrium(compute).state - dose[:, None]).max(axis=0) + 1e-12
    draws, drawn, chances = max(LEAST_SAMPLED, SAMPLED // count), [], np.zeros(dynamics.size)
    for group in range(count):
        if len(members := sources[codes[sources] == group]) > draws:
            chances[members] = likely[members] / likely[members].sum()
            members = rng.choice(members, draws, p=chances[members])
        drawn.append(members)
    solved, (sums, errors) = np.unique(np.concatenate(drawn)), np.zeros((2, count, count))
    rows, guesses = _true_sums(solver, codes, solved, dose, compute), np.zeros((len(solved), count))
    if has_inverse and (dose is None or dynamics.link.linear):
        sums, guesses = _by_transposed_solves(solver, codes, sources, dose, compute, solved)
    for group, members in enumerate(drawn):
        places = np.searchsorted(solved, members)
        if chances[members].any():
            each = (rows - guesses)[places] / chances[members, None]
            sums[group] += each.mean(axis=0)
            errors[group] = each.std(axis=0, ddof=1) / np.sqrt(draws)
        else:
            sums[group] = rows[places].sum(axis=0)
    return sums, errors


def _true_sums(
    solver: Solver, codes: Integers, sources: Integers, dose: Floats | None, compute: Compute
) -> Floats:
    sums = np.empty((len(sources), codes.max() + 1))
    for part in slices(len(sources), LANES):
        block = sources[part]
        if dose is None:
            rows = np.array([solver.pin(x, compute).response(np.ones((1, 1)))[0] for x in block[:, None]])
        else:
            rows = solver.effects(block, None, dose, VALUE, compute)
        rows[np.arange(len(block)), block] = 0
        sums[part] = [_totals(codes, row, sums.shape[1]) for row in rows]
    return sums
