"""Learning the weights, each agent's δ and the informativeness from shared beliefs."""

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from socialcausal._base import checks
from socialcausal._base.compute import Compute
from socialcausal._base.labels import InactiveAgents
from socialcausal._base.result import result_class
from socialcausal._base.threads import cached_property
from socialcausal._base.types import Agents, Executor, Floats, Seed, Sparse
from socialcausal.estimation._estimator import Estimator
from socialcausal.estimation._imputation import refit_imputer
from socialcausal.estimation._imputation_bias import ScaleCorrection
from socialcausal.estimation._regression import Regression
from socialcausal.estimation._series import Series
from socialcausal.estimation._shared import SharedBeliefs, chunks
from socialcausal.estimation._validation import validate
from socialcausal.estimation.intervals import Bootstrap, InfluenceIntervals, RankIntervals
from socialcausal.estimation.results import Estimate
from socialcausal.estimation.verdict import evidence
from socialcausal.model.model import mark_fitted
from socialcausal.network.network import Network


@result_class
class Fit(Estimate):
    """What `fit` learned. Read `supported` before asking `model` for influence and ranks.

    Its table has each agent's δ, its weights on itself and on the others, its informativeness and its posts.

    Attributes
    ----------
    model : Model
        The links that kept some weight, with a δ for each agent. Its effects are on the shared belief, and
        its β is 1.
    network : Network
        The graph that was given to `fit`.
    agents : ndarray
        The labels.
    p_value : float
        Of the network's predicting held-out posts no better than one of the two rivals in `supported`.
    errors : dict of str to float
        Each predictor's mean squared error in the log-ratios of held-out posts.
    held_out, steps : int
        How many posts were held out, and how many steps were read.
    posts : ndarray of int
        The number of steps at which each agent posted.
    silence : {"held", "drifts"}
        How silent steps were imputed.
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
    >>> min(fit.errors, key=fit.errors.get), fit.weights.shape
    ('network', (11, 11))
    """

    network: Network
    p_value: float
    errors: dict[str, float]
    held_out: int
    silence: str
    _estimator: Estimator
    _seed: int

    @property
    def delta(self) -> Floats:
        """How fast each agent forgets."""
        return np.broadcast_to(self.model.delta, len(self.agents))

    @cached_property
    def weights(self) -> Sparse:
        """Entry [l, k] is the weight of l's last post in k's next. Column k sums to 1 − δ_k."""
        return (self.model.network.matrix @ sparse.diags_array(1 - self.delta)).tocsc()

    def rank_intervals(
        self,
        top: int = 10,
        level: float = 0.9,
        resamples: int = 200,
        *,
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
        """Rank the agents as `model.rank` does, with intervals from a circular block bootstrap.

        Each resample draws blocks of steps, fits again and ranks. The ends are percentiles, stretched where
        need be to hold the estimate, so an interval is a point where all resamples tie.

        Parameters
        ----------
        top : int, default 10
            The size of the top that each agent's `top_chance` is for.
        level : float in (0, 1), default 0.9
            The coverage of each interval.
        resamples : int, default 200
            How many to draw. At least 2 / (1 − `level`).
        belief : array_like, optional
            What a source is pinned to: a probability for each hypothesis. By default, uniform.
        damping : float in [0, 1), optional
            Use the damped score. By default, CausalRank where there is one, and otherwise a damping of 0.5.
        method : {"auto", "exact", "approximate"}, default "auto"
            "auto" approximates above 2,000 agents where it can, since sampling noise dwarfs that error.
        tolerance : float, optional
            The mean error allowed to each approximate ranking, the resamples' too. By default 0.001, and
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
        M. Kayaalp and A. H. Sayed, "Causal Influences over Social Learning Networks", arXiv:2307.09575.
        It defines the ranking.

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
        return bootstrap.rank(self.network, top, belief, damping, method, tolerance)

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
        M. Kayaalp and A. H. Sayed, "Causal Influences over Social Learning Networks", arXiv:2307.09575.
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
        return self._bootstrap(level, resamples, block, rng, compute).influence(sources, targets, belief)

    def _bootstrap(
        self, level: float, resamples: int, block: int | None, rng: Seed, compute: Compute
    ) -> Bootstrap:
        level = checks.number(level, "level", "(0, 1)")
        # Fewer would leave no resample outside an end of the interval.
        resamples = checks.integer(resamples, "resamples", int(np.ceil(2 / (1 - level) - 1e-9)))
        block = round(self.steps ** (1 / 3)) if block is None else block
        block = checks.integer(block, "block", 1, (self.steps - 1) // 2)
        seed, estimator = self._seed if rng is None else _draw_seed(rng), self._estimator.for_resampling()
        return Bootstrap(self.model, estimator, level, resamples, block, seed, compute)

    def details(self) -> str:
        lines = [
            f"Fitted to {self.posts.sum():,} posts by {len(self.agents):,} agents over {self.steps:,} steps. "
            f"True state: {self.truth}. Effects are on the shared belief.",
        ]
        if self.silence == "drifts":
            lines.append("Beliefs are taken to keep moving between posts.")
        if self.held_out:
            errors = ", ".join(f"{name} {error:.4g}" for name, error in self.errors.items())
            lines.append(f"Mean squared error on {self.held_out:,} held-out posts: {errors}.")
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
    silence: str = "auto",
    rng: Seed = None,
    threads: int | None = None,
    progress: bool | None = None,
) -> Fit:
    """Learn the weights, each agent's δ and its informativeness from posts, and test for any influence.

    With Λ the log-ratios of the shared beliefs, it fits Λ_k(t) = Σ_l w_lk Λ_l(t − 1) + d_k + noise, where l
    runs over k and its in-neighbours, w ≥ 0 and Σ_l w_lk = 1 − δ_k < 1. A ridge shrinks the weights toward a
    common multiple of the network's own, by as much as predicts later posts best. The last fifth of the posts
    tests the network against each agent's own past, with and without common factors such as shared news.

    Agents who never post, or whose posts never change, are cut off. It needs at least 10 steps.

    Parameters
    ----------
    net : Network
        Who may hear whom.
    shared : array_like, Run, Posts or iterable, optional
        The shared beliefs, of shape (steps, K, H) in the order of `net.agents`, with NaN for silence. It may
        be memory-mapped. An iterable gives chunks of steps, or single steps, which may be keyed by label.
    truth : int, optional
        The index of the true hypothesis. By default, that with the highest mean log-belief.
    log_shared : array_like or iterable, optional
        Their logs in the same forms, in place of `shared`. Use it where beliefs round to 0, as under NBSL.
    silence : {"auto", "held", "drifts"}, default "auto"
        How to impute silent steps: by the last observation carried forward ("held"), by the model's own
        prediction ("drifts"), or by whichever predicts better.
    rng : int or numpy.random.Generator, optional
        Seeds the result's intervals. The fit itself draws nothing at random.
    threads : int, optional
        How many threads to use. By default, one for each core.
    progress : bool, optional
        Whether to draw a progress bar. By default, on a terminal after a second.

    Returns
    -------
    Fit
        The model, and whether the data support any influence.

    References
    ----------
    M. Kayaalp and A. H. Sayed, "Causal Influences over Social Learning Networks", arXiv:2307.09575.
    The regression is its equation (122), with everything learned.

    Examples
    --------
    >>> import socialcausal as sc
    >>> net = sc.examples.network()
    >>> run = sc.simulate(net, sc.Gaussian(sc.examples.means()), 500, delta=0.2, rng=0)
    >>> sc.fit(net, run).supported
    True
    """
    compute, seed = Compute.checked(threads, progress), _draw_seed(rng)
    checks.choice(silence, "silence", ("auto", "held", "drifts"))
    with compute.bar(5, "Fitting") as bar:
        series = Series(net.agents, list(chunks(net, shared, log_shared, keep=True)), compute)
        if truth is None:
            truth = int(np.argmax(series.as_logs(series.means).sum(axis=0)))
        truth = checks.integer(truth, "truth", 0, series.hypotheses - 1)
        regression = Regression.on_network(series, net)
        bar.advance()
        (shrinkage, imputer), errors, held_out, p_value = validate(net, regression, silence, compute, bar)
        steps, correction = np.arange(1, series.steps), None
        if imputer is not None:
            imputer = refit_imputer(regression, shrinkage, imputer, steps, compute)
            correction = ScaleCorrection(series, imputer)
        estimator = Estimator(net.agents, regression, shrinkage, truth, correction)
        model = estimator.model(steps, compute)
    mark_fitted(model, evidence(p_value, held_out), net)
    return Fit(
        model=model, network=net, agents=net.agents, p_value=p_value, errors=errors, held_out=held_out,
        steps=series.steps, posts=series.posts, silence="held" if imputer is None else "drifts",
        clipped=series.clipped, _estimator=estimator, _seed=seed,
        **InactiveAgents.of(net.agents, series.posts, series.varies)._asdict(),
    )  # fmt: skip


def _draw_seed(rng: Seed) -> int:
    return int(checks.generator(rng).integers(2**63))
