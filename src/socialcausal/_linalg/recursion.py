"""Linear recursions on a network: x ← scale·(P x) + keep·x + forcing, over one or several columns."""

from collections.abc import Callable
from functools import partial
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from socialcausal._base.compute import Compute
from socialcausal._base.memory import aligned_zeros
from socialcausal._base.progress import Progress
from socialcausal._base.threads import spans
from socialcausal._base.types import Floats, Integers, Sparse
from socialcausal._core.linalg import csr, tiled_recursion
from socialcausal._core.linalg import recursion as kernel

# Work is counted in entries of the matrix.
ROW_WORK = 8
BLOCK_WORK = 12_000  # a few microseconds: what a thread takes at a time
THREAD_WORK = 500_000  # less does not repay waking a thread
CALL_WORK = 100_000_000  # between two chances for Ctrl-C
BLOCKS_PACKED_AT_ONCE = 32
# A matrix this full is stored whole, where it is not tiny and 32 bits can count its entries.
DENSE_SHARE, DENSE_SIZES = 0.4, range(24, 46_000)
MIN_TILED = 1_000_000  # agents: from here, one column outgrows the cache


class Coefficients(NamedTuple):
    """In the order of their matrix. A constant `keep` or `forcing` has one block's rows."""

    scale: Floats
    keep: Floats
    forcing: Floats


