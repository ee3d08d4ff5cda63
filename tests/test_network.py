import pickle

import networkx as nx
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

import socialcausal as sc
from socialcausal import InputError, Network

A = np.array([[0.5, 0.25], [0.5, 0.75]])


def by_label(net):
    entries = net.matrix.tocoo()
    return {
        (net.agents[m], net.agents[k]): x
        for m, k, x in zip(entries.row, entries.col, entries.data, strict=True)
    }


def averaging(size, u, v, edges, weights, self_loops):
    """The rule, entry by entry."""
    heard = np.zeros((size, size))
    for a, b, weight in zip(u, v, np.ones(len(u)) if weights is None else weights, strict=True):
        for place in {"follows": {(b, a)}, "influences": {(a, b)}, "both": {(a, b), (b, a)}}[edges]:
            heard[place] = 1 if weights is None else heard[place] + weight
    for k, column in enumerate(heard.T):
        if not column.any():
            column[k] = 1
        elif self_loops and not column[k]:
            column[k] = column[column > 0].mean()
    return heard / heard.sum(axis=0)


@pytest.mark.parametrize("edges", ["follows", "influences", "both"])
@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("self_loops", [False, True])
def test_averaging_rule_on_random_edges(edges, weighted, self_loops):
    rng = np.random.default_rng(0)
    for count in (0, 1, 5, 20, 200):
        u, v = rng.integers(9, size=(2, count))
        weights = rng.integers(4, size=count) / 2 if weighted else None
        net = Network.from_edges(u, v, edges, weights, self_loops=self_loops, agents=range(9))
        assert_allclose(net.matrix.toarray(), averaging(9, u, v, edges, weights, self_loops))
        rows = net.listening
        assert rows.indices.dtype == rows.indptr.dtype == np.int32
        assert rows.data.all()
        assert all((np.diff(row) > 0).all() for row in np.split(rows.indices, rows.indptr))


@pytest.mark.parametrize("self_loops", [False, True])
def test_metropolis_rule(self_loops):
    graph = nx.gnm_random_graph(12, 20, seed=1)
    expected = np.zeros((12, 12))
    for a, b in graph.edges:
        expected[a, b] = expected[b, a] = 1 / (max(graph.degree[a], graph.degree[b]) + self_loops)
    expected += np.diag(1 - expected.sum(axis=0))
    net = Network.from_networkx(graph, rule="metropolis", self_loops=self_loops)
    assert_allclose(net.matrix.toarray(), expected, atol=1e-15)


def test_a_combination_matrix_is_copied_and_frozen():
    given = A.copy()
    net = Network(given, agents=["ann", "bo"])
    given[:] = 0
    assert_array_equal(net.matrix.toarray(), A)
    assert repr(net) == "Network(2 agents, 2 links, strongly connected)"
    assert net.origin is None
    with pytest.raises(AttributeError, match="never changes"):
        net.agents = ["x", "y"]
    for array in (net.agents, net.listening.data, net.components):
        with pytest.raises(ValueError, match="read-only"):
            array[0] = 0


@pytest.mark.parametrize("build", [Network, lambda matrix: Network.from_adjacency(matrix, "influences")])
def test_a_stored_zero_is_no_edge(build):
    matrix = sparse.csr_array(([1.0, 0.0, 1.0], [0, 1, 1], [0, 2, 3]))
    assert build(matrix).link_count == 0
    assert matrix.nnz == 3
    assert matrix.data.flags.writeable


def test_the_order_of_edges_changes_nothing_by_label():
    u, v = np.array([list("abcadd"), list("bcadef")])
    first = Network.from_edges(u, v, "influences")
    second = Network.from_edges(u[::-1], v[::-1], "influences")
    assert list(first.agents) == list("abcdef") != list(second.agents)
    assert by_label(first) == by_label(second)
    values = dict(zip("abcdef", range(6), strict=True))
    assert second.per_agent(values, "d").tolist() == [values[label] for label in second.agents]


def test_labels_keep_their_types():
    assert Network.from_edges([10**18 + 1], [10**18], "both").agents.tolist() == [10**18, 10**18 + 1]
    assert Network.from_edges([7, "7"], [(1, 2), 2**70], "both").agents.tolist() == [7, (1, 2), "7", 2**70]
    assert Network.from_edges(["a"], ["b"], "both", agents=["c", "b", "a"]).positions("a") == [2]


def test_from_adjacency():
    path = np.array([[0, 1, 0], [1, 0, 1], [0, 1, 0]])
    net = Network.from_adjacency(path, self_loops=False)
    assert_allclose(net.matrix.toarray(), path / [1, 2, 1])
    assert_allclose(net.perron(), [0.25, 0.5, 0.25])
    arrow = Network.from_adjacency([[0, 3], [0, 0]], "follows", agents="ab")
    assert by_label(arrow) == {("a", "a"): 0.5, ("b", "a"): 0.5, ("b", "b"): 1}


