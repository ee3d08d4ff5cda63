"""All pairs and the ranking, each from a built network with its factorization included."""

import copy
from functools import cache, partial

import graphs
import networkx as nx
import numpy as np
import pytest
import scipy.linalg
from conftest import DATA, best_seconds
from scipy import sparse
from scipy.sparse.linalg import eigs, splu
from scipy.special import expit

import socialcausal as sc

D = 0.1
REAL = {
    "wiki-Vote": ("wiki-Vote.txt", "follows"),
    "bitcoin-otc": ("soc-sign-bitcoinotc.csv.gz", "follows"),
    "email-Eu-core": ("email-Eu-core.txt", "influences"),
    "Slashdot": ("soc-Slashdot0902.txt.gz", "follows"),
}
UNTUNED = {
    "a grid of 2,500": lambda: graphs.grid(50),
    "a ring of 3,000": lambda: graphs.ring(3000),
    "a star of 3,000": lambda: graphs.star(3000),
    "a random regular graph of 3,000": lambda: graphs.random_regular(3000, 6),
    "communities of 3,000": lambda: graphs.communities(3000, 10, 8, 0.02),
}


@cache
def network(name):
    if name in UNTUNED:
        return UNTUNED[name]()
    if not DATA.is_dir():
        pytest.skip("set SOCIALCAUSAL_DATA to the folder of real data sets")
    if name.endswith("'s component"):
        return network(name.removesuffix("'s component")).largest_component()
    if name == "mention":
        return sc.Network.from_networkx(
            nx.read_graphml(DATA / "mention.graphml.gz"), "influences", weight=None
        )
    return sc.read_network(DATA / REAL[name][0], edges=REAL[name][1])


def model(net, delta, hypotheses=2):
    """A model on a copy of the network that has cached nothing."""
    fresh = copy.copy(net)
    vars(fresh).pop("components", None)
    return sc.Model(fresh, informativeness(len(net), hypotheses), delta)


@cache
def informativeness(size, hypotheses):
    return np.outer(np.ones(size), D * np.linspace(1, 2, hypotheses - 1))


def rule(delta):
    return "ASL" if delta else "NBSL"


def dense_inverse(system):
    return scipy.linalg.inv(system.toarray().T, overwrite_a=True, check_finite=False)


def sparse_inverse(system):
    factors = splu(system.T.tocsc(), "MMD_AT_PLUS_A", diag_pivot_thresh=0, options={"SymmetricMode": True})
    inverse = np.eye(system.shape[0], order="F")
    for start in range(0, len(inverse), 32):  # twice as fast as one call
        inverse[:, start : start + 32] = factors.solve(inverse[:, start : start + 32])
    return inverse


def by_rank_one_updates(invert, net, delta, hypotheses=2):
    """All pairs from one inverse, in blocks that stay in cache. `invert` gives the inverse's transpose."""
    links, d, size = net.listening, informativeness(len(net), hypotheses).T, len(net)
    system = sparse.eye_array(size) - (1 - delta) * links
    hub = links.sum(axis=0).argmax()
    inverse = invert(system if delta else system + sparse.coo_array(([1.0], ([hub], [hub])), system.shape))
    diagonal, y = inverse.diagonal().copy(), d @ inverse
    perron = inverse[:, hub].copy()
    idle = (y - d) / (1 - delta)
    idle_belief = 1 / (1 + np.exp(-idle).sum(axis=0)) if delta else 1
    # Blocks follow the inverse's layout in memory.
    by_rows, everyone = inverse.flags.c_contiguous, slice(None)
    for start in range(0, size, 16):
        m, k = (slice(start, start + 16), everyone) if by_rows else (everyone, slice(start, start + 16))
        if delta:
            ratios = idle[:, None, k] - inverse[m, k] * (y[:, m] / diagonal[m] / (1 - delta))[..., None]
        else:
            hitting = (diagonal[m, None] - inverse[m, k]) * (y[:, hub, None] / perron[m])[..., None]
            ratios = hitting + idle[:, None, k] - y[:, m, None]
        belief = expit(ratios[0]) if hypotheses == 2 else 1 / (1 + np.exp(-ratios).sum(axis=0))
        np.subtract(idle_belief[k] if delta else 1, belief, out=inverse[m, k])
    return inverse


def papers_loop(matrix, d, delta, sources=None):
    """(105) for one agent after another."""
    size = len(matrix)
    system = np.eye(size) - (1 - delta) * matrix.T
    idle = expit((np.linalg.solve(system, d) - d) / (1 - delta)) if delta else np.ones(size)
    effects = np.zeros((size, size))
    for m in sources or range(size):
        rest = np.arange(size) != m
        ratios = (np.linalg.solve(system[np.ix_(rest, rest)], d[rest]) - d[rest]) / (1 - delta)
        effects[m, rest] = idle[rest] - expit(ratios)
    return effects


def papers_ranking(matrix, d, delta):
    values, vectors = np.linalg.eig(papers_loop(matrix, d, delta))
    vector = vectors[:, values.real.argmax()].real
    return vector / vector.sum()


def ranking_in_scipy(invert, net, delta, hypotheses):
    effects = np.abs(by_rank_one_updates(invert, net, delta, hypotheses))
    np.fill_diagonal(effects, 0)
    return eigs(effects, 1, which="LR", tol=1e-10)


def with_each_inverse(work, *arguments):
    return {
        "dense inv": partial(work, dense_inverse, *arguments),
        "splu": partial(work, sparse_inverse, *arguments),
    }


@cache
def product_seconds(size=4000):
    matrix = np.random.default_rng(0).random((size, size))
    return best_seconds(lambda: matrix @ matrix)


