"""Rankings and single rows on large networks. Accuracy is in study_scale.py."""

import os
from functools import cache, partial

import graphs
import numpy as np
import pytest
from conftest import best_seconds, seconds
from scipy import sparse, special
from scipy.sparse import linalg
from study_scale import informativeness

import socialcausal as sc

MILLION = 1_000_000
KRYLOV = (linalg.bicgstab, linalg.cgs, linalg.tfqmr, linalg.gmres, linalg.lgmres, linalg.gcrotmk)


@cache
def network(size):
    net = graphs.heavy_tailed(size, degree=10)
    assert net.is_strongly_connected
    return net


def rank(net, delta=0.1, strength=1):
    return sc.Model(net, informativeness(len(net), strength), delta).rank(method="approximate")


def pagerank_seconds(net):
    """100 iterations, as ten times the best time of ten, in the quicker of the two layouts."""

    def iterate(matrix):
        x = np.full(len(net), 1 / len(net))
        for _ in range(10):
            x = 0.85 * (matrix @ x) + 0.15 / len(net)

    return 10 * min(best_seconds(partial(iterate, matrix)) for matrix in (net.matrix, net.matrix.tocsr()))


def against_pagerank(compare, work, net, ours, pageranks, memory=None):
    baseline = {"100 PageRank iterations": pagerank_seconds(net)}
    return compare(work, ours, baseline, pageranks and 1 / pageranks, memory)


def default_rank(net):
    return sc.Model(net, 0.1, 0.1).rank()


@pytest.mark.parametrize("family", graphs.FAMILIES)
def bench_rank_every_family(compare, family):
    net = graphs.FAMILIES[family](300_000)
    against_pagerank(compare, f"rank, {family}, 300,000 agents", net, partial(default_rank, net), 30)


@pytest.mark.parametrize(
    ("name", "edges"), [("deezer-RO.csv", "both"), ("soc-Slashdot0902.txt.gz", "follows")]
)
def bench_rank_real_graphs(compare, data, name, edges):
    net = sc.read_network(data / name, edges)
    against_pagerank(compare, f"rank, {name}", net, partial(default_rank, net), 30)


def bench_rank_a_million(compare):
    """The limit on memory is 1.5 GiB, less what the network takes."""
    net = network(MILLION)
    limit = 1.5 - 12 * net.link_count / 2**30
    against_pagerank(compare, "rank, heavy-tailed, 1M agents", net, partial(default_rank, net), 4, limit)


@pytest.mark.skipif("SOCIALCAUSAL_TEN_MILLION" not in os.environ, reason="takes minutes and 12 GiB")
def bench_rank_ten_million(compare):
    small, large = network(MILLION), graphs.heavy_tailed(10 * MILLION, degree=10)
    scaled = seconds(partial(default_rank, small)) * large.link_count / small.link_count
    baseline, limit = {"its own time for each link at 1M": scaled}, 12 - 12 * large.link_count / 2**30
    compare("rank, heavy-tailed, 10M agents", partial(default_rank, large), baseline, 0.5, limit)


@pytest.mark.parametrize(("delta", "strength"), [(0.02, 10), (0, 1)])
def bench_rank_in_hard_settings(compare, delta, strength):
    net = network(30_000)
    work = f"approximate ranking, 30,000 agents, δ = {delta}, {strength}× Table 1"
    against_pagerank(compare, work, net, partial(rank, net, delta, strength), None)


def textbook_harmonic(net):
    """The textbook's (I + L)⁻¹ has a stubbornness of 1 / (1 + degree), on a network without self-loops."""
    return sc.FriedkinJohnsen(net, np.arange(len(net)) % 2, 1 / (1 + np.diff(net.listening.indptr))).rank()


def bench_harmonic_deezer(compare, data):
    """NetworKit estimates the same diagonal, which with the degrees gives the same scores."""
    networkit = pytest.importorskip("networkit")
    net = sc.read_network(data / "deezer-RO.csv", "both", self_loops=False)
    links, graph = sparse.triu(net.listening), networkit.Graph(len(net))
    graph.addEdges((links.row.astype(np.uint64), links.col.astype(np.uint64)))
    augmented, root = networkit.graphtools.createAugmentedGraph(graph)
    baseline = {
        "ForestCentrality, ε = 0.1": lambda: networkit.centrality.ForestCentrality(augmented, root, 0.1).run()
    }
    assert textbook_harmonic(net).error <= 0.01
    compare("harmonic influence, Deezer", partial(textbook_harmonic, net), baseline, 10)


def bench_harmonic_million(compare):
    net = graphs.preferential(MILLION)
    net = sc.Network.from_edges(*sparse.triu(net.listening, 1).coords, "both", self_loops=False)
    against_pagerank(
        compare, "harmonic influence, preferential, 1M agents", net, partial(textbook_harmonic, net), 3
    )


def scipy_row(solve, net, d, delta, source):
    """Two solves, to a residual of 1e-10. Ours meets that in every entry, which takes more."""
    system = sparse.eye_array(len(net), format="csr") - (1 - delta) * net.listening
    unit = (np.arange(len(net)) == source).astype(float)
    # From a start of 0, the BiCG methods break down on a right side with one entry.
    start = 1e-9 * d
    (y, failed), (reach, also_failed) = solve(system, d, rtol=1e-10), solve(system, unit, start, rtol=1e-10)
    idle, shift = net.listening @ y, -y[source] / (1 - delta) * reach / reach[source]
    return None if failed or also_failed else special.expit(idle) - special.expit(idle + shift)


@cache
def best_krylov(delta):
    """The two quickest solvers that get the row right, on a network a twentieth of the size."""
    net, times = network(MILLION // 20), {}
    d = informativeness(len(net))
    expected = sc.Model(net, d, delta).influence([0], method="iterative").matrix[0]
    for solve in KRYLOV:
        row = partial(scipy_row, partial(solve, maxiter=300), net, d, delta, 0)
        if (found := row()) is not None and np.allclose(found[1:], expected[1:], rtol=0, atol=1e-8):
            times[solve] = min(seconds(row) for _ in range(2))
    return sorted(times, key=times.get)[:2]


@pytest.mark.parametrize(("size", "delta"), [(MILLION, 0.1), (MILLION // 10, 0.02)])
def bench_one_row(compare, size, delta):
    net, d = network(size), informativeness(size)
    baselines = {solve.__name__: partial(scipy_row, solve, net, d, delta, 0) for solve in best_krylov(delta)}
    work = f"one source's row, {size:,} agents, δ = {delta}"
    compare(
        work, lambda: sc.Model(net, d, delta).influence([0]), baselines, target=2 if size == MILLION else None
    )
