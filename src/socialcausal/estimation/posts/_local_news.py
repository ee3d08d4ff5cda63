"""A correction for news that is more local than a cell.

Such news adds about as much to D(0), the covariance along links within a step, as to D(1). Influence adds far
more to D(1). So a simulation of the fitted weights, with no news, shows how much of D(0) they leave
unexplained, and with it how much of D(1) was wrongly credited to them. This is indirect inference.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from socialcausal._base.compute import Compute
from socialcausal._base.types import Floats
from socialcausal.estimation.posts._filter import Filter
from socialcausal.estimation.posts._peer_test import PeerTest

# The autocorrelation of that news in beliefs. With 1 the correction would overshoot for any that fades.
MEMORY = 0.9
# The correction sets in at this many standard errors, and by degrees, since it costs precision.
EVIDENCE = 1.5
WARM_UP = 50


class LocalNews(NamedTuple):
    share: float = 0.0  # how much of the correction is made
    change: float = 0.0  # of the mean weight on others
    error: float = 0.0  # the standard error of a weight that is corrected in full

    @classmethod
    def beside(cls, state: Filter, test: PeerTest, compute: Compute) -> "LocalNews":
        simulated = PeerTest.of(replace(state.panel, values=_simulated(state)), compute)
        scale = test.signal(state.noise) / simulated.variance
        same, earlier = test.slopes(state.panel.totals(state.weights)[0], state.noise)
        # The first contrast is blind to influence, and the second to the news.
        contrasts = np.array([[0, earlier, -same, 0], [0, -MEMORY, 1, 0]]) / (earlier - MEMORY * same)
        news, change = contrasts @ (test.by_block.sum(axis=1) - scale * simulated.by_block.sum(axis=1))
        errors = np.hypot(test.errors(contrasts), scale * simulated.errors(contrasts))
        if news <= EVIDENCE * errors[0] or change >= 0:
            return cls()
        share = float(1 - (EVIDENCE * errors[0] / news) ** 2)
        return cls(share, share * float(change), float(errors[1]))


def _simulated(state: Filter) -> Floats:
    """Posts at the same steps, from these weights alone. A fixed seed keeps the fit repeatable."""
    panel, rng = state.panel, np.random.default_rng(0)
    weights, sizes = panel.matrix(state.weights), np.sqrt(state.variance)[:, None]
    moves = np.ascontiguousarray(panel.posted.T[:, :, None]) | (not state.held)
    states, latest = np.empty((panel.steps, panel.size, panel.dimensions)), np.zeros(panel.values.shape[:2])
    for step in range(-WARM_UP, panel.steps):
        fresh = weights @ latest + sizes * rng.standard_normal(latest.shape)
        latest = states[max(step, 0)] = np.where(moves[step % panel.steps], fresh, latest)
    values = np.ascontiguousarray(states.transpose(1, 2, 0)) * panel.posted[:, None]
    means = values.sum(axis=2, keepdims=True) / np.maximum(panel.posts, 1)[:, None, None]
    return values - means * panel.posted[:, None]
