"""The effects of everyone: on a few targets, summed on each target, or the strongest.

An error here is the mean of |log estimate − log truth| over a random sample that is solved for, and so a
relative error while it is small.
"""

import copy
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from socialcausal._base.compute import Compute
from socialcausal._base.memory import LANES, require_memory
from socialcausal._base.threads import slices
from socialcausal._base.types import Floats, Integers
from socialcausal._core.effects.top_k import TopK
from socialcausal._effects.all_pairs import PairList
from socialcausal._effects.approximate.near import NearSearch
from socialcausal._effects.approximate.pairs import Pairs
from socialcausal._effects.link import LOG, VALUE
from socialcausal._linalg.logspace import log_sum
from socialcausal._linalg.selection import top
from socialcausal.errors import ConvergenceError, option

LEADERS, SAMPLE = 32, 16  # agents who are solved for: to be right, and to measure the error
ROW_FLOOR = 1e-18  # following a row further down takes thousands of sweeps on a map
SAMPLE_FLOOR = 1e-2  # over K: the entries below it add up to little
WITNESSES = 256
MAX_ERROR, MAX_EXPONENT_ERROR = 0.5, 0.1  # the second is a share of the log itself
GOAL = 0.01  # above this error, the pushes are made deeper while that is affordable
FIRST_MASS, GROWTH = 32, 4
MAX_MASS, MAX_TOTAL_MASS = 8192, 3e8  # for one agent, and for all; the second takes about a minute


class _Listed(NamedTuple):
    sources: Integers
    targets: Integers
    values: Floats
    logs: Floats


class EffectsOnTargets:
    """C[sources, targets], by a solve for each target. The leaders' effects are solved for too."""

    def __init__(self, pairs: Pairs, sources: Integers, targets: Integers, compute: Compute) -> None:
        self.pairs, self.sources, self.targets = pairs, sources, targets
        require_memory(
            8 * pairs.size * len(targets), "these targets' effects", "ask for fewer ", option("targets")
        )
        parts = compute.at_most(1).map(
            lambda part: pairs.visits_by(targets[part], ROW_FLOOR, compute.quiet),
            slices(len(targets), LANES),
            "influence",
        )
        self.visits = [row for part in parts for row in part]
        logs = self.matrix(LOG)
        logs[sources[:, None] == targets] = -np.inf
        strongest = logs.max(axis=1)
        moving = np.flatnonzero(strongest > -np.inf)
        leaders = top(strongest, LEADERS)
        sample = _sample(np.setdiff1d(moving, leaders, assume_unique=True))
        if len(solved := np.r_[leaders, sample]):
            pairs.correct(np.unique(sources[solved]), compute)
        self.error = _accepted(_error(logs[sample], self.matrix(LOG, sources[sample])), logs[sample])

    def matrix(self, form: int, sources: Integers | None = None) -> Floats:
        sources = self.sources if sources is None else sources
        out = np.empty((len(sources), len(self.targets)))
        for column, (target, visits) in enumerate(zip(self.targets, self.visits, strict=True)):
            out[:, column] = self.pairs.on(target, sources, visits, form)
        return self.pairs.baseline.put_own_effects(out, sources, self.targets, self.pairs.dose, form)


def log_column_sums(pairs: Pairs, compute: Compute) -> tuple[Floats, float]:
    """For each target, log Σ |C| over the other agents; and the error."""
    search = pairs.near_search(False, MAX_MASS, compute)
    pairs.sum_far(compute)
    sample, witnesses = _samples(search)
    truth = np.array([log_sum(logs) for logs in _true_effects(pairs, sample, False, compute)])
    mass, error = _enough_mass(
        lambda mass, targets: _sums(mass, (pairs, search), targets), sample, truth, witnesses, pairs
    )
    tasks, logs = search.tasks(mass), np.empty(pairs.size)
    found = compute.spread(partial(_sums, mass), (pairs, search), tasks, "susceptibility")
    for targets, sums in zip(tasks, found, strict=True):
        logs[targets] = sums
    leaders = np.union1d(top(logs, SAMPLE - len(pairs.ends)), pairs.ends)
    logs[leaders] = [log_sum(row) for row in _true_effects(pairs, leaders, False, compute)]
    return logs, _accepted(error + _diagonal_error(pairs, compute), truth)


