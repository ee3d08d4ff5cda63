"""Solves (I − γP)x = b and its transpose by iteration, in memory that grows with the links.

The method is BiCGSTAB, preconditioned by a Gauss–Seidel sweep. A sweep goes through the agents in a few
stages, whose chunks run in parallel. The chunks depend on the network alone, so the threads change no bit.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy import sparse

from socialcausal._base.compute import Compute
from socialcausal._base.memory import LANES, aligned_zeros, require_memory
from socialcausal._base.threads import balanced_spans, cached_property, slices, spans
from socialcausal._base.types import Flags, Floats, Integers, Span, Sparse
from socialcausal._core.linalg import gauss_seidel
from socialcausal.errors import ConvergenceError

TOLERANCE = 1e-12
STAGES = 8  # of a sweep: more use newer values, and fewer leave threads larger chunks
CHUNK_LINKS = CHUNK_VALUES = 1 << 17  # less does not repay waking a thread
MAX_SWEEPS = 20_000
PATIENCE = 40  # iterations without a new best residual, after which BiCGSTAB starts afresh with more
MAX_ROUNDING = 1e-6  # of the right side; a solution that has run away must not excuse its own residual
DEPTH = 1e-10  # how far below the largest entry's rounding BiCGSTAB refines the small entries
BLOCKS = 7  # that one solve holds
FLOAT_LANES = gauss_seidel.LINE  # floats in a cache line
# An error is at most the last change times the length of a walk. Past this length, the tolerance shrinks in
# step. Past the next, and that much more for each agent, rounding alone costs too many digits.
LONG_WALK, MAX_WALK, MAX_WALK_PER_AGENT = 1e5, 1e7, 1e3
FLOAT_WALK = 1e3  # past this length, single precision keeps too few digits

_TOO_LONG = (
    "an iterative solve cannot bound its error, as parts of this network are all but cut off from those "
    "who forget or are pinned; use a larger delta or stubbornness"
)


def off_diagonal(matrix: Sparse, row_scale: Floats) -> tuple[Sparse, Floats]:
    """The scaled rows without their diagonal and their zeros, and the sum of each."""
    indptr, indices = np.empty(len(row_scale) + 1, np.int32), np.empty(matrix.nnz, np.int32)
    data, sums = np.empty(matrix.nnz), np.empty(len(row_scale))
    gauss_seidel.off_diagonal(
        matrix.indptr, matrix.indices, matrix.data, row_scale, indptr, indices, data, sums
    )
    return sparse.csr_array((data[: indptr[-1]], indices[: indptr[-1]], indptr), matrix.shape), sums


class BiCGSTAB:
    """The system I − γP, with γ = 1 − δ, ready for any number of solves. `delta` is a number or (K,).

    Row k reads pivots[k]·x[k] − Σ links[k, l]·x[l] = b[k].
    """

    def __init__(self, transition: Sparse, delta: float | Floats) -> None:
        self.delta = np.broadcast_to(np.asarray(delta, dtype=np.float64), transition.shape[0])
        self.links, sums = off_diagonal(transition, 1 - self.delta)
        # The leak plus what goes to others is 1 − γP[k, k], without the subtraction.
        self.pivots = self.delta + sums
        self._last_walk: tuple[bytes, float] | None = None

    @cached_property
    def transposed_links(self) -> Sparse:
        return self.links.T.tocsr()

    @cached_property
    def _of_links(self) -> "_Schedule":
        return _Schedule(self.links)

    @cached_property
    def _of_transpose(self) -> "_Schedule":
        return _Schedule(self.transposed_links)

    @cached_property
    def _shadow(self) -> Floats:
        """BiCGSTAB's test vector. The usual one, the right side, breaks down when that is sparse."""
        return np.random.default_rng(0).random(len(self.pivots))

    def solve(
        self,
        right: Floats,
        compute: Compute,
        *,
        pinned: Integers | None = None,
        values: float | Floats = 0.0,
        transpose: bool = False,
        tolerance: float | Floats = TOLERANCE,
        relative: bool | Flags = False,
        guess: Floats | None = None,
    ) -> Floats:
        """x, of the shape of `right`, which is (K,) or (K, n).

        The equations of the agents at the positions `pinned` become x = `values`, which broadcasts to
        x[pinned]. Where δ = 0, every agent must hear a pinned or forgetful one, at least indirectly.

        A last sweep verifies the result. It moves no entry by more than `tolerance` times the column's
        largest |right / pivot| or pinned value, plus rounding. With `relative`, for right sides and values
        that are not negative, it also moves no entry by more than `tolerance` times that entry, however
        small. Both may differ by column. The error is at most that change times `walk_length`: entry by
        entry, or with `transpose` in sum. Where walks are too long for that to say anything, this raises.
        """
        size = len(self.pivots)
        columns = right.reshape(size, -1)
        scale, length = self._scale(pinned), self.walk_length(compute, pinned)
        if pinned is not None:
            pinned_values = np.broadcast_to(values, (len(pinned), *right.shape[1:])).reshape(
                -1, columns.shape[1]
            )
        schedule = self._of_transpose if transpose else self._of_links
        groups = slices(columns.shape[1], LANES)
        # Small systems share out their right sides; large ones, which would crowd memory, their rows.
        workers = min(compute.threads, len(groups)) if max(map(len, schedule.stages)) <= 2 else 1
        need = 8 * (columns.size + workers * BLOCKS * size * min(LANES, 2 * columns.shape[1]))
        require_memory(need, "the iterative solve", "ask for fewer agents at a time")
        result = np.empty(columns.shape)
        goals = [
            np.broadcast_to(goal, columns.shape[1])
            for goal in (tolerance * min(1, LONG_WALK / length), relative)
        ]

        def solve_group(part: slice) -> None:
            count = part.stop - part.start
            iteration = _BlockIteration(schedule, scale, self._shadow, count, compute)
            np.multiply(columns[:, part], scale[:, None], out=iteration.right[:size, :count])
            if pinned is not None:
                iteration.right[pinned, :count] = pinned_values[:, part]
            if guess is not None:
                iteration.x[:size, :count] = guess.reshape(size, -1)[:, part]
            padded = (np.resize(goal[part], iteration.width) for goal in goals)
            result[:, part] = iteration.run(*padded)[:size, :count]

        compute.at_most(workers).map(solve_group, groups)
        return result.reshape(right.shape)

    def columns(
        self, agents: Integers, compute: Compute, tolerance: float, floors: Floats, transpose: bool = False
    ) -> Floats:
        """(K, agents): columns of the inverse, each times its agent's pivot, for up to FLOAT_LANES agents.

        A last sweep moves no entry by more than `tolerance` times the sum of it and its column's floor.
        Single precision, which is twice as quick, is used where it reaches that.
        """
        size, schedule = len(self.pivots), self._of_transpose if transpose else self._of_links
        single = tolerance >= 1e-5 and floors.min() >= 1e-10 and self.walk_length(compute) <= FLOAT_WALK
        require_memory(64 * BLOCKS * size, "the iterative solve", "use a part of the network")

        def solve_group(part: slice) -> Floats:
            count = part.stop - part.start
            iteration = _BlockIteration(schedule, self._scale(None), self._shadow, count, compute, single)
            iteration.right[agents[part], np.arange(count)] = 1
            iteration.floors[:] = np.resize(np.resize(floors[part] + 1e-290, iteration.width), FLOAT_LANES)
            goals = np.full(iteration.width, tolerance), np.ones(iteration.width, bool)
            return iteration.run(*goals)[:size, :count]

        if single or len(agents) <= LANES:
            return solve_group(slice(0, len(agents)))
        return np.hstack([solve_group(part).copy() for part in slices(len(agents), LANES)])

    def walk_length(self, compute: Compute, pinned: Integers | None = None) -> float:
        """An upper bound on the visits that a walk is expected to make before it ends or meets `pinned`."""
        if pinned is None or not len(pinned):
            pinned = np.empty(0, np.intp)
        if self._shortest_leak * LONG_WALK >= 1:
            return 1 / self._shortest_leak
        last, key = self._last_walk, pinned.astype(np.intp).tobytes()
        if last is None or last[0] != key:
            self._last_walk = last = key, self._solve_for_length(self._scale(pinned), compute)
        return last[1]

    def _solve_for_length(self, scale: Floats, compute: Compute) -> float:
        """Any t that one step lowers by at least c > 0 everywhere bounds the length by t / c."""
        size, free = len(scale), scale > 0
        iteration = _BlockIteration(self._of_links, scale, self._shadow, 1, compute)
        iteration.right[:size, 0], longest = free, MAX_WALK + MAX_WALK_PER_AGENT * size
        iteration.ceiling = longest
        t = iteration.run(np.array([0.25]), np.array([False]))[:size, 0]
        fall = (t - scale * (self.links @ t))[free].min(initial=1) - iteration.rounding * t.max()
        if not t.max() < fall * longest:
            raise ConvergenceError(_TOO_LONG)
        return max(1.0, float(t.max() / fall))

    @cached_property
    def caution(self) -> float:
        """A solve's last change over its error, as a rule: one over the length of a typical walk."""
        return max(float(self.delta.mean()), 0.01)

    @cached_property
    def _shortest_leak(self) -> float:
        """The least chance that a walk ends at a visit."""
        return float((self.delta / np.maximum(self.pivots, 1e-300)).min())

    def _scale(self, pinned: Integers | None) -> Floats:
        """1 / pivot, and 0 for the pinned."""
        pivots = self.pivots
        if pinned is not None:
            pivots = pivots.copy()
            pivots[pinned] = np.inf
        if not pivots.all():
            raise ConvergenceError("an agent who hears nobody and never forgets has no steady state")
        return 1 / pivots


