"""Regressions of every agent's posts on its own last post and on other series, shrunk toward a pooled fit."""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

import numpy as np
from scipy import sparse

from socialcausal._base.compute import Compute
from socialcausal._base.threads import balanced_spans, cached_property, slices, spans
from socialcausal._base.types import Floats, Integers, Sparse
from socialcausal._core.estimation import regression as kernels
from socialcausal._core.estimation import time_series
from socialcausal.errors import ConvergenceError
from socialcausal.estimation._series import Series
from socialcausal.network.network import Network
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
# Larger tasks spend less time in Python, and smaller ones share out better among threads.
TASK_VALUES = 1 << 20


@dataclass(frozen=True)
class Design:
    """Regression i explains `agents[i]` by the rows `sources[starts[i]:starts[i + 1]]` of a series."""

    agents: Integers
    starts: Integers
    sources: Integers

    @cached_property
    def sizes(self) -> Integers:
        return np.diff(self.starts)

    def tasks(self, values_per_row: int) -> list[tuple[slice, slice]]:
        """Runs of agents of about equal work, each with its slice of `starts`."""
        work = (self.starts + 2 * np.arange(len(self.starts))) * values_per_row
        return [(slice(a, b), slice(a, b + 1)) for a, b in balanced_spans(work, TASK_VALUES)]

    def matrix(self, weights: Floats, columns: int) -> Sparse:
        """A row for each regression, and a column for each of the series' first rows."""
        return sparse.csr_array((weights, self.sources, self.starts), (len(self.agents), columns))