def _true_effects(pairs: Pairs, agents: Integers, of_sources: bool, compute: Compute) -> list[Floats]:
    """log |C| of each agent on everyone, or of everyone on each."""
    everyone, floor = np.arange(pairs.size), SAMPLE_FLOOR / pairs.size
    if not len(agents):
        return []
    if of_sources:
        rows = pairs.krylov.columns(agents, compute, pairs.tolerance, floor).T
    else:
        rows, pairs = pairs.visits_by(agents, floor, compute), copy.copy(pairs)

    def logs_of(i: int) -> Floats:
        agent, row, logs = agents[i], rows[i], np.full(pairs.size, -np.inf)
        others = (
            everyone if pairs.baseline.certain or pairs.stand_ins is not None else np.flatnonzero(row > 0)
        )
        if of_sources:
            logs[others] = pairs.effects(
                others, np.full(len(others), agent), row[others] / float(row[agent]), LOG
            )
        else:
            logs[others] = pairs.on(agent, others, row, LOG)
        logs[agent] = -np.inf
        return logs

    found = compute.map(logs_of, range(len(agents)))
    if of_sources or not pairs.baseline.certain:
        return found
    # Under NBSL, a sum rests on one source's V[m, m], and magnifies its error.
    pairs.own = pairs.own.copy()
    pairs.correct(np.unique([logs.argmax() for logs in found]), compute)
    return compute.map(logs_of, range(len(agents)))


def _diagonal_error(pairs: Pairs, compute: Compute) -> float:
    """A target's row does not show this, as it is divided by the same estimates."""
    solved, sample = copy.copy(pairs), _sample(np.flatnonzero(np.diff(pairs.krylov.transposed_links.indptr)))
    solved.own = pairs.own.copy()
    solved.correct(sample, compute)
    return _error(np.log(pairs.own[sample]), np.log(solved.own[sample]))


def _sums(mass: float, shared: tuple[Pairs, NearSearch], targets: Integers) -> Floats:
    pairs, search = shared
    return pairs.log_sums(targets, *search.around(targets, mass)[:3])


def strongest(pairs: Pairs, of_each: int, on_each: int, compute: Compute) -> tuple[PairList, Floats, float]:
    """The strongest effects of, and on, each agent, by source and target; their logs; and the error."""
    sides = [
        _one_side(pairs, n, of_sources, compute) for n, of_sources in ((of_each, True), (on_each, False)) if n
    ]
    sources, targets, values, logs = (
        np.concatenate(x) for x in zip(*(part for parts, _ in sides for part in parts), strict=True)
    )
    distinct = np.unique(sources * pairs.size + targets, return_index=True)[1]
    return (
        PairList(sources[distinct], targets[distinct], values[distinct]),
        logs[distinct],
        max(x for _, x in sides),
    )


