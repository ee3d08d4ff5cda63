"""Answers beyond ±`LIMIT`. An extremist's is heard, and a slip of the pen may not have been."""

import numpy as np

from socialcausal._base.types import Floats
from socialcausal.errors import Message, option
from socialcausal.estimation.episodes._scales import LIMIT
from socialcausal.estimation.episodes.data import Episodes, episode_means

# Where high outliers outnumber low ones by this share of all answers, the scale is at fault.
MAX_SKEW = 0.03


def tamed(states: Floats, episodes: Episodes) -> tuple[Floats, Floats, list[str]]:
    """The states clipped in place; the same with NaN for likely slips, which are not to be fitted; and notes.

    A slip is an outlier that the person's answers just before and after contradict, in a round in which most
    of the episode's answers are no outliers.
    """
    is_outlier = np.abs(states) > LIMIT * (1 + 1e-9)
    np.clip(states, -LIMIT, LIMIT, out=states)
    if not is_outlier.any():
        return states, states, []
    sides = np.sign(states) * is_outlier  # NaN for no answer
    padded = np.pad(sides, [(0, 0), (1, 1), (0, 0)], constant_values=np.nan)
    agreement = np.fmax(sides * padded[:, :-2], sides * padded[:, 2:])
    is_rare = episode_means(np.abs(sides), episodes.starts) < 0.5
    slips = is_outlier & (agreement < 1) & is_rare[..., episodes.seat_episodes]
    notes: list[str] = [
        f"Outliers, clipped at {LIMIT:g} spreads from their episode's first median: {is_outlier.sum():,}. "
        f"Those that last one round only may be slips, and are not fitted: {slips.sum():,}."
    ]
    if episodes.scale == "linear" and np.nanmin(episodes.scores) >= 0 and np.nanmean(sides) > MAX_SKEW:
        notes.append(
            Message("Outliers are high, as guessed quantities are: try ", option("scale", "log"), ".")
        )
    return states, np.where(slips, np.nan, states), notes
