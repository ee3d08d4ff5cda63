"""Factors I − γP among a set of agents: sparse rounds while they pay, then a dense core."""

from functools import partial
from typing import NamedTuple

import numpy as np

from socialcausal._base.memory import require_memory
from socialcausal._base.threads import run_tasks, spans
from socialcausal._base.types import Floats, Integers, Sparse
from socialcausal._core.linalg import gth_eliminate, triangular_solve
from socialcausal._linalg.dense_inverse import UNBLOCKED, invert
from socialcausal.errors import TooLargeError

# A round rewrites every entry that is left. That costs about as much as this many operations in BLAS.
OPERATIONS_PER_ENTRY = 600
DENSE_ENOUGH = 0.1
# Fill slows every later solve, so one pivot may cause only this much for each agent that is left.
MOST_FILL = 0.5
# Agents with more pairs of in- and out-links than this seldom leave the core.
TANGLED = 400
CORE_ROWS = 1024  # of the inverse, in one task of a solve


class Remainder(NamedTuple):
    """What is left to eliminate: W in CSR form, the leak, and the agent of each row."""

    starts: Integers
    columns: Integers
    values: Floats
    leak: Floats
    agents: Integers


class Triangle(NamedTuple):
    """For each pivot, the agents that it links to and the links' weights."""

    starts: Integers
    agents: Integers
    values: Floats


class Factors(NamedTuple):
    """N, the inverse of I − γP among some of `size` agents, padded with zeros for the others."""

    size: int
    order: Integers
    reciprocal: Floats
    lower: Triangle
    upper: Triangle
    core: Integers
    inverse: Floats

    def solve(self, right: Floats, transposed: bool = False, threads: int | None = None) -> Floats:
        """N, or Nᵀ, times each row of `right`."""
        parts = spans(len(self.core), CORE_ROWS)
        run_in_parts = partial(run_tasks, tasks=parts, threads=threads) if len(parts) > 1 else None
        return triangular_solve.Solver(self).solve(
            np.ascontiguousarray(right, np.float64), transposed, run_in_parts
        )


def factorize(
    listening: Sparse,
    delta: Floats,
    kept: Integers,
    *,
    largest_core: float = np.inf,
    threads: int | None = None,
    progress: bool | None = None,
) -> Factors:
    """Factor among the `kept` agents, or raise `TooLargeError` as soon as the core proves too large."""
    kept = kept.astype(np.int32, copy=False)
    left = Remainder(
        *gth_eliminate.restrict(listening.indptr, listening.indices, listening.data, delta, kept), kept
    )
    rounds: list[tuple] = []
    most_entries = 4 * len(left.values) + largest_core**2 * DENSE_ENOUGH / 4
    while len(left.agents) > UNBLOCKED and len(left.values) < DENSE_ENOUGH * len(left.agents) ** 2:
        step = _round(left, np.inf if rounds else largest_core) if len(left.values) <= most_entries else None
        if step is None:
            break
        left = step[0]
        rounds.append(step[1])

    size = len(left.agents)
    if size > largest_core:
        raise TooLargeError(f"the network's dense core has more than {largest_core:,.0f} agents")
    require_memory(8 * size**2, f"a dense core of {size:,} agents", 'try method="auto"')
    inverse = np.zeros((size, size))
    run_tasks(
        lambda span: gth_eliminate.scatter_transposed(*left[:3], inverse, *span), spans(size, 1024), threads
    )
    if size:
        invert(inverse, left.leak, threads, progress)
    return Factors(len(delta), *_joined(rounds), left.agents, inverse)


def _round(left: Remainder, most_tangled: float) -> tuple[Remainder, tuple] | None:
    """Eliminate an independent set of the agents that cause least fill, unless BLAS would be quicker."""
    size = len(left.agents)
    heard, listeners = np.diff(left.starts), np.zeros(size, np.int64)
    gth_eliminate.column_counts(left.columns, listeners)
    fill = heard * listeners
    if np.count_nonzero(fill > TANGLED) > most_tangled:
        return None
    candidates = np.flatnonzero(
        fill <= min(2 * np.partition(fill, size // 4)[size // 4] + 4, MOST_FILL * size)
    )
    chosen = gth_eliminate.independent_set(
        left.starts, left.columns, candidates[np.argsort(fill[candidates], kind="stable")]
    )
    if 6 * size**2 * len(chosen) < OPERATIONS_PER_ENTRY * (len(left.values) + 10 * size):
        return None
    # Rows of equal length side by side keep the solves' branches predictable.
    chosen = chosen[np.lexsort((chosen, heard[chosen]))]
    lower, upper = listeners[chosen], heard[chosen]
    rest, (reciprocal, *links) = gth_eliminate.eliminate(
        *left, chosen, _starts(lower), int(upper.sum()), int(lower @ upper)
    )
    return Remainder(*rest), (left.agents[chosen], reciprocal, lower, *links[:2], upper, *links[2:])


def _starts(counts: Integers) -> Integers:
    return np.concatenate(([0], np.cumsum(counts)))


_NO_AGENTS, _NO_VALUES = np.empty(0, np.int32), np.empty(0)
_NO_LINKS = Triangle(np.zeros(1, np.int64), _NO_AGENTS, _NO_VALUES)


def _joined(rounds: list[tuple]) -> tuple[Integers, Floats, Triangle, Triangle]:
    if not rounds:
        return _NO_AGENTS, _NO_VALUES, _NO_LINKS, _NO_LINKS
    order, reciprocal, *links = map(np.concatenate, zip(*rounds, strict=True))
    return (
        order,
        reciprocal,
        Triangle(_starts(links[0]), *links[1:3]),
        Triangle(_starts(links[3]), *links[4:]),
    )
