"""The kernels under `fit`, each against a few lines of NumPy."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import optimize

from socialcausal._core.estimation import regression, time_series


def capped_nnls(x, y, prior, ridge, cap):
    """The ridge as extra rows. The cap's price shifts the prior, and is found by a root search."""

    def solution(price):
        rows, targets = (
            np.r_[x.T, np.diag(np.sqrt(ridge))],
            np.r_[y, np.sqrt(ridge) * (prior - price / ridge)],
        )
        return optimize.nnls(rows, targets, maxiter=100 * len(prior))[0]

    if solution(0).sum() <= cap:
        return solution(0)
    most = (x @ y + ridge * prior).max()
    return solution(optimize.brentq(lambda price: solution(price).sum() - cap, 0, most, xtol=1e-13))


@pytest.mark.parametrize("seed", range(60))
def test_regress_finds_the_constrained_optimum(seed):
    rng = np.random.default_rng(seed)
    size, steps = rng.choice([1, 2, 3, 7, 20, 70]), rng.choice([5, 60, 1300])
    dimensions, cap = rng.integers(1, 3), rng.choice([0.3, 0.99, np.inf])
    trend = rng.choice([0, 1, 30]) * rng.standard_normal((dimensions, steps)).cumsum(axis=1) / steps**0.5
    values = rng.standard_normal((size, dimensions, steps)) + trend + rng.normal(size=(size, 1, 1))
    values[0, :, 1:] += np.tensordot(rng.normal(0.5, 1, size) / size, values[:, :, :-1], 1)
    values[-1] = values[size // 2]
    usable = (rng.random((size, steps)) < rng.choice([0.5, 1])).astype(np.uint8)
    usable[0, 1] = 1
    sample = np.arange(1, steps) if seed % 2 else np.r_[1, rng.integers(1, steps, steps)]
    prior, ridges = rng.normal(0.5, 1, size) / size, np.outer([1e4, 10, 0.1], rng.uniform(1, 2, size))
    weights, intercepts = np.empty((3, size)), np.empty((1, 3, dimensions))
    links = np.array([0]), np.array([0, size]), np.arange(size, dtype=np.int32)

    data = regression.Sample(values, usable, sample, size)
    assert not regression.regress(data, *links, np.ones(size), prior, ridges, cap, weights, intercepts)
    errors = np.zeros((3, steps - 2))
    regression.add_errors(values, usable, 2, *links, weights, intercepts, errors)

    rows = sample[usable[0, sample] == 1]
    x, y = values[:, :, rows - 1], values[0][:, rows]
    centred = (
        (x - x.mean(axis=2, keepdims=True)).reshape(size, -1),
        (y - y.mean(axis=1, keepdims=True)).ravel(),
    )
    for ridge, found, intercept, error in zip(ridges, weights, intercepts[0], errors, strict=True):
        assert found.min() >= 0
        assert_allclose(found, capped_nnls(*centred, prior, ridge, cap), atol=1e-5)
        assert_allclose(intercept, y.mean(axis=1) - found @ x.mean(axis=2), atol=1e-10)
        misses = values[0, :, 2:] - np.tensordot(found, values[:, :, 1:-1], 1) - intercept[:, None]
        assert_allclose(error, (misses**2).sum(axis=0) * usable[0, 2:], atol=1e-9)


def test_impute_follows_the_recursion():
    rng = np.random.default_rng(0)
    values, gaps = rng.normal(size=(7, 2, 50)), (rng.random((50, 5)) < 0.6).astype(np.uint8)
    agents, weights, intercepts = np.int32([3, 0, 4]), rng.random((3, 7)) / 7, rng.normal(size=(2, 3))
    expected = values.copy()
    for t in range(1, 50):
        predicted = weights @ expected[:, :, t - 1] + intercepts.T
        expected[agents, :, t] = np.where(gaps[t, agents, None], predicted, expected[agents, :, t])
    links = agents, np.arange(0, 22, 7, dtype=np.int32), np.tile(np.arange(7, dtype=np.int32), 3)
    for start, stop in [(1, 20), (20, 50)]:
        time_series.impute(values, gaps, start, stop, *links, weights.ravel(), intercepts)
    assert_allclose(values, expected)
