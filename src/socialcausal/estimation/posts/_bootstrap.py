"""Asking a question of each resample of a fit, and reading intervals off the answers."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.random import SeedSequence
from numpy.typing import NDArray

from socialcausal._base import checks
from socialcausal._base.blas import serial_blas
from socialcausal._base.compute import Compute
from socialcausal._base.threads import Value, slices
from socialcausal._base.types import Floats, Seed
from socialcausal.estimation.posts._sample import Sample
from socialcausal.model.base import NetworkModel

# With more agents, or more values in the series, resamples take turns and each uses all threads. This bounds
# memory, and lets Ctrl-C act inside one.
MAX_CONCURRENT_AGENTS, MAX_CONCURRENT_VALUES = 2000, 1 << 22
# Sorting copies the draws, so more at once would take more memory, and fewer more calls.
DRAWS_PER_SORT = 1 << 21


class Bootstrap(NamedTuple):
    sample: Sample
    level: float
    resamples: int
    block: int
    seed: int
    compute: Compute

    @classmethod
    def checked(
        cls,
        sample: Sample,
        steps: int,
        level: float,
        resamples: int,
        block: int | None,
        seed: int,
        compute: Compute,
    ) -> "Bootstrap":
        level = checks.number(level, "level", "(0, 1)")
        # Fewer would leave no resample outside an end of the interval.
        resamples = checks.integer(resamples, "resamples", int(np.ceil(2 / (1 - level) - 1e-9)))
        block = round(steps ** (1 / 3)) if block is None else block
        return cls(
            sample, level, resamples, checks.integer(block, "block", 1, (steps - 1) // 2), seed, compute
        )

    def answers(self, question: Callable[[NetworkModel], Value], min_weight: float = 0) -> Iterator[Value]:
        """Only the answers travel back from a worker, so they should not hold the model."""
        sample, compute = self.sample, self.compute
        values = 0 if sample.panel is None else sample.panel.values.size
        if len(sample.network) > MAX_CONCURRENT_AGENTS or values > MAX_CONCURRENT_VALUES:
            compute = compute.one_at_a_time
        with serial_blas():
            fitted = sample.estimator(self.compute.quiet)
            resample = partial(sample.resample, fitted, self.block, min_weight, self.compute.quiet)
            seeds = SeedSequence(self.seed).spawn(self.resamples)
            yield from compute.spread(partial(_answer, question), resample, seeds, "Resampling")

    def draws(self, question: Callable[[NetworkModel], Floats], size: int) -> Floats:
        """A row of `size` numbers for each resample, in single precision."""
        out = np.empty((self.resamples, size), np.float32)
        for row, answer in zip(out, self.answers(question), strict=True):
            row[:] = answer.ravel()
        return out

    def interval(self, question: Callable[[NetworkModel], Floats], estimate: Floats) -> tuple[Floats, Floats]:
        low, high = self.ends(self.draws(question, estimate.size), estimate.ravel())
        return low.reshape(estimate.shape), high.reshape(estimate.shape)

    def ends(self, draws: NDArray[Any], estimate: NDArray[Any]) -> tuple[NDArray[Any], NDArray[Any]]:
        """Percentile intervals, stretched where need be to hold the estimate."""
        outside = int((1 - self.level) / 2 * (self.resamples + 1) + 1e-9) - 1
        low, high = np.empty_like(estimate), np.empty_like(estimate)
        for part in slices(len(estimate), max(1, DRAWS_PER_SORT // self.resamples)):
            ordered = np.ascontiguousarray(draws[:, part].T)
            ordered.sort()
            low[part], high[part] = ordered[:, outside], ordered[:, -1 - outside]
        # An end that differs from the estimate only by the draws' single precision is the estimate.
        rounded = estimate.astype(draws.dtype)
        return np.where(low < rounded, low, estimate), np.where(high > rounded, high, estimate)


def draw_seed(rng: Seed) -> int:
    return int(checks.generator(rng).integers(2**63))


def _answer(
    question: Callable[[NetworkModel], Value],
    resample: Callable[[SeedSequence], NetworkModel],
    seed: SeedSequence,
) -> Value:
    return question(resample(seed))
