"""Blocks of the matrix C by whichever method the engine chose, with each source's effect on itself put in."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np

from socialcausal._base.executors import spread
from socialcausal._base.progress import Progress
from socialcausal._base.threads import spans
from socialcausal._base.types import Floats, Integers
from socialcausal._effects import blocks as pairs
from socialcausal._effects.factorized import Factorization
from socialcausal._effects.iterated import Iteration
from socialcausal._effects.rows import LANES, Pinning


def matrix(
    method: Factorization | Iteration,
    sources: Integers,
    targets: Integers | None,
    dose: Floats,
    form: int,
    threads: int | None,
    progress: bool | None,
    executor: Any,
) -> Floats:
    """C[sources, targets] in the given form. Neither list repeats an agent, and None is everyone."""
    if isinstance(method, Factorization):
        out = pairs.matrix(Pinning(method, dose, targets), sources, form, threads, progress, executor)
    else:
        parts = [slice(*span) for span in spans(len(sources), LANES)]
        out = np.empty((len(sources), len(method.dynamics.delta if targets is None else targets)))
        work, tasks = partial(_iterate, targets, dose, form, threads), [sources[part] for part in parts]
        with Progress(len(parts), "influence", progress) as bar:
            # The solver has threads of its own, and blocks side by side would crowd memory.
            blocks = spread(work, method, tasks, executor=executor, threads=1, progress=bar)
            for part, block in zip(parts, blocks, strict=True):
                out[part] = block
    return _completed(out, method, sources, targets, dose, form)


def blocks(
    exact: Factorization, dose: Floats, form: int, threads: int | None, progress: bool | None, executor: Any
) -> Iterator[Floats]:
    """All of C, a few rows at a time."""
    everyone = np.arange(len(exact.a))
    for part, block in pairs.blocks(Pinning(exact, dose), everyone, form, threads, progress, executor):
        yield _completed(block, exact, everyone[part], None, dose, form)


def _iterate(
    targets: Integers | None,
    dose: Floats,
    form: int,
    threads: int | None,
    method: Iteration,
    sources: Integers,
) -> Floats:
    block = method.block(sources, dose, form, threads)
    return block if targets is None else block[:, targets]


def _completed(
    out: Floats,
    method: Factorization | Iteration,
    sources: Integers,
    targets: Integers | None,
    dose: Floats,
    form: int,
) -> Floats:
    """Put in the effects of the sources on themselves: each holds the dose."""
    rows, columns = np.arange(len(sources)), sources
    if targets is not None:
        _, rows, columns = np.intersect1d(sources, targets, assume_unique=True, return_indices=True)
    if len(rows):
        out[rows, columns] = method.idle.of(sources[rows]).effects(
            dose[:, None].repeat(len(rows), 1), None, form
        )
    return out
