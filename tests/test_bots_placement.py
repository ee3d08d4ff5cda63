import heapq
from itertools import combinations_with_replacement

import bots_reference as reference
import networkx as nx
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import optimize

import socialcausal as sc
from socialcausal._base.compute import SERIAL
from socialcausal.bots._adjoint import AdjointSensitivity
from socialcausal.bots._allocation import allocate, relax
from socialcausal.bots._dynamics import BotParameters
from socialcausal.bots._graph import Attack


def all_placements(agents, budget, size):
    return [np.bincount(picks, minlength=size) for picks in combinations_with_replacement(agents, budget)]


@pytest.mark.parametrize("seed", range(20))
def test_exact_equals_brute_force(seed):
    net, budget, accounts = reference.random_network(7, seed), 1 + seed % 5, [0] * (seed % 3 == 0)
    links, options = reference.hears(net), all_placements(range(len(accounts), 7), budget, 7)
    bots = sc.bots.place(net, budget, accounts=accounts)
    assert bots.sum() == budget
    best = min(reference.regular_share(links, option, accounts) for option in options)
    assert reference.regular_share(links, bots, accounts) == pytest.approx(best, rel=1e-12)


@pytest.mark.parametrize("budget", [1, 37, 300, 1500])
def test_the_threshold_equals_a_heap_within_limits(budget):
    rng = np.random.default_rng(budget)
    weights, offsets, limits = rng.pareto(1, 400), rng.uniform(0.01, 9, 400), rng.integers(12, size=400) * 1.0
    bots = np.zeros(400)
    heap = sorted((-weights[k] / offsets[k] / (offsets[k] + 1), k) for k in np.flatnonzero(limits))
    for _ in range(budget):
        k = heapq.heappop(heap)[1]
        bots[k] += 1
        if bots[k] < limits[k]:
            heapq.heappush(heap, (-weights[k] / (offsets[k] + bots[k]) / (offsets[k] + bots[k] + 1), k))
    assert_array_equal(allocate(weights, offsets, limits, budget), bots)


@pytest.mark.parametrize("budget", [3, 23, 10**12 - 3])
def test_ties_are_shared_evenly(budget):
    assert sc.bots.place(sc.Network.ring(10), budget).tolist() == [
        budget // 10 + (k < budget % 10) for k in range(10)
    ]


def test_the_fractional_optimum_equals_a_solvers():
    rng = np.random.default_rng(0)
    weights, offsets = rng.integers(40, size=12) * 1.0, rng.integers(1, 9, size=12) * 1.0
    solved = optimize.minimize(
        lambda x: (weights / (offsets + x)).sum(),
        np.full(12, 0.5),
        bounds=[(0, None)] * 12,
        constraints={"type": "eq", "fun": lambda x: x.sum() - 6},
        tol=1e-12,
    )
    assert_allclose(relax(weights, offsets, 6), solved.x, atol=1e-4)
    assert (solved.x < 1e-9).any()


@pytest.mark.parametrize("budget", [50, 500, 20000])
def test_randomized_is_within_a_factor_of_two(budget):
    rng = np.random.default_rng(0)
    out_degrees = np.minimum(rng.zipf(2.0, 4000), 300)
    net = sc.bots.configuration_model(out_degrees, rng.permutation(out_degrees), rng=rng)

    def bot_share(method, seed=0):
        return 1 - sc.bots.regular_share(net, sc.bots.place(net, budget, method, rng=seed))

    best = bot_share("exact")
    assert all(best / 2 < bot_share("randomized", seed) <= best for seed in range(20))
    assert budget > len(net) or bot_share("uniform") < best / 2


def test_baselines_draw_in_proportion():
    net = reference.random_network(30, 2, 0.08)
    links = reference.hears(net)
    pagerank = nx.pagerank(nx.DiGraph(links), tol=1e-12, max_iter=1000)
    odds = {
        "uniform": np.ones(30),
        "out-degree": links.sum(axis=0),
        "in-degree": links.sum(axis=1),
        "pagerank": np.array([pagerank[k] for k in range(30)]),
        "randomized": np.sqrt(links.sum(axis=0) * links.sum(axis=1)),
    }
    for method, wanted in odds.items():
        assert_allclose(sc.bots.place(net, 10**12, method, rng=0) / 1e12, wanted / wanted.sum(), atol=2e-6)


