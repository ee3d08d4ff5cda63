"""The eigenvector of |C| where plain iteration stalls: rings, paths, grids and weakly joined communities.

Each implicit step solves T(x) − x − g = η(x − x₀) for x and the level g by Newton's method, which converges
from anywhere because T is convex and monotone. As η falls, slower and slower modes settle. Nothing here is
sampled, so agents whom the network treats alike keep equal scores where ρ is all but a double eigenvalue.
"""

from collections.abc import Callable

import numpy as np
from scipy.linalg import lapack
from scipy.sparse import csgraph
from scipy.sparse.linalg import LinearOperator, gmres

from socialcausal._base.memory import fits
from socialcausal._base.types import Floats, Integers
from socialcausal._core.ranking import fixed_point
from socialcausal._ranking.exact.passes import Passes, ShareSketch, multiplying, sketching
from socialcausal._ranking.scores import unsettled

RESIDUAL = 1e-13
# A residual this small that no longer falls is rounding in C, which a smaller η would only amplify.
NOISE = 1e-11
MAX_NEWTON_STEPS = 600
MIN_ETA = 1e-14
PRECONDITIONER_QUOTA = 5000  # shares above 1 over this make the preconditioner
# What a product costs, in operations of a banded LU: for each entry of C, and besides.
PRODUCT_OPERATIONS_PER_ENTRY, PRODUCT_OVERHEAD = 5, 4e6
FEW_PRODUCTS = 12


def solve_slow_eigenvector(passes: Passes, agents: Integers) -> tuple[Floats, float, float]:
    """x, log ρ and an estimate of the error in x, among `agents`."""
    passes.keep(np.inf)
    newton, eta = _Newton(passes, agents), 1.0
    start, first_spread = newton.x, newton.spread(newton.residual)
    for _ in range(MAX_NEWTON_STEPS):
        spread, right = newton.spread(newton.residual), newton.residual - eta * (newton.x - start)
        settled = newton.spread(right) <= max(first_spread / 100, RESIDUAL / 2)
        if spread <= RESIDUAL or (settled and first_spread / 2 < spread <= NOISE):
            return newton.everyone, float(newton.residual[newton.top]), newton.error(eta)
        if settled:
            start, eta, right, first_spread = (newton.x, max(eta / 16, MIN_ETA), newton.residual, spread)
        newton.move_to(newton.x + newton.step(right, eta))
    raise unsettled("as parts of it are all but cut off")


class _Newton:
    """The residual T(x) − x at a point, and solves with its Jacobian S − I."""

    def __init__(self, passes: Passes, agents: Integers) -> None:
        self.passes, self.agents, self.places = passes, agents, np.searchsorted(passes.agents, agents)
        links = passes.rows.dynamics.transition[agents][:, agents]
        self.band_order = csgraph.reverse_cuthill_mckee(links)
        self.band_places = np.zeros(passes.size, int)
        self.band_places[agents[self.band_order]] = np.arange(len(agents))
        self.products = 0  # the most that a solve has taken without a preconditioner
        self.move_to(np.zeros(len(agents)))

    def move_to(self, x: Floats) -> None:
        self.x, self.top = x - x.max(), int(x.argmax())
        self.everyone = np.full(self.passes.size, -np.inf)
        self.everyone[self.agents] = self.x
        self.residual = self._product(None)[0][self.places] - self.x
        self.unit = 1 + (np.abs(self.x) + abs(self.residual[self.top])) / 100  # large logs round coarsely

    def spread(self, values: Floats) -> float:
        return float(np.max(np.abs(values - values[self.top]) / self.unit))

    def error(self, eta: float) -> float:
        """How far the residual could still move x, or rounding in C that lined up with the slowest mode."""
        slowest = self.step(np.sin(np.arange(len(self.x)) ** 2.0), eta)
        pushes = (self.residual, RESIDUAL * self.unit * np.sign(slowest - np.median(slowest)))
        return max(
            100 * RESIDUAL, 2 * sum(fixed_point.largest_move(self.step(push, eta), self.x) for push in pushes)
        )

    def step(self, right: Floats, eta: float) -> Floats:
        """dx with ((1 + η)I − S)·dx = right − g, for whatever g that takes."""
        size, banded, passes_before = len(self.x), self._banded_solver(eta), self.passes.count
        precondition = banded or np.asarray

        def apply(u: Floats) -> Floats:
            v, dx = precondition(u), np.zeros(self.passes.size)
            dx[self.agents] = v - v[self.top]  # and v[top] stands for g
            return (1 + eta) * dx[self.agents] - self._product(dx)[1][self.places] + v[self.top]

        system = LinearOperator((size, size), apply, dtype=np.float64)
        solution = precondition(gmres(system, right - right[self.top], rtol=1e-3, restart=200, maxiter=3)[0])
        if banded is None:
            self.products = max(self.products, self.passes.count - passes_before)
        return solution - solution[self.top]

    def _product(self, v: Floats | None) -> tuple:
        return self.passes.run([(self.everyone, multiplying(v))])[0]

    def _banded_solver(self, eta: float) -> Callable[[Floats], Floats] | None:
        """Solves with the larger shares alone, if factorizing them takes less than the products it saves."""
        size = len(self.x)
        if self.products <= FEW_PRODUCTS:
            return None
        job = sketching(np.full(self.passes.size, PRECONDITIONER_QUOTA), 0, sample=False)
        sketch = ShareSketch(*self.passes.run([(self.everyone, job)])[0])
        rows = self.band_places[self.passes.agents].repeat(sketch.counts)
        columns = self.band_places[sketch.columns]
        width = int(np.abs(rows - columns).max(initial=0))
        saved = (self.products - FEW_PRODUCTS) * (
            PRODUCT_OPERATIONS_PER_ENTRY * size * self.passes.size + PRODUCT_OVERHEAD
        )
        if 2 * size * width**2 > saved or not fits(24 * size * width):
            return None
        # The transpose is diagonally dominant by columns, so LAPACK swaps no rows.
        band = np.zeros((3 * width + 1, size), order="F")
        band[2 * width + columns - rows, rows] = -np.exp(sketch.log_shares)
        band[2 * width] = 1 + max(eta, 1e-12)
        band[2 * width, self.band_places[self.agents[self.top]]] += 1
        factors, pivots, _ = lapack.dgbtrf(band, width, width, overwrite_ab=True)
        return lambda u: lapack.dgbtrs(factors, width, width, u[self.band_order], pivots, trans=1)[0][
            self.band_places[self.agents]
        ]
