"""The sums under `fit`, each against a literal formula."""

from itertools import product

import numpy as np
import opinions
import pytest
import worlds
from numpy.testing import assert_allclose
from scipy import optimize

import socialcausal as sc
from socialcausal._base.compute import SERIAL
from socialcausal._core.estimation import regression
from socialcausal.estimation.posts import _cells, _peer_test
from socialcausal.estimation.posts._filter import Filter
from socialcausal.estimation.posts._links import LinkScores
from socialcausal.estimation.posts._peer_test import PeerTest
from socialcausal.estimation.posts._pooled import PooledMoments


def random_panel(seed, size=13, steps=14, kept=0.7, hypotheses=3):
    rng = np.random.default_rng(seed)
    net = opinions.follower_graph(size, rng)
    logs = opinions.as_logs(rng.uniform(-1, 1, (steps, size, hypotheses - 1)))
    posts = opinions.with_gaps(logs, kept, rng)
    posts[0] = logs[0]
    return sc.fit(net, log_shared=posts, groups=np.arange(size) % 2)._sample.panel, rng


def within(panel, loadings=1):
    """The matrix that takes each cell's weighted mean out."""
    return np.eye(panel.size) - (panel.cells[:, None] == panel.cells) * np.outer(loadings, panel.shares)


@pytest.mark.parametrize("seed", range(4))
def test_the_tests_covariances_are_means_over_four_different_agents(seed):
    panel, _ = random_panel(seed)
    graph, posted, cells = panel.matrix(panel.graph).toarray(), panel.posted, panel.cells
    expected = np.zeros((4, panel.size, panel.steps))
    for h, (k, m), t in product(range(-1, 3), np.argwhere(graph), range(panel.steps)):
        if 0 <= t - h < panel.steps and posted[k, t] and posted[m, t - h]:
            now, then = panel.values[:, :, t], panel.values[:, :, t - h]
            mine = [i for i in np.flatnonzero(posted[:, t] & (cells == cells[k])) if i not in (k, m)]
            its = [j for j in np.flatnonzero(posted[:, t - h] & (cells == cells[m])) if j not in (k, m)]
            total = sum((now[k] - now[i]) @ (then[m] - then[j]) for i in mine for j in its if i != j)
            expected[h + 1, k, t] += graph[k, m] * total / ((len(mine) + 1) * (len(its) + 1))
    test = PeerTest.of(panel, SERIAL)
    assert_allclose(test.by_listener, expected.sum(axis=2), atol=1e-12)
    assert_allclose(test.by_block, np.add.reduceat(expected.sum(axis=1), panel.blocks, axis=1), atol=1e-12)


@pytest.mark.parametrize("seed", range(4))
def test_what_is_distinct_in_a_graph_is_what_no_cell_or_diagonal_explains(seed):
    panel, _ = random_panel(seed)
    graph, same = panel.matrix(panel.graph).toarray(), panel.cells[:, None] == panel.cells
    centring = np.eye(panel.size) - same / same.sum(axis=1)
    diagonals = np.array([np.outer(x, x).ravel() for x in centring]).T
    target = (centring @ graph @ centring).ravel()
    left = target - diagonals @ np.linalg.lstsq(diagonals, target)[0]
    assert _peer_test._distinct(panel) == pytest.approx(left @ left)


def filtered(seed, held, noise_share=0.3):
    panel, rng = random_panel(seed)
    state = Filter(panel, held, rng.random(len(panel.sources)) / 8)
    state.noise_share = noise_share
    state.predict(SERIAL, panel.steps)  # with a sweep for each step, nothing lags
    return panel, state, panel.matrix(state.weights).toarray()


