"""The eigenvector of |C| where plain iteration stalls: rings, paths, grids and weakly joined communities.

Each implicit step solves T(x) − x − g = η(x − x₀) for x and the level g by Newton's method, which converges
from anywhere because T is convex and monotone. As η falls, slower and slower modes settle. Nothing here is
sampled, so agents whom the network treats alike keep equal scores where ρ is all but a double eigenvalue.
"""

from collections.abc import Callable

import numpy as np
from scipy.sparse.linalg import LinearOperator, gmres

from socialcausal._base.memory import fits
from socialcausal._base.types import Floats, Integers
from socialcausal._core.ranking import fixed_point
from socialcausal._ranking.exact.banded import Band, BandOrder, narrow_eigenvector
from socialcausal._ranking.exact.passes import Passes, multiplying
from socialcausal._ranking.scores import unsettled

RESIDUAL = 1e-13
# A residual this small that no longer falls is rounding in C, which a smaller η would only amplify.
NOISE = 1e-11
MAX_NEWTON_STEPS = 600
MIN_ETA = 1e-14
# From a guess on a narrow band: the steps allowed, and the error past which ρ may be all but a double one.
MAX_DIRECT_STEPS, MAX_DIRECT_ERROR = 8, 1e-8
# What a product costs, in operations of a banded LU: for each entry of C, and besides.
PRODUCT_OPERATIONS_PER_ENTRY, PRODUCT_OVERHEAD = 5, 4e6
FEW_PRODUCTS = 12
STALE_MOVE = 0.1  # of x, after which the preconditioner is made again


def solve_narrow_eigenvector(passes: Passes, agents: Integers) -> tuple[Floats, float, float] | None:
    """As `solve_slow_eigenvector`, by plain Newton steps from a guess. None where that does not serve."""
    if (guess := narrow_eigenvector(order := BandOrder(passes, agents))) is None:
        return None
    newton = _Newton(order, guess, products=np.inf)
    for _ in range(MAX_DIRECT_STEPS):
        if newton.spread(newton.residual) <= RESIDUAL:
            found = newton.result(MIN_ETA)
            return found if found[2] <= MAX_DIRECT_ERROR else None
        newton.move_to(newton.x + newton.step(newton.residual, MIN_ETA))
    return None


def solve_slow_eigenvector(passes: Passes, agents: Integers) -> tuple[Floats, float, float]:
    """x, log ρ and an estimate of the error in x, among `agents`."""
    passes.keep(np.inf)
    newton, eta = _Newton(BandOrder(passes, agents), np.zeros(len(agents))), 1.0
    start, first_spread = newton.x, newton.spread(newton.residual)
    for _ in range(MAX_NEWTON_STEPS):
        spread, right = newton.spread(newton.residual), newton.residual - eta * (newton.x - start)
        settled = newton.spread(right) <= max(first_spread / 100, RESIDUAL / 2)
        if spread <= RESIDUAL or (settled and first_spread / 2 < spread <= NOISE):
            return newton.result(eta)
        if settled:
            start, eta, right, first_spread = (newton.x, max(eta / 16, MIN_ETA), newton.residual, spread)
        newton.move_to(newton.x + newton.step(right, eta))
    raise unsettled("as parts of it are all but cut off")


class _Newton:
    """The residual T(x) − x at a point, and solves with its Jacobian S − I."""

    def __init__(self, order: BandOrder, x: Floats, products: float = 0) -> None:
        self.order, self.passes, self.agents = order, order.passes, order.agents
        self.places = np.searchsorted(self.passes.agents, self.agents)
        self.products = products  # the most that a solve has taken without a preconditioner
        self._banded: tuple[tuple[float, int], Floats, Callable[[Floats], Floats]] | None = None
        self.move_to(x)

    def move_to(self, x: Floats) -> None:
        self.x, self.top = x - x.max(), int(x.argmax())
        self.everyone = np.full(self.passes.size, -np.inf)
        self.everyone[self.agents] = self.x
        self.residual = self._product(None)[0][self.places] - self.x
        self.unit = 1 + (np.abs(self.x) + abs(self.residual[self.top])) / 100  # large logs round coarsely

    def spread(self, values: Floats) -> float:
        return float(np.max(np.abs(values - values[self.top]) / self.unit))

    def result(self, eta: float) -> tuple[Floats, float, float]:
        return self.everyone, float(self.residual[self.top]), self.error(eta)

    def error(self, eta: float) -> float:
        """How far the residual could still move x, or rounding in C that lined up with the slowest mode."""
        # With a preconditioner, even a rough solve takes in the slow modes.
        accuracy = 0.03 if self._banded else 1e-3
        slowest = self.step(np.sin(np.arange(len(self.x)) ** 2.0), eta, accuracy)
        pushes = (self.residual, RESIDUAL * self.unit * np.sign(slowest - np.median(slowest)))
        return max(
            100 * RESIDUAL,
            2 * sum(fixed_point.largest_move(self.step(push, eta, accuracy), self.x) for push in pushes),
        )

    def step(self, right: Floats, eta: float, accuracy: float = 1e-3) -> Floats:
        """dx with ((1 + η)I − S)·dx = right − g, for whatever g that takes."""
        size, banded, passes_before = len(self.x), self._banded_solver(eta), self.passes.count
        precondition = banded or np.asarray

        def apply(u: Floats) -> Floats:
            v, dx = precondition(u), np.zeros(self.passes.size)
            dx[self.agents] = v - v[self.top]  # and v[top] stands for g
            return (1 + eta) * dx[self.agents] - self._product(dx)[1][self.places] + v[self.top]

        system = LinearOperator((size, size), apply, dtype=np.float64)
        solution = precondition(
            gmres(system, right - right[self.top], rtol=accuracy, restart=200, maxiter=3)[0]
        )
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
        if (
            self._banded
            and self._banded[0] == (eta, self.top)
            and np.ptp(self.x - self._banded[1]) < STALE_MOVE
        ):
            return self._banded[2]
        self._banded, band, order = None, Band(self.order, self.everyone), self.order
        saved = (self.products - FEW_PRODUCTS) * (
            PRODUCT_OPERATIONS_PER_ENTRY * size * self.passes.size + PRODUCT_OVERHEAD
        )
        if 2 * size * band.width**2 > saved or not fits(24 * size * band.width):
            return None
        places, diagonal = order.places[self.agents], np.full(size, 1 + max(eta, 1e-12))
        diagonal[places[self.top]] += 1
        solve = band.solver(np.exp(band.log_shares), diagonal)
        self._banded = (eta, self.top), self.x, lambda u: solve(u[order.order])[places]
        return self._banded[2]
