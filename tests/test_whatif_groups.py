"""Pinning a group in the long run and step by step, doses, and exposure."""

import pickle
from concurrent.futures import ThreadPoolExecutor

import literal
import numpy as np
import pandas as pd
import pytest
import whatif_reference as reference
from scipy.special import logsumexp
from test_reference import CASES, assert_logs_match, load
from whatif_reference import SETTINGS, assert_effects, random_group, random_model

import socialcausal as sc
from socialcausal._effects import groups, solver
from socialcausal._effects import horizon as _horizon

EXAMPLE = sc.Model(sc.examples.network(), sc.examples.informativeness(), 0.1)


@pytest.mark.parametrize("setting", SETTINGS)
@pytest.mark.parametrize(("seed", "kind"), list(enumerate(literal.KINDS)))
def test_a_group_equals_a_direct_solve(setting, seed, kind, monkeypatch):
    model = random_model(setting, kind, 16, seed)
    group = random_group(model, 1 + seed, seed)
    expected = reference.effects(model, group)
    for method, largest in [("auto", 400), ("exact", 400), ("exact", 0), ("iterative", 400)]:
        monkeypatch.setattr(groups, "MAX_UPDATE_MEMBERS", largest)
        result = model.intervene(group, method=method)
        assert result.exact == (method != "iterative")
        assert_effects(result.effect, result.log_effect, expected, 1e-9 if result.exact else 1e-7)
        np.testing.assert_allclose(result.before - result.after, result.effect, atol=1e-10)


@pytest.mark.parametrize("setting", ["nbsl", "asl", "shared"])
@pytest.mark.parametrize("size", [20, 450, 600])
def test_large_networks_and_groups(setting, size):
    model = random_model(setting, "hubs", 600, 1)
    group = random_group(model, size, 2)
    before, after = reference.settled(model, {}), reference.settled(model, group)
    expected = (1 if before is None else literal.belief_in_truth(before)) - literal.belief_in_truth(after)
    result = model.intervene(group)
    np.testing.assert_allclose(result.effect, expected, atol=1e-12)
    assert result.total == pytest.approx(np.abs(expected[~result.pinned]).sum())
    assert "nan" not in repr(result)


@pytest.mark.parametrize("path", CASES, ids=lambda path: path.stem)
def test_a_group_of_one_gives_the_reference_values(path):
    case, model = load(path)
    for source, row in enumerate(case["log_matrix"]):
        assert_logs_match(model.intervene(source, case["belief"]).log_effect, row)


@pytest.mark.parametrize("delta", [0, 1e-22, 1e-9])
@pytest.mark.parametrize("members", [(20, 25), (19, 20), (10, 30), (22, 33), (0, 20), (5, 15, 27)])
def test_groups_that_are_all_but_unheard_keep_their_digits(members, delta):
    _, fans = load(next(path for path in CASES if path.stem == "fan-club"))
    model = sc.Model(fans.network, fans.informativeness, delta)
    group = dict(zip(members, random_group(model, len(members), 0).values(), strict=True))
    result = model.intervene(group)
    assert_effects(result.effect, result.log_effect, reference.effects(model, group), 1e-8)


@pytest.mark.parametrize("method", ["exact", "iterative"])
def test_far_effects_keep_their_digits(method):
    model = sc.Model(sc.Network.ring(300), 0.1, 0.5)
    result = model.intervene([0, 1], [0.2, 0.8], method=method)
    assert result.log_effect[-1] < -300
    np.testing.assert_allclose(np.diff(result.log_effect[40:]), np.log(1 / 3), rtol=1e-9)


@pytest.mark.parametrize("belief", [[0, 1], [1, 0]])
@pytest.mark.parametrize("delta", [0, 0.1])
def test_a_zero_in_one_agents_belief_gives_the_limit(belief, delta):
    model = sc.Model(EXAMPLE.network, EXAMPLE.informativeness, delta)
    for agent in model.network.agents:
        expected = model.influence(agent, belief=belief).matrix[0]
        np.testing.assert_allclose(model.intervene({agent: belief}).effect, expected, atol=1e-14)
        curve = model.dose_response(agent, belief[0])
        np.testing.assert_allclose(curve.matrix[0], np.delete(expected, agent - 1), atol=1e-14)


