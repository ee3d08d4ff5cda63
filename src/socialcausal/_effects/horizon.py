"""The effect of a pin step by step.

Two recursions run side by side: the unpinned y, and its change Δ under the pin, so that nothing is
subtracted. As y at step t + 1 is γλ + βd of step t, the combined belief is read off them one step later.
"""

from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

import numpy as np

from socialcausal._base.compute import Compute
from socialcausal._base.memory import require_memory
from socialcausal._base.threads import slices, spans
from socialcausal._base.types import Floats, Integers
from socialcausal._effects.dynamics import Dynamics
from socialcausal._effects.groups import Changes, changes
from socialcausal._effects.link import LOG, VALUE
from socialcausal._linalg.logspace import signed_mean
from socialcausal._linalg.recursion import PackedMatrix, Recursion
from socialcausal.errors import option

TRACED_ENTRIES, READ_ENTRIES = 1 << 18, 1 << 16  # at once, so that they stay in cache
MIN_PLAIN_MEAN = 1e-250  # a smaller mean may have lost terms to underflow


class TimedPin(NamedTuple):
    """The `members` hold their `doses` for `horizon` steps from the `initial` states, of `steps` in all."""

    members: Integers
    doses: Floats
    initial: Floats
    horizon: int
    steps: int


class Trajectory:
    """The changes `at_horizon`; and for each step the mean effect on the others, its log, and the `paths`."""

    at_horizon: Changes

    def __init__(self, dynamics: Dynamics, pin: TimedPin, watched: Integers, compute: Compute) -> None:
        remedy = ("lower ", option("horizon"), " or ", option("recovery"))
        require_memory(8 * (pin.steps + 1) * (len(watched) + 2), f"a curve of {pin.steps:,} steps", *remedy)
        self.curve, self.log_curve = np.zeros(pin.steps + 1), np.full(pin.steps + 1, -np.inf)
        self.paths = np.zeros((pin.steps + 1, len(watched)))

        # Below, agents are in the matrix's order.
        matrix = PackedMatrix(dynamics.transition, compute)
        self._link, self._horizon, self._places = dynamics.link, pin.horizon, matrix.places
        self._members, self._watched = (matrix.places[x].astype(np.int64) for x in (pin.members, watched))
        self._others = max(matrix.size - len(pin.members), 1)
        self._scale, self._shift = (x.take(matrix.order, axis=-1) for x in dynamics.readout)
        with compute.bar(pin.steps, "horizon") as bar:
            for first, y, moved in (_rounds if self._link.linear else _traces)(
                dynamics, matrix, pin, compute
            ):
                compute.map(
                    partial(self._read, first, y, moved), slices(len(y), max(1, READ_ENTRIES // matrix.size))
                )
                bar.advance(len(y))

    def _read(self, first: int, y: Floats, moved: Floats, part: slice) -> None:
        steps, y, moved = slice(first + part.start, first + part.stop), y[part], moved[part]
        sums, paths = self._link.step_totals(y, moved, self._shift, self._scale, self._members, self._watched)
        if np.abs(means := sums / self._others).min() > MIN_PLAIN_MEAN:
            self.curve[steps], self.log_curve[steps], self.paths[steps] = means, np.log(np.abs(means)), paths
        else:
            before, change = (x.reshape(len(x), -1) for x in self._observed(y, moved))
            effect = partial(self._link.at(before).effects, before + change, change)
            values, logs = (effect(form).reshape(len(y), -1) for form in (VALUE, LOG))
            self.paths[steps], logs[:, self._members] = values[:, self._watched], -np.inf
            self.curve[steps], self.log_curve[steps] = signed_mean(values, logs, self._others)
        if steps.start <= self._horizon < steps.stop:
            last = [self._horizon - steps.start]
            before, change = (
                x[:, 0].take(self._places, axis=1) for x in self._observed(y[last], moved[last])
            )
            self.at_horizon = changes(self._link.at(before), before + change, change)

    def _observed(self, y: Floats, moved: Floats) -> tuple[Floats, Floats]:
        """λ and Δ, each (components, steps, K)."""
        before = np.subtract(y.transpose(2, 0, 1), self._shift[:, None], order="C") * self._scale
        return before, np.multiply(moved.transpose(2, 0, 1), self._scale, order="C")


def _rounds(
    dynamics: Dynamics, matrix: PackedMatrix, pin: TimedPin, compute: Compute
) -> Iterator[tuple[int, Floats, Floats]]:
    """Like `_traces`, for opinions. These are heard as they stand, so the pin holds from step 0."""
    gamma, start, places = 1 - dynamics.delta, pin.initial.T, matrix.places[pin.members]
    pinned_gamma, moved_start = gamma.copy(), np.zeros(start.shape)
    pinned_gamma[pin.members], moved_start[pin.members] = 0, pin.doses.T - start[pin.members]
    unpinned = Recursion(matrix, compute, start, scale=gamma, forcing=dynamics.forcing.T)
    moved = Recursion(matrix, compute, moved_start, scale=pinned_gamma)
    yield 0, unpinned.state[None], moved.state[None]
    length = max(1, TRACED_ENTRIES // start.size)
    inputs = np.zeros((min(length, pin.horizon), *start.shape))
    for first, stop in spans(pin.horizon, length):
        y = unpinned.trace(stop - first)
        inputs[: len(y), places] = pin.doses.T - y[:, places]
        yield 1 + first, y, moved.trace(len(y), inputs[: len(y)])
    moved = Recursion(matrix, compute, moved.values(), scale=gamma)
    for first, stop in spans(pin.steps - pin.horizon, length):
        yield pin.horizon + 1 + first, unpinned.trace(stop - first), moved.trace(stop - first)


def _traces(
    dynamics: Dynamics, matrix: PackedMatrix, pin: TimedPin, compute: Compute
) -> Iterator[tuple[int, Floats, Floats]]:
    """A few steps at a time: the first one's number, and the y and Δ that they are read off."""
    gamma, forcing, lag = 1 - dynamics.delta, dynamics.forcing.T, not dynamics.shared
    members, places, doses, horizon = pin.members, matrix.places[pin.members], pin.doses.T, pin.horizon
    pinned_gamma = gamma.copy()
    pinned_gamma[members] = 0
    start, moved_start = gamma[:, None] * pin.initial.T + forcing, np.zeros(forcing.shape)
    moved_start[members] = doses - start[members]
    unpinned = Recursion(matrix, compute, start, scale=gamma, forcing=forcing)
    moved = Recursion(matrix, compute, moved_start, scale=pinned_gamma)
    if not lag:
        yield 1, unpinned.state[None], moved.state[None]

    # Once the pin is lifted, a member first shares what it learns on top of its dose.
    released = gamma[members, None] * doses + forcing[members]
    length, last = max(1, TRACED_ENTRIES // forcing.size), pin.steps + lag
    inputs = np.zeros((min(length, horizon), *forcing.shape))
    for begin, end, shared in [(2, horizon, doses), (horizon + 1, min(horizon + 1, last), released)]:
        for first, stop in spans(end + 1 - begin, length):
            y = unpinned.trace(stop - first)
            inputs[: len(y), places] = shared - y[:, places]
            change = moved.trace(len(y), inputs[: len(y)])
            if lag:  # so that a member's combined belief reads as its dose
                change[:, places] = released - y[:, places]
            yield begin + first - lag, y, change
    moved = Recursion(matrix, compute, moved.values(), scale=gamma)
    for first, stop in spans(last - horizon - 1, length):
        yield horizon + 2 + first - lag, unpinned.trace(stop - first), moved.trace(stop - first)
