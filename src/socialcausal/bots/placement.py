"""Where a budget of bots would do most harm: the paper's methods, its baselines, and a direct search."""

import numpy as np

from socialcausal._base import checks
from socialcausal._base.compute import Compute
from socialcausal._base.progress import Progress
from socialcausal._base.types import Agents, Floats, Integers, Seed
from socialcausal._linalg.recursion import Recursion
from socialcausal._linalg.stationary import PAGERANK_DAMPING
from socialcausal.bots._adjoint import AdjointSensitivity
from socialcausal.bots._allocation import allocate, relax
from socialcausal.bots._dynamics import BotParameters
from socialcausal.bots._graph import MAX_BOTS, Attack, BotGraph
from socialcausal.network.network import Network

METHODS = ("direct", "exact", "randomized", "uniform", "out-degree", "in-degree", "pagerank")

PAGERANK_STEPS = 100  # enough for an error of 1e-7
# These end the direct search. Each round that they allow runs the horizon forward and backward.
MAX_PLACEMENT_ROUNDS = 60
MIN_PREDICTED_GAIN = 1e-4  # of the belief that the bots take
FEW_BOTS = 100  # up to this budget, single bots are moved whatever their predicted gain
MAX_FAILED_MOVES = 4  # of single bots, in a row


def place(
    net: Network,
    budget: int,
    method: str = "exact",
    *,
    eta: float = 0.9,
    steps: int = 100,
    accounts: Agents = None,
    rng: Seed = None,
    threads: int | None = None,
    progress: bool | None = None,
) -> Integers:
    """Attach a budget of bots to the agents through whom they would do most harm.

    No placement depends on θ or the prior, which move all beliefs alike.

    Parameters
    ----------
    net : Network
        Who hears whom. The weights are ignored.
    budget : int
        How many bots to attach, up to 10¹².
    method : str, default "exact"
        One of `METHODS`.

        - "exact" minimizes `regular_share`, as an integer program. Ties go to the earlier agent.
        - With "randomized", each bot picks an agent in proportion to that program's fractional optimum.
        - "direct" starts from "exact", and moves bots while that lowers the true mean belief at the horizon.
          It is a local search, and never ends worse than it starts.
        - With "uniform", "out-degree", "in-degree" and "pagerank", each bot picks an agent in that
          proportion, or uniformly where it is 0 for all.
    eta : float in (0, 1), default 0.9
        The weight that an agent gives to its in-neighbours. Only "direct" depends on it.
    steps : int, default 100
        The horizon. Only "direct" depends on it.
    accounts : label or iterable of labels, optional
        Agents of the network that are bots already.
    rng : int or numpy.random.Generator, optional
        The seed of the random methods.
    threads : int, optional
        How many threads to use. By default, one for each core.
    progress : bool, optional
        Whether to draw a progress bar. By default, on a terminal after a second.

    Returns
    -------
    ndarray of int
        The bots attached to each agent, in the order of `net.agents`.

    References
    ----------
    Vial and Subramanian, "Local non-Bayesian social learning with stubborn agents", arXiv:1904.12767.
    It gives "exact", "randomized" and the baselines, but not "direct".

    Examples
    --------
    >>> import socialcausal as sc
    >>> net = sc.Network.from_edges([1, 2, 3], [0, 0, 0], edges="follows")
    >>> sc.bots.place(net, 2)
    array([2, 0, 0, 0])
    """
    compute = Compute.checked(threads, progress)
    budget, method = checked_budget(budget), checks.choice(method, "method", METHODS)
    parameters = BotParameters.checked(0.5, eta, steps)  # any θ would do
    graph = BotGraph(net, accounts, compute)
    with compute.bar(max_steps(method, parameters), "Placing bots") as bar:
        return placed(graph, budget, method, parameters, checks.generator(rng), bar).astype(np.int64)


def checked_budget(budget: int) -> int:
    return checks.integer(budget, "budget", 0, MAX_BOTS)


def max_steps(method: str, parameters: BotParameters) -> int:
    direct = 2 * (MAX_PLACEMENT_ROUNDS + 1) * parameters.steps
    return {"direct": direct, "pagerank": PAGERANK_STEPS}.get(method, 0)


