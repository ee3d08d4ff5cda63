"""The result of a simulation."""

from typing import NamedTuple

import numpy as np

from socialcausal._base.labels import Labelled, label_index
from socialcausal._base.lazy import pd
from socialcausal._base.memory import require_memory
from socialcausal._base.result import PREVIEW_ROWS, Result, result_class
from socialcausal._base.types import Floats, Integers, Labels
from socialcausal._base.wording import counted, range_text
from socialcausal._linalg.logspace import log_ratios
from socialcausal.network.network import Network


class Moments(NamedTuple):
    """The mean and variance over time of a run's log-ratios, from `simulate` with `record="moments"`.

    Attributes
    ----------
    mean, variance : ndarray of shape (agents, H − 1)
        Those of the combined belief μ. Replicates add a first axis.
    shared_mean, shared_variance : ndarray of shape (agents, H − 1)
        Those of the shared belief ψ.
    samples : int
        How many steps they are over. The variances divide by it.

    Examples
    --------
    >>> import socialcausal as sc
    >>> signals = sc.Gaussian([[0, 1]] * 3)
    >>> run = sc.simulate(sc.Network.ring(3), signals, 100, delta=0.1, record="moments", burn_in=20, rng=0)
    >>> run.moments.mean.shape, run.moments.samples
    ((3, 1), 80)
    """

    mean: Floats
    variance: Floats
    shared_mean: Floats
    shared_variance: Floats
    samples: int


@result_class
class Run(Result, Labelled):
    """Beliefs over time, from `simulate`.

    With `replicates`, every array of beliefs or log-ratios has a first axis for them. A log-ratio is the log
    of the belief in `truth` over that in another hypothesis, and those come in order.

    Its table has a row for each replicate, time and agent. The columns are `belief_h` and `shared_h` for each
    hypothesis h, and their logs.

    Attributes
    ----------
    network : Network
    agents : ndarray
        The labels of those who were recorded.
    times : ndarray of int
        How many steps had been taken at each recorded one, counting those of a run that this continues.
    truths : ndarray of int
        The true hypothesis in each recorded step.
    log_beliefs, log_shared : ndarray of shape (times, agents, H)
        The logs of the combined belief μ and of the shared belief ψ.
    moments : Moments or None
        With `record="moments"`, those of the log-ratios.
    final_log_ratios : ndarray of shape (K, H − 1)
        Those of μ after the last step, for the whole network. A later run continues from them.
    steps : int
        The time at the end.
    truth : int
        The true hypothesis in the last step.
    replicates : int or None
        None for a single run.
    delta : float or ndarray
        An array where it differs by agent.
    beta : float

    Examples
    --------
    >>> import socialcausal as sc
    >>> run = sc.simulate(sc.Network.ring(3), sc.Gaussian([[0, 1]] * 3), 100, delta=0.1, every=25, rng=0)
    >>> run.times.tolist(), run.beliefs.shape
    ([25, 50, 75, 100], (4, 3, 2))
    """

    network: Network
    agents: Labels
    times: Integers
    truths: Integers
    log_beliefs: Floats
    log_shared: Floats
    moments: Moments | None
    final_log_ratios: Floats
    steps: int
    truth: int
    replicates: int | None
    delta: float | Floats
    beta: float

    @property
    def hypotheses(self) -> int:
        """The number of hypotheses, H."""
        return self.log_beliefs.shape[-1]

    @property
    def beliefs(self) -> Floats:
        """The combined beliefs μ, as a new array. Under NBSL they soon round to 0 and 1."""
        self._require_copies(1)
        return np.exp(self.log_beliefs)

    @property
    def shared(self) -> Floats:
        """The shared beliefs ψ, as a new array."""
        self._require_copies(1)
        return np.exp(self.log_shared)

    @property
    def log_ratios(self) -> Floats:
        """The log-ratios of μ, as a new array: (times, agents, H − 1)."""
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
        self._require_copies(8)
        return self._frame(slice(None), slice(None), slice(None))

    def _preview(self) -> "pd.DataFrame":
        frame = self._frame(slice(1), slice(-1, None), slice(PREVIEW_ROWS))
        return frame.iloc[:, : self.hypotheses]

    def _frame(self, replicates: slice, times: slice, agents: slice) -> "pd.DataFrame":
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
