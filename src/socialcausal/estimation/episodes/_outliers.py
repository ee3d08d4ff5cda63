"""Answers beyond ±`LIMIT`. An extremist's is heard, and a slip of the pen may not have been."""

from typing import NamedTuple

import numpy as np

from socialcausal._base.types import Floats
from socialcausal.errors import Message, option
from socialcausal.estimation.episodes._scales import LIMIT
from socialcausal.estimation.episodes.data import Episodes, episode_means

# Where high outliers outnumber low ones by this share of all answers, the scale is at fault.
MAX_SKEW = 0.03


class Tamed(NamedTuple):
    states: Floats  # clipped
    heard: Floats  # the same, with NaN for likely slips
    moves: Floats  # those to fit, with NaN for the rest
    notes: list[str]


def tamed(states: Floats, episodes: Episodes) -> Tamed:
    """Clips `states` in place. Where half of an episode lies beyond the limit in a round, nobody is odd.

    A slip is an outlier that the person's answers just before and after contradict. No outlier's own moves
    are fitted, since to keep those of the lasting ones would be to choose by the outcome.
    """
    is_outlier = np.abs(states) > LIMIT * (1 + 1e-9)
    np.clip(states, -LIMIT, LIMIT, out=states)
    if not is_outlier.any():
        return Tamed(states, states, np.diff(states, axis=1), [])
    sides = np.sign(states) * is_outlier  # NaN for no answer
    padded = np.pad(sides, [(0, 0), (1, 1), (0, 0)], constant_values=np.nan)
    agreement = np.fmax(sides * padded[:, :-2], sides * padded[:, 2:])
    is_odd = is_outlier & (episode_means(np.abs(sides), episodes.starts) < 0.5)[..., episodes.seat_episodes]
    slips = is_odd & (agreement < 1)
    notes: list[str] = [
        f"Outliers, clipped at {LIMIT:g} spreads from their episode's first median: {is_outlier.sum():,}. "
        f"Of those, {slips.sum():,} last only one round, and may be slips that nobody heard."
    ]
    if episodes.scale == "linear" and np.nanmin(episodes.scores) >= 0 and np.nanmean(sides) > MAX_SKEW:
        notes.append(
            Message("Outliers are high, as guessed quantities are: try ", option("scale", "log"), ".")
        )
    heard, ordinary = (np.where(x, np.nan, states) for x in (slips, is_odd))
    return Tamed(states, heard, np.diff(ordinary, axis=1), notes)
