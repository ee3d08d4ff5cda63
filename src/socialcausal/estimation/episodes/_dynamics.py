"""The model of one move. The gap is the mean of those heard less one's own answer, and the crowd likewise.

    x(t + 1) − x(t) = openness · Σ coefficient · term

Each gap has its crowd term, as people who hear nobody also regress to the mean, and the more so from afar.
The earlier round has terms, as people hardly count the same advice twice.

An answer that is not in the data may still have been heard, and the crowd's is the best guess at it. The last
term is what that guess would add to the gap, so the peer weight is right in either case. This is regression
calibration. The term corrects the records and is no part of the dynamics, so predictions leave it out.
"""

from collections.abc import Callable

import numpy as np

from socialcausal._base.compute import Compute
from socialcausal._base.threads import balanced_spans
from socialcausal._base.types import Flags, Floats, Integers, Span
from socialcausal._core.estimation.episode_rounds import RoundWalker
from socialcausal.estimation.episodes._scales import LIMIT
from socialcausal.estimation.episodes._seating import Seating

TERMS = range(9)
GAP, EARLIER_GAP, CROWD, EARLIER_CROWD, FAR, MOMENTUM, FIRST_DRIFT, LATER_DRIFT, UNKNOWN = TERMS
# Seats and links in a task: enough to pay for a thread. It is fixed, so that sums do not depend on threads.
TASK_SIZE = 1 << 17


class Walk:
    """Runs the kernel over all episodes and options. States are (options, rounds, seats).

    `coefficients` has a row for each unit, and `units` gives each episode's. `voices` and `openness` are for
    each seat.
    """

    def __init__(self, seating: Seating, compute: Compute) -> None:
        starts, everyone, link_starts, sources, weights = seating
        self.kernel = RoundWalker(starts, everyone.view(np.uint8), link_starts, sources, weights)
        self.spans = balanced_spans(starts + link_starts[0, starts], TASK_SIZE)
        self.compute, self.starts = compute, starts
        self.ones, self.one_unit = np.ones(starts[-1]), np.zeros(len(starts) - 1, np.int64)

    def _each(self, method: Callable[..., None], *arguments: object) -> None:
        self.compute.map(lambda span: method(*span, *arguments), self.spans)

    def first_gaps(self, states: Floats) -> tuple[Floats, Floats]:
        """The first round's gap and crowd, each (options, seats), with NaN where there is none."""
        gaps, crowds = np.empty((2, len(states), states.shape[2]))
        for x, gap, crowd in zip(states, gaps, crowds, strict=True):
            self._each(self.kernel.first_gaps, x[0], self.ones, gap, crowd)
        return gaps, crowds

    def grams(self, states: Floats, moves: Floats, units: Integers) -> Floats:
        """For each unit, the sums of products of the terms and then the move."""
        present = 1.0 - np.isnan(states[0]).all(axis=0)  # an empty seat hides no answer

        def lower(span: Span) -> Floats:
            sums = np.zeros((units.max() + 1, len(TERMS) + 1, len(TERMS) + 1))
            for x, y in zip(states, moves, strict=True):
                self.kernel.add_grams(*span, x, present, y, units, sums)
            return sums

        total = np.sum(self.compute.map(lower, self.spans), axis=0)
        return total + np.tril(total, -1).swapaxes(1, 2)

    def moves(self, states: Floats, coefficients: Floats, units: Integers, voices: Floats) -> Floats:
        """Each move at an openness of 1, as predicted from the answers before it."""
        moves = np.empty_like(states[:, 1:])
        for x, out in zip(states, moves, strict=True):
            self._each(self.kernel.moves, x, voices, units, coefficients, out)
        return moves

    def run(
        self,
        first: Floats,
        rounds: int,
        coefficients: Floats,
        units: Integers,
        voices: Floats,
        openness: Floats,
        outside: Flags,
    ) -> Floats:
        """All rounds from the `first`. The crowd stays at its first mean, without the seats `outside`."""
        states = np.empty((len(first), rounds, first.shape[1]))
        states[:, 0] = first
        for x in states:
            self._each(
                self.kernel.run, x, voices, units, coefficients, openness, outside.view(np.uint8), LIMIT
            )
        return states

    def speaker_scores(self, states: Floats, residuals: Floats, extra: Floats) -> tuple[Floats, Floats]:
        """For each round and seat, the gradient and curvature of the squared error in its `extra` voice."""
        scores, information = np.zeros((2, *residuals.shape[1:]))
        for x, y in zip(states, residuals, strict=True):
            self._each(self.kernel.speaker_scores, x, y, extra, scores, information)
        return scores, information
