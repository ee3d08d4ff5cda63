"""Solving for some agents from the known values around them, where no term is subtracted."""

import numpy as np

from socialcausal._base.types import Floats, Integers
from socialcausal._effects.dynamics import Dynamics
from socialcausal._linalg.gth import Factors, factorize


def solve_again(
    dynamics: Dynamics,
    y: Floats,
    drive: Floats,
    lost: Integers,
    factors: Factors | None = None,
    threads: int | None = 1,
) -> None:
    """Make y = γPy + drive hold at the agents `lost`, in place. `factors` are those among them."""
    if factors is None:
        factors = factorize(dynamics.listening, dynamics.delta, lost, threads=threads, progress=False)
    y[:, lost] = 0
    right = np.zeros(y.shape)
    right[:, lost] = (1 - dynamics.delta[lost]) * (dynamics.listening[lost] @ y.T).T + drive[:, lost]
    y += factors.solve(right, threads=threads)
