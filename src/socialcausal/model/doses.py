"""The dose–response curve: one agent's effect on the rest, for each belief that it is pinned to."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from socialcausal._base import checks
from socialcausal._base.labels import some_labels
from socialcausal._base.memory import require_memory
from socialcausal._base.result import Result
from socialcausal._base.threads import run_tasks
from socialcausal._base.types import Floats, Label, Labels
from socialcausal._base.wording import counted
from socialcausal._core.effects import rank_one
from socialcausal._effects.groups import pinned
from socialcausal.errors import InputError
from socialcausal.model.arguments import distinct
from socialcausal.model.groups import leaning, one_agent
from socialcausal.model.results import signed_mean
from socialcausal.output.display import number

if TYPE_CHECKING:
    import pandas as pd

    from socialcausal.model import Model

DOSES = (0.01, *(np.arange(1, 20) / 20), 0.99)
THREAD_ENTRIES = 1 << 14  # a smaller row does not repay waking a thread


@dataclass(frozen=True, eq=False, repr=False)
class DoseResponse(Result):
    """`matrix[i, j]` is the effect on `targets[j]` while `agent` is pinned to `beliefs[i]`.

    `doses[i]` is that belief's probability of the truth, and `mean[i]` the mean effect over the targets.
    The logs are those of the sizes. `exact` is False where iterative solves made the result.
    """

    model: "Model"
    agent: Label
    targets: Labels
    doses: Floats
    beliefs: Floats
    matrix: Floats
    log_matrix: Floats
    mean: Floats
    log_mean: Floats
    exact: bool

    def to_frame(self) -> "pd.DataFrame":
        """A row for each dose: the mean effect, and the target that is moved most."""
        import pandas as pd

        best = self.log_matrix.argmax(axis=1)
        cells = np.arange(len(best)), best
        columns = {
            "mean_effect": self.mean,
            "log_mean_effect": self.log_mean,
            "most_moved": np.where(self.log_matrix[cells] > -np.inf, self.targets[best].astype(object), ""),
            "its_effect": self.matrix[cells],
            "log_its_effect": self.log_matrix[cells],
        }
        return pd.DataFrame(columns, pd.Index(self.doses, name="dose"))

    def summary(self) -> str:
        ends = ", and ".join(
            f"{number(self.mean[i], self.log_mean[i])} at a dose of {self.doses[i]:g}"
            for i in dict.fromkeys((self.doses.argmin(), self.doses.argmax()))
        )
        return (
            f"The dose is the belief in the truth that {some_labels([self.agent])} is pinned to. The mean "
            f"fall in that of {counted(len(self.targets))} is {ends}.\n"
            f"Model: {self.model.describe()}."
        )


def dose_response(
    model: "Model",
    agent: Any,
    doses: Any,
    targets: Any,
    method: str,
    threads: int | None,
    progress: bool | None,
) -> DoseResponse:
    agents, source, beliefs = model.network.agents, one_agent(model, agent), _beliefs(model, doses)
    watched = np.arange(len(agents)) if targets is None else distinct(model.network, targets, "targets")
    if not len(watched := watched[watched != source]):
        raise InputError("targets must hold an agent other than the pinned one")
    require_memory(
        16 * len(beliefs) * len(watched), f"{len(beliefs):,} doses' effects", "give targets= or fewer doses="
    )

    # λ̃ is linear in the dose, so two solves serve for all.
    solver, ratios = pinned(model._engine, source, method, threads, progress), model._dose(beliefs)
    observed, idle = solver.dynamics.observed, solver.idle.of(watched)
    base = observed(solver.state(np.zeros((model.hypotheses - 1, 1))))[:, watched]
    reach = observed(solver.response(np.ones((1, 1))))[:, watched]
    matrix, logs = np.empty((2, len(beliefs), len(watched)))
    mean, log_mean = np.empty((2, len(beliefs)))

    def fill(i: int) -> None:
        dose = ratios[i, :, None]
        after = base + reach * dose
        change = None if idle.ratios is None else reach * (dose - np.asarray(solver.idle_y)[:, source])
        matrix[i], logs[i] = (idle.effects(after, change, form) for form in (rank_one.VALUE, rank_one.LOG))
        mean[i], log_mean[i] = signed_mean(matrix[i], logs[i], len(watched))

    run_tasks(fill, range(len(beliefs)), threads if len(watched) > THREAD_ENTRIES else 1)
    who = (agents[source].tolist()[0], agents[watched])
    return DoseResponse(
        model, *who, beliefs[:, model.truth], beliefs, matrix, logs, mean, log_mean, solver.is_exact
    )


def _beliefs(model: "Model", doses: Any) -> Floats:
    given = np.atleast_1d(checks.finite(DOSES if doses is None else doses, "doses"))
    if given.ndim > 2 or not given.size:
        raise InputError("doses must be a list of probabilities of the truth, or a list of whole beliefs")
    if given.ndim == 2:
        return checks.probabilities(given, "doses", model.hypotheses, zeros=True)
    for extreme in (given.min(), given.max()):
        checks.number(extreme, "doses", "[0, 1]")
    return leaning(model, given)
