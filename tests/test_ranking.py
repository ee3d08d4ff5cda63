import literal
import networkx as nx
import numpy as np
import pytest
from scipy.sparse.linalg import eigs
from scipy.special import logsumexp

import socialcausal as sc
from socialcausal import _ranking
from socialcausal._ranking.exact import passes


def undirected(graph, **options):
    return sc.Network.from_networkx(nx.convert_node_labels_to_integers(graph), **options)


def assert_is_eigenvector(model, ranking):
    logs = model.influence().log_matrix - np.diag(np.full(len(ranking.agents), np.inf))
    ratios = logsumexp(logs + ranking.log_scores, axis=1) - ranking.log_scores
    assert (
        np.max(np.abs(ratios - ratios[ranking.scores.argmax()]) / np.maximum(1, -ranking.log_scores)) < 1e-8
    )


@pytest.mark.parametrize("size", [8, 90, 420])
@pytest.mark.parametrize("kind", literal.KINDS)
def test_scores_match_dense_linear_algebra(kind, size):
    rng = np.random.default_rng(size)
    net = literal.random_network(kind, size, rng)
    model = sc.Model(net, rng.uniform(-0.05, 0.2, (size, 2)), 0.1)
    for belief in (None, [0.05, 0.9, 0.05]):
        effects, ranking = model.influence(belief=belief).matrix, model.rank(belief)
        assert ranking.exact
        assert ranking.damping == (None if net.is_strongly_connected else 0.5)
        expected = (
            literal.eigenvector(effects) if net.is_strongly_connected else literal.damped_score(effects)
        )
        np.testing.assert_allclose(ranking.scores, expected, rtol=1e-8, atol=1e-14)
        np.testing.assert_allclose(
            ranking.air, literal.off_diagonal(effects).sum(axis=1) / (size - 1), rtol=1e-12
        )
    for damping in (0, 0.3, 0.99):
        expected = literal.damped_score(effects, damping)
        np.testing.assert_allclose(model.rank(belief, damping).scores, expected, rtol=1e-8, atol=1e-14)


@pytest.mark.parametrize(("delta", "scale"), [(0, 0.3), (0, 1e-4), (0, 100), (0.01, 30), (1e-9, 0.3)])
def test_ranking_in_logs_survives_underflow(delta, scale):
    net = undirected(nx.barabasi_albert_graph(1000, 3, seed=1))
    model = sc.Model(net, scale * np.random.default_rng(0).random(1000), delta)
    ranking = model.rank()
    assert np.isfinite(ranking.log_scores).all()
    assert ranking.ranks.max() == 1000
    assert_is_eigenvector(model, ranking)


SLOW = {
    "path": lambda: undirected(nx.path_graph(50)),
    "long path": lambda: undirected(nx.path_graph(400)),
    "ring": lambda: sc.Network.ring(300),
    "grid": lambda: undirected(nx.grid_2d_graph(17, 19)),
    "barbell": lambda: undirected(nx.barbell_graph(100, 30)),
    "caves": lambda: undirected(nx.connected_caveman_graph(25, 10)),
}


@pytest.mark.parametrize("delta", [0, 0.1])
@pytest.mark.parametrize("varied", [False, True])
@pytest.mark.parametrize("shape", SLOW)
def test_networks_that_mix_slowly(shape, varied, delta):
    net = SLOW[shape]()
    model = sc.Model(net, np.random.default_rng(0).uniform(0, 0.2, len(net)) if varied else 0.1, delta)
    ranking = model.rank()
    assert_is_eigenvector(model, ranking)
    if varied:
        assert ranking.error < 1e-6
    elif shape == "caves":  # alike, and so weakly joined that only their symmetry settles the scores
        assert np.array_equal(ranking.ranks, np.roll(ranking.ranks, 10))
        assert len(set(ranking.ranks)) == 4
    else:
        assert np.array_equal(ranking.ranks, ranking.ranks[::-1])


@pytest.mark.parametrize("bridge", [1e-3, 1e-7])
def test_weakly_joined_communities_against_sixty_digits(bridge):
    graph = nx.disjoint_union(nx.star_graph(5), nx.star_graph(5))
    graph.add_edge(1, 7, weight=bridge)
    model = sc.Model(undirected(graph), 0.1 + bridge * np.arange(12) / 100, 0.1)
    expected = literal.precise_log_eigenvector(model.influence().log_matrix)
    np.testing.assert_allclose(model.rank().log_scores, expected, atol=1e-6)


