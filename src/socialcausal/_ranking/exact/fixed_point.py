"""CausalRank and the damped score in logs, from a few passes over |C|.

A pass gives T(x) = log(|C|·exp(x)) exactly. The many rounds of iteration run on a cheap stand-in for |C| and
correct x; the next pass measures what is left. The stand-in sets only the pace, never the answer.
"""

from typing import Any, NamedTuple

import numpy as np

from socialcausal._base.types import Floats, Integers
from socialcausal._core.effects import rank_one
from socialcausal._core.ranking import fixed_point
from socialcausal._effects.rows import Pinning
from socialcausal._ranking.exact.linearized import Linearized
from socialcausal._ranking.exact.newton import solve_slow_eigenvector
from socialcausal._ranking.exact.passes import Job, Rows, Sketch, multiplying, sketching
from socialcausal.errors import ConvergenceError

TOLERANCE = 1e-9  # on each log-score, relative to the larger of it and 1
ROUNDING = 1e-13
QUOTA = 32  # entries of the sketch for an agent that few hear; those that many hear get more
STREAMED_QUOTA = 128  # where a pass is dear, a better sketch pays
WHOLE = 160  # up to this many agents, the sketch is the whole matrix
MOST_PASSES = 30
MOST_ROUNDS = 2000
DEFAULT_DAMPING = 0.5


class Scores(NamedTuple):
    log_scores: Floats  # not normalized
    log_totals: Floats  # the row sums of |C|
    damping: float | None
    error: float


def scores(
    pinning: Pinning, damping: float | None, threads: int | None, progress: bool | None, executor: Any
) -> Scores:
    """The eigenvector where `damping` is None and there is one, and otherwise the damped score."""
    dynamics = pinning.exact.dynamics
    eigenvector = damping is None and dynamics.is_strongly_connected
    if eigenvector and pinning.size <= WHOLE and (found := _small_eigenvector(pinning)):
        return found
    rows = Rows(pinning, dynamics.attention.nonzero()[0], threads, progress, executor)
    if eigenvector and len(rows.agents):
        sums: _Iteration
        if rows.streamed and not pinning.moderate:
            vector = _Eigenvector(rows, _first_guess(pinning, threads))
            sums = _RowSums(rows, np.zeros(rows.size))
            _converge(rows, vector, sums)
        else:
            sums = vector = _Eigenvector(rows, np.zeros(rows.size))  # its first pass gives the row sums
            _converge(rows, vector)
        if vector.level > -np.inf:
            return Scores(vector.x, sums.first_totals, None, vector.error)
    damping = DEFAULT_DAMPING if damping is None else damping
    if not len(rows.agents):
        return Scores(np.full(rows.size, -np.inf), np.full(rows.size, -np.inf), damping, 0.0)
    score = _Damped(rows, damping, dynamics.components)
    _converge(rows, *score.radii, score)
    return Scores(score.log_scores, score.first_totals, damping, score.error)


def _small_eigenvector(pinning: Pinning) -> Scores | None:
    """Iterate on the whole matrix, without the overhead of passes. None where that does not settle."""
    size = pinning.size
    agents, logs, (zero, z) = np.arange(size), np.empty((size, size)), np.zeros((2, size))
    pinning.fill(agents, logs, agents, rank_one.LOG)
    logs[agents, agents] = -np.inf
    columns = np.arange(size**2, dtype=np.int32) % size
    relaxation = fixed_point.Sketched(agents, np.arange(0, size**2 + 1, size), columns, logs.ravel(), size)
    totals = relaxation.gains(zero).copy()
    if (
        not totals.min() > -np.inf
        or relaxation.eigenvector(zero, zero, z, ROUNDING, MOST_ROUNDS)[0] > ROUNDING
    ):
        return None
    return Scores(z, totals, None, 100 * ROUNDING) if _returns(relaxation, zero, zero, z) else None


def _returns(relaxation: fixed_point.Relaxation, x: Floats, residual: Floats, z: Floats) -> bool:
    """Whether the iteration comes back after a push. If not, a small residual can hide a large error."""
    pushed = z.copy()
    relaxation.push(pushed)
    _in_bursts(relaxation.eigenvector, (x, residual, pushed), 1e-8, MOST_ROUNDS)
    return fixed_point.largest_move(pushed - z, (x + z) / 100) <= 1e-5


