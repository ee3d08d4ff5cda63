"""`fit`: from a long series of posts to the test for influence, the weights and their model."""

from collections.abc import Hashable, Mapping, Sequence
from typing import TYPE_CHECKING, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from socialcausal._base import checks
from socialcausal._base.blas import serial_blas
from socialcausal._base.compute import Compute
from socialcausal._base.labels import InactiveAgents
from socialcausal._base.types import Label, Seed
from socialcausal.errors import InputError, argument
from socialcausal.estimation._beliefs import SharedBeliefs, chunks, plain_numbers
from socialcausal.estimation.posts._bootstrap import draw_seed
from socialcausal.estimation.posts._cells import group_numbers
from socialcausal.estimation.posts._covariates import as_series, take_out
from socialcausal.estimation.posts._panel import Panel
from socialcausal.estimation.posts._sample import Sample
from socialcausal.estimation.posts._series import Series, as_logs
from socialcausal.estimation.posts._verdict import conclude
from socialcausal.estimation.posts.fitted import Fit
from socialcausal.model.model import mark_fitted
from socialcausal.network.network import Network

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
    compute, seed = Compute.checked(threads, progress), draw_seed(rng)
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
