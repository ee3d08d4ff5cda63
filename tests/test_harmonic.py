import literal
import numpy as np
import pytest

import socialcausal as sc


def dense_harmonic(net, delta):
    size = len(net)
    green = np.linalg.inv(np.eye(size) - (1 - delta * np.ones(size))[:, None] * net.listening.toarray())
    return literal.off_diagonal(green / green.diagonal()).sum(axis=0) / (size - 1)


@pytest.mark.parametrize("size", [8, 420])
@pytest.mark.parametrize("kind", literal.KINDS)
def test_harmonic_influence_matches_a_dense_inverse(kind, size):
    rng = np.random.default_rng(size)
    net = literal.random_network(kind, size, rng)
    for delta in (0.1, np.minimum(rng.uniform(0.01, 1.3, size), 1)):
        ranking = sc.Model(net, 0.1, delta, effect_on="shared").rank(score="harmonic")
        expected = dense_harmonic(net, delta)
        assert (ranking.score, ranking.exact, ranking.damping) == ("harmonic", True, None)
        np.testing.assert_allclose(ranking.harmonic, expected, rtol=1e-9, atol=1e-15)
        np.testing.assert_allclose(ranking.scores, expected / expected.sum(), rtol=1e-8, atol=1e-15)
        assert ranking.to_frame().harmonic.round(9).is_monotonic_decreasing


def test_a_barely_heard_agent_keeps_its_digits():
    net = sc.Network.from_edges([0, 0, 1], [0, 1, 1], "follows", [1, 1e-14, 1], self_loops=False)
    heard = net.listening[0, 1]
    harmonic = sc.Model(net, 0.1, 0.5).rank(score="harmonic").harmonic
    np.testing.assert_allclose(harmonic, [0, 0.5 * heard / (1 - 0.5 * net.listening[0, 0])], rtol=1e-12)


def test_without_forgetting_everyone_has_a_harmonic_influence_of_one():
    ranking = sc.Model(sc.examples.network(), 0.1, 0).rank(score="harmonic")
    assert ranking.harmonic.tolist() == [1] * 11
    assert "All tie at 1" in ranking.summary()


def test_scores_by_name():
    model = sc.Model(sc.examples.network(), 0.1, 0.1)
    assert (model.rank().score, model.rank().harmonic) == ("causalrank", None)
    assert np.array_equal(model.rank(score="causalrank").scores, model.rank().scores)
    assert np.array_equal(model.rank(score="damped").scores, model.rank(damping=0.5).scores)
    assert model.rank(damping=0.2, score="damped").damping == 0.2
    for bad in (
        {"score": "katz"},
        {"score": "causalrank", "damping": 0.5},
        {"score": "harmonic", "belief": [0.2, 0.8]},
    ):
        with pytest.raises(sc.InputError):
            model.rank(**bad)
    with pytest.raises(sc.InputError, match="3 strong components"):
        sc.Model(sc.Network.from_edges([1, 2], [0, 1], "follows"), 0.1, 0.1).rank(score="causalrank")


def test_a_model_may_have_a_default_score():
    class Harmonic(sc.Model):
        default_score = "harmonic"

    model = Harmonic(sc.examples.network(), 0.1, 0.1)
    found = [model.rank(**how).score for how in ({}, {"damping": 0.5}, {"belief": [0.2, 0.8]})]
    assert found == ["harmonic", "damped", "causalrank"]


def friendships(size, rng):
    """Clustered, and both ways, so that walks often return."""
    u = np.repeat(np.arange(size), 3)
    v = np.where(
        rng.random(len(u)) < 0.2, rng.integers(size, size=len(u)), (u + rng.integers(1, 6, len(u))) % size
    )
    return sc.Network.from_edges(u, v, "both", rng.lognormal(0, 0.5, len(u)))


@pytest.mark.parametrize("kind", ["friendships", *literal.KINDS])
def test_the_approximation_is_within_its_measured_error(kind):
    rng = np.random.default_rng(1)
    net = friendships(1500, rng) if kind == "friendships" else literal.random_network(kind, 900, rng)
    for delta in (0.1, rng.choice([0.001, 0.05, 1], len(net))):
        model = sc.Model(net, 0.1, delta, effect_on="shared")
        found, exact = (model.rank(score="harmonic", method=method) for method in ("approximate", "exact"))
        heard = exact.harmonic > 0
        assert not found.exact and np.array_equal(found.harmonic > 0, heard)
        assert np.abs(found.log_air[heard] - exact.log_air[heard]).mean() <= 1.5 * found.error <= 0.015
        np.testing.assert_allclose(found.top(100).harmonic[:10], exact.top(10).harmonic, rtol=1e-3)
