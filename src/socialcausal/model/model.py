"""The model: a network, what its members observe, and how they learn."""

from typing import Self

import numpy as np

from socialcausal._base import checks
from socialcausal._base.compute import Compute
from socialcausal._base.evidence import Evidence
from socialcausal._base.types import Floats, PerAgent
from socialcausal._base.wording import counted, range_text
from socialcausal._effects.dynamics import Dynamics
from socialcausal._effects.link import Link
from socialcausal._effects.softmax import SoftmaxLink
from socialcausal._effects.solver import System
from socialcausal.errors import InputError, argument
from socialcausal.model.arguments import forgetting
from socialcausal.model.choice import choose, defend
from socialcausal.model.doses import dose_response
from socialcausal.model.exposure import exposure, susceptibility
from socialcausal.model.influence import influence, save_influence, strongest_effects
from socialcausal.model.intervention import intervene
from socialcausal.model.ranking import rank
from socialcausal.model.removal import remove
from socialcausal.model.steady_state import steady_state
from socialcausal.network.network import Network, require_network


class Model:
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

    network: Network
    informativeness: Floats
    delta: float | Floats
    beta: float
    truth: int
    hypotheses: int
    effect_on: str
    assume_learning: bool
    evidence: Evidence | None
    graph: Network
    system: System
    link: Link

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

    def __setattr__(self, name: str, value: object) -> None:
        raise AttributeError("a Model never changes; build a new one")

    # Each query is written in the module of its result.
    steady_state = steady_state
    influence = influence
    strongest_effects = strongest_effects
    save_influence = save_influence
    rank = rank
    intervene = intervene
    dose_response = dose_response
    exposure = exposure
    susceptibility = susceptibility
    remove = remove
    choose = choose
    defend = defend

    @property
    def learns_truth(self) -> bool:
        """Under NBSL, whether the Perron-weighted informativeness favours the truth. Under ASL, True."""
        return self.system.learns_truth(Compute())

    def factorize(self, *, threads: int | None = None, progress: bool | None = None) -> Self:
        """Factorize now, however large the network. From then on, `method="auto"` on it means "exact".

        `remove` makes another network, which this does not cover: give it `method="exact"` to factorize that.

        Parameters
        ----------
        threads : int, optional
            How many threads to use. By default, one for each core.
        progress : bool, optional
            Whether to draw a progress bar. By default, on a terminal after a second.

        Returns
        -------
        Model
            This model.

        Examples
        --------
        >>> import socialcausal as sc
        >>> sc.Model(sc.Network.ring(4), 0.1, delta=0.1).factorize().rank().exact
        True
        """
        self.system.factorized(Compute.checked(threads, progress))
        self.system.always_exact = True
        return self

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

    def __repr__(self) -> str:
        return f"Model({counted(len(self.network))}; {self.describe()})"


def mark_fitted(model: Model, evidence: Evidence, graph: Network) -> None:
    """Attach what a fit found to the model that it has just built."""
    vars(model).update(evidence=evidence, graph=graph)