class PackedMatrix:
    """A square CSR matrix, packed for repeated products. Packing costs about as much as ten of them.

    Rows and columns are renumbered alike: place i holds agent `order[i]`, and agent k is at `places[k]`.
    Agents of high out-degree come first, so that they stay in cache, and then rows go by length. Where each
    row's entries are all equal, as under the averaging rule, `factors` holds them and `weights` is None.
    Unless `weighted`, every stored entry off the diagonal counts as 1, and the diagonal as 0.
    """

    indices: Integers | None
    weights: Floats | None
    block_rows = BLOCK_WORK // ROW_WORK + kernel.GROUP  # at most

    def __init__(self, matrix: Sparse, compute: Compute, *, weighted: bool = True) -> None:
        self.size = self.popular = size = matrix.shape[0]
        self.factors: Floats | float = 1.0
        counts, loops = np.zeros(size, np.int32), np.zeros(size, np.uint8)
        if weighted and size in DENSE_SIZES and matrix.nnz >= DENSE_SHARE * size**2:
            self._arrange(np.arange(size), np.arange(size + 1, dtype=np.int32) * size, loops)
            self.indices, self.weights = None, matrix.toarray().ravel()
            return

        indptr, indices = (x.astype(np.int32, copy=False) for x in (matrix.indptr, matrix.indices))
        data = matrix.data if weighted and len(indices) else None
        csr.count_columns(indptr, indices, counts, loops, 0, size)
        self._arrange(kernel.sort_keys(indptr, counts).argsort(kind="stable"), indptr, loops * (not weighted))

        even, entries = data is None or kernel.rows_are_even(indptr, data), int(self.starts[-1])
        if even and data is not None:
            self.factors = data.take(indptr[self.order], mode="clip")
        self.indices = np.zeros(entries + kernel.LOOKAHEAD, np.int32)
        self.weights = None if even else np.empty(entries)
        source = (indptr, indices, data, self.order, self.places)
        pack = partial(kernel.pack, *source, self.starts, self.indices, self.weights)
        cuts = [*self.bounds[:-1:BLOCKS_PACKED_AT_ONCE].tolist(), size]
        compute.map(lambda rows: pack(*rows), list(pairwise(cuts)))
        if self.largest_team > 1:
            self.popular = self._read_from_afar(self.indices)

    def _read_from_afar(self, indices: Integers) -> int:
        """About how many of the first columns a thread needs from the others, by one entry of each block."""
        starts, first, last = self.starts[self.bounds], self.bounds[:-1], self.bounds[1:]
        columns, reach = indices[starts[:-1] + np.diff(starts) // 2], last - first
        columns[(first - reach <= columns) & (columns < last + reach)] = 0
        return min(self.size, 2 * int(np.sort(columns)[3 * len(columns) // 4]))

    def _arrange(self, order: Integers, indptr: Integers, dropped: Integers) -> None:
        """Number the rows, and cut them at `bounds` into blocks of about equal work."""
        self.order, self.places = order, np.empty(self.size, np.int32)
        self.starts = np.empty(self.size + 1, np.int32)
        self.bounds = kernel.arrange(indptr, dropped, order, self.places, self.starts, ROW_WORK, BLOCK_WORK)
        self.work = int(self.starts[-1]) + ROW_WORK * self.size
        self.largest_team = len(self.bounds) // 3

    def steps_per_call(self, columns: int) -> int:
        return max(1, CALL_WORK // (self.work * columns))

    def step(
        self,
        terms: Coefficients,
        states: Floats,
        steps: range,
        inputs: Floats | None,
        sums: Floats | None,
        compute: Compute,
    ) -> None:
        """Step t goes from states[t] into the next of `states`, round and round. `sums` gets its sums."""
        columns = states.shape[2]
        parts = None if sums is None else np.zeros((len(steps), len(self.bounds) - 1, columns))
        call = partial(kernel.advance, self, *terms, inputs, parts, states, steps.start, len(steps))
        run_team(call, len(steps) * columns * self.work, self.largest_team, compute)
        if parts is not None:
            parts.sum(axis=1, out=sums)


class TiledMatrix:
    """Ones off the diagonal, for one column that outgrows the cache; see tiled_recursion.pyx.

    It takes no inputs. Agents keep their order. Each of `bands` is where its tiles start, its first row and
    its last.
    """

    factors, block_rows = 1.0, tiled_recursion.SIDE

    def __init__(self, matrix: Sparse, compute: Compute) -> None:
        self.size = size = matrix.shape[0]
        self.order = self.places = np.arange(size)
        self.entries = np.zeros(matrix.nnz + tiled_recursion.LOOKAHEAD, np.uint32)
        rows = spans(size, tiled_recursion.SIDE)
        self.bands = [(np.empty(len(rows) + 1, np.int32), first, last) for first, last in rows]

        def sort(band: tuple[Integers, int, int]) -> None:
            starts, first, last = band
            cursors = np.zeros(size // tiled_recursion.RUN + 2, np.int32)
            tiled_recursion.pack(matrix.indptr, matrix.indices, first, last, cursors, starts, self.entries)

        compute.map(sort, self.bands)

    def steps_per_call(self, columns: int) -> int:
        return 1

    def step(
        self,
        terms: Coefficients,
        states: Floats,
        steps: range,
        inputs: Floats | None,
        sums: Floats | None,
        compute: Compute,
    ) -> None:
        assert inputs is None and len(steps) == 1
        old, new = (states[t % len(states), :, 0] for t in (steps.start, steps.stop))
        fill = partial(
            tiled_recursion.step, self.entries, terms.scale, terms.keep, terms.forcing[:, 0], old, new
        )
        total = sum(compute.map(lambda band: fill(*band), self.bands))
        if sums is not None:
            sums[0] = total


def pack_pattern(matrix: Sparse, compute: Compute) -> PackedMatrix | TiledMatrix:
    """1 for each entry off the diagonal, laid out for a recursion of one column without inputs."""
    if matrix.shape[0] < MIN_TILED:
        return PackedMatrix(matrix, compute, weighted=False)
    return TiledMatrix(matrix, compute)


def run_team(call: Callable[[Integers, int], None], work: int, largest_team: int, compute: Compute) -> None:
    """Run `call(barrier, member)` on as many threads as the work can keep busy; see work_stealing.h."""
    team = max(1, min(compute.threads, largest_team, work // THREAD_WORK))
    compute.map(partial(call, np.zeros((team + 1, kernel.APART), np.int64)), range(team))


class Recursion:
    """x ← scale·(P x) + keep·x + forcing, from x = `start`, which is (K,) or (K, columns), or else 0.

    `scale` and `keep` are numbers or (K,), and `forcing` broadcasts to `start`. The rows at the positions
    `pinned` stay as they start. All are finite, and in the agents' own order. Each step advances `bar` by 1.
    """

    def __init__(
        self,
        matrix: PackedMatrix | TiledMatrix,
        compute: Compute,
        start: Floats | None = None,
        *,
        scale: Floats | float = 1.0,
        keep: Floats | float = 0.0,
        forcing: Floats | float = 0.0,
        pinned: Integers | None = None,
        bar: Progress | None = None,
    ) -> None:
        self.matrix, self._compute, self._bar, size = matrix, compute, bar, matrix.size
        self._shape = (size,) if start is None else start.shape
        self._states, self._current = aligned_zeros(2, size, 1 if start is None else start.size // size), 0
        if start is not None:
            self.state[...] = start[matrix.order]
        self._pinned = matrix.places[[] if pinned is None else pinned]
        # A constant is read from the cache where an array would come from memory.
        rows = size if len(self._pinned) else min(size, matrix.block_rows)
        scale, keep = self._arranged(scale, size), self._arranged(keep, rows)
        scale *= matrix.factors
        forcing = self._arranged(forcing, rows, *self._shape[1:])
        scale[self._pinned], keep[self._pinned], forcing[self._pinned] = 0, 1, 0
        self._terms = Coefficients(scale, keep, forcing.reshape(len(forcing), -1))

    def _arranged(self, values: Floats | float, rows: int, *columns: int) -> Floats:
        """A new array in the matrix's order. That of a constant has only `rows`."""
        if np.ndim(values) == 0:
            return np.full((rows, *columns), values, np.float64)
        spread = np.broadcast_to(values, (self.matrix.size, *columns))
        return np.ascontiguousarray(spread.take(self.matrix.order, axis=0), np.float64)

    @property
    def state(self) -> Floats:
        """x in the order of `matrix.order`: a writable view, good until the next step."""
        return self._states[self._current].reshape(self._shape)

    def values(self) -> Floats:
        """A copy of x in the agents' own order."""
        return self.state.take(self.matrix.places, axis=0)

    def advance(self, steps: int, inputs: Floats | None = None, sums: Floats | None = None) -> None:
        """Take `steps` steps.

        Step t adds `inputs[t]` too, which is in the order of `matrix.order`. Its pinned rows are zeroed.
        `sums`, of shape (steps, columns), receives the sum of x over the rows after each step.
        """
        self._run(self._states, self._current, steps, inputs, sums)
        self._current = (self._current + steps) % 2

    def trace(self, steps: int, inputs: Floats | None = None, sums: Floats | None = None) -> Floats:
        """Like `advance`, and returns `state` after each step."""
        states = aligned_zeros(steps + 1, *self._states.shape[1:])
        states[0] = self._states[self._current]
        self._run(states, 0, steps, inputs, sums)
        self._states[self._current] = states[-1]
        return states[1:].reshape(steps, *self._shape)

    def _run(
        self, states: Floats, current: int, steps: int, inputs: Floats | None, sums: Floats | None
    ) -> None:
        if inputs is not None:
            inputs = inputs.reshape(steps, *states.shape[1:])
            inputs[:, self._pinned] = 0
        for first, last in spans(steps, self.matrix.steps_per_call(states.shape[2])):
            added, totals = (None if x is None else x[first:last] for x in (inputs, sums))
            self.matrix.step(
                self._terms, states, range(current + first, current + last), added, totals, self._compute
            )
            if self._bar is not None:
                self._bar.advance(last - first)