def _one_side(pairs: Pairs, n: int, of_sources: bool, compute: Compute) -> tuple[list[_Listed], float]:
    if pairs.stand_ins is not None:
        cause = "the strongest effects have no approximation where a closed group has no stubbornness"
        raise ConvergenceError(cause, "; give it some, or use ", option("method", "exact"))
    search, everyone = pairs.near_search(of_sources, MAX_MASS, compute), np.arange(pairs.size)
    sample, witnesses = _samples(search)
    truth = np.array([log_sum(x[top(x, n)]) for x in _true_effects(pairs, sample, of_sources, compute)])

    def list_sums(mass: float, agents: Integers) -> Floats:
        """A pair that is missed shows in these too."""
        found = _strongest(n, mass, (pairs, search), agents)
        origins = found.sources if of_sources else found.targets
        return np.array([log_sum(found.logs[origins == agent]) for agent in agents])

    least = min(max(FIRST_MASS, 8 * n), MAX_MASS // GROWTH)
    mass, error = _enough_mass(list_sums, sample, truth, witnesses, pairs, least)
    error = _accepted(error + (0 if of_sources else _diagonal_error(pairs, compute)), truth)
    work = partial(_strongest, n, mass)
    lists = list(compute.spread(work, (pairs, search), search.tasks(mass), "influence"))
    for end in () if of_sources else pairs.ends:
        others = np.delete(everyone, end)
        values, logs = (pairs.on(end, others, np.zeros(pairs.size), form) for form in (VALUE, LOG))
        kept = top(logs, n)
        lists.append(_Listed(others[kept], np.full(len(kept), end), values[kept], logs[kept]))
    return lists, error


def _strongest(n: int, mass: float, shared: tuple[Pairs, NearSearch], origins: Integers) -> _Listed:
    pairs, search = shared
    places, others, shares, _ = search.around(origins, mass)
    for end in pairs.ends if search.from_sources else ():  # no push reaches it, though every source moves it
        moving = np.flatnonzero(origins != end)
        places, others = np.r_[places, moving], np.r_[others, np.full(len(moving), end)]
        shares = np.r_[shares, np.zeros(len(moving))]
    targets, sources = (others, origins[places]) if search.from_sources else (origins[places], others)
    logs, lists = pairs.effects(targets, sources, shares, LOG), TopK(len(origins), n, True)
    lists.offer(places, np.arange(len(places)), logs - logs.max(initial=0))  # it needs logs of at most 0
    kept = lists.entries()[1]
    targets, sources = targets[kept], sources[kept]
    return _Listed(
        sources.astype(np.int64), targets, pairs.effects(targets, sources, shares[kept], VALUE), logs[kept]
    )


def _samples(search: NearSearch) -> tuple[Integers, Integers]:
    """Among the agents with links: a few to solve for, and more to compare with deeper pushes."""
    linked = np.flatnonzero(np.diff(search.walks[0].indptr))
    return _sample(linked), _sample(linked, WITNESSES)


def _enough_mass(
    estimate: Callable[[float, Integers], Floats],
    sample: Integers,
    truth: Floats,
    witnesses: Integers,
    pairs: Pairs,
    mass: float = FIRST_MASS,
) -> tuple[float, float]:
    """The least mass whose error meets the goal, or else the most that is affordable; and that error.

    A few agents can hold most of the error, which the small sample would miss. So the error is that of a
    deeper push on the sample, plus the distance from that push over many witnesses.
    """

    def on_witnesses(mass: float) -> Floats:
        parts = slices(len(witnesses), SAMPLE)
        return np.concatenate([np.empty(0), *(estimate(mass, witnesses[part]) for part in parts)])

    # Under NBSL no push comes near the end of a walk, so only an effect's exponent is within reach.
    goal = max(GOAL, MAX_EXPONENT_ERROR / 2 * _exponent(truth) * pairs.baseline.certain)
    while True:
        deepest = min(GROWTH**2 * mass, MAX_MASS)
        floor, gap = (
            _error(estimate(deepest, sample), truth),
            _error(on_witnesses(mass), on_witnesses(deepest)),
        )
        affordable = GROWTH * mass <= min(MAX_MASS / GROWTH, MAX_TOTAL_MASS / pairs.size)
        if floor + gap <= goal or gap <= floor / 2 or not affordable:
            return mass, floor + gap
        mass *= GROWTH


def _accepted(error: float, logs: Floats) -> float:
    """The error, unless it leaves the answer without meaning. Tiny effects need only the right exponent."""
    if error > max(MAX_ERROR, MAX_EXPONENT_ERROR * _exponent(logs)):
        cause = f"no sound approximation: its measured error is {error:.2g} in the log of an effect"
        raise ConvergenceError(cause, "; use a larger delta or stubbornness, or ", option("method", "exact"))
    return error


def _exponent(logs: Floats) -> float:
    """The mean size of the finite logs."""
    finite = logs[logs > -np.inf]
    return float(np.abs(finite).mean()) if len(finite) else 0.0


def _sample(agents: Integers, count: int = SAMPLE) -> Integers:
    return np.random.default_rng(0).choice(agents, min(count, len(agents)), replace=False)


def _error(estimated: Floats, truth: Floats) -> float:
    """An effect that was missed altogether is wrong by all of itself."""
    both = (estimated > -np.inf) & (truth > -np.inf)
    gaps = np.abs(np.subtract(estimated, truth, out=np.ones(truth.shape), where=both))
    counted = np.maximum(estimated, truth) > -np.inf
    return float(gaps[counted].mean()) if counted.any() else 0.0
