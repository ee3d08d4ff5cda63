"""Questions that try every agent, by iteration, against the factorization."""

import pickle
import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from functools import cache, partial

import networkx as nx
import numpy as np
import opinion_reference
import pytest

import socialcausal as sc
from socialcausal._effects import solver
from socialcausal._linalg import bicgstab

SIZE = 400
GRAPHS = {
    "hubs": lambda: nx.barabasi_albert_graph(SIZE, 3, seed=0),
    "clustered": lambda: nx.connected_watts_strogatz_graph(SIZE, 6, 0.1, seed=0),
    "directed": lambda: nx.gnm_random_graph(SIZE, 3 * SIZE, seed=0, directed=True),
}
APPROXIMATE = {"method": "approximate"}


@cache
def build(kind, graph):
    """A model, and something false to pin."""
    net, rng = sc.Network.from_networkx(GRAPHS[graph](), "follows"), np.random.default_rng(0)
    if kind == "opinions":
        return sc.FriedkinJohnsen(
            net, rng.normal(50, 10, SIZE), rng.choice([0, 0.1, 0.3, 0.3, 1], SIZE)
        ), 90.0
    if kind == "nbsl":
        return sc.Model(net.largest_component(), 1e-3, 0), [0.01, 0.99]
    if kind == "strong":
        return sc.Model(net, rng.uniform(0, 2, SIZE), 0.1), [0.01, 0.99]
    return sc.Model(net, rng.uniform(0, 0.2, (SIZE, 2)), 0.1), [0.02, 0.49, 0.49]


CASES = [(kind, graph) for kind in ("beliefs", "strong", "opinions", "nbsl") for graph in GRAPHS]


def assert_error_is_honest(found, logs, true_logs, most):
    np.testing.assert_array_equal(logs == -np.inf, true_logs == -np.inf)
    error = np.abs(logs[logs > -np.inf] - true_logs[logs > -np.inf]).mean()
    assert not found.exact
    assert "approximate" in found.summary()
    assert error < min(most, 3 * found.error + 0.005)


@pytest.mark.parametrize(("kind", "graph"), CASES)
def test_sets_are_nearly_the_greedy_ones_and_their_totals_are_true(kind, graph):
    model, false = build(kind, graph)
    agents, n = model.network.agents, 3 if kind == "nbsl" else 6
    against, share = dict.fromkeys(agents[[1, 30, 200]], false), 0.9 if kind == "nbsl" else 0.99
    choice, defence = model.choose(n, **APPROXIMATE), model.defend(against, n, **APPROXIMATE)
    assert choice.totals[-1] >= share * model.choose(n).totals[-1]
    assert defence.undone[-1] >= share * model.defend(against, n).undone[-1]
    assert not (choice.exact or defence.exact)
    for picks in (2, n):
        assert choice.totals[picks] == pytest.approx(model.intervene(choice.chosen[:picks]).total, rel=1e-8)
    true = model.intervene(against | dict.fromkeys(defence.chosen, defence.belief))
    np.testing.assert_allclose(defence.intervention.effect, true.effect, atol=1e-9)
    harm = np.maximum((-1 if defence.upward else 1) * true.effect[~true.pinned], 0).sum()
    assert defence.totals[-1] == pytest.approx(harm, rel=1e-8)


@pytest.mark.parametrize("kind", ["beliefs", "opinions", "nbsl"])
def test_a_few_candidates_are_all_tried(kind):
    model, false = build(kind, "hubs")
    few = {"candidates": [399, 7, 250, 31]}
    for ask in (lambda **x: model.choose(4, false, **x), lambda **x: model.defend({3: false}, 2, **x)):
        assert ask(**few, **APPROXIMATE).chosen.tolist() == ask(**few).chosen.tolist()


@pytest.mark.parametrize("seed", range(15))
def test_small_networks_with_closed_groups_give_the_exact_totals(seed):
    model = opinion_reference.random_model(seed if seed % 5 < 4 else seed + 16)
    far = model.innate.min() - np.ptp(model.innate)
    for ask in (lambda **x: model.choose(2, far, **x), lambda **x: model.defend({3: far}, 1, **x)):
        np.testing.assert_allclose(ask(**APPROXIMATE).totals, ask().totals, atol=1e-3 * np.ptp(model.innate))


@pytest.mark.parametrize(("kind", "graph"), CASES)
def test_exposure_and_susceptibility(kind, graph):
    model, false = build(kind, graph)
    agent, most = model.network.agents[6], 0.1 if kind in ("strong", "nbsl") else 0.02
    found, true = model.exposure(agent, false, **APPROXIMATE), model.exposure(agent, false)
    assert_error_is_honest(found, found.log_effect, true.log_effect, most)
    np.testing.assert_allclose(found.top(5)["effect"], true.top(5)["effect"], rtol=1e-3)
    np.testing.assert_array_equal(np.sign(found.effect), np.sign(true.effect))
    found, true = model.susceptibility(**APPROXIMATE), model.susceptibility()
    assert_error_is_honest(found, found.log_exposure, true.log_exposure, most)


