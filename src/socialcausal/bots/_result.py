"""What the results of the bot model share."""

from abc import abstractmethod
from typing import Any

from socialcausal._base.labels import Labelled
from socialcausal._base.lazy import pd
from socialcausal._base.result import Result, result_class
from socialcausal._base.types import Flags, Floats, Labels
from socialcausal.bots._dynamics import BotParameters
from socialcausal.bots._graph import Attack
from socialcausal.model.attributes import with_agent_attributes
from socialcausal.network.network import Network


@result_class
class BotResult(Result, Labelled):
    network: Network
    agents: Labels
    regular: Flags
    theta: float
    eta: float
    steps: int
    prior: tuple[float, float]
    population: str

    @property
    def _parameters(self) -> BotParameters:
        return BotParameters(self.theta, self.eta, self.steps, self.prior)

    @property
    def bot_free(self) -> Floats:
        """Everyone's expected belief at steps 0 to `steps` if there were no bots. It tends to θ."""
        return self._parameters.bot_free()

    @abstractmethod
    def _finding(self) -> str: ...

    def _attributed(self, frame: "pd.DataFrame") -> "pd.DataFrame":
        return with_agent_attributes(frame, self.network)

    def summary(self) -> str:
        given = f"theta = {self.theta:g}, eta = {self.eta:g}, horizon {self.steps:,}"
        return f"{self._finding()}\nThe model has {self.population}; {given}; the links' weights are ignored."


def shared_fields(attack: Attack, parameters: BotParameters) -> dict[str, Any]:
    """Those of `BotResult`, to build a result with."""
    net, regular = attack.graph.net, attack.graph.regular
    who = {"network": net, "agents": net.agents, "regular": regular, "population": attack.describe()}
    return who | parameters._asdict()
