"""Chosen sets against brute force. `intervene`, which gives the totals, has its own independent tests."""

from itertools import combinations

import literal
import numpy as np
import pytest
from test_reference import CASES, load
from whatif_reference import SETTINGS, random_group, random_model

import socialcausal as sc
from socialcausal._base.compute import Compute
from socialcausal._effects import greedy


def log_total(model, against, picks, belief):
    result = model.intervene(against | dict.fromkeys(picks, belief))
    counted = ~result.pinned & ~(np.signbit(result.effect) & bool(against))
    return np.logaddexp.reduce(result.log_effect[counted], initial=-np.inf)


def assert_each_pick_is_the_best(model, result, against, n):
    chosen, best = result.chosen.tolist(), min if against else max
    for i in range(min(len(chosen) + 1, n)):
        others = set(range(len(model.network))) - {*against, *chosen[:i]}
        totals = {k: log_total(model, against, [*chosen[:i], k], result.belief) for k in others}
        if i == len(chosen):
            assert best(totals.values()) >= result.log_totals[i] - 1e-9
        else:
            assert totals[chosen[i]] == pytest.approx(best(totals.values()), rel=1e-9, abs=1e-9)
            assert totals[chosen[i]] == pytest.approx(result.log_totals[i + 1], rel=1e-9, abs=1e-9)


@pytest.mark.parametrize("setting", SETTINGS)
@pytest.mark.parametrize(("seed", "kind"), list(enumerate(literal.KINDS[:5])))
def test_each_pick_has_the_best_marginal_gain(setting, seed, kind, monkeypatch):
    monkeypatch.setattr(greedy, "FIRST_BATCH", 1)
    monkeypatch.setattr(greedy, "KEPT_COLUMN_BYTES", 8 * 24 * 10)
    model = random_model(setting, kind, 24, seed)
    belief = np.random.default_rng(seed).dirichlet(np.ones(model.hypotheses))
    assert_each_pick_is_the_best(model, model.choose(4, belief), {}, 4)
    against = random_group(model, 3, seed)
    assert_each_pick_is_the_best(model, model.defend(against, 4), against, 4)


@pytest.mark.parametrize("setting", SETTINGS)
def test_bounds_hold_and_rows_are_tight(setting):
    model = random_model(setting, "hubs", 40, 1)
    exact, belief = model.system.factorized(Compute()).factorization, np.array([0.05, 0.9, 0.05])
    for members in ([3, 17, 30], [exact.reference, 21]):
        against = dict.fromkeys(members, (0.7, 0.1, 0.2))
        doses = np.log([[0.1 / 0.7], [0.1 / 0.2]]).repeat(len(members), axis=1)
        search = greedy.LazyGreedy(exact, np.log([18.0, 18.0]), True, Compute(1))
        now, others = search.evaluate(np.array(members), doses), np.delete(np.arange(40), members)
        beside = search.rows_beside(now)
        totals = np.exp([log_total(model, against, [k], belief) for k in others])
        assert (np.exp(-search.linear_bounds(now, beside.terms)[others]) <= totals * (1 + 1e-12)).all()
        rows = np.exp(-search.row_bounds(now, beside, others))
        np.testing.assert_allclose(rows, totals, rtol=1e-6, atol=1e-9 * np.exp(now.log_total))


@pytest.mark.parametrize("path", CASES, ids=lambda path: path.stem)
def test_picks_on_the_hard_reference_networks(path):
    _, model = load(path)
    assert_each_pick_is_the_best(model, model.choose(3), {}, 3)
    against = {len(model.network) - 1: np.full(model.hypotheses, 1 / model.hypotheses)}
    assert_each_pick_is_the_best(model, model.defend(against, 2, confidence=0.999), against, 2)


@pytest.mark.parametrize("seed", range(4))
def test_the_set_is_near_the_best_of_all_sets(seed):
    model = random_model("asl", "hubs", 11, 3 * seed)
    result = model.choose(3)
    best = max(log_total(model, {}, picks, result.belief) for picks in combinations(range(11), 3))
    assert best - np.log(1 / 0.85) < result.log_totals[-1] <= best + 1e-12
    assert result.intervention.log_total == pytest.approx(result.log_totals[-1])


def test_a_second_pick_avoids_an_audience_that_is_taken():
    u = ["hub"] + ["twin"] * 6 + ["other"] * 4
    net = sc.Network.from_edges(u, ["twin", *range(10)], "influences", self_loops=False)
    model = sc.Model(net, 0.1, 0.1)
    assert set(model.rank().top(2).index) == {"hub", "twin"}
    assert model.choose(2).chosen[1] == "other"
    assert model.choose(1, candidates=["other", 3]).chosen.tolist() == ["other"]
    assert len(set(model.choose(13).chosen)) == 13


def test_a_defence_stops_when_no_pick_helps():
    net = sc.Network.from_edges(["liar", "gate", "gate", "far"], ["gate", "a", "b", "c"], "influences")
    model = sc.Model(net, 0.1, 0.1)
    result = model.defend({"liar": [0.01, 0.99]}, 3)
    assert result.chosen.tolist() == ["gate"]
    assert result.undone.tolist() == [0, 1]
    assert "undoes 100.0%" in repr(result)
    assert "no one agent" in repr(model.defend("a", 2))
    assert not len(model.defend("liar", 1, candidates=["far", "liar"]).chosen)


def test_threads_change_no_pick():
    model = random_model("strong", "hubs", 400, 0)
    one, many = (model.choose(5, threads=threads) for threads in (1, 3))
    np.testing.assert_array_equal(one.chosen, many.chosen)


@pytest.mark.parametrize(
    ("ask", "message"),
    [
        (lambda m: m.choose(0), "n must be a whole number"),
        (lambda m: m.choose(12), "n must be at most 11"),
        (lambda m: m.choose(2, [0, 1]), "probability of 0"),
        (lambda m: m.choose(1, candidates=["zed"]), "candidates: no agent is labelled 'zed'"),
        (lambda m: m.defend([], 2), "against names no agent"),
        (lambda m: m.defend([1], 2, confidence=1), r"confidence must be in \(0, 1\)"),
    ],
)
def test_mistakes_are_named(ask, message):
    with pytest.raises(sc.InputError, match=message):
        ask(sc.Model(sc.examples.network(), 0.1, 0.1))
