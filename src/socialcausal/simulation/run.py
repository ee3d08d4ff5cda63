"""The result of a simulation."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from socialcausal._base.labels import Labelled, label_index
from socialcausal._base.memory import require_memory
from socialcausal._base.result import PREVIEW_ROWS, Result
from socialcausal._base.types import Floats, Integers, Labels
from socialcausal._base.wording import counted, range_text
from socialcausal._linalg.logspace import log_ratios
from socialcausal.network import Network

if TYPE_CHECKING:
    import pandas as pd


class Moments(NamedTuple):
    """The mean and variance over `samples` steps of the log-ratios of μ and of ψ, each (agents, H − 1)."""

    mean: Floats
    variance: Floats
    shared_mean: Floats
    shared_variance: Floats
    samples: int


@dataclass(frozen=True, eq=False, repr=False)
class Run(Result, Labelled):
    """Beliefs over time. With `replicates`, every array of beliefs or log-ratios has a leading axis for them.

    Log-ratios are (5): the log of the belief in `truth` over that in each other hypothesis, in order.
    """

    network: Network
    agents: Labels
    """The agents that were recorded."""
    times: Integers
    """How many steps had been taken at each recorded one, counting those of a run that this continues."""
    truths: Integers
    """The true state in each recorded step."""
    log_beliefs: Floats
    """log μ, the combined belief (4): (times, agents, H)."""
    log_shared: Floats
    """log ψ, the shared belief (3) or (10): (times, agents, H)."""
    moments: Moments | None
    final_log_ratios: Floats
    """Those of μ after the last step, for the whole network: (K, H − 1). A later run continues from them."""
    steps: int
    """The time at the end."""
    truth: int
    """The true state in the last step."""
    replicates: int | None
    delta: float | Floats
    beta: float

    @property
    def hypotheses(self) -> int:
        return self.log_beliefs.shape[-1]

    @property
    def beliefs(self) -> Floats:
        """μ, as a new array. Under NBSL it soon rounds to 0 and 1, where `log_beliefs` does not."""
        self._require_copies(1)
        return np.exp(self.log_beliefs)

    @property
    def shared(self) -> Floats:
        """ψ, as a new array."""
        self._require_copies(1)
        return np.exp(self.log_shared)

    @property
    def log_ratios(self) -> Floats:
        """Those of μ, as a new array: (times, agents, H − 1)."""
        self._require_copies(2)
        return log_ratios(self.log_beliefs, self.truth)

    def _require_copies(self, count: int) -> None:
        require_memory(
            count * self.log_beliefs.nbytes, "this view of the run", "work on slices of log_beliefs"
        )

    def summary(self) -> str:
        rule = "ASL" if np.any(self.delta) else "NBSL"
        repeats = "" if self.replicates is None else f" in {counted(self.replicates, 'replicate')}"
        lines = [
            f"Simulation of {counted(len(self.network))} and {self.hypotheses} hypotheses to step "
            f"{self.steps:,}{repeats}: {rule}, delta {range_text(self.delta)}, beta {self.beta:g}.",
            f"At the end the truth is hypothesis {self.truth}, and "
            f"{(self.final_log_ratios > 0).all(axis=-1).mean():.1%} of agents find it the likeliest.",
            f"Recorded: {len(self.times):,} of the steps, for {len(self.agents):,} of the agents.",
        ]
        if self.moments is not None:
            lines.append(f"Moments of the log-ratios are over {self.moments.samples:,} steps.")
        return "\n".join(lines)

    def to_frame(self) -> "pd.DataFrame":
        """A row for each replicate, time and agent; columns belief_θ, shared_θ and their logs."""
        self._require_copies(8)
        return self._frame(slice(None), slice(None), slice(None))

    def _preview(self) -> "pd.DataFrame":
        frame = self._frame(slice(1), slice(-1, None), slice(PREVIEW_ROWS))
        return frame.iloc[:, : self.hypotheses]

    def _frame(self, replicates: slice, times: slice, agents: slice) -> "pd.DataFrame":
        import pandas as pd

        levels = [pd.Index(self.times[times], name="time"), label_index(self.agents[agents])]
        part: tuple[slice, ...] = (times, agents)
        if self.replicates is not None:
            levels.insert(0, pd.RangeIndex(self.replicates, name="replicate")[replicates])
            part = (replicates, *part)
        logs = np.concatenate([self.log_beliefs[part], self.log_shared[part]], axis=-1)
        logs = logs.reshape(-1, 2 * self.hypotheses)
        names = [f"{kind}_{state}" for kind in ("belief", "shared") for state in range(self.hypotheses)]
        columns = [*names, *(f"log_{name}" for name in names)]
        return pd.DataFrame(
            np.hstack([np.exp(logs), logs]), pd.MultiIndex.from_product(levels), columns, copy=False
        )