@pytest.mark.parametrize("held", [False, True])
def test_the_filter_follows_its_recursion(held):
    panel, state, weights = filtered(0, held)
    last = np.zeros((3, panel.size, 2))
    for t in range(panel.steps):
        posted, guess = panel.posted[:, t, None], weights @ last[1]
        surprise = posted * (panel.values[:, :, t] - guess)
        boost = 1 if held or t == 0 else 1 / panel.rates[:, None]
        new = np.array([guess, guess + 0.7 * surprise, guess + boost * surprise])
        last = np.where(posted | (not held), new, last)
        assert_allclose(
            [x[:, :, t] for x in (state.expected(SERIAL), state.filtered, state.completed)], last, atol=1e-12
        )
    state.sweep(SERIAL)
    counted = (panel.posted / panel.rates[:, None] if held else np.ones(panel.posted.shape))[:, None, 1:]
    misses = state.completed[:, :, 1:] - np.tensordot(weights, state.completed[:, :, :-1], 1)
    misses -= (misses * counted).mean(axis=2, keepdims=True)
    assert_allclose(state.residuals[:, :, 1:], misses * counted, atol=1e-12)


def own_errors(panel, state):
    """Each agent's sum of state × error in `completed`: from weighting its posts, and from their noise."""
    excess = (state.filtered - state.expected(SERIAL)) * (state.completed - panel.values)
    return np.diag(excess[:, :, :-1].sum(axis=(1, 2))), np.diag(state.noise_overlap)


@pytest.mark.parametrize("seed", range(3))
def test_link_scores_are_products_within_cells_less_each_agents_own_errors(seed):
    panel, state, weights = filtered(seed, held=False)
    state.adjusted = True
    state.sweep(SERIAL)
    centring, (excess, noise) = within(panel), own_errors(panel, state)
    raw = np.einsum("kjt,ljt->kl", state.residuals[:, :, 1:], state.filtered[:, :, :-1])
    raw += weights @ (excess + 0.3 * noise)
    for adjusted, expected in (False, raw), (True, centring @ raw @ within(panel, state.loadings).T):
        state.adjusted = adjusted
        at_links = (expected * panel.rates[:, None])[panel.listeners, panel.sources]
        assert_allclose(LinkScores.at(state, SERIAL).descent, at_links, atol=1e-12)


@pytest.mark.parametrize("seed", range(3))
def test_pooled_moments_are_products_within_cells_less_each_agents_own_errors(seed):
    panel, state, weights = filtered(seed, held=False)
    state.adjusted = True
    state.sweep(SERIAL)
    centring, (excess, noise), one = within(panel), own_errors(panel, state), np.eye(panel.size)
    graph, shape = (panel.matrix(x).toarray() for x in (panel.graph, panel.shape(state.weights)))
    typical = panel.matrix(panel.pooled(*panel.totals(state.weights))).toarray()
    before, half = state.completed[:, :, :-1], (panel.steps - 1) // 2
    pooled = PooledMoments.at(state, SERIAL)
    instruments = [(one, state.filtered), (graph, state.filtered), (typical, state.expected(SERIAL))]
    regressors = [
        (-weights, state.residuals[:, :, 1:]),
        (one, before),
        (shape, np.tensordot(shape, before, 1)),
    ]
    for (i, (mix, series)), (j, (overlap, x)) in product(enumerate(instruments), enumerate(regressors)):
        x = x - x.mean(axis=2, keepdims=True)
        x = np.concatenate([y + y.mean(axis=2, keepdims=True) for y in np.split(x, [half], axis=2)], axis=2)
        form = (
            (mix @ within(panel, state.loadings_of(series, panel.cell_means(series, SERIAL)))).T
            @ np.diag(panel.precisions)
            @ centring
        )
        total = np.einsum("ljt,lk,kjt->", series[:, :, :-1], form, x)
        assert pooled.sums[i, j].sum() == pytest.approx(total - (i < 2) * np.trace(form @ overlap @ excess))
        assert pooled.noise[i, j] == pytest.approx((i < 2) * np.trace(form @ overlap @ noise))


