"""Block-bootstrap intervals for effects, scores and ranks."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from socialcausal._base import checks
from socialcausal._base.compute import Compute
from socialcausal._base.labels import label_index
from socialcausal._base.memory import require_memory
from socialcausal._base.result import Result
from socialcausal._base.threads import spans
from socialcausal._base.types import Floats, Integers, Labels
from socialcausal.errors import ConvergenceError, InputError
from socialcausal.estimation._estimator import Estimator
from socialcausal.model import Model
from socialcausal.network import Network

if TYPE_CHECKING:
    import pandas as pd

    from socialcausal import Influence, Ranking

# Above this many agents, method="auto" ranks approximately: the sampling noise dwarfs that error.
MOST_EXACT = 2000
RESAMPLE_TOLERANCE = 0.02
# Above that, or this many values in the series, resamples take turns and each uses all threads. This bounds
# memory, and lets Ctrl-C act inside one.
MOST_SIDE_BY_SIDE = 1 << 22
SORTED_AT_ONCE = 1 << 21
UNSUPPORTED = "The data do not support any influence, so these figures may describe noise or shared news."


@dataclass(frozen=True, eq=False, repr=False)
class RankIntervals(Result):
    """A fitted ranking with the ends of its intervals. Arrays are in the order of `agents`."""

    ranking: "Ranking"
    score_low: Floats
    score_high: Floats
    air_low: Floats
    air_high: Floats
    rank_low: Integers
    """The best rank in the interval."""
    rank_high: Integers
    top_chance: Floats
    """The share of resamples with the agent among the first `top_size`. Tied agents share the places left."""
    top_size: int
    level: float
    resamples: int
    supported: bool
    network: Network
    """The graph that was given to `fit`."""

    @property
    def agents(self) -> Labels:
        return self.ranking.agents

    def summary(self) -> str:
        intervals = _described(self.level, self.resamples)
        lines = [
            self.ranking.summary(),
            f"{intervals} top_chance is the chance of being in the top {self.top_size}.",
        ]
        return "\n".join(lines if self.supported else [UNSUPPORTED, *lines])

    def to_frame(self) -> "pd.DataFrame":
        """Best first."""
        import pandas as pd

        ranking = self.ranking
        columns = {
            "rank": ranking.ranks, "rank_low": self.rank_low, "rank_high": self.rank_high,
            "score": ranking.scores, "score_low": self.score_low, "score_high": self.score_high,
            "air": ranking.air, "air_low": self.air_low, "air_high": self.air_high,
            "top_chance": self.top_chance,
        }  # fmt: skip
        return pd.DataFrame(columns, index=label_index(self.agents)).sort_values("rank", kind="stable")


@dataclass(frozen=True, eq=False, repr=False)
class InfluenceIntervals(Result):
    """Fitted effects with the ends of their intervals, which are laid out like `influence.matrix`."""

    influence: "Influence"
    low: Floats
    high: Floats
    level: float
    resamples: int
    supported: bool

    def summary(self) -> str:
        lines = [self.influence.summary(), _described(self.level, self.resamples)]
        return "\n".join(lines if self.supported else [UNSUPPORTED, *lines])

    def to_frame(self) -> "pd.DataFrame":
        """A row for each source and target."""
        import pandas as pd

        pairs = [label_index(self.influence.sources, "source"), label_index(self.influence.targets, "target")]
        columns = {"effect": self.influence.matrix, "effect_low": self.low, "effect_high": self.high}
        return pd.DataFrame(
            {name: x.ravel() for name, x in columns.items()}, pd.MultiIndex.from_product(pairs)
        )


def _described(level: float, resamples: int) -> str:
    return f"{100 * level:g}% intervals from {resamples:,} block resamples."


@dataclass(frozen=True)
class Bootstrap:
    model: Model
    estimator: Estimator
    supported: bool
    level: float
    resamples: int
    block: int
    seed: int
    threads: int | None
    progress: bool | None
    executor: Any

    def rank(
        self,
        network: Network,
        top: int,
        belief: Any,
        damping: float | None,
        method: str,
        tolerance: float | None,
    ) -> RankIntervals:
        size, top = len(self.estimator.agents), checks.integer(top, "top", 1)
        require_memory(12 * size * self.resamples, f"{self.resamples:,} resamples", "ask for fewer")
        ranking = _ranking(self.model, belief, damping, method, tolerance, self.threads, self.progress)
        scores, air = np.empty((2, self.resamples, size), np.float32)
        ranks, places = np.empty((self.resamples, size), np.int32), np.zeros(size)
        query = partial(_ranked, belief, ranking.damping, method)
        for i, drawn in enumerate(self._draw(query, connected=ranking.damping is None)):
            scores[i], air[i], ranks[i] = drawn
            places += np.clip((top + 1 - ranks[i]) / np.bincount(ranks[i])[ranks[i]], 0, 1)
        return RankIntervals(
            ranking,
            *self._ends(scores, ranking.scores),
            *self._ends(air, ranking.air),
            *self._ends(ranks, ranking.ranks),
            places / self.resamples,
            top,
            self.level,
            self.resamples,
            self.supported,
            network,
        )

    def influence(self, sources: Any, targets: Any, belief: Any) -> InfluenceIntervals:
        net = self.model.network
        # Lists, since an iterator would serve only the first query.
        sources, targets = (
            None if x is None else net.agents[net.positions(x, name)]
            for x, name in ((sources, "sources"), (targets, "targets"))
        )
        rows, columns = (len(net if x is None else x) for x in (sources, targets))
        require_memory(
            (4 * self.resamples + 24) * rows * columns,
            f"{self.resamples:,} resamples of {rows:,} × {columns:,} effects",
            "choose fewer sources or targets",
        )
        influence = self.model.influence(
            sources, targets, belief, threads=self.threads, progress=self.progress
        )
        effects = np.empty((self.resamples, rows * columns), np.float32)
        for i, drawn in enumerate(self._draw(partial(_effects, sources, targets, belief), connected=False)):
            effects[i] = drawn.ravel()
        low, high = (end.reshape(rows, columns) for end in self._ends(effects, influence.matrix.ravel()))
        return InfluenceIntervals(influence, low, high, self.level, self.resamples, self.supported)

    def _draw(self, query: Callable[[Model, int | None], Any], connected: bool) -> Iterator[Any]:
        values = self.estimator.regression.series.values
        large = len(self.estimator.agents) > MOST_EXACT or values.size > MOST_SIDE_BY_SIDE
        inner, outer = (self.threads, 1) if large and self.executor is None else (1, self.threads)
        task = partial(_answer, query, self.block, connected, inner)
        seeds = np.random.SeedSequence(self.seed).spawn(self.resamples)
        return Compute.checked(outer, self.progress, self.executor).spread(
            task, self.estimator, seeds, "Resampling"
        )

    def _ends(self, draws: Any, estimate: Any) -> tuple[Any, Any]:
        """Percentile intervals, stretched where need be to hold the estimate."""
        outside = int((1 - self.level) / 2 * (self.resamples + 1) + 1e-9) - 1
        low, high = np.empty_like(estimate), np.empty_like(estimate)
        for start, stop in spans(len(estimate), max(1, SORTED_AT_ONCE // self.resamples)):
            ordered = np.ascontiguousarray(draws[:, start:stop].T)
            ordered.sort()
            low[start:stop], high[start:stop] = ordered[:, outside], ordered[:, -1 - outside]
        # An end that differs from the estimate only by the draws' single precision is the estimate.
        rounded = estimate.astype(draws.dtype)
        return np.where(low < rounded, low, estimate), np.where(high > rounded, high, estimate)


def _answer(
    query: Callable[[Model, int | None], Any],
    block: int,
    connected: bool,
    threads: int | None,
    estimator: Estimator,
    seed: np.random.SeedSequence,
) -> Any:
    return query(estimator.resample(seed, block, threads, connected), threads)


def _ranked(
    belief: Any, damping: float | None, method: str, model: Model, threads: int | None
) -> tuple[Floats, Floats, Integers]:
    ranking = _ranking(model, belief, damping, method, RESAMPLE_TOLERANCE, threads, progress=False)
    return ranking.scores, ranking.air, ranking.ranks


def _ranking(
    model: Model,
    belief: Any,
    damping: float | None,
    method: str,
    tolerance: float | None,
    threads: int | None,
    progress: bool | None,
) -> "Ranking":
    rank = partial(model.rank, belief, damping, threads=threads, progress=progress)
    if method == "auto" and len(model.network) > MOST_EXACT:
        # The approximation refuses some graphs and beliefs that the exact method takes.
        with suppress(ConvergenceError, InputError):
            return rank("approximate", tolerance=tolerance)
    return rank(method)


def _effects(sources: Any, targets: Any, belief: Any, model: Model, threads: int | None) -> Floats:
    return model.influence(sources, targets, belief, threads=threads, progress=False).matrix.astype(
        np.float32
    )
