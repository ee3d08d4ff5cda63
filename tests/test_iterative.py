from functools import partial

import numpy as np
import pytest
from scipy import sparse
from scipy.sparse.linalg import spsolve

import socialcausal as sc
from socialcausal._base.compute import Compute
from socialcausal._linalg import bicgstab, block_iteration
from socialcausal._linalg.bicgstab import BiCGSTAB
from socialcausal._linalg.stationary import perron
from socialcausal.errors import ConvergenceError


def random_network(size, seed, links=4, connected=True):
    rng = np.random.default_rng(seed)
    u, v = rng.integers(size, size=links * size), (size * rng.random(links * size) ** 3).astype(int)
    if connected:
        ring = rng.permutation(size)
        u, v = np.r_[u, ring], np.r_[v, np.roll(ring, 1)]
    weights = rng.exponential(size=len(u))
    return sc.Network.from_edges(u, v, "follows", weights, self_loops=seed % 2 == 0, agents=range(size))


def path(size):
    return sc.Network.from_edges(range(size - 1), range(1, size), "both", self_loops=False)


def direct(net, delta, right, pinned=(), values=0.0, transpose=False):
    size = len(net)
    matrix = sparse.eye_array(size) - sparse.diags_array(np.broadcast_to(1.0 - delta, size)) @ net.listening
    held = np.isin(np.arange(size), pinned).astype(float)
    matrix = sparse.diags_array(1 - held) @ (matrix.T if transpose else matrix) + sparse.diags_array(held)
    right = right.copy()
    right[list(pinned)] = values
    return spsolve(matrix.tocsc(), right).reshape(right.shape)


