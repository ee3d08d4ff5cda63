"""What some weights make of the posts: the agents' likely states, and the residuals.

The states follow x(t) = W x(t − 1) + c + news + chance. A post is a state plus measurement noise. In silence
a state either drifts on unseen, or is `held` until the agent posts again.

Gaps are handled by augmented inverse-probability weighting. The `completed` series is the state plus errors
that are independent between agents and steps, just as measurement noise is. Those errors bias only the
product of an agent's state with itself at the same step, by an amount that is known: its `excess`, and its
`noise_overlap`.
"""

from functools import partial

import numpy as np

from socialcausal._base.compute import Compute
from socialcausal._base.types import Floats
from socialcausal._core.estimation import filtering
from socialcausal.estimation.posts._panel import Panel, steadied

MAX_NEWS_MEMORY = 0.9
TREND = 1.0  # the intercepts' mean squared t-value. Without a trend, centring leaves it far lower.
# Loadings are thought to lie about 0.5 from 1, and three steps to say as much as one independent one.
LOADING_RIDGE = 12


class Filter:
    """Set `weights`, `noise_share` and `adjusted`, and `sweep`. filtering.pyx defines the series."""

    def __init__(self, panel: Panel, held: bool, weights: Floats) -> None:
        self.panel, self.held, self.weights = panel, held, weights
        self.noise_share = 0.0  # of the variance of a post about its prediction
        self.gain = 1.0  # as of the last prediction
        self.adjusted = False  # for news and noise
        self.intercepts = np.zeros(panel.values.shape[:2])
        self.news = np.zeros((len(panel.bounds) - 1, *panel.values.shape[1:]))
        self.filtered = self.completed = panel.values
        self.residuals = np.empty_like(panel.values)
        self._expected: Floats | None = None
        self._spare: Floats | None = None

    @property
    def has_excess(self) -> bool:
        return not (self.held or self.panel.is_complete)

    def expected(self, compute: Compute) -> Floats:
        if self._expected is not None:
            return self._expected
        arrays = self.panel.values, self.residuals, np.empty_like(self.residuals)
        self.panel.by_agents(lambda first, last: np.subtract(*(x[first:last] for x in arrays)), compute)
        return arrays[2]

    @property
    def noise(self) -> float:
        """The variance of a post's measurement noise."""
        return self.noise_share * float(np.average(self.variance, weights=self.panel.posts))

    @property
    def noise_overlap(self) -> Floats:
        """The sum over steps of an agent's state times its measurement noise, at a noise share of 1."""
        panel = self.panel
        return self.gain * self.variance * panel.spans * panel.dimensions * (1 if self.held else panel.rates)

    def predict(self, compute: Compute, sweeps: int = 1) -> None:
        """Update the states. Each sweep carries what an agent posted one link further through the silence."""
        panel, self.gain = self.panel, 1 - self.noise_share
        if self._expected is None:
            self._expected, self.completed = np.empty_like(panel.values), np.empty_like(panel.values)
        self._squares = np.empty(panel.size)
        for _ in range(sweeps):
            before, self.filtered = (
                self.filtered,
                np.empty_like(panel.values) if self._spare is None else self._spare,
            )
            self._spare = None if before is panel.values else before
            arrays = (
                panel.values, panel.posted, panel.firsts, panel.rates, panel.starts, panel.sources,
                panel.cells, self.weights, self.intercepts, self.news, self.gain, self.held, before,
                self._expected, self.filtered, self.completed, self._squares,
            )  # fmt: skip
            panel.by_agents(partial(filtering.predict, *arrays), compute)

    def sweep(self, compute: Compute, sweeps: int = 1) -> None:
        """Update the states, and all that follows from them."""
        if self._expected is not None or self.noise_share or not self.panel.is_complete:
            self.predict(compute, sweeps)  # otherwise the posts are the states
        panel, squares = self.panel, np.empty(self.panel.size)
        arrays = (
            self.completed, panel.posted, panel.firsts, panel.rates, panel.starts, panel.sources,
            self.weights, self.held, self.residuals, self.intercepts, squares,
        )  # fmt: skip
        panel.by_agents(partial(filtering.residuals, *arrays), compute)
        # The posts are centred, so only a trend needs intercepts. Chance ones would add up in a long silence.
        if (self.intercepts**2).sum(axis=1) @ (panel.spans**2 / (squares + 1e-300)) < TREND * panel.size:
            self.intercepts[:] = 0
        squares = squares if self._expected is None else self._squares
        self.variance = steadied(squares / (panel.rates * panel.spans * panel.dimensions), panel.posts - 1, 2)
        self.filtered_means = panel.cell_means(self.filtered, compute)
        self.residual_means = means = panel.cell_means(self.residuals, compute)
        self.loadings = self.loadings_of(self.filtered, self.filtered_means)
        if self.adjusted:
            # News fades as an AR(1) series does. Predicting it is no adjustment, but makes the states better.
            common = means * np.bincount(panel.cells, panel.precisions)[:, None, None]
            memory = np.vdot(common[..., 1:], means[..., :-1]) / (np.vdot(common, means) or 1)
            self.news[..., 1:] = np.clip(memory, 0, MAX_NEWS_MEMORY) * means[..., :-1]

    def loadings_of(self, series: Floats, means: Floats) -> Floats:
        """How far each agent moves with its cell's mean. Taking 1 would leave much of any strong news."""
        panel = self.panel
        if not self.adjusted:
            return np.ones(panel.size)
        squares = np.einsum("cjt,cjt->c", means, means)[panel.cells]
        products = np.einsum("kjt,kjt->k", series, means[panel.cells])
        return 1 + (products - squares) / (squares + LOADING_RIDGE * self.variance)
