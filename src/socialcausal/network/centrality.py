"""Centralities that depend on the network alone, to show beside the causal scores."""

import numpy as np

from socialcausal._base.types import Floats, Integers, Sparse
from socialcausal._effects.dynamics import Dynamics, closed_components
from socialcausal._effects.factorized import QUICK_CORE, Factorization
from socialcausal._linalg import bicgstab
from socialcausal.errors import ConvergenceError, InputError, TooLargeError
from socialcausal.network.weights import row_sums

PAGERANK_DAMPING = 0.85


def followers(listening: Sparse) -> Integers:
    """How many others hear each agent: its in-degree where an edge means "follows"."""
    return np.bincount(listening.indices, minlength=listening.shape[0]) - (listening.diagonal() > 0)


def pagerank(listening: Sparse) -> Floats:
    """PageRank of a walk from each agent to those it hears, by weight, without self-loops.

    Restarts and agents who hear nobody both lead anywhere, so they only scale the solution of one system.
    """
    links = bicgstab.Solver(listening, 0.0).links
    links.data /= np.repeat(row_sums(links), np.diff(links.indptr))
    delta = np.where(np.diff(links.indptr) > 0, 1 - PAGERANK_DAMPING, 1.0)
    visits = bicgstab.Solver(links, delta).solve(np.ones(len(delta)), transpose=True)
    return visits / visits.sum()


def perron(listening: Sparse, components: Integers) -> Floats:
    """The Perron vector. It is unique if one component hears no other, and is 0 outside that one."""
    closed = closed_components(listening, components)
    if len(closed) > 1:
        raise InputError(
            f"the Perron vector is not unique, since {len(closed):,} groups of agents hear nobody outside "
            "their own; use net.largest_component()"
        )
    members, vector = np.flatnonzero(components == closed[0]), np.zeros(len(components))
    links = listening if len(members) == len(components) else listening[members][:, members]
    dynamics = Dynamics(
        links, np.zeros(len(members), int), np.zeros(len(members)), np.zeros((1, len(members)))
    )
    try:
        weights = Factorization(dynamics, QUICK_CORE).b
    except TooLargeError:
        try:
            weights = bicgstab.perron(links)
        except ConvergenceError:
            weights = Factorization(dynamics).b
    vector[members] = weights / weights.sum()
    return vector
