"""What the results of a model's queries share."""

from abc import abstractmethod
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from socialcausal._base.compute import Compute
from socialcausal._base.evidence import Evidence, under_verdict
from socialcausal._base.lazy import pd
from socialcausal._base.result import Result, result_class
from socialcausal._base.threads import cached_property
from socialcausal._base.types import Floats, Sparse
from socialcausal._base.wording import number
from socialcausal._effects import discord
from socialcausal._linalg.logspace import signed_mean
from socialcausal.errors import Message
from socialcausal.model.attributes import given_graph, with_agent_attributes

if TYPE_CHECKING:
    from socialcausal.model.base import NetworkModel


@result_class
class ModelResult(Result):
    model: "NetworkModel"

    @property
    def evidence(self) -> Evidence | None:
        return self.model.evidence

    def _attributed(self, frame: "pd.DataFrame") -> "pd.DataFrame":
        return with_agent_attributes(frame, given_graph(self.model))

    @abstractmethod
    def finding(self) -> str:
        """Say what was found, without the model's assumptions, which `summary` adds.

        Returns
        -------
        str
            A few lines in plain words.

        Examples
        --------
        >>> import socialcausal as sc
        >>> sc.Model(sc.Network.ring(3), 0.1, delta=0.1).steady_state().finding()
        'Long-run beliefs of 3 agents: 0.7311 in the truth on average, and 0.7311 at least.'
        """

    def summary(self) -> str:
        return Message(under_verdict(self.evidence, self.finding()), f"\nModel: {self.model.describe()}.")


@result_class
class PinnedResult(ModelResult):
    """A result for which agents were pinned, each to the same `belief`."""

    belief: Floats

    @property
    def opinion(self) -> float | None:
        """In a model of opinions, what agents were pinned to. Otherwise None."""
        return float(self.belief[0]) if self.model.link.linear else None


@result_class
class Estimated(PinnedResult):
    """A result that may be approximate, and then has a measured `error`."""

    error: float | None = None

    @property
    def exact(self) -> bool:
        """False for an approximate result."""
        return self.error is None

    @property
    def _error_text(self) -> str:
        return "" if self.error is None else f" It is {error_text(self.error)}."


def error_text(error: float) -> str:
    size = f"{100 * error:.2g}%" if error < 0.3 else f"{error:.2g} in the log"
    return f"approximate, with a measured mean error of {size}"


@result_class
class BeforeAndAfter(ModelResult):
    """Each agent's outcome `before` and `after` a change, with a group pinned to its `beliefs`."""

    beliefs: Floats
    before: Floats
    after: Floats

    @property
    def opinions(self) -> Floats | None:
        """In a model of opinions, what each member of the group was pinned to. Otherwise None."""
        return self.beliefs[:, 0] if self.model.link.linear else None

    @cached_property
    def polarization(self) -> tuple[float, float]:
        """Σ (x − mean x)², for x in `before` and in `after`. Pinned agents count, and removed ones do not."""
        return discord.polarization(self.before), discord.polarization(self.after)

    @cached_property
    def disagreement(self) -> tuple[float, float]:
        """Σ A_lk·(x_l − x_k)² over the links among the same agents, before and after."""
        (old, new), along = self._networks(), partial(discord.disagreement, compute=Compute())
        return along(old, self.before), along(new, self.after)

    def _networks(self) -> tuple[Sparse, Sparse]:
        return self.model.network.listening, self.model.network.listening

    def _discord_text(self) -> str:
        if not self.model.link.linear:
            return ""
        spread, along = (" to ".join(map(number, x)) for x in (self.polarization, self.disagreement))
        return f"\nPolarization goes from {spread}, and disagreement from {along}."


def mean_text(values: Floats, logs: Floats) -> str:
    """How an outcome moves on average, for a summary."""
    mean, log = map(float, signed_mean(values, logs, len(values)))
    if log == -np.inf:
        return "does not change on average"
    return f"{'rises' if np.signbit(mean) else 'falls'} by {number(abs(mean), log)} on average"
