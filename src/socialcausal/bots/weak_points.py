"""Which agents the bots mislead most, and through which agents they do it."""

import numpy as np
from numpy.typing import NDArray

from socialcausal._base.compute import Compute
from socialcausal._base.result import PerAgentResult, result_class
from socialcausal._base.threads import cached_property
from socialcausal._base.types import Agents, Floats, Integers, PerAgent
from socialcausal._base.wording import counted
from socialcausal.bots._adjoint import AdjointSensitivity
from socialcausal.bots._dynamics import BotParameters, forward
from socialcausal.bots._graph import Attack
from socialcausal.bots._result import BotResult, shared_fields
from socialcausal.network.network import Network


@result_class
class Exposure(BotResult, PerAgentResult):
    """What the bots cost each agent, from `bots.exposure`.

    Its table has the regular agents, those who lose most first. Arrays are in the order of `agents`, and
    are 0 for the bots' accounts.

    Attributes
    ----------
    loss : ndarray
        The expected belief that the bots cost each agent at the horizon. It is exact.
    bots_heard : ndarray of int
        How many bots each agent hears, whether attached or accounts.
    shield_gain : ndarray
        An estimate of the mean belief that shielding this agent alone would win back.
    network : Network
    agents : ndarray
        The labels.
    regular : ndarray of bool
        False for the bots' accounts, which no mean includes.
    theta, eta, steps, prior
        As they were given.
    population : str
        Who takes part, in words.

    Examples
    --------
    >>> import socialcausal as sc
    >>> sc.bots.exposure(sc.Network.ring(10), {4: 1}).top(3)["bots_heard"].to_dict()
    {4: 1, 5: 0, 6: 0}
    """

    loss: Floats
    bots_heard: Integers
    shield_gain: Floats

    def _finding(self) -> str:
        reached, attacked = np.count_nonzero(self.loss), np.count_nonzero(self.bots_heard)
        return (
            f"Bots speak to {counted(attacked)} and reach {reached:,}. Out of a belief of "
            f"{self.bot_free[-1]:.4g}, an agent loses {self.loss[self.regular].mean():.4g} on average "
            f"and {self.loss.max():.4g} at most."
        )

    def _columns(self) -> dict[str, NDArray[np.generic]]:
        return {"loss": self.loss, "bots_heard": self.bots_heard, "shield_gain": self.shield_gain}

    @cached_property
    def _order(self) -> Integers:
        regular = np.flatnonzero(self.regular)
        return regular[np.argsort(-self.loss[regular], kind="stable")]


def exposure(
    net: Network,
    bots: PerAgent | None = None,
    theta: float = 0.5,
    eta: float = 0.9,
    steps: int = 100,
    *,
    accounts: Agents = None,
    prior: tuple[float, float] = (1, 1),
    threads: int | None = None,
    progress: bool | None = None,
) -> Exposure:
    """Find how much belief the bots cost each agent, and through which agents they get in.

    The loss is the expected belief at the horizon without bots, less that with them. It is exactly 0 for an
    agent out of their reach.

    Parameters
    ----------
    net : Network
        Who hears whom. The weights are ignored.
    bots : int, array_like or mapping, optional
        The bots attached to each agent, or one count for all. By default, none.
    theta : float in (0, 1), default 0.5
        The truth: the chance that a signal is 1.
    eta : float in (0, 1), default 0.9
        The weight that an agent gives to its in-neighbours.
    steps : int, default 100
        The horizon.
    accounts : label or iterable of labels, optional
        Agents of the network that are bots.
    prior : (float, float), default (1, 1)
        Everyone's first (α, β).
    threads : int, optional
        How many threads to use. By default, one for each core.
    progress : bool, optional
        Whether to draw a progress bar. By default, on a terminal after a second.

    Returns
    -------
    Exposure
        Each agent's loss, and what shielding it would win back.

    References
    ----------
    Vial and Subramanian, "Local non-Bayesian social learning with stubborn agents", arXiv:1904.12767.

    Examples
    --------
    >>> import socialcausal as sc
    >>> sc.bots.exposure(sc.Network.ring(10), {4: 1}).top(3).index.tolist()
    [4, 5, 6]
    """
    compute = Compute.checked(threads, progress)
    parameters = BotParameters.checked(theta, eta, steps, prior)
    attack = Attack.checked(net, bots, accounts, compute)
    graph = attack.graph
    with compute.bar(3 * parameters.steps, "Exposure") as bar:
        # The chance that a bot has absorbed an agent's walk follows the same recursion. Its sum over time is
        # the number of signals lost; unlike a difference of beliefs, it is exactly 0 out of the bots' reach.
        absorption = parameters.eta * attack.bot_degrees / attack.total_degrees
        absorbed, lost = forward(attack, parameters.eta, absorption, bar), np.zeros(graph.size)
        for _ in range(parameters.steps - 1):
            absorbed.advance(1)
            lost += absorbed.state
        gains = AdjointSensitivity(attack, parameters, bar).shield_gains(attack)
    return Exposure(
        **shared_fields(attack, parameters),
        loss=lost[graph.matrix.places] * parameters.belief_per_signal(),
        bots_heard=attack.bot_degrees.astype(np.int64),
        shield_gain=gains * parameters.belief_per_signal(),
    )
