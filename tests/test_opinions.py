"""Opinions as numbers, against the definition of the model."""

import inspect
import pickle

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from opinion_reference import effects, random_model, settled, step_matrix

import socialcausal as sc

SEEDS = range(30)
RING = sc.FriedkinJohnsen(sc.Network.ring(4), [1, 2, 3, 6], 0.5)


def close(found, expected, model, tolerance=1e-9):
    np.testing.assert_allclose(found, expected, rtol=0, atol=tolerance * np.ptp(model.innate))


def far_out(model, times=3):
    """An opinion outside the range of the innate ones."""
    return model.innate.min() - times * np.ptp(model.innate)


@pytest.mark.parametrize("seed", SEEDS)
def test_the_steady_state_and_every_view_of_all_pairs(seed, tmp_path):
    model = random_model(seed)
    opinion, state, x = far_out(model), model.steady_state(), settled(model)
    close(state.opinions, x, model)
    unit, weights = np.ptp(model.innate), model.network.matrix.toarray()
    assert state.polarization / unit**2 == pytest.approx(np.square(x - x.mean()).sum() / unit**2, abs=1e-8)
    assert state.disagreement / unit**2 == pytest.approx(
        (weights * ((x[:, None] - x) / unit) ** 2).sum(), abs=1e-8
    )

    expected, found = effects(model, opinion), model.influence(opinion=opinion)
    close(found.matrix, expected, model)
    close(np.exp(found.log_matrix), np.abs(expected), model)
    assert found.opinion == opinion
    model.save_influence(tmp_path / "pairs.npy", opinion=opinion)
    close(np.load(tmp_path / "pairs.npy"), expected, model)
    close(model.exposure(3, opinion=opinion).effect, np.delete(expected[:, 3], 3), model)
    close(model.dose_response(5, [opinion]).matrix[0], np.delete(expected[5], 5), model)
    np.fill_diagonal(expected, 0)
    close(model.susceptibility(opinion).exposure, np.abs(expected).sum(axis=0) / (len(x) - 1), model)
    close(model.strongest_effects(1, opinion=opinion).matrix.sum(axis=1), expected.max(axis=1), model)
    harmonic = expected.sum(axis=1) / (x - opinion) / (len(x) - 1)
    np.testing.assert_allclose(model.rank().harmonic, harmonic, atol=1e-9)


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("method", ["exact", "iterative"])
def test_groups_and_removals(seed, method):
    model = random_model(seed)
    pins = {2: far_out(model), 7: model.innate[0], 9: model.innate[1]}
    if method == "iterative" and np.max(model.stubbornness) == 1e-12:
        model = model.replace(stubbornness=1e-3)  # an iteration's error is up to 1e-12 over this
    found = model.intervene(pins, method=method)
    close(found.after, settled(model, pins), model)
    close(found.effect, settled(model) - settled(model, pins), model)
    close(
        model.influence([4, 6], None, pins[2], method=method).matrix, effects(model, pins[2])[[4, 6]], model
    )

    for held, left in [(None, None), (pins, {2: pins[2], 8: pins[9]})]:
        removal = model.remove([7], against=held, method=method)
        smaller = sc.FriedkinJohnsen(
            removal.altered.network, np.delete(model.innate, 7), removal.altered.stubbornness
        )
        before, after = np.delete(settled(model, held), 7), settled(smaller, left)
        close(removal.after, after, model)
        close(removal.effect, before - after, model)


def assert_greedy(model, choice, pins, score):
    """Each pick is a best one, and its total is true. `score` takes the effects on those not pinned."""
    before, size = settled(model), len(model.innate)

    def total(held):
        return score(np.delete(before - settled(model, held), list(held)))

    for pick, reported in zip(choice.chosen, choice.totals[1:], strict=True):
        best = max(total(pins | {m: choice.opinion}) for m in range(size) if m not in pins)
        pins = pins | {pick: choice.opinion}
        close([total(pins), reported], [best, abs(best)], model, 1e-8)


@pytest.mark.parametrize("seed", SEEDS)
def test_each_pick_is_the_best_by_brute_force(seed):
    model = random_model(seed)
    assert_greedy(model, model.choose(4, far_out(model)), {}, lambda falls: np.abs(falls).sum())
    sign, against = (-1) ** seed, dict.fromkeys([3, 8], far_out(model, 3 if seed % 2 == 0 else -4))
    defence = model.defend(against, 3)
    if defence.totals[0]:
        assert defence.opinion == (model.innate.max() if sign > 0 else model.innate.min())
        assert ("falls" if sign > 0 else "rises") in defence.finding()
    assert_greedy(model, defence, against, lambda falls: -np.maximum(sign * falls, 0).sum())


@pytest.mark.parametrize("seed", range(10))
def test_a_horizon_follows_the_steps(seed):
    model = random_model(seed)
    size, opinion, initial = len(model.innate), far_out(model), {4: model.innate[0], 5: model.innate[1]}
    found = model.intervene([2, 7], opinion, horizon=3, recovery=4, initial=initial, watch=[2, 5])
    free = np.r_[model.innate, model.innate]
    free[list(initial)] = list(initial.values())
    pinned = free.copy()
    pinned[[2, 7]] = opinion
    for step in range(8):
        fall = (free - pinned)[:size]
        close(found.curve[step], np.delete(fall, [2, 7]).mean(), model)
        close(found.paths[step], fall[[2, 5]], model)
        if step == 3:
            close(found.after, pinned[:size], model)
        free, pinned = step_matrix(model) @ free, step_matrix(model, [2, 7] * (step < 3)) @ pinned


