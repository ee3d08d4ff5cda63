"""The effect of a pin step by step, on the simulation's kernel.

Two recursions run side by side: the idle y, and its change Δ under the pin, so that nothing is subtracted.
As y at step t + 1 is γλ + βd of step t, the combined belief is read off them one step later.
"""

from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

import numpy as np

from socialcausal._base.memory import require_memory
from socialcausal._base.progress import Progress
from socialcausal._base.threads import run_tasks, spans
from socialcausal._base.types import Floats, Integers
from socialcausal._core.effects import group_totals, rank_one
from socialcausal._effects.dynamics import Dynamics, Idle
from socialcausal._linalg.recursion import Links, Recursion
from socialcausal.model.groups import Group
from socialcausal.model.results import signed_mean

TRACED_ENTRIES, TASK_ENTRIES = 1 << 18, 1 << 16
FAINT = 1e-250  # a smaller mean may have lost terms to underflow


class Course(NamedTuple):
    """λ, λ̃ and Δ at the horizon; and for each step the mean effect on the others, its log, and the paths."""

    before: Floats
    after: Floats
    change: Floats
    curve: Floats
    log_curve: Floats
    paths: Floats


def course(
    dynamics: Dynamics,
    group: Group,
    initial: Floats,
    horizon: int,
    recovery: int,
    watched: Integers,
    threads: int | None,
    progress: bool | None,
) -> Course:
    """`initial` is the log-ratios at step 0."""
    steps, size = horizon + recovery, len(dynamics.delta)
    require_memory(
        8 * (steps + 1) * (len(watched) + 2), f"a curve of {steps:,} steps", "lower horizon= or recovery="
    )
    links = Links(dynamics.listening, threads)
    reader = _Reader(dynamics, links, group, horizon, steps, watched)
    with Progress(steps, "horizon", progress) as bar:
        for first, idle, moved in _traces(dynamics, links, group, initial, horizon, steps, threads):
            parts = spans(len(idle), max(1, TASK_ENTRIES // size))
            run_tasks(partial(reader.read, first, idle, moved), parts, threads)
            bar.advance(len(idle))
    before, after, change = (x.take(links.places, axis=1) for x in reader.at_horizon)
    return Course(before, after, change, reader.curve, reader.log_curve, reader.paths)


def _traces(
    dynamics: Dynamics,
    links: Links,
    group: Group,
    initial: Floats,
    horizon: int,
    steps: int,
    threads: int | None,
) -> Iterator[tuple[int, Floats, Floats]]:
    """A few steps at a time: the first one's number, and the y and Δ that they are read off, packed."""
    gamma, drive, lag = 1 - dynamics.delta, dynamics.drive.T, not dynamics.shared
    members, places, doses = group.members, links.places[group.members], group.doses.T
    deaf = gamma.copy()
    deaf[members] = 0
    start, moved_start = gamma[:, None] * initial.T + drive, np.zeros(drive.shape)
    moved_start[members] = doses - start[members]
    idle, moved = Recursion(links, start, scale=gamma, drive=drive), Recursion(links, moved_start, scale=deaf)
    if not lag:
        yield 1, idle.state[None], moved.state[None]

    # Once the pin is lifted, a member first shares what it learns on top of its dose.
    released = gamma[members, None] * doses + drive[members]
    length, last = max(1, TRACED_ENTRIES // drive.size), steps + lag
    inputs = np.zeros((min(length, horizon), *drive.shape))
    for begin, end, shared in [(2, horizon, doses), (horizon + 1, min(horizon + 1, last), released)]:
        for first, stop in spans(end + 1 - begin, length):
            y = idle.trace(stop - first, threads=threads)
            inputs[: len(y), places] = shared - y[:, places]
            change = moved.trace(len(y), inputs[: len(y)], threads=threads)
            if lag:  # so that a member's combined belief reads as its dose
                change[:, places] = released - y[:, places]
            yield begin + first - lag, y, change
    moved = Recursion(links, moved.values(), scale=gamma)
    for first, stop in spans(last - horizon - 1, length):
        y, change = (x.trace(stop - first, threads=threads) for x in (idle, moved))
        yield horizon + 2 + first - lag, y, change


class _Reader:
    """Turns traces into effects, and keeps what the result needs. Agents are in the packed order."""

    at_horizon: tuple[Floats, ...]

    def __init__(
        self, dynamics: Dynamics, links: Links, group: Group, horizon: int, steps: int, watched: Integers
    ) -> None:
        self.horizon = horizon
        self.members, self.watched = (links.places[x].astype(np.int64) for x in (group.members, watched))
        self.others = max(links.size - len(self.members), 1)
        self.offset: Floats = np.zeros(dynamics.drive.shape)
        self.scale = np.ones(links.size)
        if not dynamics.shared:
            self.offset, self.scale = (
                dynamics.drive.take(links.order, 1),
                1 / (1 - dynamics.delta[links.order]),
            )
        self.curve, self.log_curve = np.zeros(steps + 1), np.full(steps + 1, -np.inf)
        self.paths = np.zeros((steps + 1, len(watched)))

    def read(self, first: int, idle: Floats, moved: Floats, span: tuple[int, int]) -> None:
        steps, idle, moved = slice(first + span[0], first + span[1]), idle[slice(*span)], moved[slice(*span)]
        means = self.curve[steps]
        group_totals.step_totals(
            idle, moved, self.offset, self.scale, self.members, self.watched, means, self.paths[steps]
        )
        means /= self.others
        if np.abs(means).min() > FAINT:
            self.log_curve[steps] = np.log(np.abs(means))
        else:
            self._read_in_logs(steps, idle, moved)
        if steps.start <= self.horizon < steps.stop:
            last = [self.horizon - steps.start]
            self.at_horizon = tuple(x[:, 0] for x in self._ratios(idle[last], moved[last]))

    def _ratios(self, idle: Floats, moved: Floats) -> tuple[Floats, Floats, Floats]:
        """λ, λ̃ and Δ, each (H − 1, steps, K)."""
        before = np.subtract(idle.transpose(2, 0, 1), self.offset[:, None], order="C") * self.scale
        change = np.multiply(moved.transpose(2, 0, 1), self.scale, order="C")
        return before, before + change, change

    def _read_in_logs(self, steps: slice, idle: Floats, moved: Floats) -> None:
        before, after, change = (x.reshape(len(x), -1) for x in self._ratios(idle, moved))
        effect = partial(Idle(before).effects, after, change)
        values, logs = (effect(form).reshape(len(idle), -1) for form in (rank_one.VALUE, rank_one.LOG))
        self.paths[steps], logs[:, self.members] = values[:, self.watched], -np.inf
        self.curve[steps], self.log_curve[steps] = signed_mean(values, logs, self.others)
