"""The paper's random graphs, and the belief that its theorem predicts on them."""

import math

import numpy as np
from numpy.typing import ArrayLike

from socialcausal._base import checks
from socialcausal._base.compute import Compute
from socialcausal._base.memory import require_memory
from socialcausal._base.types import MAX_LINKS, Agents, Integers, PerAgent, Seed
from socialcausal.bots._dynamics import BotParameters
from socialcausal.bots._graph import Attack
from socialcausal.errors import InputError, TooLargeError, argument
from socialcausal.network.network import Network, trusted_network
from socialcausal.network.weights import transition_matrix

PEAK_BYTES_PER_LINK = 48  # while building a network


def regular_share(net: Network, bots: PerAgent | None = None, *, accounts: Agents = None) -> float:
    """Find p̃, the share of regular agents among an agent's in-neighbours.

    It is the mean of d_in / (d_in + bots) over the regular agents, weighed by out-degree. It is 1 without
    bots, and 0 if no link joins regular agents.

    Parameters
    ----------
    net : Network
        Who hears whom. The weights are ignored.
    bots : int, array_like or mapping, optional
        The bots attached to each agent, or one count for all. By default, none.
    accounts : label or iterable of labels, optional
        Agents of the network that are bots.

    Returns
    -------
    float
        The share, from 0 to 1.

    References
    ----------
    Vial and Subramanian, "Local non-Bayesian social learning with stubborn agents", arXiv:1904.12767.

    Examples
    --------
    >>> import socialcausal as sc
    >>> sc.bots.regular_share(sc.Network.ring(10), {0: 1})
    0.95
    """
    return 1 - Attack.checked(net, bots, accounts, Compute()).bot_share()


def kappa(net: Network, bots: PerAgent | None = None, steps: int = 100, *, accounts: Agents = None) -> float:
    """Find κ = steps · (1 − p̃), where p̃ is `regular_share`.

    Agents learn the truth while κ is small, and have lost it once κ is large.

    Parameters
    ----------
    net : Network
        Who hears whom. The weights are ignored.
    bots : int, array_like or mapping, optional
        The bots attached to each agent, or one count for all. By default, none.
    steps : int, default 100
        The horizon.
    accounts : label or iterable of labels, optional
        Agents of the network that are bots.

    Returns
    -------
    float
        κ, which is 0 without bots.

    References
    ----------
    Vial and Subramanian, "Local non-Bayesian social learning with stubborn agents", arXiv:1904.12767.

    Examples
    --------
    >>> import socialcausal as sc
    >>> sc.bots.kappa(sc.Network.ring(10), {0: 1}, steps=40)
    2.0
    """
    return checks.integer(steps, "steps", 1) * Attack.checked(net, bots, accounts, Compute()).bot_share()


def predicted_belief(
    net: Network,
    bots: PerAgent | None = None,
    theta: float = 0.5,
    eta: float = 0.9,
    steps: int = 100,
    *,
    accounts: Agents = None,
) -> float:
    """Predict a typical agent's belief at the horizon as θ (1 − exp(−κη)) / (κη), where κ is `kappa`.

    This is a limit over ever larger sparse graphs from `configuration_model`, with a horizon that grows no
    faster than the log of their size. It leaves out the prior, so it also needs α₀ + β₀ to be small beside
    (1 − η)·steps. The defaults give 2 beside 10, at which the true belief can be over twice the prediction.
    `expected_belief` is exact for the graph and the prior at hand.

    Parameters
    ----------
    net : Network
        Who hears whom. The weights are ignored.
    bots : int, array_like or mapping, optional
        The bots attached to each agent, or one count for all. By default, none.
    theta : float in (0, 1), default 0.5
        The truth: the chance that a signal is 1.
    eta : float in (0, 1), default 0.9
        The weight that an agent gives to its in-neighbours.
    steps : int, default 100
        The horizon.
    accounts : label or iterable of labels, optional
        Agents of the network that are bots.

    Returns
    -------
    float
        The belief, which is θ without bots.

    References
    ----------
    Vial and Subramanian, "Local non-Bayesian social learning with stubborn agents", arXiv:1904.12767.

    Examples
    --------
    >>> import socialcausal as sc
    >>> round(sc.bots.predicted_belief(sc.Network.ring(10), {0: 1}), 3)
    0.11
    """
    parameters = BotParameters.checked(theta, eta, steps)
    return prediction(Attack.checked(net, bots, accounts, Compute()).bot_share(), parameters)


def prediction(bot_share: float, parameters: BotParameters) -> float:
    rate = parameters.steps * bot_share * parameters.eta
    return parameters.theta * (-math.expm1(-rate) / rate if rate else 1)


def configuration_model(out_degrees: ArrayLike, in_degrees: ArrayLike, *, rng: Seed = None) -> Network:
    """Draw a random network with given degrees, of the kind that `predicted_belief` assumes.

    The links' ends are paired uniformly at random. Repeated links count once, and the bot model ignores
    self-loops, so a few agents fall short of their degrees: a vanishing share in a large sparse graph.

    Parameters
    ----------
    out_degrees, in_degrees : array_like of int
        For each agent, how many hear it, and how many it hears. The two must have the same sum.
    rng : int or numpy.random.Generator, optional
        The seed.

    Returns
    -------
    Network
        Its agents are labelled from 0.

    References
    ----------
    Vial and Subramanian, "Local non-Bayesian social learning with stubborn agents", arXiv:1904.12767.

    Examples
    --------
    >>> import socialcausal as sc
    >>> len(sc.bots.configuration_model([2, 1, 1, 0], [1, 1, 1, 1], rng=0))
    4
    """
    outward, inward = _degrees(out_degrees, "out_degrees"), _degrees(in_degrees, "in_degrees")
    names = argument("out_degrees"), argument("in_degrees")
    if len(outward) != len(inward):
        cause = f" need one entry for each agent, but have {len(outward):,} and {len(inward):,}"
        raise InputError(names[0], " and ", names[1], cause)
    if outward.sum() != inward.sum():
        sums = names[0], f" sum to {outward.sum():,} and ", names[1], f" to {inward.sum():,}"
        raise InputError("every link has two ends, but ", *sums, "; add the difference to the smaller")
    require_memory(PEAK_BYTES_PER_LINK * int(inward.sum()), "the network", "lower the degrees")
    agents = np.arange(len(inward), dtype=np.int32)
    rows, columns = np.repeat(agents, inward), np.repeat(agents, outward)
    checks.generator(rng).shuffle(columns)
    labels = np.arange(len(agents))
    return trusted_network(transition_matrix(rows, columns, labels, "follows"), labels)


def _degrees(values: ArrayLike, name: str) -> Integers:
    degrees = checks.finite(values, name)
    if degrees.ndim != 1 or not degrees.size or (degrees < 0).any() or (degrees % 1).any():
        raise InputError(argument(name), " must list a whole number, 0 or more, for each agent")
    if degrees.sum() > MAX_LINKS:
        cause = f" sum to {degrees.sum():,.0f} links, and the limit is {MAX_LINKS:,}"
        raise TooLargeError(argument(name), cause)
    return degrees.astype(np.int64)
