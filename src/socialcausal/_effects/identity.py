"""The link for opinions as numbers, where the outcome is the state itself: opinion = centre + unit·state.

The states of the innate opinions span about 1, so that the solvers' tolerances mean the same on any scale.
A "belief" here is an array whose last axis holds one opinion.
"""

import math
from collections.abc import Callable
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from socialcausal._base import checks
from socialcausal._base.types import Floats, Integers
from socialcausal._effects.link import LOG, VALUE, Baseline, Link
from socialcausal.errors import InputError, argument

# Sums of squares of opinions stay inside a double, and so do the solvers' products with their states.
MAX_OPINION, MIN_UNIT = 1e100, 1e-100
DOSE_COUNT = 21


class IdentityBaseline(Baseline):
    def __init__(self, states: Floats, centre: float, unit: float) -> None:
        super().__init__(states)
        self.centre, self.unit = centre, unit

    def at(self, states: Floats) -> Self:
        return type(self)(states, self.centre, self.unit)

    @property
    def outcomes(self) -> Floats:
        return self.centre + self.unit * self.states[0]

    def effects(self, pinned: Floats, change: Floats | None = None, form: int = VALUE) -> Floats:
        falls = self.unit * (self.states[0] - pinned[0] if change is None else 0.0 - change[0])
        if form < LOG:
            return falls if form == VALUE else np.abs(falls)
        return np.log(np.abs(falls), out=np.full(len(falls), -np.inf), where=falls != 0)

    def is_moderate(self, y: Floats, dose: Floats) -> bool:
        return True

    def log_slopes(self) -> Floats:
        return np.full(self.states.shape, math.log(self.unit))

    def pooled(self, log_weights: Floats, log_slope_sums: Floats) -> Callable[[Floats], Floats]:
        def log_effects(changes: Floats) -> Floats:
            with np.errstate(divide="ignore"):
                return log_slope_sums[0] + np.log(np.abs(changes[0]))

        return log_effects


class IdentityLink(Link):
    noun = pin_name = "opinion"
    linear = True

    def __init__(self, innate: Floats) -> None:
        self.low, self.high = low, high = float(innate.min()), float(innate.max())
        _require_moderate(max(-low, high), "innate")
        # Both steps are exact: the unit is a power of 2, and the centre within a factor of 2 of each opinion.
        self.centre = low if 0 < high <= 2 * low else high if 2 * high <= low < 0 else 0.0
        self.spread = max(high - low, MIN_UNIT) if high > low else 1.0
        self.unit = self.max_slope = math.ldexp(1.0, math.frexp(self.spread)[1])
        self.neutral = np.array([min(max(innate.sum() / len(innate), low), high)])

    def at(self, states: Floats, certain: bool = False) -> IdentityBaseline:
        return IdentityBaseline(states, self.centre, self.unit)

    def checked(self, beliefs: ArrayLike, name: str, *, extreme: bool = False) -> Floats:
        opinions = checks.finite(beliefs, name)
        if opinions.shape[-1:] not in ((), (1,)):
            raise InputError(argument(name), f" must be one number, not of shape {opinions.shape}")
        _require_moderate(np.abs(opinions).max(initial=0), name)
        return np.array(opinions, ndmin=1)

    def doses(self, outcomes: ArrayLike | None) -> Floats:
        if outcomes is None:
            return np.linspace(self.low, self.low + self.spread, DOSE_COUNT)[:, None]
        given = np.atleast_1d(checks.finite(outcomes, "doses"))
        if given.ndim > 1 or not given.size:
            raise InputError(argument("doses"), " must be a list of opinions")
        return self.checked(given[:, None], "doses")

    def states(self, beliefs: Floats) -> Floats:
        return (beliefs - self.centre) / self.unit

    def beliefs(self, states: Floats) -> Floats:
        return self.centre + self.unit * states.T

    def outcome(self, beliefs: Floats) -> Floats:
        return beliefs[..., 0]

    def with_outcome(self, outcomes: Floats | float) -> Floats:
        return np.asarray(outcomes)[..., None]

    def harm_sign(self, effects: Floats) -> int:
        return -1 if effects.sum() < 0 else 1

    def describe(self, belief: Floats) -> str:
        digits = 4 + max(0, round(math.log10(abs(self.centre) / self.spread or 1)))
        return f"the opinion {belief[0]:.{digits}g}"

    def step_totals(
        self, y: Floats, changes: Floats, shift: Floats, scale: Floats, members: Integers, watched: Integers
    ) -> tuple[Floats, Floats]:
        weights = -self.unit * scale
        paths = changes[:, watched, 0] * weights[watched] + 0.0
        weights[members] = 0
        return np.einsum("tk,k->t", changes[:, :, 0], weights), paths


def _require_moderate(size: float, name: str) -> None:
    if size > MAX_OPINION:
        raise InputError(
            argument(name), f" must be at most {MAX_OPINION:g} in size, not {size:g}; rescale it"
        )
