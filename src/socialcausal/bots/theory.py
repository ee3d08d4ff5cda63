"""The paper's random graphs, and the belief that its theorem predicts on them."""

import math
from typing import Any

import numpy as np

from socialcausal._base import checks
from socialcausal._base.checks import generator
from socialcausal._base.memory import require_memory
from socialcausal._base.types import MAX_LINKS, Integers, PerAgent, Seed
from socialcausal.bots._dynamics import Setting
from socialcausal.bots._graph import Attack
from socialcausal.errors import InputError, TooLargeError
from socialcausal.network import Network
from socialcausal.network.network import trusted_network
from socialcausal.network.weights import transition_matrix

BYTES_A_LINK = 48  # at the peak of building a network


def regular_share(net: Network, bots: PerAgent | None = None, *, accounts: Any = None) -> float:
    """p̃: the share of regular agents among those that an agent hears, with agents weighed by out-degree.

    >>> sc.bots.regular_share(sc.Network.ring(10), {0: 1})
    0.95
    """
    return 1 - Attack.checked(net, bots, accounts, None).bot_share()


def kappa(net: Network, bots: PerAgent | None = None, steps: int = 100, *, accounts: Any = None) -> float:
    """κ = steps · (1 − p̃). Agents learn the truth while κ is small, and have lost it once κ is large."""
    return checks.integer(steps, "steps", 1) * Attack.checked(net, bots, accounts, None).bot_share()


def predicted_belief(
    net: Network,
    bots: PerAgent | None = None,
    theta: float = 0.5,
    eta: float = 0.9,
    steps: int = 100,
    *,
    accounts: Any = None,
) -> float:
    """The theorem's belief of a typical agent, θ (1 − exp(−κη)) / (κη).

    It is a limit for large random graphs and long horizons, where the prior no longer counts.
    `expected_belief` is exact on the graph at hand.
    """
    setting = Setting.checked(theta, eta, steps)
    return prediction(Attack.checked(net, bots, accounts, None).bot_share(), setting)


def prediction(bot_share: float, setting: Setting) -> float:
    rate = setting.steps * bot_share * setting.eta
    return setting.theta * (-math.expm1(-rate) / rate if rate else 1)


def configuration_model(out_degrees: Any, in_degrees: Any, *, rng: Seed = None) -> Network:
    """A random network in which `out_degrees[k]` agents hear agent k, and k hears `in_degrees[k]`.

    The links' ends are paired uniformly at random. Repeated links count once, and the bot model ignores
    self-loops, so a few agents fall short of their degrees: a vanishing share in a large sparse graph.

    >>> len(sc.bots.configuration_model([2, 1, 1, 0], [1, 1, 1, 1], rng=0))
    4
    """
    outward, inward = _degrees(out_degrees, "out_degrees"), _degrees(in_degrees, "in_degrees")
    if len(outward) != len(inward):
        raise InputError(
            f"out_degrees and in_degrees need one entry for each agent, but have {len(outward):,} "
            f"and {len(inward):,}"
        )
    if outward.sum() != inward.sum():
        raise InputError(
            f"every link has two ends, but out_degrees sum to {outward.sum():,} and in_degrees to "
            f"{inward.sum():,}; add the difference to the smaller"
        )
    require_memory(BYTES_A_LINK * int(inward.sum()), "the network", "lower the degrees")
    agents = np.arange(len(inward), dtype=np.int32)
    listeners, speakers = np.repeat(agents, inward), np.repeat(agents, outward)
    generator(rng).shuffle(speakers)
    labels = np.arange(len(agents))
    return trusted_network(transition_matrix(listeners, speakers, labels, "follows"), labels)


def _degrees(values: Any, name: str) -> Integers:
    degrees = checks.finite(values, name)
    if degrees.ndim != 1 or not degrees.size or (degrees < 0).any() or (degrees % 1).any():
        raise InputError(f"{name} must list a whole number, 0 or more, for each agent")
    if degrees.sum() > MAX_LINKS:
        raise TooLargeError(f"{name} sum to {degrees.sum():,.0f} links, and the limit is {MAX_LINKS:,}")
    return degrees.astype(np.int64)