def _first_guess(pinning: Pinning, threads: int | None) -> Floats:
    """Each agent's effect on the central one. Where scores span thousands of logs, this saves passes."""
    centre, column = pinning.exact.ground, np.empty((pinning.size, 1))
    on_centre = Pinning(pinning.exact, pinning.dose, np.array([centre]))
    on_centre.fill_by_target(np.arange(pinning.size), column, rank_one.LOG, threads)
    column[centre] = 0
    return column[:, 0] if column.min() > -np.inf else np.zeros(pinning.size)


def _converge(rows: Rows, *iterations: "_Iteration") -> None:
    """Run iterations side by side, so that they share their passes."""
    linearized = Linearized(rows.pinning) if rows.pinning.moderate and rows.size > WHOLE else None
    for iteration in iterations:
        iteration.linearized = linearized
    while active := [iteration for iteration in iterations if not iteration.done]:
        results = rows.run([iteration.job() for iteration in active], None if rows.passes else linearized)
        for iteration, result in zip(active, results, strict=True):
            iteration.advance(result)


class _Iteration:
    """Corrects x after each pass: on the linearized matrix while that serves, and otherwise on a sketch."""

    linearized: Linearized | None

    def __init__(self, rows: Rows, x: Floats) -> None:
        self.rows, self.x, self.dynamics = rows, x, rows.pinning.exact.dynamics
        self.done, self.passes, self.steps, self.move, self.error = False, 0, 0, np.inf, np.inf
        self.first_totals = np.full(rows.size, -np.inf)
        self.whole = rows.size <= WHOLE
        least = STREAMED_QUOTA if rows.streamed else QUOTA
        self.quotas = np.full(rows.size, WHOLE) if self.whole else self.dynamics.quotas(least)

    def job(self) -> tuple[Floats, Job]:
        if self.linearized:
            return self.x, multiplying()
        anchor = (self.x + 1e-9 * self.dynamics.attention).argmax()
        return self.x, sketching(self.quotas, int(anchor), sample=True)

    def advance(self, result: tuple) -> None:
        if not self.passes:
            self.first_totals[self.rows.agents] = result[0]
        self.passes += 1
        live = result[0] > -np.inf
        agents, totals = self.rows.agents[live], result[0][live]
        if not len(agents):
            self.done, self.error = True, 0.0
        elif not self.linearized:
            starts = np.zeros(len(agents) + 1, np.int64)
            Sketch(*result).counts[live].cumsum(out=starts[1:])
            self._correct(
                agents, totals, fixed_point.Sketched(agents, starts, result[2], result[3], self.rows.size)
            )
        elif gains := self.linearized.gains(agents, self.x, totals, self.rows.running[0]):
            self._correct(agents, totals, fixed_point.Relaxation(agents, gains))
        else:
            self.linearized = None

    def _correct(self, agents: Integers, totals: Floats, relaxation: fixed_point.Relaxation) -> None:
        raise NotImplementedError

    def _goal(self, residual: float) -> float:
        """How far to iterate on the stand-in: a little past what it can be trusted for."""
        return ROUNDING if self.whole else max(ROUNDING, 1e-4 * min(1.0, residual))

    def _record(self, z: Floats, x: Floats) -> bool:
        """Estimate the error left after the correction z, from how fast they shrink. Whether that is slow."""
        move = fixed_point.largest_move(z, x)
        self.steps += 1
        fastest = 3e-4 if self.linearized else 1 / self.quotas.min()
        shrinking = min(max(move / self.move, fastest), 1.0) if self.steps > 2 else 1.0
        self.error = 100 * ROUNDING if self.whole else max(100 * ROUNDING, 2 * move * shrinking)
        self.move = max(move, ROUNDING)
        slow = self.steps > 2 and self.error > TOLERANCE and shrinking > (0.15 if self.linearized else 0.5)
        if slow and self.linearized:
            self.linearized, self.steps = None, 0
            return False
        return slow


class _RowSums(_Iteration):
    """Only the totals of the first pass."""

    def job(self) -> tuple[Floats, Job]:
        return self.x, multiplying()

    def advance(self, result: tuple) -> None:
        self.first_totals[self.rows.agents], self.done = result[0], True


