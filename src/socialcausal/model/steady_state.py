"""The beliefs that a network settles on when nobody is pinned."""

from typing import TYPE_CHECKING

from socialcausal._base.compute import Compute
from socialcausal._base.labels import label_index
from socialcausal._base.lazy import pd
from socialcausal._base.result import result_class
from socialcausal._base.types import Floats, Labels
from socialcausal._effects.solver import Workload, choose_solver
from socialcausal.model.results import ModelResult

if TYPE_CHECKING:
    from socialcausal.model.model import Model


@result_class
class SteadyState(ModelResult):
    """The long-run beliefs from `Model.steady_state`. Its table has a row for each agent.

    Attributes
    ----------
    model : Model
    agents : ndarray
        The labels.
    log_ratios : ndarray of shape (K, H − 1)
        The expected log of the truth's belief over each wrong hypothesis's. Infinite under NBSL.
    beliefs : ndarray of shape (K, H)
        The beliefs that those give, with the hypotheses in the caller's order.

    Examples
    --------
    >>> import socialcausal as sc
    >>> model = sc.Model(sc.examples.network(), sc.examples.informativeness(), delta=0.1)
    >>> model.steady_state().beliefs.shape
    (11, 2)
    """

    agents: Labels
    log_ratios: Floats
    beliefs: Floats

    def finding(self) -> str:
        truth = self.model.link.outcome(self.beliefs)
        return (
            f"Long-run beliefs of {len(self.agents):,} agents: {truth.mean():.4g} in the truth on average, "
            f"and {truth.min():.4g} at least."
        )

    def to_frame(self) -> "pd.DataFrame":
        columns = [f"belief_{hypothesis}" for hypothesis in range(self.beliefs.shape[1])]
        return pd.DataFrame(self.beliefs, label_index(self.agents), columns, copy=True)


def steady_state(self: "Model", *, threads: int | None = None, progress: bool | None = None) -> SteadyState:
    """Find the beliefs that the network settles on when nobody is pinned.

    They are the beliefs of the expected log-ratios. Under NBSL, everyone ends up certain of the truth.

    Parameters
    ----------
    threads : int, optional
        How many threads to use. By default, one for each core.
    progress : bool, optional
        Whether to draw a progress bar. By default, on a terminal after a second.

    Returns
    -------
    SteadyState
        Each agent's log-ratios and beliefs.

    References
    ----------
    M. Kayaalp and A. H. Sayed, "Causal Influences over Social Learning Networks", arXiv:2307.09575.
    Equations (13) and (16).

    Examples
    --------
    >>> import socialcausal as sc
    >>> sc.Model(sc.Network.ring(3), 0.1, delta=0.1).steady_state().beliefs[0].round(3)
    array([0.731, 0.269])
    """
    compute, system = Compute.checked(threads, progress), self.system
    if system.dynamics.forgets:
        work = Workload(len(system.dynamics.forcing))
        equilibrium = choose_solver(system, "auto", work, compute, lambda solver: solver.equilibrium(compute))
    else:
        system.require_steady_state(compute)
        equilibrium = system.dynamics.unbounded()
    states = equilibrium.baseline.states
    return SteadyState(
        model=self, agents=self.network.agents, log_ratios=states.T.copy(), beliefs=self.link.beliefs(states)
    )
