"""The eleven agents of Table 1 in Kayaalp and Sayed's paper, on a graph of our own: theirs is only drawn."""

import numpy as np

from socialcausal._base.types import Floats
from socialcausal.network import Network

# Each agent's observations have mean 0 under the true hypothesis, and this mean under the other.
_WRONG_MEANS = (0.8, 0.6, 0.2, 0.6, 0.0, 0.0, 0.4, 0.4, 0.2, 0.6, 0.8)
_LISTENS_TO = {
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
    """Agents 1 to 11, strongly connected, with the averaging rule."""
    listeners, speakers = zip(*((k, m) for k, heard in _LISTENS_TO.items() for m in heard), strict=True)
    return Network.from_edges(listeners, speakers, edges="follows")


def means() -> Floats:
    """(11, 2): the means of the Gaussian observations, of variance 1, with the true hypothesis first."""
    return np.column_stack([np.zeros(len(_WRONG_MEANS)), _WRONG_MEANS])


def informativeness() -> Floats:
    """(11,): the KL divergences, (131)."""
    return np.square(_WRONG_MEANS) / 2
