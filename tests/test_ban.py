"""Bans against a dense greedy search, and ranges of ranks against rankings made one by one."""

import os
from pathlib import Path

import numpy as np
import pytest
from scipy.special import expit, logit

import socialcausal as sc
from socialcausal._effects import banning, factorization

DATA = Path(os.environ.get("SOCIALCAUSAL_DATA", "absent"))


def network(size, seed, loops=True):
    rng = np.random.default_rng(seed)
    u, v = rng.integers(size, size=3 * size), (size * rng.random(3 * size) ** 2).astype(int)
    return sc.Network.from_edges(
        u, v, "follows", rng.random(len(u)) + 0.1, "averaging", loops, range(size)
    ), rng


def dense_outcomes(model, pinned, value, banned):
    opinions, links = isinstance(model, sc.FriedkinJohnsen), model.network.listening.toarray()
    links[:, banned] = 0
    links += np.diag(links.sum(axis=1) == 0)
    links /= links.sum(axis=1, keepdims=True)
    delta = np.broadcast_to(model.stubbornness if opinions else model.delta, len(links))
    system, right = (
        np.eye(len(links)) - (1 - delta)[:, None] * links,
        delta * model.innate if opinions else model.informativeness[:, 0].copy(),
    )
    system[pinned], right[pinned] = np.eye(len(links))[pinned], value if opinions else logit(value)
    y = np.linalg.solve(system, right)
    return y if opinions else expit(links @ y)


def dense_harm(model, suspects, value, banned):
    falls = dense_outcomes(model, [], value, []) - dense_outcomes(model, suspects, value, banned)
    return np.maximum(np.delete(falls, suspects) * (-1 if value > 1 else 1), 0).sum()


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize("screened", [False, True])
def test_each_ban_is_the_best_next_one(seed, screened, monkeypatch):
    if screened:
        monkeypatch.setattr(banning, "EXHAUSTIVE_BUDGET", 0)
    net, rng = network(60, seed, loops=seed < 3)
    if seed % 2:
        model, value, pin = sc.FriedkinJohnsen(net, rng.random(60), rng.uniform(0.05, 1, 60)), 4.0, 4.0
    else:
        model, value, pin = sc.Model(net, rng.random(60) / 5, rng.uniform(0.05, 0.3, 60)), 0.1, [0.1, 0.9]
    suspects, chosen, harms = rng.choice(25, 10, replace=False).tolist(), [], []
    for _ in range(4):
        left = {x: dense_harm(model, suspects, value, [*chosen, x]) for x in suspects if x not in chosen}
        chosen.append(min(left, key=left.get))
        harms.append(left[chosen[-1]])
    found, whole = model.ban(suspects, 4, pin), dense_harm(model, suspects, value, [])
    assert found.chosen.tolist() == chosen
    np.testing.assert_allclose(np.exp(found.log_harms), [whole, *harms], 1e-8)
    assert found.undone == pytest.approx(1 - harms[-1] / whole)
    assert found.shares.sum() == pytest.approx(1)
    removal = model.remove(chosen, against=suspects, belief=pin)
    assert removal.undone == pytest.approx(found.undone)
    assert set(removal.against) == set(suspects) - set(chosen)
    assert "6 agents pinned" in removal.finding()


def test_scarce_solves_lose_little(monkeypatch):
    model, suspects = sc.Model(network(400, 8)[0], 0.1, 0.1), range(20, 60)
    best = model.ban(suspects, 8, [0.1, 0.9])
    for budget in ("EXHAUSTIVE_BUDGET", "ROUND_BUDGET"):
        monkeypatch.setattr(banning, budget, 0)
    assert model.ban(suspects, 8, [0.1, 0.9]).undone >= 0.99 * best.undone


def test_a_suspects_part_is_what_it_adds_to_a_linear_harm():
    net, rng = network(40, 7)
    model, pins = sc.FriedkinJohnsen(net, rng.random(40), 0.2), {0: 5.0, 1: 3.0, 4: 2.0}
    at_rest = {k: model.steady_state().opinions[k] for k in pins}
    alone = [model.intervene(at_rest | {k: x}).total for k, x in pins.items()]
    found = model.ban(pins, 1)
    np.testing.assert_allclose(found.shares * found.harm, alone, 1e-9)


