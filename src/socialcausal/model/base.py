"""What the models of beliefs and of opinions share: every query but the steady state."""

from abc import ABC, abstractmethod
from typing import Self

import numpy as np

from socialcausal._base.compute import Compute
from socialcausal._base.evidence import Evidence
from socialcausal._base.types import Flags, Floats
from socialcausal._base.wording import counted
from socialcausal._effects.dynamics import Dynamics
from socialcausal._effects.link import Link
from socialcausal._effects.solver import System
from socialcausal.model.arguments import InitialBeliefs
from socialcausal.model.banning import ban
from socialcausal.model.choice import choose, defend
from socialcausal.model.doses import dose_response
from socialcausal.model.exposure import exposure, susceptibility
from socialcausal.model.group_effects import influence_by
from socialcausal.model.influence import influence, save_influence, strongest_effects
from socialcausal.model.intervention import intervene
from socialcausal.model.ranking import rank
from socialcausal.model.removal import remove
from socialcausal.model.sensitivity import sensitivity
from socialcausal.network.network import Network, require_network


class NetworkModel(ABC):
    """The base of `Model` and `FriedkinJohnsen`, which differ in their link and in how they are given."""

    network: Network
    evidence: Evidence | None
    graph: Network
    system: System
    link: Link
    default_score: str | None = None

    def __setattr__(self, name: str, value: object) -> None:
        raise AttributeError(f"a {type(self).__name__} never changes; build a new one, or use replace()")

    # Each query is written in the module of its result.
    influence = influence
    influence_by = influence_by
    strongest_effects = strongest_effects
    save_influence = save_influence
    rank = rank
    sensitivity = sensitivity
    intervene = intervene
    dose_response = dose_response
    exposure = exposure
    susceptibility = susceptibility
    remove = remove
    ban = ban
    choose = choose
    defend = defend

    def factorize(self, *, threads: int | None = None, progress: bool | None = None) -> Self:
        """Factorize now, however large the network. From then on, `method="auto"` on it means "exact".

        `remove` makes another network, which this does not cover: give it `method="exact"` to factorize that.

        Parameters
        ----------
        threads : int, optional
            How many threads to use. By default, one for each core.
        progress : bool, optional
            Whether to draw a progress bar. By default, on a terminal after a second.

        Returns
        -------
        Model or FriedkinJohnsen
            This model.

        Examples
        --------
        >>> import socialcausal as sc
        >>> sc.Model(sc.Network.ring(4), 0.1, delta=0.1).factorize().rank().exact
        True
        """
        self.system.factorized(Compute.checked(threads, progress))
        self.system.always_exact = True
        return self

    @abstractmethod
    def describe(self) -> str: ...

    @abstractmethod
    def _among(self, network: Network, kept: Flags) -> Self:
        """The same model for the `kept` agents, on another network and in the same states."""

    @abstractmethod
    def _course(self, initial: InitialBeliefs) -> tuple[Dynamics, Floats]:
        """The dynamics to follow step by step, and the states that they start from."""

    def _carried_over(self, values: float | Floats, network: Network) -> float | Floats:
        """A parameter of this model, for the agents of another network."""
        require_network(network, "network")
        if isinstance(values, float) or np.array_equal(network.agents, self.network.agents):
            return values
        if (values == values[0]).all():
            return np.broadcast_to(values[0], (len(network), *values.shape[1:]))
        return values[self.network.positions(network.agents, "network")]

    def _varied(self, **attributes: object) -> Self:
        other = object.__new__(type(self))
        vars(other).update(vars(self), **attributes)
        return other

    def _with_verdict(self, other: Self) -> Self:
        if self.evidence is not None:
            vars(other).update(evidence=self.evidence, graph=self.graph)
        return other

    def __repr__(self) -> str:
        return f"{type(self).__name__}({counted(len(self.network))}; {self.describe()})"


def varied(system: System, dynamics: Dynamics) -> System:
    """`system` for its `reforced` dynamics."""
    other = type(system)(dynamics, system.assume_learning)
    other.always_exact = system.always_exact
    return other
