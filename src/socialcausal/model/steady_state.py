"""The beliefs or opinions that a network settles on when nobody is pinned."""

from typing import TYPE_CHECKING

from socialcausal._base.compute import Compute
from socialcausal._base.labels import label_index
from socialcausal._base.lazy import pd
from socialcausal._base.result import result_class
from socialcausal._base.types import Floats, Labels
from socialcausal._base.wording import counted, number
from socialcausal._effects import discord
from socialcausal._effects.link import Baseline
from socialcausal._effects.solver import System, Workload, choose_solver
from socialcausal.model.results import ModelResult

if TYPE_CHECKING:
    from socialcausal.model.model import Model
    from socialcausal.model.opinions import FriedkinJohnsen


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
        return self._attributed(pd.DataFrame(self.beliefs, label_index(self.agents), columns, copy=True))


@result_class
class SteadyOpinions(ModelResult):
    """The long-run opinions from `FriedkinJohnsen.steady_state`. Its table has a row for each agent.

    Attributes
    ----------
    model : FriedkinJohnsen
    agents : ndarray
        The labels.
    opinions : ndarray
        The equilibrium x.
    polarization : float
        Σ (x − mean x)².
    disagreement : float
        Σ A_lk·(x_l − x_k)², where A_lk is the weight that k gives l.

    Examples
    --------
    >>> import socialcausal as sc
    >>> round(sc.FriedkinJohnsen(sc.Network.ring(4), [1, 2, 3, 6], 0.5).steady_state().polarization, 3)
    5.0
    """

    model: "FriedkinJohnsen"
    agents: Labels
    opinions: Floats
    polarization: float
    disagreement: float

    def finding(self) -> str:
        x, innate = self.opinions, discord.polarization(self.model.innate)
        return (
            f"Long-run opinions of {counted(len(x))}: {number(x.mean())} on average, from {number(x.min())} "
            f"to {number(x.max())}.\nPolarization is {number(self.polarization)}, against {number(innate)} "
            f"in the innate opinions, and disagreement is {number(self.disagreement)}."
        )

    def to_frame(self) -> "pd.DataFrame":
        columns = {"opinion": self.opinions, "innate": self.model.innate}
        return self._attributed(pd.DataFrame(columns, label_index(self.agents)))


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
    Kayaalp and Sayed, "Causal Influences over Social Learning Networks", arXiv:2307.09575.
    Equations (13) and (16).

    Examples
    --------
    >>> import socialcausal as sc
    >>> sc.Model(sc.Network.ring(3), 0.1, delta=0.1).steady_state().beliefs[0].round(3)
    array([0.731, 0.269])
    """
    states = _settled(self.system, Compute.checked(threads, progress)).states
    return SteadyState(
        model=self, agents=self.network.agents, log_ratios=states.T.copy(), beliefs=self.link.beliefs(states)
    )


def steady_opinions(
    self: "FriedkinJohnsen", *, threads: int | None = None, progress: bool | None = None
) -> SteadyOpinions:
    """Find the opinions that the network settles on when nobody is pinned.

    Parameters
    ----------
    threads : int, optional
        How many threads to use. By default, one for each core.
    progress : bool, optional
        Whether to draw a progress bar. By default, on a terminal after a second.

    Returns
    -------
    SteadyOpinions
        Each agent's opinion, and their polarization and disagreement.

    Raises
    ------
    InputError
        If a group without stubbornness never settles.

    Examples
    --------
    >>> import socialcausal as sc
    >>> sc.FriedkinJohnsen(sc.Network.ring(4), [1, 2, 3, 6], stubbornness=0).steady_state().opinions
    array([3., 3., 3., 3.])
    """
    compute, net = Compute.checked(threads, progress), self.network
    # Each is a weighted mean of innate opinions, which rounding must not carry outside their range.
    opinions = _settled(self.system, compute).outcomes.clip(self.link.low, self.link.high)
    return SteadyOpinions(
        model=self, agents=net.agents, opinions=opinions, polarization=discord.polarization(opinions),
        disagreement=discord.disagreement(net.listening, opinions, compute),
    )  # fmt: skip


def _settled(system: System, compute: Compute) -> Baseline:
    if not system.dynamics.forgets:
        system.require_steady_state(compute)
        return system.dynamics.unbounded().baseline
    work = Workload(len(system.dynamics.forcing))
    return choose_solver(system, "auto", work, compute, lambda solver: solver.equilibrium(compute)).baseline