@pytest.mark.parametrize("delta", [0, 0.1])
def test_a_directed_ring_ties(delta):
    ranking = sc.Model(sc.Network.ring(2000), 0.1, delta).rank()
    assert (ranking.ranks == 1).all()
    np.testing.assert_allclose(ranking.scores, 1 / 2000)


@pytest.mark.parametrize("edges", [([1, 3], [2, 4]), ([4, 2], [3, 1])])
def test_two_pairs_tie(edges):
    assert sc.Model(sc.Network.from_edges(*edges, "both"), 0.1, 0.1).rank().scores.tolist() == [0.25] * 4


def test_hubs_in_the_smaller_camp_rank_first():
    hubs = nx.complete_bipartite_graph(3, 497)
    net = undirected(nx.disjoint_union(nx.random_regular_graph(4, 501, seed=0), hubs))
    model = sc.Model(net, 0.1, 0.1)
    ranking = model.rank()
    assert set(ranking.top(3).index) == {501, 502, 503}
    np.testing.assert_allclose(ranking.scores, literal.damped_score(model.influence().matrix), rtol=1e-8)


def test_a_cascade_and_a_mutual_pair():
    u, v = [0, 0, 0, 1, 1, 1, 2, 3, 10, 11], [2, 3, 4, 5, 6, 7, 8, 9, 11, 10]
    ranking = sc.Model(sc.Network.from_edges(u, v, "influences"), 0.1, 0.1).rank()
    assert set(ranking.top(2).index) == {0, 1}
    assert set(np.flatnonzero(ranking.scores)) == set(u)


@pytest.mark.parametrize(
    ("net", "reason"),
    [
        (sc.Network.ring(5), "already hold"),
        (sc.Network(np.eye(4)), "nobody listens"),
        (sc.Network([[1]]), "nobody"),
    ],
)
def test_without_effects_all_tie_and_the_result_says_why(net, reason):
    ranking = sc.Model(net, 0, 0.1).rank()
    assert (ranking.ranks == 1).all()
    np.testing.assert_allclose(ranking.scores, 1 / len(net))
    assert reason in ranking.summary()


@pytest.mark.parametrize(("kind", "delta"), [("hubs", 0), ("hubs", 0.1), ("disconnected", 0.1)])
def test_streamed_passes_and_threads_change_nothing(monkeypatch, kind, delta):
    model = sc.Model(literal.random_network(kind, 1200, np.random.default_rng(0)), 0.1, delta)
    kept = model.rank(threads=3)
    np.testing.assert_allclose(model.rank(threads=1).log_scores, kept.log_scores, rtol=1e-12)
    for room in (0, 6 << 20):
        monkeypatch.setattr(passes, "KEPT_ROW_BYTES", room)
        np.testing.assert_allclose(model.rank(threads=1).log_scores, kept.log_scores, rtol=1e-9)


def test_the_table_sets_centralities_beside_the_scores():
    graph = nx.gnp_random_graph(60, 0.04, seed=1, directed=True)
    table = sc.Model(sc.Network.from_networkx(graph, "follows"), 0.1, 0.1).rank().to_frame()
    assert table.score.is_monotonic_decreasing
    assert table.in_degree.to_dict() == dict(graph.in_degree)
    assert table.pagerank.to_dict() == pytest.approx(nx.pagerank(graph, tol=1e-13, max_iter=1000))
    assert "perron" not in table
    assert sc.Model(sc.examples.network(), 0.1, 0).rank().to_frame().perron.sum() == pytest.approx(1)


def test_perron_vectors():
    np.testing.assert_allclose(undirected(nx.path_graph(3), self_loops=False).perron(), [0.25, 0.5, 0.25])
    for kind in ("weighted", "periodic", "hubs"):
        net = literal.random_network(kind, 300, np.random.default_rng(0))
        np.testing.assert_allclose(net.matrix @ net.perron(), net.perron(), rtol=1e-12)
    assert sc.Network.from_edges([1, 2], [0, 1], "follows").perron().tolist() == [1, 0, 0]
    with pytest.raises(sc.InputError, match="not unique, since 2 groups"):
        sc.Network(np.eye(2)).perron()


def test_wiki_vote(data):
    model = sc.Model(sc.read_network(data / "wiki-Vote.txt", edges="follows"), 0.1, 0.1)
    ranking = model.rank()
    heard = np.flatnonzero(ranking.scores)
    sizes = np.abs(model.influence(model.network.agents[heard]).matrix)
    sizes[np.arange(len(heard)), heard] = 0
    among_heard = np.ascontiguousarray(sizes[:, heard])
    alpha = 0.5 / max(abs(eigs(among_heard, 1, which="LR")[0][0]), 1)
    expected = np.linalg.solve(np.eye(len(heard)) - alpha * among_heard, sizes.sum(axis=1))
    np.testing.assert_allclose(ranking.scores[heard], expected / expected.sum(), rtol=1e-8)


