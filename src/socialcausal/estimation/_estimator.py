"""From a panel of posts to weights, and draws of them for intervals.

A plain fit comes first, since it is the most precise where there is neither shared news nor measurement
noise. The pooled moments, which survive both, then check it, as in Hausman's test. If they disagree, the fit
is made again within cells, and takes its mean weights and its noise from them.
"""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from scipy import special

from socialcausal._base.compute import Compute
from socialcausal._base.threads import cached_property
from socialcausal._base.types import Floats
from socialcausal.estimation._filter import Filter
from socialcausal.estimation._links import Prior, LinkScores
from socialcausal.estimation._panel import Panel
from socialcausal.estimation._pooled import PooledMoments
from socialcausal.estimation._start import first_guess

# Each round filters the posts anew and refits every link. With more, weights move by less than their error.
PLAIN_ROUNDS, ADJUSTED_ROUNDS = 2, 3
CHECK_SIGNIFICANCE = 0.01
# The two fits differ a little in any case: by about this much in a weight, and this much over the steps.
NEGLIGIBLE, SHORT_SERIES_BIAS = 0.007, 3
# The cosines that an agent's long-run level is redrawn with. Fewer follow slow news better, but are noisier.
LEVEL_COSINES = 8
LEVEL = 0.9


class Weights(NamedTuple):
    values: Floats  # for each link of the panel
    intercepts: Floats  # (agents, D), of the centred series


@dataclass(frozen=True)
class Estimator:
    """A finished fit."""

    state: Filter
    prior: Prior
    pooled: PooledMoments

    @classmethod
    def of(cls, panel: Panel, silence: str, checkable: bool, compute: Compute) -> Self:
        """Without `checkable`, the graph or the posts are too poor for the pooled moments to mean much."""
        state = first_guess(panel, silence, compute)
        state.sweep(compute)
        for _ in range(1 if panel.is_complete else PLAIN_ROUNDS):
            prior = _refit(state, compute)
        pooled = PooledMoments.at(state, compute)
        if checkable and _contradicts(pooled):
            state.adjusted = True
            for _ in range(ADJUSTED_ROUNDS):
                _calibrate(state, pooled, compute)
                prior = _refit(state, compute)
                pooled = PooledMoments.at(state, compute)
            _calibrate(state, pooled, compute)
        return cls(state, prior, pooled)

    @property
    def weights(self) -> Weights:
        return Weights(self.state.weights, self.state.intercepts)

    @property
    def noise(self) -> float:
        """The variance of a post's measurement noise."""
        state = self.state
        return state.noise_share * float(np.average(state.variance, weights=state.panel.posts))

    def peer_interval(self) -> tuple[float, float]:
        """For the mean weight on others. Noise that was too faint to allow for may still raise the top."""
        reach = special.stdtrit(len(self.pooled.blocks) - 1, (1 + LEVEL) / 2) * np.array([-1, 1])
        fits = (
            [self.pooled.free] if self.state.noise_share else [self.pooled.jackknife(0.0), self.pooled.free]
        )
        ends = np.array([found[1] + reach * np.sqrt(covariance[1, 1]) for found, covariance in fits])
        estimate = self.state.panel.totals(self.state.weights)[1]
        return float(np.clip(ends[0, 0], 0, estimate)), float(np.clip(ends[:, 1].max(), estimate, 1))

    def draw(self, rng: np.random.Generator, block: int, compute: Compute) -> Weights:
        """The fit to a circular block bootstrap of the steps, to first order."""
        state, count = self.state, self.state.panel.steps - 1
        firsts = rng.integers(count, size=-(-count // block))
        drawn = (firsts[:, None] + np.arange(block)).ravel()[:count] % count + 1
        counts = np.bincount(drawn, minlength=count + 1) * 1.0
        weights = self.prior.step(state, LinkScores.at(state, compute, counts), compute, rng)
        if state.adjusted:
            share = max(self.pooled.solve(counts[None])[0, 2], 0)
            weights = state.panel.rescaled(weights, *self.pooled.solve(counts[None], share)[0, :2])
        # Blocks are too short for the slow swings that make a level uncertain. This is Student's t on those.
        normals = rng.standard_normal(self._swings.shape[2:])
        shifts = self._swings @ normals / np.sqrt(rng.chisquare(len(normals)))
        return Weights(weights, state.intercepts + shifts)

    @cached_property
    def _swings(self) -> Floats:
        """The residuals' projections on the slowest cosines, each as uncertain as their mean."""
        panel = self.state.panel
        waves = np.arange(1, min(LEVEL_COSINES, panel.steps // 2) + 1)
        cosines = np.sqrt(2) * np.cos(np.pi * np.outer(np.arange(panel.steps) + 0.5, waves) / panel.steps)
        return self.state.residuals @ cosines / panel.spans[:, None, None]


def _refit(state: Filter, compute: Compute) -> Prior:
    scores = LinkScores.at(state, compute)
    prior = Prior.learned(state.panel, scores)
    state.weights = prior.step(state, scores, compute)
    state.sweep(compute, 1 if state.adjusted else 2)
    return prior


def _calibrate(state: Filter, pooled: PooledMoments, compute: Compute) -> None:
    state.noise_share = pooled.noise_share
    state.weights = state.panel.rescaled(state.weights, *pooled.solve(None, state.noise_share)[0, :2])
    state.sweep(compute)


def _contradicts(pooled: PooledMoments) -> bool:
    """Hotelling's test that the pooled moments hold at the weights that they were taken at, without noise."""
    (found, covariance), blocks = pooled.free, len(pooled.blocks)
    gap, slack = found - [*pooled.totals, 0], NEGLIGIBLE**2 + (SHORT_SERIES_BIAS / pooled.sums.shape[2]) ** 2
    distance = gap @ np.linalg.solve(covariance + slack * np.eye(3), gap)
    ratio = distance * (blocks - 3) / (3 * (blocks - 1))
    return bool(special.fdtrc(3, blocks - 3, ratio) < CHECK_SIGNIFICANCE)