def placed(
    graph: BotGraph,
    budget: int,
    method: str,
    parameters: BotParameters,
    rng: np.random.Generator,
    bar: Progress,
) -> Floats:
    present = Attack(graph, np.zeros(graph.size))
    if budget == 0:
        return present.attached
    if method in ("exact", "direct"):
        bots = allocate(*_objective(present), graph.regular * float(budget), budget)
        return bots if method == "exact" else _search(Attack(graph, bots), budget, parameters, bar)
    odds = _odds(present, budget, method, bar)
    candidates = np.flatnonzero(odds if odds.any() else graph.regular)
    odds = odds[candidates] if odds.any() else np.ones(len(candidates))
    bots = np.zeros(graph.size)
    bots[candidates] = rng.multinomial(budget, odds / odds.sum())
    return bots


def _objective(present: Attack) -> tuple[Floats, Floats]:
    """The weights and offsets that make Σ weight / (offset + bots) a multiple of p̃."""
    return present.in_degrees * present.out_degrees, present.total_degrees


def _odds(present: Attack, budget: int, method: str, bar: Progress) -> Floats:
    if method == "randomized":
        weights, offsets = _objective(present)
        return relax(weights, offsets, budget) if weights.any() else weights
    if method == "pagerank":
        return _pagerank(present, bar)
    if method == "uniform":
        return present.graph.regular.astype(np.float64)
    return present.out_degrees if method == "out-degree" else present.in_degrees


def _pagerank(present: Attack, bar: Progress) -> Floats:
    """Up to scale, on the bot model's own graph: without weights, and with accounts that absorb a walk.

    Rank flows from each agent to its in-neighbours, and the state is what one link carries.
    """
    graph, shares = present.graph, 1 / present.total_degrees
    scale = PAGERANK_DAMPING * shares
    terms = {"scale": scale, "keep": scale * present.self_loops, "forcing": shares}
    flow = Recursion(graph.transpose, graph.compute, bar=bar, pinned=graph.accounts, **terms)
    flow.advance(PAGERANK_STEPS)
    return flow.values() * present.total_degrees


def _search(start: Attack, budget: int, parameters: BotParameters, bar: Progress) -> Floats:
    """Move the bots that do least to where most gain is predicted, and keep each move that truly helps.

    The prediction treats agents one at a time, so a move that fails is tried again with half as many bots.
    Where single bots matter, the best moves of one are tried even if a loss is predicted.
    """
    graph, degrees = start.graph, start.in_degrees
    best = AdjointSensitivity(start, parameters, bar)
    seen_returns, untried = np.zeros(graph.size), graph.regular
    moves, failures = budget, 0
    for _ in range(MAX_PLACEMENT_ROUNDS):
        bots, returns = best.attack.attached, np.maximum(best.return_chances, seen_returns)
        weights = best.amplitudes(returns) * degrees
        offsets = degrees * (1 - returns) + graph.account_degrees + ~graph.regular
        kept = allocate(weights, offsets, bots, budget - moves)
        candidates = graph.regular if moves > 1 else untried & (kept == bots)
        if not candidates.any():
            break
        proposal = kept + allocate(weights, offsets + kept, candidates * float(moves), moves)
        gain = (weights / (offsets + bots) - weights / (offsets + proposal)).sum()
        if gain <= MIN_PREDICTED_GAIN * max(0, min(best.lifetime, parameters.steps - best.lifetime)):
            if budget > FEW_BOTS:
                break
            if moves > 1:
                moves = 1
                continue

        trial = AdjointSensitivity(Attack(graph, proposal), parameters, bar)
        _learn_returns(seen_returns, best, trial)
        moved = int(np.abs(proposal - bots).sum()) // 2
        if trial.lifetime < best.lifetime:
            best, untried, failures = trial, graph.regular, 0
            moves = min(budget, moved + (moved + 1) // 2)
        elif moved > 1:
            moves = moved // 2
        else:
            moves, untried, failures = 1, untried & (proposal <= bots), failures + 1
            if failures == MAX_FAILED_MOVES:
                break
    return best.attack.attached


def _learn_returns(returns: Floats, old: AdjointSensitivity, new: AdjointSensitivity) -> None:
    """Where q changed, the two slopes give ρ, for walks of any length: slope ∝ 1 / (1 − ρq)²."""
    changed = np.flatnonzero(old.survival != new.survival)
    old_root, new_root = np.sqrt(old.slopes[changed]), np.sqrt(new.slopes[changed])
    with np.errstate(divide="ignore", invalid="ignore"):
        found = (old_root - new_root) / (old.survival[changed] * old_root - new.survival[changed] * new_root)
    returns[changed] = np.clip(np.nan_to_num(found), 0, old.discount)
