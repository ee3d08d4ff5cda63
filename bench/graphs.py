"""Seeded networks for benchmarks. All use the averaging rule, with self-loops unless told otherwise."""

import numpy as np
from scipy import sparse

from socialcausal._base.threads import spans
from socialcausal.network import weights
from socialcausal.network.network import trusted_network
from socialcausal.network.weights import transition_matrix

DRAWS_AT_ONCE = 1 << 20


def heavy_tailed(size, degree=14, seed=0, *, exponent=2.5, connected=True, self_loops=True):
    """A directed Chung–Lu graph of about `size * degree` links, with its agents in random order.

    Audiences follow a power law of this `exponent`, which is above 2. Popular agents also hear more
    agents, with a lighter tail. `connected` threads a ring through everyone, which makes the graph
    strongly connected; without it, some agents have no audience or hear nobody.
    """
    rng = np.random.default_rng(seed)
    by_popularity = rng.permutation(size).astype(np.int32)
    appetite = np.empty(size)
    appetite[by_popularity] = np.arange(1, size + 1) ** -0.4 * rng.lognormal(0, 0.8, size)
    counts = rng.poisson(appetite * ((degree - connected) * size / appetite.sum())) + connected
    starts = np.r_[0, np.cumsum(counts)].astype(np.int32)

    heard = np.empty(starts[-1], np.int32)
    for start, stop in spans(len(heard), DRAWS_AT_ONCE):
        ranks = size * rng.random(stop - start) ** ((exponent - 1) / (exponent - 2))
        heard[start:stop] = by_popularity[ranks.astype(np.int32)]
    if connected:
        circle = rng.permutation(size)
        heard[starts[circle]] = np.roll(circle, 1)

    # Rows are drawn in place: an edge list of this size would take several times the time and memory.
    links = sparse.csr_array((np.ones(len(heard)), heard, starts), shape=(size, size))
    links.sum_duplicates()
    links.data[:] = 1
    return trusted_network(weights.normalized(links, self_loops=self_loops), np.arange(size))


def grid(rows, columns=None):
    """Each agent and its four neighbours hear each other. The grid is square by default."""
    places = np.arange(rows * (columns or rows)).reshape(rows, -1)
    u = np.r_[places[:-1].ravel(), places[:, :-1].ravel()]
    v = np.r_[places[1:].ravel(), places[:, 1:].ravel()]
    return _network(u, v, places.size, "both")


def ring(size, edges="both"):
    """A cycle; with `edges="follows"`, agent k hears k − 1 and not the reverse."""
    agents = np.arange(size)
    return _network(agents, np.roll(agents, 1), size, edges)


def star(size):
    """Agent 0 and each other agent hear each other."""
    return _network(np.zeros(size - 1, int), np.arange(1, size), size, "both")


def random_regular(size, degree=6, seed=0):
    """`degree` random directed cycles through everyone: strongly connected, with no hubs and no small core.

    Where two cycles share a link, its ends fall one short of `degree`.
    """
    rng = np.random.default_rng(seed)
    cycles = np.array([rng.permutation(size) for _ in range(degree)])
    return _network(cycles.ravel(), np.roll(cycles, 1, axis=1).ravel(), size, "follows")


def communities(size, count=4, degree=10, mixing=0.01, seed=0):
    """`count` random groups of consecutive agents, where a share `mixing` of links may leave the group.

    A ring through everyone keeps the graph strongly connected.
    """
    rng = np.random.default_rng(seed)
    agents = np.arange(size)
    bounds = np.linspace(0, size, count + 1).astype(int)
    u = np.repeat(agents, degree - 1)
    group = np.searchsorted(bounds, u, "right") - 1
    inside, anywhere = rng.integers(bounds[group], bounds[group + 1]), rng.integers(size, size=len(u))
    v = np.where(rng.random(len(u)) < mixing, anywhere, inside)
    return _network(np.r_[u, agents], np.r_[v, np.roll(agents, 1)], size, "follows")


def _network(u, v, size, edges):
    return trusted_network(transition_matrix(u, v, np.arange(size), edges), np.arange(size))
