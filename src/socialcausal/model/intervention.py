"""The effect of pinning a group, in the long run or after a number of steps."""

from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from socialcausal._base import checks
from socialcausal._base.compute import Compute
from socialcausal._base.lazy import pd
from socialcausal._base.result import PerAgentResult, result_class
from socialcausal._base.threads import cached_property
from socialcausal._base.types import Agents, Flags, Floats, Integers, Labels
from socialcausal._base.wording import accuracy_text, counted, number
from socialcausal._effects import tiny
from socialcausal._effects.groups import Changes, changes
from socialcausal._effects.horizon import TimedPin, Trajectory
from socialcausal._effects.solver import Solver, Workload, choose_solver
from socialcausal._linalg.logspace import log_sum
from socialcausal.errors import InputError, option
from socialcausal.model.arguments import InitialBeliefs, distinct, solve_method
from socialcausal.model.groups import Group, GroupLike, described
from socialcausal.model.results import BeforeAndAfter, mean_text

if TYPE_CHECKING:
    from socialcausal.model.base import NetworkModel


@result_class
class Intervention(BeforeAndAfter, PerAgentResult):
    """The effects from `Model.intervene`. Its table has the strongest first, and the pinned agents last.

    Attributes
    ----------
    model : Model or FriedkinJohnsen
    agents : ndarray
        The labels.
    group, beliefs : ndarray
        The members' labels, and a row for each with the belief that it was pinned to. See also `opinions`.
    pinned : ndarray of bool
        Which of `agents` are members.
    effect, log_effect : ndarray
        The fall in each agent's belief in the truth, or opinion, and the log of its size.
    before, after : ndarray
        That belief without the pin and with it.
    exact : bool
        False where iterative solves made the result.
    horizon : int or None
        The step that all these are for, or None for the long run. The rest are None without one.
    curve, log_curve : ndarray
        The mean effect on the others at each step from 0, through the recovery, and the log of its size.
    watched, paths : ndarray
        The labels of the watched agents, and a column for each with its effect at each step.

    Examples
    --------
    >>> import socialcausal as sc
    >>> model = sc.Model(sc.Network.ring(4), 0.1, delta=0)
    >>> round(model.intervene([0]).total, 3)
    1.278
    """

    agents: Labels
    group: Labels
    pinned: Flags
    effect: Floats
    log_effect: Floats
    exact: bool
    horizon: int | None = None
    curve: Floats | None = None
    log_curve: Floats | None = None
    watched: Labels | None = None
    paths: Floats | None = None

    @property
    def log_total(self) -> float:
        """The log of `total`."""
        return float(log_sum(self.log_effect[~self.pinned]))

    @property
    def total(self) -> float:
        """Σ ``|effect|`` over the agents who are not pinned."""
        return float(np.exp(self.log_total))

    @property
    def half_life(self) -> int | None:
        """The steps after the horizon until the mean effect stays at half or less. None if it does not."""
        if self.log_curve is None or (logs := self.log_curve[self.horizon :])[0] == -np.inf:
            return None
        steps = int(np.flatnonzero(logs - logs[0] > -np.log(2))[-1]) + 1
        return steps if steps < len(logs) else None

    def curve_frame(self) -> "pd.DataFrame":
        """Give the effect step by step. This needs a horizon.

        Returns
        -------
        pandas.DataFrame
            A row for each step: the mean effect on the others, and the effect on each watched agent.

        Examples
        --------
        >>> import socialcausal as sc
        >>> model = sc.Model(sc.Network.ring(4), 0.1, delta=0)
        >>> model.intervene([0], horizon=5, watch=[1]).curve_frame().columns.tolist()
        ['mean_effect', 'log_mean_effect', 'effect on 1']
        """
        if self.watched is None or self.paths is None:
            raise InputError("a long-run effect has no curve; give ", option("horizon"))
        columns = {"mean_effect": self.curve, "log_mean_effect": self.log_curve}
        columns |= {
            f"effect on {label}": path for label, path in zip(self.watched, self.paths.T, strict=True)
        }
        return pd.DataFrame(columns).rename_axis("step")

    def _columns(self) -> dict[str, NDArray[np.generic]]:
        return {name: getattr(self, name) for name in (*Changes._fields, "pinned")}

    @cached_property
    def _order(self) -> Integers:
        return np.lexsort((-self.log_effect, self.pinned))

    def finding(self) -> str:
        others, link = ~self.pinned, self.model.link
        when = "in the long run" if self.horizon is None else f"after {self.horizon:,} steps"
        total, moved = number(self.total, self.log_total), np.count_nonzero(self.log_effect[others] > -np.inf)
        text = (
            f"With {described(link, self.group, self.beliefs)}, the others' {link.noun} "
            f"{mean_text(self.effect[others], self.log_effect[others])} {when} ({accuracy_text(self.exact)})."
            f"\nIt moves {moved:,} of {counted(others.sum())}, by {total} in all."
        )
        if moved and (later := 0 if self.curve is None else len(self.curve[self.horizon :]) - 1):
            halves = f"halves in {self.half_life:,}" if self.half_life else f"has not halved after {later:,}"
            text += f"\nOnce the pin is lifted, the mean effect {halves} steps."
        return text + self._discord_text()


