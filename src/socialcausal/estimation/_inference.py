"""The levels that both fits are judged by, with Student's t on the blocks or groups behind an estimate."""

from scipy import special

from socialcausal._base.evidence import NOT_TESTABLE, Evidence
from socialcausal.errors import Message

LEVEL, POWER = 0.9, 0.8


def margin(clusters: float, chance: float = (1 + LEVEL) / 2) -> float:
    """The standard errors that an estimate from this many clusters stays under with this chance."""
    return float(special.stdtrit(max(1, clusters - 1), chance))


def smallest_detectable(error: float, clusters: float, significance: float) -> float:
    """The size that a one-sided test finds with the chance `POWER`, given its standard error."""
    return error * (margin(clusters, 1 - significance) + margin(clusters, POWER))


def not_testable(reason: str) -> Evidence:
    return Evidence(NOT_TESTABLE, Message("Influence is not testable in these data: ", reason))
