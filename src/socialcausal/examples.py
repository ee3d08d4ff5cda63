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
    M. Kayaalp and A. H. Sayed, "Causal Influences over Social Learning Networks", arXiv:2307.09575.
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
    M. Kayaalp and A. H. Sayed, "Causal Influences over Social Learning Networks", arXiv:2307.09575.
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
    M. Kayaalp and A. H. Sayed, "Causal Influences over Social Learning Networks", arXiv:2307.09575.
    Equation (131).

    Examples
    --------
    >>> import socialcausal as sc
    >>> sc.examples.informativeness()[:3]
    array([0.32, 0.18, 0.02])
    """
    return np.square(_WRONG_MEANS) / 2
