"""Where a fit starts: one own weight and one weight on others, and the choice of what silence means."""

import numpy as np

from socialcausal._base.compute import Compute
from socialcausal._base.types import Floats
from socialcausal.estimation._filter import Filter
from socialcausal.estimation._panel import Panel

# Two weights need few posts. Telling the two kinds of silence apart takes more.
POSTS_FOR_WEIGHTS, POSTS_FOR_SILENCE = 30_000, 200_000


def first_guess(panel: Panel, silence: str, compute: Compute) -> Filter:
    """With "auto", the filter whose states predict better within cells, where news favours neither."""
    if panel.is_complete:
        state = Filter(panel, False, panel.pooled(0, 0))
        _refit(state, POSTS_FOR_WEIGHTS)
        return state
    found = []
    for held in (True, False) if silence == "auto" else (silence == "held",):
        state = Filter(panel, held, panel.pooled(0.5, 0.25))
        state.predict(compute)
        _refit(state, POSTS_FOR_WEIGHTS)
        state.predict(compute, 2)
        found.append((_refit(state, POSTS_FOR_SILENCE, within=True), state))
    return min(found, key=lambda x: x[0])[1]


def _refit(state: Filter, posts: int, within: bool = False) -> float:
    """Set the weights by pooled least squares. Returns the squares that are left, if asked `within` cells."""
    panel = state.panel
    chosen = np.flatnonzero(panel.sampled(posts)[panel.cells])
    explained = panel.posted[chosen, None, 1:] * (
        np.arange(panel.steps - 1) >= panel.firsts[chosen, None, None]
    )
    heard = panel.matrix(panel.graph)[chosen] @ state.filtered.reshape(panel.size, -1)
    rows = np.empty((3, len(chosen), panel.dimensions, panel.steps - 1))
    rows[0], rows[2] = state.filtered[chosen, :, :-1], panel.values[chosen, :, 1:]
    rows[1] = heard.reshape(len(chosen), panel.dimensions, -1)[:, :, :-1]
    rows *= explained
    weights, left = _least_squares(rows * np.sqrt(panel.precisions / panel.rates)[chosen, None, None])
    state.weights = panel.rescaled(state.weights, *weights)
    if within:
        _, firsts, places = np.unique(panel.cells[chosen], return_index=True, return_inverse=True)
        counts = np.add.reduceat(explained, firsts, dtype=float)
        means = np.add.reduceat(rows, firsts, axis=1) / np.maximum(counts, 1)
        left = _least_squares(rows - means[:, places] * explained)[1]
    return left


def _least_squares(rows: Floats) -> tuple[Floats, float]:
    """The weights of the first two rows in the third, and the sum of squares that is left."""
    gram = np.array([[np.vdot(a, b) for a in rows] for b in rows])
    weights = np.linalg.lstsq(gram[:2, :2], gram[:2, 2])[0]
    return weights, float(gram[2, 2] - weights @ gram[:2, 2])
