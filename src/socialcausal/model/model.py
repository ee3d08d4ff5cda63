"""The model: a network, what its members observe, and how they learn."""

from typing import Any, Self

import numpy as np

from socialcausal._base import checks
from socialcausal._base.compute import Compute
from socialcausal._base.evidence import Evidence
from socialcausal._base.types import Flags, Floats, PerAgent
from socialcausal._base.wording import range_text
from socialcausal._effects.dynamics import Dynamics
from socialcausal._effects.softmax import SoftmaxLink
from socialcausal._effects.solver import System
from socialcausal.errors import InputError, argument
from socialcausal.model.arguments import InitialBeliefs, forgetting, initial_ratios
from socialcausal.model.base import NetworkModel
from socialcausal.model.steady_state import steady_state
from socialcausal.network.network import Network, require_network


class Model(NetworkModel):
    """Social learning on a network: non-Bayesian (NBSL) if `delta` is 0, and adaptive (ASL) otherwise.

    At each step an agent discounts its log-belief by 1 − `delta`, adds `beta` times the log-likelihood of
    its own observation, shares the result, and averages what it hears. NBSL needs a strongly connected
    network that learns the truth. On any other network, `delta` must be at least 1e-8.

    A model never changes. It factorizes on first use, where that pays, and keeps the result.

    Parameters
    ----------
    network : Network
        Who hears whom, and how much.
    informativeness : number, array_like, mapping or pandas object
        Each agent's Kullback–Leibler divergence between the true hypothesis and each wrong one: a number,
        (K,) or (K, H − 1), or the same keyed by label. Estimates may be negative.
    delta : number, array_like, mapping or pandas object
        How fast agents forget, in [0, 1): one number, or one for each agent.
    beta : float, default 1
        The weight of new observations.
    truth : int, default 0
        The index of the true hypothesis among all H.
    effect_on : {"combined", "shared"}, default "combined"
        The belief that effects are measured on. The combined one is the paper's. The shared one is what
        posts show, and allows a `delta` of 1.
    assume_learning : bool, default False
        Apply NBSL's formula for effects even where the network would not learn the truth.

    Attributes
    ----------
    hypotheses : int
        H. Each parameter is an attribute too, with `informativeness` as (K, H − 1).
    evidence : Evidence or None
        The verdict of the fit that made this model, which all its results carry.
    graph : Network
        What that fit was given, of which `network` keeps only some links. Without a fit, it is `network`.
    default_score : None
        `rank` chooses between CausalRank and the damped score.
    system, link
        What the queries solve, and how they turn its states into effects. Their form may change.

    References
    ----------
    M. Kayaalp and A. H. Sayed, "Causal Influences over Social Learning Networks", arXiv:2307.09575.

    Examples
    --------
    >>> import socialcausal as sc
    >>> model = sc.Model(sc.Network.ring(4), 0.1, delta=0)
    >>> model.influence(sources=[0]).matrix.round(3)
    array([[0.5  , 0.475, 0.426, 0.378]])
    """

    informativeness: Floats
    delta: float | Floats
    beta: float
    truth: int
    hypotheses: int
    effect_on: str
    assume_learning: bool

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
            problem = f" must be a number, (K,) or (K, H - 1), not of shape {given.shape}"
            raise InputError(argument("informativeness"), problem)
        table = given.reshape(len(network), -1)
        shared = checks.choice(effect_on, "effect_on", ("combined", "shared")) == "shared"
        deltas, beta = forgetting(network, delta, shared), checks.number(beta, "beta", "(0, inf)")
        table.flags.writeable = deltas.flags.writeable = False
        link = SoftmaxLink(table.shape[1] + 1, checks.integer(truth, "truth", 0, table.shape[1]))
        forcing = np.multiply(table.T, beta, order="C")
        dynamics = Dynamics(network.listening, network.components, deltas, forcing, link, shared)
        vars(self).update(
            network=network,
            informativeness=table,
            delta=float(deltas[0]) if np.isscalar(delta) else deltas,
            beta=beta,
            truth=link.truth,
            hypotheses=link.hypotheses,
            effect_on=effect_on,
            assume_learning=bool(assume_learning),
            evidence=None,
            graph=network,
            system=System(dynamics, assume_learning),
            link=link,
        )

    steady_state = steady_state

    @property
    def learns_truth(self) -> bool:
        """Under NBSL, whether the Perron-weighted informativeness favours the truth. Under ASL, True."""
        return self.system.learns_truth(Compute())

    def describe(self) -> str:
        """State the assumptions.

        Returns
        -------
        str
            One line, as summaries end with.

        Examples
        --------
        >>> import socialcausal as sc
        >>> sc.Model(sc.Network.ring(4), 0.1, delta=0).describe()
        'NBSL with delta 0, beta 1 and informativeness 0.1; 2 hypotheses, of which number 0 is true'
        """
        dynamics = self.system.dynamics
        rule = f"ASL with delta {range_text(dynamics.delta)}" if dynamics.forgets else "NBSL with delta 0"
        measured = "; effects on the shared belief" if dynamics.shared else ""
        return (
            f"{rule}, beta {self.beta:g} and informativeness {range_text(self.informativeness)}; "
            f"{self.hypotheses} hypotheses, of which number {self.truth} is true{measured}"
        )

    def _among(self, network: Network, kept: Flags) -> Self:
        delta = self.delta if isinstance(self.delta, float) else self.delta[kept]
        options: dict[str, Any] = {"effect_on": self.effect_on, "assume_learning": self.assume_learning}
        return type(self)(network, self.informativeness[kept], delta, self.beta, self.truth, **options)

    def _course(self, initial: InitialBeliefs) -> tuple[Dynamics, Floats]:
        # The expected states are linear in the first ones, so a run's replicates are averaged.
        starts = initial_ratios(self.network, initial, self.hypotheses, self.truth)
        return self.system.dynamics, starts.mean(axis=0).T


def mark_fitted(model: NetworkModel, evidence: Evidence, graph: Network) -> None:
    """Attach what a fit found to the model that it has just built."""
    vars(model).update(evidence=evidence, graph=graph)