def test_components_that_rival_the_largest_set_the_damping():
    """The spectral radius comes from a small clique, not from the large ring."""
    net = undirected(nx.disjoint_union_all([nx.cycle_graph(200), nx.complete_graph(91), nx.star_graph(3)]))
    model = sc.Model(net, np.r_[np.full(200, 2.0), np.full(95, 0.1)], 0.1)
    effects = model.influence().matrix
    assert np.abs(np.linalg.eigvals(literal.off_diagonal(effects[200:, 200:]))).max() > 1
    np.testing.assert_allclose(model.rank().scores, literal.damped_score(effects), rtol=1e-8)


def test_the_most_heard_agent_may_be_far_from_central():
    """Along this chain the Perron vector grows ninefold a step, and agent 0 has a crowd of its own."""
    size = 500
    u, v = np.r_[0 : size - 1, 1:size], np.r_[1:size, 0 : size - 1]
    weights = np.repeat([9.0, 1.0], size - 1)
    crowd = np.arange(size, size + 50)
    u, v = np.r_[u, crowd, 0 * crowd], np.r_[v, 0 * crowd, crowd]
    net = sc.Network.from_edges(u, v, "follows", np.r_[weights, np.ones(100)])
    perron = net.perron()
    assert perron.argmax() == size - 1
    np.testing.assert_allclose(perron[400:498] / perron[399:497], 9, rtol=1e-10)


def test_the_summary_says_when_the_leaders_depend_on_the_score(data):
    net = sc.read_network(data / "CollegeMsg.txt.gz", "influences").largest_component()
    links = net.listening.tocoo()
    grown = sc.Network.from_edges(np.r_[links.row, len(net)], np.r_[links.col, 0], "follows")
    for network, score in ((net, "causalrank"), (grown, "damped")):
        ranking = sc.Model(network, 1, 0.1).rank()
        assert (ranking.score, ranking.fell_back) == (score, score == "damped")
        assert "The leaders depend on the score" in ranking.summary()
    assert "depend" not in sc.Model(net, 0.1, 0.1).rank().summary()
    assert "depend" not in sc.Model(grown, 1, 0.1).rank(score="damped").summary()


def test_a_narrow_network_needs_few_passes(monkeypatch):
    net, runs, run = undirected(nx.circular_ladder_graph(300)), [], passes.Passes.run
    monkeypatch.setattr(passes.Passes, "run", lambda *given: runs.append(1) or run(*given))
    model = sc.Model(net, np.random.default_rng(1).uniform(0, 0.2, 600), 0.1)
    assert_is_eigenvector(model, model.rank())
    assert len(runs) < 80


@pytest.mark.parametrize("kind", literal.KINDS)
def test_a_head_start_changes_no_score(monkeypatch, kind):
    monkeypatch.setattr(_ranking, "HEAD_START_PAIRS", 0)
    monkeypatch.setattr(passes, "KEPT_ROW_BYTES", 0)
    rng = np.random.default_rng(1)
    net = literal.random_network(kind, 300, rng)
    model = sc.Model(net, rng.uniform(-0.05, 0.2, (300, 2)), 0.1)
    effects, ranking = model.influence().matrix, model.rank()
    expected = literal.eigenvector(effects) if net.is_strongly_connected else literal.damped_score(effects)
    np.testing.assert_allclose(ranking.scores, expected, rtol=1e-8, atol=1e-14)
    np.testing.assert_allclose(ranking.air, literal.off_diagonal(effects).sum(axis=1) / 299, rtol=1e-12)
    expected = literal.damped_score(effects, 0.9)
    np.testing.assert_allclose(model.rank(damping=0.9).scores, expected, rtol=1e-8, atol=1e-14)


@pytest.mark.parametrize("shape", ["ring", "grid", "caves"])
def test_no_head_start_parts_agents_who_tie(monkeypatch, shape):
    model = sc.Model(SLOW[shape](), 0.1, 0.1)
    expected = model.rank().ranks
    monkeypatch.setattr(_ranking, "HEAD_START_PAIRS", 0)
    assert np.array_equal(sc.Model(model.network, 0.1, 0.1).rank().ranks, expected)
