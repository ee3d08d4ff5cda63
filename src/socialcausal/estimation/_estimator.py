"""From a sample of steps to a `Model`: what the fit and each of its resamples do."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy import sparse

from socialcausal._base.compute import Compute
from socialcausal._base.types import Integers, Labels
from socialcausal._linalg.logspace import log_ratios
from socialcausal.estimation._imputation_bias import LinkCorrection, ScaleCorrection
from socialcausal.estimation._regression import Regression, Shrinkage
from socialcausal.model.model import Model
from socialcausal.network.network import trusted_network
from socialcausal.network.weights import normalized, row_sums


@dataclass(frozen=True)
class Estimator:
    agents: Labels
    regression: Regression
    shrinkage: Shrinkage
    truth: int
    correction: ScaleCorrection | LinkCorrection | None

    def for_resampling(self) -> Self:
        """Corrects each weight for the imputed gaps, where the fit corrects only their common scale."""
        if not isinstance(self.correction, ScaleCorrection):
            return self
        return replace(self, correction=LinkCorrection(self.regression.series, self.correction))

    def model(
        self, steps: Integers, compute: Compute, rng: np.random.Generator | None = None, min_weight: float = 0
    ) -> Model:
        """The fit to the posts at `steps`. An agent's weights sum to 1 − δ, and its intercept is βd."""
        series, size, correction = self.regression.series, len(self.agents), self.correction
        bias = correction.bias(steps, compute) if isinstance(correction, LinkCorrection) else None
        design, fitted, intercepts = self.regression.fit(steps, (self.shrinkage,), compute, rng, bias)
        agents, intercepts = design.agents, intercepts[:, 0]
        starts = np.zeros(size + 1, np.int64)
        starts[agents + 1] = design.sizes
        values = np.maximum(fitted[0], min_weight)
        weights = sparse.csr_array((values, design.sources.copy(), np.cumsum(starts)), shape=(size, size))
        weights.eliminate_zeros()
        weights.sort_indices()

        # An agent with no post to explain stays at its mean.
        forcing = series.means - weights @ series.means
        forcing[agents] = np.where(np.isnan(intercepts), forcing[agents], intercepts)
        if isinstance(correction, ScaleCorrection):
            scale = correction.scale(weights.data, steps)
            forcing += (1 - scale) * (weights @ series.means)
            weights.data *= scale
        delta = np.maximum(1 - row_sums(weights), 1 - self.regression.cap)
        net = trusted_network(normalized(weights), self.agents)
        informativeness = log_ratios(series.as_logs(forcing), self.truth)
        return Model(net, informativeness, delta, truth=self.truth, effect_on="shared")

    def resample(
        self, seed: np.random.SeedSequence, block: int, min_weight: float, compute: Compute
    ) -> Model:
        """The model of a circular block bootstrap. Each post drawn keeps the posts that came before it."""
        rng, count = np.random.default_rng(seed), self.regression.series.steps - 1
        firsts = np.sort(rng.integers(count, size=-(-count // block)))
        steps = (firsts[:, None] + np.arange(block)).ravel() % count + 1
        return self.model(steps, compute, rng, min_weight)
