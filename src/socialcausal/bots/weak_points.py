"""Which agents the bots mislead most, and through which agents they do it."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from socialcausal._base import checks
from socialcausal._base.labels import label_index
from socialcausal._base.progress import Progress
from socialcausal._base.result import PREVIEW_ROWS
from socialcausal._base.types import Floats, Integers, PerAgent
from socialcausal._base.wording import counted
from socialcausal.bots._dynamics import Setting, forward
from socialcausal.bots._graph import Attack
from socialcausal.bots._outcome import Outcome
from socialcausal.bots._response import Response
from socialcausal.network import Network

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True, eq=False, repr=False)
class Exposure(Outcome):
    """Arrays are in the order of `agents`, and 0 for the bots' accounts."""

    loss: Floats
    """The expected belief that the bots cost each agent at the horizon. It is exact."""
    bots_heard: Integers
    shield_gain: Floats
    """An estimate of the mean belief that shielding this agent alone would win back."""

    def _finding(self) -> str:
        reached, hearing = np.count_nonzero(self.loss), np.count_nonzero(self.bots_heard)
        return (
            f"Bots speak to {counted(hearing)} and reach {reached:,}. Out of a belief of "
            f"{self.bot_free[-1]:.4g}, an agent loses {self.loss[self.regular].mean():.4g} on average "
            f"and {self.loss.max():.4g} at most."
        )

    def top(self, n: int = 10) -> "pd.DataFrame":
        """The n regular agents that lose most."""
        import pandas as pd

        regular = np.flatnonzero(self.regular)
        rows = regular[np.argsort(-self.loss[regular], kind="stable")[: checks.integer(n, "n")]]
        columns = {name: getattr(self, name)[rows] for name in ("loss", "bots_heard", "shield_gain")}
        return pd.DataFrame(columns, index=label_index(self.agents[rows]))

    def to_frame(self) -> "pd.DataFrame":
        """All regular agents, the most exposed first."""
        return self.top(len(self.agents))

    def _preview(self) -> "pd.DataFrame":
        return self.top(PREVIEW_ROWS)


def exposure(
    net: Network,
    bots: PerAgent | None = None,
    theta: float = 0.5,
    eta: float = 0.9,
    steps: int = 100,
    *,
    accounts: Any = None,
    prior: tuple[float, float] = (1, 1),
    threads: int | None = None,
    progress: bool | None = None,
) -> Exposure:
    """How much belief the bots cost each agent. The arguments are those of `expected_belief`.

    >>> sc.bots.exposure(sc.Network.ring(10), {4: 1}).top(3).index.tolist()
    [4, 5, 6]
    """
    setting = Setting.checked(theta, eta, steps, prior)
    attack = Attack.checked(net, bots, accounts, threads)
    graph = attack.graph
    with Progress(3 * setting.steps, "Exposure", progress) as bar:
        # The chance that a bot has absorbed an agent's walk follows the same recursion. Its sum over time is
        # the number of signals lost; unlike a difference of beliefs, it is exactly 0 out of the bots' reach.
        absorbed = forward(attack, setting.eta, setting.eta * attack.bots_heard / attack.voices, bar)
        lost = np.zeros(graph.size)
        for _ in range(setting.steps - 1):
            absorbed.advance(1)
            lost += absorbed.state
        gains = Response(attack, setting, bar).shield_gains(attack)
    return Exposure._of(
        graph,
        setting,
        attack.describe(),
        loss=lost[graph.links.places] * setting.belief_per_signal(),
        bots_heard=attack.bots_heard.astype(np.int64),
        shield_gain=gains * setting.belief_per_signal(),
    )