class _Eigenvector(_Iteration):
    """The Perron vector x and log ρ, the `level`, of |C| among the agents whose x starts finite.

    With `above`, only the level is wanted, and only if it passes that.
    """

    def __init__(self, rows: Rows, x: Floats, above: float | None = None) -> None:
        super().__init__(rows, x)
        self.above, self.level, self.stalls = above, -np.inf, 0

    def _correct(self, agents: Integers, totals: Floats, relaxation: fixed_point.Relaxation) -> None:
        x = self.x
        if len(agents) < len(x) and len(agents) < np.count_nonzero(x > -np.inf):
            # Agents who move nobody score 0, and so may those who move only them.
            self.x, self.level = np.full(len(x), -np.inf), -np.inf
            self.x[agents] = x[agents]
            return
        residual, z = totals - x[agents], np.zeros(self.rows.size)
        # ρ lies between the smallest and largest ratio (Collatz and Wielandt).
        low, high = residual.min(), residual.max()
        if high - low <= ROUNDING * (1 + abs(high) / 100) or (self.above is not None and high <= self.above):
            self.level, self.error, self.done = high, 100 * ROUNDING, True
            if self.passes == 1 or self.above is not None:
                return
        goal = self._goal(relaxation.eigenvector(x, residual, z, np.inf, 1)[0])
        rounds = MOST_ROUNDS if self.whole else min(MOST_ROUNDS, 40 << self.passes)
        spread, self.level = _in_bursts(relaxation.eigenvector, (x, residual, z), goal, rounds)
        self.x = x + z
        self._record(z, self.x)
        self.done = spread <= goal and self.error <= TOLERANCE
        self.stalls += spread > goal and rounds == MOST_ROUNDS
        if self.done and (self.above is not None or _returns(relaxation, x, residual, z)):
            return
        if self.done or self.stalls or self.passes >= MOST_PASSES:
            self.x, self.level, self.error = solve_slow_eigenvector(self.rows, agents)
            self.done = True


class _Damped(_Iteration):
    """s = |C|·w for w = exp(x) = 1 + αs, with α = damping / max(ρ, 1)."""

    def __init__(self, rows: Rows, damping: float, components: Integers) -> None:
        super().__init__(rows, np.zeros(rows.size))
        self.damping, self.components = damping, components
        self.level: float | None = None  # of max(ρ, 1), leaving out the largest component
        self.log_scores = np.full(rows.size, -np.inf)
        # ρ is the largest of the components'. No effect passes 1, so it takes three agents to pass 1.
        self.sizes = np.bincount(components)
        self.largest = int(self.sizes.argmax())
        self.radii = (
            [self._radius(rows, self.largest, 0.0)] if self.sizes[self.largest] > 2 and damping else []
        )

    def _radius(self, rows: Rows, component: int, above: float) -> _Eigenvector:
        return _Eigenvector(rows, np.where(self.components == component, 0.0, -np.inf), above)

    def _level_of_small_components(self) -> float:
        level, suspects = 0.0, np.unique(self.components[self.first_totals > 0])
        for component in suspects[(self.sizes[suspects] > 2) & (suspects != self.largest)]:
            members = np.flatnonzero(self.components == component)
            radius = self._radius(
                rows := Rows(self.rows.pinning, members, *self.rows.running), component, level
            )
            _converge(rows, radius)
            level = max(level, radius.level)
        return level

    def _correct(self, agents: Integers, totals: Floats, relaxation: fixed_point.Relaxation) -> None:
        if not self.damping:
            self.log_scores, self.error, self.done = self.first_totals, 100 * ROUNDING, True
            return
        if self.level is None:
            self.level = self._level_of_small_components()
        log_alpha = np.log(self.damping) - max([self.level, *(radius.level for radius in self.radii)])
        passed_on, z = log_alpha + totals, np.zeros(self.rows.size)
        goal = self._goal(np.abs(np.logaddexp(0, passed_on) - self.x[agents]).max() * (1 - self.damping))
        rounds = int(MOST_ROUNDS / (1 - self.damping)) if self.passes > 2 or self.whole else 200
        (left,) = _in_bursts(
            lambda *given: (relaxation.damped(*given),), (self.x, passed_on, z), goal, rounds
        )
        self.x = self.x + z
        self.log_scores[agents] = totals + relaxation.gains(z)
        slow = self._record(z, self.x)
        self.done = left <= goal and self.error <= TOLERANCE and all(radius.done for radius in self.radii)
        if slow and all(radius.done for radius in self.radii):
            self.quotas = np.minimum(2 * self.quotas, max(self.quotas.max(), (1 << 26) // self.rows.size))
        if not self.done and self.passes >= 3 * MOST_PASSES:
            raise ConvergenceError("the damped score did not converge; use a smaller damping=")


def _in_bursts(iterate: Any, arrays: tuple, goal: float, rounds: int) -> tuple:
    """Iterate a few rounds at a time, so that Ctrl-C gets through, until the residual meets the goal."""
    burst = max(10, (1 << 20) // len(arrays[0]))
    for start in range(0, rounds, burst):
        if (state := iterate(*arrays, goal, min(burst, rounds - start)))[0] <= goal:
            break
    return state