@pytest.mark.parametrize("transpose", [False, True])
@pytest.mark.parametrize("seed", range(12))
def test_equals_a_direct_solve(seed, transpose):
    rng = np.random.default_rng(seed)
    size, count = [1, 2, 7, 61, 300, 203][seed % 6], [1, 2, 3, 5, 8, 19][seed // 2]
    net = random_network(size, seed, connected=seed % 3 == 0)
    delta = rng.choice([0.01, 0.3, 1.0], size) if seed % 4 else 0.02
    right = rng.normal(size=(size, count))
    found = BiCGSTAB(net.listening, delta).solve(right, Compute(), transpose=transpose)
    np.testing.assert_allclose(found, direct(net, delta, right, transpose=transpose), atol=1e-8)


@pytest.mark.parametrize("transpose", [False, True])
@pytest.mark.parametrize("delta", [0.0, 1e-9, 0.1])
@pytest.mark.parametrize(
    "net",
    [random_network(400, 1), path(200), sc.Network.ring(500), sc.Network(sc.Network.ring(500, 0).listening)],
    ids=["random", "path", "ring", "periodic ring against the sweep"],
)
def test_pinned_agents_hold_their_values(net, delta, transpose):
    rng = np.random.default_rng(0)
    right, pinned, values = rng.random((len(net), 2)), np.array([17, 3]), rng.normal(size=(2, 2))
    found = BiCGSTAB(net.listening, delta).solve(
        right, Compute(), pinned=pinned, values=values, transpose=transpose
    )
    assert (found[pinned] == values).all()
    np.testing.assert_allclose(found, direct(net, delta, right, pinned, values, transpose), rtol=1e-8)


@pytest.mark.parametrize("tolerance", [1e-3, 1e-7])
def test_the_error_is_within_the_stated_bound(tolerance):
    net, delta = random_network(500, 2, connected=False), 0.02
    solver, right = BiCGSTAB(net.listening, delta), np.random.default_rng(0).random(500)
    error = np.abs(solver.solve(right, Compute(), tolerance=tolerance) - direct(net, delta, right)).max()
    assert 0 < error <= tolerance * (right / solver.pivots).max() / delta


def test_relative_solves_get_tiny_entries_right_and_keep_zeros():
    net = sc.Network.from_edges(range(199), range(1, 200), "follows", self_loops=False)
    right = np.eye(200)[150]
    found = BiCGSTAB(net.listening, 0.5).solve(right, Compute(), relative=True)
    np.testing.assert_allclose(found, np.r_[0.5 ** np.arange(150, -1, -1), np.zeros(49)], rtol=1e-9)


def test_columns_of_any_size_are_solved_alike():
    net = random_network(100, 3)
    right, sizes = np.random.default_rng(0).random(100), np.array([0, 1e-250, 1, 1e250])
    found = BiCGSTAB(net.listening, 0.1).solve(np.outer(right, sizes), Compute())
    np.testing.assert_allclose(found, np.outer(direct(net, 0.1, right), sizes), rtol=1e-9)


def test_threads_change_no_bit(monkeypatch):
    monkeypatch.setattr(block_iteration, "CHUNK_LINKS", 32)
    monkeypatch.setattr(block_iteration, "CHUNK_VALUES", 256)
    net = random_network(400, 4)
    solver, right = BiCGSTAB(net.listening, 0.1), np.random.default_rng(0).random((400, 3))
    one, three = (solver.solve(right, Compute(threads)) for threads in (1, 3))
    assert (one == three).all()
    np.testing.assert_allclose(one, direct(net, 0.1, right), rtol=1e-9)


def test_perron_vector():
    np.testing.assert_allclose(perron(path(3).listening, Compute()), [0.25, 0.5, 0.25])
    net = random_network(500, 5)
    vector = perron(net.listening, Compute())
    np.testing.assert_allclose(net.matrix @ vector, vector, rtol=1e-10)
    assert vector.sum() == pytest.approx(1)


def test_perron_vector_across_many_orders_of_magnitude():
    steps = np.arange(29)
    weights = np.repeat([1.0, 99.0], 29)
    net = sc.Network.from_edges(np.r_[steps, steps + 1], np.r_[steps + 1, steps], "follows", weights)
    up, down = net.listening.diagonal(1), net.listening.diagonal(-1)
    expected = np.r_[1, np.cumprod(up / down)]
    np.testing.assert_allclose(perron(net.listening, Compute()), expected / expected.sum(), rtol=1e-9)


def test_a_system_without_a_solution_raises(monkeypatch):
    monkeypatch.setattr(block_iteration, "MAX_SWEEPS", 500)
    with pytest.raises(ConvergenceError, match="larger delta"):
        BiCGSTAB(random_network(50, 6).listening, 0.0).solve(np.ones(50), Compute())
    with pytest.raises(ConvergenceError, match="hears nobody"):
        BiCGSTAB(sc.Network(np.eye(2)).listening, 0.0).solve(np.ones(2), Compute(), pinned=np.array([0]))


@pytest.mark.parametrize("count", [1, 3, 11])
def test_rows_solved_beside_the_equilibrium_equal_exact_ones(count):
    net, d = random_network(200, 7), np.random.default_rng(0).normal(0.1, 0.2, (200, 2))
    model, sources = sc.Model(net, d, 0.1), range(5, 5 + count)
    exact = sc.Model(net, d, 0.1).influence(sources, method="exact").matrix
    for _ in range(2):
        np.testing.assert_allclose(model.influence(sources, method="iterative").matrix, exact, rtol=1e-7)


@pytest.mark.parametrize("seed", range(4))
def test_both_solvers_give_transposed_solves_and_the_diagonal(seed):
    rng = np.random.default_rng(seed)
    net = random_network(600, seed, connected=False) if seed < 2 else path(600)
    delta = rng.choice([0.02, 0.2, 1.0], 600) if seed % 2 else 0.1
    inverse, weights = direct(net, delta, np.eye(600)), np.array([rng.random(600), rng.normal(size=600)])
    system, compute = sc.Model(net, 0.1, delta, effect_on="shared").system, Compute()
    for solver, allowed in ((system.factorized(compute), 1e-12), (system.iterative(compute), 0.01)):
        np.testing.assert_allclose(solver.visits(weights, compute), weights @ inverse, rtol=1e-7)
        np.testing.assert_allclose(solver.visits(weights[0], compute), weights[0] @ inverse, rtol=1e-7)
        assert np.abs(solver.diagonal(compute) / inverse.diagonal() - 1).mean() < allowed


@pytest.mark.parametrize("transpose", [False, True])
@pytest.mark.parametrize(("tolerance", "dtype"), [(1e-4, np.float32), (1e-8, np.float64)])
def test_columns_meet_their_tolerance_down_to_a_floor(tolerance, dtype, transpose):
    net, agents = random_network(500, 3, connected=False), np.arange(3, 16)
    solver = BiCGSTAB(net.listening, 0.1)
    found = solver.columns(agents, Compute(), tolerance, np.full(13, 1e-4), transpose)
    expected = direct(net, 0.1, np.eye(500)[:, agents], transpose=transpose) * solver.pivots[agents]
    assert found.dtype == dtype
    np.testing.assert_allclose(found, expected, rtol=10 * tolerance, atol=1e-3 * tolerance)


@pytest.mark.parametrize("transpose", [False, True])
@pytest.mark.parametrize(
    ("delta", "floor", "local"), [(0.1, 1e-3, True), (0.001, 1e-3, False), (0.1, 0, False)]
)
def test_columns_stay_near_their_agents_only_where_that_is_accurate(
    monkeypatch, delta, floor, local, transpose
):
    monkeypatch.setattr(bicgstab, "NEARBY_FROM", 0)
    rng, size, agents = np.random.default_rng(0), 9000, np.array([4000, 7, 4001])
    ring = np.arange(size)
    net = sc.Network.from_edges(ring, np.roll(ring, 1), "both", rng.uniform(1, 3, size))
    solver, units = BiCGSTAB(net.listening, delta), (ring[:, None] == agents).astype(float)
    found = solver.columns(agents, Compute(), 1e-4, np.full(3, floor), transpose)
    expected = direct(net, delta, units, transpose=transpose) * solver.pivots[agents]
    assert (np.count_nonzero(found.any(axis=1)) < 300) == local
    np.testing.assert_allclose(found, expected, rtol=1e-4 / delta, atol=1e-4 * floor / delta + 1e-280)


@pytest.mark.parametrize("delta", [0.0, 1e-7, 0.1])
def test_the_bound_on_a_walks_length_holds(delta):
    net, pinned = random_network(300, 8), np.array([200])
    solver = BiCGSTAB(net.listening, delta)
    longest = direct(net, delta, solver.pivots, pinned).max()
    assert longest <= solver.walk_length(Compute(), pinned) <= 2 * longest


def two_groups(size, bridge):
    rng = np.random.default_rng(0)
    u = np.tile(np.arange(2 * size), 3)
    v = np.concatenate([rng.permutation(size) + start for start in [0, size] * 3])
    return sc.Network.from_edges(np.r_[u, 0], np.r_[v, size], "both", np.r_[np.ones(len(u)), bridge])


@pytest.mark.parametrize("bridge", [1e-11, 1e-8])
def test_a_small_residual_does_not_pass_for_a_small_error(monkeypatch, bridge):
    """Across the bridge every equation all but holds with the far group left at 0."""
    monkeypatch.setattr("socialcausal._effects.solver.QUICK_CORE", 10)
    model = partial(sc.Model, two_groups(300, bridge), np.repeat([0.1, 0], 300), 0)
    with pytest.raises(ConvergenceError, match="cannot bound its error"):
        model().influence([5], method="iterative")
    exact = model().influence([5], method="exact").log_matrix
    assert exact[0, -1] < -20
    np.testing.assert_allclose(model().influence([5]).log_matrix, exact, rtol=1e-9)
