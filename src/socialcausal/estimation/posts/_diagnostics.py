"""Whether a plain fit can stand, or shared news or measurement noise calls for the adjusted one."""

import numpy as np
from scipy import sparse, special

from socialcausal.estimation._inference import margin
from socialcausal.estimation.posts._filter import Filter
from socialcausal.estimation.posts._pooled import PooledMoments

# Of each check. A false alarm costs only some precision.
FALSE_ALARMS = 0.01
# The two fits differ a little in any case: by about this much in a weight, and this much over an agent's
# posts.
NEGLIGIBLE_WEIGHT, SHORT_SERIES_BIAS = 0.007, 3
# News that adds less than this share to the variance of a cell's mean residual sways no weight.
NEGLIGIBLE_NEWS = 0.05


def shows_news(state: Filter) -> bool:
    """Whether look-alikes' residuals move together by more than their common sources' gaps account for."""
    panel, means = state.panel, state.residual_means
    own = panel.shares**2 * np.einsum("kjt,kjt->k", state.residuals, state.residuals)
    expected = np.bincount(panel.cells, own)
    if state.has_excess:
        errors = (1 / panel.rates - 1) * state.variance * panel.spans * panel.dimensions
        weights, shape = state.weights * panel.shares[panel.listeners], (len(means), panel.size)
        heard = sparse.csr_array((weights, (panel.cells[panel.listeners], panel.sources)), shape)
        expected += heard.power(2) @ errors
        expected -= np.bincount(panel.cells[panel.listeners], weights**2 * errors[panel.sources])
    # Each cell counts by its size, whatever its scale.
    scale = (np.diff(panel.bounds) - 1) / np.maximum(expected, 1e-300) / max(panel.size - len(means), 1)
    by_block = np.add.reduceat(np.einsum("c,cjt,cjt->t", scale, means, means), panel.blocks)
    error = by_block.std(ddof=1) * len(by_block) ** 0.5
    return bool(by_block.sum() - error * margin(len(by_block), 1 - FALSE_ALARMS) > 1 + NEGLIGIBLE_NEWS)


def contradicts(pooled: PooledMoments, posts: float) -> bool:
    """Hausman's idea, by Hotelling's test: do the pooled moments hold at the plain weights, without noise?"""
    # Posts without memory leave the noise share anywhere, so it counts only where it is clear.
    (found, covariance), count = (pooled.free, 3) if pooled.noise_share(0) else (pooled.noiseless, 2)
    slack, blocks = NEGLIGIBLE_WEIGHT**2 + (SHORT_SERIES_BIAS / posts) ** 2, len(pooled.blocks)
    gap = (found - [*pooled.totals, 0])[:count]
    distance = gap @ np.linalg.solve(covariance[:count, :count] + slack * np.eye(count), gap)
    ratio = distance * (blocks - count) / (count * (blocks - 1))
    return bool(special.fdtrc(count, blocks - count, ratio) < FALSE_ALARMS)
