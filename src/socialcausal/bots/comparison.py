"""The placement methods side by side."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from socialcausal._base import checks
from socialcausal._base.checks import generator
from socialcausal._base.progress import Progress
from socialcausal._base.types import Floats, Integers, Seed
from socialcausal.bots._dynamics import Setting, mean_belief
from socialcausal.bots._graph import Attack, Graph
from socialcausal.bots._outcome import Outcome
from socialcausal.bots.placement import METHODS, checked_budget, most_steps, placed
from socialcausal.bots.theory import prediction
from socialcausal.errors import InputError
from socialcausal.network import Network

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True, eq=False, repr=False)
class Comparison(Outcome):
    """What each method does with the same budget. Arrays have a row for each of `methods`."""

    budget: int
    methods: tuple[str, ...]
    placements: Integers
    """The bots attached to each agent, (methods, K)."""
    mean: Floats
    """The regular agents' expected mean belief, (methods, steps + 1)."""
    regular_shares: Floats
    predicted: Floats
    """The theorem's belief at the horizon."""

    @property
    def strongest(self) -> str:
        """The method that ends with the lowest mean belief."""
        return self.methods[int(np.argmin(self.mean[:, -1]))]

    def placement(self, method: str) -> Integers:
        return self.placements[self.methods.index(checks.choice(method, "method", self.methods))]

    def _finding(self) -> str:
        return (
            f"The strongest placement, {self.strongest}, leaves a mean belief of "
            f"{self.mean[:, -1].min():.4g}, against {self.bot_free[-1]:.4g} without bots."
        )

    def to_frame(self) -> "pd.DataFrame":
        """A row for each method, strongest first."""
        import pandas as pd

        columns = {
            "belief": self.mean[:, -1],
            "loss": np.maximum(self.bot_free[-1] - self.mean[:, -1], 0),
            "regular_share": self.regular_shares,
            "kappa": self.steps * (1 - self.regular_shares),
            "predicted": self.predicted,
            "agents_targeted": np.count_nonzero(self.placements, axis=1),
        }
        return pd.DataFrame(columns, pd.Index(self.methods, name="method")).sort_values(
            "belief", kind="stable"
        )


def compare(
    net: Network,
    budget: int,
    theta: float = 0.5,
    eta: float = 0.9,
    steps: int = 100,
    *,
    methods: Iterable[str] = METHODS,
    accounts: Any = None,
    prior: tuple[float, float] = (1, 1),
    rng: Seed = None,
    threads: int | None = None,
    progress: bool | None = None,
) -> Comparison:
    """Place `budget` bots by each of `methods`, and follow the expected mean belief under each.

    A random method is drawn once. See `place` and `expected_belief` for the other arguments.
    """
    budget, setting = checked_budget(budget), Setting.checked(theta, eta, steps, prior)
    listed = methods if isinstance(methods, Iterable) and not isinstance(methods, str) else [methods]
    methods = tuple(dict.fromkeys(checks.choice(method, "methods", METHODS) for method in listed))
    if not methods:
        raise InputError(f"methods is empty; choose from {', '.join(METHODS)}")
    setting.require_curves(len(methods))
    graph = Graph(net, accounts, threads)
    # A stream for each method keeps its draw the same whichever others are asked for.
    seeds = dict(zip(METHODS, generator(rng).integers(2**63, size=len(METHODS)), strict=True))

    placements = np.empty((len(methods), graph.size), np.int64)
    mean, bot_shares = np.empty((len(methods), setting.steps + 1)), np.empty(len(methods))
    work = sum(most_steps(method, setting) + setting.steps for method in methods)
    with Progress(work, "Comparing placements", progress) as bar:
        for row, method in enumerate(methods):
            draws = np.random.default_rng(seeds[method])
            attack = Attack(graph, placed(graph, budget, method, setting, draws, bar))
            placements[row], bot_shares[row] = attack.attached, attack.bot_share()
            mean[row] = mean_belief(attack, setting, bar)
    return Comparison._of(
        graph,
        setting,
        attack.describe(),
        budget=budget,
        methods=methods,
        placements=placements,
        mean=mean,
        regular_shares=1 - bot_shares,
        predicted=np.array([prediction(share, setting) for share in bot_shares]),
    )
