"""Seeded worlds with shared news, noisy scores and known influence, for tests and studies of `fit`.

A graph is a function of a generator, and gives rows of (follower, followed) and each agent's place. News is a
function of a generator, those two and a number of steps, and has about unit variance.
"""

from functools import partial
from typing import NamedTuple

import numpy as np
import opinions
from scipy import signal, sparse, spatial, special

import socialcausal as sc

WARM_UP = 50


def camps(rng, size=300, count=4, heard=10, loyalty=0.9):
    """Rows of (follower, followed), and each agent's camp. Fame is log-normal, and a quarter follow back."""
    camp, fame = rng.integers(count, size=size), rng.lognormal(size=size)
    followers = np.arange(size).repeat(1 + rng.negative_binomial(3, 3 / (heard + 1), size))
    # On a line of all agents, camp by camp, each takes up a length equal to its fame.
    order = np.argsort(camp, kind="stable")
    line, ends = np.cumsum(fame[order]), np.r_[0, np.cumsum(np.bincount(camp, fame, count))]
    loyal, home = rng.random(len(followers)) < loyalty, camp[followers]
    spots = rng.uniform(np.where(loyal, ends[home], 0), np.where(loyal, ends[home + 1], ends[-1]))
    edges = np.c_[followers, order[np.searchsorted(line, spots).clip(max=size - 1)]]
    edges = np.r_[edges, edges[rng.random(len(edges)) < 0.25, ::-1]]
    return np.unique(edges[edges[:, 0] != edges[:, 1]], axis=0), camp


def plane(rng, size=300, heard=12, reach=0.1):
    """Points in the unit square, who follow the famous and the near."""
    places, fame = rng.random((size, 2)), rng.lognormal(size=size)
    keys = np.log(fame) - spatial.distance.cdist(places, places, "sqeuclidean") / (2 * reach**2)
    keys = keys + rng.gumbel(size=keys.shape) - np.diag(np.full(size, np.inf))
    counts = 1 + rng.negative_binomial(3, 3 / (heard + 2), size)
    return np.argwhere((-keys).argsort(axis=1).argsort(axis=1) < counts[:, None]), places


def fading(rng, steps, count, memory=0.8):
    return signal.lfilter([np.sqrt(1 - memory**2)], [1, -memory], rng.normal(size=(count, steps))).T


def fame_of(edges, size):
    return np.log1p(np.bincount(edges[:, 1], minlength=size))


def camp_news(rng, edges, camp, steps, memory=0.8):
    return fading(rng, steps, camp.max() + 1, memory)[:, camp]


sudden_news = partial(camp_news, memory=0.5)


def one_shock(rng, edges, camp, steps, loadings=lambda rng, edges, camp: np.ones(len(camp))):
    return fading(rng, steps, 1) * loadings(rng, edges, camp)


def weekly(rng, edges, camp, steps):
    return 2**0.5 * np.cos(2 * np.pi * (np.arange(steps)[:, None] / 7 + rng.random(camp.max() + 1)[camp]))


def field(rng, edges, places, steps, width=0.2):
    """Smooth over the plane, from random Fourier features."""
    angles = places @ rng.normal(0, 1 / width, (2, 100))
    return fading(rng, steps, 200) @ np.c_[np.cos(angles), np.sin(angles)].T / 10


def local(rng, edges, places, steps):
    """Each agent's own news, spread over three hops."""
    near = sparse.coo_array((np.ones(len(edges)), edges.T), (len(places),) * 2)
    near, news = near + near.T + sparse.eye_array(len(places)), fading(rng, steps, len(places)).T
    for _ in range(3):
        news = near @ news / near.sum(axis=1)[:, None]
    return news.T / news.std(axis=1)


def hubs_first(rng, edges, places, steps, news=sudden_news, blur=1e-6):
    """The most followed 15% get the news a step before the rest."""
    fame, series = rng.normal(fame_of(edges, len(places)), blur), news(rng, edges, places, steps + 1)
    return np.where(fame > np.quantile(fame, 0.85), series[1:], series[:-1])


def by_fame_and_camp(rng, edges, camp):
    loadings = (camp + 0.2) * fame_of(edges, len(camp))
    return loadings / loadings.mean()


class World(NamedTuple):
    net: sc.Network
    log_odds: np.ndarray  # (steps, K), with NaN for silence
    weights: np.ndarray  # [k, l] is l's weight in k's next belief
    levels: np.ndarray
    places: np.ndarray
    news: np.ndarray

    def fit(self, log_odds=None, **options):
        logs = special.log_expit((self.log_odds if log_odds is None else log_odds)[..., None] * [1, -1])
        return sc.fit(self.net, log_shared=logs, rng=0, **options)

    @property
    def peer_weight(self):
        return (self.weights - np.diag(self.weights.diagonal())).sum(axis=1).mean()

    def most_followed(self, count):
        return np.argsort(-np.bincount(self.net.listening.indices), kind="stable")[:count]

    def effects(self):
        return opinions.dense_effects(self.weights, (self.levels - self.weights @ self.levels)[:, None])

    def harmonic(self):
        inverse = np.linalg.inv(np.eye(len(self.net)) - self.weights)
        return (inverse.sum(axis=0) / inverse.diagonal() - 1).round(12) / (len(self.net) - 1)


