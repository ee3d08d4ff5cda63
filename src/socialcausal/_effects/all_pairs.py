"""Reductions over all pairs, from one pass that holds no more than its answer."""

from functools import partial
from typing import Any, NamedTuple

import numpy as np

from socialcausal._base.compute import Compute
from socialcausal._base.types import Floats, Integers
from socialcausal._core.effects import top_k
from socialcausal._core.linalg import logspace
from socialcausal._effects.link import SIGNED_LOG, VALUE, zero_effect
from socialcausal._effects.rows import EffectRows

MIN_SUMMED_ROWS = 128  # in a task, whose result should be small beside its work


class PairList(NamedTuple):
    sources: Integers
    targets: Integers
    values: Floats


def _joined(lists: list[Any]) -> PairList:
    return PairList(*map(np.concatenate, zip(*lists, strict=True)))


def strongest(rows: EffectRows, of_each: int, on_each: int, compute: Compute) -> tuple[PairList, Floats]:
    """The strongest effects of, and on, each agent, ordered by source and target; and their log sizes."""
    size, out_weights = rows.size, rows.dynamics.out_weights
    # Hubs go first, so that the threshold for each target rises early. Equals are scattered.
    order = np.lexsort((np.sin(np.arange(size) ** 2.0), -out_weights))[: np.count_nonzero(out_weights)]
    tasks, by_target, found = rows.tasks(order, compute), top_k.TopK(size, on_each, not rows.moderate), []
    with compute.sharing(rows), compute.bar(len(tasks), "influence") as bar:
        for wave in range(len(tasks).bit_length()):
            work = partial(_candidates, of_each, on_each, by_target.thresholds())
            for of, on in compute.spread(work, rows, tasks[(1 << wave) - 1 : (2 << wave) - 1]):
                found.append(of)
                by_target.offer(on.targets, on.sources, on.values)
                bar.advance()
    targets, sources, values = by_target.entries()
    sources, targets, values = _joined([*found, (sources, targets, values)])
    distinct = np.unique(sources * size + targets, return_index=True)[1]
    values = values[distinct]
    logs = np.log(np.abs(values)) if rows.moderate else -np.abs(values)
    effects = values if rows.moderate else np.copysign(np.exp(logs), -values)
    return PairList(sources[distinct], targets[distinct], effects), logs


def _candidates(
    of_each: int, on_each: int, thresholds: Floats, rows: EffectRows, sources: Integers
) -> tuple[PairList, PairList]:
    """The strongest effects of these sources, and those that pass the targets' thresholds."""
    of, on, done = top_k.TopK(len(sources), of_each, not rows.moderate), [], 0
    for block, effects in rows.row_blocks(sources, VALUE if rows.moderate else SIGNED_LOG):
        if of_each:
            of.offer_rows(effects, done)
        places, targets = top_k.passing(effects if on_each else effects[:0], thresholds, not rows.moderate)
        on.append((block[places], targets, effects[places, targets]))
        done += len(block)
    places, targets, values = of.entries()
    return PairList(sources[places], targets, values), _joined(on)


def log_column_sums(rows: EffectRows, compute: Compute) -> Floats:
    """For each target, log Σ |C| over the other agents."""
    tasks = rows.tasks(np.flatnonzero(rows.dynamics.out_weights), compute, MIN_SUMMED_ROWS)
    sums = np.full(rows.size, zero_effect(rows.size_form))
    for part in compute.spread(_column_sums, rows, tasks, "susceptibility"):
        _add_rows(part[None], sums, rows.moderate)
    with np.errstate(divide="ignore"):
        return np.log(sums) if rows.moderate else sums


def _column_sums(rows: EffectRows, sources: Integers) -> Floats:
    sums = np.full(rows.size, zero_effect(rows.size_form))
    for _, sizes in rows.row_blocks(sources, rows.size_form):
        _add_rows(sizes, sums, rows.moderate)
    return sums


def _add_rows(sizes: Floats, sums: Floats, moderate: bool) -> None:
    if moderate:
        sums += sizes.sum(axis=0)
    else:
        logspace.add_rows(sizes, np.zeros(len(sizes)), sums, 0, len(sums))
