"""Beliefs over time: their exact expectation, and simulated runs."""

from collections.abc import Callable
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from socialcausal._base import checks
from socialcausal._base.compute import Compute
from socialcausal._base.labels import label_index
from socialcausal._base.lazy import pd
from socialcausal._base.memory import LANES, require_memory
from socialcausal._base.replicates import run_replicates
from socialcausal._base.result import result_class
from socialcausal._base.types import Agents, Executor, Floats, Integers, PerAgent, Seed
from socialcausal._base.wording import counted
from socialcausal._core.bots import stubborn_agents as kernel
from socialcausal._linalg.recursion import PackedMatrix, Recursion
from socialcausal.bots._dynamics import BotParameters, coefficients, expectation, follow
from socialcausal.bots._graph import Attack
from socialcausal.bots._result import BotResult, shared_fields
from socialcausal.errors import Message, option
from socialcausal.network.network import Network

# A smaller network gets wider panels, to repay a task. The random streams follow the width.
MIN_PANEL_AGENTS = 512
RECORD_LESS = Message(
    "record less (", option("record", "last"), ", or a larger number), or take fewer steps or replicates"
)


@result_class
class _BeliefHistory(BotResult):
    times: Integers
    beliefs: Floats
    mean: Floats

    @property
    def final(self) -> Floats:
        """Each agent's belief at the horizon."""
        return self.beliefs[..., -1, :]

    @property
    def alpha(self) -> Floats:
        """The first parameter of the Beta distributions whose means are `beliefs`."""
        return self.beliefs * self._parameters.concentration(self.times[:, None])

    @property
    def beta(self) -> Floats:
        """The second parameter of the Beta distributions whose means are `beliefs`."""
        return (1 - self.beliefs) * self._parameters.concentration(self.times[:, None])

    def _frame(self, **columns: Floats | float) -> "pd.DataFrame":
        return pd.DataFrame({**columns, "regular": self.regular}, index=label_index(self.agents))


@result_class
class ExpectedBelief(_BeliefHistory):
    """The beliefs from `expected_belief`. Its table has each agent's at the horizon.

    Attributes
    ----------
    times : ndarray of int
        The steps that were recorded. The last is the horizon.
    beliefs : ndarray of shape (times, K)
        Each agent's expected belief.
    mean : ndarray of shape (steps + 1,)
        The regular agents' mean at each step, from 0.
    network : Network
    agents : ndarray
        The labels.
    regular : ndarray of bool
        False for the bots' accounts, which no mean includes.
    theta, eta, steps, prior
        As they were given.
    population : str
        Who takes part, in words.

    Examples
    --------
    >>> import socialcausal as sc
    >>> result = sc.bots.expected_belief(sc.Network.ring(10), {0: 1}, record=50)
    >>> result.times.tolist(), result.beliefs.shape
    ([0, 50, 100], (3, 10))
    """

    def _finding(self) -> str:
        return f"The mean belief ends at {self.mean[-1]:.4g}, against {self.bot_free[-1]:.4g} without bots."

    def to_frame(self) -> "pd.DataFrame":
        return self._frame(belief=self.final)


@result_class
class SimulatedBelief(_BeliefHistory):
    """The runs from `bots.simulate`.

    Its table has each agent's belief at the horizon: the mean and standard deviation over the runs.

    Attributes
    ----------
    times : ndarray of int
        The steps that were recorded. The last is the horizon.
    beliefs : ndarray of shape (replicates, times, K)
        Each agent's belief.
    mean : ndarray of shape (replicates, steps + 1)
        The regular agents' mean at each step, from 0.
    network : Network
    agents : ndarray
        The labels.
    regular : ndarray of bool
        False for the bots' accounts, which no mean includes.
    theta, eta, steps, prior
        As they were given.
    population : str
        Who takes part, in words.

    Examples
    --------
    >>> import socialcausal as sc
    >>> runs = sc.bots.simulate(sc.Network.ring(10), {0: 1}, replicates=4, rng=0)
    >>> runs.final.shape
    (4, 10)
    """

    def _finding(self) -> str:
        ends = self.mean[:, -1]
        spread = f" (from {ends.min():.4g} to {ends.max():.4g})" if len(ends) > 1 else ""
        return (
            f"In {counted(len(ends), 'simulated run')} the mean belief ends at {ends.mean():.4g}{spread}, "
            f"against an expected {self.bot_free[-1]:.4g} without bots."
        )

    def to_frame(self) -> "pd.DataFrame":
        deviation = self.final.std(axis=0, ddof=1) if len(self.final) > 1 else np.nan
        return self._frame(belief=self.final.mean(axis=0), deviation=deviation)


