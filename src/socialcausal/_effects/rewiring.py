"""How the steady state changes when links go, with the digits of small changes kept."""

from contextlib import suppress
from typing import TYPE_CHECKING, NamedTuple, TypeAlias

import numpy as np

from socialcausal._base.types import Flags, Floats, Sparse
from socialcausal._core.effects import rank_one
from socialcausal._effects.dynamics import Dynamics, Idle
from socialcausal._effects.groups import Pinned, Updated, pinned, signed_solve
from socialcausal._effects.iterated import MILD_DELTA, MILD_RATIO
from socialcausal._linalg.bicgstab import Solver
from socialcausal.errors import ConvergenceError
from socialcausal.model.groups import Group
from socialcausal.model.intervention import changes
from socialcausal.network.weights import row_sums

if TYPE_CHECKING:
    from socialcausal.model import Model

PLAIN_CHANGE = 1e-3  # a log-ratio that changes by this share of itself can be subtracted
# With a dense core this large and this much forgetting, one iterative solve beats factorizing again.
COSTLY_CORE, BRISK_DELTA = 400, 0.02

# The effects, their logs, and the beliefs in the truth before and after.
Changes: TypeAlias = tuple[Floats, Floats, Floats, Floats]


class Rewiring(NamedTuple):
    """`altered` is `model` among the `kept` agents, who have lost the weights in `gone`.

    `group` is pinned in the one, and `staying`, what is left of it, in the other.
    """

    model: "Model"
    altered: "Model"
    kept: Flags
    gone: Sparse
    group: Group
    staying: Group

    @property
    def dynamics(self) -> Dynamics:
        return self.altered._engine.dynamics

    @property
    def changes_nothing(self) -> bool:
        return not len(self.group.members) and alike(self.model)

    def push(self, y: Floats) -> Floats:
        """(P′ − P)·y, which drives the change through the new recursion. It is 0 for all who lost nothing."""
        return row_sums(self.gone) * (self.dynamics.listening @ y[:, self.kept].T).T - (self.gone @ y.T).T

    def observed(self, moved: Floats, push: Floats) -> Floats:
        """The change in the log-ratios that effects are read off, from that in y."""
        change = moved if self.dynamics.shared else self.dynamics.observed(moved) + push
        change[:, self.staying.members] = 0
        return change


def outcome(
    rewiring: Rewiring, method: str, threads: int | None, progress: bool | None
) -> tuple[Changes, bool]:
    """The changes, and whether they are exact."""
    old = pinned(rewiring.model._engine, rewiring.group.members, method, threads, progress)
    y, before = _settled(old, rewiring.group)
    before = np.compress(rewiring.kept, before, axis=1)
    if rewiring.changes_nothing:
        return changes(Idle(before), before, np.zeros(before.shape)), old.is_exact
    if method == "auto" and _suits_iteration(old, y):
        with suppress(ConvergenceError):  # as along a chain of many thousands of agents
            change = _iterated_change(rewiring, y, threads)
            return changes(Idle(before), before + change, change), False
    new = pinned(rewiring.altered._engine, rewiring.staying.members, method, threads, progress)
    if not len(rewiring.group.members) and old.dynamics.delta.min() < MILD_DELTA:
        y = _differences(rewiring.model, y, old.is_exact, threads)
    return _solved_changes(rewiring, new, y, before), old.is_exact and new.is_exact


def _suits_iteration(old: Pinned, y: Floats) -> bool:
    """Whether the new state can be the old one plus an iterated change, and that is the quicker way."""
    if isinstance(old, Updated) and len(old.exact.factors.core) < COSTLY_CORE:
        return False
    return bool(old.dynamics.delta.min() >= BRISK_DELTA and np.abs(y).max() < MILD_RATIO)


def _iterated_change(rewiring: Rewiring, y: Floats, threads: int | None) -> Floats:
    dynamics, members, push = rewiring.dynamics, rewiring.staying.members, rewiring.push(y)
    drive = (1 - dynamics.delta) * push
    drive[:, members] = 0
    moved = signed_solve(Solver(dynamics.listening, dynamics.delta), drive, members, threads)
    return rewiring.observed(moved, push)


def _solved_changes(rewiring: Rewiring, new: Pinned, y: Floats, before: Floats) -> Changes:
    idle, dynamics, staying = Idle(before), rewiring.dynamics, rewiring.staying
    if not (dynamics.forgets or len(staying.members)):
        doubt, logs = (Idle(None).effects(before, None, form) for form in (rank_one.VALUE, rank_one.LOG))
        return -doubt, logs, idle.beliefs[0], np.ones(len(logs))
    after, push = _settled(new, staying)[1], rewiring.push(y)
    moved = new.response(np.zeros(staying.doses.shape), (1 - dynamics.delta) * push)
    plain = after - before
    is_plain = np.abs(plain) > PLAIN_CHANGE * np.maximum(np.abs(after), 1)
    return changes(idle, after, np.where(is_plain, plain, rewiring.observed(moved, push)))


def _settled(solver: Pinned, group: Group) -> tuple[Floats, Floats]:
    """y, and the log-ratios that effects are read off."""
    if len(group.members):
        return solver.outcome(group.doses)[:2]
    return np.asarray(solver.idle_y), np.asarray(solver.idle.ratios)


def _differences(model: "Model", y: Floats, exact: bool, threads: int | None) -> Floats:
    """y less that of a central agent. With a tiny δ, subtracting would leave few digits."""
    dynamics = model._engine.dynamics
    centre = dynamics.attention.argmax(0, keepdims=True)
    solver = pinned(model._engine, centre, "exact" if exact else "iterative", threads, False)
    return solver.response(np.zeros((len(y), 1)), dynamics.drive - dynamics.delta * y[:, centre])


def alike(model: "Model") -> bool:
    """Whether everyone settles on one belief, whatever the links."""
    return not (np.ptp(model.informativeness, axis=0).any() or np.ptp(model.delta))