@pytest.mark.parametrize(("kind", "graph"), CASES[::2])
@pytest.mark.parametrize("per", ["source", "target"])
def test_strongest_effects(kind, graph, per):
    model, false = build(kind, graph)
    found, true = (model.strongest_effects(3, per, false, **how) for how in (APPROXIMATE, {}))
    with np.errstate(divide="ignore"):
        sums = [np.log(abs(x.matrix).sum(axis=int(per == "source"))) for x in (found, true)]
    assert_error_is_honest(found, *sums, 0.1 if kind in ("strong", "nbsl") else 0.02)
    listed = model.influence(None, None, false).matrix[found.matrix.nonzero()]
    assert np.median(np.abs(found.matrix.data / listed - 1)) < 0.03


@pytest.mark.parametrize("seed", [2, 3, 7, 8, 13, 17])
def test_exposure_and_susceptibility_with_closed_groups(seed):
    model = opinion_reference.random_model(seed)
    close = partial(np.testing.assert_allclose, rtol=0.01, atol=1e-4 * np.ptp(model.innate))
    close(model.susceptibility(**APPROXIMATE).exposure, model.susceptibility().exposure)
    for agent in (0, 1, 5):
        close(model.exposure(agent, **APPROXIMATE).effect, model.exposure(agent).effect)


def test_on_a_map_solves_stay_near_their_agents(monkeypatch):
    model = sc.Model(sc.Network.from_networkx(nx.grid_2d_graph(4, 400)), np.linspace(0.05, 0.2, 1600), 0.3)
    true, choice = model.susceptibility(), model.choose(3)
    monkeypatch.setattr(bicgstab, "NEARBY_FROM", 0)
    monkeypatch.setattr(bicgstab, "NEARBY_SHARE", 10)
    found, screened = model.susceptibility(**APPROXIMATE), model.choose(3, **APPROXIMATE)
    assert_error_is_honest(found, found.log_exposure, true.log_exposure, 0.02)
    np.testing.assert_allclose(found.top(1)["exposure"], true.top(1)["exposure"], rtol=0.01)
    assert screened.totals[-1] > 0.99 * choice.totals[-1]
    same = model.intervene(list(screened.chosen))
    np.testing.assert_allclose(screened.intervention.after, same.after, atol=1e-11)
    np.testing.assert_allclose(screened.intervention.effect, same.effect, atol=1e-11)


def test_what_cannot_be_approximated_says_so():
    model, _ = build("beliefs", "hubs")
    with pytest.raises(sc.ConvergenceError, match="probability of 0"):
        model.susceptibility([0, 0.5, 0.5], **APPROXIMATE)
    with pytest.raises(sc.InputError, match="method must be one of"):
        model.choose(1, method="iterative")


def test_past_the_factorization_s_reach_nothing_is_refused(monkeypatch):
    model, _ = build("beliefs", "directed")
    true = model.influence(None, [9, 4]).matrix
    for name, value in [("QUICK_CORE", 10), ("LARGE_CORE", 10), ("SOLVE_OPERATIONS", 0)]:
        monkeypatch.setattr(solver, name, value)
    model = sc.Model(model.network, model.informativeness, model.delta)
    found = pickle.loads(pickle.dumps(model.influence(None, [9, 4])))
    assert found.error < 0.02
    np.testing.assert_allclose(found.matrix, true, rtol=0.05)
    np.testing.assert_allclose(np.exp(found.log_matrix), np.abs(found.matrix), rtol=1e-12)
    both = model.strongest_effects(2, "both")
    assert not any(x.exact for x in (both, model.exposure(3), model.susceptibility(), model.defend(0, 1)))
    sides = sum(abs(model.strongest_effects(2, per).matrix) for per in ("source", "target"))
    np.testing.assert_array_equal(both.matrix.nonzero(), sides.nonzero())


def test_threads_and_executors_change_nothing():
    model, _ = build("beliefs", "clustered")
    one, many = (model.choose(4, threads=threads, **APPROXIMATE) for threads in (1, 3))
    np.testing.assert_array_equal(one.totals, many.totals)
    with ThreadPoolExecutor(2) as pool:
        spread = model.susceptibility(executor=pool, **APPROXIMATE)
    np.testing.assert_array_equal(spread.exposure, model.susceptibility(threads=1, **APPROXIMATE).exposure)


@pytest.mark.parametrize("edges", [([0], [0]), ([0, 1], [0, 1]), ([0, 2], [1, 2])])
def test_networks_in_which_hardly_anyone_is_heard(edges):
    model = sc.Model(sc.Network.from_edges(*edges, "follows"), 0.1, 0.1)
    for ask in (model.susceptibility, lambda **x: model.exposure(0, **x), model.strongest_effects):
        np.testing.assert_allclose(ask(**APPROXIMATE).to_frame(), ask().to_frame(), rtol=1e-4)
    np.testing.assert_allclose(model.choose(1, **APPROXIMATE).totals, model.choose(1).totals)


def test_a_hub_does_not_make_room_for_its_audience_in_every_push():
    size = 30_000
    net = sc.Network.from_edges(np.arange(1, size), np.zeros(size - 1, int), "follows")
    tracemalloc.start()
    try:
        assert sc.Model(net, 0.1, 0.1).choose(1, **APPROXIMATE).chosen.tolist() == [0]
        assert tracemalloc.get_traced_memory()[1] < 200 << 20
    finally:
        tracemalloc.stop()