def expected_belief(
    net: Network,
    bots: PerAgent | None = None,
    theta: float = 0.5,
    eta: float = 0.9,
    steps: int = 100,
    *,
    accounts: Agents = None,
    prior: tuple[float, float] = (1, 1),
    record: str | int = "last",
    threads: int | None = None,
    progress: bool | None = None,
) -> ExpectedBelief:
    """Find the exact expectation of each agent's belief under bots.

    An agent holds a Beta(α, β) distribution, and its belief is the mean α / (α + β). At each step it adds a
    Bernoulli(`theta`) signal to its own (α, β), and gives the mean of its in-neighbours' the weight `eta`.
    A bot ignores everyone, and its signal is always 0. Without bots, every belief tends to `theta`.

    Parameters
    ----------
    net : Network
        Who hears whom. The weights are ignored.
    bots : int, array_like or mapping, optional
        The bots attached to each agent, or one count for all. By default, none.
    theta : float in (0, 1), default 0.5
        The truth: the chance that a signal is 1.
    eta : float in (0, 1), default 0.9
        The weight that an agent gives to its in-neighbours.
    steps : int, default 100
        The horizon.
    accounts : label or iterable of labels, optional
        Agents of the network that are bots.
    prior : (float, float), default (1, 1)
        Everyone's first (α, β).
    record : "last", "all" or int, default "last"
        When to keep each agent's belief: at the horizon, at every step, or at every n-th and the horizon.
    threads : int, optional
        How many threads to use. By default, one for each core.
    progress : bool, optional
        Whether to draw a progress bar. By default, on a terminal after a second.

    Returns
    -------
    ExpectedBelief
        The mean belief at every step, and each agent's at those that were recorded.

    References
    ----------
    Vial and Subramanian, "Local non-Bayesian social learning with stubborn agents", arXiv:1904.12767.

    Examples
    --------
    >>> import socialcausal as sc
    >>> result = sc.bots.expected_belief(sc.Network.ring(10), {0: 1})
    >>> result.mean[[0, 10, 100]].round(3)
    array([0.5  , 0.466, 0.155])
    """
    compute = Compute.checked(threads, progress)
    parameters = BotParameters.checked(theta, eta, steps, prior)
    attack = Attack.checked(net, bots, accounts, compute)
    times = _recorded_times(record, parameters, len(net), 1)
    with compute.bar(parameters.steps, "Beliefs") as bar:
        beliefs, mean = expectation(attack, parameters, times, bar)
    return ExpectedBelief(**shared_fields(attack, parameters), times=times, beliefs=beliefs, mean=mean)