def capped_nnls(x, y, prior, ridge, cap):
    """The ridge as extra rows. The cap's price shifts the prior, and is found by a root search."""

    def solution(price):
        targets = np.r_[y, np.sqrt(ridge) * (prior - price / ridge)]
        return optimize.nnls(np.r_[x.T, np.diag(np.sqrt(ridge))], targets, maxiter=100 * len(prior))[0]

    if solution(0).sum() <= cap:
        return solution(0)
    most = (x @ y + ridge * prior).max()
    return solution(optimize.brentq(lambda price: solution(price).sum() - cap, 0, most, xtol=1e-13))


@pytest.mark.parametrize("seed", range(60))
def test_regress_finds_the_constrained_optimum(seed):
    rng = np.random.default_rng(seed)
    size, steps = rng.choice([1, 2, 3, 7, 20, 70]), rng.choice([5, 60, 1300])
    dimensions, cap = rng.integers(1, 3), rng.choice([0.3, 0.99, np.inf])
    loadings = seed % 2 * np.linspace(0.5, 1.5, size)
    trend = rng.choice([0, 1, 30]) * rng.standard_normal((dimensions, steps)).cumsum(axis=1) / steps**0.5
    values = rng.standard_normal((size, dimensions, steps)) + trend + rng.normal(size=(size, 1, 1))
    values[0, :, 1:] += np.tensordot(rng.normal(0.5, 1, size) / size, values[:, :, :-1], 1)
    values[-1] = values[size // 2]
    means, cells = rng.normal(size=(2, dimensions, steps)), rng.integers(2, size=size, dtype=np.int32)
    posted = (rng.random((1, steps)) < rng.choice([0.5, 1])).astype(np.uint8)
    posted[0, :2] = 1
    rows = np.flatnonzero(posted[0])[1:]
    x, y = (values - loadings[:, None, None] * means[cells])[:, :, rows - 1], values[0][:, rows]
    x, y = (x - x.mean(axis=2, keepdims=True)).reshape(size, -1), (y - y.mean(axis=1, keepdims=True)).ravel()
    prior, links = (
        rng.normal(0.5, 1, size) / size,
        (np.array([0, size]), np.arange(size, dtype=np.int32), cells),
    )
    for ridge in np.outer([1e4, 10, 0.1], rng.uniform(1, 2, size)):
        weights = rng.random(size) / size
        problem = np.ones(1), x @ (y - weights @ x), prior, ridge, cap
        assert not regression.regress(
            values, means, loadings, posted, np.array([0]), *links, *problem, weights, 0, 1
        )
        assert weights.min() >= 0
        assert_allclose(weights, capped_nnls(x, y, prior, ridge, cap), atol=1e-5)


def cells_of(net, groups=None):
    groups = np.zeros(len(net), int) if groups is None else groups
    members, bounds = _cells.look_alikes(net.listening, net.agents, np.ones(len(net), bool), groups, SERIAL)
    return np.split(members, bounds[1:-1])


@pytest.mark.parametrize(("size", "camps"), [(200, 2), (600, 7), (9000, 60)])
def test_cells_keep_to_the_camps_of_the_graph(size, camps):
    rng = np.random.default_rng(camps)
    edges, camp = worlds.camps(rng, size, camps)
    cells = cells_of(sc.Network.from_edges(*edges.T, "follows", agents=range(size)))
    assert sorted(np.concatenate(cells)) == list(range(size))
    assert all(_cells.MAX_CELL // 3 <= len(cell) <= _cells.MAX_CELL for cell in cells)
    assert sum(np.bincount(camp[cell]).max() for cell in cells) > 0.95 * size


def test_cells_follow_labels_and_cross_no_group():
    net, groups = sc.Network.ring(90), np.arange(90) % 4 // 3
    found = [set(cell) for cell in cells_of(net, groups)]
    assert all(len(set(groups[list(cell)])) == 1 for cell in found)
    for order in map(np.random.default_rng(0).permutation, [90] * 2):
        shuffled = sc.Network(net.matrix[order][:, order], order)
        assert [set(order[cell]) for cell in cells_of(shuffled, 1 - groups[order])] == found
