import pickle

import literal
import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import socialcausal as sc
from socialcausal._base.compute import Compute
from socialcausal._linalg import dense_inverse, gth


def random_case(kind, seed):
    rng = np.random.default_rng(seed)
    net = literal.random_network(kind, int(rng.choice([3, 12, 40, 130])), rng)
    wrong = int(rng.integers(1, 4))
    delta = float(rng.choice([0.02, 0.3, 0.9] if kind == "disconnected" else [0, 0, 0.02, 0.3, 0.9]))
    d = rng.uniform(-0.2 if delta else 0, 0.3, (len(net), wrong)) * rng.choice([0.01, 1, 10])
    return net, d, delta, float(rng.uniform(0.5, 1.5)), rng.dirichlet(np.ones(wrong + 1))


@pytest.mark.parametrize("seed", range(8))
@pytest.mark.parametrize("kind", literal.KINDS)
def test_all_pairs_match_a_solve_for_each_agent(kind, seed):
    net, d, delta, beta, belief = random_case(kind, seed)
    model = sc.Model(net, d, delta, beta)
    with np.errstate(over="ignore"):
        expected = literal.influence(net.matrix.toarray(), d, delta, beta, belief)
    result = model.influence(belief=belief)
    np.testing.assert_allclose(result.matrix, expected, rtol=1e-8, atol=1e-11)
    np.testing.assert_allclose(np.exp(result.log_matrix), np.abs(result.matrix), rtol=1e-7, atol=1e-300)
    rng = np.random.default_rng(seed)
    for counts in ((2, 3), (len(net), 1), (len(net) - 1, 2)):
        sources, targets = (rng.permutation(len(net))[:count] for count in counts)
        part = model.influence(sources, targets, belief)
        np.testing.assert_allclose(part.matrix, result.matrix[sources][:, targets], rtol=1e-8, atol=1e-15)
    iterated = model.influence([2, 0], belief=belief, method="iterative")
    np.testing.assert_allclose(iterated.matrix, expected[[2, 0]], rtol=1e-6, atol=1e-9)
    assert result.exact
    assert not iterated.exact


@pytest.mark.parametrize("effect_on", ["combined", "shared"])
@pytest.mark.parametrize("kind", literal.KINDS)
def test_each_agent_may_forget_at_its_own_rate(kind, effect_on):
    rng = np.random.default_rng(3)
    net = literal.random_network(kind, 110, rng)
    delta = rng.choice([0.01, 0.4, 1 if effect_on == "shared" else 0.99], len(net))
    d = rng.normal(0.1, 0.2, (len(net), 2))
    expected = literal.shared_influence(net.matrix.toarray(), d, delta, 0.8, effect_on)
    model = sc.Model(net, d, delta, 0.8, effect_on=effect_on)
    np.testing.assert_allclose(model.influence().matrix, expected, rtol=1e-8, atol=1e-12)
    np.testing.assert_allclose(model.influence([5], method="iterative").matrix, expected[[5]], atol=1e-9)


def test_steady_state_keeps_the_order_of_the_hypotheses():
    rng = np.random.default_rng(0)
    net, d = literal.random_network("weighted", 20, rng), rng.random((20, 2))
    ratios = literal.idle_ratios(net.matrix.toarray(), d, 0.2, 0.5)
    state = sc.Model(net, d, 0.2, 0.5, truth=1).steady_state()
    np.testing.assert_allclose(state.log_ratios, ratios, rtol=1e-12)
    np.testing.assert_allclose(np.log(state.beliefs[:, [1]] / state.beliefs[:, [0, 2]]), ratios, rtol=1e-12)
    np.testing.assert_allclose(state.to_frame().sum(axis=1), 1)
    assert sc.Model(net, d, 0, truth=2).steady_state().beliefs[7].tolist() == [0, 0, 1]
    moved = sc.Model(net, d, 0.2, truth=1).influence(belief=[0.5, 0.2, 0.3]).matrix
    np.testing.assert_allclose(
        moved, literal.influence(net.matrix.toarray(), d, 0.2, 1, [0.2, 0.5, 0.3]), atol=1e-13
    )


@pytest.mark.parametrize("method", ["exact", "iterative"])
@pytest.mark.parametrize("delta", [0, 0.2])
def test_a_zero_in_the_dose_gives_the_limit(delta, method):
    model = sc.Model(sc.examples.network(), sc.examples.informativeness(), delta)
    idle = np.tile(model.steady_state().beliefs[:, 0], (11, 1))
    np.testing.assert_allclose(model.influence(belief=[0, 1], method=method).matrix, idle, rtol=1e-10)
    certain = model.influence(belief=[1, 0], method=method)
    np.testing.assert_allclose(certain.matrix, idle - 1, rtol=1e-10)
    assert delta or np.isneginf(certain.log_matrix).all()


