"""The fit to posts, and its rankings and effects with intervals."""

from dataclasses import replace
from typing import Self, cast

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from socialcausal._base.blas import serial_blas
from socialcausal._base.compute import Compute
from socialcausal._base.evidence import Evidence
from socialcausal._base.result import result_class
from socialcausal._base.threads import cached_property
from socialcausal._base.types import Agents, Executor, FilePath, Floats, Seed, Sparse
from socialcausal.estimation import _archive
from socialcausal.estimation.estimate import Estimate
from socialcausal.estimation.posts._bootstrap import Bootstrap, draw_seed
from socialcausal.estimation.posts._held_out import held_out_errors, held_out_posts
from socialcausal.estimation.posts._record import record_of
from socialcausal.estimation.posts._sample import Sample
from socialcausal.estimation.posts.intervals import (
    GroupIntervals,
    InfluenceIntervals,
    RankIntervals,
    group_intervals,
    influence_intervals,
    rank_intervals,
)
from socialcausal.model.model import mark_fitted
from socialcausal.model.ranking import Ranking, ranking_of
from socialcausal.network.network import Network, derived_network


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
            another. "causalrank" gives the damped score where the links that kept some weight are not
            strongly connected.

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
        belief : array_like, optional
            What a source is pinned to: a probability for each hypothesis. By default, uniform.
        level, resamples, block, rng, threads, progress, executor : optional
            As in `rank_intervals`.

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
        seed = self._seed if rng is None else draw_seed(rng)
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
