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
from socialcausal.model.base import NetworkModel, varied
from socialcausal.model.steady_state import steady_state
from socialcausal.network.network import Network, require_network, shared_components

# The combined state is read off the shared one by dividing by 1 − δ, which magnifies its rounding.
MAX_COMBINED_DELTA = 0.999999


class Model(NetworkModel):
    """Social learning on a network: non-Bayesian (NBSL) if `delta` is 0, and adaptive (ASL) otherwise.

    At each step an agent discounts its log-belief by 1 − `delta`, adds `beta` times the log-likelihood of
    its own observation, shares the result, and averages what it hears. NBSL needs a strongly connected
    network that learns the truth. On any other network, `delta` must be at least 1e-8.

    A model never changes. It factorizes on first use, where that pays, and keeps the result. See `replace`.

    Parameters
    ----------
    network : Network
        Who hears whom, and how much.
    informativeness : number, array_like, mapping or pandas object
        Each agent's Kullback–Leibler divergence between the true hypothesis and each wrong one: a number,
        (K,) or (K, H − 1), or the same keyed by label. Estimates may be negative.
    delta : number, array_like, mapping or pandas object
        How fast agents forget, from 0 to 0.999999: one number, or one for each agent.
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
        How many, H. Each parameter is an attribute too, with `informativeness` as (K, H − 1).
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
    Kayaalp and Sayed, "Causal Influences over Social Learning Networks", arXiv:2307.09575.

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
        table = _informativeness(network, informativeness)
        shared = checks.choice(effect_on, "effect_on", ("combined", "shared")) == "shared"
        deltas, beta = forgetting(network, delta, shared), checks.number(beta, "beta", "(0, inf)")
        if not shared and deltas.max() > MAX_COMBINED_DELTA:
            cause = "or rounding swamps the effects on the combined belief"
            raise InputError(argument("delta"), f" must be at most {MAX_COMBINED_DELTA}, {cause}")
        deltas.flags.writeable = False
        link = SoftmaxLink(table.shape[1] + 1, checks.integer(truth, "truth", 0, table.shape[1]))
        forcing = np.multiply(table.T, beta, order="C")
        dynamics = Dynamics(network.listening, shared_components(network), deltas, forcing, link, shared)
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

    def replace(
        self,
        *,
        network: Network | None = None,
        informativeness: PerAgent | None = None,
        delta: PerAgent | None = None,
        beta: float | None = None,
        truth: int | None = None,
        effect_on: str | None = None,
        assume_learning: bool | None = None,
    ) -> Self:
        """Make a model that differs in some parameters, and keeps this one's `evidence` and `graph`.

        While `network`, `delta` and `effect_on` stay, both share one factorization, whichever makes it.

        Parameters
        ----------
        network, informativeness, delta, beta, truth, effect_on, assume_learning : optional
            As in `Model`. By default, this model's. On another network, agents keep their values by label.

        Returns
        -------
        Model
            The new model.

        Examples
        --------
        >>> import socialcausal as sc
        >>> model = sc.Model(sc.Network.ring(3), 0.1, delta=0.1)
        >>> model.replace(informativeness=0.2).steady_state().beliefs[0].round(3)
        array([0.881, 0.119])
        """
        net = self.network if network is None else network
        if informativeness is None:
            informativeness = self._carried_over(self.informativeness, net)
        beta, truth = self.beta if beta is None else beta, self.truth if truth is None else truth
        assume = self.assume_learning if assume_learning is None else bool(assume_learning)
        if net is not self.network or delta is not None or effect_on is not None:
            delta = self._carried_over(self.delta, net) if delta is None else delta
            effect_on = self.effect_on if effect_on is None else effect_on
            built = type(self)(
                net, informativeness, delta, beta, truth, effect_on=effect_on, assume_learning=assume
            )
            if net is not self.network or effect_on != self.effect_on or np.any(built.delta != self.delta):
                return self._with_verdict(built)
        table, link = _informativeness(net, informativeness), self.link
        if beta is not self.beta:
            beta = checks.number(beta, "beta", "(0, inf)")
        if truth is not self.truth or table.shape[1] + 1 != self.hypotheses:
            truth = checks.integer(truth, "truth", 0, table.shape[1])
            link = SoftmaxLink(table.shape[1] + 1, truth)
        system = varied(
            self.system, self.system.dynamics.reforced(np.multiply(table.T, beta, order="C"), link)
        )
        system.assume_learning = assume
        return self._varied(
            informativeness=table, beta=beta, truth=truth, hypotheses=table.shape[1] + 1,
            assume_learning=assume, system=system, link=link,
        )  # fmt: skip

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


def _informativeness(network: Network, informativeness: PerAgent) -> Floats:
    given = network.per_agent(informativeness, "informativeness")
    if given.ndim > 2 or given.size == 0:
        problem = f" must be a number, (K,) or (K, H - 1), not of shape {given.shape}"
        raise InputError(argument("informativeness"), problem)
    given.flags.writeable = False
    return given.reshape(len(given), -1)


def mark_fitted(model: NetworkModel, evidence: Evidence, graph: Network) -> None:
    """Attach what a fit found to the model that it has just built."""
    vars(model).update(evidence=evidence, graph=graph)
