"""What both ways of ranking compute. |C| leaves out the diagonal, and ρ is its spectral radius.

CausalRank is the eigenvector q of |C|q = ρq. The damped score is the Katz centrality of |C|:
s = |C|·1 + α|C|s, with α = damping / max(ρ, 1). For opinions, their range takes the place of that 1.
"""

from typing import NamedTuple

import numpy as np

from socialcausal._base.types import Floats, Integers
from socialcausal._core.ranking import ties
from socialcausal.errors import Argument, ConvergenceError, InputError, Message, joined, option

DEFAULT_DAMPING, DEFAULT_TOLERANCE = 0.5, 0.01
MAX_USEFUL_ERROR = 0.1
APPROXIMATE_TIE = 1e-12  # its measured error is a mean, so only scores equal to rounding are called tied

DAMPED, HARMONIC = (Argument(f'score="{name}"', "by", name) for name in ("damped", "harmonic"))


class NoEigenvector(InputError):
    def __init__(self, *parts: str) -> None:
        cause = "there is no CausalRank, as no chain of effects leads back to where it began"
        super().__init__(*parts or (cause, "; use ", DAMPED))


class UnsettledError(ConvergenceError):
    """The eigenvector exists, but was not found."""


def unsettled(reason: str) -> UnsettledError:
    return UnsettledError(f"CausalRank did not settle on this network, {reason}; use ", DAMPED)


def inaccurate(error: float, tolerance: float, cause: str, *remedies: str) -> ConvergenceError:
    found = f"its measured error stayed at {error:.2g}, above the tolerance of {tolerance:g}"
    if error < MAX_USEFUL_ERROR:
        remedies = (Message(option("tolerance", float(f"{1.1 * error:.2g}")), " to accept that"), *remedies)
    return ConvergenceError(
        f"no sound approximate ranking: {found}, as {cause}; use ", joined(", or ", remedies)
    )


class Scores(NamedTuple):
    log_scores: Floats  # not normalized
    log_totals: Floats  # the row sums of |C|
    damping: float | None
    error: float
    exact: bool
    sure: bool = True  # of who the leaders are

    def ranked(self) -> tuple[Floats, Integers]:
        """Log-scores that sum to 1 and are equal where they are within their error, and their ranks."""
        return ties.tie(
            self.log_scores, (-self.log_scores).argsort(), self.error if self.exact else APPROXIMATE_TIE
        )


def log_attenuation(damping: float, log_radius: float, log_unit: float) -> float:
    """log α"""
    return np.log(damping) - max(log_radius, log_unit) if damping else -np.inf
