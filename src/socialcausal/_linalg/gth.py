"""Factors I − γP among a set of agents: sparse rounds while they pay, then a dense core.

The elimination is that of Grassmann, Taksar and Heyman (GTH), in which no step subtracts.
"""

from functools import partial
from typing import NamedTuple

import numpy as np

from socialcausal._base.compute import Compute
from socialcausal._base.memory import require_memory
from socialcausal._base.threads import spans
from socialcausal._base.types import Floats, Integers, Sparse
from socialcausal._core.linalg import csr, gth_eliminate
from socialcausal._core.linalg.triangular_solve import TriangularSolver
from socialcausal._linalg.dense_inverse import UNBLOCKED, invert
from socialcausal.errors import TooLargeError

# A round rewrites every entry that is left. That costs about as much as this many operations in BLAS.
OPERATIONS_PER_ENTRY = 600
DENSE_ENOUGH = 0.1  # the share of entries from which BLAS takes over
# Fill slows every later solve, so one pivot may cause only this much for each agent that is left.
MAX_FILL = 0.5
# An agent's Markowitz cost is its in-degree times its out-degree. Past this one, it seldom leaves the core.
HIGH_MARKOWITZ_COST = 400
CORE_ROWS = 1024  # of the inverse, in one task of a solve


class CoreTooLargeError(TooLargeError):
    """The core passes the limit that was set. Unlike a shortage of memory, that does not change."""


class Remainder(NamedTuple):
    """What is left to eliminate: W in CSR form, the leak, and the agent of each row."""

    starts: Integers
    columns: Integers
    values: Floats
    leak: Floats
    agents: Integers


class SparseTriangle(NamedTuple):
    """For each pivot, the agents that it links to and the links' weights."""

    starts: Integers
    agents: Integers
    values: Floats


class Factors(NamedTuple):
    """N, the inverse of I − γP among some of `size` agents, padded with zeros for the others."""

    size: int
    order: Integers
    reciprocal: Floats
    lower: SparseTriangle
    upper: SparseTriangle
    core: Integers
    inverse: Floats

    def solve(self, right: Floats, compute: Compute, transposed: bool = False) -> Floats:
        """N, or Nᵀ, times each row of `right`."""
        parts = spans(len(self.core), CORE_ROWS)
        run_in_parts = partial(compute.map, tasks=parts) if len(parts) > 1 else None
        return TriangularSolver(self).solve(np.ascontiguousarray(right, np.float64), transposed, run_in_parts)


def factorize(
    transition: Sparse, delta: Floats, kept: Integers, compute: Compute, max_core: float = np.inf
) -> Factors:
    """Factor among the `kept` agents, or raise `CoreTooLargeError` as soon as the core proves too large."""
    kept = kept.astype(np.int32, copy=False)
    left = Remainder(
        *gth_eliminate.restrict(transition.indptr, transition.indices, transition.data, delta, kept), kept
    )
    rounds: list[tuple] = []
    max_entries = 4 * len(left.values) + max_core**2 * DENSE_ENOUGH / 4
    while len(left.agents) > UNBLOCKED and len(left.values) < DENSE_ENOUGH * len(left.agents) ** 2:
        step = _round(left, np.inf if rounds else max_core) if len(left.values) <= max_entries else None
        if step is None:
            break
        left = step[0]
        rounds.append(step[1])

    size = len(left.agents)
    if size > max_core:
        raise CoreTooLargeError(f"the network's dense core has more than {max_core:,.0f} agents")
    require_memory(8 * size**2, f"a dense core of {size:,} agents", "free some, or use a part of the network")
    inverse = np.zeros((size, size))
    compute.map(
        lambda span: gth_eliminate.scatter_transposed(*left[:3], inverse, *span), spans(size, CORE_ROWS)
    )
    if size:
        invert(inverse, left.leak, compute)
    return Factors(len(delta), *_joined(rounds), left.agents, inverse)


def _round(left: Remainder, max_core: float) -> tuple[Remainder, tuple] | None:
    """Eliminate an independent set of the agents of least Markowitz cost, unless BLAS would be quicker."""
    size = len(left.agents)
    row_counts, column_counts = np.diff(left.starts), np.zeros(size, np.int32)
    csr.count_columns(left.starts, left.columns, column_counts, np.empty(size, np.uint8), 0, size)
    costs = row_counts * column_counts
    if np.count_nonzero(costs > HIGH_MARKOWITZ_COST) > max_core:
        return None
    candidates = np.flatnonzero(
        costs <= min(2 * np.partition(costs, size // 4)[size // 4] + 4, MAX_FILL * size)
    )
    chosen = gth_eliminate.independent_set(
        left.starts, left.columns, candidates[np.argsort(costs[candidates], kind="stable")]
    )
    if 6 * size**2 * len(chosen) < OPERATIONS_PER_ENTRY * (len(left.values) + 10 * size):
        return None
    # Rows of equal length side by side keep the solves' branches predictable.
    chosen = chosen[np.lexsort((chosen, row_counts[chosen]))]
    lower, upper = column_counts[chosen].astype(np.int64), row_counts[chosen]
    rest, (reciprocal, *links) = gth_eliminate.eliminate(
        *left, chosen, _starts(lower), int(upper.sum()), int(lower @ upper)
    )
    return Remainder(*rest), (left.agents[chosen], reciprocal, lower, *links[:2], upper, *links[2:])


def _starts(counts: Integers) -> Integers:
    return np.concatenate(([0], np.cumsum(counts)))


_NO_AGENTS, _NO_VALUES = np.empty(0, np.int32), np.empty(0)
_NO_LINKS = SparseTriangle(np.zeros(1, np.int64), _NO_AGENTS, _NO_VALUES)


def _joined(rounds: list[tuple]) -> tuple[Integers, Floats, SparseTriangle, SparseTriangle]:
    if not rounds:
        return _NO_AGENTS, _NO_VALUES, _NO_LINKS, _NO_LINKS
    order, reciprocal, *links = map(np.concatenate, zip(*rounds, strict=True))
    lower, upper = (SparseTriangle(_starts(links[i]), *links[i + 1 : i + 3]) for i in (0, 3))
    return order, reciprocal, lower, upper
