"""`replace` gives what a new model would, and factorizes only what has changed."""

import numpy as np
import pytest
from opinion_reference import random_model

import socialcausal as sc
from socialcausal._effects import factorization
from socialcausal.model.model import mark_fitted

NET = sc.examples.network()
GIVEN = {"network": NET, "informativeness": np.linspace(0.1, 0.5, 11), "delta": 0.1, "beta": 2}


def effects(model):
    """By the factorization, and the same by the path for tiny networks."""
    matrix = model.influence(model.network.agents).matrix
    np.testing.assert_allclose(
        model.influence().matrix, matrix, rtol=1e-12, atol=1e-14 * np.abs(matrix).max()
    )
    return matrix


@pytest.fixture
def factorized(monkeypatch):
    calls, factorize = [], factorization.factorize
    monkeypatch.setattr(factorization, "factorize", lambda *args: calls.append(1) or factorize(*args))
    return calls


@pytest.mark.parametrize(
    ("changes", "shared"),
    [
        ({}, True),
        ({"informativeness": 0.3}, True),
        ({"informativeness": np.full((11, 3), 0.2), "truth": 2}, True),
        ({"beta": 0.5, "delta": 0.1, "network": NET}, True),
        ({"delta": 0}, False),
        ({"effect_on": "shared"}, False),
    ],
)
def test_a_replaced_model_is_the_new_one(changes, shared, factorized):
    model = sc.Model(**GIVEN)
    replaced = model.replace(**changes)
    found, first = effects(replaced), effects(model)
    assert len(factorized) == (1 if shared else 2)
    fresh = sc.Model(**GIVEN | changes)
    np.testing.assert_array_equal(found, effects(fresh))
    np.testing.assert_array_equal(first, effects(sc.Model(**GIVEN)))
    assert replaced.describe() == fresh.describe()


@pytest.mark.parametrize("seed", range(5))
def test_new_innate_opinions_keep_the_factorization(seed, factorized):
    model, innate = random_model(seed).factorize(), np.arange(14.0) ** 3
    factorized.clear()
    found = effects(model.replace(innate=innate))
    assert not factorized
    fresh = sc.FriedkinJohnsen(model.network, innate, model.stubbornness)
    np.testing.assert_array_equal(found, effects(fresh))


def test_values_follow_their_labels_to_another_network():
    net, other = (sc.Network.from_edges(list(x), list(x[::-1]), "both") for x in ("abcd", "db"))
    model = sc.FriedkinJohnsen(net, dict(a=1, b=2, c=3, d=4), dict(a=0.1, b=0.2, c=0.3, d=0.4))
    moved = model.replace(network=other)
    assert (moved.innate.tolist(), moved.stubbornness.tolist(), moved.graph) == ([4, 2], [0.4, 0.2], other)
    assert sc.Model(other, 0.3, 0.1).replace(network=net).informativeness.tolist() == [[0.3]] * 4
    with pytest.raises(sc.InputError, match="no agent is labelled 'a', 'c'"):
        moved.replace(network=net)


def test_a_fit_s_verdict_stays_and_new_values_are_checked():
    evidence, graph = object(), sc.Network.ring(11)
    for model, changes in [
        (sc.Model(**GIVEN), [{"beta": 3}, {"delta": 0.2}]),
        (sc.FriedkinJohnsen(NET, np.arange(11), 0.5), [{"innate": 1}, {"stubbornness": 0.2}]),
    ]:
        mark_fitted(model, evidence, graph)
        for change in changes:
            assert (model.replace(**change).evidence, model.replace(**change).graph) == (evidence, graph)
            with pytest.raises(sc.InputError, match=next(iter(change))):
                model.replace(**dict.fromkeys(change, np.nan))
    with pytest.raises(sc.InputError, match="truth"):
        sc.Model(NET, np.ones((11, 2)), 0.1, truth=2).replace(informativeness=1)
    with pytest.raises(sc.InputError, match="must learn the truth"):
        sc.Model(NET, 0.1, 0).factorize().replace(informativeness=-0.1).influence()
