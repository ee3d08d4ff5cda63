"""CausalRank and the damped score in logs, from a few passes over |C|.

A pass gives T(x) = log(|C|·exp(x)) exactly. The many rounds of iteration run on a cheap stand-in for |C| and
correct x; the next pass measures what is left. The stand-in sets only the pace, never the answer.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from socialcausal._base.compute import Compute
from socialcausal._base.types import Floats, Integers
from socialcausal._core.ranking import fixed_point as kernel
from socialcausal._effects.link import LOG
from socialcausal._effects.rows import EffectRows
from socialcausal._ranking.exact.banded import NARROW_LINKS
from socialcausal._ranking.exact.linearized import Linearized
from socialcausal._ranking.exact.newton import solve_narrow_eigenvector, solve_slow_eigenvector
from socialcausal._ranking.exact.passes import Passes, RowJob, ShareSketch, sketching, totalling
from socialcausal._ranking.scores import NoEigenvector, Scores, log_attenuation
from socialcausal.errors import ConvergenceError, option

SCORE_TOLERANCE = 1e-9  # on each log-score, relative to the larger of it and 1
LOG_ROUNDING = 1e-13  # a residual this small is rounding
MIN_ERROR = 100 * LOG_ROUNDING  # that is ever reported
SKETCH_QUOTA = 32  # entries of the sketch for an agent of low out-degree; hubs get more
STREAMED_QUOTA = 128  # where a pass is dear, a better sketch pays
MAX_SKETCH_ENTRIES = 1 << 26
MAX_WHOLE = 160  # up to this many agents, the sketch is the whole matrix
MAX_PASSES = 30  # after which Newton's method is the quicker way
MAX_STAND_IN_ROUNDS = 2000
FIRST_ROUNDS = 40  # on a stand-in, doubled with each pass, since the first ones soon go stale
# These were tuned, and set only the pace. The stand-in is trusted for this share of a residual; the error is
# never taken to shrink by more than this on the linearized one; and shrinking by less than these is slow.
TRUSTED_SHARE, FASTEST_SHRINKING = 1e-4, 3e-4
SLOW_LINEARIZED, SLOW_SKETCHED = 0.15, 0.5


class Start(NamedTuple):
    """Log-weights that are near enough to save a pass: the eigenvector's, and the damped score's."""

    eigenvector: Floats
    damped: Floats


def exact_scores(
    rows: EffectRows, damping: float | None, compute: Compute, start: Start | None = None
) -> Scores:
    """The eigenvector where `damping` is None, and otherwise the damped score."""
    if damping is None and rows.size <= MAX_WHOLE and (found := _small_eigenvector(rows)):
        return found
    passes = Passes(rows, rows.dynamics.out_weights.nonzero()[0], compute)
    with compute.sharing(rows):
        main: _Katz | _Eigenvector
        if damping is not None:
            main = _Katz(passes, damping, rows.dynamics.components, start)
        elif passes.streamed and not rows.moderate:
            main = _Eigenvector(passes, _first_guess(rows, compute))
        else:
            main = _Eigenvector(passes, start.eigenvector if start else np.zeros(rows.size))
        # From x = 0, an iteration's own first pass gives the row sums.
        sums = [_RowSums(passes, np.zeros(rows.size))] if main.x.any() else []
        iterations = [*sums, *main.radii, main]
        for iteration in iterations:
            iteration.steps = int(start is not None)  # a head start stands for the first correction
        _converge(passes, *iterations)
    totals = (sums[0] if sums else main).first_totals
    if isinstance(main, _Katz):
        return Scores(main.log_scores, totals, damping, main.error, exact=True)
    if main.level == -np.inf:
        raise NoEigenvector
    return Scores(main.x, totals, None, main.error, exact=True)


def eigenvector_among(rows: EffectRows, members: Integers, compute: Compute) -> Scores:
    """CausalRank within one strong component. Everyone else scores 0."""
    start = np.full(rows.size, -np.inf)
    start[members] = 0
    vector = _Eigenvector(passes := Passes(rows, members, compute), start)
    _converge(passes, vector)
    if vector.level == -np.inf:
        raise NoEigenvector
    return Scores(vector.x, vector.first_totals, None, vector.error, exact=True)


def _small_eigenvector(rows: EffectRows) -> Scores | None:
    """Iterate on the whole matrix, without the overhead of passes. None where that does not settle."""
    size = rows.size
    agents, logs, (zero, z) = np.arange(size), np.empty((size, size)), np.zeros((2, size))
    rows.fill(agents, logs, agents, LOG)
    logs[agents, agents] = -np.inf
    columns = np.arange(size**2, dtype=np.int32) % size
    stand_in = kernel.SketchedFixedPoint(agents, np.arange(0, size**2 + 1, size), columns, logs.ravel(), size)
    totals = stand_in.gains(zero).copy()
    if (
        not totals.min() > -np.inf
        or stand_in.eigenvector(zero, zero, z, LOG_ROUNDING, MAX_STAND_IN_ROUNDS)[0] > LOG_ROUNDING
    ):
        return None
    return Scores(z, totals, None, MIN_ERROR, exact=True) if _returns(stand_in, zero, zero, z) else None


def _returns(stand_in: kernel.FixedPoint, x: Floats, residual: Floats, z: Floats) -> bool:
    """Whether the iteration comes back after a push. If not, a small residual can hide a large error."""
    pushed = z.copy()
    stand_in.push(pushed)
    _in_bursts(stand_in.eigenvector, (x, residual, pushed), 1e-8, MAX_STAND_IN_ROUNDS)
    return kernel.largest_move(pushed - z, (x + z) / 100) <= 1e-5


def _first_guess(rows: EffectRows, compute: Compute) -> Floats:
    """Each agent's effect on the central one. Where scores span thousands of logs, this saves passes."""
    centre, column = rows.factorization.reference, np.empty((rows.size, 1))
    on_centre = EffectRows(rows.factorization, rows.dose, np.array([centre]))
    on_centre.fill_by_target(np.arange(rows.size), column, LOG, compute)
    column[centre] = 0
    return column[:, 0] if column.min() > -np.inf else np.zeros(rows.size)