@pytest.mark.parametrize(("steps", "tolerance"), [(1, 1e-6), (13, 1e-6), (100, 0.05)])
def test_the_adjoint_gives_the_slope_of_the_mean_belief(steps, tolerance):
    net, bots = reference.random_network(14, 4, 0.2), np.arange(14) % 5 == 1
    attack = Attack.checked(net, bots, [3], SERIAL)
    slopes = AdjointSensitivity(attack, BotParameters.checked(0.5, 0.8, steps), SERIAL.bar(0, None)).slopes
    links = reference.hears(net)
    links[3], links[:, 3] = 0, 0
    degrees = np.maximum(links.sum(axis=1, keepdims=True), 1)

    def held(survival):
        lazy = 0.2 * np.eye(14) + 0.8 * survival[:, None] * links / degrees
        return np.delete(sum(np.linalg.matrix_power(lazy, t).sum(axis=1) for t in range(steps)), 3).mean()

    survival = attack.in_degrees / attack.total_degrees
    expected = np.array(
        [(held(survival + step) - held(survival - step)) / 2e-6 for step in 1e-6 * np.eye(14)]
    )
    linked = links.any(axis=1)
    assert_allclose(slopes[linked], expected[linked], rtol=tolerance, atol=1e-8)


def test_direct_is_never_worse_than_exact_and_close_to_brute_force():
    ratios = []
    for seed in range(16):
        net, budget, steps = reference.random_network(8, seed, 0.2), 1 + seed % 3, (5, 40)[seed % 2]
        links = reference.hears(net)
        best = min(
            reference.final_mean(links, bots, steps=steps) for bots in all_placements(range(8), budget, 8)
        )
        direct, exact = (
            reference.final_mean(links, sc.bots.place(net, budget, method, steps=steps), steps=steps)
            for method in ("direct", "exact")
        )
        assert direct <= exact + 1e-15
        ratios.append([(0.5 - direct) / (0.5 - best), (0.5 - exact) / (0.5 - best)])
    direct, exact = np.transpose(ratios)
    assert direct.min() > 0.9
    assert direct.mean() > 0.99 > exact.mean()


def test_direct_beats_every_other_method_on_wiki_vote(data):
    result = sc.bots.compare(sc.read_network(data / "wiki-Vote.txt", edges="follows"), 259, rng=0)
    belief = result.to_frame()["belief"]
    assert result.strongest == "direct"
    assert belief["direct"] < 0.9 * belief["exact"]
    assert belief["exact"] < belief["randomized"] < belief["uniform"]


@pytest.mark.parametrize("method", sc.bots.METHODS)
@pytest.mark.parametrize("budget", [0, 1, 50])
def test_every_method_spends_the_budget_on_regular_agents(method, budget):
    star = sc.Network.from_edges([1, 2, 3], [0, 0, 0], "follows")
    for net, accounts in ((reference.random_network(9, 1), [2, 4]), (star, [0]), (sc.Network([[1]]), [])):
        for steps in (1, 20):
            bots = sc.bots.place(net, budget, method, steps=steps, accounts=accounts, rng=0)
            assert (bots.sum(), bots[accounts].sum(), bots.dtype) == (budget, 0, np.int64)
            assert bots.min() >= 0


@pytest.mark.parametrize("budget", [-1, 2.5, np.nan, "3", True, 10**13])
def test_a_bad_budget_is_named(budget):
    for function in (sc.bots.place, sc.bots.compare):
        with pytest.raises(sc.InputError, match="budget must be a whole number from 0"):
            function(sc.Network.ring(4), budget)


def test_a_comparison_agrees_with_its_parts():
    net = reference.random_network(25, 6, 0.1)
    setting = {"theta": 0.7, "eta": 0.5, "steps": 30, "accounts": [1]}
    result = sc.bots.compare(net, 6, rng=0, **setting)
    for row, bots in enumerate(result.placements):
        assert_allclose(result.mean[row], sc.bots.expected_belief(net, bots, **setting).mean)
        assert result.regular_shares[row] == sc.bots.regular_share(net, bots, accounts=[1])
        assert result.predicted[row] == sc.bots.predicted_belief(net, bots, **setting)
    alone = sc.bots.compare(net, 6, methods="uniform", rng=0, **setting)
    assert_array_equal(alone.placement("uniform"), result.placement("uniform"))
    assert result.to_frame().index[0] == result.strongest
    assert result.strongest in repr(result)
    with pytest.raises(sc.InputError, match="methods must be one of"):
        sc.bots.compare(net, 6, methods=["best"])