def test_from_networkx_keeps_nodes_and_adds_parallel_weights():
    graph = nx.MultiDiGraph([("a", "b", {"weight": 2}), ("a", "b"), ("a", "c")])
    graph.add_node("alone")
    net = Network.from_networkx(graph, "follows", self_loops=False)
    assert list(net.agents) == list(graph)
    assert_allclose(net.matrix.toarray()[:, 0], [0, 0.75, 0.25, 0])
    unweighted = Network.from_networkx(graph, "follows", weight=None, self_loops=False)
    assert_allclose(unweighted.matrix.toarray()[:, 0], [0, 0.5, 0.5, 0])


def test_the_papers_networks():
    assert_allclose(
        Network.ring(4, 0.25).matrix.toarray(), 0.25 * np.eye(4) + 0.75 * np.roll(np.eye(4), 1, 1)
    )
    assert_allclose(Network.ring(1).matrix.toarray(), [[1]])
    assert_allclose(Network.fully_connected([0.2, 0.8]).matrix.toarray(), [[0.2, 0.2], [0.8, 0.8]])
    assert_allclose(Network.fully_connected(4).matrix.toarray(), 0.25)


def test_largest_component_is_strong_and_renormalized():
    net = sc.read_network([(0, 1), (1, 2), (2, 0), (2, 3), (4, 0)], "influences")
    assert (net.component_count, net.is_strongly_connected) == (3, False)
    core = net.largest_component()
    assert core.agents.tolist() == [0, 1, 2]
    assert_allclose(core.matrix.toarray(), Network.ring(3).matrix.toarray())
    assert core.largest_component() is core
    assert "3 of 5 agents" in core.origin.summary()
    assert "3 of 5 agents" not in net.origin.summary()
    again = pickle.loads(pickle.dumps(core))
    assert (by_label(again), again.origin) == (by_label(core), core.origin)


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: Network(A.T), "transpose"),
        (lambda: Network(2 * A), "agent 0 sums to 2"),
        (lambda: Network(np.ones((2, 3))), "square"),
        (lambda: Network([[1.5, 0], [-0.5, 1]]), r"-0.5 at \[1, 0\]"),
        (lambda: Network([[np.nan, 0], [0, 1]]), "finite"),
        (lambda: Network(A * 1j), "real"),
        (lambda: Network(A, agents="abc"), "2 rows, not 3"),
        (lambda: Network(A, agents="aa"), "distinct"),
        (lambda: Network.from_edges([1], [2, 3], "both"), "1 and 2"),
        (lambda: Network.from_edges([], [], "both"), "no agents"),
        (lambda: Network.from_edges([1], [2], "likes"), "edges must be one of"),
        (lambda: Network.from_edges([1], [2], "both", rule="max"), "rule must be one of"),
        (lambda: Network.from_edges(["a", None], ["b", "c"], "both"), "edge 1 has a missing label"),
        (lambda: Network.from_edges([1], [2], "both", [1, 2]), "one number for each"),
        (lambda: Network.from_edges([1], [2], "influences", [-1]), r"\(1, 2\) has weight -1"),
        (lambda: Network.from_edges([1, 1], [2, 3], "follows", [1e308, 1e308]), "overflows"),
        (lambda: Network.from_edges([1], [2], "both", agents=[1]), "no agent is labelled 2"),
        (lambda: Network.from_edges([1], [2], "follows", rule="metropolis"), "1 hears 2"),
        (lambda: Network.from_edges([1], [2], "both", [2], rule="metropolis"), "sets the weights"),
        (lambda: Network.from_adjacency([[0, 1], [0, 0]]), "not symmetric"),
        (lambda: Network.from_networkx(nx.DiGraph([(1, 2)])), "directed"),
        (lambda: Network.ring(0), "size"),
        (lambda: Network.ring(3, 1), "self_weight"),
        (lambda: Network.fully_connected([0.5, 0.6]), "sum to 1"),
    ],
)
def test_errors_name_the_cause(build, message):
    with pytest.raises(InputError, match=message):
        build()


@pytest.mark.parametrize("agents", [[5, 1, 0], ["b", "1", "a"], [True, "a", 2], [1.0, 0, (1, 2)]])
@pytest.mark.parametrize("wanted", [1, 0, True, 1.0, "1", "a", [0, "a"], [2, 2], [], (1, 2), np.uint8(1)])
def test_labels_are_found_alike_among_few_agents_and_many(agents, wanted, monkeypatch):
    def found():
        try:
            return sc.Network(np.eye(3), agents).positions(wanted).tolist()
        except sc.InputError as error:
            return str(error)

    among_few = found()
    monkeypatch.setattr("socialcausal._base.labels.FEW_AGENTS", 0)
    assert found() == among_few
