"""Checks estimates against exact values: a random sample for the error, and the leaders for their order."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from socialcausal._base.compute import Compute
from socialcausal._base.threads import slices
from socialcausal._base.types import Floats, Integers
from socialcausal._linalg.block_iteration import FLOAT_LANES
from socialcausal._linalg.selection import top

ORDERED, LEADERS, MAX_CHECKED = 16, 100, 320  # to be in order, to be the right ones, and to solve for
# The sizes of a growing sample, each with the shares of the error allowed between which it must go on.
SAMPLES = {16: (0.15, np.inf), 32: (0.8, 2), 64: (0.8, 2), 96: (0.8, 2), 128: (0.8, 2)}
SMALL_BIAS = 0.05  # larger errors differ too much from agent to agent to have a common part
SOLVE_SHARE = 1 / 100  # of the tolerance: the error of an "exact" value
MAX_SIDE_BY_SIDE = 400_000  # agents; with more, one solve keeps the threads busy and two would crowd memory
WEIGHT_ERROR = 0.1  # of the typical error: what an "exact" value keeps, as its weights are estimates
MARGIN = 1.5  # two leaders are in doubt within this many times the largest error last seen

# Given some agents, the logs of their exact values, with a row for each estimate.
ExactLogs = Callable[[Integers], Floats]


class LogEstimate:
    """A log for each agent, and what exact values have shown it to miss."""

    def __init__(self, logs: Floats) -> None:
        self.logs, self.correction = logs, np.zeros(len(logs))

    def shift(self, change: float) -> None:
        self.logs += change
        self.correction += change

    def correct(self, agents: Integers, exact: Floats) -> Floats:
        """Take exact values. Returns the finite changes."""
        both = np.isfinite(exact) & np.isfinite(self.logs[agents])
        gaps = exact[both] - self.logs[agents[both]]
        self.correction[agents[both]] += gaps
        self.logs[agents] = exact
        return gaps


class SampleError(NamedTuple):
    """For each estimate: the mean relative error; the same with each agent's capped at the share of all
    agents that it passes; and the common bias, in logs, that both are without."""

    relative: Floats
    lenient: Floats
    bias: Floats


def in_batches(
    solve: Callable[..., Floats],
    shared: object,
    agents: Integers,
    floors: Floats,
    size: int,
    compute: Compute,
) -> Floats:
    """Join `solve(shared, (agents, floors))` over as many agents at a time as one solve takes."""
    tasks = [(agents[part], floors[part]) for part in slices(len(agents), FLOAT_LANES)]
    compute = compute if size <= MAX_SIDE_BY_SIDE else compute.one_at_a_time
    return np.hstack(compute.gather(solve, shared, tasks))


def sample_error(
    estimates: Sequence[LogEstimate],
    exact: ExactLogs,
    heard: Integers,
    allowed: Floats,
    rng: np.random.Generator,
) -> SampleError:
    """Measure each estimate among the `heard`, and take out its bias. The sample grows until it is clear
    whether the errors are within what is `allowed`."""
    sample, rows = rng.choice(heard, min(max(SAMPLES), len(heard)), replace=False), []
    ordered = [np.sort(estimate.logs) for estimate in estimates]
    agents = sample[:0]
    for size, (clearly_within, clearly_beyond) in SAMPLES.items():
        rows.append(exact(sample[len(agents) : size]))
        agents = sample[:size]
        unsure = np.sqrt(1 / len(agents) - 1 / len(heard))
        each = zip(estimates, np.hstack(rows), ordered, strict=False)
        measures = [_measured(x.logs[agents], row, others, unsure) for x, row, others in each]
        found = SampleError(*np.array(measures).T)
        share = (found.lenient / allowed).max()
        if len(agents) == len(sample) or not clearly_within < share <= clearly_beyond:
            break
    for estimate, bias in zip(estimates, found.bias, strict=True):
        estimate.shift(-bias)
    return found


def _measured(estimated: Floats, exact: Floats, ordered: Floats, unsure: float) -> tuple[float, float, float]:
    """The means have two standard errors added, as they stand for agents who were not sampled."""
    with np.errstate(invalid="ignore"):  # an agent wrongly put at 0 has an infinite relative error
        gaps = (estimated - exact)[np.isfinite(estimated + exact)]
        bias = float(gaps.mean()) if len(gaps) and np.abs(gaps).mean() < SMALL_BIAS else 0.0
        found = np.array(errors(estimated, exact + bias, ordered))
        relative, lenient = found.mean(axis=1) + 2 * unsure * np.nan_to_num(found.std(axis=1))
    return relative, lenient, bias


def errors(estimated: Floats, exact: Floats, ordered: Floats) -> tuple[Floats, Floats]:
    """Each log's error, and the smaller of that and the share of all the `ordered` logs that it passes."""
    gaps = np.abs(np.subtract(estimated, exact, out=np.zeros(len(exact)), where=estimated != exact))
    low, high = np.minimum(estimated, exact), np.maximum(estimated, exact)
    passed = np.searchsorted(ordered, high, "right") - np.searchsorted(ordered, low) - 1
    return gaps, np.minimum(gaps, passed / len(ordered))


