"""Posts as one centred time series for each agent."""

from functools import partial

import numpy as np

from socialcausal._base.compute import Compute
from socialcausal._base.memory import require_memory
from socialcausal._base.threads import slices
from socialcausal._base.types import Floats, Labels
from socialcausal._core.estimation import time_series as kernels
from socialcausal.errors import InputError
from socialcausal.estimation import _beliefs

MIN_STEPS = 10
# The most arrays of the series' size that a fit holds at once.
COPIES = 8
# More would leave the cache between the passes over a tile, and fewer would cost more calls.
VALUES_PER_READ = 1 << 18
# Posts that change by less than this share of their size differ only by rounding.
MIN_CHANGE = 1e-12


class Series:
    """`values` is (agents, D, steps), less each agent's `means`, and 0 where it has not `posted`.

    Beliefs in H hypotheses have D = H − 1 contrasts of their logs, which favour none. Numbers have D = 1.
    """

    def __init__(self, agents: Labels, posts: list[_beliefs.Chunk] | Floats, compute: Compute) -> None:
        """`posts` is chunks of beliefs, or numbers of shape (steps, agents)."""
        size = len(agents)
        self.steps = sum(part.values.shape[0] for part in posts) if isinstance(posts, list) else len(posts)
        if self.steps < MIN_STEPS:
            cause = f"fit needs at least {MIN_STEPS} steps, and has {self.steps}"
            raise InputError(cause, "; use shorter bins, or fit_episodes for many short series")
        dimensions = posts[0].values.shape[2] - 1 if isinstance(posts, list) else 1
        what = f"fitting {size:,} agents over {self.steps:,} steps"
        require_memory((8.0 * COPIES * dimensions + 2) * size * self.steps, what, "use longer bins, or gcl")
        self.values = np.empty((size, dimensions, self.steps))
        self.posted = np.empty((size, self.steps), np.uint8)
        self.groups = slices(size, max(8, VALUES_PER_READ // (self.steps * (dimensions + 1))))
        if isinstance(posts, list):
            self.clipped = sum(compute.map(partial(self._read, agents, posts), self.groups))
        else:
            self.values[:, 0], self.posted[:], self.clipped = posts.T, ~np.isnan(posts.T), 0
        self.means = self.centre(compute)
        self.varies = self.change > MIN_CHANGE**2 * np.square(self.means).sum(axis=1)
        if not self.posts.any():
            raise InputError("fit needs at least one post, but every one is NaN")

    def centre(self, compute: Compute) -> Floats:
        """Take out the means and return them."""
        size, dimensions, _ = self.values.shape
        self.posts, means = np.zeros(size, np.int64), np.zeros((size, dimensions))
        squares = np.zeros((2, size))
        arrays = self.values, self.posted, self.posts, means, *squares
        compute.map(lambda group: kernels.centre(*(x[group] for x in arrays)), self.groups)
        self.variance, self.change = squares / (np.maximum(self.posts - 1, 1) * dimensions)
        return means

    def _read(self, agents: Labels, parts: list[_beliefs.Chunk], group: slice) -> int:
        """Fill in a group of agents, and return how many of their posts were clipped."""
        first, clipped, before = 0, 0, None
        for part in parts:
            for rows in slices(part.values.shape[0], VALUES_PER_READ // 8):
                logs, count = _beliefs.finite_logs(part.tile(rows, group), part.logs, agents[group], before)
                if (uneven := kernels.contrasts(logs, self.values[group], self.posted[group], first)) >= 0:
                    raise _beliefs.partly_missing(agents[group][[uneven]])
                first, clipped, before = first + len(logs), clipped + count, logs[-1]
        return clipped


def as_logs(contrasts: Floats) -> Floats:
    """Rows of contrasts as logs of beliefs, up to a constant."""
    order, column = np.arange(1, contrasts.shape[1] + 1)[:, None], np.arange(contrasts.shape[1] + 1)
    basis = ((column < order) - order * (column == order)) / np.sqrt(2 * order * (order + 1))
    return np.einsum("kj,jh->kh", contrasts, basis)
