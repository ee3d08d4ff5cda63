"""Stationary distributions of random walks, by iteration."""

import numpy as np

from socialcausal._base.compute import Compute
from socialcausal._base.types import Floats, Sparse
from socialcausal._linalg.bicgstab import BiCGSTAB, off_diagonal

PAGERANK_DAMPING = 0.85


def perron(transition: Sparse, compute: Compute) -> Floats:
    """The Perron vector of a strongly connected network, with small entries as accurate as large ones."""
    system, size = BiCGSTAB(transition, 0.0), transition.shape[0]
    centre = np.argmax(system.links.T @ np.ones(size), keepdims=True)  # walks reach a hub soonest
    vector = system.solve(np.zeros(size), compute, pinned=centre, values=1.0, transpose=True, relative=True)
    return vector / vector.sum()


def pagerank(transition: Sparse, compute: Compute) -> Floats:
    """PageRank of a walk from each agent to its in-neighbours, by weight, without self-loops.

    Restarts and agents who hear nobody both lead anywhere, so they only scale the solution of one system.
    """
    ones = np.ones(transition.shape[0])
    links, sums = off_diagonal(transition, ones)
    links.data /= np.repeat(sums, np.diff(links.indptr))
    visits = BiCGSTAB(links, np.where(sums > 0, 1 - PAGERANK_DAMPING, 1)).solve(ones, compute, transpose=True)
    return visits / visits.sum()
