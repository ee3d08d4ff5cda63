"""Testing for influence in long series of posts, and learning the weights."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Self, TypeAlias, cast

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from socialcausal._base import checks
from socialcausal._base.blas import serial_blas
from socialcausal._base.compute import Compute
from socialcausal._base.evidence import Evidence
from socialcausal._base.labels import InactiveAgents
from socialcausal._base.result import result_class
from socialcausal._base.threads import cached_property
from socialcausal._base.types import Agents, Executor, FilePath, Floats, Label, Seed, Sparse
from socialcausal.errors import InputError, argument
from socialcausal.estimation import _archive
from socialcausal.estimation._bootstrap import Bootstrap
from socialcausal.estimation._cells import group_numbers
from socialcausal.estimation._covariates import as_series, take_out
from socialcausal.estimation._panel import Panel
from socialcausal.estimation._record import record_of
from socialcausal.estimation._sample import Sample
from socialcausal.estimation._series import Series, as_logs
from socialcausal.estimation._shared import SharedBeliefs, chunks, plain_numbers
from socialcausal.estimation._validation import held_out_errors, held_out_posts
from socialcausal.estimation.intervals import (
    GroupIntervals,
    InfluenceIntervals,
    RankIntervals,
    group_intervals,
    influence_intervals,
    rank_intervals,
)
from socialcausal.estimation.results import Estimate
from socialcausal.estimation.verdict import conclude
from socialcausal.model.model import mark_fitted
from socialcausal.model.ranking import Ranking, ranking_of
from socialcausal.network.network import Network, derived_network

if TYPE_CHECKING:
    import pandas as pd

Groups: TypeAlias = (
    "str | Sequence[Hashable] | Mapping[Label, Hashable] | ArrayLike | pd.Series | pd.DataFrame"
)
Covariates: TypeAlias = (
    "ArrayLike | pd.Series | pd.DataFrame | Mapping[str, ArrayLike | pd.Series | pd.DataFrame]"
)

# Another hypothesis than the first is taken as true only if this share of agents lean to it, by this many
# standard deviations of their posts. Anything closer would flip the signs of effects between like samples.
CLEAR_MAJORITY, CLEAR_LEAN = 0.9, 0.25


@result_class
class Fit(Estimate):
    """What `fit` learned. Read `verdict` first; every result of `model` repeats it.

    Its table has each agent's δ, its weights on itself and on the others, its informativeness or innate
    opinion, and its posts.

    Attributes
    ----------
    model : Model or FriedkinJohnsen
        The links that kept some weight, with a δ for each agent. For beliefs, its effects are on the shared
        belief, and its β is 1. Posts that are plain numbers give a `FriedkinJohnsen`.
    network : Network
        The graph that was given to `fit`.
    agents : ndarray
        The labels.
    p_value : float
        Of the test for influence. It is 1 where there is nothing to test on.
    peer_weight : float
        The total weight that an agent gives to others at each step, on average over those who hear any.
    peer_interval : tuple of float
        A 90% interval for it.
    detectable : float
        The `peer_weight` that the test would find four times in five. It is infinite where there is no test.
    reliability : float
        The share of a score's variance that is not measurement noise. It is 1 where none was found.
    adjusted : bool
        Whether shared news or measurement noise was found, and the weights were fitted within cells.
    steps : int
        How many steps were read.
    posts : ndarray of int
        The number of steps at which each agent posted.
    silence : {"held", "drifts"}
        What beliefs were taken to do between posts.
    silent, constant : ndarray
        The labels of the agents who never posted, and of those whose posts never changed. In `model` they
        hear nobody, and nobody hears them.
    clipped : int
        How many posts held a probability of 0, which became 0.001.

    Examples
    --------
    >>> import socialcausal as sc
    >>> net = sc.examples.network()
    >>> run = sc.simulate(net, sc.Gaussian(sc.examples.means()), 500, delta=0.2, rng=0)
    >>> fit = sc.fit(net, run)
    >>> fit.verdict, fit.weights.shape
    ('supported', (11, 11))
    """

    network: Network
    p_value: float
    peer_weight: float
    peer_interval: tuple[float, float]
    detectable: float
    reliability: float
    adjusted: bool
    silence: str
    _sample: Sample
    _seed: int

    @property
    def delta(self) -> Floats:
        """How fast each agent forgets. For numbers, that is its stubbornness."""
        return np.asarray(self.model.system.dynamics.delta)

    @cached_property
    def weights(self) -> Sparse:
        """Entry [l, k] is the weight of l's last belief in k's next. Column k sums to 1 − δ_k."""
        return (self.model.network.matrix @ sparse.diags_array(1 - self.delta)).tocsc()

    @cached_property
    def errors(self) -> dict[str, float]:
        """Each predictor's mean squared error on the last fifth of posts. First use refits to the rest."""
        with serial_blas():
            return held_out_errors(self._sample, Compute())

    @property
    def held_out(self) -> int:
        """How many posts `errors` is measured on."""
        return 0 if self._sample.panel is None else int(held_out_posts(self._sample.panel)[1].sum())

    def rank(
        self,
        belief: ArrayLike | None = None,
        damping: float | None = None,
        method: str = "auto",
        *,
        score: str | None = None,
        tolerance: float | None = None,
        threads: int | None = None,
        progress: bool | None = None,
        executor: Executor | None = None,
    ) -> Ranking:
        """Rank the agents by harmonic influence: how far the others move for each unit that one is moved.

        Unlike CausalRank, that does not depend on where the scores' neutral point lies.

        Parameters
        ----------
        belief, damping, method, score, tolerance, threads, progress, executor : optional
            As in `Model.rank`. The score is "harmonic" unless `score`, `belief` or `damping` asks for
            another. "causalrank" gives
            the damped score where the links that kept some weight are not strongly connected.

        Returns
        -------
        Ranking
            The scores and ranks, with the fit's verdict.

        Examples
        --------
        >>> import socialcausal as sc
        >>> net = sc.examples.network()
        >>> run = sc.simulate(net, sc.Gaussian(sc.examples.means()), 500, delta=0.2, rng=0)
        >>> sc.fit(net, run).rank().score
        'harmonic'
        """
        compute = Compute.checked(threads, progress, executor)
        score = self._score(score, belief, damping)
        return ranking_of(self.model, belief, damping, method, tolerance, compute, score=score)

    def rank_intervals(
        self,
        top: int = 10,
        level: float = 0.9,
        resamples: int = 200,
        *,
        score: str | None = None,
        belief: ArrayLike | None = None,
        damping: float | None = None,
        method: str = "auto",
        tolerance: float | None = None,
        block: int | None = None,
        rng: Seed = None,
        threads: int | None = None,
        progress: bool | None = None,
        executor: Executor | None = None,
    ) -> RankIntervals:
        """Rank the agents as `rank` does, with intervals from a circular block bootstrap.

        Each resample draws blocks of steps, refits and ranks. The ends are percentiles, stretched where
        need be to hold the estimate, so an interval is a point where all resamples tie.

        Parameters
        ----------
        top : int, default 10
            The size of the top that each agent's `top_chance` is for.
        level : float in (0, 1), default 0.9
            The coverage of each interval.
        resamples : int, default 200
            How many to draw. At least 2 / (1 − `level`).
        score, belief, damping : optional
            As in `rank`. By default, the score is harmonic influence.
        method : {"auto", "exact", "approximate"}, default "auto"
            "auto" approximates above 2,000 agents where it can, since sampling noise dwarfs that error.
        tolerance : float, optional
            The mean error allowed to each approximate ranking, the resamples' too. By default 0.01, and
            0.02 for resamples under "auto".
        block : int, optional
            How many consecutive steps are drawn together. By default, the cube root of their number.
        rng : int or numpy.random.Generator, optional
            Seeds the resamples. By default, the one given to `fit`.
        threads : int, optional
            How many threads to use. By default, one for each core.
        progress : bool, optional
            Whether to draw a progress bar. By default, on a terminal after a second.
        executor : concurrent.futures.Executor or distributed.Client, optional
            Where to run the resamples. By default, on local threads.

        Returns
        -------
        RankIntervals
            The ranking, and intervals for its scores, average influence and ranks.

        References
        ----------
        Kayaalp and Sayed, "Causal Influences over Social Learning Networks", arXiv:2307.09575.
        It defines CausalRank.

        Examples
        --------
        >>> import socialcausal as sc
        >>> net = sc.examples.network()
        >>> run = sc.simulate(net, sc.Gaussian(sc.examples.means()), 500, delta=0.2, rng=0)
        >>> intervals = sc.fit(net, run, rng=0).rank_intervals(top=3, resamples=20)
        >>> print(intervals.top_chance.sum().round(6))
        3.0
        """
        compute = Compute.checked(threads, progress, executor)
        bootstrap = self._bootstrap(level, resamples, block, rng, compute)
        score = self._score(score, belief, damping)
        return rank_intervals(self.model, bootstrap, top, score, belief, damping, method, tolerance)

    def influence_intervals(
        self,
        sources: Agents = None,
        targets: Agents = None,
        level: float = 0.9,
        resamples: int = 200,
        *,
        belief: ArrayLike | None = None,
        block: int | None = None,
        rng: Seed = None,
        threads: int | None = None,
        progress: bool | None = None,
        executor: Executor | None = None,
    ) -> InfluenceIntervals:
        """Find effects as `model.influence` does, with intervals from the resamples of `rank_intervals`.

        An interval is a point where all resamples agree, as for an agent who never posted.

        Parameters
        ----------
        sources, targets : label or iterable of labels, optional
            The agents to pin, one at a time, and the agents to watch. By default, everyone.
        level : float in (0, 1), default 0.9
            The coverage of each interval.
        resamples : int, default 200
            How many to draw. At least 2 / (1 − `level`).
        belief : array_like, optional
            What a source is pinned to: a probability for each hypothesis. By default, uniform.
        block : int, optional
            How many consecutive steps are drawn together. By default, the cube root of their number.
        rng : int or numpy.random.Generator, optional
            Seeds the resamples. By default, the one given to `fit`.
        threads : int, optional
            How many threads to use. By default, one for each core.
        progress : bool, optional
            Whether to draw a progress bar. By default, on a terminal after a second.
        executor : concurrent.futures.Executor or distributed.Client, optional
            Where to run the resamples. By default, on local threads.

        Returns
        -------
        InfluenceIntervals
            The effects, and the ends of their intervals.

        Raises
        ------
        TooLargeError
            If the resamples would not fit in memory, at 4 bytes for each effect.

        References
        ----------
        Kayaalp and Sayed, "Causal Influences over Social Learning Networks", arXiv:2307.09575.
        It defines the effects.

        Examples
        --------
        >>> import socialcausal as sc
        >>> net = sc.examples.network()
        >>> run = sc.simulate(net, sc.Gaussian(sc.examples.means()), 500, delta=0.2, rng=0)
        >>> sc.fit(net, run, rng=0).influence_intervals([11], [1, 2], resamples=20).low.shape
        (1, 2)
        """
        compute = Compute.checked(threads, progress, executor)
        bootstrap = self._bootstrap(level, resamples, block, rng, compute)
        return influence_intervals(self.model, bootstrap, sources, targets, belief)

    def influence_by(
        self,
        attribute: str,
        belief: ArrayLike | None = None,
        *,
        harmonic: bool = False,
        level: float = 0.9,
        resamples: int = 200,
        block: int | None = None,
        rng: Seed = None,
        threads: int | None = None,
        progress: bool | None = None,
        executor: Executor | None = None,
    ) -> GroupIntervals:
        """Find the mean effect of each group on each, as `model.influence_by` does, with intervals.

        Parameters
        ----------
        attribute, belief, harmonic
            As in `Model.influence_by`.
        level, resamples, block, rng, threads, progress, executor : optional
            As in `rank_intervals`, whose resamples these are.

        Returns
        -------
        GroupIntervals
            The means, and the ends of their intervals.

        Examples
        --------
        >>> import socialcausal as sc
        >>> net = sc.examples.network().with_attributes({agent: "ab"[agent % 2] for agent in range(1, 12)})
        >>> run = sc.simulate(net, sc.Gaussian(sc.examples.means()), 500, delta=0.2, rng=0)
        >>> sc.fit(net, run, rng=0).influence_by("group", resamples=20).top(1).columns.tolist()
        ['effect', 'effect_low', 'effect_high', 'pairs']
        """
        bootstrap = self._bootstrap(
            level, resamples, block, rng, Compute.checked(threads, progress, executor)
        )
        return group_intervals(self.model, bootstrap, attribute, belief, harmonic)

    def with_attributes(self, table: object) -> Self:
        """Give the agents more attributes, for questions about groups. Nothing is fitted again.

        Parameters
        ----------
        table : path, open file, data frame, series or mapping
            As in `Network.with_attributes`.

        Returns
        -------
        Fit
            The same fit, on a network with these attributes.

        Examples
        --------
        >>> import socialcausal as sc
        >>> net = sc.examples.network()
        >>> run = sc.simulate(net, sc.Gaussian(sc.examples.means()), 500, delta=0.2, rng=0)
        >>> list(sc.fit(net, run).with_attributes({"party": {1: "left"}}).model.network.attributes)
        ['party']
        """
        net = self.network.with_attributes(table)
        model = self.model.replace(network=derived_network(net, self.model.network.listening))
        mark_fitted(model, cast(Evidence, self.evidence), net)
        return replace(self, model=model, network=net, _sample=replace(self._sample, network=net))

    def save(self, path: FilePath) -> None:
        """Write the fit to an .npz file, for `load`. It holds the graph and the posts' scores.

        Parameters
        ----------
        path : str or path-like
            The file. It appears whole or not at all, and replaces any file of that name.

        Examples
        --------
        >>> import socialcausal as sc
        >>> net = sc.examples.network()
        >>> sc.fit(net, sc.simulate(net, sc.Gaussian(sc.examples.means()), 50, delta=0.2)).save("fit.npz")
        """
        _archive.write(path, "posts", record_of(self, self._sample, self._seed))

    def _score(self, score: str | None, belief: ArrayLike | None, damping: float | None) -> str | None:
        if score == "causalrank" and not self.model.system.dynamics.is_strongly_connected:
            return "damped"  # the user cannot choose which links keep some weight
        return "harmonic" if score is None and belief is None and damping is None else score

    def _bootstrap(
        self, level: float, resamples: int, block: int | None, rng: Seed, compute: Compute
    ) -> Bootstrap:
        seed = self._seed if rng is None else _draw_seed(rng)
        return Bootstrap.checked(self._sample, self.steps, level, resamples, block, seed, compute)

    def details(self) -> str:
        fitted = (
            f"Fitted to {self.posts.sum():,} posts by {len(self.agents):,} agents over {self.steps:,} steps."
        )
        if self._sample.truth is not None:
            fitted += f" True state: {self.truth}. Effects are on the shared belief."
        noise = f"The scores' reliability is {self.reliability:.2f}"
        lines = [fitted, f"{noise}, and the weights allow for that and for shared news."]
        if not self.adjusted:
            checked = ": neither measurement noise nor shared news was found to sway the weights."
            lines[1] = (
                f"{noise}{checked}" if self.detectable < np.inf else "The scores' reliability is unknown."
            )
        if self.silence == "drifts":
            lines.append("Beliefs are taken to keep moving between posts.")
        return self._with_notes(lines)

    def _learned(self) -> dict[str, Floats]:
        own = self.weights.diagonal()
        return {"delta": self.delta, "own_weight": own, "others_weight": np.maximum(1 - self.delta - own, 0)}


