"""Seeded networks for benchmarks. All use the averaging rule, with self-loops unless told otherwise."""

from functools import partial

import numpy as np
from scipy import sparse, spatial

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


def random_regular(size, degree=6, seed=0, edges="follows"):
    """`degree` random directed cycles through everyone: strongly connected, with no hubs and no small core.

    Where two cycles share a link, its ends fall one short of `degree`.
    """
    rng = np.random.default_rng(seed)
    cycles = np.array([rng.permutation(size) for _ in range(degree)])
    return _network(cycles.ravel(), np.roll(cycles, 1, axis=1).ravel(), size, edges)


def communities(size, count=4, degree=10, mixing=0.01, seed=0, edges="follows"):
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
    return _network(np.r_[u, agents], np.r_[v, np.roll(agents, 1)], size, edges)


def preferential(size, links=5, seed=0, edges="both"):
    """Barabási–Albert: each newcomer follows the agents at `links` random ends of earlier links."""
    rng = np.random.default_rng(seed)
    u = np.arange(links * size) // links
    ends = (2 * links * u * rng.random(len(u))).astype(int)
    while (copied := ends % 2 == 1).any():  # an odd end is whoever that link points to
        ends[copied] = ends[ends[copied] // 2]
    return _shuffled(u, u[ends // 2], size, edges, rng)


def uneven_communities(size, degree=10, mixing=0.2, seed=0, edges="both"):
    """Like the LFR benchmark: degrees and the sizes of groups, from 20 to 1,000, follow power laws."""
    rng = np.random.default_rng(seed)
    bounds = np.r_[0, np.cumsum(1 / rng.uniform(1 / 1000, 1 / 20, size // 20 + 1)).astype(int)]
    bounds = np.r_[bounds[bounds < size - 20], size]
    appeal = np.minimum(rng.random(size) ** (-1 / 1.5), 30)
    before = np.r_[0, np.cumsum(appeal)]
    u = np.repeat(np.arange(size), np.ceil(appeal * degree / (2 if edges == "both" else 1) / 3).astype(int))
    group, outside = np.searchsorted(bounds, u, "right") - 1, rng.random(len(u)) < mixing
    low, high = np.where(outside, 0, bounds[group]), np.where(outside, size, bounds[group + 1])
    v = np.searchsorted(before, rng.uniform(before[low], before[high]), "right") - 1
    return _shuffled(u, v, size, edges, rng).largest_component()


def small_world(size, links=5, rewired=0.1, seed=0, edges="both"):
    """Watts–Strogatz: each agent follows the next `links` on a ring, or now and then anyone instead."""
    rng = np.random.default_rng(seed)
    u = np.repeat(np.arange(size), links)
    v = (u + np.tile(np.arange(1, links + 1), size)) % size
    return _network(
        u, np.where(rng.random(len(u)) < rewired, rng.integers(size, size=len(u)), v), size, edges
    )


def geometric(size, degree=10, seed=0, edges="both"):
    """Random points in a square. Near ones hear each other, or with "follows", each hears its nearest."""
    points = np.random.default_rng(seed).random((size, 2))
    tree = spatial.KDTree(points)
    if edges == "both":
        u, v = tree.query_pairs(np.sqrt(degree / np.pi / size), output_type="ndarray").T
    else:
        u, v = np.repeat(np.arange(size), degree), tree.query(points, degree + 1)[1][:, 1:].ravel()
    return _network(u, v, size, edges).largest_component()


def roads(size, kept=0.7, seed=0):
    """A square grid with only a share of its links."""
    links = sparse.triu(grid(round(size**0.5)).listening, 1)
    chosen = np.random.default_rng(seed).random(links.nnz) < kept
    return _network(links.row[chosen], links.col[chosen], links.shape[0], "both").largest_component()


def _shuffled(u, v, size, edges, rng):
    places = rng.permutation(size)
    return _network(places[u], places[v], size, edges)


def _network(u, v, size, edges):
    return trusted_network(transition_matrix(u, v, np.arange(size), edges), np.arange(size))


# Each makes a network of about the given size.
FAMILIES = {
    "heavy-tailed, directed": partial(heavy_tailed, degree=10),
    "preferential": preferential,
    "preferential, directed": partial(preferential, edges="follows"),
    "blocks": partial(communities, count=20, degree=5, mixing=0.1, edges="both"),
    "blocks, directed": partial(communities, count=20, mixing=0.1),
    "LFR-like": uneven_communities,
    "LFR-like, directed": partial(uneven_communities, edges="follows"),
    "small world": small_world,
    "small world, directed": partial(small_world, edges="follows"),
    "geometric": geometric,
    "geometric, directed": partial(geometric, edges="follows"),
    "roads": roads,
    "regular": partial(random_regular, degree=3, edges="both"),
    "regular, directed": random_regular,
}
