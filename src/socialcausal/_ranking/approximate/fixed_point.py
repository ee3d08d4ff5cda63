"""The vectors behind a ranking, found by repeated products with a sketch of |C|. All are in logs."""

from collections.abc import Callable

import numpy as np

from socialcausal._base.types import Floats, Integers
from socialcausal._linalg.logspace import LOG_ZERO, log_sum
from socialcausal._ranking.approximate.sketch import Sketch
from socialcausal._ranking.scores import NoEigenvector, log_attenuation

MAX_ANDERSON_STEPS = 500
ANDERSON_PATIENCE = 60
HISTORY = 6  # steps that Anderson's acceleration combines
LOG_DEPTH = 20.0  # log-scores further than this below the top are held to a tolerance in proportion
# Errors that shrink by less than this in a product can add up to more than a check of rows would show.
SLOW = 0.65


class ScoreVector:
    """Log-weights, and their last product with |C|. −∞ stands for 0."""

    def __init__(self, size: int) -> None:
        self.weights: Floats = np.zeros(size)
        self.image: Floats = np.zeros(size)
        self.correction = np.zeros(size)  # what exact rows have shown the sketch to miss
        self.memory: dict[str, Floats] = {}

    def multiply(self, sketch: Sketch, weights: Floats) -> Floats:
        self.weights, self.image = weights, sketch.log_product(weights, self.memory) + self.correction
        return self.image

    def correct(self, agents: Integers, exact: Floats) -> Floats:
        """Take exact values of the image, and move later images by as much. Returns the finite changes."""
        both = np.isfinite(exact) & np.isfinite(self.image[agents])
        gaps = exact[both] - self.image[agents[both]]
        self.correction[agents[both]] += gaps
        self.image[agents] = exact
        return gaps


class ScoreVectors:
    """`total.image` is |C|·1, and `ranked.image` the eigenvector or, with `damping`, the damped score."""

    def __init__(self, size: int, damping: float | None, tolerance: float) -> None:
        self.damping, self.tolerance, self.log_radius = damping, tolerance, 0.0
        self.settled = False
        self.total, self.eigenvector = ScoreVector(size), ScoreVector(size)
        self.ranked = self.eigenvector if damping is None else ScoreVector(size)
        self.vectors = [self.ranked, self.total] + ([] if damping is None else [self.eigenvector])

    def update(self, sketch: Sketch, patience: int = ANDERSON_PATIENCE) -> None:
        """Find the vectors again, from where they were. `settled` says whether that succeeded."""
        total = self.total.multiply(sketch, self.total.weights)
        start = self.eigenvector.weights if self.eigenvector.weights.any() else _topped(total)
        if self.damping is None:
            self.settled = self._settle(
                lambda x: _topped((x + self.eigenvector.multiply(sketch, x)) / 2), start, patience
            )
            return
        found = self._find_radius(sketch, start, patience)
        log_alpha = log_attenuation(self.damping, self.log_radius)

        def step(x: Floats) -> Floats:
            return np.logaddexp(0, log_alpha + self.ranked.multiply(sketch, x))

        self.settled = self._settle(step, self.ranked.weights, patience) and found

    def restart(self, rng: np.random.Generator) -> None:
        """Make the next update start somewhere else, and settle further."""
        self.ranked.weights = self.ranked.weights + rng.normal(0, 2, len(self.ranked.weights))
        self.tolerance /= 10

    def is_sensitive(self, sketch: Sketch, rng: np.random.Generator) -> bool:
        """Whether small errors in the effects can add up, as they do between weakly joined communities."""
        if self.damping is not None:
            return bool(self.damping * np.exp(min(self.log_radius, 0)) > SLOW)
        vector, alive = self.eigenvector, np.isfinite(self.eigenvector.image)
        memory = dict(vector.memory)
        noise: Floats = rng.normal(size=np.count_nonzero(alive))

        def response(change: Floats) -> Floats:
            weights = vector.weights.copy()
            weights[alive] += change
            return (sketch.log_product(weights, memory) + vector.correction)[alive] - vector.image[alive]

        # Power iteration, until less is left than a slow mode's share of the noise, which is about 1/√K.
        # Averaging every other step removes a period of 2, which is harmless.
        left, steps = 1.0, 0
        while len(noise) > 1 and left > 0.003 / np.sqrt(len(noise)):
            noise = response((noise - noise.mean()) / np.ptp(noise))
            noise = (noise + response(noise)) / 2
            left, steps = left * np.ptp(noise), steps + 1
            # At first, noise also lingers by passing down chains of agents.
            if steps >= 4 and np.ptp(noise) > SLOW * (1 + SLOW) / 2:
                return True
        return False

    def _find_radius(self, sketch: Sketch, x: Floats, patience: int) -> bool:
        """Iterate until ρ is known, or known to be at most 1."""
        for _ in range(2 * patience):
            x = np.maximum(_topped(x), -30)  # with no weight at 0, the largest ratio bounds ρ
            image = self.eigenvector.multiply(sketch, x)
            previous, self.log_radius = self.log_radius, float(log_sum(image) - log_sum(x))
            bound, steady = (image - x).max(), abs(self.log_radius - previous) < self.tolerance
            if bound <= 0 or (steady and bound - self.log_radius < 0.05):
                return True
            x = np.logaddexp(x - 1.5, image - self.log_radius)
        return False

    def _settle(self, step: Callable[[Floats], Floats], x: Floats, patience: int) -> bool:
        """Iterate x ← step(x), with Anderson's acceleration, while `patience` steps halve the residual."""
        images: list[Floats] = []
        residuals: list[Floats] = []
        previous, mark, deadline = np.inf, np.inf, patience
        for steps in range(MAX_ANDERSON_STEPS):
            image = step(x)
            if not (alive := np.isfinite(image)).any():
                raise NoEigenvector
            if (alive != np.isfinite(x)).any():
                x, images, residuals = image, [], []
                continue
            values = image[alive]
            residual, scale = values - x[alive], 1 / (1 + (values.max() - values) / LOG_DEPTH)
            if (size := np.abs(residual * scale).max()) <= self.tolerance / 4:
                return True
            if size < mark / 2:
                mark, deadline = size, steps + patience
            elif steps > deadline:
                break
            if size > 2 * previous:
                images, residuals = [], []
            x, previous = image, size
            images, residuals = [*images[-HISTORY:], values], [*residuals[-HISTORY:], residual]
            if len(images) > 1:
                changes = np.diff(residuals, axis=0) * scale
                mix = np.linalg.lstsq(changes @ changes.T, changes @ (residual * scale), rcond=1e-10)[0]
                x[alive] = values - mix @ np.diff(images, axis=0)
        return False


def _topped(x: Floats) -> Floats:
    return x - x.max(initial=LOG_ZERO)
