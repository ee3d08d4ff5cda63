"""Shared beliefs as the time series that `fit` regresses on each other."""

from functools import partial
from typing import Any

import numpy as np

from socialcausal._base.compute import Compute
from socialcausal._base.memory import require_memory
from socialcausal._base.threads import cached_property, run_tasks, spans
from socialcausal._base.types import Floats, Integers, Labels
from socialcausal._core.estimation import time_series as kernels
from socialcausal.errors import InputError
from socialcausal.estimation import _shared

FEWEST_STEPS = 10
# What all agents have in common, and the amount of shrinkage, are learned from at most this many of them.
PANEL_SIZE = 2048
# Three are filled here. The last is for `_validation` to use on dense graphs.
CROWD_ROWS = 4
TILE_VALUES = 1 << 18
# Posts whose log-ratios change by less than this differ only by rounding.
ROUNDING = 1e-12


class Series:
    """Each agent's belief at each step, as H − 1 contrasts of its logs that favour no hypothesis.

    At first each post stands until the next; `Predictor.fill_gaps` overwrites the steps between.

    `values` is (rows, H − 1, steps). The agents' rows are followed by the `crowd`'s, and then by a `spare`
    row for each agent of the `panel`.
    """

    def __init__(self, agents: Labels, parts: list[_shared.Chunk], threads: int | None) -> None:
        size, self.steps = len(agents), sum(part.values.shape[0] for part in parts)
        if self.steps < FEWEST_STEPS:
            raise InputError(
                f"fit needs at least {FEWEST_STEPS} steps to hold some out, and has {self.steps}; "
                "use shorter bins, or gcl"
            )
        self.hypotheses = parts[0].values.shape[2]
        shape = (size + CROWD_ROWS + min(size, PANEL_SIZE), self.hypotheses - 1, self.steps)
        what = f"fitting {size:,} agents over {self.steps:,} steps"
        require_memory(8 * np.prod(shape, dtype=float) + size * self.steps, what, "use longer bins, or gcl")
        self.values = np.zeros(shape)
        # The posts that follow another by the same agent, which are those that can be explained.
        self.usable = np.empty((size, self.steps), np.uint8)
        self.posts, self.firsts = np.zeros((2, size), np.int64)
        self.means = np.zeros((size, self.hypotheses - 1))

        width = max(8, TILE_VALUES // (self.steps * self.hypotheses))
        groups = [slice(*span) for span in spans(size, width)]
        deviations, changes = np.zeros((2, size))
        self.clipped = sum(
            run_tasks(partial(self._read, agents, parts, deviations, changes), groups, threads)
        )
        if not self.posts.any():
            raise InputError("fit needs at least one post, but every shared belief is NaN")

        counts = np.maximum(self.posts - 1, 1) * (self.hypotheses - 1)
        self.varies = changes > counts * ROUNDING**2
        self.usable[~self.varies] = 0
        self.active = np.flatnonzero(self.varies)
        self.noise, voices = np.ones(size), np.zeros(size)
        if len(self.active):
            variance, change = (deviations / counts)[self.active], (changes / counts)[self.active]
            self.noise[self.active] = _unexplained_variance(variance, change, self.posts[self.active])
            # Steadier accounts measure the news better, but none may drown out the rest.
            voices[self.active] = 1 / (variance + np.median(variance))
            voices /= voices.sum()
        self.panel = self._panel()
        self.crowd = size + np.arange(CROWD_ROWS)
        self.spare = size + CROWD_ROWS + np.arange(len(self.panel))
        self._fill_crowd(voices, groups, threads)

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
        first, clipped, before = 0, 0, None
        for part in parts:
            for rows in spans(part.values.shape[0], TILE_VALUES // 8):
                tile = part.tile(slice(*rows), group)
                logs, count = _shared.finite_logs(tile, part.logs, agents[group], before)
                if (uneven := kernels.transpose(logs, self.values[group], self.usable[group], first)) >= 0:
                    raise _shared.partly_missing(agents[group][[uneven]])
                first, clipped, before = first + len(logs), clipped + count, logs[-1]
        outputs: tuple[Any, ...] = (
            self.values,
            self.usable,
            self.posts,
            self.firsts,
            self.means,
            deviations,
            changes,
        )
        kernels.carry(*(output[group] for output in outputs))
        return clipped

    def _panel(self) -> Integers:
        """All active agents, or an even sample of their posts that does not depend on the agents' order."""
        if len(self.active) <= PANEL_SIZE:
            return self.active
        order = self.active[np.argsort(self.noise[self.active], kind="stable")]
        reached = np.cumsum(self.posts[order])
        marks = (np.arange(PANEL_SIZE) + 0.5) * reached[-1] / PANEL_SIZE
        return np.unique(order[np.searchsorted(reached, marks)])

    def _fill_crowd(self, voices: Floats, groups: list[slice], threads: int | None) -> None:
        """Measures of news that everyone saw: the mean latest post, its change, and the mean new post."""

        def add_up(series: Series, group: slice) -> Floats:
            sums = np.zeros((3, *series.values.shape[1:]))
            kernels.add_voices(
                series.values[group], series.usable[group], series.means[group], voices[group], sums
            )
            return sums

        latest, new, heard = sum(Compute(threads).spread(add_up, self, groups), np.zeros((3, 1, 1)))
        new /= heard + 1 / max(len(self.active), 1)
        self.values[self.crowd[:3]] = latest, np.diff(latest, prepend=latest[:, :1]), new


def _unexplained_variance(variance: Floats, change: Floats, posts: Integers) -> Floats:
    """Roughly what an agent's last post leaves unexplained, drawn toward the median where posts are few."""
    renewed = np.minimum(change / (2 * variance), 1)  # 1 less the correlation of consecutive posts
    logs = np.log(variance * renewed * (2 - renewed))
    return np.exp((posts * logs + 2 * np.median(logs)) / (posts + 2))
