"""Beliefs over time: their exact expectation, and simulated runs."""

from concurrent.futures import CancelledError
from dataclasses import dataclass
from functools import lru_cache, partial
from typing import TYPE_CHECKING, Any

import numpy as np

from socialcausal._base import checks
from socialcausal._base.checks import generator
from socialcausal._base.compute import Compute
from socialcausal._base.labels import label_index
from socialcausal._base.memory import require_memory
from socialcausal._base.progress import Progress
from socialcausal._base.threads import spans
from socialcausal._base.types import Floats, Integers, PerAgent, Seed
from socialcausal._base.wording import counted
from socialcausal._core.bots import stubborn_agents as kernel
from socialcausal._linalg.recursion import PackedMatrix, Recursion
from socialcausal.bots._dynamics import Setting, coefficients, expectation, follow
from socialcausal.bots._graph import Attack
from socialcausal.bots._outcome import Outcome
from socialcausal.network import Network

if TYPE_CHECKING:
    import pandas as pd

# Replicates run side by side, 8 to a cache line, and more on a network too small to repay a task otherwise.
PANEL_WIDTH = 8
SMALL_NETWORK = 512


@dataclass(frozen=True, eq=False, repr=False)
class _Beliefs(Outcome):
    times: Integers
    """The steps that were recorded. The last is the horizon."""
    beliefs: Floats
    mean: Floats

    @property
    def final(self) -> Floats:
        """Each agent's belief at the horizon."""
        return self.beliefs[..., -1, :]

    @property
    def alpha(self) -> Floats:
        """The first parameter of the Beta distributions whose means are `beliefs`."""
        return self.beliefs * self._setting.strength(self.times[:, None])

    @property
    def beta(self) -> Floats:
        """Their second parameter."""
        return (1 - self.beliefs) * self._setting.strength(self.times[:, None])

    def _frame(self, **columns: Any) -> "pd.DataFrame":
        import pandas as pd

        return pd.DataFrame({**columns, "regular": self.regular}, index=label_index(self.agents))


@dataclass(frozen=True, eq=False, repr=False)
class ExpectedBelief(_Beliefs):
    """`beliefs` is (times, K). `mean` is the regular agents' mean at each step from 0 to `steps`."""

    def _finding(self) -> str:
        return f"The mean belief ends at {self.mean[-1]:.4g}, against {self.bot_free[-1]:.4g} without bots."

    def to_frame(self) -> "pd.DataFrame":
        """Each agent's belief at the horizon."""
        return self._frame(belief=self.final)


@dataclass(frozen=True, eq=False, repr=False)
class SimulatedBelief(_Beliefs):
    """`beliefs` is (replicates, times, K), and `mean` is (replicates, steps + 1)."""

    def _finding(self) -> str:
        ends = self.mean[:, -1]
        spread = f" (from {ends.min():.4g} to {ends.max():.4g})" if len(ends) > 1 else ""
        return (
            f"In {counted(len(ends), 'simulated run')} the mean belief ends at {ends.mean():.4g}{spread}, "
            f"against an expected {self.bot_free[-1]:.4g} without bots."
        )

    def to_frame(self) -> "pd.DataFrame":
        """Each agent's belief at the horizon: its mean and standard deviation over the runs."""
        deviation = self.final.std(axis=0, ddof=1) if len(self.final) > 1 else np.nan
        return self._frame(belief=self.final.mean(axis=0), deviation=deviation)


def expected_belief(
    net: Network,
    bots: PerAgent | None = None,
    theta: float = 0.5,
    eta: float = 0.9,
    steps: int = 100,
    *,
    accounts: Any = None,
    prior: tuple[float, float] = (1, 1),
    record: str | int = "last",
    threads: int | None = None,
    progress: bool | None = None,
) -> ExpectedBelief:
    """The exact expectation of each agent's belief α / (α + β), where the truth is `theta`.

    At each step an agent adds a Bernoulli(`theta`) signal to its own (α, β), and gives the mean of those
    that it hears the weight `eta`. Everyone starts from `prior`. `bots` counts the bots attached to each
    agent, and `accounts` names agents of the network that are bots. The mean is kept at every step, and
    each agent's belief at the "last" step, at "all" steps, or at every n-th, as `record` says.

    >>> result = sc.bots.expected_belief(sc.Network.ring(10), {0: 1})
    >>> result.mean[[0, 10, 100]].round(3)
    array([0.5  , 0.466, 0.155])
    """
    setting = Setting.checked(theta, eta, steps, prior)
    attack = Attack.checked(net, bots, accounts, threads)
    times = _recorded_times(record, setting, len(net), 1)
    with Progress(setting.steps, "Beliefs", progress) as bar:
        beliefs, mean = expectation(attack, setting, times, bar)
    return ExpectedBelief._of(
        attack.graph, setting, attack.describe(), times=times, beliefs=beliefs, mean=mean
    )


