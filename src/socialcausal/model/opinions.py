"""The models of Friedkin and Johnsen, and of DeGroot, in which opinions are numbers."""

import dataclasses
from typing import Self

import numpy as np

from socialcausal._base.threads import cached_property
from socialcausal._base.types import Flags, Floats, PerAgent
from socialcausal._base.wording import range_text, some_labels
from socialcausal._effects.consensus import VANISHING_DELTA, OpinionSystem, consensus_groups, periodic
from socialcausal._effects.dynamics import Dynamics
from socialcausal._effects.identity import IdentityLink
from socialcausal._effects.solver import System
from socialcausal.errors import InputError, argument, option
from socialcausal.model.arguments import InitialBeliefs, forgetting, is_keyed, one_each
from socialcausal.model.base import NetworkModel
from socialcausal.model.choice import defend_opinions
from socialcausal.model.renaming import for_opinions
from socialcausal.model.steady_state import steady_opinions
from socialcausal.network.network import Network, require_network


class FriedkinJohnsen(NetworkModel):
    """Opinions as numbers: each agent mixes its innate opinion with the mean of those that it hears.

    With the network's weights P, each step is x ← (1 − stubbornness)·Px + stubbornness·innate, from
    x = innate. A stubbornness of 0 is DeGroot's model, in which a group that hears no outsider agrees on the
    Perron-weighted mean of its innate opinions. If such a group passes its opinions round for ever, questions
    about the long run raise `InputError`, and a horizon still works.

    The queries are those of `Model`, with `opinion` for `belief`. An effect is the fall in an opinion, in the
    opinions' own units. A model never changes; see `replace`.

    Parameters
    ----------
    network : Network
        Who hears whom, and how much.
    innate : number, array_like, mapping or pandas object
        Each agent's own opinion, on any scale.
    stubbornness : number, array_like, mapping or pandas object
        The weight in [0, 1] that each agent gives its innate opinion. The textbook equilibrium (I + L)⁻¹s
        has 1 / (1 + degree), on a network without self-loops.

    Attributes
    ----------
    evidence : Evidence or None
        The verdict of the fit that made this model, which all its results carry. Each parameter is an
        attribute too.
    graph : Network
        What that fit was given, of which `network` keeps only some links. Without a fit, it is `network`.
    default_score : str
        "harmonic", which `rank` uses unless told otherwise.
    system, link
        What the queries solve, and how they turn its states into effects. Their form may change.

    References
    ----------
    N. E. Friedkin and E. C. Johnsen, "Social influence and opinions", Journal of Mathematical Sociology,
    1990. M. H. DeGroot, "Reaching a consensus", Journal of the American Statistical Association, 1974.

    Examples
    --------
    >>> import socialcausal as sc
    >>> model = sc.FriedkinJohnsen(sc.Network.ring(4), [1, 2, 3, 6], stubbornness=0.5)
    >>> model.steady_state().opinions.round(2)
    array([2.3, 2.1, 2.7, 4.9])
    """

    innate: Floats
    stubbornness: float | Floats
    link: IdentityLink
    default_score = "harmonic"
    _dynamics: Dynamics  # as given, whereas the system's have no group without stubbornness

    def __init__(self, network: Network, innate: PerAgent, stubbornness: PerAgent) -> None:
        require_network(network, "network")
        opinions = one_each(network, innate, "innate")
        deltas = forgetting(network, stubbornness, shared=True, name="stubbornness")
        deltas.flags.writeable = False
        vars(self).update(
            network=network,
            stubbornness=float(deltas[0]) if np.isscalar(stubbornness) else deltas,
            evidence=None,
            graph=network,
        )
        _hold(self, opinions, deltas, IdentityLink(opinions))

    @cached_property
    def system(self) -> System:  # type: ignore[override]
        """What the queries solve. Its form may change."""
        dynamics = self._dynamics
        if dynamics.min_delta > VANISHING_DELTA:
            return OpinionSystem(dynamics, assume_learning=True)
        groups = consensus_groups(dynamics)
        if (restless := periodic(dynamics.transition, groups) & (self.innate != self.innate[groups])).any():
            who = some_labels(self.network.agents[groups == groups[restless.argmax()]])
            raise InputError(
                f"opinions never settle, as {who} hear only each other and pass theirs round in a cycle; "
                "give one of them a ", argument("stubbornness"), " above 0, or build the network with ",
                option("self_loops", True),
            )  # fmt: skip
        # An agent who hears nobody keeps its opinion, which a δ of 1 says exactly.
        alone = (groups >= 0) & (np.bincount(groups + 1)[groups + 1] == 1)
        deltas = np.where(alone, 1.0, np.where(groups >= 0, VANISHING_DELTA, dynamics.delta))
        groups[alone] = -1
        forcing = deltas * self.link.states(self.innate[None])
        consensus = groups if groups.max() >= 0 else None
        settling = dataclasses.replace(dynamics, delta=deltas, forcing=forcing, consensus=consensus)
        return OpinionSystem(settling, assume_learning=True)

    steady_state = steady_opinions
    defend = defend_opinions  # type: ignore[assignment]
    influence = for_opinions(
        NetworkModel.influence, "influence([3], [0], opinion=0).matrix", "array([[1.63333333]])"
    )
    strongest_effects = for_opinions(NetworkModel.strongest_effects, "strongest_effects(1).matrix.nnz", "4")
    save_influence = for_opinions(NetworkModel.save_influence, 'save_influence("pairs.npy")')
    rank = for_opinions(NetworkModel.rank, "rank().harmonic.round(2)", "array([0.16, 0.16, 0.16, 0.16])")
    intervene = for_opinions(
        NetworkModel.intervene, "intervene({3: 0.0}).after.round(2)", "array([0.67, 1.56, 2.52, 0.  ])"
    )
    dose_response = for_opinions(
        NetworkModel.dose_response, "dose_response(3, [0, 10]).matrix.shape", "(2, 3)"
    )
    exposure = for_opinions(NetworkModel.exposure, "exposure(0).top(1).index.tolist()", "[3]")
    susceptibility = for_opinions(
        NetworkModel.susceptibility, "susceptibility().top(1).index.tolist()", "[0]"
    )
    remove = for_opinions(NetworkModel.remove, "remove([3]).after.round(2)", "array([1.  , 1.67, 2.56])")
    choose = for_opinions(NetworkModel.choose, "choose(1, opinion=0).chosen", "array([3])")

    def describe(self) -> str:
        """State the assumptions.

        Returns
        -------
        str
            One line, as summaries end with.

        Examples
        --------
        >>> import socialcausal as sc
        >>> sc.FriedkinJohnsen(sc.Network.ring(3), [1, 2, 6], 0.5).describe()
        'Friedkin-Johnsen with stubbornness 0.5 and innate opinions from 1 to 6'
        """
        innate = f"innate opinions {range_text(self.innate)}"
        if not self._dynamics.forgets:
            return f"DeGroot, with stubbornness 0 and {innate}"
        return f"Friedkin-Johnsen with stubbornness {range_text(self.stubbornness)} and {innate}"

    def _among(self, network: Network, kept: Flags) -> Self:
        stubbornness = self.stubbornness if isinstance(self.stubbornness, float) else self.stubbornness[kept]
        altered = type(self)(network, self.innate[kept], stubbornness)
        _hold(altered, altered.innate, self._dynamics.delta[kept], self.link)
        return altered

    def _course(self, initial: InitialBeliefs) -> tuple[Dynamics, Floats]:
        opinions = self.innate
        if initial is not None:
            opinions = one_each(
                self.network, initial, "initial", default=np.nan if is_keyed(initial) else None
            )
            opinions = np.where(np.isnan(opinions), self.innate, opinions)
        return self._dynamics, self.link.states(self.link.checked(opinions[:, None], "initial").T)


def _hold(model: FriedkinJohnsen, innate: Floats, deltas: Floats, link: IdentityLink) -> None:
    innate.flags.writeable = False
    forcing = deltas * link.states(innate[None])
    dynamics = Dynamics(model.network.listening, None, deltas, forcing, link, shared=True)
    vars(model).update(innate=innate, link=link, _dynamics=dynamics)
