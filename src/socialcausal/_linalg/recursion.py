"""Linear recursions on a network: x ← scale·(P x) + keep·x + drive, over one or several columns."""

from collections.abc import Callable
from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np

from socialcausal._base.memory import aligned_zeros
from socialcausal._base.progress import Progress
from socialcausal._base.threads import run_tasks, spans, thread_count
from socialcausal._base.types import Floats, Integers, Sparse
from socialcausal._core.linalg import recursion as kernel

# Work is counted in entries of the matrix.
ROW_WORK = 8
BLOCK_WORK = 12_000  # a few microseconds: what a thread takes at a time
THREAD_WORK = 500_000  # less does not repay waking a thread
CALL_WORK = 100_000_000  # between two chances for Ctrl-C
BLOCKS_PACKED_AT_ONCE = 32
# A matrix this full is stored whole, where it is not tiny and 32 bits can count its entries.
DENSE_SHARE, DENSE_SIZES = 0.4, range(24, 46_000)


class Links:
    """A square CSR matrix, packed for repeated products. Packing costs about as much as ten of them.

    Rows and columns are renumbered alike: place i holds agent `order[i]`, and agent k is at `places[k]`.
    Much-heard agents come first, so that they stay in cache, and then rows go by length. Where each row's
    entries are all equal, as under the averaging rule, `factors` holds them and `weights` is None.
    Unless `weighted`, every stored entry counts as 1.
    """

    speakers: Integers | None
    weights: Floats | None

    def __init__(self, matrix: Sparse, threads: int | None = None, *, weighted: bool = True) -> None:
        self.size = self.popular = size = matrix.shape[0]
        self.factors = np.ones(size)
        if weighted and size in DENSE_SIZES and matrix.nnz >= DENSE_SHARE * size**2:
            self._arrange(np.arange(size), np.full(size, size))
            self.speakers, self.weights = None, matrix.toarray().ravel()
            return

        indptr, indices = (x.astype(np.int32, copy=False) for x in (matrix.indptr, matrix.indices))
        data = matrix.data if weighted and matrix.nnz else None
        heard, lengths = np.zeros(size, np.int32), np.diff(indptr)
        even = kernel.survey(indptr, indices, data, heard)
        fame = np.frexp(heard.astype(np.float32))[1] // 2
        self.popular = int(np.count_nonzero(fame))
        key = (fame << 12 | np.minimum(lengths, 4095)).astype(np.uint16)
        self._arrange(np.argsort(~key, kind="stable"), lengths)

        if even and data is not None:
            self.factors = data.take(indptr[self.order], mode="clip")
        self.speakers = np.zeros(matrix.nnz + kernel.LOOKAHEAD, np.int32)
        self.weights = None if even else np.empty(matrix.nnz)
        source = (indptr, indices, data, self.order, self.places)
        pack = partial(kernel.pack, *source, self.starts, self.speakers, self.weights)
        cuts = [*self.bounds[:-1:BLOCKS_PACKED_AT_ONCE], size]
        run_tasks(lambda rows: pack(*rows), list(pairwise(cuts)), threads)

    def _arrange(self, order: Integers, lengths: Integers) -> None:
        """Number the rows, and cut them at `bounds` into blocks of about equal work."""
        self.order = order
        self.places = np.empty(self.size, np.int32)
        self.places[order] = np.arange(self.size, dtype=np.int32)
        self.starts = np.zeros(self.size + 1, np.int32)
        np.cumsum(lengths[order], out=self.starts[1:])
        self.work = int(self.starts[-1]) + ROW_WORK * self.size
        rows = np.arange(0, self.size, kernel.GROUP)
        blocks = (self.starts[rows] + ROW_WORK * rows) // BLOCK_WORK
        self.bounds = np.append(rows[np.diff(blocks, prepend=-1) > 0], self.size)
        self.largest_team = len(self.bounds) // 3

    def steps_per_call(self, columns: int) -> int:
        return max(1, CALL_WORK // (self.work * columns))


def share(call: Callable[[Integers, int], None], work: int, largest_team: int, threads: int | None) -> None:
    """Run `call(relay, member)` on as many threads as the work can keep busy; see work_stealing.h."""
    team = max(1, min(thread_count(threads), largest_team, work // THREAD_WORK))
    relay = np.zeros((team + 1, kernel.APART), np.int64)
    if team > 1:
        run_tasks(partial(call, relay), range(team), team)
    else:
        call(relay, 0)


class Recursion:
    """x ← scale·(P x) + keep·x + drive, from x = `start`, which is (K,) or (K, columns).

    `scale` and `keep` are numbers or (K,), and `drive` broadcasts to `start`. The rows at the positions
    `pinned` stay as they start. All are finite, and in the matrix's own order.
    """

    def __init__(
        self,
        links: Links,
        start: Floats,
        *,
        scale: Any = 1.0,
        keep: Any = 0.0,
        drive: Any = 0.0,
        pinned: Integers | None = None,
    ) -> None:
        self.links, self._shape = links, start.shape
        self._states, self._current = aligned_zeros(2, links.size, start.size // links.size), 0
        self.state[...] = start[links.order]
        self._scale = self._arranged(scale, (links.size,)) * links.factors
        self._keep = self._arranged(keep, (links.size,))
        self._drive = self._arranged(drive, start.shape).reshape(links.size, -1)
        self._pinned = links.places[[] if pinned is None else pinned]
        self._scale[self._pinned], self._keep[self._pinned], self._drive[self._pinned] = 0, 1, 0

    def _arranged(self, values: Any, shape: tuple[int, ...]) -> Floats:
        if np.ndim(values) == 0:
            return np.full(shape, float(values))
        return np.ascontiguousarray(np.broadcast_to(values, shape)[self.links.order], np.float64)

    @property
    def state(self) -> Floats:
        """x in the order of `links.order`: a writable view, good until the next step."""
        return self._states[self._current].reshape(self._shape)

    def values(self) -> Floats:
        """A copy of x in the matrix's own order."""
        return self.state.take(self.links.places, axis=0)

    def advance(
        self,
        steps: int,
        inputs: Floats | None = None,
        *,
        sums: Floats | None = None,
        threads: int | None = None,
        progress: Progress | None = None,
    ) -> None:
        """Take `steps` steps, advancing `progress` by 1 for each.

        Step t adds `inputs[t]` too, which is in the order of `links.order`. Its pinned rows are zeroed.
        `sums`, of shape (steps, columns), receives the sum of x over the rows after each step.
        """
        self._run(self._states, self._current, steps, inputs, sums, threads, progress)
        self._current = (self._current + steps) % 2

    def trace(
        self,
        steps: int,
        inputs: Floats | None = None,
        *,
        sums: Floats | None = None,
        threads: int | None = None,
        progress: Progress | None = None,
    ) -> Floats:
        """Like `advance`, and returns `state` after each step."""
        states = aligned_zeros(steps + 1, *self._drive.shape)
        states[0] = self._states[self._current]
        self._run(states, 0, steps, inputs, sums, threads, progress)
        self._states[self._current] = states[-1]
        return states[1:].reshape(steps, *self._shape)

    def _run(
        self,
        states: Floats,
        current: int,
        steps: int,
        inputs: Floats | None,
        sums: Floats | None,
        threads: int | None,
        progress: Progress | None,
    ) -> None:
        columns = states.shape[2]
        if inputs is not None:
            inputs = inputs.reshape(steps, *self._drive.shape)
            inputs[:, self._pinned] = 0
        advance = partial(kernel.advance, self.links, self._scale, self._keep, self._drive)
        for first, last in spans(steps, self.links.steps_per_call(columns)):
            added = None if inputs is None else inputs[first:last]
            parts = None if sums is None else np.zeros((last - first, len(self.links.bounds) - 1, columns))
            call = partial(advance, added, parts, states, current + first, last - first)
            share(call, (last - first) * columns * self.links.work, self.links.largest_team, threads)
            if sums is not None and parts is not None:
                parts.sum(axis=1, out=sums[first:last])
            if progress is not None:
                progress.advance(last - first)