def test_the_textbook_equilibrium_and_its_conservation_law():
    graph = nx.gnp_random_graph(60, 0.1, seed=1)
    laplacian = nx.laplacian_matrix(graph).toarray()
    innate = np.random.default_rng(0).normal(size=60)
    innate -= innate.mean()
    net = sc.Network.from_networkx(graph, self_loops=False)
    state = sc.FriedkinJohnsen(net, innate, 1 / (1 + laplacian.diagonal())).steady_state()
    x = state.opinions
    np.testing.assert_allclose(x, np.linalg.solve(np.eye(60) + laplacian, innate), atol=1e-14)
    assert x.sum() == pytest.approx(innate.sum(), abs=1e-12)
    assert state.polarization + 2 * x @ laplacian @ x + np.square(x - innate).sum() == pytest.approx(
        innate @ innate
    )


def test_degroots_consensus_is_the_perron_weighted_mean():
    net, innate = sc.examples.network(), np.arange(11.0) ** 2
    model = sc.FriedkinJohnsen(net, innate, 0)
    np.testing.assert_allclose(model.steady_state().opinions, net.perron() @ innate, rtol=1e-14)
    assert model.describe().startswith("DeGroot")


def test_iteration_refuses_a_stubbornness_that_it_cannot_resolve():
    model = sc.FriedkinJohnsen(sc.Network.from_edges([0, 2], [1, 3], "both"), [1, 2, 3, 6], 1e-12)
    with pytest.raises(sc.ConvergenceError, match="cannot bound its error"):
        model.influence(method="iterative")


def test_a_periodic_group_is_named_and_can_still_be_followed():
    net = sc.Network.from_edges(list("abcdxyz"), list("bcdayzx"), "both", self_loops=False)
    model = sc.FriedkinJohnsen(net, np.arange(7), 0)
    for query in (model.steady_state, model.rank, model.influence):
        with pytest.raises(sc.InputError, match="never settle, as 'a', 'b', 'c' and 1 more"):
            query()
    np.testing.assert_allclose(model.intervene({"a": 10}, horizon=1).effect[:4], [-8, -5, 0, -5])
    stubborn = sc.FriedkinJohnsen(net, np.arange(7), [0.1] + [0] * 6)
    np.testing.assert_allclose(stubborn.steady_state().opinions, [0, 0, 0, 0, 5, 5, 5], atol=1e-14)
    agreed = sc.FriedkinJohnsen(net, [1, 1, 1, 1, 4, 5, 6], 0)
    np.testing.assert_allclose(agreed.steady_state().opinions, [1, 1, 1, 1, 5, 5, 5])


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: sc.FriedkinJohnsen(RING.network, [1, 2, np.nan, 4], 0.5), "innate must be finite"),
        (
            lambda: sc.FriedkinJohnsen(RING.network, np.ones((4, 2)), 0.5),
            "innate must be a number, or one for",
        ),
        (lambda: sc.FriedkinJohnsen(RING.network, 1e200, 0.5), "innate must be at most"),
        (lambda: sc.FriedkinJohnsen(RING.network, 1, 1.5), r"stubbornness must be in \[0, 1\]"),
        (lambda: sc.FriedkinJohnsen(RING.network, 1, [0, 1, -0.1, 0]), r"stubbornness must be in \[0, 1\]"),
        (lambda: RING.influence(opinion=np.inf), "opinion must be finite"),
        (lambda: RING.influence(opinion=[0.1, 0.9]), "opinion must be one number"),
        (lambda: RING.intervene({0: [0.1, 0.9]}), "group must give each agent one opinion"),
        (lambda: RING.intervene(pd.Series({0: 1, 2: 3})), "could be labels or opinions"),
        (lambda: RING.remove([0], opinion=1), "opinion is that of the group"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(sc.InputError, match=message):
        call()


def test_a_group_s_opinions_come_in_any_keyed_form():
    model = sc.FriedkinJohnsen(sc.Network.from_edges(list("abc"), list("bca"), "follows"), [1, 2, 5], 0.5)
    ratings = pd.Series({"c": 1, "a": 4})
    for group in (ratings, ratings.astype(float), ratings.to_frame(), dict(ratings)):
        found = model.intervene(group)
        assert (found.after[[2, 0]].tolist(), found.opinions.tolist()) == ([1, 4], [1, 4])
    assert model.intervene({"a": None, "b": 0}).opinions.tolist() == [8 / 3, 0]


def test_an_intervention_shows_how_polarization_and_disagreement_change():
    found, state = RING.intervene({3: 0.0}), RING.steady_state()
    same = sc.FriedkinJohnsen(RING.network, [1, 2, 3, 0], [0.5, 0.5, 0.5, 1]).steady_state()
    assert found.polarization == pytest.approx((state.polarization, same.polarization))
    assert found.disagreement == pytest.approx((state.disagreement, same.disagreement))
    assert "Polarization goes from 5" in found.summary()
    removal = RING.remove([3])
    assert removal.disagreement == pytest.approx((0.2, removal.altered.steady_state().disagreement))


def test_every_query_is_offered_in_the_words_of_opinions():
    for name, _ in inspect.getmembers(sc.Model, inspect.isfunction):
        if name[0] != "_":
            ours = getattr(sc.FriedkinJohnsen, name)
            assert "belief" not in f"{inspect.signature(ours)}{ours.__doc__}", name
    np.testing.assert_array_equal(
        pickle.loads(pickle.dumps(RING.influence))().matrix, RING.influence().matrix
    )
