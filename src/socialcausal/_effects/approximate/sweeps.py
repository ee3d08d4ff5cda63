"""The effects of everyone: on a few targets, summed on each target, or the strongest.

An error here is the mean of |log estimate − log truth| over a random sample that is solved for, and so a
relative error while it is small.
"""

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
from socialcausal.errors import option

LEADERS, SAMPLE = 32, 16  # agents who are solved for: to be right, and to measure the error
ROW_FLOOR = 1e-18  # following a row further down takes thousands of sweeps on a map
SAMPLE_FLOOR = 1e-2  # over K: the entries below it add up to little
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
        leaders = _largest(strongest, LEADERS)
        sample = _sample(np.setdiff1d(moving, leaders, assume_unique=True))
        if len(solved := np.r_[leaders, sample]):
            pairs.correct(sources[solved], compute)
        self.error = _error(logs[sample], self.matrix(LOG, sources[sample]))

    def matrix(self, form: int, sources: Integers | None = None) -> Floats:
        sources = self.sources if sources is None else sources
        out = np.empty((len(sources), len(self.targets)))
        for column, (target, visits) in enumerate(zip(self.targets, self.visits, strict=True)):
            out[:, column] = self.pairs.on(target, sources, visits, form)
        return self.pairs.baseline.put_own_effects(out, sources, self.targets, self.pairs.dose, form)


def log_column_sums(pairs: Pairs, compute: Compute) -> tuple[Floats, float]:
    """For each target, log Σ |C| over the other agents; and the error."""
    search, movable = (
        pairs.near_search(False, MAX_MASS, compute),
        np.diff(pairs.krylov.links.indptr) > 0,
    )
    pairs.sum_far(compute)
    floor = SAMPLE_FLOOR / pairs.size

    def solved(targets: Integers) -> Floats:
        def total(target: int, visits: Floats) -> Floats:
            return log_sum(pairs.on(target, np.delete(np.arange(pairs.size), target), visits, LOG))

        rows = pairs.visits_by(targets, floor, compute)
        return np.array(compute.map(lambda i: total(targets[i], rows[i]), range(len(targets))))

    sample = _sample(movable.nonzero()[0])
    truth = solved(sample)
    mass, error = _enough_mass(pairs, lambda mass: _error(_sums(mass, (pairs, search), sample), truth))
    tasks, logs = search.tasks(mass), np.empty(pairs.size)
    for targets, sums in zip(
        tasks, compute.spread(partial(_sums, mass), (pairs, search), tasks, "susceptibility"), strict=True
    ):
        logs[targets] = sums
    logs[~movable] = -np.inf
    leaders = np.union1d(_largest(logs, SAMPLE - len(pairs.ends)), pairs.ends)
    logs[leaders] = solved(leaders)
    return logs, error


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
    search, everyone = pairs.near_search(of_sources, MAX_MASS, compute), np.arange(pairs.size)
    sample, truth = _sample(np.flatnonzero(np.diff(search.walks[0].indptr))), []
    floor = SAMPLE_FLOOR / pairs.size
    if not of_sources:
        truth = [
            pairs.on(k, everyone, row, LOG)
            for k, row in zip(sample, pairs.visits_by(sample, floor, compute), strict=True)
        ]
    elif len(sample):
        columns = pairs.krylov.columns(sample, compute, pairs.tolerance, np.full(len(sample), floor)).T
        truth = [
            pairs.effects(everyone, np.full(pairs.size, m), column / float(column[m]), LOG)
            for m, column in zip(sample, columns, strict=True)
        ]
    for agent, logs in zip(sample, truth, strict=True):
        logs[agent] = -np.inf
    best = [log_sum(logs[_largest(logs, n)]) for logs in truth]

    def error_at(mass: float) -> float:
        """In the sum of each one's list, so that a pair that was missed counts too."""
        found = _strongest(n, mass, (pairs, search), sample)
        origins = found.sources if of_sources else found.targets
        return _error(np.array([log_sum(found.logs[origins == agent]) for agent in sample]), np.array(best))

    mass, error = _enough_mass(pairs, error_at, min(max(FIRST_MASS, 8 * n), MAX_MASS))
    work = partial(_strongest, n, mass)
    lists = list(compute.spread(work, (pairs, search), search.tasks(mass), "influence"))
    for end in () if of_sources else pairs.ends:
        others = np.delete(everyone, end)
        values, logs = (pairs.on(end, others, np.zeros(pairs.size), form) for form in (VALUE, LOG))
        kept = _largest(logs, n)
        lists.append(_Listed(others[kept], np.full(len(kept), end), values[kept], logs[kept]))
    return lists, error


def _strongest(n: int, mass: float, shared: tuple[Pairs, NearSearch], origins: Integers) -> _Listed:
    pairs, search = shared
    places, others, shares, _ = search.around(origins, mass)
    targets, sources = (others, origins[places]) if search.from_sources else (origins[places], others)
    logs, lists = pairs.effects(targets, sources, shares, LOG), TopK(len(origins), n, True)
    lists.offer(places, np.arange(len(places)), logs - logs.max(initial=0))  # it needs logs of at most 0
    kept = lists.entries()[1]
    targets, sources = targets[kept], sources[kept]
    return _Listed(
        sources.astype(np.int64), targets, pairs.effects(targets, sources, shares[kept], VALUE), logs[kept]
    )


def _enough_mass(
    pairs: Pairs, error_at: Callable[[float], float], mass: float = FIRST_MASS
) -> tuple[float, float]:
    """The least mass whose error on the sample meets the goal, or else the most that is affordable."""
    while (error := error_at(mass)) > GOAL and GROWTH * mass <= min(MAX_MASS, MAX_TOTAL_MASS / pairs.size):
        mass *= GROWTH
    return mass, error


def _largest(logs: Floats, count: int) -> Integers:
    best = np.argpartition(-logs, min(count, len(logs)) - 1)[:count]
    return best[logs[best] > -np.inf]


def _sample(agents: Integers) -> Integers:
    return np.random.default_rng(0).choice(agents, min(SAMPLE, len(agents)), replace=False)


def _error(estimated: Floats, truth: Floats) -> float:
    """An effect that was missed altogether is wrong by all of itself."""
    both = (estimated > -np.inf) & (truth > -np.inf)
    gaps = np.abs(np.subtract(estimated, truth, out=np.ones(truth.shape), where=both))
    counted = np.maximum(estimated, truth) > -np.inf
    return float(gaps[counted].mean()) if counted.any() else 0.0
