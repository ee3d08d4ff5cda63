"""Where to draw the agents of a small part of a network, by stress majorization.

`networkx.kamada_kawai_layout` minimizes the same stress, but takes two to three times as long.
"""

from typing import NamedTuple

import numpy as np
from scipy.sparse import csgraph

from socialcausal._base.blas import serial_blas
from socialcausal._base.types import Floats, Integers, Sparse

DEFAULT_NODES, MAX_NAMED_NODES, LINKS_PER_NODE = 80, 20, 3  # more would cover each other
MAJORIZATION_ROUNDS = 150  # more cost time, and barely move the picture


def stress_layout(transition: Sparse, chosen: Integers) -> Floats:
    """A point in the plane for each chosen agent, as far from the others as it is in the network."""
    size = len(chosen)
    near = (transition[chosen] + transition[:, chosen].T).astype(bool).astype(float)
    linked, shared = near[:, chosen].toarray() > 0, (near @ near.T).toarray()
    # Hubs are all a link or two apart, so the share of neighbours in common spreads them out.
    degrees = np.maximum(shared.diagonal(), 1)
    apart = 1.2 - shared / np.sqrt(np.outer(degrees, degrees))
    lengths = np.where(linked, apart, np.where(shared > 0, 2 * apart, 0))
    wanted = csgraph.shortest_path(lengths, directed=False)
    joined = np.isfinite(wanted)
    wanted[~joined] = max(1, wanted[joined].max())

    # Stress majorization from classical scaling.
    centring = np.eye(size) - 1 / size
    values, vectors = np.linalg.eigh(-centring @ wanted**2 @ centring / 2)
    points = np.random.default_rng(0).normal(0, 0.01, (size, 2))  # parts agents that would coincide
    points[:, : min(size, 2)] += (vectors * np.sqrt(np.abs(values)))[:, ::-1][:, :2]
    weights = np.divide(1, wanted**2, out=np.zeros_like(wanted), where=wanted > 0)
    inverse = np.linalg.pinv(csgraph.laplacian(weights), hermitian=True)
    for _ in range(MAJORIZATION_ROUNDS):
        gaps = np.linalg.norm(points[:, None] - points, axis=2)
        pulls = weights * wanted / np.maximum(gaps, 1e-9)
        points = inverse @ (pulls.sum(axis=1, keepdims=True) * points - pulls @ points)
    return points


class Layout(NamedTuple):
    """Points for some agents, and the heaviest links among them, by their places."""

    points: Floats
    sources: Integers
    targets: Integers
    complete: bool  # no link was left out


def layout(transition: Sparse, chosen: Integers) -> Layout:
    with serial_blas():
        points = stress_layout(transition, chosen)
    weights = transition[chosen][:, chosen].toarray()
    np.fill_diagonal(weights, 0)
    links = np.count_nonzero(weights)
    heaviest = np.argsort(-weights.ravel(), kind="stable")[: min(links, LINKS_PER_NODE * len(chosen))]
    targets, sources = np.unravel_index(heaviest, weights.shape)
    return Layout(points, sources, targets, len(heaviest) == links)