def _converge(passes: Passes, *iterations: "_ScoreIteration") -> None:
    """Run iterations side by side, so that they share their passes."""
    rows = passes.rows
    linearized = Linearized(rows, passes.streamed) if rows.moderate and rows.size > MAX_WHOLE else None
    for iteration in iterations:
        iteration.linearized = linearized
    while active := [iteration for iteration in iterations if not iteration.done]:
        results = passes.run([iteration.job() for iteration in active], None if passes.count else linearized)
        for iteration, result in zip(active, results, strict=True):
            iteration.advance(result)


class _ScoreIteration:
    """Corrects x after each pass: on the linearized matrix while that serves, and otherwise on a sketch."""

    linearized: Linearized | None
    radii: Sequence["_Eigenvector"] = ()  # that it needs, and that run beside it

    def __init__(self, passes: Passes, x: Floats) -> None:
        self.passes, self.x, self.dynamics = passes, x, passes.rows.dynamics
        self.done, self.seen, self.steps, self.move, self.error = False, 0, 0, np.inf, np.inf
        self.first_totals = np.full(passes.size, -np.inf)
        self.whole = passes.size <= MAX_WHOLE
        least = STREAMED_QUOTA if passes.streamed else SKETCH_QUOTA
        self.quotas = np.full(passes.size, MAX_WHOLE) if self.whole else self.dynamics.quotas(least)

    def job(self) -> tuple[Floats, RowJob]:
        if self.linearized:
            return self.x, totalling
        anchor = (self.x + 1e-9 * self.dynamics.out_weights).argmax()
        return self.x, sketching(self.quotas, int(anchor), sample=True)

    def advance(self, result: tuple) -> None:
        if not self.seen:
            self.first_totals[self.passes.agents] = result[0]
        self.seen += 1
        live = result[0] > -np.inf
        agents, totals = self.passes.agents[live], result[0][live]
        if not len(agents):
            self.done, self.error = True, 0.0
        elif not self.linearized:
            starts = np.zeros(len(agents) + 1, np.int64)
            ShareSketch(*result).counts[live].cumsum(out=starts[1:])
            self._correct(
                agents,
                totals,
                kernel.SketchedFixedPoint(agents, starts, result[2], result[3], self.passes.size),
            )
        elif gains := self.linearized.gains(agents, self.x, totals, self.passes.compute):
            self._correct(agents, totals, kernel.FixedPoint(agents, gains))
        else:
            self.linearized = None

    def _correct(self, agents: Integers, totals: Floats, stand_in: kernel.FixedPoint) -> None:
        raise NotImplementedError

    def _goal(self, residual: float) -> float:
        """How far to iterate on the stand-in: a little past what it can be trusted for."""
        return LOG_ROUNDING if self.whole else max(LOG_ROUNDING, TRUSTED_SHARE * min(1.0, residual))

    def _record(self, z: Floats, x: Floats) -> bool:
        """Estimate the error left after the correction z, from how fast they shrink. Whether that is slow."""
        move = kernel.largest_move(z, x)
        self.steps += 1
        fastest = FASTEST_SHRINKING if self.linearized else 1 / self.quotas.min()
        shrinking = min(max(move / self.move, fastest), 1.0) if self.steps > 2 else 1.0
        self.error = MIN_ERROR if self.whole else max(MIN_ERROR, 2 * move * shrinking)
        self.move = max(move, LOG_ROUNDING)
        slow = (
            self.steps > 2
            and self.error > SCORE_TOLERANCE
            and shrinking > (SLOW_LINEARIZED if self.linearized else SLOW_SKETCHED)
        )
        if slow and self.linearized:
            self.linearized, self.steps = None, 0
            return False
        return slow


