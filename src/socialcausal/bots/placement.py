"""Where a budget of bots would do most harm: the paper's methods, its baselines, and a direct search."""

from typing import Any

import numpy as np

from socialcausal._base import checks
from socialcausal._base.checks import generator
from socialcausal._base.compute import Compute
from socialcausal._base.progress import Progress
from socialcausal._base.types import Floats, Integers, Seed
from socialcausal._linalg.recursion import Recursion
from socialcausal._linalg.stationary import PAGERANK_DAMPING
from socialcausal.bots._allocation import allocate, relax
from socialcausal.bots._dynamics import Setting
from socialcausal.bots._graph import MOST_BOTS, Attack, Graph
from socialcausal.bots._response import Response
from socialcausal.network import Network

METHODS = ("direct", "exact", "randomized", "uniform", "out-degree", "in-degree", "pagerank")

PAGERANK_STEPS = 100
MOST_ROUNDS = 60
LEAST_PROMISE = 1e-4  # of the belief that the bots take: a smaller expected gain ends the search
FEW_BOTS = 100
MOST_FAILED_MOVES = 4  # of single bots, in a row


def place(
    net: Network,
    budget: int,
    method: str = "exact",
    *,
    eta: float = 0.9,
    steps: int = 100,
    accounts: Any = None,
    rng: Seed = None,
    threads: int | None = None,
    progress: bool | None = None,
) -> Integers:
    """How many of `budget` bots to attach to each agent, in the order of `net.agents`.

    - "exact" minimizes the regular share p̃. It is the optimum of the paper's integer program.
    - "randomized" is the paper's scheme: each bot picks an agent in proportion to the fractional optimum.
    - "direct" starts from "exact", and moves bots while that lowers the true mean belief after `steps`
      steps with this `eta`. It is a local search, and never ends worse than it starts.
    - With "uniform", "out-degree", "in-degree" and "pagerank", each bot picks an agent in that proportion.

    `accounts` names agents that are bots already.

    >>> net = sc.Network.from_edges([1, 2, 3], [0, 0, 0], edges="follows")
    >>> sc.bots.place(net, 2)
    array([2, 0, 0, 0])
    """
    budget = checked_budget(budget)
    method = checks.choice(method, "method", METHODS)
    setting = Setting.checked(0.5, eta, steps)  # θ scales all beliefs alike, so no placement depends on it
    graph = Graph(net, accounts, threads)
    with Progress(most_steps(method, setting), "Placing bots", progress) as bar:
        return placed(graph, budget, method, setting, generator(rng), bar).astype(np.int64)


def checked_budget(budget: Any) -> int:
    return checks.integer(budget, "budget", 0, MOST_BOTS)


def most_steps(method: str, setting: Setting) -> int:
    return {"direct": 2 * (MOST_ROUNDS + 1) * setting.steps, "pagerank": PAGERANK_STEPS}.get(method, 0)


def placed(
    graph: Graph, budget: int, method: str, setting: Setting, rng: np.random.Generator, progress: Progress
) -> Floats:
    present = Attack(graph, np.zeros(graph.size))
    if budget == 0:
        return present.attached
    if method in ("exact", "direct"):
        bots = allocate(*_objective(present), graph.regular * float(budget), budget)
        return bots if method == "exact" else _search(Attack(graph, bots), budget, setting, progress)
    odds = _odds(present, budget, method, progress)
    candidates = np.flatnonzero(odds if odds.any() else graph.regular)
    odds = odds[candidates] if odds.any() else np.ones(len(candidates))
    bots = np.zeros(graph.size)
    bots[candidates] = rng.multinomial(budget, odds / odds.sum())
    return bots


def _objective(present: Attack) -> tuple[Floats, Floats]:
    """The weights and offsets that make Σ weight / (offset + bots) a multiple of p̃."""
    return present.in_degrees * present.out_degrees, present.voices


def _odds(present: Attack, budget: int, method: str, progress: Progress) -> Floats:
    if method == "randomized":
        weights, offsets = _objective(present)
        return relax(weights, offsets, budget) if weights.any() else weights
    if method == "pagerank":
        return _pagerank(present, progress)
    if method == "uniform":
        return present.graph.regular.astype(np.float64)
    return present.out_degrees if method == "out-degree" else present.in_degrees


def _pagerank(present: Attack, progress: Progress) -> Floats:
    """Up to scale. Rank flows from each agent to those that it hears; the state is what one link carries."""
    graph, shares = present.graph, 1 / present.voices
    scale = PAGERANK_DAMPING * shares
    keep = scale * (present.self_loops - graph.looped)
    flow = Recursion(
        graph.reverse_links,
        Compute(graph.threads),
        bar=progress,
        scale=scale,
        keep=keep,
        forcing=shares,
        pinned=graph.accounts,
    )
    flow.advance(PAGERANK_STEPS)
    return flow.values() * present.voices


def _search(start: Attack, budget: int, setting: Setting, progress: Progress) -> Floats:
    """Move the bots that do least to where they promise most, and keep each move that truly helps.

    The promise treats agents one at a time, so a move that fails is tried again with half as many bots.
    Where single bots matter, the most promising moves of one are tried even if they promise a loss.
    """
    graph, degrees = start.graph, start.in_degrees
    best = Response(start, setting, progress)
    seen_returns, untried = np.zeros(graph.size), graph.regular
    moves, failures = budget, 0
    for _ in range(MOST_ROUNDS):
        bots, returns = best.attack.attached, np.maximum(best.returns, seen_returns)
        weights = best.amplitudes(returns) * degrees
        offsets = degrees * (1 - returns) + graph.accounts_heard + ~graph.regular
        kept = allocate(weights, offsets, bots, budget - moves)
        candidates = graph.regular if moves > 1 else untried & (kept == bots)
        if not candidates.any():
            break
        proposal = kept + allocate(weights, offsets + kept, candidates * float(moves), moves)
        promise = (weights / (offsets + bots) - weights / (offsets + proposal)).sum()
        if promise <= LEAST_PROMISE * max(0, min(best.held, setting.steps - best.held)):
            if budget > FEW_BOTS:
                break
            if moves > 1:
                moves = 1
                continue

        trial = Response(Attack(graph, proposal), setting, progress)
        _learn_returns(seen_returns, best, trial)
        moved = int(np.abs(proposal - bots).sum()) // 2
        if trial.held < best.held:
            best, untried, failures = trial, graph.regular, 0
            moves = min(budget, moved + (moved + 1) // 2)
        elif moved > 1:
            moves = moved // 2
        else:
            moves, untried, failures = 1, untried & (proposal <= bots), failures + 1
            if failures == MOST_FAILED_MOVES:
                break
    return best.attack.attached


def _learn_returns(returns: Floats, old: Response, new: Response) -> None:
    """Where q changed, the two slopes give ρ, for walks of any length: slope ∝ 1 / (1 − ρq)²."""
    changed = np.flatnonzero(old.survival != new.survival)
    old_root, new_root = np.sqrt(old.slopes[changed]), np.sqrt(new.slopes[changed])
    with np.errstate(divide="ignore", invalid="ignore"):
        found = (old_root - new_root) / (old.survival[changed] * old_root - new.survival[changed] * new_root)
    returns[changed] = np.clip(np.nan_to_num(found), 0, old.patience)