def test_a_core_too_large_to_factor_is_iterated(monkeypatch):
    expected = random_model("asl", "dense", 150, 0).intervene([3, 4])
    monkeypatch.setattr(solver, "QUICK_CORE", 10)
    monkeypatch.setattr(solver, "SOLVE_OPERATIONS", 0)
    monkeypatch.setattr(solver, "LARGE_CORE", 10)
    model = random_model("asl", "dense", 150, 0)
    result = model.intervene([3, 4])
    assert expected.exact
    assert not result.exact
    assert "iterative" in result.summary()
    np.testing.assert_allclose(result.log_effect, expected.log_effect, rtol=1e-9)
    assert not model.choose(2).exact


def test_every_way_to_name_a_group():
    net = sc.Network(EXAMPLE.network.matrix, ["ann", "bo", ("c", 1), *"defghijk"])
    model, belief = sc.Model(net, 0.1, 0.1), np.array([0.2, 0.8])
    expected = model.intervene({"bo": belief, ("c", 1): belief}).effect
    frame = pd.DataFrame([belief, belief], pd.Index(["bo", ("c", 1)], tupleize_cols=False))
    for group in (["bo", ("c", 1)], {"bo": None, ("c", 1): [0.2, 0.8]}, frame, pd.Series(["bo", ("c", 1)])):
        np.testing.assert_array_equal(model.intervene(group, belief).effect, expected)
    np.testing.assert_array_equal(model.intervene(pd.Series([belief] * 2, frame.index)).effect, expected)
    assert model.intervene(("c", 1)).group.tolist() == model.intervene({("c", 1): None}).group.tolist()
    assert belief.flags.writeable
    table = pickle.loads(pickle.dumps(model.intervene(["ann"]))).to_frame()
    assert table.index[-1] == "ann"
    assert table["log_effect"].iloc[:-1].is_monotonic_decreasing


@pytest.mark.parametrize(
    ("ask", "message"),
    [
        (lambda m: m.intervene({}), "group names no agent"),
        (lambda m: m.intervene([]), "group names no agent"),
        (lambda m: m.intervene({"zed": [0.5, 0.5]}), "no agent is labelled 'zed'"),
        (lambda m: m.intervene([1, 2, 1]), "names 1 more than once"),
        (lambda m: m.intervene({1: [0, 1], 2: [1, 0]}), "probability of 0"),
        (lambda m: m.intervene({1: 0.3, 2: 0.7}), "a list of 2 probabilities"),
        (lambda m: m.intervene(pd.Series({3: 1.0})), "a list of 2 probabilities"),
        (lambda m: m.intervene({1: [0.3, 0.3]}), "must sum to 1"),
        (lambda m: m.intervene(1, [0, 1], horizon=3), "probability of 0"),
        (lambda m: m.intervene(1, horizon=0), "horizon must be a whole number"),
        (lambda m: m.intervene(1, recovery=5), "give horizon= too"),
        (lambda m: m.intervene(1, horizon=5, watch=[12]), "watch: no agent is labelled 12"),
        (lambda m: m.intervene(1).curve_frame(), "no curve"),
        (lambda m: m.intervene(1, method="fast"), "method must be one of"),
        (lambda m: m.dose_response([1, 2]), "agent must be one label"),
        (lambda m: m.dose_response(1, [1.5]), "doses must be in"),
        (lambda m: m.dose_response(1, []), "doses must be a list"),
        (lambda m: m.dose_response(1, targets=1), "other than the pinned one"),
        (lambda m: m.exposure("zed"), "no agent is labelled 'zed'"),
    ],
)
def test_mistakes_are_named(ask, message):
    with pytest.raises(sc.InputError, match=message):
        ask(EXAMPLE)


def test_an_enormous_horizon_is_refused():
    with pytest.raises(sc.TooLargeError, match="lower horizon="):
        EXAMPLE.intervene(1, horizon=10**13)