class _RowSums(_ScoreIteration):
    """Only the totals of the first pass."""

    def job(self) -> tuple[Floats, RowJob]:
        return self.x, totalling

    def advance(self, result: tuple) -> None:
        self.first_totals[self.passes.agents], self.done = result[0], True


class _Eigenvector(_ScoreIteration):
    """The Perron vector x and log ρ, the `level`, of |C| among the agents whose x starts finite.

    With `above`, only the level is wanted, and only if it passes that.
    """

    def __init__(self, passes: Passes, x: Floats, above: float | None = None) -> None:
        super().__init__(passes, x)
        self.above, self.level, self.stalls = above, -np.inf, 0

    def _correct(self, agents: Integers, totals: Floats, stand_in: kernel.FixedPoint) -> None:
        x = self.x
        if len(agents) < len(x) and len(agents) < np.count_nonzero(x > -np.inf):
            # Agents who move nobody score 0, and so may those who move only them.
            self.x, self.level = np.full(len(x), -np.inf), -np.inf
            self.x[agents] = x[agents]
            return
        residual, z = totals - x[agents], np.zeros(self.passes.size)
        # ρ lies between the smallest and largest ratio (Collatz and Wielandt).
        low, high = residual.min(), residual.max()
        if high - low <= LOG_ROUNDING * (1 + abs(high) / 100) or (
            self.above is not None and high <= self.above
        ):
            self.level, self.error, self.done = high, MIN_ERROR, True
            if self.seen == 1 or self.above is not None:
                return
        narrow = self.dynamics.transition.nnz <= (2 * NARROW_LINKS + 1) * len(x) and not self.passes.streamed
        if (
            self.seen == 1
            and narrow
            and not self.whole
            and (found := solve_narrow_eigenvector(self.passes, agents))
        ):
            (self.x, self.level, self.error), self.done = found, True
            return
        goal = self._goal(stand_in.eigenvector(x, residual, z, np.inf, 1)[0])
        rounds = MAX_STAND_IN_ROUNDS if self.whole else min(MAX_STAND_IN_ROUNDS, FIRST_ROUNDS << self.seen)
        spread, self.level = _in_bursts(stand_in.eigenvector, (x, residual, z), goal, rounds)
        self.x = x + z
        self._record(z, self.x)
        self.done = spread <= goal and self.error <= SCORE_TOLERANCE
        self.stalls += spread > goal and rounds == MAX_STAND_IN_ROUNDS
        if self.done and (self.above is not None or _returns(stand_in, x, residual, z)):
            return
        if self.done or self.stalls or self.seen >= MAX_PASSES:
            self.x, self.level, self.error = solve_slow_eigenvector(self.passes, agents)
            self.done = True


