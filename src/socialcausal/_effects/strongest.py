"""The n strongest effects of, and on, each agent, from one pass that holds no more than those."""

from functools import partial
from typing import Any

import numpy as np

from socialcausal._base.executors import sharing, spread
from socialcausal._base.progress import Progress
from socialcausal._base.threads import spans
from socialcausal._base.types import Floats, Integers
from socialcausal._core.effects import rank_one, top_k
from socialcausal._effects.blocks import task_rows
from socialcausal._effects.rows import Pinning, block_rows, nothing

Entries = tuple[Any, ...]  # sources, targets and values


def strongest(
    pinning: Pinning, of_each: int, on_each: int, threads: int | None, progress: bool | None, executor: Any
) -> tuple[Integers, Integers, Floats, Floats]:
    """The sources, targets, effects and log |effects| of the chosen pairs, ordered by source and target."""
    size, attention = pinning.size, pinning.exact.dynamics.attention
    # The most heard go first, so that the bar for each target rises early. Equals are scattered.
    order = np.lexsort((np.sin(np.arange(size) ** 2.0), -attention))[: np.count_nonzero(attention)]
    tasks = [order[slice(*span)] for span in spans(len(order), task_rows(size, executor))]
    leaders, found = top_k.Leaders(size, on_each, not pinning.moderate), []
    with sharing(pinning, executor) as executor, Progress(len(tasks), "influence", progress) as bar:
        for wave in range(len(tasks).bit_length()):
            work = partial(_candidates, of_each, on_each, leaders.bars())
            part = tasks[(1 << wave) - 1 : (2 << wave) - 1]
            for of, on in spread(work, pinning, part, executor=executor, threads=threads, progress=bar):
                found.append(of)
                leaders.offer(on[1], on[0], on[2])
    on_targets, on_sources, on_values = leaders.entries()
    sources, targets, values = map(
        np.concatenate, zip(*found, (on_sources, on_targets, on_values), strict=True)
    )
    distinct = np.unique(sources * size + targets, return_index=True)[1]
    values = values[distinct]
    if pinning.moderate:
        return sources[distinct], targets[distinct], values, np.log(np.abs(values))
    return (
        sources[distinct],
        targets[distinct],
        np.copysign(np.exp(-np.abs(values)), -values),
        -np.abs(values),
    )


def _candidates(
    of_each: int, on_each: int, bars: Floats, pinning: Pinning, sources: Integers
) -> tuple[Entries, Entries]:
    """The strongest effects of these sources, and those that pass the targets' bars."""
    form = rank_one.VALUE if pinning.moderate else rank_one.SIGNED_LOG
    of, on = top_k.Leaders(len(sources), of_each, not pinning.moderate), []
    step = block_rows(pinning.size)
    buffer = np.empty((step, pinning.size))
    for start, stop in spans(len(sources), step):
        block, order = sources[start:stop], np.arange(stop - start)
        pinning.fill(block, buffer, order, form)
        buffer[order, block] = nothing(form)
        if of_each:
            of.offer_rows(buffer[: stop - start], start)
        rows, targets = top_k.passing(buffer[: stop - start if on_each else 0], bars, not pinning.moderate)
        on.append((block[rows], targets, buffer[rows, targets]))
    rows, targets, values = of.entries()
    return (sources[rows], targets, values), tuple(map(np.concatenate, zip(*on, strict=True)))
