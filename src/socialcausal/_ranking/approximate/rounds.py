"""CausalRank or the damped score in memory that grows with the links, checked against exact rows of C.

Each round sketches |C| (sketch.py), finds the scores (fixed_point.py) and measures their error against exact
rows (verification.py). A round that fails is repeated with four times the effort.
"""

from functools import partial

import numpy as np

from socialcausal._base.compute import Compute
from socialcausal._base.limits import resident_bytes
from socialcausal._base.memory import require_memory
from socialcausal._base.types import Floats, Integers
from socialcausal._effects.iterated import IterativeSolver
from socialcausal._effects.link import EXTREME_STATE
from socialcausal._linalg.block_iteration import FLOAT_LANES
from socialcausal._linalg.forward_push import ForwardPush
from socialcausal._linalg.selection import top
from socialcausal._ranking.approximate import verification
from socialcausal._ranking.approximate.far_field import AdaptiveEffects, NonBayesianEffects
from socialcausal._ranking.approximate.fixed_point import PATIENCE, ScoreVectors
from socialcausal._ranking.approximate.sketch import Sketch, exact_log_products
from socialcausal._ranking.approximate.verification import in_turn
from socialcausal._ranking.scores import (
    DEFAULT_DAMPING,
    DEFAULT_TOLERANCE,
    HARMONIC,
    Scores,
    inaccurate,
    unsettled,
)
from socialcausal.errors import ConvergenceError, InputError, option

SKETCH_ROUNDS = 5
GROWTH = 4  # of the effort and the targets, from one round to the next
# The first round's effort is the least from this many links on, and grows below it, where it costs little.
LEAST_EFFORT, LARGE_LINKS, MOST_FIRST_EFFORT, MOST_EFFORT = 4, 1e7, 32, 2048
# Where a push leaves less than this of its mass, a harder one costs less than a second round. It aims to miss
# this share of the tolerance.
LOCAL_RESIDUAL, MISSED_SHARE = 0.5, 0.3
FIRST_TARGETS = 16  # in the second round; the first has none
BYTES_PER_AGENT, BYTES_PER_LINK = 600, 40
MAX_DOUBT_WORK = 5e7  # links times effort, past which doubt about the leaders is reported, not pursued
# Where leaders all but tie, every agent is checked if that takes up to about half a minute: this many links
# over all their solves, where a pair's effect counts as this many. The tolerance is then this.
MAX_FULL_CHECK, LINKS_PER_PAIR, FINE_TOLERANCE = 1e10, 10, 1e-4
MIN_RESIDUAL = 0.05  # a target whose push left nothing still counts for this much
# For scores that only serve to choose targets; and for an eigenvector that the damped score can replace, on
# a network with so many links that waiting for it would take long.
BRIEF_PATIENCE, MANY_LINKS = 6, 100_000
# Leaders lie further apart than other agents, so they keep their order under errors this many times larger.
LEADER_SLACK = 5
NEAR_MISS = 3  # times the tolerance


def approximate_scores(
    solver: IterativeSolver,
    dose: Floats,
    damping: float | None,
    tolerance: float,
    compute: Compute,
    may_damp: bool = False,
) -> Scores:
    """The eigenvector where `damping` is None, and otherwise the damped score.

    With `may_damp`, an eigenvector that cannot be settled gives way to the damped score.
    """
    dynamics = solver.dynamics
    if np.abs(dose).max() > EXTREME_STATE / 2:
        cause = "the approximate ranking cannot take a belief with a probability of 0"
        raise InputError(cause, "; use a small one, such as 1e-6, or ", option("method", "exact"))
    need = BYTES_PER_AGENT * dynamics.size + BYTES_PER_LINK * dynamics.transition.nnz
    require_memory(need, "the approximate ranking", "rank a part of the network, or use a larger machine")
    rounds = _Rounds(solver, dose, damping, tolerance, compute, may_damp)
    with compute.sharing(rounds.effects):
        return rounds.run()


def rough_weights(
    solver: IterativeSolver, dose: Floats, damping: float | None, compute: Compute
) -> tuple[Floats, Floats] | None:
    """The log-weights of the eigenvector and of the score, from one unchecked sketch, if they settle soon."""
    rounds = _Rounds(solver, dose, None, DEFAULT_TOLERANCE, compute, may_damp=False)
    scores, sketch = rounds.scores, Sketch(rounds.effects, rounds.push, rounds.effort)
    scores.update(sketch, BRIEF_PATIENCE)
    # Where mixing is slow, their noise would outlast the passes that they save, and part agents who tie.
    if not scores.settled or scores.amplification(sketch, BRIEF_PATIENCE) == np.inf:
        return None
    if damping is not None:
        scores.damping = damping
        scores.update(sketch, BRIEF_PATIENCE)
    return (scores.eigenvector.weights, scores.ranked.weights) if scores.settled else None


