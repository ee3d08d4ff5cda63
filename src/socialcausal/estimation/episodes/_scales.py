"""Between answers and states, which are in units that all episodes share and lie within ±`LIMIT`.

States have the shape (options, rounds, seats), so that a kernel takes one option at a time.
"""

from typing import NamedTuple, Self

import numpy as np
from scipy import special

from socialcausal._base.types import Floats, Integers
from socialcausal.estimation._beliefs import CLIP
from socialcausal.estimation.episodes.data import Episodes, episode_means

LIMIT = 4.0
UNBOUNDED, ODDS = ("linear", "log"), ("probability", "log-odds")
MAX_LOG_ODDS = float(special.logit(1 - CLIP))
MAD_TO_DEVIATION = 1.4826  # for normal answers
# The MAD of fewer answers than this is so often small by chance that ordinary ones would be clipped.
STEADY_SIZE = 20


def scale_kind(scale: str) -> str:
    return "plain numbers" if scale in UNBOUNDED else "probabilities" if scale in ODDS else "ratings"


def to_levels(scores: Floats, scale: str) -> Floats:
    """Answers, with options on the last axis, on the scale on which people average them."""
    if scale not in ODDS:
        return np.log(scores) if scale == "log" else scores
    if scores.shape[-1] == 1:
        return np.clip(scores if scale == "log-odds" else special.logit(scores), -MAX_LOG_ODDS, MAX_LOG_ODDS)
    shares = special.softmax(scores, axis=-1) if scale == "log-odds" else scores
    logs = np.log(np.maximum(shares, CLIP))
    return logs - logs.mean(axis=-1, keepdims=True)


def to_scores(levels: Floats, scale: str) -> Floats:
    if scale == "probability":
        return special.expit(levels) if levels.shape[-1] == 1 else special.softmax(levels, axis=-1)
    return np.exp(levels) if scale == "log" else levels


class Units(NamedTuple):
    """A level is centre + spread × state, with one of each for every episode."""

    scale: str
    centres: Floats
    spreads: Floats

    @classmethod
    def of(cls, episodes: Episodes) -> Self:
        """Bounded answers have no wild outliers and share their units already. Others get each episode's."""
        if episodes.scale in UNBOUNDED:
            first = to_levels(episodes.scores[0], episodes.scale)[:, 0]
            return cls(episodes.scale, *_robust_units(first, episodes))
        low, high = (-MAX_LOG_ODDS, MAX_LOG_ODDS) if episodes.scale in ODDS else episodes.bounds
        ones = np.ones(len(episodes))
        return cls(episodes.scale, ones * (low + high) / 2, ones * (high - low) / (2 * LIMIT))

    def states(self, scores: Floats, within: Integers) -> Floats:
        """The states, not yet clipped, of answers in the episodes `within`. Without a spread they are NaN."""
        levels = np.ascontiguousarray(to_levels(scores, self.scale).transpose(2, 0, 1))
        with np.errstate(over="ignore"):
            return (levels - self.centres[within]) / np.where(self.spreads > 0, self.spreads, np.nan)[within]

    def scores(self, states: Floats, within: Integers) -> Floats:
        levels = self.centres[within] + self.spreads[within] * np.clip(states, -LIMIT, LIMIT)
        return to_scores(levels.transpose(1, 2, 0), self.scale)


def _robust_units(first: Floats, episodes: Episodes) -> tuple[Floats, Floats]:
    """The median and the scaled MAD. In a small episode, the MAD may rise toward the standard deviation."""
    within, sizes = episodes.seat_episodes, np.diff(episodes.starts)
    centres, spreads = np.empty((2, len(episodes)))
    for size in np.unique(sizes):  # episodes of one size make a matrix, whose rows sort quickly
        chosen = np.flatnonzero(sizes == size)
        rows = np.sort(first[episodes.starts[chosen, None] + np.arange(size)], axis=1)
        counts = np.count_nonzero(~np.isnan(rows), axis=1)
        centres[chosen] = middle = _medians(rows, 0, counts)
        distances = np.sort(np.abs(rows - middle[:, None]), axis=1)
        # Where most answers tie, the MAD is 0, and the others' distances serve.
        ties = np.count_nonzero(distances == 0, axis=1)
        skipped = np.where((2 * ties > counts) & (ties < counts), ties, 0)
        spreads[chosen] = MAD_TO_DEVIATION * _medians(distances, skipped, counts)
    counts = np.bincount(within, ~np.isnan(first))
    most = np.maximum(1, STEADY_SIZE / np.maximum(counts, 1))
    with np.errstate(over="ignore"):
        relative = (first - centres[within]) / np.where(spreads > 0, spreads, 1)[within]
        deviations = np.sqrt(episode_means(np.square(relative), episodes.starts))
    return centres, spreads * np.clip(deviations, 1, most)


def _medians(rows: Floats, start: Integers | int, stop: Integers) -> Floats:
    """Of each sorted row, from `start` to before `stop`."""
    each = np.arange(len(rows))
    return rows[each, (start + stop - 1) // 2] / 2 + rows[each, (start + stop) // 2] / 2
