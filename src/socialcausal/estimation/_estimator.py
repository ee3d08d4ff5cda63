"""From a sample of steps to a `Model`: what the fit and each of its resamples do."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy import sparse

from socialcausal._base.types import Integers, Labels
from socialcausal._linalg.logspace import log_ratios
from socialcausal.estimation._imputation import Calibration
from socialcausal.estimation._imputation_bias import FillError
from socialcausal.estimation._regression import Predictor, Regression, Shrinkage
from socialcausal.model import Model
from socialcausal.network import weights as _combination
from socialcausal.network.network import trusted_network

# A resample keeps every link, at no less than this weight, so that CausalRank's eigenvector stays defined.
FAINT = 1e-12


@dataclass(frozen=True)
class Estimator:
    agents: Labels
    regression: Regression
    shrinkage: Shrinkage
    truth: int
    calibration: Calibration | None
    filler: Predictor | None
    fill_error: FillError | None = None

    def for_resampling(self) -> Self:
        """Corrects each weight for the filled gaps, where the fit corrects only their common size."""
        if self.filler is None or self.calibration is None:
            return self
        series = self.regression.series
        scale = self.calibration.scale(self.filler.weights, np.arange(1, series.steps))
        return replace(self, calibration=None, fill_error=FillError.of(series, self.filler, scale))

    def model(
        self,
        steps: Integers,
        threads: int | None,
        rng: np.random.Generator | None = None,
        connected: bool = False,
    ) -> Model:
        """(122) fitted to the posts at `steps`: an agent's weights sum to 1 − δ, and its intercept is βd."""
        series, size = self.regression.series, len(self.agents)
        excess = None if self.fill_error is None else self.fill_error.excess(steps, threads)
        fitted = self.regression.fit(steps, (self.shrinkage,), threads, rng, excess)
        links, intercepts = fitted.links, fitted.intercepts[:, 0]
        starts = np.zeros(size + 1, np.int64)
        starts[links.agents + 1] = links.sizes
        values = np.maximum(fitted.weights[0], FAINT if connected else 0)
        weights = sparse.csr_array((values, links.sources.copy(), np.cumsum(starts)), shape=(size, size))
        weights.eliminate_zeros()
        weights.sort_indices()

        # An agent with no post to explain stays at its mean.
        drive = series.means - weights @ series.means
        drive[links.agents] = np.where(np.isnan(intercepts), drive[links.agents], intercepts)
        if self.calibration is not None:
            scale = self.calibration.scale(weights.data, steps)
            drive += (1 - scale) * (weights @ series.means)
            weights.data *= scale
        delta = np.maximum(1 - _combination.row_sums(weights), 1 - self.regression.cap)
        net = trusted_network(_combination.normalized(weights), self.agents)
        informativeness = log_ratios(series.as_logs(drive), self.truth)
        return Model(net, informativeness, delta, truth=self.truth, effect_on="shared")

    def resample(
        self, seed: np.random.SeedSequence, block: int, threads: int | None, connected: bool
    ) -> Model:
        """The model of a circular block bootstrap. Each post drawn keeps the posts that came before it."""
        rng, count = np.random.default_rng(seed), self.regression.series.steps - 1
        firsts = np.sort(rng.integers(count, size=-(-count // block)))
        steps = (firsts[:, None] + np.arange(block)).ravel() % count + 1
        return self.model(steps, threads, rng, connected)
