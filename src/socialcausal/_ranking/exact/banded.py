"""The larger shares of |C| as a band matrix, and its eigenvector where the band is narrow, as on a ring."""

from collections.abc import Callable

import numpy as np
from scipy.linalg import lapack
from scipy.sparse import csgraph

from socialcausal._base.types import Floats, Integers
from socialcausal._ranking.exact.passes import Passes, ShareSketch, sketching

QUOTA = 5000  # shares above 1 over this are kept
# The widest band of links, and then of shares, whose factorizations take less time than passes would.
NARROW_LINKS, NARROW_SHARES = 8, 128
MAX_SHIFTS, SOLVES_PER_SHIFT = 30, 8
LEAST_SHIFT, SETTLED = 1e-7, 1e-6  # in logs: above ρ, and between the least and the largest ratio


class BandOrder:
    """An order of the `agents` in which linked ones lie close together (reverse Cuthill–McKee)."""

    def __init__(self, passes: Passes, agents: Integers) -> None:
        links = passes.rows.dynamics.transition[agents][:, agents]
        self.passes, self.agents, self.order = passes, agents, csgraph.reverse_cuthill_mckee(links)
        self.places = np.zeros(passes.size, int)
        self.places[agents[self.order]] = np.arange(len(agents))
        ends = self.places[agents[np.array(links.nonzero())]]
        self.link_width = int(np.abs(ends[0] - ends[1]).max(initial=0))


class Band:
    """The larger shares at x, with rows and columns in a `BandOrder`."""

    def __init__(self, order: BandOrder, x: Floats) -> None:
        passes, self.size = order.passes, len(order.agents)
        sketch = ShareSketch(*passes.run([(x, sketching(np.full(passes.size, QUOTA), 0, sample=False))])[0])
        self.rows, self.columns = (
            order.places[passes.agents].repeat(sketch.counts),
            order.places[sketch.columns],
        )
        self.log_shares, self.log_totals = sketch.log_shares, sketch.totals.repeat(sketch.counts)
        self.width = int(np.abs(self.rows - self.columns).max(initial=0))

    def solver(self, values: Floats, diagonal: Floats | float) -> Callable[[Floats], Floats]:
        """Solves with `diagonal` less the matrix of these `values`, whose rows must sum to no more."""
        # The transpose is diagonally dominant by columns, so LAPACK swaps no rows.
        width, band = self.width, np.zeros((3 * self.width + 1, self.size), order="F")
        band[2 * width + self.columns - self.rows, self.rows] = -values
        band[2 * width] = diagonal
        factors, pivots, _ = lapack.dgbtrf(band, width, width, overwrite_ab=True)
        return lambda right: lapack.dgbtrs(factors, width, width, right, pivots, trans=1)[0]


def narrow_eigenvector(order: BandOrder) -> Floats | None:
    """A first guess at x among the order's agents, or None if the band is wide or it does not settle.

    This is Noda's iteration: inverse iteration, shifted to just above the largest ratio of image to weight.
    That bounds ρ, so every solve is a sum of positive terms, and the smallest entries keep their digits.
    """
    if order.link_width > NARROW_LINKS:
        return None
    start = np.full(order.passes.size, -np.inf)
    start[order.agents] = 0
    if (band := Band(order, start)).width > NARROW_SHARES or not len(band.rows):
        return None
    logs, x = band.log_shares + band.log_totals, np.zeros(band.size)
    for _ in range(MAX_SHIFTS):
        scaled = logs + x[band.columns] - x[band.rows]
        values = np.exp(scaled - scaled.max())
        ratios = np.bincount(band.rows, values, band.size)
        if ratios.min() > (1 - SETTLED) * ratios.max():
            return x[order.places[order.agents]]
        solve = band.solver(values / ratios.max(), 1 + LEAST_SHIFT)
        weights = solve(np.ones(band.size))
        for _ in range(SOLVES_PER_SHIFT - 1):
            weights = solve(weights)
        x += np.log(weights / weights.max())
    return None