def simulate(
    net: Network,
    bots: PerAgent | None = None,
    theta: float = 0.5,
    eta: float = 0.9,
    steps: int = 100,
    *,
    replicates: int = 1,
    accounts: Agents = None,
    prior: tuple[float, float] = (1, 1),
    record: str | int = "last",
    rng: Seed = None,
    threads: int | None = None,
    progress: bool | None = None,
    executor: Executor | None = None,
) -> SimulatedBelief:
    """Simulate the beliefs under bots, with random signals.

    The model is that of `expected_belief`, which gives the mean of infinitely many runs.

    Parameters
    ----------
    net : Network
        Who hears whom. The weights are ignored.
    bots : int, array_like or mapping, optional
        The bots attached to each agent, or one count for all. By default, none.
    theta : float in (0, 1), default 0.5
        The truth: the chance that a signal is 1.
    eta : float in (0, 1), default 0.9
        The weight that an agent gives to its in-neighbours.
    steps : int, default 100
        The horizon.
    replicates : int, default 1
        How many independent runs to make.
    accounts : label or iterable of labels, optional
        Agents of the network that are bots.
    prior : (float, float), default (1, 1)
        Everyone's first (α, β).
    record : "last", "all" or int, default "last"
        When to keep each agent's belief: at the horizon, at every step, or at every n-th and the horizon.
    rng : int or numpy.random.Generator, optional
        One seed gives the same runs on any number of threads and on any executor.
    threads : int, optional
        How many threads to use. By default, one for each core.
    progress : bool, optional
        Whether to draw a progress bar. By default, on a terminal after a second.
    executor : concurrent.futures.Executor or distributed.Client, optional
        Where to run the replicates. By default, on local threads.

    Returns
    -------
    SimulatedBelief
        For each run, the mean belief at every step, and each agent's at those that were recorded.

    References
    ----------
    Vial and Subramanian, "Local non-Bayesian social learning with stubborn agents", arXiv:1904.12767.

    Examples
    --------
    >>> import socialcausal as sc
    >>> runs = sc.bots.simulate(sc.Network.ring(10), {0: 1}, replicates=200, rng=0)
    >>> print(runs.mean[:, -1].mean().round(1))
    0.2
    """
    compute = Compute.checked(threads, progress, executor)
    parameters = BotParameters.checked(theta, eta, steps, prior)
    replicates = checks.integer(replicates, "replicates", 1)
    attack = Attack.checked(net, bots, accounts, compute)
    graph = attack.graph
    times = _recorded_times(record, parameters, graph.size, replicates)
    width = LANES * max(1, MIN_PANEL_AGENTS // graph.size)
    at_once = min(replicates, width * compute.threads)
    require_memory(8 * graph.size * at_once * (6 + 2 * len(times)), "the simulation", "use fewer threads")

    seeds = checks.generator(rng).integers(2**63, size=(-(-replicates // width), 2))
    matrix = PackedMatrix(net.listening, compute, weighted=False)
    plan = _BotSimulation(matrix, coefficients(attack, parameters.eta), parameters, times, width, seeds)
    counts, sums = run_replicates(plan, replicates, width, parameters.steps, compute, "Simulating")
    beliefs, mean = parameters.to_beliefs(counts, times[:, None]), parameters.mean_beliefs(sums, graph)
    return SimulatedBelief(**shared_fields(attack, parameters), times=times, beliefs=beliefs, mean=mean)


class _BotSimulation(NamedTuple):
    """The `Replicable` job of `simulate`."""

    matrix: PackedMatrix
    terms: dict[str, Any]
    parameters: BotParameters
    times: Integers
    width: int
    seeds: Integers  # a row for each panel

    def allocate(self, replicates: int) -> list[Floats]:
        """z at `times`, and its sum over agents at every step."""
        counts = np.zeros((replicates, len(self.times), self.matrix.size))
        return [counts, np.empty((replicates, self.parameters.steps + 1))]

    def run_panel(
        self, panel: range, out: list[Floats], compute: Compute, advance: Callable[[int], None]
    ) -> None:
        counts, sums = out
        bits = np.random.SFC64(self.seeds[panel.start // self.width])
        threshold = min(round(self.parameters.theta * 2**32), 2**32 - 1)
        buffer = lru_cache(maxsize=1)(np.empty)

        def draw(steps: int) -> Floats:
            advance(steps)
            signals = buffer(steps * self.matrix.size * len(panel))
            kernel.signals(bits.random_raw(-(-len(signals) // 2)).view(np.uint32), threshold, signals)
            return signals

        recursion = Recursion(self.matrix, compute, np.zeros((self.matrix.size, len(panel))), **self.terms)
        sums[...] = follow(recursion, self.parameters.steps, self.times, counts, draw)


def _recorded_times(record: str | int, parameters: BotParameters, size: int, replicates: int) -> Integers:
    steps = parameters.steps
    if isinstance(record, str):
        first, every = (steps, 1) if checks.choice(record, "record", ("last", "all")) == "last" else (0, 1)
    else:
        first, every = 0, checks.integer(record, "record", 1)
    numbers = replicates * (size * (len(range(first, steps, every)) + 1) + 2 * steps) + 3 * steps
    require_memory(8 * numbers, "the recording", RECORD_LESS)
    return np.append(np.arange(first, steps, min(every, steps)), steps)
