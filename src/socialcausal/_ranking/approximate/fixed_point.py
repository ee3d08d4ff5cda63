"""The vectors behind a ranking, found by repeated products with a sketch of |C|. All are in logs."""

from collections.abc import Callable
from copy import copy
from itertools import cycle, islice

import numpy as np

from socialcausal._base.types import Floats
from socialcausal._linalg.logspace import LOG_ZERO, log_add, log_sum
from socialcausal._linalg.selection import top
from socialcausal._ranking.approximate.anderson import Anderson
from socialcausal._ranking.approximate.far_field import Memory
from socialcausal._ranking.approximate.sketch import Sketch
from socialcausal._ranking.approximate.verification import LogEstimate
from socialcausal._ranking.scores import NoEigenvector, log_attenuation

MAX_STEPS, PATIENCE = 500, 60  # in all, and to halve the residual
BOLD_STEPS = 8  # after which each step goes half way, which removes a period of 2
LOG_DEPTH = 20.0  # log-scores further than this below the top are held to a tolerance in proportion
# Of the tolerance: the most that a residual may be, and what the order of the leaders needs of a typical one.
LARGEST_RESIDUAL, TYPICAL_RESIDUAL = 1 / 4, 1 / 100
# To order the first few leaders, a typical residual is brought this far below their least gap, down to this.
FIRST_FEW, GAP_SHARE, FINEST_RESIDUAL = 11, 1 / 10, 1 / 2000
# A product's solve is this much more accurate than the residual before it, and never rougher than this.
SOLVE_SHARE, ROUGHEST_SOLVE = 0.05, 1e-2
RADIUS_STEPS = 12  # before the bounds on ρ are first extrapolated
SAFE_DAMPING = 0.65  # up to which errors cannot add up to much
# A push moves a typical log-score by at least the first of these, and is over once it is down to the second.
LEAST_PUSH, FADED_PUSH = 0.1, 0.02
PUSH_SOLVE = 0.15  # the largest error of a solve there; a typical one is far smaller


class ScoreVector(LogEstimate):
    """Log-weights, and their last product with |C| as the estimate. −∞ stands for 0."""

    def __init__(self, size: int) -> None:
        super().__init__(np.zeros(size))
        self.weights: Floats = np.zeros(size)
        self.memory = Memory()

    def multiply(self, sketch: Sketch, weights: Floats, tolerance: float) -> Floats:
        self.weights = weights
        self.logs = sketch.log_product(weights, self.memory, tolerance) + self.correction
        return self.logs