def fit(
    net: Network,
    shared: SharedBeliefs | None = None,
    truth: int | None = None,
    *,
    log_shared: SharedBeliefs | None = None,
    groups: "Groups | None" = None,
    covariates: "Covariates | None" = None,
    silence: str = "auto",
    rng: Seed = None,
    threads: int | None = None,
    progress: bool | None = None,
) -> Fit:
    """Test for influence in a long series of posts, and learn who has how much.

    With x the agents' log-ratios of beliefs, or their numbers, it fits x_k(t) = Σ_l w_lk x_l(t − 1) + d_k +
    news + chance. Here l runs over k and its in-neighbours, w ≥ 0 and Σ_l w_lk = 1 − δ_k < 1. A post is x
    plus measurement noise. Each agent is compared with look-alikes at the same step, which takes out the news
    that they share. Each speaker's persuasiveness is pooled over its followers.

    Agents who never post, or whose posts never change, are cut off. It needs at least 10 steps.

    Parameters
    ----------
    net : Network
        Who may hear whom.
    shared : array_like, Run, Posts or iterable, optional
        The shared beliefs, of shape (steps, K, H) in the order of `net.agents`, with NaN for silence. It may
        be memory-mapped. An iterable gives consecutive chunks of steps, or single steps, which may be keyed
        by label. `Posts` on the scale "linear" or "log" are numbers.
    truth : int, optional
        The index of the hypothesis that effects are measured on. For `Posts` with one score, that score's.
        Otherwise the first, unless nine agents in ten clearly lean to another.
    log_shared : array_like or iterable, optional
        Their logs in the same forms, in place of `shared`. Use it where beliefs round to 0, as under NBSL.
    groups : str, list of str, mapping, array_like or pandas object, optional
        What may give agents the same news, such as party or region: attributes of `net` by name, or each
        agent's group in order or by label. Look-alikes are sought only within a group.
    covariates : array_like, pandas object or mapping of them, optional
        Outside series to take out of the posts: (steps,) or (steps, series) for everyone, and (steps, K) or
        (steps, K, series) for each agent. A frame is matched to `Posts` by the times of its index, and is for
        each agent if its columns are the agents or its index is (agent, time). NaN is unknown.
    silence : {"auto", "held", "drifts"}, default "auto"
        Whether a belief stands between posts ("held") or moves on unseen ("drifts"). By default, whichever
        predicts better.
    rng : int or numpy.random.Generator, optional
        Seeds the result's resamples. The fit itself is the same for any.
    threads : int, optional
        How many threads to use. By default, one for each core.
    progress : bool, optional
        Whether to draw a progress bar. By default, on a terminal after a second.

    Returns
    -------
    Fit
        The verdict, the weights and their model.

    References
    ----------
    Kayaalp and Sayed, "Causal Influences over Social Learning Networks", arXiv:2307.09575.
    Without news and noise, the model is its equation (122), with everything learned.

    Examples
    --------
    >>> import socialcausal as sc
    >>> net = sc.examples.network()
    >>> run = sc.simulate(net, sc.Gaussian(sc.examples.means()), 500, delta=0.2, rng=0)
    >>> sc.fit(net, run).verdict
    'supported'
    """
    compute, seed = Compute.checked(threads, progress), _draw_seed(rng)
    checks.choice(silence, "silence", ("auto", "held", "drifts"))
    numbers = plain_numbers(net, shared) if log_shared is None else None
    if numbers is not None and truth is not None:
        raise InputError(argument("truth"), " names a hypothesis, and these posts are numbers; leave it out")
    known = group_numbers(net, groups)
    with serial_blas(), compute.bar(2, "Fitting") as bar:
        posts = list(chunks(net, shared, log_shared, keep=True)) if numbers is None else numbers
        series = Series(net.agents, posts, compute)
        if numbers is None:
            truth = _truth(series, hasattr(shared, "scale")) if truth is None else truth
            truth = checks.integer(truth, "truth", 0, series.means.shape[1])
        variance = float(np.average(series.variance, weights=series.posts))
        if covariates is not None:
            times = getattr(shared, "times", None)
            take_out(series, as_series(covariates, net.agents, series.steps, times), compute)
        panel = Panel.of(net, series, known, compute) if series.varies.any() else None
        del series.values, posts
        bar.advance()
        sample = Sample(net, series.means, panel, truth, silence)
        fitted = sample.estimator(compute)
        model = sample.model(None if fitted is None else fitted.weights)
        findings, evidence = conclude(fitted, variance)
    mark_fitted(model, evidence, net)
    return Fit(
        model=model, network=net, agents=net.agents, steps=series.steps, posts=series.posts,
        clipped=series.clipped, _sample=sample, _seed=seed, **findings._asdict(),
        **InactiveAgents.of(net.agents, series.posts, series.varies)._asdict(),
    )  # fmt: skip


def _truth(series: Series, scored: bool) -> int:
    """`scored` posts, from a file, have a direction of their own if there is one score."""
    logs, spoke = as_logs(series.means), series.posts > 0
    leader = int(logs.sum(axis=0).argmax())
    leaning = (logs[:, leader] - logs[:, 0] > CLEAR_LEAN * np.sqrt(series.variance))[spoke]
    return leader if leaning.mean() >= CLEAR_MAJORITY and not (scored and logs.shape[1] == 2) else 0


def _draw_seed(rng: Seed) -> int:
    return int(checks.generator(rng).integers(2**63))
