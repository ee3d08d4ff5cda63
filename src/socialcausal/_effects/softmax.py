"""The link for beliefs. States are log-ratios λ of the truth to each wrong hypothesis, and the outcome is

μ(truth) = 1 / (1 + Σ exp(−λ))
"""

from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike

from socialcausal._base import checks
from socialcausal._base.threads import cached_property
from socialcausal._base.types import Floats, Integers
from socialcausal._core.effects import link as kernel
from socialcausal._core.linalg.logspace import softmax_columns
from socialcausal._effects.link import EXTREME_STATE, LOG, VALUE, Baseline, Link
from socialcausal._linalg.logspace import log_ratios, log_sum
from socialcausal.errors import InputError, argument

DEFAULT_DOSES = (0.01, *(np.arange(1, 20) / 20), 0.99)


class SoftmaxBaseline(Baseline):
    @cached_property
    def softmax(self) -> Floats:
        """Two rows that sum to −log μ(truth), and then μ with the truth first."""
        return softmax_columns(self.states)

    @property
    def outcomes(self) -> Floats:
        return self.softmax[2].copy()

    def effects(self, pinned: Floats, change: Floats | None = None, form: int = VALUE) -> Floats:
        if change is None:
            change = pinned if self.certain else pinned - self.states
        out = np.empty(pinned.shape[1])
        kernel.effects(self, np.ascontiguousarray(pinned), np.ascontiguousarray(change), out, form)
        return out

    def is_moderate(self, y: Floats, dose: Floats) -> bool:
        return not self.certain and kernel.is_moderate(self.states, y, dose)

    @cached_property
    def _log_squares(self) -> Floats:
        return -2 * (self.softmax[0] + self.softmax[1])

    def log_slopes(self) -> Floats:
        return self._log_squares - self.states  # ∂μ/∂λ(θ) = μ² exp(−λ(θ))

    def pooled(self, log_weights: Floats, log_slope_sums: Floats) -> Callable[[Floats], Floats]:
        log_copies = log_sum(log_weights + self._log_squares)
        typical = SoftmaxBaseline((log_copies - log_slope_sums)[:, None])

        def log_effects(changes: Floats) -> Floats:
            copies = typical.of(np.zeros(changes.shape[1], np.intp))
            return copies.effects(copies.states + changes, changes, LOG) + (log_copies - typical._log_squares)

        return log_effects


class SoftmaxLink(Link):
    noun = "belief in the truth"
    pin_name = "belief"
    linear = False
    spread, max_slope = 1.0, 0.25

    def __init__(self, hypotheses: int = 2, truth: int = 0) -> None:
        self.hypotheses, self.truth = hypotheses, truth
        self.neutral = np.full(hypotheses, 1 / hypotheses)

    def at(self, states: Floats, certain: bool = False) -> SoftmaxBaseline:
        return SoftmaxBaseline(states, certain)

    def doses(self, outcomes: ArrayLike | None) -> Floats:
        given = np.atleast_1d(checks.finite(DEFAULT_DOSES if outcomes is None else outcomes, "doses"))
        if given.ndim > 2 or not given.size:
            raise InputError(
                argument("doses"), " must be a list of probabilities of the truth, or a list of whole beliefs"
            )
        if given.ndim == 2:
            return self.checked(given, "doses", extreme=True)
        for extreme in (given.min(), given.max()):
            checks.number(extreme, "doses", "[0, 1]")
        return self.with_outcome(given)

    def harm_sign(self, effects: Floats) -> int:
        return 1

    def checked(self, beliefs: ArrayLike, name: str, *, extreme: bool = False) -> Floats:
        return checks.probabilities(beliefs, name, self.hypotheses, zeros=extreme)

    def states(self, beliefs: Floats) -> Floats:
        if beliefs is self.neutral:
            return np.zeros(self.hypotheses - 1)
        return log_ratios(np.log(beliefs, out=beliefs - EXTREME_STATE, where=beliefs > 0), self.truth)

    def beliefs(self, states: Floats) -> Floats:
        truth_first = softmax_columns(states)[2:].T
        return np.insert(truth_first[:, 1:], self.truth, truth_first[:, 0], axis=1)

    def outcome(self, beliefs: Floats) -> Floats:
        return beliefs[..., self.truth]

    def with_outcome(self, outcomes: Floats | float) -> Floats:
        truths = np.asarray(outcomes)[..., None]
        return np.where(
            np.arange(self.hypotheses) == self.truth, truths, (1 - truths) / (self.hypotheses - 1)
        )

    def describe(self, belief: Floats) -> str:
        return "the uniform belief" if np.ptp(belief) == 0 else f"({', '.join(f'{p:.3g}' for p in belief)})"

    def step_totals(
        self, y: Floats, changes: Floats, shift: Floats, scale: Floats, members: Integers, watched: Integers
    ) -> tuple[Floats, Floats]:
        sums, paths = np.empty(len(y)), np.empty((len(y), len(watched)))
        kernel.step_totals(y, changes, shift, scale, members, watched, sums, paths)
        return sums, paths
