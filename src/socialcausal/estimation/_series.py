"""Shared beliefs as the time series that `fit` regresses on each other."""

from functools import partial

import numpy as np

from socialcausal._base.compute import Compute
from socialcausal._base.memory import require_memory
from socialcausal._base.threads import cached_property, slices
from socialcausal._base.types import Floats, Integers, Labels
from socialcausal._core.estimation import time_series as kernels
from socialcausal.errors import InputError
from socialcausal.estimation import _shared

MIN_STEPS = 10
# The pooled fit and the shrinkage are learned from a panel of agents. A larger one is steadier, but slower.
MAX_PANEL = 2048
# Three are computed here. The last is for `_validation` to use on dense graphs.
COMMON_FACTORS = 4
# More would leave the cache between the passes over a tile, and fewer would cost more calls.
VALUES_PER_READ = 1 << 18
# Posts whose log-ratios change by less than this differ only by rounding.
MIN_CHANGE = 1e-12


class Series:
    """Each agent's belief at each step, as H − 1 contrasts of its logs that favour no hypothesis.

    At first the last observation is carried forward. `Predictor.impute` overwrites the silent steps.

    `values` is (rows, H − 1, steps). The agents' rows are followed by the common `factors`, and then by the
    `neighbour_means`: a row for each agent of the `panel`, which `Regression.refresh` keeps up to date.
    """

    def __init__(self, agents: Labels, parts: list[_shared.Chunk], compute: Compute) -> None:
        size, self.steps = len(agents), sum(part.values.shape[0] for part in parts)
        if self.steps < MIN_STEPS:
            cause = f"fit needs at least {MIN_STEPS} steps to hold some out, and has {self.steps}"
            raise InputError(cause, "; use shorter bins, or gcl")
        self.hypotheses = parts[0].values.shape[2]
        shape = (size + COMMON_FACTORS + min(size, MAX_PANEL), self.hypotheses - 1, self.steps)
        what = f"fitting {size:,} agents over {self.steps:,} steps"
        require_memory(8 * np.prod(shape, dtype=float) + size * self.steps, what, "use longer bins, or gcl")
        self.values = np.zeros(shape)
        # The posts that follow another by the same agent, which are those that can be explained.
        self.usable = np.empty((size, self.steps), np.uint8)
        self.posts, self.firsts = np.zeros((2, size), np.int64)
        self.means = np.zeros((size, self.hypotheses - 1))

        groups = slices(size, max(8, VALUES_PER_READ // (self.steps * self.hypotheses)))
        deviations, changes = np.zeros((2, size))
        self.clipped = sum(compute.map(partial(self._read, agents, parts, deviations, changes), groups))
        if not self.posts.any():
            raise InputError("fit needs at least one post, but every shared belief is NaN")

        counts = np.maximum(self.posts - 1, 1) * (self.hypotheses - 1)
        self.varies = changes > counts * MIN_CHANGE**2
        self.usable[~self.varies] = 0
        self.active = np.flatnonzero(self.varies)
        self.noise, weights = np.ones(size), np.zeros(size)
        if len(self.active):
            variance, change = (deviations / counts)[self.active], (changes / counts)[self.active]
            self.noise[self.active] = _unexplained_variance(variance, change, self.posts[self.active])
            # Steadier accounts measure the news better, but none may drown out the rest.
            weights[self.active] = 1 / (variance + np.median(variance))
            weights /= weights.sum()
        self.panel = self._panel()
        self.factors = size + np.arange(COMMON_FACTORS)
        self.neighbour_means = size + COMMON_FACTORS + np.arange(len(self.panel))
        self._set_factors(weights, groups, compute)

    @property
    def silent_share(self) -> float:
        """Of the active agents' steps, from the first post of each on."""
        steps = (self.steps - self.firsts[self.active]).sum()
        return float(1 - self.posts[self.active].sum() / steps) if steps else 0.0

    @cached_property
    def gaps(self) -> Integers:
        """1 where an agent is silent, as (steps, agents)."""
        gaps = np.ascontiguousarray(self.usable.T) ^ 1
        gaps[self.firsts, np.arange(len(self.firsts))] = 0
        return gaps

    def as_logs(self, contrasts: Floats) -> Floats:
        """Rows of contrasts as logs of beliefs, up to a constant."""
        order, column = np.arange(1, self.hypotheses)[:, None], np.arange(self.hypotheses)
        basis = ((column < order) - order * (column == order)) / np.sqrt(2 * order * (order + 1))
        return np.einsum("kj,jh->kh", contrasts, basis)

    def _read(
        self, agents: Labels, parts: list[_shared.Chunk], deviations: Floats, changes: Floats, group: slice
    ) -> int:
        """Fill in a group of agents, and return how many of their posts were clipped."""
        values, usable = self.values[group], self.usable[group]
        first, clipped, before = 0, 0, None
        for part in parts:
            for rows in slices(part.values.shape[0], VALUES_PER_READ // 8):
                logs, count = _shared.finite_logs(part.tile(rows, group), part.logs, agents[group], before)
                if (uneven := kernels.contrasts(logs, values, usable, first)) >= 0:
                    raise _shared.partly_missing(agents[group][[uneven]])
                first, clipped, before = first + len(logs), clipped + count, logs[-1]
        moments = self.means[group], deviations[group], changes[group]
        kernels.carry_forward(values, usable, self.posts[group], self.firsts[group], *moments)
        return clipped

    def _panel(self) -> Integers:
        """All active agents, or an even sample of their posts that does not depend on the agents' order."""
        if len(self.active) <= MAX_PANEL:
            return self.active
        order = self.active[np.argsort(self.noise[self.active], kind="stable")]
        reached = np.cumsum(self.posts[order])
        marks = (np.arange(MAX_PANEL) + 0.5) * reached[-1] / MAX_PANEL
        return np.unique(order[np.searchsorted(reached, marks)])

    def _set_factors(self, weights: Floats, groups: list[slice], compute: Compute) -> None:
        """Proxies for news that everyone saw: the mean latest post, its change, and the mean new post."""

        def add_up(values: Floats, group: slice) -> Floats:
            sums = np.zeros((3, *values.shape[1:]))
            kernels.add_factors(values[group], self.usable[group], self.means[group], weights[group], sums)
            return sums

        latest, new, coverage = sum(compute.spread(add_up, self.values, groups), np.zeros((3, 1, 1)))
        new /= coverage + 1 / max(len(self.active), 1)
        self.values[self.factors[:3]] = latest, np.diff(latest, prepend=latest[:, :1]), new


def _unexplained_variance(variance: Floats, change: Floats, posts: Integers) -> Floats:
    """Roughly what an agent's last post leaves unexplained, drawn toward the median where posts are few."""
    renewed = np.minimum(change / (2 * variance), 1)  # 1 less the correlation of consecutive posts
    logs = np.log(variance * renewed * (2 - renewed))
    return np.exp((posts * logs + 2 * np.median(logs)) / (posts + 2))
