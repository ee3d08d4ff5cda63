"""How well the last fifth of the posts is predicted by fits to the rest."""

import numpy as np

from socialcausal._base.compute import Compute
from socialcausal._base.types import Floats
from socialcausal.estimation.gcl import mean_forcing
from socialcausal.estimation.posts._estimator import Estimator
from socialcausal.estimation.posts._filter import Filter
from socialcausal.estimation.posts._panel import Panel
from socialcausal.estimation.posts._sample import Sample

PREDICTORS = ("network", "own past and crowd", "own past", "same as before", "Algorithm 2")
TRAINING_SHARE = 0.8
# Each carries what was posted one link further through the silence.
SWEEPS = 4


def held_out_posts(panel: Panel) -> tuple[int, Floats]:
    """The first step that is held out, and from there the posts of agents who had two before it."""
    made = np.cumsum(
        panel.posted.sum(axis=0, dtype=np.int64) - np.bincount(panel.firsts, minlength=panel.steps)
    )
    start = int(np.clip(np.searchsorted(made, TRAINING_SHARE * made[-1]) + 1, 8, panel.steps - 2))
    return start, panel.posted[:, start:] * (panel.posted[:, :start].sum(axis=1, keepdims=True) > 1)


def held_out_errors(sample: Sample, compute: Compute) -> dict[str, float]:
    panel = sample.panel
    if panel is None or not (held_out := held_out_posts(panel))[1].any():
        return dict.fromkeys(PREDICTORS, np.nan)
    start, scored = held_out
    own = _expected(panel.without_links(), start, sample.silence, compute)
    network = _expected(panel, start, sample.silence, compute)

    latest = np.maximum.accumulate(panel.posted * np.arange(panel.steps, dtype=np.int32), axis=1)
    carried = np.take_along_axis(panel.values, latest[:, None], axis=2)
    levels = np.repeat(sample.means[:, :, None], panel.steps, axis=2)
    levels[panel.members] += carried
    ends = levels[:, :, :start].sum(axis=2), levels[:, :, 0], levels[:, :, start - 1]
    paper = (sample.network.listening @ levels.reshape(len(levels), -1)).reshape(levels.shape)
    paper += (mean_forcing(sample.network, 0, *ends, start) - sample.means)[:, :, None]

    guesses = [x[:, :, start:] for x in (network, own + _from_crowd(panel, own, carried, start), own)]
    guesses += [x[:, :, start - 1 : -1] for x in (carried, paper[panel.members])]
    count = scored.sum() * panel.dimensions
    misses = ((panel.values[:, :, start:] - x) * scored[:, None] for x in guesses)
    return {name: float(np.square(x).sum() / count) for name, x in zip(PREDICTORS, misses, strict=True)}


def _expected(panel: Panel, start: int, silence: str, compute: Compute) -> Floats:
    """One-step predictions for all steps, with weights from those before `start`."""
    trained = Estimator.of(panel.until(start), silence, compute).state
    state = Filter(panel, trained.held, trained.weights)
    state.noise_share, state.adjusted = trained.noise_share, trained.adjusted
    state.intercepts[:] = trained.intercepts
    state.sweep(compute, SWEEPS)  # for the news
    state.intercepts[:] = trained.intercepts
    state.predict(compute, SWEEPS)
    return state.expected(compute)


def _from_crowd(panel: Panel, own: Floats, carried: Floats, start: int) -> Floats:
    """What everyone's latest posts and latest surprises add to a prediction from an agent's own past."""
    misses, counts = (panel.values - own) * panel.posted[:, None], panel.posted.sum(axis=0) + 1.0
    surprise = misses.sum(axis=0) / counts
    crowd = np.zeros((2, *surprise.shape))
    crowd[:, :, 1:] = carried.mean(axis=0)[:, :-1], surprise[:, :-1]
    weights = np.sqrt(counts[:start])
    rows, targets = (crowd[:, :, :start] * weights).reshape(2, -1).T, (surprise[:, :start] * weights).ravel()
    return np.tensordot(np.linalg.lstsq(rows, targets)[0], crowd, 1)