class ScoreVectors:
    """`total` is |C|·1, and `ranked` the eigenvector or, with `damping`, the damped score.

    `log_unit` is the log of the unit of effects.
    """

    def __init__(self, size: int, damping: float | None, tolerance: float, log_unit: float) -> None:
        self.damping, self.tolerance, self.log_unit = damping, tolerance, log_unit
        self.log_radius, self.radius_error = log_unit, 0.0
        self.settled = False
        self.total, self.eigenvector, self._damped = (ScoreVector(size) for _ in range(3))

    @property
    def ranked(self) -> ScoreVector:
        return self.eigenvector if self.damping is None else self._damped

    @property
    def vectors(self) -> list[ScoreVector]:
        return [self.ranked, self.total] + ([self.eigenvector] if self.damping else [])

    def fall_back(self, damping: float) -> None:
        """Give up on the eigenvector."""
        self.damping, self.eigenvector = damping, ScoreVector(len(self.total.logs))

    def update(self, sketch: Sketch, patience: int = PATIENCE) -> None:
        """Find the vectors again, from where they were. `settled` says whether that succeeded."""
        total = self.total.multiply(sketch, self.total.weights, TYPICAL_RESIDUAL * self.tolerance)
        if not self.eigenvector.weights.any():
            self.eigenvector.weights, self.eigenvector.memory = _topped(total), copy(self.total.memory)
        found = not self.damping or self._find_radius(sketch, patience)
        self._settle(sketch, TYPICAL_RESIDUAL * self.tolerance, patience)
        self.settled &= found

    def polish(self, sketch: Sketch, stale: bool) -> None:
        """Find `ranked` again, if it is `stale` or if its first few are too close for the accuracy it has."""
        gap = -np.diff(self.ranked.logs[top(self.ranked.logs, FIRST_FEW)]).max(initial=-np.inf)
        goal = np.clip(GAP_SHARE * gap / self.tolerance, FINEST_RESIDUAL, TYPICAL_RESIDUAL)
        if stale or goal < TYPICAL_RESIDUAL:
            self._settle(sketch, goal * self.tolerance, BOLD_STEPS)

    def _settle(self, sketch: Sketch, goal: float, patience: int) -> None:
        def step(x: Floats, tolerance: float) -> Floats:
            return self._next_weights(self.ranked.multiply(sketch, x, tolerance))

        if not self.ranked.weights.any():
            self.ranked.weights = self._next_weights(self.total.logs)
        self.settled = self._iterate(step, self.ranked.weights, goal, patience)

    def amplification(self, sketch: Sketch, patience: int) -> float:
        """How many times over an error in the effects can show in the scores, or ∞ if that is past telling.

        Between weakly joined communities such errors add up. So does a push on the leader's weight, and the
        measure is how long that lasts.
        """
        if self.damping is not None:
            passed_on = np.exp(self._log_alpha() + self.log_radius)
            if passed_on <= SAFE_DAMPING:
                return float(1 / (1 - passed_on))
        vector, memory = self.ranked, copy(self.ranked.memory)
        settled = self._next_weights(vector.logs)
        alive, x = np.isfinite(settled), settled.copy()
        scale = _scale(settled[alive])
        x[x.argmax()], first, total = log_sum(x) + 1, 0.0, 1.0
        peak = 0.0
        for steps, stride in enumerate(islice(cycle([1.0, 0.5]), 4 * patience), 1):
            image = self._next_weights(sketch.log_product(x, memory, PUSH_SOLVE) + vector.correction)
            x = image if stride == 1 else (x + image) / 2
            moved = x[alive] - settled[alive]
            left = float(np.abs((moved - moved.mean()) * scale).mean())
            if left <= FADED_PUSH:
                return total
            if left >= (peak := max(peak, left)) and steps > patience + 1:
                break  # it is still spreading, and would not fade in time
            total += (1.5 - stride) * left / first if first else 0
            first = first or max(left, LEAST_PUSH)
        return np.inf

    def _log_alpha(self) -> float:
        return log_attenuation(self.damping or 0, self.log_radius, self.log_unit)

    def _next_weights(self, image: Floats) -> Floats:
        return (
            _topped(image)
            if self.damping is None
            else log_add(image + self._log_alpha(), np.zeros(len(image)))
        )

    def _find_radius(self, sketch: Sketch, patience: int) -> bool:
        """Iterate until ρ is known, or known to be at most the unit.

        With no weight at 0, the largest ratio of image to weight bounds ρ (Collatz and Wielandt). Where
        influence stays local, as on a grid, that bound falls only as 1 / steps, and is extrapolated.
        """
        x, bounds, guess = self.eigenvector.weights, [], np.inf
        for steps in range(1, 2 * max(patience, RADIUS_STEPS) + 1):
            x = np.maximum(_topped(x), -30)
            image = self.eigenvector.multiply(sketch, x, min(ROUGHEST_SOLVE, self.tolerance / 4))
            bounds.append(bound := float((image - x).max()))
            previous, self.log_radius = self.log_radius, float(log_sum(image + x) - log_sum(2 * x))
            self.radius_error = 0.0 if bound <= self.log_unit else bound - self.log_radius
            if self.radius_error <= self.tolerance / 4:
                return True
            if steps >= RADIUS_STEPS and abs(self.log_radius - previous) < self.tolerance:
                earlier, guess = guess, max(self.log_radius, 2 * bound - bounds[steps // 2 - 1])
                if self.radius_error < 0.05 and abs(guess - earlier) < self.tolerance:
                    self.log_radius, self.radius_error = min(guess, bound), self.radius_error / 2
                    return True
            x = image if steps <= BOLD_STEPS or steps % 2 else log_add(x, image - self.log_radius)
        return False

    def _iterate(
        self, step: Callable[[Floats, float], Floats], x: Floats, goal: float, patience: int
    ) -> bool:
        """x ← step(x), with Anderson's acceleration, while `patience` steps halve the residual."""
        anderson = Anderson()
        size = typical = mark = np.inf
        precision, deadline = goal if self.settled else ROUGHEST_SOLVE, patience
        for steps in range(MAX_STEPS):
            image = step(x, precision)
            if not (finite := np.isfinite(image)).any():
                raise NoEigenvector
            if (finite != np.isfinite(x)).any():
                x, anderson = image, Anderson()
                continue
            alive = slice(None) if finite.all() else finite
            residual = image[alive] - x[alive]
            if self.damping is None:
                residual -= residual[image[alive].argmax()]
            scaled = residual * _scale(image[alive])
            previous, size, typical = size, max(scaled.max(), -scaled.min()), scaled.std()
            if size <= LARGEST_RESIDUAL * self.tolerance and max(typical, precision / 2) <= goal:
                return True
            if (excess := max(size / LARGEST_RESIDUAL, typical / TYPICAL_RESIDUAL)) < mark / 2:
                mark, deadline = excess, steps + patience
            elif steps >= deadline:
                break
            if size > 2 * previous:
                anderson = Anderson()
            stride = 1 if steps < BOLD_STEPS or self.damping is not None else 0.5
            precision = min(precision, max(goal, SOLVE_SHARE * typical))
            image = image.copy()
            image[alive] = anderson.next(x[alive] + stride * residual, scaled)
            x = image
        return bool(size <= LARGEST_RESIDUAL * self.tolerance)


def _scale(logs: Floats) -> Floats:
    return LOG_DEPTH / (LOG_DEPTH + logs.max() - logs)


def _topped(x: Floats) -> Floats:
    return x - x.max(initial=LOG_ZERO)
