"""Centralities that depend on the network alone, to show beside the causal scores."""

import numpy as np

from socialcausal._base.compute import Compute
from socialcausal._base.types import Floats, Integers, Sparse
from socialcausal._core.linalg import csr
from socialcausal._effects.dynamics import Dynamics, closed_components
from socialcausal._effects.softmax import SoftmaxLink
from socialcausal._effects.solver import LARGEST_COMPONENT, System
from socialcausal.errors import InputError


def followers(transition: Sparse) -> Integers:
    """How many others hear each agent: its in-degree where an edge means "follows"."""
    counts, loops = (np.zeros(transition.shape[0], kind) for kind in (np.int32, np.uint8))
    csr.count_columns(transition.indptr, transition.indices, counts, loops, 0, len(counts))
    return counts.astype(np.int64) - loops


def perron(transition: Sparse, components: Integers) -> Floats:
    """The Perron vector. It is unique if one component hears no other, and is 0 outside that one."""
    if len(closed := closed_components(transition, components)) > 1:
        cause = f"the Perron vector is not unique, since {len(closed):,} groups of agents hear nobody outside"
        raise InputError(cause, " their own; use ", LARGEST_COMPONENT)
    members, vector = np.flatnonzero(components == closed[0]), np.zeros(len(components))
    links = transition if len(members) == len(components) else transition[members][:, members]
    counts = np.diff(links.indptr)
    # With equal weights, and as many followers as followed, as on any undirected graph, it is the degree.
    balanced = np.array_equal(counts, np.bincount(links.indices, minlength=len(members)))
    if balanced and np.abs(links.data * np.repeat(counts, counts) - 1).max() < 1e-14:
        vector[members] = counts / counts.sum()
        return vector
    zeros = vector[members]
    dynamics = Dynamics(links, None, delta=zeros, forcing=zeros[None], link=SoftmaxLink())
    vector[members] = System(dynamics, assume_learning=True).stationary(Compute())
    return vector
