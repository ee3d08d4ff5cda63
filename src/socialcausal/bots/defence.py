"""Which agents to shield from bots, or which bots to remove, to win back most belief."""

from functools import partial
from typing import NamedTuple

import numpy as np

from socialcausal._base import checks
from socialcausal._base.compute import Compute
from socialcausal._base.labels import label_index
from socialcausal._base.lazy import pd
from socialcausal._base.result import RankedResult, result_class
from socialcausal._base.types import Agents, Flags, Floats, Integers, Labels, PerAgent
from socialcausal._base.wording import counted
from socialcausal.bots._adjoint import AdjointSensitivity
from socialcausal.bots._dynamics import BotParameters, mean_belief
from socialcausal.bots._graph import Attack
from socialcausal.bots._result import BotResult, shared_fields
from socialcausal.network.network import Network

MAX_DEFENCE_ROUNDS = 6  # from each of two starts; each runs the horizon forward and backward


@result_class
class Defence(BotResult, RankedResult):
    """A defence and its exact effect, from `shield` or `remove`.

    Its table has a row for each of `chosen`, the best first.

    Attributes
    ----------
    action : {"shield", "remove"}
    chosen : ndarray
        The labels of the agents to shield; or of the accounts to remove and the agents that lose attached
        bots. The best come first.
    counts : ndarray of int
        For each of `chosen`, the bots that it stops hearing, or 1 for an account.
    is_account : ndarray of bool
        Which of `chosen` are accounts.
    bots : ndarray of int
        The bots attached to each of `agents` before the defence.
    before, after : ndarray of shape (steps + 1,)
        The regular agents' expected mean belief at each step, without the defence and with it.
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
    >>> sc.bots.shield(net, {0: 1, 3: 5}, 2).top(1).index.tolist()
    [0]
    """

    action: str
    chosen: Labels
    counts: Integers
    is_account: Flags
    bots: Integers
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
        deed = "shield" if self.action == "shield" else "remove attached bots"
        columns = {"action": np.where(self.is_account, "remove account", deed), "bots": self.counts}
        return pd.DataFrame(columns, index=label_index(self.chosen))


class DefencePlan(NamedTuple):
    positions: Integers
    counts: Floats
    left: Attack  # the bots that the plan leaves


def shield(
    net: Network,
    bots: PerAgent | None,
    n: int,
    theta: float = 0.5,
    eta: float = 0.9,
    steps: int = 100,
    *,
    accounts: Agents = None,
    prior: tuple[float, float] = (1, 1),
    threads: int | None = None,
    progress: bool | None = None,
) -> Defence:
    """Choose the agents to cut off from bots, so as to raise the mean belief at the horizon most.

    The choice is a local search, and the effect that is reported is exact. It holds against the bots as they
    are, and not against an attacker who then moves them. Only agents who hear a bot are chosen.

    Parameters
    ----------
    net : Network
        Who hears whom. The weights are ignored.
    bots : int, array_like, mapping or None
        The bots attached to each agent, or one count for all.
    n : int
        The most agents to shield.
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
    threads : int, optional
        How many threads to use. By default, one for each core.
    progress : bool, optional
        Whether to draw a progress bar. By default, on a terminal after a second.

    Returns
    -------
    Defence
        The agents to shield, and the mean belief before and after.

    References
    ----------
    Vial and Subramanian, "Local non-Bayesian social learning with stubborn agents", arXiv:1904.12767.
    It gives the model.

    Examples
    --------
    >>> import socialcausal as sc
    >>> net = sc.Network.from_edges([1, 2, 3], [0, 0, 0], edges="follows")
    >>> sc.bots.shield(net, {0: 1, 3: 5}, 1).chosen
    array([0])
    """
    compute = Compute.checked(threads, progress)
    parameters, n = BotParameters.checked(theta, eta, steps, prior), checks.integer(n, "n")
    return _defend("shield", Attack.checked(net, bots, accounts, compute), n, parameters, compute)


def remove(
    net: Network,
    bots: PerAgent | None,
    n: int,
    theta: float = 0.5,
    eta: float = 0.9,
    steps: int = 100,
    *,
    accounts: Agents = None,
    prior: tuple[float, float] = (1, 1),
    threads: int | None = None,
    progress: bool | None = None,
) -> Defence:
    """Choose the bots to remove, so as to raise the mean belief at the horizon most.

    The choice is a local search, and the effect that is reported is exact. It holds against the bots as they
    are, and not against an attacker who then moves them. If there are no more than `n` bots, all go.

    Parameters
    ----------
    net : Network
        Who hears whom. The weights are ignored.
    bots : int, array_like, mapping or None
        The bots attached to each agent, or one count for all.
    n : int
        The most bots to remove. An account counts as one.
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
    threads : int, optional
        How many threads to use. By default, one for each core.
    progress : bool, optional
        Whether to draw a progress bar. By default, on a terminal after a second.

    Returns
    -------
    Defence
        The accounts to remove and the agents that lose bots, and the mean belief before and after.

    References
    ----------
    Vial and Subramanian, "Local non-Bayesian social learning with stubborn agents", arXiv:1904.12767.
    It gives the model.

    Examples
    --------
    >>> import socialcausal as sc
    >>> net = sc.Network.from_edges([1, 2, 3], [0, 0, 0], edges="follows")
    >>> sc.bots.remove(net, {3: 5}, 1, accounts=[0]).to_frame()["action"].to_dict()
    {0: 'remove account'}
    """
    compute = Compute.checked(threads, progress)
    parameters, n = BotParameters.checked(theta, eta, steps, prior), checks.integer(n, "n")
    return _defend("remove", Attack.checked(net, bots, accounts, compute), n, parameters, compute)


