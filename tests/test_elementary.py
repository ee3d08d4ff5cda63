import numpy as np
import pytest

from socialcausal._core.linalg import simd_functions

rng = np.random.default_rng(0)
SMALL = 10.0 ** rng.uniform(-300, 0, 5000)
WIDE = np.r_[rng.uniform(-708, 709, 5000), rng.uniform(-2, 2, 5000), SMALL, -SMALL, 0]
POSITIVE = np.r_[SMALL, 1 / SMALL, rng.uniform(0.5, 2, 5000), 1]


def evaluate(x):
    out = np.empty((4, len(x)))
    simd_functions.evaluate(np.asarray(x, float), out)
    return dict(zip(("exp", "expm1", "log", "log1p"), out, strict=True))


@pytest.mark.parametrize(
    ("name", "x"), [("exp", WIDE), ("expm1", WIDE), ("log", POSITIVE), ("log1p", np.r_[POSITIVE, -SMALL])]
)
def test_vector_functions_are_accurate(name, x):
    np.testing.assert_allclose(evaluate(x)[name], getattr(np, name)(x), rtol=1e-15)


def test_limits():
    results = evaluate([-np.inf, -1e9, 0, 1e9, np.inf])
    assert results["exp"].tolist() == [0, 0, 1, np.inf, np.inf]
    assert results["expm1"][:3].tolist() == [-1, -1, 0]
    assert results["log"][2] == -np.inf
