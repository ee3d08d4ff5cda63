"""The model: a network, what its members observe, and how they learn."""

import os
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from socialcausal._base import checks
from socialcausal._base.types import Floats, PerAgent
from socialcausal._base.wording import counted, range_text
from socialcausal._effects.dynamics import Dynamics, dose_ratios
from socialcausal._effects.system import Engine
from socialcausal.errors import InputError
from socialcausal.model.arguments import forgetting, require_network, solve_method
from socialcausal.model.influence import (
    Influence,
    StrongestEffects,
    influence,
    save_influence,
    strongest_effects,
)
from socialcausal.model.ranking import Ranking, rank
from socialcausal.model.steady_state import SteadyState, steady_state
from socialcausal.network import Network

if TYPE_CHECKING:
    from socialcausal import whatif


class Model:
    """Social learning on a network: non-Bayesian (NBSL) if `delta` is 0, and adaptive (ASL) otherwise.

    At each step an agent discounts its log-belief by 1 − `delta`, adds `beta` times the log-likelihood of
    its own observation, shares the result, and averages what it hears.

    `informativeness` is each agent's KL divergence between the true hypothesis and each wrong one: a
    number, (K,) or (K, H − 1), or the same keyed by label. `truth` is the true one's index among all H.
    `delta` may differ by agent. `effect_on` is the belief that effects are measured on: the "combined"
    one, as in the paper, or the "shared" one, which is what posts show and which allows a `delta` of 1.
    `assume_learning` applies NBSL's formula (21) even where the network would not learn the truth.

    A model never changes. It factorizes on first use, and keeps that for every later query.

    >>> model = sc.Model(sc.Network.ring(4), 0.1, delta=0)
    >>> model.influence(sources=[0]).matrix.round(3)
    array([[0.5  , 0.475, 0.426, 0.378]])
    """

    network: Network
    informativeness: Floats
    delta: Any
    beta: float
    truth: int
    hypotheses: int
    effect_on: str
    assume_learning: bool
    _engine: Engine

    def __init__(
        self,
        network: Network,
        informativeness: PerAgent,
        delta: PerAgent,
        beta: float = 1.0,
        truth: int = 0,
        *,
        effect_on: str = "combined",
        assume_learning: bool = False,
    ) -> None:
        require_network(network, "network")
        given = network.per_agent(informativeness, "informativeness")
        if given.ndim > 2 or given.size == 0:
            raise InputError(
                f"informativeness must be a number, (K,) or (K, H − 1), not of shape {given.shape}"
            )
        table = given.reshape(len(network), -1)
        shared = checks.choice(effect_on, "effect_on", ("combined", "shared")) == "shared"
        deltas = forgetting(network, delta, shared)
        beta = checks.number(beta, "beta", "(0, inf)")
        table.flags.writeable = deltas.flags.writeable = False
        dynamics = Dynamics(
            network.listening, network.components, deltas, np.multiply(table.T, beta, order="C"), shared
        )
        vars(self).update(
            network=network,
            informativeness=table,
            delta=float(delta) if np.isscalar(delta) else deltas,  # type: ignore[arg-type]
            beta=beta,
            truth=checks.integer(truth, "truth", 0, table.shape[1]),
            hypotheses=table.shape[1] + 1,
            effect_on=effect_on,
            assume_learning=bool(assume_learning),
            _engine=Engine(dynamics, assume_learning),
        )

    def __setattr__(self, name: str, value: object) -> None:
        raise AttributeError("a Model never changes; build a new one")

    @property
    def learns_truth(self) -> bool:
        """Under NBSL, whether the Perron-weighted informativeness favours the truth. Under ASL, True."""
        return self._engine.learns_truth

    def factorize(self, *, threads: int | None = None, progress: bool | None = None) -> Self:
        """Factorize now, however large the network, so that every later query is exact and quick."""
        self._engine.exact(np.inf, threads, progress)
        return self

    def steady_state(self, *, threads: int | None = None, progress: bool | None = None) -> SteadyState:
        """The expected beliefs in the long run when nobody is pinned, (13) and (16)."""
        return steady_state(self, threads, progress)

    def influence(
        self,
        sources: Any = None,
        targets: Any = None,
        belief: Any = None,
        *,
        method: str = "auto",
        threads: int | None = None,
        progress: bool | None = None,
        executor: Any = None,
    ) -> Influence:
        """C(m→k): how far k's belief in the truth falls, in the long run, while m is pinned to `belief`.

        `sources` and `targets` are labels, and None is everyone. `belief` has H entries, and None is
        uniform. `method` is "exact", "iterative", or "auto" for whichever is quicker.
        """
        return influence(
            self, sources, targets, self._belief(belief), solve_method(method), threads, progress, executor
        )

    def rank(
        self,
        belief: Any = None,
        damping: float | None = None,
        method: str = "auto",
        *,
        tolerance: float | None = None,
        threads: int | None = None,
        progress: bool | None = None,
        executor: Any = None,
    ) -> Ranking:
        """Rank the agents by their influence on the others, weighing influential targets more.

        With `damping` None, the score is CausalRank, the Perron vector of |C|, on a strongly connected
        network, and the damped score at 0.5 on any other. `method` is "exact", "approximate" to within
        `tolerance`, or "auto", which is exact whenever that fits in memory and a few minutes.
        """
        return rank(self, self._belief(belief), damping, method, tolerance, threads, progress, executor)

    def strongest_effects(
        self,
        n: int = 10,
        per: str = "source",
        belief: Any = None,
        *,
        threads: int | None = None,
        progress: bool | None = None,
        executor: Any = None,
    ) -> StrongestEffects:
        """The `n` largest |C| for each "source", each "target" or "both", without holding all pairs."""
        return strongest_effects(self, n, per, self._belief(belief), threads, progress, executor)

    def save_influence(
        self,
        path: str | os.PathLike[str],
        belief: Any = None,
        *,
        logs: bool = False,
        threads: int | None = None,
        progress: bool | None = None,
        executor: Any = None,
    ) -> None:
        """Write C, or log |C|, for all pairs to a .npy file, block by block, in the agents' order."""
        save_influence(self, path, self._belief(belief), logs, threads, progress, executor)

    def intervene(
        self,
        group: Any,
        belief: Any = None,
        *,
        horizon: int | None = None,
        recovery: int = 0,
        initial: Any = None,
        watch: Any = None,
        method: str = "auto",
        threads: int | None = None,
        progress: bool | None = None,
    ) -> "whatif.Intervention":
        """How far each agent's belief in the truth falls while a whole `group` is pinned.

        `group` maps labels to beliefs, or lists labels, which all take `belief`. The effect is that in the
        long run, by `method` as in `influence`, or that after `horizon` steps from the `initial` beliefs,
        which are as in `simulate`. Its curve goes on for `recovery` steps after the pin is lifted, and
        follows the agents in `watch` one by one.

        >>> model = sc.Model(sc.Network.ring(4), 0.1, delta=0)
        >>> model.intervene({0: [0.5, 0.5], 2: [0.1, 0.9]}).effect.round(3)
        array([0.5  , 0.475, 0.9  , 0.891])
        """
        from socialcausal.model.intervention import intervene

        return intervene(
            self, group, belief, horizon, recovery, initial, watch, solve_method(method), threads, progress
        )

    def dose_response(
        self,
        agent: Any,
        doses: Any = None,
        targets: Any = None,
        *,
        method: str = "auto",
        threads: int | None = None,
        progress: bool | None = None,
    ) -> "whatif.DoseResponse":
        """The effect of `agent` on the others, or on `targets`, for each belief that it is pinned to.

        `doses` are probabilities of the truth, from 0.01 to 0.99 by default, or rows of whole beliefs.
        """
        from socialcausal.model.doses import dose_response

        return dose_response(self, agent, doses, targets, solve_method(method), threads, progress)

    def exposure(
        self, agent: Any, belief: Any = None, *, threads: int | None = None, progress: bool | None = None
    ) -> "whatif.Movers":
        """Who moves `agent` most: the effect on it of each other agent, pinned in turn to `belief`."""
        from socialcausal.model.exposure import exposure

        return exposure(self, agent, self._belief(belief), threads, progress)

    def susceptibility(
        self,
        belief: Any = None,
        *,
        threads: int | None = None,
        progress: bool | None = None,
        executor: Any = None,
    ) -> "whatif.Susceptibility":
        """Who is easiest to move: the mean |C| on each agent from the others, without holding all pairs."""
        from socialcausal.model.exposure import susceptibility

        return susceptibility(self, self._belief(belief), threads, progress, executor)

    def remove(
        self,
        agents: Any = None,
        links: Any = None,
        *,
        against: Any = None,
        belief: Any = None,
        method: str = "auto",
        threads: int | None = None,
        progress: bool | None = None,
    ) -> "whatif.Removal":
        """How the long-run beliefs change without some `agents`, or `links` given as (speaker, listener).

        Whoever heard them scales up its other weights. `against` is a group, with `belief` as in
        `intervene`, that is pinned both before and after, except for its members who are removed.
        """
        from socialcausal.model.removal import remove

        return remove(self, agents, links, against, belief, solve_method(method), threads, progress)

    def choose(
        self,
        n: int,
        belief: Any = None,
        *,
        candidates: Any = None,
        threads: int | None = None,
        progress: bool | None = None,
    ) -> "whatif.Choice":
        """The `n` agents, among the `candidates`, who move the rest most when all are pinned to `belief`.

        Each pick is the one that raises the sum of |effect| most, given the picks before it.
        """
        from socialcausal.model.choice import choose

        return choose(self, n, self._belief(belief), candidates, threads, progress)

    def defend(
        self,
        against: Any,
        n: int,
        belief: Any = None,
        *,
        confidence: float = 0.99,
        candidates: Any = None,
        threads: int | None = None,
        progress: bool | None = None,
    ) -> "whatif.Choice":
        """The `n` agents who undo most of a group's harm when they give the truth a belief of `confidence`.

        `against` and its `belief` are as in `intervene`. Each pick is the one that leaves least harm, given
        the picks before it. There are fewer than `n` if no further pick would help.
        """
        from socialcausal.model.choice import defend

        return defend(self, against, n, belief, confidence, candidates, threads, progress)

    def _belief(self, belief: Any) -> Floats:
        if belief is None:
            return np.full(self.hypotheses, 1 / self.hypotheses)
        if (checked := checks.probabilities(belief, "belief", self.hypotheses, zeros=True)).ndim != 1:
            raise InputError(f"belief must be one probability vector, not of shape {checked.shape}")
        return checked

    def _dose(self, belief: Floats) -> Floats:
        return dose_ratios(belief, self.truth)

    def describe(self) -> str:
        """The assumptions in one line."""
        rule = f"ASL with delta {range_text(self.delta)}" if np.any(self.delta) else "NBSL with delta 0"
        measured = "; effects on the shared belief" if self.effect_on == "shared" else ""
        return (
            f"{rule}, beta {self.beta:g} and informativeness {range_text(self.informativeness)}; "
            f"{self.hypotheses} hypotheses, of which number {self.truth} is true{measured}"
        )

    def __repr__(self) -> str:
        return f"Model({counted(len(self.network))}; {self.describe()})"