class Predictor(NamedTuple):
    """Fits with the same design. `weights` is (fits, sources), and `intercepts` (agents, fits, H − 1)."""

    design: Design
    weights: Floats
    intercepts: Floats

    @classmethod
    def carry_forward(cls, series: Series) -> Self:
        """Each agent repeats its last post."""
        count = len(series.active)
        design = Design(series.active, np.arange(count + 1), series.active.astype(np.int32))
        return cls(design, np.ones((1, count)), np.zeros((count, 1, series.hypotheses - 1)))

    def squared_errors(self, series: Series, start: int, stop: int, compute: Compute) -> Floats:
        """For each fit and step, the sum over the posts of agents whose intercept is not NaN."""
        design, shape = self.design, (len(self.weights), stop - start)

        def add_up(series: Series, task: tuple[slice, slice]) -> Floats:
            part, ends = task
            sums = np.zeros(shape)
            kernels.add_errors(
                series.values, series.usable, start, design.agents[part], design.starts[ends], design.sources,
                self.weights, self.intercepts[part], sums,
            )  # fmt: skip
            return sums

        dimensions = series.hypotheses - 1
        tasks = design.tasks(dimensions * shape[0] * shape[1] // 4 + 1)
        return sum(compute.spread(add_up, series, tasks), np.zeros(shape)) / dimensions

    def impute(self, series: Series) -> None:
        """Overwrite the silent steps with what the first fit predicts, where its intercept is not NaN."""
        design = self.design
        known = np.flatnonzero(~np.isnan(self.intercepts[:, 0, 0]))
        if not len(known):
            return
        order = known[np.argsort(design.sizes[known], kind="stable")]
        # An own weight above 1, which only a regression without a cap can have, would explode in a long gap.
        weights = self.weights[0].copy()
        weights[design.starts[:-1]] = np.minimum(weights[design.starts[:-1]], 1)
        rows = design.matrix(weights, len(series.values))[order]
        indices = [x.astype(np.int32) for x in (design.agents[order], rows.indptr, rows.indices)]
        fitted: list[Any] = [*indices, rows.data, np.ascontiguousarray(self.intercepts[order, 0].T)]
        width = 1 + 64 * TASK_VALUES // (rows.nnz * (series.hypotheses - 1) + len(series.values))
        for start, stop in spans(series.steps - 1, width):
            time_series.impute(series.values, series.gaps, start + 1, stop + 1, *fitted)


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
        """The sources are the in-neighbours whose posts vary. Their average is the pooled column."""
        others = net.listening[series.active]
        owners = np.repeat(series.active, np.diff(others.indptr))
        others.data *= series.varies[others.indices] & (others.indices != owners)
        others.eliminate_zeros()
        others.data /= np.repeat(row_sums(others), np.diff(others.indptr))
        # δ stays above 0, though too little for these steps to tell, so that there is a steady state.
        cap = 1 - max(0.01 / series.steps, 1e-7)
        pooled = np.c_[series.panel, series.neighbour_means]
        return cls(series, series.active, others, np.ones(len(net), np.intp), pooled, cap)

    @cached_property
    def design(self) -> Design:
        starts = self.others.indptr + np.arange(len(self.agents) + 1, dtype=np.int64)
        return Design(self.agents, starts, self._after_own(self.agents, self.others.indices.astype(np.int32)))

    @cached_property
    def _noise(self) -> Floats:
        """The agent's noise, for each source. One far below a source's would leave the fit singular."""
        noise = self.series.noise
        rows = np.r_[noise, self.series.values[self.series.factors].var(axis=2).mean(axis=1)]
        noisiest = np.maximum.reduceat(rows[self.design.sources], self.design.starts[:-1])
        return np.repeat(np.maximum(noise[self.agents], 1e-5 * noisiest), self.design.sizes)

    def refresh(self) -> None:
        """Bring the in-neighbours' means up to date with the agents' rows, if the pooled fit reads them."""
        series, size = self.series, self.others.shape[1]
        if np.array_equal(self.pooled[:, -1], series.neighbour_means):
            averages = self.for_panel().others @ series.values[:size].reshape(size, -1)
            series.values[series.neighbour_means] = averages.reshape(-1, *series.values.shape[1:])

    def for_panel(self) -> Self:
        if len(self.series.panel) == len(self.agents):
            return self
        others = self.others[np.searchsorted(self.agents, self.series.panel)]
        return replace(self, agents=self.series.panel, others=others)

    def fit(
        self,
        steps: Integers,
        shrinkages: tuple[Shrinkage, ...],
        compute: Compute,
        rng: np.random.Generator | None = None,
        bias: Floats | None = None,
    ) -> Predictor:
        """Fit the posts at `steps` once for each shrinkage.

        With `rng`, each weight's prior is drawn from the spread that the first shrinkage implies. A resample
        of few posts would otherwise stay at the pooled value, and look certain.

        `bias` is taken off each source's sum of source × post, in the fit with the first shrinkage.
        """
        series, design = self.series, self.design
        common = self._pool(steps, compute)
        prior = self._after_own(common[0], self.others.data * common[self.groups[self.others.indices]])
        counts = design.sizes - 1.0
        ridges = np.repeat([scale * counts**power for scale, power in shrinkages], design.sizes, axis=1)
        ridges[:, design.starts[:-1]] = OWN_PRECISION
        if rng is not None:
            prior += rng.standard_normal(len(prior)) / np.sqrt(ridges[0])
        ridges *= self._noise
        if bias is not None:
            # The prior enters the same sum, times the ridge.
            prior -= np.divide(bias, ridges[0])
        weights = np.empty_like(ridges)
        intercepts = np.empty((len(self.agents), len(shrinkages), series.hypotheses - 1))

        def regress(task: tuple[slice, slice]) -> int:
            part, ends = task
            sample = kernels.Sample(series.values, series.usable, steps, design.sizes[part].max())
            return kernels.regress(
                sample, design.agents[part], design.starts[ends], design.sources, series.noise, prior, ridges,
                self.cap, weights, intercepts[part],
            )  # fmt: skip

        if failed := sum(compute.map(regress, design.tasks(len(steps) * (series.hypotheses - 1)))):
            raise ConvergenceError(f"{failed:,} regressions did not converge; check the scale of the beliefs")
        return Predictor(design, weights, intercepts)

    def _pool(self, steps: Integers, compute: Compute) -> Floats:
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

        parts = slices(len(sources), max(1, TASK_VALUES // (len(steps) * series.hypotheses * size)))
        gram = np.sum(compute.map(add_up, parts), axis=0).reshape(size + 1, -1)
        if not kernels.solve_gram(gram, self.cap, weights):
            raise ConvergenceError("the pooled regression did not converge; check the scale of the beliefs")
        return weights

    def _after_own(self, own: Any, others: Any) -> Any:
        """Values for the own rows and for the other sources, in the order of `design.sources`."""
        return np.insert(others, self.others.indptr[:-1], own)
