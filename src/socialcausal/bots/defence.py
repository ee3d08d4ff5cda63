"""Which agents to shield from bots, or which bots to remove, to win back most belief."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from socialcausal._base import checks
from socialcausal._base.labels import label_index
from socialcausal._base.progress import Progress
from socialcausal._base.types import Flags, Floats, Integers, Labels, PerAgent
from socialcausal._base.wording import counted
from socialcausal.bots._dynamics import Setting, mean_belief
from socialcausal.bots._graph import Attack
from socialcausal.bots._outcome import Outcome
from socialcausal.bots._response import Response
from socialcausal.network import Network

if TYPE_CHECKING:
    import pandas as pd

MOST_ROUNDS = 6  # from each of two starts


@dataclass(frozen=True, eq=False, repr=False)
class Defence(Outcome):
    """A defence and its exact effect. `before` and `after` are the mean belief at steps 0 to `steps`."""

    action: str
    """Either "shield" or "remove"."""
    chosen: Labels
    """The agents to shield; or the accounts to remove and the agents that lose attached bots. Best first."""
    counts: Integers
    """For each of `chosen`, the bots that it stops hearing, or 1 for an account."""
    is_account: Flags
    bots: Integers
    """The bots attached to each agent before the defence."""
    before: Floats
    after: Floats

    @property
    def recovered(self) -> float:
        """The share of the mean belief lost to bots that the defence wins back. It is 0 if none was lost."""
        lost = self.bot_free[-1] - self.before[-1]
        return float(np.clip((self.after[-1] - self.before[-1]) / lost, 0, 1)) if lost > 0 else 0.0

    def _finding(self) -> str:
        if self.action == "shield":
            deed = f"Shielding {counted(len(self.chosen))}"
        else:
            deed = f"Removing {counted(int(self.counts.sum()), 'bot')}"
        return (
            f"{deed} takes the mean belief from {self.before[-1]:.4g} to {self.after[-1]:.4g}, "
            f"and wins back {self.recovered:.1%} of the loss."
        )

    def to_frame(self) -> "pd.DataFrame":
        import pandas as pd

        deed = "shield" if self.action == "shield" else "remove attached bots"
        columns = {"action": np.where(self.is_account, "remove account", deed), "bots": self.counts}
        return pd.DataFrame(columns, index=label_index(self.chosen))


class _Plan(NamedTuple):
    positions: Integers
    counts: Floats
    left: Attack


# Given the attack, a number to choose, the latest plan and the response under it, the next plan.
_Planner = Callable[[Attack, int, _Plan, Response], _Plan]


def shield(
    net: Network,
    bots: PerAgent,
    n: int,
    theta: float = 0.5,
    eta: float = 0.9,
    steps: int = 100,
    *,
    accounts: Any = None,
    prior: tuple[float, float] = (1, 1),
    threads: int | None = None,
    progress: bool | None = None,
) -> Defence:
    """Choose up to `n` agents who stop hearing bots, to raise the mean belief at the horizon most.

    The choice is a local search, and the effect reported is exact. See `expected_belief` for the arguments.

    >>> net = sc.Network.from_edges([1, 2, 3], [0, 0, 0], edges="follows")
    >>> sc.bots.shield(net, {0: 1, 3: 5}, 1).chosen
    array([0])
    """
    setting, n = Setting.checked(theta, eta, steps, prior), checks.integer(n, "n")
    return _defend(
        "shield", _plan_shields, Attack.checked(net, bots, accounts, threads), n, setting, progress
    )


def remove(
    net: Network,
    bots: PerAgent,
    n: int,
    theta: float = 0.5,
    eta: float = 0.9,
    steps: int = 100,
    *,
    accounts: Any = None,
    prior: tuple[float, float] = (1, 1),
    threads: int | None = None,
    progress: bool | None = None,
) -> Defence:
    """Like `shield`, but choose up to `n` bots to remove. An account counts as one bot."""
    setting, n = Setting.checked(theta, eta, steps, prior), checks.integer(n, "n")
    return _defend(
        "remove", _plan_removals, Attack.checked(net, bots, accounts, threads), n, setting, progress
    )


def _defend(
    action: str, planner: _Planner, attack: Attack, n: int, setting: Setting, progress: bool | None
) -> Defence:
    """Choose by the response under the latest plan, again and again, while the true belief rises.

    Defences reinforce each other, so the search runs twice: from no defence, which finds those that help
    at once, and from a network free of bots, which finds those that help only together.
    """
    setting.require_curves(2)
    graph, nothing = attack.graph, np.zeros(attack.graph.size)
    idle = _Plan(np.zeros(0, np.intp), np.zeros(0), attack)
    cleared = _Plan(graph.accounts, np.ones(len(graph.accounts)), Attack(graph, nothing, nothing))
    best, most_held = idle, -np.inf
    with Progress((4 * MOST_ROUNDS + 4) * setting.steps, "Defending", progress) as bar:
        for plan in (idle, cleared) if n else ():
            response, held = Response(plan.left, setting, bar), -np.inf
            for _ in range(MOST_ROUNDS):
                plan = planner(attack, n, plan, response)
                if held > -np.inf and np.array_equal(plan.left.bots_heard, response.attack.bots_heard):
                    break
                response = Response(plan.left, setting, bar)
                if response.held <= held:
                    break
                held = response.held
                if held > most_held:
                    best, most_held = plan, held
        before, after = mean_belief(attack, setting, bar), mean_belief(best.left, setting, bar)
    return Defence._of(
        graph,
        setting,
        attack.describe(),
        action=action,
        chosen=graph.net.agents[best.positions],
        counts=best.counts.astype(np.int64),
        is_account=~graph.regular[best.positions],
        bots=attack.attached.astype(np.int64),
        before=before,
        after=after,
    )


def _plan_shields(attack: Attack, n: int, _: _Plan, response: Response) -> _Plan:
    hearing = np.flatnonzero(attack.bots_heard)
    chosen = hearing[np.argsort(-response.shield_gains(attack)[hearing], kind="stable")[:n]]
    exposed = np.ones(attack.graph.size)
    exposed[chosen] = 0
    left = Attack(attack.graph, attack.attached * exposed, attack.accounts_heard * exposed)
    return _Plan(chosen, attack.bots_heard[chosen], left)


def _plan_removals(attack: Attack, n: int, latest: _Plan, response: Response) -> _Plan:
    """An agent's last bot does most harm, so its bots go together, in order of the gain for each."""
    graph, heard = attack.graph, latest.left.accounts_heard
    account_gains = _account_gains(latest, response)
    remaining = attack.attached + ~graph.regular
    chosen, counts = np.zeros(0, np.intp), np.zeros(0)
    spare = min(n, int(remaining.sum()))
    while spare:
        takes, units = np.minimum(remaining, spare), np.flatnonzero(remaining)
        gains = response.worth(remaining - takes, heard) - response.worth(remaining, heard)
        gains[graph.accounts] = account_gains
        units = units[np.argsort(-gains[units] / takes[units], kind="stable")]
        units = units[np.cumsum(takes[units]) <= spare]
        chosen, counts = np.r_[chosen, units], np.r_[counts, takes[units]]
        remaining[units] -= takes[units]
        spare -= int(takes[units].sum())
    left = Attack(graph, remaining * graph.regular, graph.account_links @ remaining[graph.accounts])
    return _Plan(chosen, counts, left)


def _account_gains(latest: _Plan, response: Response) -> Floats:
    """For each account, `held` without it less `held` with it, the rest being as the latest plan has them."""
    graph, attached, heard = latest.left.graph, latest.left.attached, latest.left.accounts_heard
    fewer, now, more = (response.worth(attached, np.maximum(heard + change, 0)) for change in (-1, 0, 1))
    audiences, removed = graph.account_links.T, np.isin(graph.accounts, latest.positions)
    return np.where(removed, audiences @ (now - more), audiences @ (fewer - now))
