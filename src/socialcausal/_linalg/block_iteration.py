"""BiCGSTAB, preconditioned by a Gauss–Seidel sweep, for a cache line of right sides at once.

A sweep goes through the agents in a few stages, whose chunks run in parallel. The chunks depend on the
network alone, so the threads change no bit.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from socialcausal._base.compute import Compute
from socialcausal._base.memory import aligned_zeros
from socialcausal._base.threads import balanced_spans, slices, spans
from socialcausal._base.types import Flags, Floats, Span, Sparse
from socialcausal._core.linalg import gauss_seidel
from socialcausal.errors import ConvergenceError

STAGES = 8  # of a sweep: more use newer values, and fewer leave threads larger chunks
CHUNK_LINKS = CHUNK_VALUES = 1 << 17  # less does not repay waking a thread
MAX_SWEEPS = 20_000
PATIENCE = 40  # iterations without a new best residual, after which BiCGSTAB starts afresh with more
MAX_ROUNDING = 1e-6  # of the right side; a solution that has run away must not excuse its own residual
DEPTH = 1e-10  # how far below the largest entry's rounding BiCGSTAB refines the small entries
BLOCKS = 7  # that one solve holds
FLOAT_LANES = gauss_seidel.LINE  # floats in a cache line

TOO_LONG = (
    "an iterative solve cannot bound its error, as parts of this network are all but cut off from those "
    "who forget or are pinned; use a larger delta or stubbornness"
)


class Schedule:
    """The order of a sweep: for each stage, chunks of rows with about equal numbers of links."""

    def __init__(self, links: Sparse, compute: Compute) -> None:
        self.indptr, self.data, size = links.indptr, links.data, links.shape[0]
        self.rows = -(-size // FLOAT_LANES) * FLOAT_LANES
        self.roundings = 16 + np.sqrt(np.diff(self.indptr).max())
        stages = chunks = 1
        if (pieces := links.nnz // CHUNK_LINKS) >= 4:
            stages, chunks = min(STAGES, 2 + pieces // 8), 2 << (pieces // (4 * STAGES)).bit_length()
        cut = balanced_spans(self.indptr, links.nnz // (stages * chunks) + 1)
        self.stages = [cut[part] for part in slices(len(cut), chunks)]
        # A sweep gains from the links to rows that are done, so it goes the way that has clearly more.
        earlier, later = gauss_seidel.weigh_sides(self.indptr, links.indices, self.data, 1 + size // 20_000)
        self.backward = later > 1.2 * earlier
        self.places = np.zeros(links.nnz + 2 * gauss_seidel.PADDING, np.int32)
        arrays = (self.indptr, links.indices, self.places, self.rows, self.backward)
        tasks = [(x[-1][1] if self.backward else x[0][0], *chunk) for x in self.stages for chunk in x]
        compute.map(lambda task: gauss_seidel.place_links(*arrays, *task), tasks)
        if self.backward:
            self.stages.reverse()


class BlockIteration:
    """Solves x = scale · (links @ x) + right for a cache line of right sides, which the caller fills in."""

    def __init__(
        self,
        schedule: Schedule,
        scale: Floats,
        shadow: Floats,
        count: int,
        compute: Compute,
        single: bool = False,
    ) -> None:
        self.system = (schedule.indptr, schedule.places, schedule.data, scale, shadow, schedule.backward)
        self.dtype: np.dtype[Any] = np.dtype(np.float32 if single else np.float64)
        self.epsilon = float(np.finfo(self.dtype).eps)
        self.stages, self.rounding = schedule.stages, self.epsilon * schedule.roundings
        self.width = FLOAT_LANES if single else 1 << (count - 1).bit_length()
        self.compute, self.sweeps_done = compute, 0
        self.spans = spans(schedule.rows, CHUNK_VALUES // self.width)
        self.floors = np.full(
            FLOAT_LANES, 1e-290, self.dtype
        )  # below which entries need no relative accuracy
        self.ceiling = np.inf  # a solution that settles above it is of no use
        # A sweep goes from one block into the next: x into p, p into tp, and r into tr.
        self.blocks = aligned_zeros(BLOCKS, schedule.rows, self.width * self.dtype.itemsize // 8).view(
            self.dtype
        )
        self.x, self.p, _, self.r, _, self.right, self.best = self.blocks

    def run(self, tolerance: Floats, relative: Flags) -> Floats:
        # At a size near 1, no product of two blocks overflows or underflows. Powers of 2 round nothing.
        size = self._maxima(gauss_seidel.compare, 5)[1]
        unit = np.ldexp(1.0, np.frexp(size)[1])
        if rescaled := np.abs(np.log2(unit)).max() > 100:
            self.right /= unit
            self.x /= unit
            size = size / unit
        self.size, self.tolerance, self.relative = size, tolerance, relative
        smallest, patience = np.inf, PATIENCE
        while (excess := self._excess(maxima := self._relax(), 1)).max() > 1:
            if maxima[0, excess > 1].max() < smallest / 2:
                smallest = maxima[0, excess > 1].max()
                if self.sweeps_done > 1:  # until then 0 will do, and takes no memory
                    np.copyto(self.best, self.p)
                self._accelerate(maxima, patience)
                continue
            # BiCGSTAB can stall or diverge, as on long cycles. Plain sweeps are slow but sure.
            np.copyto(self.x, self.best)
            for _ in range(patience // 4):
                self._relax()
                np.copyto(self.x, self.p)
            smallest, patience = np.inf, 2 * patience
        # Entries below the rounding of the largest settle only in plain sweeps, as sums of positive terms.
        lowest = np.where(relative, 0, -np.inf)
        while relative.any() and (
            (maxima[2] > tolerance + self.rounding)[relative].any() or (self.p < lowest).any()
        ):
            np.maximum(self.p, lowest, out=self.x)
            maxima = self._relax()
        return self.p * unit if rescaled else self.p

    def _excess(self, maxima: Floats, depth: float) -> Floats:
        """Each column's residual over what is allowed. One below the rounding of x may be no residual.

        Relative accuracy is asked for until the residual is `depth` times the largest entry's rounding.
        """
        change, largest, share = maxima
        floor = np.minimum(self.rounding * largest, MAX_ROUNDING * self.size) + 1e-300
        with np.errstate(over="ignore"):
            residual = np.maximum(change, self.epsilon * largest)
            excess = residual / (self.tolerance * self.size + floor)
            each = np.minimum(share / (self.tolerance + self.rounding), change / (depth * floor))
        return np.where(self.relative, np.maximum(excess, each), excess)

    def _relax(self) -> Floats:
        """Sweep from x into p, and leave the change in r."""
        self._sweep(self.blocks[0:2], self.right)
        return self._maxima(gauss_seidel.compare, 1)

    def _accelerate(self, maxima: Floats, patience: int) -> None:
        """Improve x, whose residual is in r, by BiCGSTAB until it seems to meet the goal or stalls."""
        np.copyto(self.p, self.r)
        smallest, stalled, rho = maxima[0], 0, None
        steps = np.zeros((3, FLOAT_LANES), self.dtype)
        alpha, omega, beta = steps.reshape(3, -1, self.width)
        while stalled < patience and (active := self._excess(maxima, DEPTH) > 0.5).any():
            shadow_p, shadow_v = self._sweep(self.blocks[1:3])[:2]
            rho = shadow_p if rho is None else rho
            alpha[:] = _ratio(rho, shadow_v, active)
            self.compute.map(lambda span: gauss_seidel.halfway(self.blocks, steps[0], *span), self.spans)
            shadow_r, shadow_t, overlap, length = self._sweep(self.blocks[3:5])
            omega[:] = _ratio(overlap, length, active)
            rho = shadow_r - omega[0] * shadow_t
            beta[:] = _ratio(rho, omega[0] * shadow_v, active)
            maxima = self._maxima(gauss_seidel.advance, steps)
            if maxima[1].max() > 2 * self.ceiling and maxima[0].max() < self.size.max():
                raise ConvergenceError(TOO_LONG)
            if maxima[1].max() > self.epsilon**-2:
                return
            stalled = 0 if (maxima[0] < smallest)[active].any() else stalled + 1
            smallest = np.minimum(smallest, maxima[0])

    def _sweep(self, blocks: Floats, right: Floats | None = None) -> Floats:
        self.sweeps_done += 1
        if self.sweeps_done > MAX_SWEEPS:
            raise ConvergenceError(
                f"an iterative solve missed its tolerance after {MAX_SWEEPS:,} passes over the links, as "
                "changes spread too slowly through this network; use a larger delta or stubbornness"
            )

        given = self.right[:0] if right is None else right

        def chunk(span: Span) -> Floats:
            products = np.empty((4, self.width))
            gauss_seidel.sweep(blocks, given, *self.system, *span, products)
            return products

        return np.sum([part for stage in self.stages for part in self.compute.map(chunk, stage)], 0)

    def _maxima(self, kernel: Callable[..., None], argument: Floats | int) -> Floats:
        """Run a vector step over all rows, and gather its maxima for each column."""

        def chunk(span: Span) -> Floats:
            largest = np.zeros((3, FLOAT_LANES), self.dtype)
            kernel(self.blocks, argument, self.floors, *span, largest)
            return largest

        parts = np.array(self.compute.map(chunk, self.spans), float)
        return parts.reshape(len(parts), 3, -1, self.width).max(axis=(0, 2))


def _ratio(top: Floats, bottom: Floats, wanted: Flags) -> Floats:
    """top / bottom, and 0 where that is not wanted or BiCGSTAB has broken down."""
    with np.errstate(all="ignore"):
        ratio = top / bottom
    return np.where(wanted & (np.abs(ratio) < 1e30), ratio, 0)
