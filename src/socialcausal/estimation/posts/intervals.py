"""Block-bootstrap intervals for effects, groups, scores and ranks."""

from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from socialcausal._base import checks
from socialcausal._base.compute import Compute
from socialcausal._base.labels import label_index
from socialcausal._base.lazy import pd
from socialcausal._base.memory import require_memory
from socialcausal._base.result import PerAgentResult, RankedResult, result_class
from socialcausal._base.threads import cached_property
from socialcausal._base.types import Agents, Floats, Integers, Labels
from socialcausal.errors import Message, argument
from socialcausal.estimation.posts._bootstrap import Bootstrap
from socialcausal.model.attributes import with_pair_groups
from socialcausal.model.base import NetworkModel
from socialcausal.model.group_effects import GroupInfluence
from socialcausal.model.influence import Influence
from socialcausal.model.ranking import Ranking, ranking_of
from socialcausal.model.results import ModelResult
from socialcausal.network.network import Network

# A resample's sampling noise dwarfs this error, and a smaller one would take more rounds.
RESAMPLE_TOLERANCE = 0.02
# A resample keeps every link, at no less than this weight, so that CausalRank's eigenvector stays defined.
MIN_RESAMPLED_WEIGHT = 1e-12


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
    _bootstrap: Bootstrap

    def by(self, attribute: str) -> "pd.DataFrame":
        """Average the effects within and between groups, with intervals from the same resamples.

        `Fit.influence_by` gives the same for all pairs, without holding them.

        Parameters
        ----------
        attribute : str
            The column of `network.attributes` that forms the groups.

        Returns
        -------
        pandas.DataFrame
            A row for each group of sources and group of targets, with `effect`, `effect_low` and
            `effect_high`.

        Examples
        --------
        >>> import socialcausal as sc
        >>> net = sc.examples.network().with_attributes({agent: "ab"[agent % 2] for agent in range(1, 12)})
        >>> run = sc.simulate(net, sc.Gaussian(sc.examples.means()), 500, delta=0.2, rng=0)
        >>> sc.fit(net, run, rng=0).influence_intervals(resamples=20).by("group").shape
        (4, 3)
        """
        found, means = self.influence, self.influence.by(attribute)
        asked = found.sources, found.targets, found.belief, self._bootstrap.compute.quiet
        low, high = self._bootstrap.interval(partial(_chosen_means, attribute, *asked), means.to_numpy())
        columns = {"effect": means.to_numpy().ravel(), "effect_low": low.ravel(), "effect_high": high.ravel()}
        return pd.DataFrame(columns, pd.MultiIndex.from_product([means.index, means.columns]))

    def _rows(self, pairs: "pd.MultiIndex", cells: tuple[Integers, ...] | slice) -> "pd.DataFrame":
        columns = {"effect": self.influence.matrix, "effect_low": self.low, "effect_high": self.high}
        return pd.DataFrame({name: x[cells].ravel() for name, x in columns.items()}, pairs)

    def _head(self, n: int) -> "pd.DataFrame":
        pairs = self.influence.top(n).index
        # The codes are the rows and columns of the matrix.
        return with_pair_groups(self._rows(pairs, tuple(pairs.codes)), self.model.graph)

    def to_frame(self) -> "pd.DataFrame":
        ends = [label_index(self.influence.sources, "source"), label_index(self.influence.targets, "target")]
        return with_pair_groups(self._rows(pd.MultiIndex.from_product(ends), slice(None)), self.model.graph)

    def finding(self) -> str:
        return Message(self.influence.finding(), self._method())


@result_class
class GroupIntervals(Intervals, RankedResult):
    """The mean effects from `Fit.influence_by`. Its table has a row for each pair of groups, strongest first.

    Attributes
    ----------
    model : Model or FriedkinJohnsen
        The fitted model.
    influence : GroupInfluence
        The estimate.
    low, high : ndarray
        The ends of the intervals, laid out like `influence.matrix`.
    level, resamples
        As they were given.

    Examples
    --------
    >>> import socialcausal as sc
    >>> net = sc.examples.network().with_attributes({agent: "ab"[agent % 2] for agent in range(1, 12)})
    >>> run = sc.simulate(net, sc.Gaussian(sc.examples.means()), 500, delta=0.2, rng=0)
    >>> sc.fit(net, run, rng=0).influence_by("group", resamples=20).low.shape
    (2, 2)
    """

    influence: GroupInfluence
    low: Floats
    high: Floats

    def to_frame(self) -> "pd.DataFrame":
        frame = self.influence.to_frame()
        cells = tuple(np.searchsorted(self.influence.groups, frame.index.get_level_values(i)) for i in (0, 1))
        frame.insert(1, "effect_low", self.low[cells])
        frame.insert(2, "effect_high", self.high[cells])
        return frame

    def finding(self) -> str:
        return Message(self.influence.finding(), self._method())


