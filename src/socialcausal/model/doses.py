"""The dose–response curve: one agent's effect on the rest, for each belief that it is pinned to."""

from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from socialcausal._base.compute import Compute
from socialcausal._base.lazy import pd
from socialcausal._base.memory import require_memory
from socialcausal._base.result import result_class
from socialcausal._base.types import Agents, Floats, Label, Labels
from socialcausal._base.wording import counted, number, some_labels
from socialcausal._effects.link import LOG, VALUE
from socialcausal._effects.solver import Solver, Workload, choose_solver
from socialcausal._linalg.logspace import signed_mean
from socialcausal.errors import InputError, argument, option
from socialcausal.model.arguments import distinct, solve_method
from socialcausal.model.groups import one_agent
from socialcausal.model.results import ModelResult

if TYPE_CHECKING:
    from socialcausal.model.base import NetworkModel


THREAD_ENTRIES = 1 << 14  # a smaller row does not repay waking a thread


@result_class
class DoseResponse(ModelResult):
    """The curve from `Model.dose_response`. Its table has a row for each dose, with the target moved most.

    Attributes
    ----------
    model : Model or FriedkinJohnsen
    agent : label
        The pinned agent.
    targets : ndarray
        The labels of the columns.
    doses, beliefs : ndarray
        For each row, the belief in the truth, or opinion, that the agent was pinned to; and the whole belief.
    matrix, log_matrix : ndarray
        Entry [i, j] is the effect on `targets[j]` at `doses[i]`; and the logs of their sizes.
    mean, log_mean : ndarray
        The mean of each row, and the log of its size.
    exact : bool
        False where iterative solves made the result.

    Examples
    --------
    >>> import socialcausal as sc
    >>> model = sc.Model(sc.Network.ring(4), 0.1, delta=0)
    >>> model.dose_response(0, [0.1, 0.5]).matrix.shape
    (2, 3)
    """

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

    def finding(self) -> str:
        ends = ", and ".join(
            f"{number(self.mean[i], self.log_mean[i])} at a dose of {self.doses[i]:g}"
            for i in dict.fromkeys((self.doses.argmin(), self.doses.argmax()))
        )
        return (
            f"The dose is the {self.model.link.noun} that {some_labels([self.agent])} is pinned to. The mean "
            f"fall in that of {counted(len(self.targets))} is {ends}."
        )


def dose_response(
    self: "NetworkModel",
    agent: Label,
    doses: ArrayLike | None = None,
    targets: Agents = None,
    *,
    method: str = "auto",
    threads: int | None = None,
    progress: bool | None = None,
) -> DoseResponse:
    """Find one agent's long-run effect on the others for each of many beliefs that it is pinned to.

    Parameters
    ----------
    agent : label
        The agent to pin.
    doses : array_like, optional
        Its beliefs in the truth, each with the rest shared evenly among the wrong hypotheses; or rows of
        whole beliefs. By default, 21 from 0.01 to 0.99.
    targets : label or iterable of labels, optional
        The agents to watch. By default, all others.
    method : {"auto", "exact", "iterative"}, default "auto"
        Whether to factorize, to iterate to a residual of 1e-12, or to do whichever is quicker.
    threads : int, optional
        How many threads to use. By default, one for each core.
    progress : bool, optional
        Whether to draw a progress bar. By default, on a terminal after a second.

    Returns
    -------
    DoseResponse
        The effect of each dose on each target, and their means.

    References
    ----------
    Kayaalp and Sayed, "Causal Influences over Social Learning Networks", arXiv:2307.09575.

    Examples
    --------
    >>> import socialcausal as sc
    >>> model = sc.Model(sc.Network.ring(4), 0.1, delta=0)
    >>> model.dose_response(0, [0.1, 0.5], targets=1).mean.round(3)
    array([0.891, 0.475])
    """
    compute, net = Compute.checked(threads, progress), self.network
    link, method = self.link, solve_method(method)
    source, beliefs = one_agent(net, agent), link.doses(doses)
    watched = np.arange(len(net)) if targets is None else distinct(net, targets, "targets")
    if not len(watched := watched[watched != source]):
        raise InputError(argument("targets"), " must hold an agent other than the pinned one")
    remedy = ("give ", option("targets"), " or fewer ", option("doses"))
    require_memory(16 * len(beliefs) * len(watched), f"{len(beliefs):,} doses' effects", *remedy)
    states = link.states(beliefs)[:, :, None]

    def answer(solver: Solver) -> DoseResponse:
        # λ̃ is linear in the dose, so two solves serve for all.
        (y, baseline), pinned = solver.equilibrium(compute), solver.pin(source, compute)
        solved = (pinned.state(np.zeros(states[0].shape)), pinned.response(np.ones((1, 1))))
        baseline = baseline.of(watched)
        base, reach = (solver.dynamics.observed(x)[:, watched] for x in solved)
        matrix, logs = np.empty((2, len(beliefs), len(watched)))
        mean, log_mean = np.empty((2, len(beliefs)))

        def fill(i: int) -> None:
            after = base + reach * states[i]
            change = None if baseline.certain else reach * (states[i] - y[:, source])
            matrix[i], logs[i] = (baseline.effects(after, change, form) for form in (VALUE, LOG))
            mean[i], log_mean[i] = signed_mean(matrix[i], logs[i], len(watched))

        (compute if len(watched) > THREAD_ENTRIES else compute.at_most(1)).map(fill, range(len(beliefs)))
        return DoseResponse(
            model=self, agent=net.agents[source].item(), targets=net.agents[watched], exact=solver.exact,
            doses=link.outcome(beliefs), beliefs=beliefs,
            matrix=matrix, log_matrix=logs, mean=mean, log_mean=log_mean,
        )  # fmt: skip

    return choose_solver(self.system, method, Workload(2 * len(states[0]), group=1), compute, answer)
