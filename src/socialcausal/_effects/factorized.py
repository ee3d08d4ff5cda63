"""The solver that answers from the factorization."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from socialcausal._base.compute import Compute
from socialcausal._base.memory import LANES
from socialcausal._base.types import Floats, Integers
from socialcausal._effects.dynamics import Equilibrium
from socialcausal._effects.factorization import Factorization
from socialcausal._effects.groups import PinnedSystem, Refactorization, WoodburyUpdate, suits_an_update
from socialcausal._effects.link import zero_effect
from socialcausal._effects.rows import EffectRows


class FactorizedSolver:
    exact = True

    def __init__(self, factorization: Factorization) -> None:
        self.factorization, self.dynamics = factorization, factorization.dynamics
        self.core_size: float = len(factorization.factors.core)

    def equilibrium(self, compute: Compute) -> Equilibrium:
        return self.factorization.equilibrium

    def stationary(self, compute: Compute) -> Floats:
        return self.factorization.terms.centrality / self.factorization.terms.centrality.sum()

    def visits(self, weights: Floats, compute: Compute, tolerance: float = 0) -> Floats:
        rows = [self.factorization.visits(row, compute) for row in np.atleast_2d(weights)]
        return np.reshape(rows, weights.shape)

    def diagonal(self, compute: Compute) -> Floats:
        everyone = np.arange(self.dynamics.size)
        return self.factorization.full_diagonal(everyone, self.factorization.diagonal(everyone, compute))

    def pin(self, members: Integers, compute: Compute) -> PinnedSystem:
        suits = suits_an_update(len(members), self.dynamics.size) and not self.factorization.has_traps
        kind = WoodburyUpdate if suits or not len(members) else Refactorization
        return kind(self.factorization, members, compute)

    def rows(self, dose: Floats, targets: Integers | None = None) -> EffectRows:
        return EffectRows(self.factorization, dose, targets)

    def effects(
        self, sources: Integers, targets: Integers | None, dose: Floats, form: int, compute: Compute
    ) -> Floats:
        rows = self.rows(dose, targets)
        out, active = _blank(rows, sources, form)
        if LANES * rows.width < len(active):
            rows.fill_by_target(sources, out, form, compute)
        elif compute.workers:
            tasks = rows.tasks(active, compute)
            blocks = compute.spread(partial(_block, form), rows, [sources[x] for x in tasks], "influence")
            for places, block in zip(tasks, blocks, strict=True):
                out[places] = block
        else:
            compute.map(
                lambda x: rows.fill(sources[x], out, x, form), rows.tasks(active, compute), "influence"
            )
        return self.factorization.equilibrium.baseline.put_own_effects(out, sources, targets, dose, form)

    def all_effects(self, dose: Floats, form: int, compute: Compute) -> Iterator[Floats]:
        """All of C, a few rows at a time."""
        rows = self.rows(dose)
        tasks = rows.tasks(np.arange(rows.size), compute)
        for sources, block in zip(
            tasks, compute.spread(partial(_block, form), rows, tasks, "influence"), strict=True
        ):
            yield rows.baseline.put_own_effects(block, sources, None, dose, form)


def _blank(rows: EffectRows, sources: Integers, form: int) -> tuple[Floats, Integers]:
    """Rows without effects, and the places of those sources that move anyone."""
    shape, zero = (len(sources), rows.width), zero_effect(form)
    return np.full(shape, zero) if zero else np.zeros(shape), rows.dynamics.out_weights[sources].nonzero()[0]


def _block(form: int, rows: EffectRows, sources: Integers) -> Floats:
    out, active = _blank(rows, sources, form)
    rows.fill(sources[active], out, active, form)
    return out
