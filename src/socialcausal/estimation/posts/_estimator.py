"""From a panel of posts to weights, and draws of them for intervals.

A plain fit comes first, since it is the most precise where there is neither shared news nor measurement
noise. If its residuals show either, the fit is made again within cells, and takes its mean weights and its
noise from the pooled moments, which survive both.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from socialcausal._base.compute import Compute
from socialcausal._base.threads import cached_property
from socialcausal._base.types import Floats
from socialcausal.estimation._inference import margin
from socialcausal.estimation.posts._diagnostics import contradicts, shows_news
from socialcausal.estimation.posts._filter import Filter
from socialcausal.estimation.posts._links import LinkScores, Prior
from socialcausal.estimation.posts._local_news import LocalNews
from socialcausal.estimation.posts._panel import Panel
from socialcausal.estimation.posts._peer_test import PeerTest
from socialcausal.estimation.posts._pooled import PooledMoments
from socialcausal.estimation.posts._start import first_guess

# Each round filters the posts anew and refits every link. With more, weights move by less than their error.
PLAIN_ROUNDS, ADJUSTED_ROUNDS = 2, 3
# The cosines that an agent's long-run level is redrawn with. Fewer follow slow news better, but are noisier.
SWING_COSINES = 8


class Weights(NamedTuple):
    values: Floats  # for each link of the panel
    intercepts: Floats  # (agents, D), of the centred series


@dataclass(frozen=True)
class Estimator:
    """A finished fit."""

    test: PeerTest
    state: Filter
    prior: Prior
    pooled: PooledMoments | None  # None where there is no test, since they would mean nothing
    local_news: LocalNews

    @classmethod
    def of(cls, panel: Panel, silence: str, compute: Compute) -> Self:
        state = first_guess(panel, silence, compute)
        test = PeerTest.of(panel, compute, scratch=state.residuals)
        state.sweep(compute)
        for _ in range(1 if panel.is_complete else PLAIN_ROUNDS):
            prior = _refit(state, compute)
        pooled = PooledMoments.at(state, compute) if test.is_possible else None
        if pooled is None or not (shows_news(state) or contradicts(pooled, float(panel.posts.mean()))):
            return cls(test, state, prior, pooled, LocalNews())
        if silence == "auto" and state.held:  # strong news makes any post look lasting
            within = replace(panel, values=panel.deviations(compute)[0])
            state.held = first_guess(within, silence, compute).held
        state.adjusted = True
        for _ in range(ADJUSTED_ROUNDS):
            _calibrate(state, pooled, compute)
            prior = _refit(state, compute)
            pooled = PooledMoments.at(state, compute)
        _calibrate(state, pooled, compute)
        if (local_news := LocalNews.beside(state, test, compute)).share:
            _calibrate(state, pooled, compute, local_news.change)
        return cls(test, state, prior, pooled, local_news)

    @property
    def weights(self) -> Weights:
        return Weights(self.state.weights, self.state.intercepts)

    def peer_interval(self) -> tuple[float, float]:
        """For the mean weight on others. Noise that was too faint to allow for may still raise the top."""
        if self.pooled is None:
            return 0.0, 1.0
        reach = margin(self.test.blocks) * np.array([-1, 1])
        fits = [self.pooled.free] if self.state.noise_share else [self.pooled.noiseless, self.pooled.free]
        ends = self._corrected(np.array([x[1] + reach * np.sqrt(covariance[1, 1]) for x, covariance in fits]))
        estimate = self.state.panel.totals(self.state.weights)[1]
        return float(np.clip(ends[0, 0], 0, estimate)), float(np.clip(ends[:, 1].max(), estimate, 1))

    def _corrected(self, others: Floats) -> Floats:
        """Pooled weights on others, moved and spread as the correction for local news calls for."""
        news = self.local_news
        if self.pooled is None or not news.share:
            return others
        found, covariance = self.pooled.free if self.state.noise_share else self.pooled.noiseless
        stretch = 1 + news.share * max(news.error / np.sqrt(covariance[1, 1]) - 1, 0)
        return found[1] + news.change + stretch * (others - found[1])

    def draw(self, rng: np.random.Generator, block: int, compute: Compute) -> Weights:
        """The fit to a circular block bootstrap of the steps, to first order."""
        state, count = self.state, self.state.panel.steps - 1
        firsts = rng.integers(count, size=-(-count // block))
        drawn = (firsts[:, None] + np.arange(block)).ravel()[:count] % count + 1
        counts = np.bincount(drawn, minlength=count + 1) * 1.0
        weights = self.prior.step(state, LinkScores.at(state, compute, counts), compute, rng)
        if state.adjusted and self.pooled is not None:
            share = max(self.pooled.solve(counts[None])[0, 2], 0)
            own, others, _ = self.pooled.solve(counts[None], share)[0]
            weights = state.panel.rescaled(weights, own, float(self._corrected(others)))
        # Blocks are too short for the slow swings that make a level uncertain. This is Student's t on those.
        normals = rng.standard_normal(self._swings.shape[2:])
        shifts = self._swings @ normals / np.sqrt(rng.chisquare(len(normals)))
        return Weights(weights, state.intercepts + shifts)

    @cached_property
    def _swings(self) -> Floats:
        """The residuals' projections on the slowest cosines, each as uncertain as their mean."""
        panel = self.state.panel
        waves = np.arange(1, min(SWING_COSINES, panel.steps // 2) + 1)
        cosines = np.sqrt(2) * np.cos(np.pi * np.outer(np.arange(panel.steps) + 0.5, waves) / panel.steps)
        return self.state.residuals @ cosines / panel.spans[:, None, None]


def _refit(state: Filter, compute: Compute) -> Prior:
    scores = LinkScores.at(state, compute)
    prior = Prior.learned(state.panel, scores)
    state.weights = prior.step(state, scores, compute)
    state.sweep(compute, 1 if state.adjusted else 2)
    return prior


def _calibrate(state: Filter, pooled: PooledMoments, compute: Compute, change: float = 0) -> None:
    state.noise_share = pooled.noise_share(state.noise_share)
    own, others, _ = pooled.solve(None, state.noise_share)[0]
    state.weights = state.panel.rescaled(state.weights, own, others + change)
    state.sweep(compute)
