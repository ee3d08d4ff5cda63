"""The posts and links of the agents whose posts vary, laid out for the kernels, as rows.pxd describes."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Self

import numpy as np
from scipy import sparse

from socialcausal._base.compute import Compute
from socialcausal._base.threads import Value, balanced_spans, cached_property
from socialcausal._base.types import Flags, Floats, Integers, Sparse
from socialcausal._core.estimation import cells, filtering, peer_contrasts
from socialcausal.estimation.posts._cells import look_alikes
from socialcausal.estimation.posts._series import Series
from socialcausal.network.network import Network

# Larger tasks spend less time in Python, and smaller ones share out better among threads.
TASK_VALUES = 1 << 20
# More blocks of steps give errors more degrees of freedom, and fewer are closer to independent.
MAX_BLOCKS = 20
OUTLIER = 4  # standard deviations
# Keeps a direction to scale along where every weight on others is 0.
MIN_SHAPE = 1e-3


@dataclass(frozen=True)
class Panel:
    members: Integers  # each row's place in the network
    values: Floats
    posted: Integers
    noise: Floats  # roughly the variance that an agent's last post leaves unexplained
    bounds: Integers
    starts: Integers
    sources: Integers
    graph: Floats  # the network's weights on others, which sum to 1 for each listener, and 0 on itself

    @classmethod
    def of(cls, net: Network, series: Series, groups: Integers, compute: Compute) -> Self:
        members, bounds = look_alikes(
            _without_loops(net.listening), net.agents, series.varies, groups, compute
        )
        variance = series.variance[members]
        renewed = np.minimum(series.change[members] / (2 * variance), 1)  # 1 less the posts' autocorrelation
        noise = steadied(variance * renewed * (2 - renewed), series.posts[members], 2)
        values = np.empty((len(members), *series.values.shape[1:]))
        # NumPy buffers its output unless it may clip.
        compute.map(lambda rows: series.values.take(members[rows], 0, values[rows], "clip"), series.groups)
        return cls.on(net, members, bounds, values, series.posted[members], noise)

    @classmethod
    def on(
        cls,
        net: Network,
        members: Integers,
        bounds: Integers,
        values: Floats,
        posted: Integers,
        noise: Floats,
    ) -> Self:
        links = _without_loops(net.listening[members][:, members])
        links.sort_indices()
        own, heads = np.arange(len(members)), links.indptr[:-1]
        graph = links.data / np.repeat(links @ np.ones(len(own)), np.diff(links.indptr))
        starts, sources = links.indptr + np.arange(len(own) + 1), np.insert(links.indices, heads, own)
        return cls(
            members,
            values,
            posted,
            noise,
            bounds,
            starts,
            sources.astype(np.int32),
            np.insert(graph, heads, 0),
        )

    def until(self, stop: int) -> Self:
        return replace(self, values=self.values[:, :, :stop].copy(), posted=self.posted[:, :stop].copy())

    def without_links(self) -> Self:
        own = np.arange(self.size + 1)
        return replace(self, starts=own, sources=own[:-1].astype(np.int32), graph=np.zeros(self.size))

    @property
    def size(self) -> int:
        return len(self.members)

    @property
    def steps(self) -> int:
        return int(self.posted.shape[1])

    @property
    def dimensions(self) -> int:
        return int(self.values.shape[1])

    @property
    def cap(self) -> float:
        """On the sum of an agent's weights. δ stays above 0, though too little for these steps to tell."""
        return 1 - max(0.01 / self.steps, 1e-7)

    @property
    def own(self) -> Integers:
        """Each agent's link to itself."""
        return self.starts[:-1]

    @cached_property
    def listeners(self) -> Integers:
        return np.repeat(np.arange(self.size), np.diff(self.starts))

    @cached_property
    def others(self) -> Flags:
        """The links between different agents."""
        return np.asarray(self.sources != self.listeners)

    @cached_property
    def hearers(self) -> int:
        """How many agents hear another, or 1 if none does."""
        return int(np.count_nonzero(np.diff(self.starts) > 1)) or 1

    @cached_property
    def cells(self) -> Integers:
        return np.repeat(np.arange(len(self.bounds) - 1, dtype=np.int32), np.diff(self.bounds))

    @cached_property
    def source_cells(self) -> Integers:
        return self.cells[self.sources]

    @cached_property
    def posts(self) -> Integers:
        return self.posted.sum(axis=1, dtype=np.int32)

    @cached_property
    def firsts(self) -> Integers:
        """The step of each agent's first post, which nothing before it can explain."""
        return np.where(self.posts > 0, self.posted.argmax(axis=1), self.steps - 1)

    @cached_property
    def spans(self) -> Integers:
        """The steps after that one."""
        return np.maximum(self.steps - 1 - self.firsts, 1)

    @cached_property
    def rates(self) -> Floats:
        """The share of those steps with a post."""
        return np.maximum(self.posts - 1, 1) / self.spans

    @cached_property
    def overlap(self) -> Floats:
        """For each link, the share of the speaker's span that the listener's covers."""
        return np.minimum(self.spans[self.listeners] / self.spans[self.sources], 1)

    @cached_property
    def is_complete(self) -> bool:
        return bool((self.posts == self.steps).all())

    @cached_property
    def precisions(self) -> Floats:
        """What an agent's step is worth. Steadier accounts count more, but none may drown out the rest."""
        return self.rates / np.maximum(self.noise / np.median(self.noise), 1)

    @cached_property
    def shares(self) -> Floats:
        """Each agent's weight in its cell's mean."""
        return self.precisions / np.bincount(self.cells, self.precisions)[self.cells]

    @cached_property
    def blocks(self) -> Integers:
        """Where each block of steps starts. They hold about equal numbers of posts."""
        made, count = np.cumsum(self.posted.sum(axis=0, dtype=np.int32)), min(MAX_BLOCKS, self.steps // 2)
        cuts = np.searchsorted(made, made[-1] * np.arange(1, count) / count) + 1
        return np.unique([0, *cuts[cuts < self.steps]])

    @cached_property
    def _tasks(self) -> list[tuple[int, int]]:
        work = (self.starts[self.bounds] + 2 * self.bounds) * self.dimensions * self.steps
        return balanced_spans(work, max(TASK_VALUES // 4, min(TASK_VALUES * 4, work[-1] // 16)))

    def sampled(self, posts: int) -> Flags:
        """Evenly spaced cells that hold about this many posts, with at least one link if there is any."""
        links, stride = np.diff(self.starts[self.bounds] - self.bounds), -(-int(self.posts.sum()) // posts)
        return np.asarray((np.arange(len(links)) - links.argmax()) % max(stride, 1) == 0)

    def by_cells(self, task: Callable[[int, int], Value], compute: Compute) -> list[Value]:
        """`task(first, last)` for runs of cells."""
        return compute.map(lambda span: task(*span), self._tasks)

    def by_agents(self, task: Callable[[int, int], Value], compute: Compute) -> list[Value]:
        return self.by_cells(lambda first, last: task(self.bounds[first], self.bounds[last]), compute)

    def cell_means(self, series: Floats, compute: Compute) -> Floats:
        out, rows = np.empty((len(self.bounds) - 1, series[0].size)), np.arange(self.size, dtype=np.int32)
        arrays = self.bounds, rows, self.shares, series.reshape(self.size, -1), out
        self.by_cells(lambda *span: filtering.multiply(*arrays, *span), compute)
        return out.reshape(-1, *series.shape[1:])

    def deviations(self, compute: Compute, out: Floats | None = None) -> tuple[Floats, Floats]:
        """Each post, without wild outliers, less the mean of its cell's at that step; and their counts."""
        values = self.values
        limit = OUTLIER * np.sqrt(np.vdot(values, values) / self.posts.sum() / self.dimensions)
        out = np.empty_like(values) if out is None else out
        counts = np.empty((len(self.bounds) - 1, self.steps))
        self.by_cells(
            partial(peer_contrasts.deviations, values, self.posted, self.bounds, limit, counts, out), compute
        )
        return out, counts

    def centred(self, values: Floats, shares: Floats, summed: Floats, spread: Floats) -> Floats:
        """A matrix on the links, with cell means taken out on both sides, as `cells.centre_links` defines."""
        out, links = np.empty(len(values)), (self.starts, self.sources, self.source_cells)
        cells.centre_links(self.bounds, *links, shares, summed, spread, values, out)
        return out

    def matrix(self, values: Floats) -> Sparse:
        """A row for each listener."""
        return sparse.csr_array((values, self.sources, self.starts), (self.size, self.size))

    def totals(self, weights: Floats) -> tuple[float, float]:
        """The mean own weight, and the mean total on others among those who hear any."""
        return float(weights[self.own].mean()), float(weights @ self.others) / self.hearers

    def pooled(self, own: float, others: float) -> Floats:
        """The weights if all agents were alike."""
        return np.where(self.others, others * self.graph, own)

    def shape(self, weights: Floats) -> Floats:
        """The weights on others, scaled to a mean total of 1."""
        shape = weights * self.others + MIN_SHAPE * self.graph
        return shape / (self.totals(shape)[1] or 1)

    def rescaled(self, weights: Floats, own: float, others: float) -> Floats:
        """The weights with these means, as far as none is negative and no listener's sum passes `cap`."""
        found = self.shape(weights) * np.clip(others, 0, self.cap)
        found[self.own] = np.clip(weights[self.own] + own - weights[self.own].mean(), 0, self.cap)
        return found / np.maximum(np.add.reduceat(found, self.own) / self.cap, 1)[self.listeners]


def _without_loops(links: Sparse) -> Sparse:
    links = links.copy()
    links.data *= links.indices != np.repeat(np.arange(links.shape[0]), np.diff(links.indptr))
    links.eliminate_zeros()
    return links


def steadied(variances: Floats, counts: Integers, prior_count: int) -> Floats:
    """Variances drawn toward their median, in logs, where `counts` are small. None is left at 0."""
    logs = np.log(np.maximum(variances, 1e-30 * variances.max() or 1e-100))
    return np.exp((counts * logs + prior_count * np.median(logs)) / (counts + prior_count))
