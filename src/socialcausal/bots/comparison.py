"""The placement methods side by side."""

from collections.abc import Iterable

import numpy as np

from socialcausal._base import checks
from socialcausal._base.compute import Compute
from socialcausal._base.lazy import pd
from socialcausal._base.result import RankedResult, result_class
from socialcausal._base.types import Agents, Floats, Integers, Seed
from socialcausal.bots._dynamics import BotParameters, mean_belief
from socialcausal.bots._graph import Attack, BotGraph
from socialcausal.bots._result import BotResult, shared_fields
from socialcausal.bots.placement import METHODS, checked_budget, max_steps, placed
from socialcausal.bots.theory import prediction
from socialcausal.errors import InputError, argument
from socialcausal.network.network import Network


@result_class
class Comparison(BotResult, RankedResult):
    """What each method does with the same budget, from `compare`.

    Its table has a row for each method, the strongest first.

    Attributes
    ----------
    budget : int
    methods : tuple of str
        The arrays below have a row for each of these.
    placements : ndarray of int, of shape (methods, K)
        The bots attached to each agent.
    mean : ndarray of shape (methods, steps + 1)
        The regular agents' expected mean belief at each step, from 0.
    regular_shares, predicted : ndarray
        What `regular_share` and `predicted_belief` give for each placement.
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
    >>> net = sc.Network.from_edges([1, 2, 3], [0, 0, 0], edges="follows")
    >>> sc.bots.compare(net, 2, methods=["in-degree", "exact"], rng=0).top(1).index.tolist()
    ['exact']
    """

    budget: int
    methods: tuple[str, ...]
    placements: Integers
    mean: Floats
    regular_shares: Floats
    predicted: Floats

    @property
    def strongest(self) -> str:
        """The method that ends with the lowest mean belief."""
        return self.methods[int(np.argmin(self.mean[:, -1]))]

    def placement(self, method: str) -> Integers:
        """Give the bots that one method attached to each agent.

        Parameters
        ----------
        method : str
            One of `methods`.

        Returns
        -------
        ndarray of int
            The counts, in the order of `agents`.

        Examples
        --------
        >>> import socialcausal as sc
        >>> net = sc.Network.from_edges([1, 2, 3], [0, 0, 0], edges="follows")
        >>> sc.bots.compare(net, 2, rng=0).placement("exact")
        array([2, 0, 0, 0])
        """
        return self.placements[self.methods.index(checks.choice(method, "method", self.methods))]

    def _finding(self) -> str:
        return (
            f"The strongest placement, {self.strongest}, leaves a mean belief of "
            f"{self.mean[:, -1].min():.4g}, against {self.bot_free[-1]:.4g} without bots."
        )

    def to_frame(self) -> "pd.DataFrame":
        columns = {
            "belief": self.mean[:, -1],
            "loss": np.maximum(self.bot_free[-1] - self.mean[:, -1], 0),
            "regular_share": self.regular_shares,
            "kappa": self.steps * (1 - self.regular_shares),
            "predicted": self.predicted,
            "agents_targeted": np.count_nonzero(self.placements, axis=1),
        }
        frame = pd.DataFrame(columns, pd.Index(self.methods, name="method"))
        return frame.sort_values("belief", kind="stable")


def compare(
    net: Network,
    budget: int,
    theta: float = 0.5,
    eta: float = 0.9,
    steps: int = 100,
    *,
    methods: Iterable[str] = METHODS,
    accounts: Agents = None,
    prior: tuple[float, float] = (1, 1),
    rng: Seed = None,
    threads: int | None = None,
    progress: bool | None = None,
) -> Comparison:
    """Place a budget of bots by several methods, and follow the expected mean belief under each.

    A random method is drawn once, and its draw does not depend on which others are asked for.

    Parameters
    ----------
    net : Network
        Who hears whom. The weights are ignored.
    budget : int
        How many bots to attach, up to 10¹².
    theta : float in (0, 1), default 0.5
        The truth: the chance that a signal is 1.
    eta : float in (0, 1), default 0.9
        The weight that an agent gives to its in-neighbours.
    steps : int, default 100
        The horizon.
    methods : str or iterable of str, optional
        Some of those of `place`. By default, all.
    accounts : label or iterable of labels, optional
        Agents of the network that are bots.
    prior : (float, float), default (1, 1)
        Everyone's first (α, β).
    rng : int or numpy.random.Generator, optional
        The seed of the random methods.
    threads : int, optional
        How many threads to use. By default, one for each core.
    progress : bool, optional
        Whether to draw a progress bar. By default, on a terminal after a second.

    Returns
    -------
    Comparison
        Each method's placement, the mean belief under it, and the theory's prediction.

    References
    ----------
    Vial and Subramanian, "Local non-Bayesian social learning with stubborn agents", arXiv:1904.12767.

    Examples
    --------
    >>> import socialcausal as sc
    >>> net = sc.Network.from_edges([1, 2, 3], [0, 0, 0], edges="follows")
    >>> sc.bots.compare(net, 2, methods=["in-degree", "exact"], rng=0).strongest
    'exact'
    """
    compute = Compute.checked(threads, progress)
    budget, parameters = checked_budget(budget), BotParameters.checked(theta, eta, steps, prior)
    listed = methods if isinstance(methods, Iterable) and not isinstance(methods, str) else [methods]
    methods = tuple(dict.fromkeys(checks.choice(method, "methods", METHODS) for method in listed))
    if not methods:
        raise InputError(argument("methods"), f" is empty; choose from {', '.join(METHODS)}")
    parameters.require_curves(len(methods))
    graph = BotGraph(net, accounts, compute)
    # A stream for each method keeps its draw the same whichever others are asked for.
    seeds = dict(zip(METHODS, checks.generator(rng).integers(2**63, size=len(METHODS)), strict=True))

    placements = np.empty((len(methods), graph.size), np.int64)
    mean, bot_shares = np.empty((len(methods), parameters.steps + 1)), np.empty(len(methods))
    work = sum(max_steps(method, parameters) + parameters.steps for method in methods)
    with compute.bar(work, "Comparing placements") as bar:
        for row, method in enumerate(methods):
            draws = np.random.default_rng(seeds[method])
            attack = Attack(graph, placed(graph, budget, method, parameters, draws, bar))
            placements[row], bot_shares[row] = attack.attached, attack.bot_share()
            mean[row] = mean_belief(attack, parameters, bar)
    return Comparison(
        **shared_fields(attack, parameters), budget=budget, methods=methods, placements=placements, mean=mean,
        regular_shares=1 - bot_shares, predicted=np.array([prediction(x, parameters) for x in bot_shares]),
    )  # fmt: skip