def test_a_ruled_out_hypothesis_drops_out_under_nbsl():
    net, d = sc.examples.network(), sc.examples.informativeness()
    three = sc.Model(net, np.column_stack([d, d[::-1]]), 0).influence(belief=[0.3, 0.7, 0])
    np.testing.assert_allclose(
        three.matrix, literal.influence(net.matrix.toarray(), d, 0, 1, [0.3, 0.7]), atol=1e-14
    )


def test_influence_goes_only_where_a_path_leads():
    net = sc.Network.from_edges([0, 1, 2, 2, 3, 3], [1, 2, 0, 3, 4, 5], "influences")
    result = sc.Model(net, 0.1, 0.1).influence()
    assert (result.matrix[:3, 3:] > 0).all()
    assert (result.matrix[3:, :3] == 0).all()
    assert np.isneginf(result.log_matrix[3:, :3]).all()


def test_the_order_of_the_edges_changes_nothing():
    edges = [("a", "b"), ("b", "c"), ("c", "a"), ("c", "d"), ("d", "b")]
    d = {"d": 0.4, "a": 0.1, "b": 0.0, "c": 0.2}
    tables = [
        sc.Model(sc.Network.from_edges(*zip(*order, strict=True), "follows"), given, 0.1)
        .influence()
        .to_frame()
        for order, given in ((edges, d), (edges[::-1], pd.Series(d)))
    ]
    pd.testing.assert_frame_equal(tables[0].effect.unstack(), tables[1].effect.unstack(), check_like=True)


def test_a_small_delta_on_separate_camps_equals_each_camp_alone():
    camp = sc.examples.network()
    both = sc.Network(sparse.block_diag([camp.matrix] * 2))
    alone = sc.Model(camp, 0.1, 1e-8).influence().log_matrix
    together = sc.Model(both, 0.1, 1e-8).influence().log_matrix
    np.testing.assert_allclose(together[:11, :11], alone, rtol=1e-9)
    np.testing.assert_allclose(together[11:, 11:], alone, rtol=1e-9)


def test_agents_who_are_barely_heard():
    """On a chain that leans one way, the Perron vector falls by 1e-36, and a sum gives each log-ratio."""
    size, back = 40, 0.9
    matrix = np.diag(np.full(size - 1, back), 1) + np.diag(np.full(size - 1, 1 - back), -1)
    matrix += np.diag(1 - matrix.sum(axis=0))
    logs = sc.Model(sc.Network(matrix), 0.1, 0).influence().log_matrix
    steps_back = np.cumsum(((1 - back) / back) ** np.arange(size))[::-1] / back  # from k to k − 1
    for m in range(size - 1):
        ratios = 0.1 * (np.cumsum(steps_back[m + 1 :]) - 1)
        np.testing.assert_allclose(logs[m, m + 1 :], -np.logaddexp(0, ratios), rtol=1e-9)


@pytest.mark.parametrize("size", [97, 700, 2100])
def test_dense_inversion(size):
    rng = np.random.default_rng(size)
    weights, leak = rng.random((size, size)) * (1 - np.eye(size)), rng.random(size)
    inverse = weights.T.copy()
    dense_inverse.invert(inverse, leak.copy(), Compute(3))
    probe = rng.normal(size=size)
    np.testing.assert_allclose(
        ((leak + weights.sum(axis=1)) * probe - weights @ probe) @ inverse, probe, atol=1e-10
    )


def test_a_panel_of_a_wide_core():
    """Threaded LU crashes on this shape in some SciPy wheels. The core's own step must not."""
    size, panel = 12_500, 128
    rng = np.random.default_rng(0)
    matrix = np.zeros((size, size))
    matrix[:panel], matrix[:, :panel] = rng.random((panel, size)), rng.random((size, panel))
    np.fill_diagonal(matrix, 0)
    block = np.diag(1 + matrix[:, :panel].sum(axis=0)) - matrix[:panel, :panel]
    expected = matrix[-1, :panel] @ np.linalg.solve(block, matrix[:panel, -50:])
    dense_inverse._sweep(matrix, np.ones(size), 0, panel, Compute(2))
    np.testing.assert_allclose(matrix[-1, -50:], expected, rtol=1e-10)