class _Schedule:
    """The order of a sweep: for each stage, chunks of rows with about equal numbers of links."""

    def __init__(self, links: Sparse) -> None:
        self.indptr, self.data, size = links.indptr, links.data, links.shape[0]
        self.rows = -(-size // FLOAT_LANES) * FLOAT_LANES
        self.roundings = 16 + np.sqrt(np.diff(self.indptr).max())
        stages = min(STAGES, 1 + links.nnz // CHUNK_LINKS)
        chunks = 1 << (links.nnz // (2 * STAGES * CHUNK_LINKS)).bit_length()
        cut = balanced_spans(self.indptr, links.nnz // (stages * chunks) + 1)
        self.stages = [cut[part] for part in slices(len(cut), chunks)]
        # A sweep gains from the links to rows that are done, so it goes the way that has clearly more.
        earlier, later = gauss_seidel.weigh_sides(self.indptr, links.indices, self.data)
        self.backward = later > 1.2 * earlier
        self.places = np.zeros(links.nnz + 2 * gauss_seidel.PADDING, np.int32)
        arrays = (self.indptr, links.indices, self.places, self.rows, self.backward)
        for stage in self.stages:
            for chunk in stage:
                gauss_seidel.place_links(*arrays, stage[-1][1] if self.backward else stage[0][0], *chunk)
        if self.backward:
            self.stages.reverse()


class _BlockIteration:
    """Solves x = scale · (links @ x) + right for a cache line of right sides, which the caller fills in."""

    def __init__(
        self,
        schedule: _Schedule,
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
                raise ConvergenceError(_TOO_LONG)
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
