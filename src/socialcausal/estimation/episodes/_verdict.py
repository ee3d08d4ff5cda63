"""Whether the episodes show influence, and if they cannot, why."""

import numpy as np
from scipy import special

from socialcausal._base.evidence import NOT_DETECTED, NOT_TESTABLE, SIGNIFICANCE, SUPPORTED, Evidence
from socialcausal._base.types import Floats, Integers
from socialcausal._base.wording import counted
from socialcausal.estimation.episodes._dynamics import GAP, LEVEL
from socialcausal.estimation.episodes._pooled import Pooled

MIN_EFFECTIVE_UNITS = 2.5  # three, of somewhat unequal size
POWER = 0.8
# Neighbours count as alike from the start only if that is both sure and large enough to matter.
ALIKE_SIGNIFICANCE, ALIKE_CORRELATION = 0.001, 0.05


def margin(effective_units: float, chance: float = (1 + LEVEL) / 2) -> float:
    """The standard errors that an estimate stays under with this chance, by Student's t."""
    return float(special.stdtrit(max(1, effective_units - 1), chance))


def judge(pooled: Pooled, gaps: Floats, crowds: Floats, starts: Integers) -> tuple[Evidence, float]:
    """The verdict, and the smallest weight that would likely have been found. `gaps` are round 0's."""
    if reason := _obstacle(pooled, gaps, crowds, starts):
        return Evidence(NOT_TESTABLE, f"Influence is not testable: {reason}"), np.nan
    weight, error, count = pooled.coefficients[GAP], pooled.draws[:, GAP].std(ddof=1), pooled.effective_units
    needed, half = error * margin(count, 1 - SIGNIFICANCE / 2), error * margin(count)
    detectable = float(needed + error * margin(count, POWER))
    size = f"{weight:.2f} ({LEVEL:.0%} interval {weight - half:.2f} to {weight + half:.2f})"
    if weight > max(needed, 1e-6):  # without noise, both may be rounding
        found = (
            f"in a round, people close {size} of the gap to those they hear, beyond regression to the mean."
        )
        return Evidence(SUPPORTED, f"The data support influence: {found}"), detectable
    found = f"the weight on those heard is {size}. One of {detectable:.2f} would likely have been found."
    return Evidence(NOT_DETECTED, f"No influence was detected: {found}"), detectable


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
    if correlation := _alike(gaps, crowds, starts):
        return (
            f"first answers already have a correlation of {correlation:.2f} with those of the people heard. "
            "So seats were not drawn at random, and neighbours may move together for other reasons."
        )
    return ""


def _alike(gaps: Floats, crowds: Floats, starts: Integers) -> float:
    """The correlation of first answers with those heard, each less the crowd's. 0 if it may be chance."""
    hears = ~np.isnan(gaps)
    own, heard = np.where(hears, -crowds, 0), np.where(hears, gaps - crowds, 0)
    own_size, heard_size = np.square(own).sum(), np.square(heard).sum()
    sums = np.add.reduceat((own * heard).sum(axis=0), starts[:-1])
    sums = sums[sums != 0]
    if len(sums) < 2 or heard_size <= 1e-12 * own_size:
        return 0.0
    correlation = float(sums.sum() / np.sqrt(own_size * heard_size))
    sure = sums.mean() > margin(len(sums), 1 - ALIKE_SIGNIFICANCE) * sums.std(ddof=1) / np.sqrt(len(sums))
    return correlation if sure and correlation > ALIKE_CORRELATION else 0.0
