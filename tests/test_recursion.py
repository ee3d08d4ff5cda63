import numpy as np
import pytest
from scipy import sparse

from socialcausal._base.compute import Compute
from socialcausal._linalg import recursion as _recursion
from socialcausal._linalg.recursion import PackedMatrix, Recursion


def heavy_tailed(size, entries, even, seed=0):
    """Has hubs in both directions, and empty rows."""
    rng = np.random.default_rng(seed)
    ends = [rng.permutation(size)[(size * rng.random(entries) ** 3).astype(int)] for _ in range(2)]
    matrix = sparse.csr_array((rng.random(entries), ends), shape=(size, size))
    if even:
        matrix.data[:] = 1
    matrix.data /= np.repeat(matrix.sum(axis=1), np.diff(matrix.indptr))
    return matrix


@pytest.mark.parametrize("even", [True, False])
@pytest.mark.parametrize("columns", [(), (2,), (7,), (8,), (21,)])
@pytest.mark.parametrize(
    ("size", "entries"), [(1, 1), (3, 0), (11, 30), (41, 9000), (43, 9000), (3001, 30_000)]
)
def test_matches_a_scipy_loop(size, entries, columns, even):
    rng = np.random.default_rng(1)
    matrix = heavy_tailed(size, entries, even)
    x, forcing = rng.normal(size=(2, size, *columns))
    scale, keep = rng.random((2, size))
    inputs, pinned = rng.normal(size=(5, *x.shape)), np.arange(size)[1::7]
    links = PackedMatrix(matrix, Compute())
    recursion = Recursion(links, Compute(), x, scale=scale, keep=keep, forcing=forcing, pinned=pinned)
    arranged = inputs.take(links.order, axis=1)
    recursion.advance(3, arranged[:3])
    traced = recursion.trace(2, arranged[3:])

    expected = [x]
    for added in inputs:
        expected.append((scale * (matrix @ expected[-1]).T + keep * expected[-1].T).T + forcing + added)
        expected[-1][pinned] = x[pinned]
    np.testing.assert_allclose(traced[:, links.places], expected[4:], atol=1e-12)
    np.testing.assert_allclose(recursion.values(), expected[5], atol=1e-12)


@pytest.mark.parametrize("even", [True, False])
def test_threads_and_call_sizes_change_no_bit(even, monkeypatch):
    matrix = heavy_tailed(70_000, 200_000, even)
    links, start = PackedMatrix(matrix, Compute()), np.random.default_rng(0).normal(size=(70_000, 8))
    alone, together = (
        Recursion(links, Compute(threads), start, scale=0.9, forcing=1.0) for threads in (1, 5)
    )
    alone.advance(7)
    monkeypatch.setattr(_recursion, "CALL_WORK", 3 * 8 * links.work)
    together.advance(7)
    np.testing.assert_array_equal(alone.values(), together.values())
    for _ in range(7):
        start = 0.9 * (matrix @ start) + 1
    np.testing.assert_allclose(alone.values(), start, atol=1e-12)


@pytest.mark.parametrize("size", [30, 500])
def test_unweighted_links_count_each_entry_off_the_diagonal_as_one(size):
    matrix, x = heavy_tailed(size, 5000, even=False), np.arange(size, dtype=float)
    recursion = Recursion(PackedMatrix(matrix, Compute(), weighted=False), Compute(), x)
    recursion.advance(1)
    np.testing.assert_array_equal(recursion.values(), (matrix > 0) @ x - (matrix.diagonal() > 0) * x)


@pytest.mark.parametrize("columns", [1, 3])
def test_sums_are_those_of_each_step(columns):
    links, sums = PackedMatrix(heavy_tailed(3001, 30_000, even=True), Compute()), np.empty((4, columns))
    states = Recursion(links, Compute(), np.ones((3001, columns)), scale=0.5, forcing=1.0).trace(4, sums=sums)
    np.testing.assert_allclose(sums, states.sum(axis=1))


@pytest.mark.parametrize("columns", [(), (2,)])
def test_constants_serve_every_block_and_a_hub_is_summed_whole(columns):
    size = 5003
    leaves, hub = np.arange(size), np.zeros(size, int)
    matrix = sparse.csr_array((np.full(2 * size, 1 / size), (np.r_[hub, leaves], np.r_[leaves, hub])))
    x = np.random.default_rng(0).normal(size=(size, *columns))
    recursion = Recursion(PackedMatrix(matrix, Compute()), Compute(), x, scale=0.5, keep=0.25, forcing=2.0)
    recursion.advance(3)
    for _ in range(3):
        x = 0.5 * (matrix @ x) + 0.25 * x + 2
    np.testing.assert_allclose(recursion.values(), x, atol=1e-12)