def simulate(
    net: Network,
    bots: PerAgent | None = None,
    theta: float = 0.5,
    eta: float = 0.9,
    steps: int = 100,
    *,
    replicates: int = 1,
    accounts: Any = None,
    prior: tuple[float, float] = (1, 1),
    record: str | int = "last",
    rng: Seed = None,
    threads: int | None = None,
    progress: bool | None = None,
    executor: Any = None,
) -> SimulatedBelief:
    """Independent runs with random signals. The arguments are those of `expected_belief`.

    One `rng` gives the same runs on any number of threads and on any `executor`.
    """
    setting = Setting.checked(theta, eta, steps, prior)
    replicates = checks.integer(replicates, "replicates", 1)
    attack = Attack.checked(net, bots, accounts, threads)
    graph = attack.graph
    times = _recorded_times(record, setting, graph.size, replicates)
    width = PANEL_WIDTH * max(1, SMALL_NETWORK // graph.size)
    at_once = min(replicates, width * graph.threads)
    require_memory(8 * graph.size * at_once * (6 + 2 * len(times)), "the simulation", "use fewer threads")

    panels = spans(replicates, width)
    seeds = generator(rng).integers(2**63, size=(len(panels), 2))
    tasks = [(stop - start, seed) for (start, stop), seed in zip(panels, seeds, strict=True)]
    links = PackedMatrix(net.listening, Compute(threads), weighted=False)
    runs = _Runs(links, coefficients(attack, setting.eta), setting, times, graph.threads)
    beliefs, mean = np.empty((replicates, len(times), graph.size)), np.empty((replicates, setting.steps + 1))
    alone = len(tasks) == 1 and executor is None
    with Progress(setting.steps if alone else len(tasks), "Simulating", progress) as bar:
        run = partial(_Runs.panel, progress=bar if alone else None)
        recordings = Compute.checked(threads, progress, executor).spread(run, runs, tasks)
        try:
            for (start, stop), (counts, sums) in zip(panels, recordings, strict=True):
                beliefs[start:stop], mean[start:stop] = counts, sums / graph.regular_count
                bar.advance(not alone)
        finally:
            runs.abandoned = True
    setting.to_beliefs(beliefs, times[:, None])
    setting.to_beliefs(mean, np.arange(setting.steps + 1))
    return SimulatedBelief._of(graph, setting, attack.describe(), times=times, beliefs=beliefs, mean=mean)


@dataclass
class _Runs:
    links: PackedMatrix
    coefficients: dict[str, Any]
    setting: Setting
    times: Integers
    threads: int
    abandoned: bool = False  # a task is a whole run, so Ctrl-C has to reach inside the other threads' tasks

    def panel(self, task: tuple[int, Integers], progress: Progress | None) -> tuple[Floats, Floats]:
        """Run several replicates side by side."""
        width, seed = task
        bits = np.random.SFC64(seed)
        threshold = min(round(self.setting.theta * 2**32), 2**32 - 1)

        @lru_cache(maxsize=1)
        def buffer(steps: int) -> Floats:
            return np.empty(steps * self.links.size * width)

        def draw(steps: int) -> Floats:
            if self.abandoned:
                raise CancelledError
            signals = buffer(steps)
            kernel.signals(bits.random_raw(-(-len(signals) // 2)).view(np.uint32), threshold, signals)
            return signals

        recursion = Recursion(
            self.links,
            Compute(self.threads),
            np.zeros((self.links.size, width)),
            bar=progress,
            **self.coefficients,
        )
        try:
            return follow(recursion, self.setting.steps, self.times, draw)
        except KeyboardInterrupt:
            self.abandoned = True
            raise


def _recorded_times(record: str | int, setting: Setting, size: int, replicates: int) -> Integers:
    steps = setting.steps
    if isinstance(record, str):
        first, every = (steps, 1) if checks.choice(record, "record", ("last", "all")) == "last" else (0, 1)
    else:
        first, every = 0, checks.integer(record, "record", 1)
    require_memory(
        8 * replicates * (size * (len(range(first, steps, every)) + 1) + 2 * steps) + 24 * steps,
        "the recording",
        'record less (record="last", or a larger number), or take fewer steps or replicates',
    )
    return np.append(np.arange(first, steps, min(every, steps)), steps)
