"""Water-filling: a budget of bots spent to minimize Σ weight / (offset + bots), whole or in fractions."""

import struct

import numpy as np

from socialcausal._base.types import Floats
from socialcausal._core.bots import stubborn_agents as kernel

# Weights are raised to this share of the largest, so that every bot finds a place below the highest level.
MIN_RELATIVE_WEIGHT = 1e-100
MAX_WATER_LEVEL = 1e200


def allocate(weights: Floats, offsets: Floats, limits: Floats, budget: int) -> Floats:
    """The whole numbers, at most `limits` and summing to `budget`, that minimize the objective.

    Each term is convex, so the optimum takes the largest marginal gains, and those are the ones above
    a threshold. Ties go to the earlier agent. Offsets are positive, and the limits leave room.
    """
    bots = np.zeros(len(weights))
    if budget == 0:
        return bots
    weights = np.maximum(weights / (weights.max() or 1), MIN_RELATIVE_WEIGHT)
    first_gains = weights / (offsets * (offsets + 1)) * (limits > 0)
    # An agent whose first bot is not among the `budget` best gets none.
    passed = max(len(weights) - budget, 0)
    chosen = np.flatnonzero((first_gains >= np.partition(first_gains, passed)[passed]) & (limits > 0))
    bots[chosen] = _fill(weights[chosen], offsets[chosen], limits[chosen], budget)
    return bots


def _fill(weights: Floats, offsets: Floats, limits: Floats, budget: int) -> Floats:
    """Bisect on the bits of 1 / threshold, which ends at two neighbouring doubles within 63 rounds."""
    too_few, enough, counts = np.zeros(len(weights)), limits.copy(), np.empty(len(weights))
    low, high = 0, int(np.float64(MAX_WATER_LEVEL).view(np.int64))
    while high - low > 1:
        middle = (low + high) // 2
        (level,) = struct.unpack("d", struct.pack("q", middle))
        total = kernel.count_bots(weights, offsets, limits, level, counts)
        if total == budget:
            return counts
        if total < budget:
            low, too_few, counts = middle, counts, too_few
        else:
            high, enough, counts = middle, counts, enough
    tied = enough - too_few
    return too_few + np.clip(budget - too_few.sum() - (np.cumsum(tied) - tied), 0, tied)


def relax(weights: Floats, offsets: Floats, budget: int) -> Floats:
    """The optimum in fractions, max(√(λ · weight) − offset, 0), with λ set to spend the budget."""
    roots = np.sqrt(weights)
    active = np.flatnonzero(roots)
    while True:
        # Counting on agents who should get nothing overstates λ, so no agent is dropped in error.
        active_roots, active_offsets = roots[active], offsets[active]
        shares = active_roots * ((budget + active_offsets.sum()) / active_roots.sum()) - active_offsets
        if (shares > 0).all():
            bots = np.zeros(len(weights))
            bots[active] = shares
            return bots
        active = active[shares > 0]