class _Rounds:
    sketch: Sketch
    doubt: float  # the margin within which the leaders were left in doubt
    known_gain: float | None = None  # how errors add up in the eigenvector, once a sketch was good enough

    def __init__(
        self,
        solver: IterativeSolver,
        dose: Floats,
        damping: float | None,
        tolerance: float,
        compute: Compute,
        may_damp: bool,
    ) -> None:
        dynamics, self.forgets = solver.dynamics, solver.dynamics.forgets
        kind = AdaptiveEffects if self.forgets else NonBayesianEffects
        self.tolerance, self.compute, self.may_damp = tolerance, compute, may_damp
        self.effects, self.size = kind(solver, dose, compute), dynamics.size
        self.push = ForwardPush(self.effects.visits.krylov, compute)
        self.scores = ScoreVectors(self.size, damping, tolerance, np.log(dynamics.link.spread))
        self.heard, self.rng = np.flatnonzero(dynamics.out_weights), np.random.default_rng(0)
        self.effort = np.clip(
            LEAST_EFFORT * (LARGE_LINKS / dynamics.transition.nnz) ** 0.5, LEAST_EFFORT, MOST_FIRST_EFFORT
        )
        self.links = dynamics.transition.nnz
        self.large = self.links > MANY_LINKS
        if self.large:
            missed, left = self.push.trial(self.effort)
            if missed < verification.SOLVE_SHARE * tolerance and self.links > LARGE_LINKS / 2:
                self.effort /= 2  # walks hardly return, so few pairs are near
            elif left < LOCAL_RESIDUAL:
                self.effort *= np.clip(missed / (MISSED_SHARE * tolerance), 1, GROWTH - 1)

    def run(self) -> Scores:
        best, found = np.inf, None
        for done in range(SKETCH_ROUNDS):
            error = self._round(done)
            last = self._is_last(done, error)
            if self.scores.damping is None:
                # More effort seldom settles an eigenvector, so a large network gets no second try.
                stuck = error == np.inf and self.large
                if self.may_damp and not found and (stuck or (last and error > self.tolerance)):
                    best, error = np.inf, self._fall_back()
                else:
                    last |= stuck
            if error <= self.tolerance:
                found = self._result(error)
                # Another round can tell leaders apart unless they all but tie.
                if self.doubt <= self.tolerance or self.links * self.effort * GROWTH**done > MAX_DOUBT_WORK:
                    break
            best = min(best, error)
            del self.sketch
            if last:
                break
        if not found:
            raise self._refusal(best)
        return found

    def _round(self, done: int) -> float:
        with self.compute.bar(3, f"ranking, round {done + 1}") as bar:
            self.sketch = Sketch(self.effects, self.push, min(self.effort * GROWTH**done, MOST_EFFORT))
            bar.advance()
            self._solve(FIRST_TARGETS * GROWTH**done // GROWTH if done else 0)
            bar.advance()
            return self._check()

    def _is_last(self, done: int, error: float) -> bool:
        # Where the last round takes in every target, it is exact.
        small = self.size <= FIRST_TARGETS * GROWTH ** (SKETCH_ROUNDS - 2)
        # A round seldom cuts the error by more than it adds to the effort.
        hopeless = not small and done > 0 and error > self.tolerance * GROWTH ** (SKETCH_ROUNDS - 1.5 - done)
        need = GROWTH * self.sketch.peak_bytes() + BYTES_PER_AGENT * self.size
        return hopeless or done == SKETCH_ROUNDS - 1 or need > resident_bytes()

    def _fall_back(self) -> float:
        """Go over to the damped score, on the same sketch. Returns its error."""
        self.scores.fall_back(DEFAULT_DAMPING)
        self.known_gain = None
        self._solve(0)
        return self._check()

    def _result(self, error: float) -> Scores:
        scores = self.scores
        alike = scores.damping is None and 0 < self.doubt <= self.tolerance
        if alike and self.size * (self.links + LINKS_PER_PAIR * self.size) <= MAX_FULL_CHECK:
            self._check_everyone()
        logs = (scores.ranked.logs.copy(), scores.total.logs.copy())
        return Scores(*logs, scores.damping, error, exact=False, sure=not self.doubt)

    def _refusal(self, error: float) -> ConvergenceError:
        if error < np.inf and self.forgets:
            return inaccurate(error, self.tolerance, "the effects are far from linear", HARMONIC)
        if error < np.inf:
            cause = "with delta 0 the scores turn on finer detail of this network than it resolves"
            return inaccurate(error, self.tolerance, cause, option("delta", 0.1))
        if self.scores.damping is None:
            return unsettled("as it turns on differences smaller than the approximation's")
        return ConvergenceError(
            "the approximate damped score did not settle; use a smaller ", option("damping")
        )

    @property
    def _patience(self) -> int:
        return BRIEF_PATIENCE if self.large and self.may_damp and self.scores.damping is None else PATIENCE

    def _solve(self, targets: int) -> None:
        """Find the scores, with all effects on this many targets, or up to twice that if the scores shift."""
        sketch, scores = self.sketch, self.scores
        log_importance = self.effects.log_sensitivity + np.log(sketch.near.residuals + MIN_RESIDUAL)
        scores.settled = False
        for vector in scores.vectors:
            vector.correction[:] = 0
        for _ in range(4 if targets else 0):
            most = len(sketch.targets) + targets // 2
            lists = [top(vector.weights + log_importance, most) for vector in scores.vectors]
            lists.append(top(scores.eigenvector.weights, most))
            foremost = np.concatenate([agents[: targets // 8] for agents in lists])
            if most > targets and np.isin(foremost, sketch.targets).all():
                break
            if not len(new := in_turn(lists, sketch.targets)[: targets // 2]):
                break
            sketch.add_targets(new, verification.SOLVE_SHARE * self.tolerance)
            scores.update(sketch, BRIEF_PATIENCE)
        if not scores.settled:
            scores.update(sketch, self._patience)

    def _check(self) -> float:
        """The error: the relative one if that meets the tolerance. The leaders are corrected if it may."""
        scores, tolerance = self.scores, self.tolerance
        if not scores.settled:
            return np.inf
        if (gain := self.known_gain or scores.amplification(self.sketch, self._patience)) == np.inf:
            return np.inf
        gains = np.array([gain, 1])
        sample = verification.sample_error(
            scores.vectors[:2], self._exact, self.heard, tolerance / gains, self.rng
        )
        if (error := float((gains * sample.relative).max())) > tolerance:
            error = float((gains * sample.lenient).max())
        self.known_gain = gain if error < NEAR_MISS * tolerance and scores.damping is None else None
        if error > tolerance:
            return error
        scores.log_radius -= sample.bias[0]
        scores.polish(self.sketch, stale=False)
        changes, self.doubt = verification.correct_leaders(
            scores.vectors, self._exact, self._first_leaders(), sample.relative, tolerance
        )
        scores.polish(
            self.sketch, stale=np.abs(changes[0]).max(initial=0) > verification.SOLVE_SHARE * tolerance
        )
        error = max(error, gain * verification.SOLVE_SHARE * tolerance)
        # Large corrections move the weights for which they were measured, so the top is measured again.
        for _ in range(3):
            if (miss := self._leaders_error(changes)) <= tolerance:
                return max(error, miss) if scores.settled else np.inf
            scores.update(self.sketch)
            changes = verification.correct(scores.vectors, self._exact, self._first_leaders())
        return max(error, self._leaders_error(changes)) if scores.settled else np.inf

    def _check_everyone(self) -> None:
        """Order leaders who differ by less than the weights of others do, by a fine row for each agent."""
        scores, tolerance = self.scores, self.tolerance
        self.tolerance = scores.tolerance = min(tolerance, FINE_TOLERANCE)
        scores.update(self.sketch)
        verification.correct(scores.vectors, self._exact, self.heard)
        scores.update(self.sketch)
        self.tolerance = scores.tolerance = tolerance

    def _first_leaders(self) -> Integers:
        scores = self.scores
        # An error in the weight of a target that weighs much passes on to everyone.
        others = (
            scores.ranked.weights + self.effects.log_sensitivity,
            scores.eigenvector.weights,
            scores.total.logs,
        )
        lists = [top(scores.ranked.logs, FLOAT_LANES), *(top(values, 2) for values in others)]
        return in_turn(lists, lists[0][:0])[:FLOAT_LANES]

    def _leaders_error(self, changes: list[Floats]) -> float:
        """Their mean error in logs, over the slack and the leaders' spread."""
        misses = [0.0]
        for vector, gaps in zip(self.scores.vectors[:2], changes, strict=False):
            if len(gaps) and len(ordered := vector.logs[top(vector.logs, verification.LEADERS)]):
                spread = ordered[len(ordered) // 4] - ordered[-1]  # the first few may be outliers
                misses.append(float(np.abs(gaps).mean() / (LEADER_SLACK * max(spread, 1))))
        return max(misses)

    def _exact(self, sources: Integers) -> Floats:
        vectors, tolerance = self.scores.vectors, self.tolerance
        floors = self.effects.floors(sources, [vector.memory for vector in vectors])
        solve = partial(
            exact_log_products, [(x.weights, x.memory) for x in vectors], tolerance, self.compute.quiet
        )
        return verification.in_batches(solve, self.effects, sources, floors, self.size, self.compute)