@pytest.mark.parametrize("kind", ["directed", "hubs", "disconnected"])
def test_sparse_elimination_solves_both_ways(kind):
    rng = np.random.default_rng(5)
    net = literal.random_network(kind, 1500, rng)
    delta, kept = rng.uniform(0.01, 1, 1500), np.flatnonzero(rng.random(1500) < 0.95)
    factors = gth.factorize(net.listening, delta, kept, Compute())
    assert len(factors.core) < 800
    system = (sparse.eye_array(1500) - sparse.diags_array(1 - delta) @ net.listening).tocsr()[kept][:, kept]
    right = rng.normal(size=(2, 1500))
    for transposed in (False, True):
        x = factors.solve(right, Compute(), transposed)
        assert not np.delete(x, kept, axis=1).any()
        np.testing.assert_allclose(
            x[:, kept] @ (system if transposed else system.T), right[:, kept], atol=1e-11
        )


@pytest.mark.parametrize("delta", [0, 0.1])
def test_a_network_with_a_sparse_part_and_a_core(delta):
    rng = np.random.default_rng(2)
    net, d = literal.random_network("hubs", 900, rng), rng.uniform(0, 0.02, (900, 1))
    model, matrix = sc.Model(net, d, delta), net.matrix.toarray()
    result = model.influence(threads=3)
    idle = literal.belief_in_truth(literal.idle_ratios(matrix, d, delta, 1)) if delta else np.ones(900)
    for m in (0, 1, 450):
        pinned = literal.belief_in_truth(literal.pinned_ratios(matrix, d, delta, 1, m, [0]))
        np.testing.assert_allclose(np.delete(result.matrix[m], m), np.delete(idle, m) - pinned, atol=1e-12)
    np.testing.assert_allclose(sc.Model(net, d, delta).influence(threads=1).matrix, result.matrix, rtol=1e-9)
    np.testing.assert_allclose(model.influence(targets=[7, 3]).matrix, result.matrix[:, [7, 3]], rtol=1e-9)


@pytest.mark.parametrize(("delta", "scale"), [(0.1, 0.1), (0.1, 300), (0, 5)])
@pytest.mark.parametrize("per", ["source", "target", "both"])
def test_strongest_effects_are_the_largest_of_all_pairs(per, delta, scale):
    rng = np.random.default_rng(4)
    net = literal.random_network("weighted", 1100, rng)
    model = sc.Model(net, scale * rng.uniform(-1 if delta else 0, 1, 1100), delta)
    everything = model.influence()
    logs = everything.log_matrix - np.diag(np.full(1100, np.inf))
    result = model.strongest_effects(3, per)
    found = result.matrix.tocoo()
    np.testing.assert_allclose(found.data, everything.matrix[found.row, found.col], rtol=1e-8, atol=1e-300)
    np.testing.assert_allclose(result.log_effects, logs[found.row, found.col], rtol=1e-9, atol=1e-9)
    kept = np.full(logs.shape, -np.inf)
    kept[found.row, found.col] = result.log_effects
    for axis in {"source": [1], "target": [0], "both": [0, 1]}[per]:
        largest = [np.sort(table, axis=axis).take([-1, -2, -3], axis) for table in (kept, logs)]
        np.testing.assert_allclose(*largest, rtol=1e-9, atol=1e-9)
    assert found.nnz <= 3 * 1100 * (1 + (per == "both"))
    np.testing.assert_allclose(result.to_frame().log_effect[:3], everything.top(3).log_effect, atol=1e-9)


@pytest.mark.parametrize("logs", [False, True])
def test_all_pairs_go_to_a_file(tmp_path, logs):
    model = sc.Model(literal.random_network("disconnected", 900, np.random.default_rng(0)), 0.1, 0.1)
    model.save_influence(tmp_path / "pairs.npy", [0.2, 0.8], logs=logs)
    result = model.influence(belief=[0.2, 0.8])
    np.testing.assert_array_equal(
        np.load(tmp_path / "pairs.npy"), result.log_matrix if logs else result.matrix
    )


def test_all_pairs_of_a_huge_network_are_refused_at_once():
    with pytest.raises(sc.TooLargeError, match=r"1,000,000 × 1,000,000 effects needs 7,450.6 GiB.*sources="):
        sc.Model(sc.Network.ring(1_000_000), 0.1, 0.1).influence()


