"""How far a ranking depends on what was assumed."""

from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from itertools import compress, product
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from socialcausal._base import checks
from socialcausal._base.compute import Compute
from socialcausal._base.lazy import pd
from socialcausal._base.result import RankedResult, result_class
from socialcausal._base.threads import cached_property
from socialcausal._base.types import Flags, Integers, Labels
from socialcausal._base.wording import counted, range_text, some_labels
from socialcausal._effects.dynamics import Dynamics
from socialcausal._ranking.exact.fixed_point import eigenvector_among
from socialcausal._ranking.scores import NoEigenvector
from socialcausal.errors import ConvergenceError, InputError, Message, argument
from socialcausal.model.ranking import Ranking, ranking_of
from socialcausal.model.results import ModelResult

if TYPE_CHECKING:
    from socialcausal.model.base import NetworkModel

Setting = tuple[Any, float, str]  # the delta, the factor on the informativeness, and the score

INFORMATIVENESS_FACTORS = (0.1, 10.0)
BESIDE_NO_FORGETTING = (0.01, 0.1)  # the deltas to try where half and twice the model's are 0
MAX_LEADERS = 10
FIRM_SHARE = 0.8  # of the leaders: a setting that keeps as many has only stirred the last places


@result_class
class Sensitivity(ModelResult, RankedResult):
    """The ranks from `Model.sensitivity`. Its table is the ranking's, with each agent's best and worst rank.

    Attributes
    ----------
    model : Model or FriedkinJohnsen
    ranking : Ranking
        That of the model as it is.
    agents : ndarray
        The labels.
    settings : pandas.DataFrame
        A row for each ranking that was made, the model's own first: what differs from that one, the delta or
        stubbornness, the factor on the informativeness, the score, and how many of the first it keeps.
    ranks : ndarray of shape (settings, K)
        The ranks in each. It is 0 for an agent outside the component that a CausalRank was taken in.
    best, worst : ndarray of int
        Each agent's range of ranks.
    top_size : int
        How many places count as leading: 10, or a quarter of fewer than 40 agents.
    failed : int
        How many more rankings were tried, and did not converge.

    Examples
    --------
    >>> import socialcausal as sc
    >>> model = sc.Model(sc.examples.network(), 0.1, delta=0.1)
    >>> len(model.sensitivity().settings)
    18
    """

    ranking: Ranking
    agents: Labels
    settings: "pd.DataFrame"
    ranks: Integers
    best: Integers
    worst: Integers
    top_size: int
    failed: int

    @property
    def leaders(self) -> Labels:
        """The labels of those who are among the first `top_size` in every setting, best first."""
        order = np.argsort(self.ranking.ranks, kind="stable")
        return self.agents[order[self.worst[order] <= self.top_size]]

    @cached_property
    def pagerank_correlation(self) -> float:
        """Spearman's correlation of the model's own ranking with PageRank. NaN if either ties everyone."""
        return correlation_with_pagerank(self.ranking.to_frame())

    def to_frame(self) -> "pd.DataFrame":
        table, order = self.ranking.to_frame(), np.argsort(self.ranking.ranks, kind="stable")
        own = table.columns.get_loc("perron" if "perron" in table.select_dtypes(float) else "pagerank") + 1
        return self._attributed(table.iloc[:, :own].assign(best=self.best[order], worst=self.worst[order]))

    def finding(self) -> str:
        return Message(self._headline(), "\n", self.ranking.finding())

    def _headline(self) -> str:
        size, leaders, tried = self.top_size, self.leaders, counted(len(self.settings), "setting")
        top = "first" if size == 1 else f"in the top {size}"
        if self.worst.max() == 1:
            return f"All agents tie, in each of {tried}."
        if not len(leaders):
            lines = [f"No agent leads throughout: none is {top} in all {tried} tried."]
        else:
            verb = "leads" if len(leaders) == 1 else "lead"
            lines = [f"{some_labels(leaders, MAX_LEADERS)} {verb} throughout: {top} in all {tried} tried."]
        first = self.settings["kept"].iloc[0]
        kept = self.settings.groupby("changed", sort=False)["kept"].min()
        # A joint change is named only where none of its parts was tried alone.
        kept = kept[[" and " not in x or not kept.index.isin(x.split(" and ")).any() for x in kept.index]]
        if len(weak := kept[kept < FIRM_SHARE * first]):
            (name, count), *more = weak.sort_values(kind="stable").items()
            rest = "".join(f", {count:,} another {name}" for name, count in more)
            lines.append(
                f"Who leads depends on the {name}: {count:,} of the first {first:,} survive another{rest}."
            )
        if not np.isnan(correlation := self.pagerank_correlation):
            lines.append(f"The ranking's Spearman correlation with PageRank is {correlation:.3f}.")
        if self.failed:
            lines.append(f"Left out for not converging: {counted(self.failed, 'setting')}.")
        return "\n".join(lines)


