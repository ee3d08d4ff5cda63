"""The interface that every query solves through, and the one function that chooses what is behind it."""

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext, suppress
from dataclasses import replace
from typing import NamedTuple, Protocol, TypeVar

import numpy as np

from socialcausal._base.blas import serial_blas
from socialcausal._base.compute import Compute
from socialcausal._base.types import Floats, Integers
from socialcausal._effects.dynamics import MILD_DELTA, Dynamics, Equilibrium, closed_components
from socialcausal._effects.factorization import Factorization
from socialcausal._effects.factorized import FactorizedSolver
from socialcausal._effects.groups import PinnedSystem, suits_an_update
from socialcausal._effects.iterated import IterativeSolver
from socialcausal._linalg.bicgstab import TOLERANCE
from socialcausal._linalg.gth import CoreTooLargeError
from socialcausal.errors import Argument, ConvergenceError, InputError, TooLargeError, argument, option

Answer = TypeVar("Answer")

# Dense cores that two processor cores invert in about a second, and in about two minutes.
QUICK_CORE, LARGE_CORE = 3000, 17_000
# Factorizing a core of this size anew takes longer than one quick iterative solve.
COSTLY_CORE = 400
# An iterative solve takes about as long, for each link, as this many operations in BLAS.
SOLVE_OPERATIONS = 2400
# On a network with this many links, even the sparse elimination takes longer than a few solves.
MANY_LINKS, FEW_SOLVES = 500_000, 16
# Passes over this many pairs take a few minutes.
MAX_PAIRS = 1.2e10
# Two processor cores take about this long: to invert a dense core, for each cube of its size; and to pass
# over a pair, which takes longer by the last times the share of all agents that are in the core.
SECONDS_PER_CUBE, SECONDS_PER_PAIR, SECONDS_PER_CORE_PAIR = 3.3e-11, 5e-9, 1e-7
# An exact answer over all pairs may be expected to take this long, where there is a good approximation.
EXACT_SECONDS = 10
# Above this many agents, a rough answer by iteration is much quicker than passes over all pairs.
MAX_EXACT_IF_ROUGH = 2000
# BLAS starts no threads for a network this small, and limiting them would take longer than its work.
MAX_UNTHREADED = 64
# Where a network is not strongly connected, effects carry an error of about 1e-16 / δ.
MIN_DELTA = 1e-8

POSITIVE_DELTA = Argument("delta > 0", "delta", "above 0")
LARGEST_COMPONENT = Argument("net.largest_component()", "largest_component", True)


class Solver(Protocol):
    """Solves one model's system, by factorization (factorized.py) or by iteration (iterated.py)."""

    dynamics: Dynamics
    exact: bool
    core_size: float  # of the factorization, and infinite without one

    def equilibrium(self, compute: Compute) -> Equilibrium:
        """The steady state with nobody pinned."""

    def stationary(self, compute: Compute) -> Floats:
        """Under NBSL, the Perron vector."""

    def effects(
        self, sources: Integers, targets: Integers | None, dose: Floats, form: int, compute: Compute
    ) -> Floats:
        """C[sources, targets], with each source pinned in turn. Neither repeats an agent, and None is all."""

    def visits(self, weights: Floats, compute: Compute, tolerance: float = TOLERANCE) -> Floats:
        """Gᵀ times `weights`, which are (K,) or rows of that. G = (I − γP)⁻¹ needs some agent to forget.

        An iteration meets `tolerance`, and does so in each entry of a row with no negative weight.
        """

    def diagonal(self, compute: Compute) -> Floats:
        """G's diagonal, which is kept. By iteration it is an estimate, good to about 1% on average."""

    def pin(self, members: Integers, compute: Compute) -> PinnedSystem:
        """The system with a whole group pinned."""


class Workload(NamedTuple):
    """What a query needs, as far as that bears on the choice of solver."""

    solves: float  # the iterative solves that would answer it
    pairs: float = 0  # that an exact answer would pass over
    group: int = 0  # the members to pin at once
    rough: bool = False  # an error of a few percent will do
    expected_core: float = 0  # where it is known, and one solve is sure to be quick
    extreme: bool = False  # the dose is infinite, which no approximation takes

    def max_core(self, dynamics: Dynamics) -> float:
        """The largest dense core that is worth factorizing for this, or −1 if even a factorization in hand
        is not worth using."""
        links, size = dynamics.transition.nnz, dynamics.size
        if self.pairs > MAX_PAIRS or (self.rough and not self.extreme and size > MAX_EXACT_IF_ROUGH):
            return -1
        few = links > MANY_LINKS and self.solves <= FEW_SOLVES and dynamics.min_delta >= MILD_DELTA
        if few or self.expected_core >= COSTLY_CORE:
            return 0
        if not self.pairs:
            return max(QUICK_CORE, (self.solves * SOLVE_OPERATIONS * links / 2) ** (1 / 3))
        # Where hardly anyone forgets, approximations get little more than the order right.
        if size <= QUICK_CORE or self.extreme or dynamics.delta.mean() < MILD_DELTA:
            return LARGE_CORE
        cores = np.linspace(0, LARGE_CORE, 1001)
        seconds = SECONDS_PER_CUBE * cores**3 + self.pairs * (
            SECONDS_PER_PAIR + SECONDS_PER_CORE_PAIR * cores / size
        )
        return float(cores[seconds <= EXACT_SECONDS].max(initial=-1))