def intervene(
    self: "NetworkModel",
    group: GroupLike,
    belief: ArrayLike | None = None,
    *,
    horizon: int | None = None,
    recovery: int = 0,
    initial: InitialBeliefs = None,
    watch: Agents = None,
    method: str = "auto",
    threads: int | None = None,
    progress: bool | None = None,
) -> Intervention:
    """Find how far each agent's belief in the truth falls while a whole group is pinned.

    This is not the sum of the members' own effects, since they share audiences and block each other's paths.
    It is exactly 0 on an agent whom no path from the group reaches.

    Parameters
    ----------
    group : label, iterable of labels, mapping or pandas.DataFrame
        The agents to pin. A mapping or a frame gives each its own belief.
    belief : array_like, optional
        That of members without their own: a probability for each hypothesis. By default, uniform. It may
        hold a 0, for the limit, only in a group of one and without a horizon.
    horizon : int, optional
        Give the effect after this many steps. By default, in the long run.
    recovery : int, default 0
        With a horizon, the steps to go on for once the pin is lifted.
    initial : array_like, mapping, pandas object or Run, optional
        With a horizon, the beliefs at the start, as in `simulate`. By default, uniform.
    watch : label or iterable of labels, optional
        With a horizon, the agents whose own effects to keep at each step.
    method : {"auto", "exact", "iterative"}, default "auto"
        Whether to factorize, to iterate to a residual of 1e-12, or to do whichever is quicker.
    threads : int, optional
        How many threads to use. By default, one for each core.
    progress : bool, optional
        Whether to draw a progress bar. By default, on a terminal after a second.

    Returns
    -------
    Intervention
        The effect on each agent and, with a horizon, its course.

    References
    ----------
    Kayaalp and Sayed, "Causal Influences over Social Learning Networks", arXiv:2307.09575.
    This extends its intervention on one agent to a group.

    Examples
    --------
    >>> import socialcausal as sc
    >>> model = sc.Model(sc.Network.ring(4), 0.1, delta=0)
    >>> model.intervene({0: [0.5, 0.5], 2: [0.1, 0.9]}).effect.round(3)
    array([0.5  , 0.475, 0.9  , 0.891])
    """
    compute, net, method = Compute.checked(threads, progress), self.network, solve_method(method)
    recovery = checks.integer(recovery, "recovery")
    held = Group.checked(net, self.link, group, belief, "group", limit=horizon is None)
    if horizon is None:
        if recovery or initial is not None or watch is not None:
            given = (option("recovery"), ", ", option("initial"), " and ", option("watch"))
            raise InputError(*given, " follow the effect step by step; give ", option("horizon"), " too")
        if method == "auto" and tiny.is_tiny(dynamics := self.system.dynamics, held.doses):
            return intervention(
                self, held, tiny.group_changes(dynamics, held.members, held.doses), exact=True
            )

        def answer(solver: Solver) -> Intervention:
            unpinned = solver.equilibrium(compute)
            _, states, change = solver.pin(held.members, compute).settle(held.doses, unpinned)
            return intervention(self, held, changes(unpinned.baseline, states, change), solver.exact)

        work = Workload(2 * len(held.doses), group=len(held.members))
        return choose_solver(self.system, method, work, compute, answer)

    horizon = checks.integer(horizon, "horizon", 1)
    watched = np.empty(0, np.int64) if watch is None else distinct(net, watch, "watch")
    dynamics, start = self._course(initial)
    pin = TimedPin(held.members, held.doses, start, horizon=horizon, steps=horizon + recovery)
    found = Trajectory(dynamics, pin, watched, compute)
    return intervention(
        self, held, found.at_horizon, exact=True, horizon=horizon,
        curve=found.curve, log_curve=found.log_curve, watched=net.agents[watched], paths=found.paths,
    )  # fmt: skip


def intervention(
    model: "NetworkModel", group: Group, found: Changes, exact: bool, **course: Any
) -> Intervention:
    agents, pinned = model.network.agents, np.zeros(len(model.network), bool)
    pinned[group.members] = True
    fields = {"group": agents[group.members], "beliefs": group.beliefs, **found._asdict(), **course}
    return Intervention(model=model, agents=agents, pinned=pinned, exact=exact, **fields)