def sensitivity(
    self: "NetworkModel",
    ranking: Ranking | None = None,
    *,
    deltas: ArrayLike | None = None,
    factors: ArrayLike | None = None,
    extremes: bool = False,
    threads: int | None = None,
    progress: bool | None = None,
) -> Sensitivity:
    """Rank the agents under other plausible settings, and find each one's best and worst rank.

    Every delta is tried with every informativeness and with two scores: CausalRank and the damped score, or
    for a harmonic ranking, that and the damped score. Where the network is not strongly connected,
    CausalRank is taken within its largest component, if that has half the agents and the ranking is exact.
    Failing that, harmonic influence is the second score. Each delta costs one factorization.

    Parameters
    ----------
    ranking : Ranking, optional
        One of this model's, whose score, damping and pin to start from. By default, that of `rank()`.
    deltas : array_like, optional
        The values of delta, or of stubbornness, to try beside the model's own. By default, half and twice
        each agent's, but no more than halfway to 1; or 0.01 and 0.1 where all have 0.
    factors : array_like, optional
        What to multiply the informativeness by, beside 1. By default, 0.1 and 10. Opinions have none.
    extremes : bool, default False
        Beside the model's own, try only the least delta with the most informativeness, and the reverse. They
        give nearly the same ranges, in a quarter of the time. Above 2,000 agents, the second is approximate.
    threads : int, optional
        How many threads to use. By default, one for each core.
    progress : bool, optional
        Whether to draw a progress bar. By default, on a terminal after a second.

    Returns
    -------
    Sensitivity
        The ranges, and those who lead throughout.

    Examples
    --------
    >>> import socialcausal as sc
    >>> sc.Model(sc.examples.network(), 0.1, delta=0.1).sensitivity(deltas=[0.5], factors=[2]).ranks.shape
    (8, 11)
    """
    compute = Compute.checked(threads, progress)
    name = "stubbornness" if self.link.linear else "delta"
    if ranking is not None and not (isinstance(ranking, Ranking) and ranking.model is self):
        raise InputError(argument("ranking"), " must come from this model's rank()")
    scales, values = _scales(self, factors), _deltas(self, getattr(self, name), deltas)
    ranking = ranking or self.rank(**compute.options)
    size, rows, ranks, failed = min(MAX_LEADERS, max(1, len(self.network) // 4)), [], [], 0
    plan = _plan(ranking, values, scales, extremes)
    with compute.bar(len(plan), "sensitivity") as bar:
        for (delta, scale, score), model in zip(plan, _models(self, name, plan), strict=True):
            differs = delta is not values[0], scale != 1, score != ranking.score
            changed = " and ".join(compress((name, "informativeness", "score"), differs))
            rough = extremes and bool(np.any(delta > values[0]))  # where iteration is at its quickest
            try:
                found = _ranks(model, ranking, score, rough, compute.quiet) if changed else ranking.ranks
            except ConvergenceError:
                found, failed = None, failed + 1
            if found is not None:
                kept = np.count_nonzero((ranking.ranks <= size) & (found <= size))
                rows.append((changed or "nothing", range_text(delta), scale, score, kept))
                ranks.append(found)
            bar.advance()
    settings = pd.DataFrame(rows, columns=["changed", name, "factor", "score", "kept"])
    table = np.array(ranks)
    return Sensitivity(
        model=self, ranking=ranking, agents=ranking.agents, ranks=table, top_size=size, failed=failed,
        settings=settings.drop(columns=["factor"] * self.link.linear).rename_axis("setting"),
        best=table.min(axis=0, where=table > 0, initial=table.shape[1]), worst=table.max(axis=0),
    )  # fmt: skip


def _scales(model: "NetworkModel", factors: ArrayLike | None) -> list[float]:
    """The factors on the informativeness, 1 first."""
    if factors is None:
        return [1.0] if model.link.linear else [1.0, *INFORMATIVENESS_FACTORS]
    if model.link.linear:
        raise InputError("opinions have no informativeness; leave out ", argument("factors"))
    return [1.0, *(x for x in _numbers(factors, "factors", "(0, inf)") if x != 1)]


def _deltas(model: "NetworkModel", own: Any, deltas: ArrayLike | None) -> list[Any]:
    """The model's own first."""
    if deltas is not None:
        others = _numbers(deltas, "deltas", "[0, 1]" if model.system.dynamics.shared else "[0, 1)")
    else:
        others = [own / 2, np.minimum(2 * own, (1 + own) / 2)] if np.any(own) else list(BESIDE_NO_FORGETTING)
    return [own, *(x for x in others if np.any(x != own))]


def _plan(ranking: Ranking, deltas: list[Any], scales: list[float], extremes: bool) -> list[Setting]:
    """The ranking's own first. Harmonic influence is the same at any informativeness."""
    scores, means = (ranking.score, _other_score(ranking)), [float(np.mean(x)) for x in deltas]
    ends = {(means[0], 1.0), (min(means), max(scales)), (max(means), min(scales))}
    return [
        (delta, scale, score)
        for (delta, mean), scale, score in product(zip(deltas, means, strict=True), scales, scores)
        if (scale == 1 if score == "harmonic" else not extremes or (mean, scale) in ends)
    ]


def _models(model: Any, name: str, plan: list[Setting]) -> Iterator["NetworkModel"]:
    """One for each setting. Those with the same delta share a factorization."""
    base, varied, (last_delta, last_scale, _) = model, model, plan[0]
    for delta, scale, _ in plan:
        if delta is not last_delta:
            base = model.replace(**{name: delta})
        if delta is not last_delta or scale != last_scale:
            varied = base if scale == 1 else base.replace(informativeness=scale * model.informativeness)
        last_delta, last_scale = delta, scale
        yield varied


def correlation_with_pagerank(table: "pd.DataFrame") -> float:
    """Spearman's, for a ranking's table. PageRanks that differ only by the error of their solve are tied."""
    ranks = np.array([(-table["rank"]).rank(), np.log(table["pagerank"]).round(9).rank()])
    return float(np.corrcoef(ranks)[0, 1]) if np.ptp(ranks, axis=1).all() else np.nan


def _numbers(given: ArrayLike, name: str, interval: str) -> list[Any]:
    return list(dict.fromkeys(checks.number(x, name, interval) for x in checks.finite(given, name).ravel()))


def _other_score(ranking: Ranking) -> str:
    if ranking.score != "damped":
        return "damped"
    dynamics = ranking.model.system.dynamics
    has_core = ranking.exact and np.count_nonzero(_core(dynamics)) >= max(2, dynamics.size / 2)
    return "causalrank" if dynamics.is_strongly_connected or has_core else "harmonic"


def _core(dynamics: Dynamics) -> Flags:
    return dynamics.components == np.bincount(dynamics.components).argmax()


def _ranks(
    model: "NetworkModel", like: Ranking, score: str, rough: bool, compute: Compute
) -> Integers | None:
    """None where the network has no such score."""
    dynamics, method = model.system.dynamics, "auto" if like.exact else "approximate"
    rank = partial(
        ranking_of, model, method=method, tolerance=None, compute=compute, rough=rough, score=score
    )
    if score == "harmonic":
        return rank(None, None).ranks
    if score == "damped":
        return rank(like.belief, like.damping).ranks
    if dynamics.is_strongly_connected:
        with suppress(InputError):  # no chain of effects returns to its start
            return rank(like.belief, None).ranks
        return None
    if (inside := _core(dynamics)).sum() > 1:
        with model.system.blas_limit(), suppress(NoEigenvector):
            rows = model.system.factorized(compute).rows(model.link.states(like.belief))
            return eigenvector_among(rows, np.flatnonzero(inside), compute).ranked()[1] * inside
    return None