def world(
    seed, weight=0.0, news=camp_news, strength=0.0, graph=camps, steps=300, reliability=1.0, rate=0.5,
    steps_a_bin=1, delays=1, persuaders=False,
):  # fmt: skip
    """Each agent keeps 0.2 to 0.6 of its belief, and gives `weight` to others, spread over `delays` steps.

    With `persuaders`, two speakers in five count for nothing, and one in five for triple.
    """
    rng = np.random.default_rng(seed)
    edges, places = graph(rng)
    size, (listeners, speakers) = len(places), edges.T
    if persuaders:
        shares = weight * rng.choice([0, 0, 1, 1, 3], size)[speakers] / np.bincount(listeners)[listeners]
        shares /= np.maximum(2 * np.bincount(listeners, shares), 1)[listeners]
    else:
        shares = rng.gamma(2, size=len(edges))
        shares *= weight / np.bincount(listeners, shares)[listeners]
    others = sparse.csr_array((shares, (listeners, speakers)), (size, size))
    own = rng.uniform(0.2, 0.45 if persuaders else 0.6, size)
    felt = strength * news(rng, edges, places, WARM_UP + steps * steps_a_bin)
    x = felt + rng.normal(size=felt.shape)
    for t in range(delays, len(x)):
        x[t] += own * x[t - 1] + others @ x[t - delays : t].mean(axis=0)
    x, levels = x[WARM_UP:].reshape(steps, steps_a_bin, size).mean(axis=1), rng.uniform(0.2, 1, size)
    posts = rng.normal(levels + x, x.std() * np.sqrt(1 / reliability - 1))
    posts[rng.random(x.shape) >= rate] = np.nan
    net = sc.Network.from_edges(listeners, speakers, "follows", agents=range(size))
    return World(net, posts, others.toarray() + np.diag(own), levels, places, felt[WARM_UP:])


NO_INFLUENCE = {"strength": 0.4, "reliability": 0.7}
NULLS = {
    "no news": {"strength": 0},
    "one shock": {"news": one_shock},
    "one shock, felt at random": {
        "news": partial(one_shock, loadings=lambda rng, _, camp: rng.normal(1, 1, len(camp))),
    },
    "one shock, felt by fame and camp": {"news": partial(one_shock, loadings=by_fame_and_camp)},
    "one shock, with opposite signs": {
        "news": partial(one_shock, loadings=lambda rng, _, camp: 2 * camp - 1),
        "graph": partial(camps, count=2),
    },
    "2 camps": {"graph": partial(camps, count=2)},
    "4 camps": {},
    "15 camps": {"graph": partial(camps, count=15)},
    "4 loose camps": {"graph": partial(camps, loyalty=0.5)},
    "4 camps, weak news": {"strength": 0.15},
    "4 camps, strong news": {"strength": 1.2},
    "4 camps, exact scores, no gaps": {"reliability": 1, "rate": 1},
    "4 camps, 20 steps": {"steps": 20},
    "2 camps of 15, 2,000 steps": {"graph": partial(camps, size=30, count=2), "steps": 2000},
    "weekly cycles": {"news": weekly},
    "5 steps a bin": {"steps_a_bin": 5},
    "slow news, few posts": {"news": partial(camp_news, memory=0.98), "rate": 0.1},
    "hubs get news first": {"news": hubs_first, "strength": 0.6},
    "hubs get news first, loosely": {"news": partial(hubs_first, blur=0.5), "strength": 0.6},
    "news spread along links": {"news": local},
    "a plane": {"news": field, "graph": plane},
    "a plane, hubs first": {"news": partial(hubs_first, news=field), "graph": plane},
}  # fmt: skip
NULLS = {name: NO_INFLUENCE | options for name, options in NULLS.items()}
INFLUENCED = {
    "clean": {"weight": 0.3},
    "clean, weight 0.1": {"weight": 0.1},
    "one shock": {"weight": 0.3, "strength": 0.4, "news": one_shock},
    "camp news": {"weight": 0.3, "strength": 0.4},
    "camp news, weight 0.1": {"weight": 0.1, "strength": 0.4},
    "reliability 0.5": {"weight": 0.3, "reliability": 0.5},
    "camp news, reliability 0.5": {"weight": 0.3, "strength": 0.4, "reliability": 0.5},
    "a plane": {"weight": 0.3, "strength": 0.4, "news": field, "graph": plane},
    "persuaders": {"weight": 0.25, "persuaders": True},
    "persuaders, camp news": {"weight": 0.25, "persuaders": True, "strength": 0.4},
}