CAMPS = sc.Network.from_edges([1, 3], [2, 4], "both")
RING = sc.Network.ring(3)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: sc.Model(RING, [0.1, np.nan, 0.1], 0.1), r"informativeness must be finite.*\[1\]"),
        (lambda: sc.Model(RING, [0.1, 0.1], 0.1), "one entry for each of 3 agents"),
        (lambda: sc.Model(RING, np.ones((3, 2, 2)), 0.1), "shape"),
        (lambda: sc.Model(RING, {0: 1, 1: 1}, 0.1), "no value for 2"),
        (lambda: sc.Model(RING, 0.1, 1), r"delta must be in \[0, 1\)"),
        (lambda: sc.Model(RING, 0.1, [0.1, -0.1, 0]), "delta must be in"),
        (lambda: sc.Model(RING, 0.1, np.nan), "delta must be in"),
        (lambda: sc.Model(RING, 0.1, 0.1, beta=0), "beta must be in"),
        (lambda: sc.Model(RING, 0.1, 0.1, truth=2), "truth must be a whole number from 0 to 1"),
        (lambda: sc.Model(np.eye(3), 0.1, 0.1), "must be a Network"),
        (lambda: sc.Model(RING, 0.1, 0.1).influence(["x"]), "no agent is labelled 'x'"),
        (lambda: sc.Model(RING, 0.1, 0.1).influence([]), "names no agent"),
        (lambda: sc.Model(RING, 0.1, 0.1).influence(targets=[1, 1]), "more than once"),
        (lambda: sc.Model(RING, 0.1, 0.1).influence(belief=[0.5, 0.6]), "must sum to 1"),
        (lambda: sc.Model(RING, 0.1, 0.1).influence(belief=[1.5, -0.5]), "negative"),
        (lambda: sc.Model(RING, 0.1, 0.1).rank([0.2, 0.3, 0.5]), "each of 2 hypotheses"),
        (lambda: sc.Model(RING, 0.1, 0.1).rank(damping=1), "damping must be in"),
        (
            lambda: sc.Model(CAMPS, 0.1, 0).rank(),
            "2 strong components; use delta > 0, or net.largest_component",
        ),
        (lambda: sc.Model(CAMPS, 0.1, 1e-12).influence(), "delta must be at least 1e-08"),
        (lambda: sc.Model(RING, [0.1, -0.2, 0.1], 0).influence(), "must learn the truth"),
        (lambda: sc.Model(RING, 0, 0).steady_state(), "must learn the truth"),
    ],
)
def test_bad_input_names_the_cause(call, message):
    with pytest.raises(sc.InputError, match=message):
        call()


def test_the_papers_formula_can_be_applied_where_the_truth_is_not_learned():
    d = np.array([0.1, -0.3, 0.1])
    model = sc.Model(RING, d, 0, assume_learning=True)
    assert not model.learns_truth
    np.testing.assert_allclose(model.influence().matrix, literal.influence(RING.matrix.toarray(), d, 0))


def test_models_and_results_are_frozen_and_keep_no_hold_on_the_input():
    d, belief = np.full(3, 0.1), np.array([0.3, 0.7])
    model = sc.Model(RING, d, 0.1)
    d[:] = 5
    result = model.influence(belief=belief)
    assert belief.flags.writeable
    np.testing.assert_array_equal(result.matrix, sc.Model(RING, 0.1, 0.1).influence(belief=belief).matrix)
    with pytest.raises(AttributeError):
        model.delta = 0.2
    with pytest.raises(ValueError, match="read-only"):
        result.matrix[0, 0] = 1
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(result)).log_matrix, result.log_matrix)
    assert "number 0 is true" in repr(result)


def test_a_belief_indexed_by_hypothesis_is_read_by_its_index():
    model, belief = sc.Model(RING, 0.1, 0.1), pd.Series({1: 0.9, 0: 0.1})
    expected = model.influence(0, belief=[0.1, 0.9]).matrix[0]
    np.testing.assert_array_equal(model.influence(0, belief=belief).matrix[0], expected)
    np.testing.assert_allclose(model.intervene({0: belief}).effect, expected)
    np.testing.assert_allclose(model.intervene([0], belief).effect, expected)


def test_a_delta_too_near_to_1_is_refused_unless_effects_are_on_the_shared_belief():
    net = sc.Network.ring(3)
    for delta in (1 - 1e-12, [0.1, 1 - 1e-12, 0.1]):
        with pytest.raises(sc.InputError, match=r"delta must be at most 0\.999999"):
            sc.Model(net, 100, delta)
        assert sc.Model(net, 100, delta, effect_on="shared").influence().exact


def test_top_keeps_an_effect_that_underflows_where_no_source_is_a_target():
    result = sc.Model(sc.Network.ring(3), {0: 0, 1: 0, 2: 2000}, 0.5).influence([0], [1, 2])
    assert result.matrix[0, 1] == 0
    np.testing.assert_array_equal(result.top(2)["log_effect"], result.log_matrix[0])
