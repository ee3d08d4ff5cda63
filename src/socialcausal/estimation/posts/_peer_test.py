"""The test for influence.

D(h) is the covariance of each post with the posts that its author heard h steps before, both less their
look-alikes' at the same step. Influence makes D(1) positive. So does news that the cells have missed, but
that adds at least as much to D(0). Influence is supported only if D(1) > 0 and D(1) > D(0).
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import special

from socialcausal._base.compute import Compute
from socialcausal._base.evidence import SIGNIFICANCE
from socialcausal._base.threads import cached_property
from socialcausal._base.types import Floats
from socialcausal._core.estimation import peer_contrasts as kernels
from socialcausal.estimation._inference import smallest_detectable
from socialcausal.estimation.posts._panel import Panel

# Weights on D(−1), D(0), D(1) and D(2): for D(1), and for D(1) − D(0).
TESTED = np.array([[0.0, 0, 1, 0], [0, -1, 1, 0]])
MIN_BLOCKS = 4
# Where look-alikes hear the same accounts, less than this share of the links' variation is left to test on.
MIN_DISTINCT = 0.02


@dataclass(frozen=True)
class PeerTest:
    by_block: Floats  # (4, blocks): the sums that make D(−1) to D(2)
    by_listener: Floats  # (4, agents)
    has_contrast: bool  # whether the graph lets influence be told from shared news
    mutual: float  # the share of the links' weight that is returned
    pairs: float  # D(1) for each unit of weight, if beliefs had unit variance and no memory
    variance: float  # of a post about its look-alikes'

    @classmethod
    def of(cls, panel: Panel, compute: Compute, scratch: Floats | None = None) -> Self:
        """`scratch`, shaped as the posts, saves the page faults of a new array."""
        (deviations, counts), posted, bounds = panel.deviations(compute, scratch), panel.posted, panel.bounds
        by_listener, links = np.zeros((panel.size, 5)), (bounds, panel.starts, panel.sources, panel.graph)

        def add_up(first: int, last: int) -> Floats:
            by_step = np.zeros((4, panel.steps))
            kernels.covariances(deviations, posted, counts, *links, by_step, by_listener, first, last)
            return np.add.reduceat(by_step, panel.blocks, axis=1)

        by_block = np.sum(panel.by_cells(add_up, compute), axis=0)
        # A post alone in its cell says nothing. `distinct` allows only for the mean of a full cell.
        freedom, sizes = np.maximum(counts - 1, 0).sum(axis=1), np.diff(bounds)
        kept = freedom / counts.sum(axis=1) * sizes / np.maximum(sizes - 1, 1)
        rates, matrix = panel.posts / panel.steps * kept[panel.cells], panel.matrix(panel.graph)
        squares = max(float(panel.graph @ panel.graph), 1e-300)
        distinct = _distinct(panel) / squares
        pairs = rates @ (panel.matrix(panel.graph**2) @ rates) * panel.dimensions * (panel.steps - 1)
        variance = by_listener[:, 4].sum() / max(freedom.sum() * panel.dimensions, 1)
        mutual = matrix.multiply(matrix.T).sum() / squares
        return cls(
            by_block, by_listener[:, :4].T, distinct >= MIN_DISTINCT, mutual, pairs * distinct, variance
        )

    @property
    def blocks(self) -> int:
        return int(self.by_block.shape[1])

    @cached_property
    def is_possible(self) -> bool:
        enough = self.blocks >= MIN_BLOCKS and self.errors(TESTED).min() > 1e-9 * self.variance
        return bool(self.has_contrast and enough)

    @cached_property
    def p_value(self) -> float:
        return float(self._p_values(TESTED).max())

    def signal(self, noise: float) -> float:
        """The variance of a belief about its look-alikes', given that of a post's measurement noise."""
        return max(self.variance - noise, 0.02 * self.variance)

    def slopes(self, own: float, noise: float) -> Floats:
        """What D(0) and D(1) gain for each unit of weight on others, while that is small.

        With own weight a, a link adds 1 / (1 − a²) to D(1), a times that to D(0) and a² times it to D(−1). A
        mutual link adds the mirror image.
        """
        shape = np.array([own * (1 + self.mutual), 1 + self.mutual * own**2]) / (1 - own**2)
        return shape * self.pairs * self.signal(noise)

    def detectable(self, own: float, noise: float) -> float:
        """The weight on others that both comparisons would find four times in five."""
        if not self.is_possible:
            return np.inf
        slopes = np.maximum(TESTED[:, 1:3] @ self.slopes(own, noise), 1e-9 * self.variance)
        return smallest_detectable(float((self.errors(TESTED) / slopes).max()), self.blocks, SIGNIFICANCE)

    def better_bin(self, own: float) -> str | None:
        """Either "shorter" or "longer", if the covariances lean the way of the links but peak off D(1)."""
        # Influence within one step leaves D(2) under 2a times D(1).
        contrasts = [[-1, 0, 1, 0], [0, 1, -1, 0], [0, -1, 0, 1], [0, 0, -max(2 * own, 0.5), 1]]
        holds = self._p_values(np.array(contrasts)) < SIGNIFICANCE
        return "shorter" if holds[:2].all() else "longer" if holds[2:].all() else None

    def errors(self, contrasts: Floats) -> Floats:
        """The larger of the standard errors clustered by time and by listener."""
        clusters = contrasts @ self.by_block, contrasts @ self.by_listener
        return np.maximum(*(x.std(axis=1) * x.shape[1] / np.sqrt(max(x.shape[1] - 1, 1)) for x in clusters))

    def _p_values(self, contrasts: Floats) -> Floats:
        if not self.is_possible:
            return np.ones(len(contrasts))
        t = contrasts @ self.by_block.sum(axis=1) / np.maximum(self.errors(contrasts), 1e-9 * self.variance)
        return np.maximum(special.stdtr(self.blocks - 1, -t), np.finfo(float).tiny)


def _distinct(panel: Panel) -> float:
    """The squared norm of the graph's weights, less what cell means and each agent's own products hide.

    Within a cell this is Székely and Rizzo's U-centring.
    """
    sizes = np.diff(panel.bounds)
    shares = 1 / sizes[panel.cells]
    centred = panel.centred(panel.graph, shares, shares, np.ones(panel.size))
    squares, sums = (np.bincount(panel.cells, x) for x in (centred[panel.own] ** 2, centred[panel.own]))
    hidden = (squares - sums**2 / np.maximum(sizes * (sizes - 1), 1)) * sizes / np.maximum(sizes - 2, 1)
    # A link within a cell needs two more agents there.
    is_seen = (panel.source_cells != panel.cells[panel.listeners]) | (sizes[panel.source_cells] >= 4)
    return max(float((panel.graph * is_seen) @ centred - hidden[sizes >= 4].sum()), 0.0)
