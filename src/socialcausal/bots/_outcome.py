"""What the results of the bot model share."""

from abc import abstractmethod
from dataclasses import asdict, dataclass
from typing import Any, Self

from socialcausal._base.labels import Labelled
from socialcausal._base.result import Result
from socialcausal._base.types import Flags, Floats, Labels
from socialcausal.bots._dynamics import Setting
from socialcausal.bots._graph import Graph
from socialcausal.network import Network


@dataclass(frozen=True, eq=False, repr=False)
class Outcome(Result, Labelled):
    network: Network
    agents: Labels
    regular: Flags
    """False for the bots' accounts, which no mean includes."""
    theta: float
    eta: float
    steps: int
    prior: tuple[float, float]
    population: str
    """Who takes part, in words."""

    @classmethod
    def _of(cls, graph: Graph, setting: Setting, population: str, **fields: Any) -> Self:
        return cls(
            graph.net, graph.net.agents, graph.regular, population=population, **asdict(setting), **fields
        )

    @property
    def _setting(self) -> Setting:
        return Setting(self.theta, self.eta, self.steps, self.prior)

    @property
    def bot_free(self) -> Floats:
        """Everyone's expected belief at steps 0 to `steps` if there were no bots. It tends to θ."""
        return self._setting.bot_free()

    @abstractmethod
    def _finding(self) -> str: ...

    def summary(self) -> str:
        return (
            f"{self._finding()}\nThe model has {self.population}; θ = {self.theta:g}, η = {self.eta:g}, "
            f"horizon {self.steps:,}; the links' weights are ignored."
        )
