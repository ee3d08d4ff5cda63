"""Choosing a set of agents to pin: to move the rest most, or to undo the harm of a group."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from socialcausal._base import checks
from socialcausal._base.labels import label_index
from socialcausal._base.progress import Progress
from socialcausal._base.result import Result
from socialcausal._base.threads import serial_blas, thread_count
from socialcausal._base.types import Floats, Labels
from socialcausal._base.wording import belief_text, counted
from socialcausal._effects.greedy import TIE, Search
from socialcausal._effects.groups import factorized
from socialcausal.errors import InputError
from socialcausal.model.arguments import distinct
from socialcausal.model.groups import Group, checked_group, described, group_of, leaning, nobody
from socialcausal.model.intervention import Intervention, long_run
from socialcausal.output.display import number

if TYPE_CHECKING:
    import pandas as pd

    from socialcausal.model import Model


@dataclass(frozen=True, eq=False, repr=False)
class Choice(Result):
    """`chosen` are pinned to `belief`, in the order of picking. `totals[i]` is the total after i picks.

    The total is Σ |effect| over the agents who are not pinned. In a defence `against` a group, it is the harm
    that is left: the same sum over those whose belief in the truth is lower than with nobody pinned.
    `intervention` has the effect on each agent of the group and all the picks together.
    """

    model: "Model"
    chosen: Labels
    belief: Floats
    against: Labels
    totals: Floats
    log_totals: Floats
    intervention: Intervention

    @property
    def undone(self) -> Floats:
        """In a defence, the share of the harm that is undone after each number of picks."""
        if self.log_totals[0] == -np.inf:
            return np.zeros(len(self.log_totals))
        return -np.expm1(self.log_totals - self.log_totals[0]) + 0.0

    def to_frame(self) -> "pd.DataFrame":
        """A row for each pick, with the total once it and those above it are pinned."""
        import pandas as pd

        name = "harm" if len(self.against) else "total"
        columns = {"pick": np.arange(len(self.totals)), name: self.totals, f"log_{name}": self.log_totals}
        columns |= {"undone": self.undone} if len(self.against) else {}
        return pd.DataFrame({name: x[1:] for name, x in columns.items()}, label_index(self.chosen))

    def summary(self) -> str:
        first, last = (number(self.totals[i], self.log_totals[i]) for i in (0, -1))
        picks = f"{counted(len(self.chosen))}, chosen greedily, to {belief_text(self.belief)}"
        if not len(self.against):
            finding = f"Pinning {picks} moves the others' beliefs in the truth by {last} in all."
        else:
            group = described(self.against, self.intervention.beliefs[: len(self.against)])
            finding = f"With {group}, the others' beliefs in the truth fall by {first} in all.\n"
            if len(self.chosen):
                finding += f"Pinning {picks} undoes {self.undone[-1]:.1%} of that, and leaves {last}."
            else:
                finding += f"Pinning no one agent to {belief_text(self.belief)} would lower that."
        return f"{finding}\nModel: {self.model.describe()}."


def choose(
    model: "Model", n: int, belief: Floats, candidates: Any, threads: int | None, progress: bool | None
) -> Choice:
    belief = checks.probabilities(belief, "belief", model.hypotheses)
    return _greedily(model, nobody(model), n, belief, candidates, threads, progress)


def defend(
    model: "Model",
    against: Any,
    n: int,
    belief: Any,
    confidence: float,
    candidates: Any,
    threads: int | None,
    progress: bool | None,
) -> Choice:
    group = checked_group(model, against, belief, "against")
    held = leaning(model, checks.number(confidence, "confidence", "(0, 1)"))
    return _greedily(model, group, n, held, candidates, threads, progress)


def _greedily(
    model: "Model",
    against: Group,
    n: int,
    belief: Floats,
    candidates: Any,
    threads: int | None,
    progress: bool | None,
) -> Choice:
    agents, defending = model.network.agents, bool(len(against.members))
    allowed = np.full(len(agents), candidates is None)
    if candidates is not None:
        allowed[distinct(model.network, candidates, "candidates")] = True
    allowed[against.members] = False
    if (n := checks.integer(n, "n", 1)) > allowed.sum():
        raise InputError(
            f"n must be at most {allowed.sum():,}, the number of agents to choose from, not {n:,}"
        )
    exact = factorized(model._engine, "choosing a set", threads, progress)
    search = Search(exact, model._dose(belief), defending, thread_count(threads))

    with serial_blas(), Progress(n, "choosing", progress) as bar:
        now = search.standing(against.members, against.doses)
        logs = [now.log_total]
        while len(logs) <= n and not (defending and now.log_total == -np.inf):
            better = search.best(now, allowed)
            if defending and better.log_total >= now.log_total - TIE:
                break
            now = better
            allowed[now.solver.members[-1]] = False
            logs.append(now.log_total)
            bar.advance()
    members = now.solver.members
    group = group_of(model, members, np.r_[against.beliefs, np.tile(belief, (len(logs) - 1, 1))])
    who = (agents[members[len(against.members) :]], belief, agents[against.members])
    return Choice(model, *who, np.exp(logs), np.array(logs), long_run(model, group, now.solver))
