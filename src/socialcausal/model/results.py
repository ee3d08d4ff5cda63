"""What the results share: sums of effects in logs, and tables with the strongest effect first."""

from abc import abstractmethod
from typing import TYPE_CHECKING, Any

import numpy as np

from socialcausal._base import checks
from socialcausal._base.labels import label_index
from socialcausal._base.result import PREVIEW_ROWS, Result
from socialcausal._base.types import Floats, Integers, Labels
from socialcausal.output.display import number

if TYPE_CHECKING:
    import pandas as pd


class PerAgentResult(Result):
    """A result with a row for each of its `agents`."""

    agents: Labels

    @abstractmethod
    def _columns(self) -> dict[str, Any]:
        """The table's arrays, the one that orders it first, and then its log."""

    def _order(self) -> Integers:
        return np.argsort(-list(self._columns().values())[1], kind="stable")

    def top(self, n: int = 10) -> "pd.DataFrame":
        """The first `n` rows of `to_frame`."""
        import pandas as pd

        best = self._order()[: checks.integer(n, "n")]
        return pd.DataFrame(
            {name: x[best] for name, x in self._columns().items()}, label_index(self.agents[best])
        )

    def to_frame(self) -> "pd.DataFrame":
        """A row for each agent, the strongest effect first."""
        return self.top(len(self.agents))

    def _preview(self) -> "pd.DataFrame":
        return self.top(PREVIEW_ROWS)


def signed_mean(values: Floats, logs: Floats, count: int) -> tuple[Floats, Floats]:
    """The sum along the last axis over `count`, and the log of its size. An underflowed 0 keeps its sign."""
    top = logs.max(axis=-1, keepdims=True, initial=-1e300)
    scaled = np.copysign(np.exp(logs - top), values).sum(axis=-1) / max(count, 1)
    with np.errstate(divide="ignore"):
        return scaled * np.exp(top[..., 0]), np.log(np.abs(scaled)) + top[..., 0]


def mean_text(values: Floats, logs: Floats) -> str:
    """How a belief moves on average, for a summary."""
    mean, log = map(float, signed_mean(values, logs, len(values)))
    if log == -np.inf:
        return "does not change on average"
    return f"{'rises' if np.signbit(mean) else 'falls'} by {number(abs(mean), log)} on average"
