"""Effects under NBSL, from walks that end at one central agent.

With N their visits over the pivots, pinning m at c gives ỹ_k = h_k + c − h_m + D·(N_mm − N_km) / b_m. Here
h = N·βd, b is the Perron vector scaled to 1 at the centre, and D = b·βd, as in factorization.py.
"""

from dataclasses import replace

import numpy as np

from socialcausal._base.compute import Compute
from socialcausal._base.types import Floats, Integers
from socialcausal._effects.dynamics import Dynamics
from socialcausal._effects.iterated import IterativeSolver


class CentredWalks:
    """`base` is each target's own part of its new state."""

    def __init__(self, dynamics: Dynamics, dose: Floats, compute: Compute) -> None:
        self.centre, self._link = dynamics.out_weights.argmax(), dynamics.link
        ends, forcing = (np.arange(dynamics.size) == self.centre).astype(float), dynamics.forcing.T
        self.solver = IterativeSolver(replace(dynamics, delta=ends))
        krylov = self.solver.krylov
        h = krylov.solve(forcing * (1 - ends[:, None]), compute).T.copy()
        b = krylov.solve(dynamics.transition.T @ ends, compute, transpose=True, relative=True)
        self.base, self._offset = h - dynamics.readout[1], dose[:, None] - h
        self._slope = np.outer(b @ forcing, (1 - ends) / np.maximum(b * krylov.pivots, 1e-30))

    def effects(self, base: Floats, sources: Integers | slice, missed: Floats, form: int) -> Floats:
        """C, where `missed` is V[m, m] − V[k, m]. The arguments broadcast."""
        states = base + self._offset[:, sources] + self._slope[:, sources] * missed
        flat = states.reshape(len(states), -1)
        certain = self._link.at(np.broadcast_to(np.inf, flat.shape), certain=True)
        return certain.effects(flat, None, form).reshape(states.shape[1:])