def _defend(action: str, attack: Attack, n: int, parameters: BotParameters, compute: Compute) -> Defence:
    """Choose by the sensitivity under the latest plan, again and again, while the true belief rises.

    Defences reinforce each other, so the search runs twice: from no defence, which finds those that help
    at once, and from a network free of bots, which finds those that help only together.
    """
    parameters.require_curves(2)
    planner = _plan_shields if action == "shield" else _plan_removals
    graph, nothing = attack.graph, np.zeros(attack.graph.size)
    undefended = DefencePlan(np.zeros(0, np.intp), np.zeros(0), attack)
    cleared = DefencePlan(graph.accounts, np.ones(len(graph.accounts)), Attack(graph, nothing, nothing))
    best, longest = undefended, -np.inf
    with compute.bar((4 * MAX_DEFENCE_ROUNDS + 4) * parameters.steps, "Defending") as bar:
        for plan in (undefended, cleared) if n else ():
            sensitivity, lifetime = AdjointSensitivity(plan.left, parameters, bar), -np.inf
            for _ in range(MAX_DEFENCE_ROUNDS):
                plan = planner(attack, n, plan, sensitivity)
                unchanged = np.array_equal(plan.left.bot_degrees, sensitivity.attack.bot_degrees)
                if unchanged and lifetime > -np.inf:
                    break
                sensitivity = AdjointSensitivity(plan.left, parameters, bar)
                if sensitivity.lifetime <= lifetime:
                    break
                lifetime = sensitivity.lifetime
                if lifetime > longest:
                    best, longest = plan, lifetime
        before, after = mean_belief(attack, parameters, bar), mean_belief(best.left, parameters, bar)
    return Defence(
        **shared_fields(attack, parameters), action=action, before=before, after=after,
        chosen=graph.net.agents[best.positions], counts=best.counts.astype(np.int64),
        is_account=~graph.regular[best.positions], bots=attack.attached.astype(np.int64),
    )  # fmt: skip


def _plan_shields(attack: Attack, n: int, _: DefencePlan, sensitivity: AdjointSensitivity) -> DefencePlan:
    attacked = np.flatnonzero(attack.bot_degrees)
    chosen = attacked[np.argsort(-sensitivity.shield_gains(attack)[attacked], kind="stable")[:n]]
    exposed = np.ones(attack.graph.size)
    exposed[chosen] = 0
    left = Attack(attack.graph, attack.attached * exposed, attack.account_degrees * exposed)
    return DefencePlan(chosen, attack.bot_degrees[chosen], left)


def _plan_removals(attack: Attack, n: int, last: DefencePlan, sensitivity: AdjointSensitivity) -> DefencePlan:
    """An agent's last bot does most harm, so its bots go together, in order of the gain for each."""
    graph, account_gains = attack.graph, _account_gains(last, sensitivity)
    contributions = partial(sensitivity.contributions, account_degrees=last.left.account_degrees)
    remaining = attack.attached + ~graph.regular
    chosen, counts = np.zeros(0, np.intp), np.zeros(0)
    spare = min(n, int(remaining.sum()))
    while spare:
        takes, units = np.minimum(remaining, spare), np.flatnonzero(remaining)
        gains = contributions(remaining - takes) - contributions(remaining)
        gains[graph.accounts] = account_gains
        units = units[np.argsort(-gains[units] / takes[units], kind="stable")]
        units = units[np.cumsum(takes[units]) <= spare]
        chosen, counts = np.r_[chosen, units], np.r_[counts, takes[units]]
        remaining[units] -= takes[units]
        spare -= int(takes[units].sum())
    left = Attack(graph, remaining * graph.regular, graph.account_columns @ remaining[graph.accounts])
    return DefencePlan(chosen, counts, left)


def _account_gains(latest: DefencePlan, sensitivity: AdjointSensitivity) -> Floats:
    """For each account, `lifetime` without it less that with it, the rest being as in the latest plan."""
    graph, attached, degrees = latest.left.graph, latest.left.attached, latest.left.account_degrees
    fewer, now, more = (sensitivity.contributions(attached, np.maximum(degrees + x, 0)) for x in (-1, 0, 1))
    out_neighbours, removed = graph.account_columns.T, np.isin(graph.accounts, latest.positions)
    return np.where(removed, out_neighbours @ (now - more), out_neighbours @ (fewer - now))