def stepped(model, group, initial, horizon, steps):
    """The beliefs in the truth after each step of the learning rule, with every signal at its mean."""
    weights, gamma = model.network.listening.toarray(), 1 - np.reshape(model.delta, (-1, 1))
    ratios = np.array([reference.ratios_of(belief, model.truth) for belief in initial])
    beliefs = [literal.belief_in_truth(ratios)]
    for step in range(steps):
        held = {k: reference.ratios_of(belief, model.truth) for k, belief in group.items() if step < horizon}
        shared = gamma * ratios + model.beta * model.informativeness
        for k, dose in held.items():
            shared[k] = dose
        ratios = weights @ shared
        for k, dose in held.items():
            ratios[k] = dose
        beliefs.append(literal.belief_in_truth(shared if model.effect_on == "shared" else ratios))
    return np.array(beliefs)


@pytest.mark.parametrize("setting", ["nbsl", "asl", "per-agent", "shared", "signed"])
@pytest.mark.parametrize(("horizon", "recovery"), [(1, 0), (1, 1), (2, 2), (9, 0), (11, 14)])
def test_the_curve_follows_the_learning_rule(setting, horizon, recovery, monkeypatch):
    monkeypatch.setattr(_horizon, "TRACED_ENTRIES", 300)
    monkeypatch.setattr(_horizon, "READ_ENTRIES", 70)
    model = random_model(setting, "weighted", 30, horizon)
    group = random_group(model, 3, recovery)
    initial = np.random.default_rng(0).dirichlet(np.ones(model.hypotheses), 30)
    before, after = (stepped(model, x, initial, horizon, horizon + recovery) for x in ({}, group))
    result = model.intervene(group, horizon=horizon, recovery=recovery, initial=initial, watch=range(30))
    np.testing.assert_allclose(result.paths, before - after, atol=1e-13)
    np.testing.assert_allclose(result.curve, (before - after)[:, ~result.pinned].mean(axis=1), atol=1e-13)
    np.testing.assert_allclose(np.exp(result.log_curve), np.abs(result.curve), rtol=1e-12)
    np.testing.assert_allclose([result.before, result.after], [before[horizon], after[horizon]], atol=1e-13)
    np.testing.assert_allclose(result.effect, result.paths[horizon], rtol=1e-12)
    assert result.curve_frame().shape == (horizon + recovery + 1, 32)


@pytest.mark.parametrize("setting", ["nbsl", "asl", "shared", "strong"])
def test_a_long_horizon_equals_the_steady_state(setting):
    model = random_model(setting, "directed", 20, 1)
    group = random_group(model, 4, 0)
    late, settled = model.intervene(group, horizon=3000), model.intervene(group)
    np.testing.assert_allclose(late.log_effect, settled.log_effect, rtol=1e-9, atol=1e-9)
    np.testing.assert_allclose(late.effect, settled.effect, atol=1e-11)


def test_the_curve_is_zero_ahead_of_the_news_and_in_logs_where_it_underflows():
    result = sc.Model(sc.Network.ring(10), 2000, 0).intervene(0, horizon=4, recovery=3)
    assert np.flatnonzero(result.log_effect > -np.inf).tolist() == [0, 1, 2, 3, 4]
    assert not result.curve.any()
    assert result.log_curve[4] == pytest.approx(logsumexp(result.log_effect[1:]) - np.log(9))
    assert result.half_life == 1


def test_the_curve_where_the_odds_against_the_truth_overflow():
    model = sc.Model(sc.Network.ring(4), -100, 0)
    result = model.intervene(0, horizon=30, watch=[0, 1])
    assert result.paths[-1, 0] == -0.5
    assert result.log_curve[-1] == pytest.approx(logsumexp(result.log_effect[1:]) - np.log(3))
    assert (result.curve[1:] < 0).all()


def test_the_half_life_of_the_recovery():
    result = EXAMPLE.intervene(11, [0.1, 0.9], horizon=50, recovery=40)
    assert result.curve[50 + result.half_life] <= result.curve[50] / 2 < result.curve[49 + result.half_life]
    assert f"halves in {result.half_life} steps" in result.summary()
    assert "has not halved after 2 steps" in EXAMPLE.intervene(11, horizon=50, recovery=2).summary()