@pytest.mark.parametrize("invert", [dense_inverse, sparse_inverse])
@pytest.mark.parametrize(("delta", "hypotheses"), [(0, 2), (0.1, 2), (0.1, 8)])
def bench_baselines_agree_with_us(invert, delta, hypotheses):
    net = sc.examples.network()
    ours = model(net, delta, hypotheses).influence().matrix * (1 - np.eye(11))
    np.testing.assert_allclose(
        by_rank_one_updates(invert, net, delta, hypotheses) * (1 - np.eye(11)), ours, atol=1e-12
    )
    if hypotheses == 2:
        np.testing.assert_allclose(papers_loop(net.matrix.toarray(), np.full(11, D), delta), ours, atol=1e-12)


REAL_CASES = [
    ("wiki-Vote", 0.1),
    ("bitcoin-otc", 0.1),
    ("bitcoin-otc's component", 0.1),
    ("bitcoin-otc's component", 0),
    ("mention", 0.1),
]


@pytest.mark.parametrize(
    ("name", "delta", "hypotheses", "target"),
    [(name, delta, 2, 20 if name == "wiki-Vote" else 10) for name, delta in REAL_CASES]
    + [(name, 0.1, 2, 2) for name in UNTUNED]
    + [("bitcoin-otc's component", 0.1, 8, 2)],
)
def bench_all_pairs(compare, name, delta, hypotheses, target):
    net = network(name)
    baselines = with_each_inverse(by_rank_one_updates, net, delta, hypotheses)
    work = f"all pairs, {name}, {rule(delta)}, H = {hypotheses}"
    compare(work, lambda: model(net, delta, hypotheses).influence(), baselines, target)


@pytest.mark.parametrize("delta", [0.1, 0])
def bench_all_pairs_dense(compare, delta):
    weights = np.random.default_rng(0).random((4000, 4000))
    net = sc.Network(weights / weights.sum(axis=0))
    baselines = {"one matrix product": product_seconds()}
    compare(
        f"all pairs, dense 4,000, {rule(delta)}", lambda: model(net, delta).influence(), baselines, 1 / 1.5
    )


def bench_all_pairs_against_the_paper(compare):
    net = network("email-Eu-core")
    loop = partial(papers_loop, net.matrix.toarray(), np.full(len(net), D), 0.1)
    compare(
        "all pairs, email-Eu-core, ASL", lambda: model(net, 0.1).influence(), {"the paper's loop": loop}, 500
    )


@pytest.mark.parametrize(("name", "delta"), [*REAL_CASES, ("email-Eu-core", 0.1)])
def bench_rank(compare, name, delta):
    net = network(name)
    baselines = {"our influence()": lambda: model(net, delta).influence()}
    compare(f"rank, {name}, {rule(delta)}", lambda: model(net, delta).rank(), baselines, 1 / 3)


@pytest.mark.parametrize(
    ("name", "hypotheses"), [*((name, 2) for name in UNTUNED), ("bitcoin-otc's component", 8)]
)
def bench_rank_against_scipy(compare, name, hypotheses):
    net = network(name)
    baselines = {
        f"{key}, eigs": x for key, x in with_each_inverse(ranking_in_scipy, net, 0.1, hypotheses).items()
    }
    compare(f"rank, {name}, ASL, H = {hypotheses}", lambda: model(net, 0.1, hypotheses).rank(), baselines, 2)


@pytest.mark.parametrize("delta", [0.1, 0])
def bench_rank_small(compare, delta):
    net, d = sc.examples.network(), sc.examples.informativeness()
    fresh = [model(net, delta).network for _ in range(300)]
    baselines = {"the paper's loop": partial(papers_ranking, net.matrix.toarray(), d, delta)}
    compare(f"rank, 11 agents, {rule(delta)}", lambda: sc.Model(fresh.pop(), d, delta).rank(), baselines, 1)


@pytest.mark.parametrize(("name", "delta"), [("Slashdot", 0.1), ("Slashdot's component", 0)])
def bench_exact_ranking_without_the_matrix(compare, name, delta):
    net = network(name)
    baselines = {"2K³ at the matrix-product rate": product_seconds() * (len(net) / 4000) ** 3}
    work = f"exact ranking, {name}, {rule(delta)}"
    compare(work, lambda: model(net, delta).rank(method="exact"), baselines, 250 if delta else 100, memory=4)


@pytest.mark.parametrize("name", ["a grid of 2,500", "a ring of 3,000", "communities of 3,000"])
def bench_rank_where_mixing_is_slow(compare, name):
    net = network(name)
    d = np.random.default_rng(0).uniform(0, 2 * D, len(net))
    baselines = {"our influence()": lambda: sc.Model(net, d, 0.1).influence()}
    work = f"rank, {name}, ASL, unequal informativeness"
    compare(work, lambda: sc.Model(net, d, 0.1).rank(), baselines, 1 / 20 if "ring" in name else 1 / 3)


@pytest.mark.parametrize("work", ["effects on one agent", "10 strongest of each", "all pairs to a file"])
def bench_other_queries(compare, tmp_path, work):
    net, path = network("bitcoin-otc"), tmp_path / "pairs.npy"
    ours, theirs = {
        "effects on one agent": (lambda x: x.influence(targets="35"), lambda x: x[:, 35]),
        "10 strongest of each": (lambda x: x.strongest_effects(), lambda x: np.argpartition(x, -10, axis=1)),
        "all pairs to a file": (lambda x: x.save_influence(path), lambda x: np.save(path, x)),
    }[work]
    baselines = {"splu, all pairs": lambda: theirs(by_rank_one_updates(sparse_inverse, net, 0.1))}
    compare(f"{work}, bitcoin-otc", lambda: ours(model(net, 0.1)), baselines, 2)