def test_bans_that_pay_only_together_are_found():
    # Five followers hear only a and b, so neither ban helps alone. c and d have one follower each.
    follows = [(f"f{i}", x) for i in range(5) for x in "ab"] + [("g", "c"), ("h", "d")]
    net = sc.Network.from_edges(*zip(*follows, strict=True), "follows", self_loops=False)
    found = sc.Model(net, 0.1, 0.1).ban(list("cdab"), 2)
    assert set(found.chosen) == {"a", "b"} and found.undone == pytest.approx(5 / 7)


@pytest.mark.parametrize("screened", [False, True])
def test_models_in_which_nobody_forgets(screened, monkeypatch):
    if screened:
        monkeypatch.setattr(banning, "EXHAUSTIVE_BUDGET", 0)
    net = sc.examples.network()
    for model, pin in [
        (sc.Model(net, 0.1, 0), None),
        (sc.FriedkinJohnsen(net, np.arange(11.0), 0), {2: -5.0, 10: 20.0}),
    ]:
        found = model.ban(pin or [2, 10], 1)
        assert found.undone == pytest.approx(model.remove(found.chosen, against=pin or [2, 10]).undone)
        assert found.undone > 0 and found.shares.sum() == pytest.approx(1)
    assert sc.Model(sc.Network.ring(6), 0.1, 0).ban([0, 3], 2).undone == 1


def test_suspects_whom_nobody_hears_are_not_banned():
    found = sc.Model(sc.Network.from_edges([1, 2], [0, 0], "follows"), 0.1, 0.1).ban([1], 1)
    assert (len(found.chosen), found.harm, found.undone) == (0, 0, 0)
    assert "no harm" in repr(found)


def test_ranges_are_those_of_separate_rankings_from_one_factorization_each(monkeypatch):
    net, rng = network(80, 0)
    net = net.largest_component()
    d = rng.random(len(net)) / 5
    ranks = [
        sc.Model(net, factor * d, delta).rank(score=score).ranks
        for delta in (0.05, 0.1, 0.2) for factor in (0.1, 1, 10) for score in ("causalrank", "damped")
    ]  # fmt: skip
    calls, eliminate = [], factorization._eliminate
    monkeypatch.setattr(factorization, "_eliminate", lambda *x: calls.append(1) or eliminate(*x))
    found = sc.Model(net, d, 0.1).sensitivity()
    assert len(calls) == 3
    np.testing.assert_array_equal([found.best, found.worst], [np.min(ranks, 0), np.max(ranks, 0)])
    assert set(found.leaders) == set(net.agents[np.max(ranks, 0) <= 10])
    assert found.to_frame()["worst"][net.agents].tolist() == found.worst.tolist()


@pytest.mark.parametrize("score", ["causalrank", "harmonic"])
def test_the_extremes_are_the_two_opposite_corners(score):
    net = network(60, 1)[0].largest_component()
    model, corners = sc.Model(net, 0.1, 0.1), [(0.1, 0.1), (1, 0.05), (0.01, 0.2)]
    found = model.sensitivity(model.rank(score=score), extremes=True)
    ranks = [sc.Model(net, *corner).rank(score=x).ranks for corner in corners for x in (score, "damped")]
    np.testing.assert_array_equal(found.ranks, ranks)


def test_one_more_follower_does_not_hide_causalrank():
    core = network(60, 1)[0].largest_component()
    links = core.listening.tocoo()
    wider = sc.Network.from_edges(
        [*links.row, len(core)], [*links.col, 0], "follows", [*links.data, 1], self_loops=False
    )
    found = sc.Model(wider, 1, 0.1).sensitivity()
    assert found.settings["score"][:2].tolist() == ["damped", "causalrank"]
    assert found.ranks[1].tolist() == [*sc.Model(sc.Network(core.matrix), 1, 0.1).rank().ranks, 0]


@pytest.mark.skipif(not DATA.exists(), reason="needs the real data")
def test_the_leaders_of_college_messages_depend_on_the_score():
    net = sc.read_network(DATA / "CollegeMsg.txt.gz", "influences", weight=False).largest_component()
    found = sc.Model(net, 1, 0.1).sensitivity(deltas=[], factors=[])
    assert "depends on the score" in found.finding() and len(found.leaders) <= 1