def correct(estimates: Sequence[LogEstimate], exact: ExactLogs, agents: Integers) -> list[Floats]:
    """Give these agents their exact values. Returns each estimate's changes."""
    return [each.correct(agents, row) for each, row in zip(estimates, exact(agents), strict=True)]


def correct_leaders(
    estimates: Sequence[LogEstimate], exact: ExactLogs, first: Integers, typical: Floats, tolerance: float
) -> tuple[list[Floats], float]:
    """Correct the `first` agents, and then every leader whose place is in doubt, given the `typical` errors.

    Returns the first changes, and the margin of any doubt that is left. The order that counts is the first
    estimate's, and the second's where its error passes the tolerance.
    """
    done, step = first, FLOAT_LANES
    changes = gaps = correct(estimates, exact, first)
    runners_up = estimates[0].logs[top(estimates[0].logs, MAX_CHECKED)[LEADERS - 1 :]]
    alike = len(runners_up) > LEADERS and np.ptp(runners_up) < WEIGHT_ERROR * typical[0]
    least = np.tile(np.minimum(typical, 1), (2, 1))
    while True:
        seen = [[(sign * each).max(initial=0) for each in gaps[: len(typical)]] for sign in (1, -1)]
        margins = np.maximum(least, MARGIN * np.array(seen))  # by which a value may rise, and fall
        # Large errors are too uneven for the last few to speak for the rest.
        least = np.where(margins > tolerance, margins, 0)
        lists = [_in_doubt(estimates[0].logs, *margins[:, 0])]
        lists += [_in_doubt(x.logs, *pair) for x, pair in zip(estimates[1:], least.T[1:], strict=False)]
        batch, crowded = in_turn(lists, done)[:step], max(map(len, lists)) > MAX_CHECKED - LEADERS
        # Where more are in doubt than can be checked, further checks would settle nothing.
        if len(done) >= (2 * FLOAT_LANES if crowded or (alike and len(batch)) else MAX_CHECKED):
            return changes, float(max(margins[0].max(), SOLVE_SHARE * tolerance))
        if not len(batch):
            return changes, 0.0
        gaps = correct(estimates, exact, batch)
        done, step = np.r_[done, batch], min(2 * step, 4 * FLOAT_LANES)


def _in_doubt(logs: Floats, rise: float, fall: float) -> Integers:
    """Those who could change places with one of the first few, or cross the line after them or the leaders.

    A leader who falls moves the line, so only the others' own errors put them in doubt.
    """
    agents, margin = top(logs, MAX_CHECKED), max(rise, fall)
    values, doubt = logs[agents], np.zeros(len(agents), bool)
    for cut in (ORDERED, LEADERS):
        if cut < len(agents):
            doubt |= np.r_[values[:cut] < values[cut] + margin, values[cut:] > values[cut - 1] - rise]
    close = np.diff(np.r_[np.inf, values, -np.inf]) > -margin
    doubt[:ORDERED] |= (close[:-1] | close[1:])[:ORDERED]
    return agents[doubt]


def in_turn(lists: list[Integers], known: Integers) -> Integers:
    """The first of each list, then the second of each, and so on, without repeats or those in `known`."""
    places = np.concatenate([np.arange(len(agents)) for agents in lists])
    merged = np.concatenate(lists)[np.argsort(places, kind="stable")]
    merged = merged[np.sort(np.unique(merged, return_index=True)[1])]
    return merged[~np.isin(merged, known)]
