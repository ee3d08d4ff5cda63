import literal
import numpy as np
import pytest
from scipy.stats import kendalltau

import socialcausal as sc
from socialcausal._base import memory
from socialcausal._base.blas import serial_blas
from socialcausal._base.compute import Compute
from socialcausal._linalg import forward_push
from socialcausal._ranking.approximate import near_pairs, rounds, sketch, verification
from socialcausal.errors import ConvergenceError, InputError, TooLargeError
from socialcausal.model.ranking import ranking_of


def social_network(size, seed=0, connected=True):
    """Heavy-tailed audiences, some mutual links, and uneven weights."""
    rng = np.random.default_rng(seed)
    u, v = rng.integers(size, size=4 * size), (size * rng.random(4 * size) ** 3).astype(int)
    u, v = np.r_[u, v[::4]], np.r_[v, u[::4]]
    if connected:
        ring = rng.permutation(size)
        u, v = np.r_[u, ring], np.r_[v, np.roll(ring, 1)]
    return sc.Network.from_edges(u, v, "follows", rng.lognormal(0, 0.5, len(u)), agents=range(size))


def draws(*shape):
    return np.random.default_rng(1).uniform(0, 0.3, shape)


def true_error(found, exact):
    """The reported measure, written out, over all agents."""
    same = found == exact
    gaps = np.abs(np.where(same, 0, found) - np.where(same, 0, exact))
    between = (found >= np.minimum(found, exact)[:, None]) & (found <= np.maximum(found, exact)[:, None])
    return np.minimum(gaps, (between.sum(axis=1) - 1) / len(found)).mean()


def assert_close(model, **options):
    found, exact = (
        model.rank(method=method, tolerance=1e-3, **options) for method in ("approximate", "exact")
    )
    assert not found.exact and found.damping == exact.damping and found.error <= 1e-3
    for ours, theirs in ((found.log_scores, exact.log_scores), (found.log_air, exact.log_air)):
        assert np.array_equal(np.isfinite(ours), np.isfinite(theirs))
        assert kendalltau(ours, theirs)[0] >= 0.995
    assert true_error(found.log_air, exact.log_air) <= 2e-3


@pytest.mark.parametrize("connected", [True, False])
def test_agrees_with_the_papers_formulas(connected):
    net, d = social_network(150, connected=connected), draws(150)
    with serial_blas():
        effects = literal.influence(net.matrix.toarray(), d, 0.2)
    ranking = sc.Model(net, d, 0.2).rank(method="approximate")
    expected = literal.eigenvector(effects) if connected else literal.damped_score(effects)
    np.testing.assert_allclose(ranking.scores, expected, rtol=0.02, atol=1e-12)
    np.testing.assert_allclose(
        ranking.air, literal.off_diagonal(effects).sum(axis=1) / 149, rtol=0.02, atol=1e-12
    )
    assert "approximate" in ranking.summary()


@pytest.mark.parametrize("connected", [True, False])
@pytest.mark.parametrize(("delta", "strength"), [(0.5, 1), (0.1, 10), (0.02, 1), (0.02, 10)])
def test_asl(delta, strength, connected):
    assert_close(sc.Model(social_network(700, connected=connected), strength * draws(700), delta))


@pytest.mark.parametrize("effect_on", ["combined", "shared"])
@pytest.mark.parametrize("damping", [None, 0.5])
def test_nbsl(damping, effect_on):
    assert_close(sc.Model(social_network(600), draws(600, 2), 0, effect_on=effect_on), damping=damping)


@pytest.mark.parametrize("damping", [None, 0, 0.9])
def test_three_hypotheses_with_signed_informativeness_and_a_dose(damping):
    model = sc.Model(social_network(600), draws(600, 2) - 0.05, 0.2, beta=1.5, truth=1)
    assert_close(model, belief=[0.6, 0.1, 0.3], damping=damping)


def test_a_fitted_model_with_a_delta_for_each_agent():
    delta = np.random.default_rng(2).choice([1e-7, 0.05, 0.4, 1.0], 600)
    assert_close(sc.Model(social_network(600), draws(600) - 0.1, delta, effect_on="shared"))


@pytest.mark.parametrize(("name", "edges"), [("wiki-Vote.txt", "follows"), ("polblogs.mtx", "follows")])
def test_real_graphs(data, name, edges):
    net = sc.read_network(data / name, edges)
    assert_close(sc.Model(net, 10 * draws(len(net)), 0.1))


def test_the_default_tolerance_finds_the_leaders_where_effects_are_far_from_linear(data):
    net = sc.read_network(data / "soc-sign-bitcoinotc.csv.gz", "follows")
    model = sc.Model(net, 10 * draws(len(net)), 0.1)
    found, exact = (model.rank(method=method) for method in ("approximate", "exact"))
    assert found.leaders_sure
    assert np.count_nonzero(exact.ranks[found.ranks <= 100] <= 100) >= 98


def test_agents_who_all_but_tie_are_ordered_and_said_to():
    rng = np.random.default_rng(0)
    cycles = np.array([rng.permutation(3000) for _ in range(3)])
    net = sc.Network.from_edges(cycles.ravel(), np.roll(cycles, 1, 1).ravel(), "both")
    ranking, exact = (sc.Model(net, 0.1, 0.1).rank(method=method) for method in ("approximate", "exact"))
    assert not ranking.leaders_sure and "too close to each other" in ranking.summary()
    assert list(ranking.top(10).index) == list(exact.top(10).index)
    assert np.count_nonzero(exact.ranks[ranking.ranks <= 100] <= 100) >= 98


