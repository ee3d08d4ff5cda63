"""Where a fit starts: one own weight and one weight on others, and the choice of what silence means."""

import numpy as np

from socialcausal._base.compute import Compute
from socialcausal.estimation.posts._filter import Filter
from socialcausal.estimation.posts._panel import Panel

# Two weights need few posts. Telling the two kinds of silence apart takes more.
POSTS_FOR_WEIGHTS, POSTS_FOR_SILENCE = 30_000, 200_000


def first_guess(panel: Panel, silence: str, compute: Compute) -> Filter:
    """With "auto", the filter whose states predict better."""
    if panel.is_complete:
        state = Filter(panel, False, panel.pooled(0, 0))
        _refit(state, POSTS_FOR_WEIGHTS)
        return state
    found = []
    for held in (True, False) if silence == "auto" else (silence == "held",):
        state = Filter(panel, held, panel.pooled(0.5, 0.25))
        state.predict(compute)
        _refit(state, POSTS_FOR_WEIGHTS)
        if not held:  # held states are the posts, under any weights
            state.predict(compute, 2)
        found.append((_refit(state, POSTS_FOR_SILENCE), state))
    return min(found, key=lambda x: x[0])[1]


def _refit(state: Filter, posts: int) -> float:
    """Set the weights by pooled least squares on about this many posts, and return the squares left."""
    panel = state.panel
    chosen = np.flatnonzero(panel.sampled(posts)[panel.cells])
    explained = panel.posted[chosen, 1:] * (np.arange(panel.steps - 1) >= panel.firsts[chosen, None])
    scale = (explained * np.sqrt(panel.precisions / panel.rates)[chosen, None])[:, None]
    heard = panel.matrix(panel.graph)[chosen] @ state.filtered.reshape(panel.size, -1)
    heard = heard.reshape(len(chosen), panel.dimensions, -1)
    rows = [
        x * scale for x in (state.filtered[chosen, :, :-1], heard[:, :, :-1], panel.values[chosen, :, 1:])
    ]
    gram = np.array([[np.vdot(a, b) for a in rows] for b in rows])
    weights = np.linalg.lstsq(gram[:2, :2], gram[:2, 2])[0]
    state.weights = panel.rescaled(state.weights, *weights)
    return float(gram[2, 2] - weights @ gram[:2, 2])