def rank_intervals(
    model: NetworkModel,
    bootstrap: Bootstrap,
    top: int,
    score: str | None,
    belief: ArrayLike | None,
    damping: float | None,
    method: str,
    tolerance: float | None,
) -> RankIntervals:
    size, count, top = len(model.graph), bootstrap.resamples, checks.integer(top, "top", 1)
    require_memory(12 * size * count, f"{count:,} resamples", "ask for fewer")
    ranking = ranking_of(model, belief, damping, method, tolerance, bootstrap.compute.local, True, score)
    if tolerance is None and method == "auto":
        tolerance = RESAMPLE_TOLERANCE
    # The estimate's own pin, since the default for opinions would differ between resamples.
    pin = None if ranking.score == "harmonic" else ranking.belief
    asked = pin, ranking.damping, method, tolerance, bootstrap.compute.quiet, True, ranking.score
    floor = MIN_RESAMPLED_WEIGHT if ranking.score == "causalrank" else 0
    scores, air = np.empty((2, count, size), np.float32)
    ranks, places = np.empty((count, size), np.int32), np.zeros(size)
    for i, drawn in enumerate(bootstrap.answers(partial(_ranked, asked), floor)):
        scores[i], air[i], ranks[i] = drawn
        places += np.clip((top + 1 - ranks[i]) / np.bincount(ranks[i])[ranks[i]], 0, 1)
    score_low, score_high = bootstrap.ends(scores, ranking.scores)
    air_low, air_high = bootstrap.ends(air, ranking.air)
    rank_low, rank_high = bootstrap.ends(ranks, ranking.ranks)
    return RankIntervals(
        model=model, level=bootstrap.level, resamples=count, network=model.graph, agents=model.graph.agents,
        ranking=ranking, score_low=score_low, score_high=score_high, air_low=air_low, air_high=air_high,
        rank_low=rank_low, rank_high=rank_high, top_chance=places / count, top_size=top,
    )  # fmt: skip


def influence_intervals(
    model: NetworkModel, bootstrap: Bootstrap, sources: Agents, targets: Agents, belief: ArrayLike | None
) -> InfluenceIntervals:
    net, count, compute = model.network, bootstrap.resamples, bootstrap.compute
    # Arrays, since an iterator would serve only the first query.
    sources = None if sources is None else net.agents[net.positions(sources, "sources")]
    targets = None if targets is None else net.agents[net.positions(targets, "targets")]
    rows, columns = (len(net if x is None else x) for x in (sources, targets))
    what = f"{count:,} resamples of {rows:,} x {columns:,} effects"
    remedy = "choose fewer ", argument("sources"), " or ", argument("targets")
    require_memory((4 * count + 24) * rows * columns, what, *remedy)
    influence = model.influence(sources, targets, belief, **compute.options)
    low, high = bootstrap.interval(
        partial(_effects, sources, targets, influence.belief, compute.quiet), influence.matrix
    )
    return InfluenceIntervals(
        model=model, level=bootstrap.level, resamples=count, influence=influence, low=low, high=high,
        _bootstrap=bootstrap._replace(compute=compute.local),
    )  # fmt: skip


def group_intervals(
    model: NetworkModel, bootstrap: Bootstrap, attribute: str, belief: ArrayLike | None, harmonic: bool
) -> GroupIntervals:
    found = model.influence_by(attribute, belief, harmonic=harmonic, **bootstrap.compute.options)
    asked = attribute, None if harmonic else found.belief, harmonic, bootstrap.compute.quiet
    low, high = bootstrap.interval(partial(_group_means, *asked), found.matrix)
    return GroupIntervals(
        model=model, level=bootstrap.level, resamples=bootstrap.resamples, influence=found, low=low, high=high
    )


def _ranked(asked: tuple[Any, ...], model: NetworkModel) -> tuple[Floats, Floats, Integers]:
    ranking = ranking_of(model, *asked)
    return ranking.scores, ranking.air, ranking.ranks


def _effects(
    sources: Agents, targets: Agents, belief: Floats, compute: Compute, model: NetworkModel
) -> Floats:
    return model.influence(sources, targets, belief, **compute.options).matrix.astype(np.float32)


def _chosen_means(
    attribute: str, sources: Agents, targets: Agents, belief: Floats, compute: Compute, model: NetworkModel
) -> Floats:
    return np.asarray(model.influence(sources, targets, belief, **compute.options).by(attribute))


def _group_means(
    attribute: str, belief: Floats | None, harmonic: bool, compute: Compute, model: NetworkModel
) -> Floats:
    return model.influence_by(attribute, belief, harmonic=harmonic, **compute.options).matrix
