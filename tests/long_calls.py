"""The public calls that work in many steps, for the tests of executors, Ctrl-C and fork.

Each takes a model, and `threads=` or `executor=`, and returns an array.
"""

import tempfile
from functools import cache
from pathlib import Path

import numpy as np

import socialcausal as sc


@cache
def network(size):
    """A directed ring with random shortcuts, most of which lead to a few hubs."""
    rng, agents = np.random.default_rng(0), np.arange(size)
    followed = np.r_[(agents + 1) % size, (size * rng.random(3 * size) ** 3).astype(int)]
    return sc.Network.from_edges(np.tile(agents, 4), followed, edges="follows")


def new_model(size=1200, delta=0.1):
    return sc.Model(network(size), np.linspace(0.01, 0.3, size), delta)


def influence(model, **running):
    return model.influence(**running).matrix


def iterative_influence(model, **running):
    return model.influence(range(40), method="iterative", **running).matrix


def rank(model, **running):
    return model.rank(method="exact", **running).log_scores


def approximate_rank(model, **running):
    return model.rank(method="approximate", tolerance=0.01, **running).log_scores


def damped_rank(model, **running):
    return model.rank(damping=0.5, method="exact", **running).log_scores


def strongest_effects(model, **running):
    return model.strongest_effects(3, **running).to_frame()["effect"].to_numpy()


def save_influence(model, **running):
    with tempfile.TemporaryDirectory() as folder:
        model.save_influence(path := Path(folder, "effects.npy"), **running)
        return np.load(path)


def simulate(model, **running):
    signals = sc.Gaussian(np.tile([0.0, 0.5], (len(model.network.agents), 1)))
    options = {"delta": model.delta, "replicates": 80, "record": "last", "rng": 0}
    return sc.simulate(model.network, signals, 20, **options, **running).log_beliefs


def simulate_bots(model, **running):
    return sc.bots.simulate(model.network, 1, steps=20, replicates=200, rng=0, **running).beliefs


@cache
def small_fit():
    signals = sc.Gaussian(np.tile([0.0, 0.5], (20, 1)))
    return sc.fit(network(20), sc.simulate(network(20), signals, 300, delta=0.3, rng=0), rng=0)


def rank_intervals(_, **running):
    return small_fit().rank_intervals(resamples=20, rng=0, **running).score_high


def influence_intervals(_, **running):
    return small_fit().influence_intervals(resamples=20, rng=0, **running).high


CALLS = [
    influence,
    iterative_influence,
    rank,
    approximate_rank,
    damped_rank,
    strongest_effects,
    save_influence,
    simulate,
    simulate_bots,
    rank_intervals,
    influence_intervals,
]
