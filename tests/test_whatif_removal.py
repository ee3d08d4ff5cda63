import literal
import mpmath
import numpy as np
import pytest
import whatif_reference as reference
from whatif_reference import SETTINGS, assert_effects, random_group, random_model

import socialcausal as sc


def altered(model, agents, links):
    weights = model.network.listening.toarray()
    for speaker, listener in links:
        weights[listener, speaker] = 0
    kept = np.delete(np.arange(len(weights)), agents)
    weights = weights[kept][:, kept]
    weights += np.diag(weights.sum(axis=1) == 0)
    net = sc.Network((weights / weights.sum(axis=1, keepdims=True)).T, kept)
    delta = np.broadcast_to(model.delta, len(model.network))[kept]
    return sc.Model(
        net, model.informativeness[kept], delta, model.beta, model.truth, effect_on=model.effect_on
    )


def assert_equals_a_direct_solve(model, agents, links, group, method, tolerance):
    smaller = altered(model, agents, links)
    with mpmath.workdps(70):
        before = reference.settled(model, group, True)
        after = reference.settled(smaller, {k: x for k, x in group.items() if k not in agents}, True)
        expected = reference.difference(np.delete(before, agents, axis=0), after)
    result = model.remove(agents or None, links or None, against=group or None, method=method)
    np.testing.assert_allclose(result.altered.network.matrix.toarray(), smaller.network.matrix.toarray())
    assert_effects(result.effect, result.log_effect, expected, tolerance)
    np.testing.assert_allclose(result.before - result.after, result.effect, atol=1e-9)
    assert "nan" not in repr(result)


@pytest.mark.parametrize("setting", SETTINGS)
@pytest.mark.parametrize("method", ["exact", "iterative"])
@pytest.mark.parametrize("pins", [0, 1, 3])
def test_removal_equals_a_direct_solve(setting, method, pins):
    model = random_model(setting, "dense", 14, pins)
    group = random_group(model, pins or int(setting == "nbsl"), 0)
    listeners, speakers = model.network.listening.nonzero()
    links = list(zip(speakers[3::23], listeners[3::23], strict=True))
    for agents, cut in [([2, 9], []), ([], links), (list(group)[:1] or [4], links)]:
        assert_equals_a_direct_solve(model, agents, cut, group, method, 1e-7)


@pytest.mark.parametrize("method", ["exact", "iterative"])
def test_only_those_downstream_change_and_far_ones_keep_their_digits(method):
    u, v = [*range(39), 0], [*range(1, 40), 3]
    net = sc.Network.from_edges(u, v, "influences", self_loops=False)
    model = sc.Model(net, np.random.default_rng(0).random(40), 0.7)
    assert_equals_a_direct_solve(model, [], [(0, 3)], {}, method, 1e-9)
    assert_equals_a_direct_solve(model, [5], [], {}, method, 1e-9)
    assert model.remove(5).log_effect[-1] < -38


@pytest.mark.parametrize("effect_on", ["combined", "shared"])
@pytest.mark.parametrize("against", [None, {0: [0.1, 0.2, 0.7], 7: [0.3, 0.3, 0.4]}])
def test_a_large_core_is_not_factorized_again(effect_on, against, monkeypatch):
    rng = np.random.default_rng(0)
    u, v = rng.integers(600, size=(2, 12_000))
    net = sc.Network.from_edges([*u, *range(599, 639)], [*v, *range(600, 640)], "influences")
    delta = rng.uniform(0.05, 0.6, 640)
    model = sc.Model(net, rng.random((640, 2)), delta, truth=1, effect_on=effect_on)
    quick, exact = (
        model.remove([0, 3], [(u[0], v[0])], against=against, method=x) for x in ("auto", "exact")
    )
    assert (quick.exact, exact.exact) == (False, True)
    assert exact.log_effect.min() < -25
    np.testing.assert_allclose(quick.log_effect, exact.log_effect, rtol=0, atol=1e-7)
    np.testing.assert_allclose(quick.after, exact.after, rtol=1e-11)
    monkeypatch.setattr("socialcausal._linalg.block_iteration.MAX_SWEEPS", 3)
    assert model.remove([0, 3], against=against).exact


