"""The harm of a pinned group: the sum of the moves that it causes in the others, in the way that it pulls."""

from typing import NamedTuple, Self

import numpy as np

from socialcausal._base.types import Flags, Floats
from socialcausal._effects.link import LOG, Baseline, Link
from socialcausal._linalg.logspace import log_sum

NOISE = 1e-11  # a change of this share of the largest state may be no more than the error of a solve


class Harm(NamedTuple):
    """Measured on the `counted` agents, from their `baseline`. A `sign` of 1 counts falls, and −1 rises."""

    baseline: Baseline
    counted: Flags
    sign: int

    @classmethod
    def of(cls, link: Link, baseline: Baseline, counted: Flags, pinned: Floats) -> Self:
        """`pinned` are the states with the whole group in place."""
        return cls(baseline, counted, link.harm_sign(baseline.effects(pinned)[counted]))

    def logs(self, states: Floats) -> Floats:
        """The log of each agent's harm at these states. One who gains has none."""
        change = None
        if not self.baseline.certain:
            change = states - self.baseline.states
            change[np.abs(change) <= NOISE * max(1, np.abs(self.baseline.states).max())] = 0
        harmed = self.counted & ~np.signbit(self.sign * self.baseline.effects(states, change))
        return np.where(harmed, self.baseline.effects(states, change, LOG), -np.inf)

    def log_total(self, states: Floats) -> float:
        return float(log_sum(self.logs(states)))


def share_undone(log_before: float, log_after: Floats | float) -> Floats:
    """0 where there was no harm, and negative where it has grown."""
    if log_before == -np.inf:
        return np.zeros(np.shape(log_after))
    return -np.expm1(np.minimum(np.subtract(log_after, log_before), 700)) + 0.0
