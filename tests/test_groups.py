"""Attributes in tables, and group effects against the means of the full matrix."""

import numpy as np
import pandas as pd
import pytest

import socialcausal as sc


def grouped(size, seed, ring=False):
    """Three groups, a group of one, and some agents with none."""
    rng = np.random.default_rng(seed)
    u, v = rng.integers(size, size=3 * size), (size * rng.random(3 * size) ** 2).astype(int)
    if ring:
        u, v = np.r_[u, :size], np.r_[v, 1:size, 0]
    net = sc.Network.from_edges(u, v, "follows", rng.random(len(u)) + 0.1, agents=range(size))
    party = {k: "abc"[rng.integers(3)] for k in range(4, size)} | {0: "solo"}
    return net.with_attributes({"party": party}), rng


def block_means(matrix, net):
    party, others = net.attributes["party"].to_numpy(), ~np.eye(len(net), dtype=bool)
    names = sorted(set(party) - {None})
    blocks = [[matrix[np.outer(party == a, party == b) & others] for b in names] for a in names]
    return np.array([[x.mean() if len(x) else np.nan for x in row] for row in blocks])


MODELS = {
    "asl": lambda net, rng: sc.Model(net, rng.random(len(net)), rng.uniform(0.05, 0.5, len(net))),
    "three": lambda net, rng: sc.Model(net, rng.random((len(net), 2)), 0.1),
    "nbsl": lambda net, rng: sc.Model(net, rng.random(len(net)) / 10, 0),
    "opinions": lambda net, rng: sc.FriedkinJohnsen(
        net, rng.normal(5, 3, len(net)), rng.choice([0.2, 1], len(net))
    ),
    "degroot": lambda net, rng: sc.FriedkinJohnsen(net, rng.normal(size=len(net)), 0),
}


@pytest.mark.parametrize("kind", MODELS)
@pytest.mark.parametrize("method", ["exact", "iterative"])
def test_group_effects_are_the_means_of_the_matrix(kind, method):
    net, rng = grouped(40, 0, ring=kind == "nbsl")
    model = MODELS[kind](net, rng)
    whole = model.influence()
    expected = block_means(whole.matrix, net)
    np.testing.assert_allclose(model.influence_by("party", method=method).matrix, expected, 1e-8, 1e-12)
    np.testing.assert_allclose(whole.by("party"), expected, 1e-12, 1e-15)
    assert whole.by("party").index.tolist() == ["a", "b", "c", "solo"]


@pytest.mark.parametrize("method", ["exact", "iterative"])
def test_harmonic_group_effects_follow_the_dense_inverse(method):
    net, rng = grouped(40, 1)
    delta = rng.uniform(0.05, 0.9, 40)
    inverse = np.linalg.inv(np.eye(40) - (1 - delta)[:, None] * net.listening.toarray())
    found = sc.Model(net, 0.1, delta).influence_by("party", harmonic=True, method=method)
    np.testing.assert_allclose(found.matrix, block_means((inverse / inverse.diagonal()).T, net), 1e-8, 1e-14)


def test_sampled_means_are_within_their_errors():
    model = sc.Model(grouped(900, 2)[0], 0.1, 0.1)
    exact, sampled = (model.influence_by("party", method=x) for x in ("exact", "iterative"))
    assert exact.exact and not sampled.exact
    assert (np.abs(sampled.matrix - exact.matrix) < 4 * sampled.errors)[:3, :3].all()
    np.testing.assert_allclose(sampled.matrix[:3, :3], exact.matrix[:3, :3], rtol=0.25)


def test_sampled_means_of_opinions_are_within_a_percent():
    net, rng = grouped(900, 2)
    model = sc.FriedkinJohnsen(net, rng.random(900), 0.2)
    for how in ({"opinion": 2}, {"harmonic": True}):
        exact, sampled = (model.influence_by("party", method=x, **how) for x in ("exact", "iterative"))
        np.testing.assert_allclose(sampled.matrix, exact.matrix, rtol=0.01)


def test_chosen_sources_and_targets_are_averaged_alone():
    net = grouped(30, 3)[0].with_attributes({"party": {1: "x", 2: "x", 3: "y"}})
    result = sc.Model(net, 0.1, 0.1).influence([2, 1], [3, 1, 9])
    assert result.by("party").to_dict("index") == {
        "x": {"x": result.matrix[0, 1], "y": pytest.approx(result.matrix[:, 0].mean())}
    }


def test_attributes_end_each_table_and_never_replace_a_column():
    net = grouped(30, 4)[0].with_attributes({"pagerank": {0: "007"}, "log_effect": {0: "x"}})
    model = sc.Model(net, 0.1, 0.1)
    for result in (
        model.rank(),
        model.intervene([1]),
        model.steady_state(),
        model.choose(2),
        model.remove([5]),
    ):
        frame = result.to_frame()
        assert frame["party"].tolist() == net.attributes["party"][frame.index].tolist()
    frame = model.rank().to_frame()
    assert frame["pagerank"].sum() == pytest.approx(1) and frame["agent_pagerank"][0] == "007"
    assert model.intervene([1]).to_frame()["agent_log_effect"][0] == "x"
    pairs = model.influence([0], [7]).to_frame()
    assert pairs.iloc[0, 2:].tolist() == ["solo", net.attributes["party"][7]]


def test_a_fitted_model_has_the_attributes_and_followers_of_its_graph():
    net = sc.examples.network()
    net = net.with_attributes({"party": {k: "ab"[k % 2] for k in net.agents.tolist()}})
    model = sc.fit(net, sc.simulate(net, sc.Gaussian(sc.examples.means()), 500, delta=0.2, rng=0)).model
    columns = ["in_degree", "pagerank", "party"]
    fitted, assumed = (x.rank().to_frame()[columns].sort_index() for x in (model, sc.Model(net, 0.1, 0.1)))
    pd.testing.assert_frame_equal(fitted, assumed)
    found = model.influence_by("party")
    np.testing.assert_allclose(found.matrix, block_means(model.influence().matrix, net))
    assert found.verdict == model.evidence.verdict


def test_bad_attributes_are_named():
    model = sc.Model(grouped(10, 5)[0], 0.1, 0.1)
    with pytest.raises(sc.InputError, match="no attribute 'Party'; they have 'party'"):
        model.influence_by("Party")
    with pytest.raises(sc.InputError, match="with_attributes"):
        sc.Model(sc.Network.ring(3), 0.1, 0.1).influence().by("party")
    named = sc.Network.ring(1001).with_attributes({"name": {k: f"n{k}" for k in range(1001)}})
    with pytest.raises(sc.InputError, match="1,001 different values"):
        sc.Model(named, 0.1, 0.1).influence_by("name")