def test_a_smaller_tolerance_gives_a_smaller_error():
    model = sc.Model(social_network(700, connected=False), 10 * draws(700), 0.1)
    exact = model.rank(method="exact").log_air
    loose, tight = (model.rank(method="approximate", tolerance=tolerance) for tolerance in (0.05, 1e-4))
    assert tight.error <= 1e-4 and true_error(tight.log_air, exact) <= 2e-4
    assert 2 * true_error(tight.log_air, exact) < true_error(loose.log_air, exact) < loose.error


@pytest.mark.parametrize(
    ("net", "d"),
    [
        (sc.Network([[1.0]]), 0.1),
        (sc.Network(np.eye(3)), 0.1),
        (sc.Network.ring(5), 0.0),
        (sc.Network([[0, 1], [1, 0]]), [0.1, 0.3]),
        (sc.Network.from_edges([1, 3], [2, 4], "both"), 0.1),
        (sc.Network.from_edges(range(60), range(1, 61), "follows"), 0.1),
        (sc.Network.fully_connected(40), draws(40)),
    ],
    ids=["one", "no links", "no effects", "periodic", "two camps", "chain", "complete"],
)
def test_degenerate_networks(net, d):
    model = sc.Model(net, d, 0.1)
    found, exact = model.rank(method="approximate"), model.rank(method="exact")
    np.testing.assert_allclose(found.scores, exact.scores, rtol=0.01)
    assert found.damping == exact.damping


def test_the_check_catches_a_faulty_sketch(monkeypatch):
    sound, noise = sketch.Sketch.log_product, np.random.default_rng(0).normal(0, 0.2, 1500)
    monkeypatch.setattr(sketch.Sketch, "log_product", lambda *arguments: sound(*arguments) + noise)
    model = sc.Model(social_network(1500, connected=False), draws(1500), 0.5)
    with pytest.raises(ConvergenceError, match=r"measured error stayed at 0\.0.*tolerance=") as refusal:
        model.rank(method="approximate")
    advised = float(str(refusal.value).split("tolerance=")[1].split()[0])
    assert 0.01 < model.rank(method="approximate", tolerance=advised).error <= advised


def two_communities():
    half = social_network(600).listening.tocoo()
    u, v = np.r_[half.row, half.row + 600, 0, 600], np.r_[half.col, half.col + 600, 600, 0]
    return sc.Network.from_edges(u, v, "follows", np.r_[half.data, half.data, 1e-3, 1e-3])


@pytest.mark.parametrize(("net", "d"), [(two_communities(), 0.1), (sc.Network.ring(1200), draws(1200))])
def test_an_eigenvector_that_does_not_settle_gives_way_to_the_damped_score(monkeypatch, net, d):
    """Between the communities, every row passes its check while their balance is wrong."""
    monkeypatch.setattr(rounds, "MANY_LINKS", 0)
    model = sc.Model(net, d, 0.5)
    found = model.rank(method="approximate")
    assert (found.score, found.fell_back) == ("damped", True)
    assert "CausalRank did not settle" in found.summary()
    np.testing.assert_allclose(found.scores, model.rank(score="damped").scores, rtol=0.02)
    with pytest.raises(ConvergenceError, match=r'did not settle.*score="damped"'):
        model.rank(method="approximate", score="causalrank")
    monkeypatch.setattr("socialcausal._effects.solver.MAX_EXACT_IF_ROUGH", 0)
    assert ranking_of(model, None, None, "auto", None, Compute(), rough=True, score="causalrank").exact


def test_threads_and_repeats_change_nothing(monkeypatch):
    for module, name in ((forward_push, "TASK_MASS"), (near_pairs, "PAIR_CHUNK"), (sketch, "AGENT_CHUNK")):
        monkeypatch.setattr(module, name, 300)
    model = sc.Model(social_network(500), draws(500), 0.2)
    one, three = (model.rank(method="approximate", threads=threads) for threads in (1, 3))
    assert np.array_equal(one.log_scores, three.log_scores)


def test_auto_approximates_where_exact_would_take_too_long(monkeypatch):
    model = sc.Model(social_network(200), 0.1, 0.5)
    assert model.rank().exact
    monkeypatch.setattr("socialcausal._effects.solver.MAX_PAIRS", 100)
    assert not model.rank().exact


def test_errors_count_the_smaller_of_a_gap_and_a_move():
    scores = np.array([-np.inf, 0.0, 1.0, 1.001, 1.002, 5.0, -np.inf, 9.0])
    exact = np.array([-np.inf, 0.5, 1.003, 0.5, 0.5])
    found = verification.errors(scores[[0, 1, 2, 5, 6]], exact, np.sort(scores))[1]
    np.testing.assert_allclose(found, [0, 0, 0.003, 3 / 8, 2 / 8])


def test_refusals(monkeypatch):
    model = sc.Model(social_network(50), 0.1, 0.1)
    with pytest.raises(InputError, match="probability of 0"):
        model.rank([0, 1], method="approximate")
    with pytest.raises(InputError, match="strongly connected"):
        sc.Model(social_network(50, connected=False), 0.1, 0).rank(method="approximate")
    monkeypatch.setattr(memory, "fits", lambda size: False)
    with pytest.raises(TooLargeError, match="approximate ranking"):
        model.rank(method="approximate")