class System:
    """A model's dynamics, checked to have a steady state, and the solvers that have been built for them."""

    def __init__(self, dynamics: Dynamics, assume_learning: bool) -> None:
        self.dynamics, self.assume_learning = dynamics, assume_learning
        self.always_exact = False  # the user has asked for the factorization
        self._factorized: FactorizedSolver | None = None
        self._iterative: IterativeSolver | None = None
        self._core_exceeds = 0.0
        self._learns: bool | None = None

    def factorized(self, compute: Compute, max_core: float = np.inf) -> FactorizedSolver:
        """Raises `CoreTooLargeError` if it is yet to be made, and its core passes `max_core`."""
        if self._factorized is None:
            self._require_connection()
            if max_core <= self._core_exceeds and "elimination" not in self.dynamics.reusable:
                raise CoreTooLargeError
            try:
                self._factorized = FactorizedSolver(Factorization(self.dynamics, compute, max_core))
            except CoreTooLargeError:
                self._core_exceeds = max_core
                raise
        self._require_learning(compute)
        return self._factorized

    def iterative(self, compute: Compute) -> IterativeSolver:
        self.require_steady_state(compute)
        self._iterative = self._iterative or IterativeSolver(self.dynamics)
        return self._iterative

    def blas_limit(self) -> AbstractContextManager[None]:
        return serial_blas() if self.dynamics.size > MAX_UNTHREADED else nullcontext()

    def stationary(self, compute: Compute) -> Floats:
        """Under NBSL, the Perron vector, whether or not the network learns the truth."""
        if self._factorized is not None:
            return self._factorized.stationary(compute)
        unforced = System(
            replace(self.dynamics, forcing=np.zeros((1, self.dynamics.size))), assume_learning=True
        )
        return choose_solver(
            unforced, "auto", Workload(1), compute, lambda solver: solver.stationary(compute)
        )

    def learns_truth(self, compute: Compute) -> bool:
        """Under NBSL, whether Σ v·d > 0 for every wrong hypothesis. ASL assumes nothing of the kind."""
        if self._learns is None:
            self._require_connection()
            forcing = self.dynamics.forcing
            if self.dynamics.forgets or forcing.min() >= 0:
                self._learns = self.dynamics.forgets or bool(forcing.any(axis=1).all())
            else:
                terms = forcing * self.stationary(compute)
                self._learns = bool((terms.sum(axis=1) > 1e-13 * np.abs(terms).sum(axis=1)).all())
        return self._learns

    def require_steady_state(self, compute: Compute) -> None:
        self._require_connection()
        self._require_learning(compute)

    def _require_learning(self, compute: Compute) -> None:
        if not (self.assume_learning or self.learns_truth(compute)):
            cause = (
                "with delta 0 the network must learn the truth, but its informativeness, weighted by the "
                "Perron vector, is not positive for every wrong hypothesis"
            )
            raise InputError(cause, "; check ", option("truth"), ", or use ", POSITIVE_DELTA)

    def _require_connection(self) -> None:
        dynamics = self.dynamics
        if dynamics.min_delta >= MIN_DELTA or dynamics.is_strongly_connected:
            return
        parts = f"{dynamics.components.max() + 1:,} strong components"
        if not dynamics.forgets:
            cause = f"with delta 0 the network must be strongly connected, but it has {parts}"
            raise InputError(cause, "; use ", POSITIVE_DELTA, ", or ", LARGEST_COMPONENT)
        forgetful = dynamics.components[dynamics.delta >= MIN_DELTA]
        if not np.isin(closed_components(dynamics.active_transition, dynamics.components), forgetful).all():
            cause = (
                f" must be at least {MIN_DELTA:g} on a network with {parts}, or rounding swamps the effects"
            )
            raise InputError(argument("delta"), cause, "; use a larger one, or ", LARGEST_COMPONENT)


def choose_solver(
    system: System, method: str, work: Workload, compute: Compute, query: Callable[[Solver], Answer]
) -> Answer:
    """Choose between factorizing and iterating, and return `query(solver)`.

    `method` is "exact", "iterative" or "auto". That takes the factorization if the user asked for it, or if
    it is in hand or quick enough to make. Where the one that it takes fails, it tries the other.
    """
    with system.blas_limit():
        if method == "iterative":
            return query(system.iterative(compute))
        if method == "exact" or system.always_exact:
            return query(system.factorized(compute))
        if (max_core := work.max_core(system.dynamics)) >= 0:
            with suppress(MemoryError):
                solver = system.factorized(compute, max_core)
                if suits_an_update(work.group, system.dynamics.size) or solver.core_size <= QUICK_CORE:
                    return query(solver)
        try:
            return query(system.iterative(compute))
        except (ConvergenceError, TooLargeError):
            if work.pairs <= MAX_PAIRS:
                with suppress(MemoryError):
                    return query(system.factorized(compute, LARGE_CORE))
            raise
