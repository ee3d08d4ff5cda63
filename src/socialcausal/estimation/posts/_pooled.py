"""The three numbers that all agents share: the own weight, the weight on others, and the share of noise.

They are estimated by instrumental variables within cells. The instruments are an agent's last state, those of
its in-neighbours, and what was expected of all these a step before, which measurement noise cannot have
touched. Instruments and residuals both lose their cell's mean, so news biases the result only by the product
of what is left of it on the two sides.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from socialcausal._base.compute import Compute
from socialcausal._base.threads import cached_property
from socialcausal._base.types import Floats, Integers
from socialcausal._core.estimation import moments
from socialcausal.estimation.posts._filter import Filter

# Past this many listeners' posts, the model's misfit dwarfs what more would add, so cells are sampled.
MAX_POSTS = 2_000_000
# In standard errors, before noise is allowed for: where beliefs have little memory, it can hardly be told
# from chance, and a wild guess at it would scale every weight.
NOISE_EVIDENCE, MEMORY_EVIDENCE = 2.0, 3.0
MAX_NOISE_SHARE = 0.95
# A noise share that calls for larger weights only marks where the equations are singular.
MAX_SANE_WEIGHT = 1.5


@dataclass(frozen=True)
class PooledMoments:
    """The moments at some weights. Rows are instruments. Columns are the residual, own and others' states."""

    sums: Floats  # (3, 3, steps)
    noise: Floats  # (3, 3): what a noise share of 1 adds to their total
    totals: tuple[float, float]  # of those weights
    blocks: Integers

    @classmethod
    def at(cls, state: Filter, compute: Compute) -> Self:
        panel, totals = state.panel, state.panel.totals(state.weights)
        shape, expected = panel.shape(state.weights), state.expected(compute)
        precisions = panel.precisions * panel.sampled(MAX_POSTS)[panel.cells]
        factors = _own_products(state, precisions, shape)
        means = panel.cell_means(expected, compute)
        arrays = (
            state.filtered, state.filtered_means, state.loadings, expected, means,
            state.loadings_of(expected, means), state.completed, state.residuals, panel.posted, panel.firsts,
            panel.rates, state.held, panel.bounds, panel.starts, panel.sources, panel.source_cells,
            panel.graph, shape, panel.pooled(*np.maximum(totals, 0.01)), precisions,
        )  # fmt: skip
        series = panel.values, expected, state.filtered, state.completed, -factors

        def add_up(first: int, last: int) -> Floats:
            sums = np.zeros((3, 3, panel.steps))
            moments.pooled_sums(*arrays, sums, first, last)
            if state.has_excess:
                moments.excess_by_step(*series, sums.reshape(9, -1), *panel.bounds[[first, last]])
            return sums

        sums = sum(panel.by_cells(add_up, compute), np.zeros((3, 3, panel.steps)))
        return cls(sums, np.r_[state.noise_overlap @ factors, 0, 0, 0].reshape(3, 3), totals, panel.blocks)

    def solve(self, counts: Floats | None = None, noise_share: float | None = None) -> Floats:
        """The own weight, the weight on others and the noise share, for each row of `counts` of the steps.

        If the share is given, its place has the misfit of the third instrument.
        """
        counts = np.ones((1, self.sums.shape[2])) if counts is None else counts
        return self._solve(np.tensordot(counts, self.sums, (1, 2)), counts[:, 1:].mean(axis=1), noise_share)

    def _jackknife(self, noise_share: float | None) -> tuple[Floats, Floats]:
        """The solution, and its covariance from leaving out one block of steps at a time."""
        parts, steps = np.add.reduceat(self.sums, self.blocks, axis=2).transpose(2, 0, 1), self.sums.shape[2]
        left = 1 - np.r_[0, np.diff(np.maximum(self.blocks, 1), append=steps)] / (steps - 1)
        found = self._solve(parts.sum(axis=0) - np.r_[np.zeros((1, 3, 3)), parts], left, noise_share)
        apart = found[1:] - found[1:].mean(axis=0)
        return found[0], apart.T @ apart * (len(parts) - 1) / len(parts)

    @cached_property
    def free(self) -> tuple[Floats, Floats]:
        """The solution with the noise share estimated too, and its covariance."""
        return self._jackknife(None)

    @cached_property
    def noiseless(self) -> tuple[Floats, Floats]:
        return self._jackknife(0.0)

    def noise_share(self, before: float) -> float:
        """0 until the moments cannot hold without noise, and posts have the memory to measure it by."""
        (found, _), (plain, covariance) = self.free, self.noiseless
        own, others, misfit = plain / (np.sqrt(covariance.diagonal()) + 1e-300)
        is_clear = before > 0 or (misfit > NOISE_EVIDENCE and max(own, others) > MEMORY_EVIDENCE)
        return max(float(found[2]), 0) if is_clear and np.abs(found[:2]).max() < MAX_SANE_WEIGHT else before

    def _solve(self, sums: Floats, kept: Floats, noise_share: float | None) -> Floats:
        """`kept` is the share of the steps that is in each of the `sums`."""
        scale = np.abs(sums).max(axis=(1, 2), keepdims=True) + 1e-300
        sums, noise = sums / scale, self.noise * kept[:, None, None] / scale
        shares = _singular_share(sums, noise) if noise_share is None else np.full(len(sums), noise_share)
        # Cramer's rule on the first two instruments.
        (p, a, b), (q, c, d), third = (sums - shares[:, None, None] * noise).transpose(1, 2, 0)
        determinant = np.where(a * d == b * c, np.inf, a * d - b * c)
        changes = np.array([p * d - q * b, q * a - p * c]) / determinant
        misfit = third[0] - (third[1:] * changes).sum(axis=0)
        return np.column_stack([changes.T + self.totals, shares if noise_share is None else misfit])


def _own_products(state: Filter, precisions: Floats, shape: Floats) -> Floats:
    """How much of each agent's product with itself is in the moments of the first two instruments."""
    panel = state.panel
    links = np.flatnonzero(precisions[panel.listeners])
    speakers, own = panel.sources[links], panel.pooled(1, 0)
    scale = precisions[panel.listeners[links]] * panel.overlap[links]
    instruments = [
        scale * panel.centred(x, panel.shares, state.loadings, panel.shares)[links]
        for x in (own, panel.graph)
    ]
    regressors = -state.weights[links], own[links], shape[links]
    return np.column_stack(
        [np.bincount(speakers, x * y, panel.size) for x in instruments for y in regressors]
    )


def _singular_share(sums: Floats, noise: Floats) -> Floats:
    """Three equations in two weights agree where det(sums − share · noise) = 0, a quadratic in the share."""
    c, middle, end = (np.linalg.det(sums - share * noise) for share in (0, 0.5, 1))
    a, b = 2 * c - 4 * middle + 2 * end, -3 * c + 4 * middle - end
    # The other root is where the noise would leave no signal.
    divisor = -b - np.copysign(np.sqrt(np.maximum(b * b - 4 * a * c, 0)), b)
    return np.divide(2 * c, divisor, out=np.zeros_like(c), where=divisor != 0).clip(-1, MAX_NOISE_SHARE)
