"""The eleven agents of Table 1 in Kayaalp and Sayed's paper, on a graph of our own: theirs is only drawn."""

import numpy as np

from socialcausal._base.types import Floats
from socialcausal.network.network import Network

# Each agent's observations have mean 0 under the true hypothesis, and this mean under the other.
_WRONG_MEANS = (0.8, 0.6, 0.2, 0.6, 0.0, 0.0, 0.4, 0.4, 0.2, 0.6, 0.8)
_IN_NEIGHBOURS = {
    1: (2, 11),
    2: (1, 3, 10),
    3: (2, 4),
    4: (3, 7),
    5: (1,),
    6: (5, 7),
    7: (4, 6, 8),
    8: (9, 10, 11),
    9: (6, 8),
    10: (2, 11),
    11: (9,),
}


def network() -> Network:
    """Give a graph of our own for the eleven agents, since the paper's is only drawn.

    Returns
    -------
    Network
        Agents 1 to 11, strongly connected, with the averaging rule.

    References
    ----------
    Kayaalp and Sayed, "Causal Influences over Social Learning Networks", arXiv:2307.09575.
    Section 8.

    Examples
    --------
    >>> import socialcausal as sc
    >>> sc.examples.network()
    Network(11 agents, 23 links, strongly connected)
    """
    listeners, sources = zip(*((k, m) for k, each in _IN_NEIGHBOURS.items() for m in each), strict=True)
    return Network.from_edges(listeners, sources, edges="follows")


def means() -> Floats:
    """Give the means of the agents' Gaussian observations, whose variance is 1.

    Returns
    -------
    ndarray of shape (11, 2)
        A column for each hypothesis, with the true one first.

    References
    ----------
    Kayaalp and Sayed, "Causal Influences over Social Learning Networks", arXiv:2307.09575.
    Table 1.

    Examples
    --------
    >>> import socialcausal as sc
    >>> sc.examples.means()[0]
    array([0. , 0.8])
    """
    return np.column_stack([np.zeros(len(_WRONG_MEANS)), _WRONG_MEANS])


def informativeness() -> Floats:
    """Give the agents' informativeness: the Kullback–Leibler divergences between those Gaussians.

    Returns
    -------
    ndarray of shape (11,)
        Half the square of each agent's mean under the wrong hypothesis.

    References
    ----------
    Kayaalp and Sayed, "Causal Influences over Social Learning Networks", arXiv:2307.09575.
    Equation (131).

    Examples
    --------
    >>> import socialcausal as sc
    >>> sc.examples.informativeness()[:3]
    array([0.32, 0.18, 0.02])
    """
    return np.square(_WRONG_MEANS) / 2


def experiment() -> tuple[Network, Floats]:
    """Simulate an experiment in which eight groups of twelve each guess six quantities in three rounds.

    Each person hears the four nearest on a ring, and closes 0.3 of the gap to them in a round. Agent 0 counts
    five times as much as anyone else.

    Returns
    -------
    net : Network
        Agents 0 to 95, in eight rings.
    answers : ndarray of shape (48, 3, 96)
        For `read_episodes`, with NaN where an agent is not in an episode.

    Examples
    --------
    >>> import socialcausal as sc
    >>> net, answers = sc.examples.experiment()
    >>> len(sc.read_episodes(answers))
    48
    """
    rng, agents = np.random.default_rng(0), np.arange(96)
    heard = agents[:, None] // 12 * 12 + (agents[:, None] + np.array([-2, -1, 1, 2])) % 12
    weights = np.where(heard == 0, 5.0, 1.0)
    rounds = [rng.normal(100, 15, (6, 96))]
    for _ in range(2):
        gaps = (rounds[-1][:, heard] * weights).sum(axis=2) / weights.sum(axis=1) - rounds[-1]
        rounds.append(rounds[-1] + 0.3 * gaps + 0.1 * (100 - rounds[-1]) + rng.normal(0, 3, (6, 96)))
    seated = agents // 12 == np.arange(8)[:, None, None, None]
    answers = np.where(seated, np.stack(rounds, axis=1), np.nan).reshape(48, 3, 96)
    return Network.from_edges(agents.repeat(4), heard.ravel(), edges="follows"), answers