def test_an_empty_list_beside_a_full_one_removes_nothing_more():
    model = sc.Model(sc.examples.network(), sc.examples.informativeness(), 0.1)
    np.testing.assert_array_equal(model.remove([10], []).effect, model.remove(10).effect)
    assert model.remove([], [(11, 1)]).links == 1


def test_a_network_that_would_not_learn_is_not_said_to():
    model = sc.Model(sc.Network(np.full((3, 3), 1 / 3)), [1, -0.1, -0.1], 0, assume_learning=True)
    assert "learns the truth" not in model.remove(0).summary()
    assert "learns the truth" in model.remove(1).summary()


def test_faint_evidence_and_a_tiny_delta():
    rng = np.random.default_rng(0)
    model = sc.Model(literal.random_network("dense", 12, rng), 1e-13 * rng.random(12), 1e-13)
    assert_equals_a_direct_solve(model, [3], [], {}, "exact", 1e-9)


def test_without_forgetting_the_rate_of_learning_changes():
    model = random_model("nbsl", "dense", 12, 1)
    result = model.remove([0, 5])
    for rates, each in zip(result.rates, (model, altered(model, [0, 5], [])), strict=True):
        power = np.linalg.matrix_power(each.network.listening.toarray(), 4096)
        np.testing.assert_allclose(rates, 0.7 * power[0] @ each.informativeness)
    assert not result.effect.any()
    assert f"a rate of {result.rates[1].min():.4g}" in result.summary()


def test_nothing_changes_where_all_are_equally_informed():
    result = sc.Model(sc.examples.network(), 0.1, 0.1).remove(2)
    assert not result.effect.any()
    assert "equally informed" in result.summary()


@pytest.mark.parametrize(
    ("delta", "options", "message"),
    [
        (
            0,
            {"agents": [9]},
            "must stay strongly connected.*strong components; remove .* too, or use delta > 0",
        ),
        (0, {"links": [(1, 5)]}, "must stay strongly connected"),
        (1e-12, {"agents": [9]}, "after this removal: delta must be at least"),
        (0.1, {}, "nothing to remove"),
        (0.1, {"agents": []}, "nothing to remove"),
        (0.1, {"agents": ["zed"]}, "no agent is labelled 'zed'"),
        (0.1, {"agents": range(1, 12)}, "names everyone"),
        (0.1, {"links": [(5, 1)]}, "1 does not hear 5"),
        (0.1, {"links": (1, 5)}, r"\(speaker, listener\) pair"),
        (0.1, {"agents": 1, "method": "best"}, "method must be one of"),
        (0.1, {"agents": 1, "belief": [0.1, 0.9]}, "name it with against="),
    ],
)
def test_mistakes_are_named(delta, options, message):
    with pytest.raises(sc.InputError, match=message):
        sc.Model(sc.examples.network(), 0.1, delta).remove(**options)


@pytest.mark.parametrize("chain", [0, 1500])
def test_the_default_iterates_on_a_dense_core_unless_a_long_chain_hangs_from_it(chain):
    rng, core = np.random.default_rng(0), 800
    tail = np.arange(core, core + chain)
    u, v = (
        np.r_[rng.integers(core, size=40 * core), tail],
        np.r_[rng.integers(core, size=40 * core), tail - 1],
    )
    model = sc.Model(sc.Network.from_edges(u, v, "follows"), rng.uniform(0, 0.2, core + chain), 0.1)
    result = model.remove([3])
    assert result.exact == bool(chain)
    np.testing.assert_allclose(result.log_effect, model.remove([3], method="exact").log_effect, atol=1e-6)
