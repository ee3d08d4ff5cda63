"""Exposure: who moves one agent most, and which agents are easiest to move."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from socialcausal._base.executors import spread
from socialcausal._base.labels import some_labels
from socialcausal._base.progress import Progress
from socialcausal._base.threads import spans
from socialcausal._base.types import Floats, Integers, Label, Labels
from socialcausal._base.wording import belief_text, counted
from socialcausal._core.effects import group_totals, rank_one
from socialcausal._effects.blocks import task_rows
from socialcausal._effects.groups import factorized
from socialcausal._effects.rows import Pinning, block_rows, nothing
from socialcausal._ranking.approximate.logs import log_sum
from socialcausal.model.groups import one_agent
from socialcausal.model.influence import influence
from socialcausal.model.results import PerAgentResult
from socialcausal.output.display import number

if TYPE_CHECKING:
    from socialcausal.model import Model

LEAST_TASK = 128  # sources: a task returns a vector, which should be small beside its work


@dataclass(frozen=True, eq=False, repr=False)
class Movers(PerAgentResult):
    """`effect` is that on `agent` of each of the other `agents`, and `share` its part of Σ |effect|."""

    model: "Model"
    agent: Label
    agents: Labels
    belief: Floats
    effect: Floats
    log_effect: Floats
    share: Floats

    def _columns(self) -> dict[str, Any]:
        return {"effect": self.effect, "log_effect": self.log_effect, "share": self.share}

    def summary(self) -> str:
        who, finding = some_labels([self.agent]), "Nobody moves it."
        if count := np.count_nonzero(self.log_effect > -np.inf):
            best = self.log_effect.argmax(0, keepdims=True)
            finding = (
                f"{counted(count)} can move it, and {some_labels(self.agents[best])} most, with "
                f"{self.share[best[0]]:.1%} of the total."
            )
        return (
            f"The fall in the belief in the truth of {who}, as each other agent in turn is pinned to "
            f"{belief_text(self.belief)}. {finding}\nModel: {self.model.describe()}."
        )


@dataclass(frozen=True, eq=False, repr=False)
class Susceptibility(PerAgentResult):
    """`exposure` is the mean of |C(m→k)| over the other agents m, for each agent k."""

    model: "Model"
    agents: Labels
    belief: Floats
    exposure: Floats
    log_exposure: Floats

    def _columns(self) -> dict[str, Any]:
        return {"exposure": self.exposure, "log_exposure": self.log_exposure}

    def summary(self) -> str:
        best, unmoved = self.log_exposure.argmax(), np.count_nonzero(self.log_exposure == -np.inf)
        finding = "Nobody can be moved."
        if unmoved < len(self.agents):
            size = number(self.exposure[best], self.log_exposure[best])
            finding = f"Easiest to move is {some_labels(self.agents[[best]])}, by {size}."
            finding += f" Nobody moves {counted(unmoved)}." if unmoved else ""
        return (
            f"How far the belief in the truth of each of {counted(len(self.agents))} moves, on average, as "
            f"each other in turn is pinned to {belief_text(self.belief)}. {finding}\n"
            f"Model: {self.model.describe()}."
        )


def exposure(
    model: "Model", agent: Any, belief: Floats, threads: int | None, progress: bool | None
) -> Movers:
    agents, target = model.network.agents, one_agent(model, agent)
    factorized(model._engine, "exposure", threads, progress)
    column = influence(model, None, agents[target], belief, "exact", threads, progress, None)
    others, effect, logs = (np.delete(x, target) for x in (agents, column.matrix, column.log_matrix))
    share = np.exp(logs - max(float(log_sum(logs)), -1e300))
    return Movers(model, agents[target].tolist()[0], others, belief, effect, logs, share)


def susceptibility(
    model: "Model", belief: Floats, threads: int | None, progress: bool | None, executor: Any
) -> Susceptibility:
    agents, exact = model.network.agents, factorized(model._engine, "susceptibility", threads, progress)
    pinning, heard = Pinning(exact, model._dose(belief)), np.flatnonzero(exact.dynamics.attention)
    tasks = [
        heard[slice(*span)] for span in spans(len(heard), max(LEAST_TASK, task_rows(len(agents), executor)))
    ]
    sums = np.full(len(agents), nothing(_form(pinning)))
    with Progress(len(tasks), "susceptibility", progress) as bar:
        for part in spread(_column_sums, pinning, tasks, executor=executor, threads=threads, progress=bar):
            group_totals.add_rows(not pinning.moderate, part[None], sums)
    with np.errstate(divide="ignore"):
        logs = (np.log(sums) if pinning.moderate else sums) - np.log(max(len(agents) - 1, 1))
    return Susceptibility(model, agents, belief, np.exp(logs), logs)


def _form(pinning: Pinning) -> int:
    return rank_one.MAGNITUDE if pinning.moderate else rank_one.LOG


def _column_sums(pinning: Pinning, sources: Integers) -> Floats:
    form, step = _form(pinning), block_rows(pinning.size)
    sums, rows = np.full(pinning.size, nothing(form)), np.empty((min(step, len(sources)), pinning.size))
    for start, stop in spans(len(sources), step):
        order = np.arange(stop - start)
        pinning.fill(sources[start:stop], rows, order, form)
        rows[order, sources[start:stop]] = nothing(form)
        group_totals.add_rows(not pinning.moderate, rows[: stop - start], sums)
    return sums
