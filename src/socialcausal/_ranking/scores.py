"""What both ways of ranking compute. |C| leaves out the diagonal, and ρ is its spectral radius.

CausalRank is the eigenvector q of |C|q = ρq. The damped score is the Katz centrality of |C|:
s = |C|·1 + α|C|s, with α = damping / max(ρ, 1).
"""

from typing import NamedTuple

import numpy as np

from socialcausal._base.types import Floats, Integers
from socialcausal._core.ranking import ties

DEFAULT_DAMPING = 0.5
APPROXIMATE_TIE = 1e-12  # its measured error is a mean, so only scores equal to rounding are called tied


class NoEigenvector(Exception):
    """No chain of effects leads back to where it began."""


class Scores(NamedTuple):
    log_scores: Floats  # not normalized
    log_totals: Floats  # the row sums of |C|
    damping: float | None
    error: float
    exact: bool

    def ranked(self) -> tuple[Floats, Integers]:
        """Log-scores that sum to 1 and are equal where they are within their error, and their ranks."""
        return ties.tie(
            self.log_scores, (-self.log_scores).argsort(), self.error if self.exact else APPROXIMATE_TIE
        )


def log_attenuation(damping: float, log_radius: float) -> float:
    """log α"""
    return np.log(damping) - max(log_radius, 0) if damping else -np.inf
