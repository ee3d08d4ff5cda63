"""All that a `Fit` keeps of its input, and the step from fitted weights to a model."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from socialcausal._base.compute import Compute
from socialcausal._base.types import Floats
from socialcausal._linalg.logspace import log_ratios
from socialcausal.estimation.posts._estimator import Estimator, Weights
from socialcausal.estimation.posts._panel import Panel
from socialcausal.estimation.posts._series import as_logs
from socialcausal.model.model import Model
from socialcausal.model.opinions import FriedkinJohnsen
from socialcausal.network.network import Network, derived_network
from socialcausal.network.weights import normalized, row_sums


@dataclass(frozen=True)
class Sample:
    network: Network
    means: Floats  # (agents, D)
    panel: Panel | None  # None if nobody's posts vary
    truth: int | None  # None for numbers
    silence: str

    @property
    def hearers(self) -> int:
        return 1 if self.panel is None else self.panel.hearers

    def estimator(self, compute: Compute) -> Estimator | None:
        """The same bits each time. It takes several times the memory of the posts, so a `Fit` keeps none."""
        return None if self.panel is None else Estimator.of(self.panel, self.silence, compute)

    def model(self, found: Weights | None, min_weight: float = 0) -> Model | FriedkinJohnsen:
        """An agent's weights sum to 1 − δ. One whose posts do not vary stays at its mean."""
        size, panel = len(self.network), self.panel
        weights, forcing, cap = sparse.csr_array((size, size)), self.means.copy(), 1.0
        if found is not None and panel is not None:
            rows = panel.matrix(np.maximum(found.values, min_weight))[np.argsort(panel.members)]
            starts = np.zeros(size + 1, np.int64)
            starts[panel.members + 1] = np.diff(panel.starts)
            weights = sparse.csr_array(
                (rows.data, panel.members[rows.indices], starts.cumsum()), (size, size)
            )
            weights.eliminate_zeros()
            weights.sort_indices()
            forcing -= weights @ self.means
            forcing[panel.members] += found.intercepts
            cap = panel.cap
        delta = np.maximum(1 - row_sums(weights), 1 - cap)
        net = derived_network(self.network, normalized(weights))
        if self.truth is None:
            return FriedkinJohnsen(net, forcing[:, 0] / delta, delta)
        return Model(
            net, log_ratios(as_logs(forcing), self.truth), delta, truth=self.truth, effect_on="shared"
        )

    def resample(
        self,
        estimator: Estimator | None,
        block: int,
        min_weight: float,
        compute: Compute,
        seed: np.random.SeedSequence,
    ) -> Model | FriedkinJohnsen:
        drawn = None if estimator is None else estimator.draw(np.random.default_rng(seed), block, compute)
        return self.model(drawn, min_weight)
