"""Bans, ranges of ranks and group effects."""

from functools import partial

import graphs
import numpy as np
from conftest import seconds
from scipy import sparse, special
from scipy.sparse import linalg
from threadpoolctl import threadpool_limits

import socialcausal as sc

FALSE_BELIEF, SUSPECTS, BANS = [0.05, 0.95], 300, 20
TIMED_SOLVES = 10  # of the greedy loop's thousands, which all take about as long


def suspects_of(net):
    """Drawn from the 3,000 most followed, so that no choice is obvious."""
    followed = np.argsort(-np.bincount(net.listening.indices), kind="stable")[:3000]
    return np.random.default_rng(0).choice(followed, SUSPECTS, replace=False)


def harm_by_scipy(links, suspects, banned, guess):
    """At delta and informativeness 0.1, where every unpinned state is 1. It starts from the last solution."""
    heard, free = np.ones((2, links.shape[0]))
    heard[banned], free[suspects] = 0, 0
    scale = 1 / np.maximum(links @ heard, 1e-300)
    pivots = 1 - 0.9 * free * scale * links.diagonal()
    right = np.where(free, 0.1, special.logit(FALSE_BELIEF[0]))
    system = linalg.LinearOperator(
        links.shape, lambda y: (y - 0.9 * free * scale * (links @ (heard * y))) / pivots
    )
    y, failed = linalg.bicgstab(system, right / pivots, guess, rtol=1e-8)
    assert not failed
    return free @ (special.expit(1) - special.expit((y - 0.1) / 0.9)), y


def bench_ban_on_slashdot(compare, data):
    net = sc.read_network(data / "soc-Slashdot0902.txt.gz", "follows")
    suspects, found = suspects_of(net), []
    solve = partial(harm_by_scipy, net.listening, suspects)
    whole, y = solve([], None)
    with threadpool_limits(1):  # BLAS threads only slow the products of vectors
        each = seconds(lambda: [solve([x], y) for x in suspects[:TIMED_SOLVES]]) / TIMED_SOLVES
    baseline = {
        "a greedy loop of SciPy solves, scaled from 10": each * sum(range(SUSPECTS - BANS + 1, SUSPECTS + 1))
    }

    def ours():
        found.append(sc.Model(net, 0.1, 0.1).ban(net.agents[suspects], BANS, FALSE_BELIEF))

    compare("ban 20 of 300, Slashdot", ours, baseline, target=20)
    np.testing.assert_allclose(found[0].undone, 1 - solve(net.positions(found[0].chosen), y)[0] / whole, 1e-4)


def bench_ban_at_a_million(compare):
    net = graphs.heavy_tailed(1_000_000)
    walk, suspects = sparse.csr_array(net.listening.T), net.agents[suspects_of(net)]

    def pagerank():
        x = np.full(len(net), 1 / len(net))
        for _ in range(100):
            x = 0.85 * (walk @ x) + 0.15 / len(net)

    def ours():
        return sc.Model(net, 0.1, 0.1).ban(suspects, BANS, FALSE_BELIEF)

    compare("ban 20 of 300, 1M agents", ours, {"100 PageRank iterations in SciPy": pagerank}, target=1 / 40)


def bench_sensitivity(compare, data):
    net = sc.read_network(data / "wiki-Vote.txt", "follows").largest_component()

    def separately():
        for delta in (0.05, 0.1, 0.2):
            for informativeness in (0.01, 0.1, 1):
                for score in ("causalrank", "damped"):
                    sc.Model(net, informativeness, delta).rank(score=score)

    work = "sensitivity, wiki-Vote's component"
    compare(work, lambda: sc.Model(net, 0.1, 0.1).sensitivity(), {"a new model for each setting": separately})


def bench_groups_on_polblogs(compare, data):
    net = sc.read_network(data / "polblogs.gml", "follows")
    members = np.eye(2)[net.attributes["value"].astype(int)]

    def dense():
        inverse = np.linalg.inv(np.eye(len(net)) - 0.9 * net.listening.toarray())
        effects = special.expit(1) - special.expit(1 - (inverse / inverse.diagonal()).T / 0.9)
        np.fill_diagonal(effects, 0)
        sizes = members.sum(axis=0)
        return members.T @ effects @ members / (np.outer(sizes, sizes) - np.diag(sizes))

    def ours():
        return sc.Model(net, 0.1, 0.1).influence_by("value").matrix

    compare("left and right, polblogs", ours, {"dense NumPy": dense}, target=2)
    np.testing.assert_allclose(ours(), dense(), 1e-9)
