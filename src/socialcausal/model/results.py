"""What the results of a model's queries share."""

from abc import abstractmethod
from typing import TYPE_CHECKING

import numpy as np

from socialcausal._base.evidence import Evidence, under_verdict
from socialcausal._base.result import Result, result_class
from socialcausal._base.types import Floats
from socialcausal._base.wording import number
from socialcausal._linalg.logspace import signed_mean
from socialcausal.errors import Message

if TYPE_CHECKING:
    from socialcausal.model.model import Model


@result_class
class ModelResult(Result):
    model: "Model"

    @property
    def evidence(self) -> Evidence | None:
        return self.model.evidence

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


def mean_text(values: Floats, logs: Floats) -> str:
    """How an outcome moves on average, for a summary."""
    mean, log = map(float, signed_mean(values, logs, len(values)))
    if log == -np.inf:
        return "does not change on average"
    return f"{'rises' if np.signbit(mean) else 'falls'} by {number(abs(mean), log)} on average"
