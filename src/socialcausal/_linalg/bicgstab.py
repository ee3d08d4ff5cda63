"""Solves (I − γP)x = b and its transpose by iteration, with a bound on the error.

Memory grows with the links. block_iteration.py has the iteration itself.
"""

import numpy as np
from scipy import sparse

from socialcausal._base.compute import Compute
from socialcausal._base.memory import LANES, require_memory
from socialcausal._base.threads import cached_property, slices
from socialcausal._base.types import Flags, Floats, Integers, Sparse
from socialcausal._core.linalg import gauss_seidel
from socialcausal._linalg.block_iteration import BLOCKS, FLOAT_LANES, TOO_LONG, BlockIteration, Schedule
from socialcausal.errors import ConvergenceError

TOLERANCE = 1e-12
# An error is at most the last change times the length of a walk. Past this length, the tolerance shrinks in
# step. Past the next, and that much more for each agent, rounding alone costs too many digits.
LONG_WALK, MAX_WALK, MAX_WALK_PER_AGENT = 1e5, 1e7, 1e3
FLOAT_WALK = 1e3  # past this length, single precision keeps too few digits
# A column is first solved near its agent: within this many steps, and this share of all links. That repays
# its own overhead from this many links on.
NEARBY_STEPS, NEARBY_SHARE, NEARBY_FROM = 64, 1 / 12, 200_000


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
        self._schedules: dict[bool, Schedule] = {}
        self._last_walk: tuple[bytes, float] | None = None

    @cached_property
    def transposed_links(self) -> Sparse:
        return self.links.T.tocsr()

    def _schedule(self, transpose: bool, compute: Compute) -> Schedule:
        if transpose not in self._schedules:
            self._schedules[transpose] = Schedule(self.transposed_links if transpose else self.links, compute)
        return self._schedules[transpose]

    @cached_property
    def _gains(self) -> list[float]:
        """The most that a step multiplies the largest entry by, without and with the transpose."""
        return [1.0, float((self.transposed_links.sum(axis=1) / self.pivots).max())]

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
        schedule = self._schedule(transpose, compute)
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
            iteration = BlockIteration(schedule, scale, self._shadow, count, compute)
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
        self,
        agents: Integers,
        compute: Compute,
        tolerance: float,
        floor: Floats | float,
        transpose: bool = False,
    ) -> Floats:
        """(K, agents): columns of the inverse, each times its agent's pivot, for up to FLOAT_LANES agents.

        A last sweep moves no entry by more than `tolerance` times the sum of it and its column's `floor`.
        Single precision, which is twice as quick, is used where it reaches that.
        """
        floors = np.broadcast_to(floor, len(agents))
        single = tolerance >= 1e-5 and floors.min() >= 1e-10 and self.walk_length(compute) <= FLOAT_WALK
        require_memory(64 * BLOCKS * len(self.pivots), "the iterative solve", "use a part of the network")
        links, back = (self.links, self.transposed_links)[:: -1 if transpose else 1]
        schedule, scale = self._schedule(transpose, compute), self._scale(None)

        def solve_group(part: slice) -> Floats:
            count, least = part.stop - part.start, floors[part] + 1e-290

            def start(schedule: Schedule, scale: Floats, places: Integers) -> BlockIteration:
                iteration = BlockIteration(schedule, scale, self._shadow, count, compute, single)
                iteration.right[places, np.arange(count)] = 1
                iteration.floors[:] = np.resize(np.resize(least, iteration.width), FLOAT_LANES)
                return iteration

            whole = start(schedule, scale, agents[part])
            goals = np.full(whole.width, tolerance), np.ones(whole.width, bool)
            if links.nnz >= NEARBY_FROM:
                nearby, rim = _surroundings(back, agents[part])
                local = Schedule(links[nearby][:, nearby], compute)
                found = start(local, scale[nearby], nearby.searchsorted(agents[part])).run(*goals)
                whole.x[nearby] = found[: len(nearby)]
                # A sweep would move only those who hear the rim.
                if (self._gains[transpose] * whole.x[rim, :count] <= tolerance * least).all():
                    return whole.x[: len(scale), :count]
            return whole.run(*goals)[: len(scale), :count]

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
        iteration = BlockIteration(self._schedule(False, compute), scale, self._shadow, 1, compute)
        iteration.right[:size, 0], longest = free, MAX_WALK + MAX_WALK_PER_AGENT * size
        iteration.ceiling = longest
        t = iteration.run(np.array([0.25]), np.array([False]))[:size, 0]
        fall = (t - scale * (self.links @ t))[free].min(initial=1) - iteration.rounding * t.max()
        if not t.max() < fall * longest:
            raise ConvergenceError(TOO_LONG)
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


def _surroundings(links: Sparse, agents: Integers) -> tuple[Integers, Integers]:
    """In order, the agents within some steps of these; and those of them whose links were not followed."""
    seen, rim, room = np.zeros(links.shape[0], bool), np.unique(agents), NEARBY_SHARE * links.nnz
    seen[rim] = True
    for _ in range(NEARBY_STEPS):
        # Each link that is followed may bring an agent with as many links as any.
        followed = (links.indptr[rim + 1] - links.indptr[rim]).sum()
        if not len(rim) or followed * links.nnz / len(seen) > room:
            break
        reached = links[rim].indices
        rim, room = np.unique(reached[~seen[reached]]), room - followed
        seen[rim] = True
    return np.flatnonzero(seen), rim
