"""Regressions of every agent's posts on its own last post and on other series, shrunk toward a pooled fit."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any, Self

import numpy as np
from scipy import sparse

from socialcausal._base.compute import Compute
from socialcausal._base.threads import cached_property, run_tasks, spans
from socialcausal._base.types import Floats, Integers, Sparse
from socialcausal._core.estimation import regression as kernels
from socialcausal._core.estimation.time_series import predict_gaps
from socialcausal.errors import ConvergenceError
from socialcausal.estimation._series import Series
from socialcausal.network import Network
from socialcausal.network.weights import row_sums

Shrinkage = tuple[float, int]

# A ridge is the noise variance times a precision: 1 / the variance of a weight around its pooled value.
OWN_PRECISION = 10.0
# (a, p) gives each of n sources the precision a·nᵖ. p = 2 suits weights spread over all, and p = 1 a few
# large ones. Each starts from the fit before it, so the order is from most shrinkage to least.
SHRINKAGES = (
    *((4.0**power, 2) for power in (8, 4, 3, 2, 1, 0, -1, -2)),
    *((4.0**power, 1) for power in (3, 2, 1, 0)),
)
TASK_VALUES = 1 << 20


@dataclass(frozen=True)
class Links:
    """Regression i explains `agents[i]` by the rows `sources[starts[i]:starts[i + 1]]` of a series."""

    agents: Integers
    starts: Integers
    sources: Integers

    @cached_property
    def sizes(self) -> Integers:
        return np.diff(self.starts)

    def tasks(self, values_in_a_row: int) -> Iterator[tuple[slice, slice]]:
        """Runs of agents of about equal work, each with its slice of `starts`."""
        work = (self.starts + 2 * np.arange(len(self.starts))) * values_in_a_row
        marks = np.searchsorted(work, np.arange(0, work[-1], TASK_VALUES))
        ends = sorted({*marks.tolist(), len(self.agents)})
        return ((slice(a, b), slice(a, b + 1)) for a, b in pairwise(ends))


@dataclass(frozen=True)
class Predictor:
    """Fits on the same links. `weights` is (fits, sources), `intercepts` (agents, fits, H − 1)."""

    links: Links
    weights: Floats
    intercepts: Floats

    @classmethod
    def same_as_before(cls, series: Series) -> Self:
        count = len(series.active)
        links = Links(series.active, np.arange(count + 1), series.active.astype(np.int32))
        return cls(links, np.ones((1, count)), np.zeros((count, 1, series.hypotheses - 1)))

    def squared_errors(self, series: Series, start: int, stop: int, threads: int | None) -> Floats:
        """For each fit and step, the sum over the posts of agents whose intercept is not NaN."""
        links, shape = self.links, (len(self.weights), stop - start)

        def add_up(series: Series, task: tuple[slice, slice]) -> Floats:
            part, ends = task
            sums = np.zeros(shape)
            kernels.add_errors(
                series.values, series.usable, start, links.agents[part], links.starts[ends], links.sources,
                self.weights, self.intercepts[part], sums,
            )  # fmt: skip
            return sums

        dimensions = series.hypotheses - 1
        tasks = list(links.tasks(dimensions * shape[0] * shape[1] // 4 + 1))
        return sum(Compute(threads).spread(add_up, series, tasks), np.zeros(shape)) / dimensions

    def fill_gaps(self, series: Series) -> None:
        """Overwrite the silent steps with what the first fit predicts, where its intercept is not NaN."""
        links = self.links
        known = np.flatnonzero(~np.isnan(self.intercepts[:, 0, 0]))
        if not len(known):
            return
        order = known[np.argsort(links.sizes[known], kind="stable")]
        # An own weight above 1, which only a regression without a cap can have, would explode in a long gap.
        weights = self.weights[0].copy()
        weights[links.starts[:-1]] = np.minimum(weights[links.starts[:-1]], 1)
        shape = (len(links.agents), len(series.values))
        rows = sparse.csr_array((weights, links.sources, links.starts), shape)[order]
        indices = (
            links.agents[order].astype(np.int32),
            rows.indptr.astype(np.int32),
            rows.indices.astype(np.int32),
        )
        intercepts = np.ascontiguousarray(self.intercepts[order, 0].T)
        width = 1 + 64 * TASK_VALUES // (rows.nnz * (series.hypotheses - 1) + len(series.values))
        for start, stop in spans(series.steps - 1, width):
            predict_gaps(series.values, series.gaps, start + 1, stop + 1, *indices, rows.data, intercepts)


@dataclass(frozen=True)
class Regression:
    """Each agent's own row is its first source, and the rows of `others` hold the rest.

    First one regression is fitted to the whole panel, on the columns of `pooled`. Its weight for the agent's
    own row is the prior of each own weight. Another source's prior is its entry of `others` times the pooled
    weight of the column `groups[source]`.
    """

    series: Series
    agents: Integers
    others: Sparse
    groups: Integers
    pooled: Integers
    cap: float

    @classmethod
    def on_rows(cls, series: Series, rows: Integers) -> Self:
        """Every agent has the same other sources, with no cap on the sum of weights."""
        count, groups = len(series.active), np.zeros(len(series.values), np.intp)
        groups[rows] = 1 + np.arange(len(rows))
        entries = (np.ones(count * len(rows)), np.tile(rows, count), len(rows) * np.arange(count + 1))
        others = sparse.csr_array(entries, shape=(count, len(groups)))
        pooled = np.c_[series.panel, np.tile(rows, (len(series.panel), 1))]
        return cls(series, series.active, others, groups, pooled, np.inf)

    @classmethod
    def on_network(cls, series: Series, net: Network) -> Self:
        """The sources are the neighbours whose posts vary. Their average is the pooled column."""
        others = net.listening[series.active]
        listeners = np.repeat(series.active, np.diff(others.indptr))
        others.data *= series.varies[others.indices] & (others.indices != listeners)
        others.eliminate_zeros()
        others.data /= np.repeat(row_sums(others), np.diff(others.indptr))
        # δ stays above 0, though too little for these steps to tell, so that there is a steady state.
        cap = 1 - max(0.01 / series.steps, 1e-7)
        return cls(
            series, series.active, others, np.ones(len(net), np.intp), np.c_[series.panel, series.spare], cap
        )

    @cached_property
    def links(self) -> Links:
        starts = self.others.indptr + np.arange(len(self.agents) + 1, dtype=np.int64)
        return Links(self.agents, starts, self._after_own(self.agents, self.others.indices.astype(np.int32)))

    @cached_property
    def _noise(self) -> Floats:
        """The listener's noise for each link. One far quieter than a source would leave the fit singular."""
        noise = self.series.noise
        rows = np.r_[noise, self.series.values[self.series.crowd].var(axis=2).mean(axis=1)]
        loudest = np.maximum.reduceat(rows[self.links.sources], self.links.starts[:-1])
        return np.repeat(np.maximum(noise[self.agents], 1e-5 * loudest), self.links.sizes)

    def refresh(self) -> None:
        """Bring the spare rows up to date with the agents' rows, if the pooled fit reads them."""
        series, size = self.series, self.others.shape[1]
        if np.array_equal(self.pooled[:, -1], series.spare):
            averages = self.for_panel().others @ series.values[:size].reshape(size, -1)
            series.values[series.spare] = averages.reshape(-1, *series.values.shape[1:])

    def for_panel(self) -> Self:
        if len(self.series.panel) == len(self.agents):
            return self
        others = self.others[np.searchsorted(self.agents, self.series.panel)]
        return replace(self, agents=self.series.panel, others=others)

    def fit(
        self,
        steps: Integers,
        shrinkages: tuple[Shrinkage, ...],
        threads: int | None,
        rng: np.random.Generator | None = None,
        excess: Floats | None = None,
    ) -> Predictor:
        """Fit the posts at `steps` once for each shrinkage.

        With `rng`, each weight's prior is drawn from the spread that the first shrinkage implies. A resample
        of few posts would otherwise stay at the pooled value, and look certain.

        `excess` is taken off each link's sum of source × post, in the fit with the first shrinkage.
        """
        series, links = self.series, self.links
        common = self._pool(steps, threads)
        prior = self._after_own(common[0], self.others.data * common[self.groups[self.others.indices]])
        counts = links.sizes - 1.0
        ridges = np.repeat([scale * counts**power for scale, power in shrinkages], links.sizes, axis=1)
        ridges[:, links.starts[:-1]] = OWN_PRECISION
        if rng is not None:
            prior += rng.standard_normal(len(prior)) / np.sqrt(ridges[0])
        ridges *= self._noise
        if excess is not None:
            # The prior enters the same sum, times the ridge.
            prior -= np.divide(excess, ridges[0])
        weights = np.empty_like(ridges)
        intercepts = np.empty((len(self.agents), len(shrinkages), series.hypotheses - 1))

        def regress(task: tuple[slice, slice]) -> int:
            part, ends = task
            sample = kernels.Sample(series.values, series.usable, steps, links.sizes[part].max())
            return kernels.regress(
                sample, links.agents[part], links.starts[ends], links.sources, series.noise, prior, ridges,
                self.cap, weights, intercepts[part],
            )  # fmt: skip

        tasks = list(links.tasks(len(steps) * (series.hypotheses - 1)))
        if failed := sum(run_tasks(regress, tasks, threads)):
            raise ConvergenceError(f"{failed:,} regressions did not converge; check the scale of the beliefs")
        return Predictor(links, weights, intercepts)

    def _pool(self, steps: Integers, threads: int | None) -> Floats:
        series, size = self.series, self.pooled.shape[1]
        weights, sources = np.zeros(size), self.pooled.astype(np.int32)
        if not len(sources):
            return weights
        # An account that barely changes must not outweigh the rest.
        variance = np.maximum(series.noise, np.median(series.noise[series.panel]))

        def add_up(part: slice) -> Floats:
            sample = kernels.Sample(series.values, series.usable, steps, size)
            gram = np.zeros((size + 1) ** 2)
            kernels.pool(sample, series.panel[part], sources[part], variance, gram)
            return gram

        width = max(1, TASK_VALUES // (len(steps) * series.hypotheses * size))
        parts = [slice(start, start + width) for start in range(0, len(sources), width)]
        gram = np.sum(run_tasks(add_up, parts, threads), axis=0).reshape(size + 1, -1)
        if not kernels.solve_gram(gram, self.cap, weights):
            raise ConvergenceError("the pooled regression did not converge; check the scale of the beliefs")
        return weights

    def _after_own(self, own: Any, others: Any) -> Any:
        """Values for the own rows and for the other sources, in the order of `links.sources`."""
        return np.insert(others, self.others.indptr[:-1], own)