@pytest.mark.parametrize("delta", [0, 0.1])
def test_the_expected_log_ratios_are_those_of_a_pinned_simulation(delta):
    net, group = EXAMPLE.network, {2: [0.1, 0.9], 9: [0.6, 0.4]}
    model, signals = sc.Model(net, EXAMPLE.informativeness, delta), sc.Gaussian(sc.examples.means())
    for steps, result in [(8, model.intervene(group, horizon=8)), (150, model.intervene(group))]:
        run = sc.simulate(
            net, signals, steps, delta=delta, pinned=group, replicates=4000, record="last", rng=0
        )
        draws = run.log_ratios[:, -1, :, 0]
        errors = np.abs(draws.mean(axis=0) - np.log(result.after / (1 - result.after)))
        assert (errors < 4 * draws.std(axis=0) / np.sqrt(4000) + 1e-9).all()

    lifted = [sc.Pin(agent, belief, 0, 8) for agent, belief in group.items()]
    idle, held = (
        sc.simulate(net, signals, 14, delta=delta, pinned=pins, replicates=20_000, rng=1).log_ratios.mean(
            axis=0
        )
        for pins in (None, lifted)
    )
    paths = model.intervene(group, horizon=8, recovery=6, watch=net.agents).paths
    np.testing.assert_allclose(
        paths[1:], literal.belief_in_truth(idle) - literal.belief_in_truth(held), atol=0.005
    )


@pytest.mark.parametrize("setting", SETTINGS)
@pytest.mark.parametrize("method", ["exact", "iterative"])
def test_the_dose_response_equals_a_direct_solve_for_each_dose(setting, method):
    model = random_model(setting, "disconnected", 12, 1)
    result = model.dose_response(7, [0.02, 0.5, 0.999], method=method)
    np.testing.assert_array_equal(result.beliefs[:, model.truth], [0.02, 0.5, 0.999])
    for i, belief in enumerate(result.beliefs):
        signs, logs = (np.delete(x, 7) for x in reference.effects(model, {7: belief}))
        assert_effects(result.matrix[i], result.log_matrix[i], (signs, logs), 1e-7)
        assert result.log_mean[i] == pytest.approx(logsumexp(logs, b=signs / 11, return_sign=True)[0])
    some = model.dose_response(7, result.beliefs, [9, 2], method=method)
    np.testing.assert_allclose(some.log_matrix, result.log_matrix[:, [8, 2]], rtol=1e-12)
    np.testing.assert_allclose(some.mean, some.matrix.mean(axis=1), rtol=1e-11)


def test_the_response_falls_as_the_dose_nears_the_truth():
    result = EXAMPLE.dose_response(11)
    assert (np.diff(result.mean) < 0).all()
    assert result.mean[0] > 0 > result.mean[-1]
    assert result.to_frame().loc[0.01, "most_moved"] == result.targets[result.matrix[0].argmax()]


@pytest.mark.parametrize("setting", SETTINGS)
def test_exposure_is_the_columns_of_the_influence_matrix(setting):
    model = random_model(setting, "disconnected", 300, 1)
    belief = [0.5, 0.2, 0.3]
    pairs = model.influence(belief=belief)
    logs = np.where(np.eye(300), -np.inf, pairs.log_matrix)
    with np.errstate(divide="ignore"):
        sums = logsumexp(logs, axis=0)
    with ThreadPoolExecutor(2) as pool:
        for executor in (None, pool):
            result = model.susceptibility(belief, executor=executor)
            np.testing.assert_allclose(result.log_exposure, sums - np.log(299), rtol=1e-10)
    target = result.top(1).index[0]
    assert target == sums.argmax()
    movers = model.exposure(target, belief)
    np.testing.assert_allclose(
        movers.effect, np.delete(pairs.matrix[:, target], target), rtol=1e-8, atol=1e-300
    )
    assert movers.top(1).index[0] == logs[:, target].argmax()
    assert movers.share.sum() == pytest.approx(1)


def test_agents_who_hear_nobody_are_not_exposed():
    model = sc.Model(sc.Network.from_edges(["a", "a"], ["b", "c"], "influences"), 0.1, 0.1)
    assert "Nobody moves it" in repr(model.exposure("a"))
    assert not model.exposure("a").share.any()
    assert "Nobody moves 1 agent" in repr(model.susceptibility())
    assert "It moves 0 of 2 agents" in repr(model.intervene("b"))
    assert not model.dose_response("b").matrix.any()
