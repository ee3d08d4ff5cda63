"""The effect of pinning a group, in the long run or after a number of steps."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from socialcausal._base import checks
from socialcausal._base.types import Flags, Floats, Integers, Labels
from socialcausal._base.wording import accuracy_text, counted
from socialcausal._core.effects import rank_one
from socialcausal._effects import horizon as _horizon
from socialcausal._effects.dynamics import Idle
from socialcausal._effects.groups import Pinned, pinned
from socialcausal._ranking.approximate.logs import log_sum
from socialcausal.errors import InputError
from socialcausal.model.arguments import distinct, initial_ratios
from socialcausal.model.groups import Group, checked_group, described
from socialcausal.model.results import PerAgentResult, mean_text
from socialcausal.output.display import number

if TYPE_CHECKING:
    import pandas as pd

    from socialcausal.model import Model


@dataclass(frozen=True, eq=False, repr=False)
class Intervention(PerAgentResult):
    """`effect` is the fall in each agent's belief in the truth, from `before` to `after`.

    `log_effect` is log |effect|. `beliefs` has a row for each label in `group`, and `pinned` marks those
    agents. `exact` is False where iterative solves made the result.

    With a `horizon`, these are for that step. `curve` is then the mean effect on the others at each step
    from 0, through the recovery, and `paths` has a column of effects for each label in `watched`.
    """

    model: "Model"
    agents: Labels
    group: Labels
    beliefs: Floats
    pinned: Flags
    effect: Floats
    log_effect: Floats
    before: Floats
    after: Floats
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
        """Σ |effect| over the agents who are not pinned."""
        return float(np.exp(self.log_total))

    @property
    def half_life(self) -> int | None:
        """The steps after the horizon until the mean effect stays at half or less. None if it does not."""
        if self.log_curve is None or (logs := self.log_curve[self.horizon :])[0] == -np.inf:
            return None
        steps = int(np.flatnonzero(logs - logs[0] > -np.log(2))[-1]) + 1
        return steps if steps < len(logs) else None

    def curve_frame(self) -> "pd.DataFrame":
        """A row for each step: the mean effect on the others, and the effect on each watched agent."""
        import pandas as pd

        if self.watched is None or self.paths is None:
            raise InputError("a long-run effect has no curve; give horizon=")
        columns = {"mean_effect": self.curve, "log_mean_effect": self.log_curve}
        columns |= {
            f"effect on {label}": path for label, path in zip(self.watched, self.paths.T, strict=True)
        }
        return pd.DataFrame(columns).rename_axis("step")

    def _columns(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in ("effect", "log_effect", "before", "after", "pinned")}

    def _order(self) -> Integers:
        return np.lexsort((-self.log_effect, self.pinned))

    def summary(self) -> str:
        others = ~self.pinned
        when = "in the long run" if self.horizon is None else f"after {self.horizon:,} steps"
        how = accuracy_text(self.exact)
        total, moved = number(self.total, self.log_total), np.count_nonzero(self.log_effect[others] > -np.inf)
        lines = [
            f"With {described(self.group, self.beliefs)}, the others' belief in the truth "
            f"{mean_text(self.effect[others], self.log_effect[others])} {when} ({how}).",
            f"It moves {moved:,} of {counted(others.sum())}, by {total} in all.",
        ]
        if (
            moved
            and self.horizon
            and self.curve is not None
            and (later := len(self.curve) - 1 - self.horizon)
        ):
            halves = f"halves in {self.half_life:,}" if self.half_life else f"has not halved after {later:,}"
            lines.append(f"Once the pin is lifted, the mean effect {halves} steps.")
        return "\n".join([*lines, f"Model: {self.model.describe()}."])


def intervene(
    model: "Model",
    group: Any,
    belief: Any,
    horizon: int | None,
    recovery: int,
    initial: Any,
    watch: Any,
    method: str,
    threads: int | None,
    progress: bool | None,
) -> Intervention:
    net, engine, recovery = model.network, model._engine, checks.integer(recovery, "recovery")
    held = checked_group(model, group, belief, "group", limit=horizon is None)
    if horizon is None:
        if recovery or initial is not None or watch is not None:
            raise InputError(
                "recovery=, initial= and watch= follow the effect step by step; give horizon= too"
            )
        return long_run(model, held, pinned(engine, held.members, method, threads, progress))

    horizon = checks.integer(horizon, "horizon", 1)
    watched = np.empty(0, np.int64) if watch is None else distinct(model.network, watch, "watch")
    # The expected log-ratios are linear in the first ones, so a run's replicates are averaged.
    start = initial_ratios(net, initial, model.hypotheses, model.truth).mean(axis=0).T
    found = _horizon.course(engine.dynamics, held, start, horizon, recovery, watched, threads, progress)
    curves = (horizon, found.curve, found.log_curve, net.agents[watched], found.paths)
    return _intervention(model, held, Idle(found.before), found.after, found.change, True, *curves)


def long_run(model: "Model", group: Group, solver: Pinned) -> Intervention:
    _, ratios, change = solver.outcome(group.doses)
    return _intervention(model, group, solver.idle, ratios, change, solver.is_exact)


def changes(idle: Idle, ratios: Floats, change: Floats | None) -> tuple[Floats, Floats, Floats, Floats]:
    """The effects, their logs, and the beliefs in the truth before and after."""
    before = np.ones(ratios.shape[1]) if idle.ratios is None else idle.beliefs[0].copy()
    effect, logs = (idle.effects(ratios, change, form) for form in (rank_one.VALUE, rank_one.LOG))
    return effect, logs, before, Idle(ratios).beliefs[0]


def _intervention(
    model: "Model", group: Group, idle: Idle, ratios: Floats, change: Floats | None, exact: bool, *curves: Any
) -> Intervention:
    agents = model.network.agents
    is_pinned = np.zeros(len(agents), bool)
    is_pinned[group.members] = True
    who = (agents, agents[group.members], group.beliefs, is_pinned)
    return Intervention(model, *who, *changes(idle, ratios, change), exact, *curves)
