"""Whether the episodes show influence, and if they cannot, why."""

from typing import NamedTuple

import numpy as np
from scipy import special

from socialcausal._base.evidence import NOT_DETECTED, SIGNIFICANCE, SUPPORTED, Evidence
from socialcausal._base.types import Floats, Integers
from socialcausal._base.wording import counted
from socialcausal.estimation._inference import LEVEL, margin, not_testable, smallest_detectable
from socialcausal.estimation.episodes._dynamics import GAP
from socialcausal.estimation.episodes._pooled import Pooled

MIN_EFFECTIVE_UNITS = 2.5  # three, of somewhat unequal size
MIN_ERROR = 1e-7  # without noise, a weight of 0 and its standard error are both rounding
# Neighbours count as alike from the start only if that is both sure and large enough to matter.
ALIKE_SIGNIFICANCE, ALIKE_CORRELATION = 0.001, 0.05


class PeerFindings(NamedTuple):
    """The attributes of `EpisodeFit` by these names. The defaults are for episodes that allow no test."""

    peer_weight: float
    peer_interval: tuple[float, float] = (0.0, 1.0)
    p_value: float = 1.0
    detectable: float = np.inf


def judge(pooled: Pooled, gaps: Floats, crowds: Floats, starts: Integers) -> tuple[PeerFindings, Evidence]:
    """`gaps` and `crowds` are those of the first round."""
    weight, count = float(pooled.coefficients[GAP]), pooled.effective_units
    error = max(float(pooled.draws[:, GAP].std(ddof=1)), MIN_ERROR)
    detectable = smallest_detectable(error, count, SIGNIFICANCE / 2)
    reason = _obstacle(pooled, gaps, crowds, starts)
    if reason or detectable >= 1:
        reason = reason or "there are too few answers for even the strongest to show."
        return PeerFindings(weight), not_testable(reason)
    # Twice the one-sided chance, which keeps false claims under the level if intervals are a little short.
    p_value, half = min(1.0, 2 * float(special.stdtr(count - 1, -weight / error))), error * margin(count)
    found = PeerFindings(weight, (weight - half, weight + half), p_value, detectable)
    size = f"{weight:.2f} ({LEVEL:.0%} interval {weight - half:.2f} to {weight + half:.2f})"
    if p_value < SIGNIFICANCE:
        return found, Evidence(
            SUPPORTED,
            f"The data support influence (p = {p_value:.2g}): in a round, people close {size} of the gap to "
            "those they hear, beyond regression to the mean.",
        )
    return found, Evidence(
        NOT_DETECTED,
        f"No influence was detected (p = {p_value:.2g}): the weight on those heard is {size}. One of "
        f"{detectable:.2f} would have been found four times in five.",
    )


def _obstacle(pooled: Pooled, gaps: Floats, crowds: Floats, starts: Integers) -> str:
    if not pooled.effective_units and not pooled.draws[:, GAP].any():
        return "nobody who answers twice hears a different answer."
    if not pooled.effective_units:
        return (
            "everyone hears everyone, so a move toward the others may be regression to the mean. Add "
            "episodes in which nobody is heard. Forecasts and effects take all of the pull for influence."
        )
    if pooled.effective_units < MIN_EFFECTIVE_UNITS:
        return (
            f"it rests on about {counted(round(pooled.effective_units), 'episode')}, and needs 3. Where "
            "everyone hears everyone, it needs as many controls."
        )
    if correlation := _alike(gaps, crowds, starts, pooled.units):
        return (
            f"first answers already have a correlation of {correlation:.2f} with those of the people heard. "
            "So seats were not drawn at random, and neighbours may move together for other reasons."
        )
    return ""


def _alike(gaps: Floats, crowds: Floats, starts: Integers, units: Integers) -> float:
    """The correlation of first answers with those heard, each less the crowd's. 0 if it may be chance."""
    hears = ~np.isnan(gaps)
    own, heard = np.where(hears, -crowds, 0), np.where(hears, gaps - crowds, 0)
    own_size, heard_size = np.square(own).sum(), np.square(heard).sum()
    sums = np.bincount(units, np.add.reduceat((own * heard).sum(axis=0), starts[:-1]))
    sums = sums[sums != 0]
    if len(sums) < 2 or heard_size <= 1e-12 * own_size:
        return 0.0
    correlation = float(sums.sum() / np.sqrt(own_size * heard_size))
    sure = sums.mean() > margin(len(sums), 1 - ALIKE_SIGNIFICANCE) * sums.std(ddof=1) / np.sqrt(len(sums))
    return correlation if sure and correlation > ALIKE_CORRELATION else 0.0