class _Katz(_ScoreIteration):
    """s = |C|·w for w = exp(x) = 1 + αs, with α = damping / max(ρ, 1)."""

    def __init__(self, passes: Passes, damping: float, components: Integers, start: Start | None) -> None:
        super().__init__(passes, start.damped if start else np.zeros(passes.size))
        self.damping, self.components = damping, components
        self.level: float | None = None  # of max(ρ, 1), leaving out the largest component
        self.log_scores = np.full(passes.size, -np.inf)
        self.log_unit = float(np.log(self.dynamics.link.spread))
        # ρ is the largest of the components'. No effect on a belief passes 1, so it takes three agents to.
        self.fewest = 2 if self.dynamics.link.linear else 3
        self.sizes = np.bincount(components)
        self.largest = int(self.sizes.argmax())
        matters = damping and self.sizes[self.largest] >= self.fewest
        x = start.eigenvector if start else 0.0
        self.radii = [self._radius(passes, self.largest, self.log_unit, x)] if matters else []

    def _radius(self, passes: Passes, component: int, above: float, x: Floats | float = 0.0) -> _Eigenvector:
        return _Eigenvector(passes, np.where(self.components == component, x, -np.inf), above)

    def _level_of_small_components(self) -> float:
        """No component's ρ passes its largest ratio of total to weight."""
        level = self.log_unit
        suspects = np.unique(self.components[self.first_totals - self.x > level])
        for component in suspects[(self.sizes[suspects] >= self.fewest) & (suspects != self.largest)]:
            members = np.flatnonzero(self.components == component)
            radius = self._radius(
                passes := Passes(self.passes.rows, members, self.passes.compute), component, level
            )
            _converge(passes, radius)
            level = max(level, radius.level)
        return level

    def _correct(self, agents: Integers, totals: Floats, stand_in: kernel.FixedPoint) -> None:
        if not self.damping:
            self.log_scores, self.error, self.done = self.first_totals, MIN_ERROR, True
            return
        if self.level is None:
            self.level = self._level_of_small_components()
        level = max([self.level, *(radius.level for radius in self.radii)])
        log_alpha = log_attenuation(self.damping, level, self.log_unit)
        passed_on, z = log_alpha + totals, np.zeros(self.passes.size)
        goal = self._goal(np.abs(np.logaddexp(0, passed_on) - self.x[agents]).max() * (1 - self.damping))
        rounds = int(MAX_STAND_IN_ROUNDS / (1 - self.damping)) if self.seen > 2 or self.whole else 200
        (left,) = _in_bursts(lambda *given: (stand_in.damped(*given),), (self.x, passed_on, z), goal, rounds)
        self.x = self.x + z
        self.log_scores[agents] = totals + stand_in.gains(z)
        slow = self._record(z, self.x)
        self.done = (
            left <= goal and self.error <= SCORE_TOLERANCE and all(radius.done for radius in self.radii)
        )
        if slow and all(radius.done for radius in self.radii):
            self.quotas = np.minimum(
                2 * self.quotas, max(self.quotas.max(), MAX_SKETCH_ENTRIES // self.passes.size)
            )
        if not self.done and self.seen >= 3 * MAX_PASSES:
            raise ConvergenceError("the damped score did not converge; use a smaller ", option("damping"))


def _in_bursts(iterate: Callable[..., tuple], arrays: tuple, goal: float, rounds: int) -> tuple:
    """Iterate a few rounds at a time, so that Ctrl-C gets through, until the residual meets the goal."""
    burst = max(10, (1 << 20) // len(arrays[0]))
    for start in range(0, rounds, burst):
        if (state := iterate(*arrays, goal, min(burst, rounds - start)))[0] <= goal:
            break
    return state
