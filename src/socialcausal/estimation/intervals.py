"""Block-bootstrap intervals for effects, scores and ranks."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.random import SeedSequence
from numpy.typing import ArrayLike, NDArray

from socialcausal._base import checks
from socialcausal._base.blas import serial_blas
from socialcausal._base.compute import Compute
from socialcausal._base.labels import label_index
from socialcausal._base.lazy import pd
from socialcausal._base.memory import require_memory
from socialcausal._base.result import PerAgentResult, RankedResult, result_class
from socialcausal._base.threads import Value, cached_property, slices
from socialcausal._base.types import Agents, Floats, Integers, Labels
from socialcausal.errors import Message, argument
from socialcausal.estimation._sample import Sample
from socialcausal.model.base import NetworkModel
from socialcausal.model.influence import Influence
from socialcausal.model.ranking import Ranking, ranking_of
from socialcausal.model.results import ModelResult
from socialcausal.network.network import Network

Resampler = Callable[[SeedSequence], NetworkModel]

# A resample's sampling noise dwarfs this error, and a smaller one would take more rounds.
RESAMPLE_TOLERANCE = 0.02
# A resample keeps every link, at no less than this weight, so that CausalRank's eigenvector stays defined.
MIN_RESAMPLED_WEIGHT = 1e-12
# With more agents, or more values in the series, resamples take turns and each uses all threads. This bounds
# memory, and lets Ctrl-C act inside one.
MAX_CONCURRENT_AGENTS, MAX_CONCURRENT_VALUES = 2000, 1 << 22
# Sorting copies the draws, so more at once would take more memory, and fewer more calls.
DRAWS_PER_SORT = 1 << 21


@result_class
class Intervals(ModelResult):
    level: float
    resamples: int

    def _method(self) -> str:
        return f"\n{100 * self.level:g}% intervals from {self.resamples:,} block resamples."


@result_class
class RankIntervals(Intervals, PerAgentResult):
    """The ranking from `Fit.rank_intervals`. Arrays are in the order of `agents`. Its table is best first.

    Attributes
    ----------
    model : Model
        The fitted model.
    network : Network
        The graph that was given to `fit`.
    agents : ndarray
        The labels.
    ranking : Ranking
        The estimate.
    score_low, score_high, air_low, air_high : ndarray
        The ends of the intervals for scores and for the average influence.
    rank_low, rank_high : ndarray of int
        The best and the worst rank in each interval.
    top_chance : ndarray
        The share of resamples with the agent among the first `top_size`. Tied agents share the places left.
    top_size : int
        What was given as `top`.
    level, resamples
        As they were given.

    Examples
    --------
    >>> import socialcausal as sc
    >>> net = sc.examples.network()
    >>> run = sc.simulate(net, sc.Gaussian(sc.examples.means()), 500, delta=0.2, rng=0)
    >>> sc.fit(net, run, rng=0).rank_intervals(resamples=20).top(3)["rank"].tolist()
    [1, 2, 3]
    """

    network: Network
    agents: Labels
    ranking: Ranking
    score_low: Floats
    score_high: Floats
    air_low: Floats
    air_high: Floats
    rank_low: Integers
    rank_high: Integers
    top_chance: Floats
    top_size: int

    def _columns(self) -> dict[str, NDArray[np.generic]]:
        return {
            "rank": self.ranking.ranks, "rank_low": self.rank_low, "rank_high": self.rank_high,
            "score": self.ranking.scores, "score_low": self.score_low, "score_high": self.score_high,
            "air": self.ranking.air, "air_low": self.air_low, "air_high": self.air_high,
            "top_chance": self.top_chance,
        }  # fmt: skip

    @cached_property
    def _order(self) -> Integers:
        return np.argsort(self.ranking.ranks, kind="stable")

    def finding(self) -> str:
        chance = f" top_chance is the chance of being in the top {self.top_size}."
        return Message(self.ranking.finding(), self._method(), chance)


@result_class
class InfluenceIntervals(Intervals, RankedResult):
    """The effects from `Fit.influence_intervals`.

    Its table has a row for each pair, source by source. `top` gives the strongest effects between different
    agents, with their intervals.

    Attributes
    ----------
    model : Model
        The fitted model.
    influence : Influence
        The estimate.
    low, high : ndarray
        The ends of the intervals, laid out like `influence.matrix`.
    level, resamples
        As they were given.

    Examples
    --------
    >>> import socialcausal as sc
    >>> net = sc.examples.network()
    >>> run = sc.simulate(net, sc.Gaussian(sc.examples.means()), 500, delta=0.2, rng=0)
    >>> sc.fit(net, run, rng=0).influence_intervals(resamples=20).top(3).columns.tolist()
    ['effect', 'effect_low', 'effect_high']
    """

    influence: Influence
    low: Floats
    high: Floats

    def _rows(self, pairs: "pd.MultiIndex", cells: tuple[Integers, ...] | slice) -> "pd.DataFrame":
        columns = {"effect": self.influence.matrix, "effect_low": self.low, "effect_high": self.high}
        return pd.DataFrame({name: x[cells].ravel() for name, x in columns.items()}, pairs)

    def _head(self, n: int) -> "pd.DataFrame":
        pairs = self.influence.top(n).index
        return self._rows(pairs, tuple(pairs.codes))  # the codes are the rows and columns of the matrix

    def to_frame(self) -> "pd.DataFrame":
        ends = [label_index(self.influence.sources, "source"), label_index(self.influence.targets, "target")]
        return self._rows(pd.MultiIndex.from_product(ends), slice(None))

    def finding(self) -> str:
        return Message(self.influence.finding(), self._method())


class Bootstrap(NamedTuple):
    """One call's resampling of a fitted `model`."""

    model: NetworkModel
    sample: Sample
    level: float
    resamples: int
    block: int
    seed: int
    compute: Compute

    def rank(
        self,
        network: Network,
        top: int,
        score: str | None,
        belief: ArrayLike | None,
        damping: float | None,
        method: str,
        tolerance: float | None,
    ) -> RankIntervals:
        size, top = len(network), checks.integer(top, "top", 1)
        require_memory(12 * size * self.resamples, f"{self.resamples:,} resamples", "ask for fewer")
        rank = partial(ranking_of, belief=belief, method=method, rough=True)
        ranking = rank(
            self.model, damping=damping, tolerance=tolerance, compute=self.compute.local, score=score
        )
        if tolerance is None and method == "auto":
            tolerance = RESAMPLE_TOLERANCE
        query = partial(
            rank,
            damping=ranking.damping,
            tolerance=tolerance,
            compute=self.compute.quiet,
            score=ranking.score,
        )
        scores, air = np.empty((2, self.resamples, size), np.float32)
        ranks, places = np.empty((self.resamples, size), np.int32), np.zeros(size)
        for i, drawn in enumerate(
            self._draw(partial(_ranked, query), connected=ranking.score == "causalrank")
        ):
            scores[i], air[i], ranks[i] = drawn
            places += np.clip((top + 1 - ranks[i]) / np.bincount(ranks[i])[ranks[i]], 0, 1)
        score_low, score_high = self._ends(scores, ranking.scores)
        air_low, air_high = self._ends(air, ranking.air)
        rank_low, rank_high = self._ends(ranks, ranking.ranks)
        return RankIntervals(
            model=self.model, level=self.level, resamples=self.resamples,
            network=network, agents=network.agents, ranking=ranking,
            score_low=score_low, score_high=score_high, air_low=air_low, air_high=air_high,
            rank_low=rank_low, rank_high=rank_high, top_chance=places / self.resamples, top_size=top,
        )  # fmt: skip

    def influence(self, sources: Agents, targets: Agents, belief: ArrayLike | None) -> InfluenceIntervals:
        net = self.model.network
        # Arrays, since an iterator would serve only the first query.
        sources = None if sources is None else net.agents[net.positions(sources, "sources")]
        targets = None if targets is None else net.agents[net.positions(targets, "targets")]
        rows, columns = (len(net if x is None else x) for x in (sources, targets))
        what = f"{self.resamples:,} resamples of {rows:,} x {columns:,} effects"
        remedy = "choose fewer ", argument("sources"), " or ", argument("targets")
        require_memory((4 * self.resamples + 24) * rows * columns, what, *remedy)
        influence = self.model.influence(sources, targets, belief, **self.compute.options)
        options = {"sources": sources, "targets": targets, "belief": belief} | self.compute.quiet.options
        effects = np.empty((self.resamples, rows * columns), np.float32)
        for i, drawn in enumerate(self._draw(partial(_effects, options), connected=False)):
            effects[i] = drawn
        low, high = (end.reshape(rows, columns) for end in self._ends(effects, influence.matrix.ravel()))
        return InfluenceIntervals(
            model=self.model, level=self.level, resamples=self.resamples,
            influence=influence, low=low, high=high,
        )  # fmt: skip

    def _draw(self, task: Callable[[Resampler, SeedSequence], Value], connected: bool) -> Iterator[Value]:
        sample, compute, floor = self.sample, self.compute, MIN_RESAMPLED_WEIGHT if connected else 0
        with serial_blas():
            resample = partial(
                sample.resample, sample.estimator(compute.quiet), self.block, floor, compute.quiet
            )
            values = 0 if sample.panel is None else sample.panel.values.size
            if len(sample.network) > MAX_CONCURRENT_AGENTS or values > MAX_CONCURRENT_VALUES:
                compute = compute.one_at_a_time
            yield from compute.spread(
                task, resample, SeedSequence(self.seed).spawn(self.resamples), "Resampling"
            )

    def _ends(self, draws: NDArray[Any], estimate: NDArray[Any]) -> tuple[NDArray[Any], NDArray[Any]]:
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


def _ranked(
    rank: Callable[[NetworkModel], Ranking], resample: Resampler, seed: SeedSequence
) -> tuple[Any, ...]:
    """Only the arrays, so that the resample's model does not travel back from a worker."""
    ranking = rank(resample(seed))
    return ranking.scores, ranking.air, ranking.ranks


def _effects(options: dict[str, Any], resample: Resampler, seed: SeedSequence) -> Floats:
    return resample(seed).influence(**options).matrix.astype(np.float32).ravel()
