"""Decides between factorizing and iterating, and keeps what either has worked out."""

import numpy as np

from socialcausal._base.types import Floats, Integers
from socialcausal._effects.dynamics import Dynamics, closed_components
from socialcausal._effects.factorized import QUICK_CORE, Factorization
from socialcausal._effects.iterated import MILD_DELTA, Iteration
from socialcausal.errors import InputError, TooLargeError
from socialcausal.network.centrality import perron

# Where a network is not strongly connected, effects carry an error of about 1e-16 / δ.
SMALLEST_DELTA = 1e-8
# An iterative solve takes about as long, for each link, as this many operations in BLAS.
SOLVE_OPERATIONS = 2400
# On a network with this many links, even the sparse elimination takes longer than a few solves.
MANY_LINKS, FEW_SOLVES = 500_000, 16


class Engine:
    def __init__(self, dynamics: Dynamics, assume_learning: bool) -> None:
        self.dynamics, self.assume_learning = dynamics, assume_learning
        self._factorization: Factorization | None = None
        self._iteration: Iteration | None = None
        self._core_exceeds = 0.0
        self._learns: bool | None = None

    def exact(
        self, largest_core: float = np.inf, threads: int | None = None, progress: bool | None = None
    ) -> Factorization:
        """The factorization. Raises `TooLargeError` if it is yet to be made and its core is too large."""
        if self._factorization is None:
            self._require_connection()
            self._factorization = Factorization(self.dynamics, largest_core, threads, progress)
        self._require_learning()
        return self._factorization

    def exact_within(
        self, largest_core: float, threads: int | None, progress: bool | None
    ) -> Factorization | None:
        if self._factorization is None and largest_core <= self._core_exceeds:
            return None
        try:
            return self.exact(largest_core, threads, progress)
        except TooLargeError:
            self._core_exceeds = largest_core
            return None

    def iterative(self, threads: int | None = None, sources: Integers | None = None) -> Iteration:
        self.require_steady_state()
        if self._iteration is None:
            self._iteration = Iteration(self.dynamics, threads, sources)
        return self._iteration

    def quickest(
        self, solves: int, threads: int | None, progress: bool | None, sources: Integers | None = None
    ) -> Factorization | Iteration:
        """The factorization if it is in hand, quick to make, or quicker than that many iterative solves."""
        links = self.dynamics.listening.nnz
        few = links > MANY_LINKS and solves <= FEW_SOLVES and self.dynamics.delta.min() >= MILD_DELTA
        affordable = 0 if few else max(QUICK_CORE, (solves * SOLVE_OPERATIONS * links / 2) ** (1 / 3))
        return self.exact_within(affordable, threads, progress) or self.iterative(threads, sources)

    def require_steady_state(self) -> None:
        self._require_connection()
        self._require_learning()

    @property
    def learns_truth(self) -> bool:
        """Under NBSL, whether Σ v·d > 0 for every wrong hypothesis. ASL assumes nothing of the kind."""
        if self._learns is None:
            self._require_connection()
            drive = self.dynamics.drive
            if self.dynamics.forgets or drive.min() >= 0:
                self._learns = self.dynamics.forgets or bool(drive.any(axis=1).all())
            else:
                weights = self._centrality()
                self._learns = bool((drive @ weights > 1e-13 * (np.abs(drive) @ weights)).all())
        return self._learns

    def _centrality(self) -> Floats:
        if self._factorization is not None:
            return self._factorization.b
        return perron(self.dynamics.listening, self.dynamics.components)

    def _require_learning(self) -> None:
        if not (self.assume_learning or self.learns_truth):
            raise InputError(
                "with delta 0 the network must learn the truth, but its informativeness, weighted by the "
                "Perron vector, is not positive for every wrong hypothesis; check truth=, or use delta > 0"
            )

    def _require_connection(self) -> None:
        dynamics = self.dynamics
        if dynamics.is_strongly_connected or dynamics.delta.min() >= SMALLEST_DELTA:
            return
        count = dynamics.components.max() + 1
        forgetful = dynamics.components[dynamics.delta >= SMALLEST_DELTA]
        if not dynamics.forgets:
            cause = (
                f"with delta 0 the network must be strongly connected, but it has {count:,} strong components"
            )
            raise InputError(f"{cause}; use delta > 0, or net.largest_component()")
        if not np.isin(closed_components(dynamics.heard, dynamics.components), forgetful).all():
            raise InputError(
                f"delta must be at least {SMALLEST_DELTA:g} on a network with {count:,} strong components, "
                "or rounding swamps the effects; use a larger one, or net.largest_component()"
            )
