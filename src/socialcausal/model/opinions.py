"""The models of Friedkin and Johnsen, and of DeGroot, in which opinions are numbers."""

import dataclasses
from typing import Self

import numpy as np

from socialcausal._base.types import Flags, Floats, Integers, PerAgent
from socialcausal._base.wording import range_text, some_labels
from socialcausal._effects.consensus import (
    VANISHING_DELTA,
    OpinionSystem,
    consensus_groups,
    in_the_limit,
    periodic,
)
from socialcausal._effects.dynamics import Dynamics
from socialcausal._effects.identity import IdentityLink
from socialcausal._effects.solver import System
from socialcausal.errors import InputError, argument, option
from socialcausal.model.arguments import InitialBeliefs, forgetting, is_keyed, one_each
from socialcausal.model.base import NetworkModel, varied
from socialcausal.model.choice import defend_opinions
from socialcausal.model.renaming import for_opinions
from socialcausal.model.steady_state import steady_opinions
from socialcausal.network.network import Network, require_network, shared_components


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
    Friedkin and Johnsen, "Social influence and opinions", Journal of Mathematical Sociology, 1990.
    DeGroot, "Reaching a consensus", Journal of the American Statistical Association, 1974.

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
    _system: System
    _periodic: tuple[Integers, Integers] | None  # the members of such groups, and each one's hub

    def __init__(self, network: Network, innate: PerAgent, stubbornness: PerAgent) -> None:
        require_network(network, "network")
        opinions = one_each(network, innate, "innate")
        deltas = forgetting(network, stubbornness, shared=True, name="stubbornness")
        deltas.flags.writeable = False
        opinions.flags.writeable, link = False, IdentityLink(opinions)
        forcing = deltas * link.states(opinions[None])
        dynamics = Dynamics(network.listening, shared_components(network), deltas, forcing, link, True)
        cycling = None
        if dynamics.min_delta <= VANISHING_DELTA:
            groups = consensus_groups(dynamics)
            members = np.flatnonzero(periodic(dynamics.transition, groups))
            cycling = (members, groups[members]) if len(members) else None
            dynamics = _with_innate(in_the_limit(dynamics, groups), opinions, link)
        vars(self).update(
            network=network,
            innate=opinions,
            stubbornness=float(deltas[0]) if np.isscalar(stubbornness) else deltas,
            evidence=None,
            graph=network,
            link=link,
            _system=OpinionSystem(dynamics, assume_learning=True),
            _periodic=cycling,
        )

    @property
    def system(self) -> System:  # type: ignore[override]
        """What the queries about the long run solve. Its form may change."""
        if self._periodic is not None:
            agents, hubs = self._periodic
            if len(restless := hubs[self.innate[agents] != self.innate[hubs]]):
                who = some_labels(self.network.agents[agents[hubs == restless[0]]])
                cause = (
                    f"opinions never settle, as {who} hear only each other and pass theirs round in a cycle"
                )
                remedy = (
                    argument("stubbornness"),
                    " above 0, or build the network with ",
                    option("self_loops", True),
                )
                raise InputError(cause, "; give one of them a ", *remedy)
        return self._system

    steady_state = steady_opinions
    defend = defend_opinions  # type: ignore[assignment]
    influence = for_opinions(
        NetworkModel.influence, "influence([3], [0], opinion=0).matrix", "array([[1.63333333]])"
    )
    influence_by = for_opinions(
        NetworkModel.influence_by,
        'replace(network=model.network.with_attributes({0: "a", 1: "b"})).influence_by("group").groups',
        "array(['a', 'b'], dtype=object)",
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
    ban = for_opinions(NetworkModel.ban, "ban([0, 2], 1, opinion=9).chosen", "array([0])")
    sensitivity = for_opinions(NetworkModel.sensitivity, "sensitivity().ranks.shape", "(6, 4)")
    choose = for_opinions(NetworkModel.choose, "choose(1, opinion=0).chosen", "array([3])")

    def replace(
        self,
        *,
        network: Network | None = None,
        innate: PerAgent | None = None,
        stubbornness: PerAgent | None = None,
    ) -> Self:
        """Make a model that differs in some parameters, and keeps this one's `evidence` and `graph`.

        While `network` and `stubbornness` stay, both share one factorization, whichever makes it.

        Parameters
        ----------
        network, innate, stubbornness : optional
            As in `FriedkinJohnsen`. By default, this model's. On another network, agents keep their values by
            label.

        Returns
        -------
        FriedkinJohnsen
            The new model.

        Examples
        --------
        >>> import socialcausal as sc
        >>> model = sc.FriedkinJohnsen(sc.Network.ring(3), [1, 2, 6], 0.5)
        >>> model.replace(stubbornness=0).steady_state().opinions
        array([3., 3., 3.])
        """
        net = self.network if network is None else network
        innate = self._carried_over(self.innate, net) if innate is None else innate
        if net is not self.network or stubbornness is not None:
            stubbornness = (
                self._carried_over(self.stubbornness, net) if stubbornness is None else stubbornness
            )
            built = type(self)(net, innate, stubbornness)
            if net is not self.network or np.any(built.stubbornness != self.stubbornness):
                return self._with_verdict(built)
        opinions = one_each(net, innate, "innate")
        return self._holding(opinions, IdentityLink(opinions))

    def _holding(self, innate: Floats, link: IdentityLink) -> Self:
        """This model with other innate opinions, or on another scale."""
        innate.flags.writeable = False
        system = varied(self._system, _with_innate(self._system.dynamics, innate, link))
        return self._varied(innate=innate, link=link, _system=system)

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
        if not np.any(self.stubbornness):
            return f"DeGroot, with stubbornness 0 and {innate}"
        return f"Friedkin-Johnsen with stubbornness {range_text(self.stubbornness)} and {innate}"

    def _among(self, network: Network, kept: Flags) -> Self:
        stubbornness = self.stubbornness if isinstance(self.stubbornness, float) else self.stubbornness[kept]
        altered = type(self)(network, self.innate[kept], stubbornness)
        return FriedkinJohnsen._holding(altered, altered.innate, self.link)

    def _course(self, initial: InitialBeliefs) -> tuple[Dynamics, Floats]:
        opinions = self.innate
        if initial is not None:
            opinions = one_each(
                self.network, initial, "initial", default=np.nan if is_keyed(initial) else None
            )
            opinions = np.where(np.isnan(opinions), self.innate, opinions)
        deltas = np.broadcast_to(self.stubbornness, len(opinions))
        as_given = dataclasses.replace(self._system.dynamics, delta=deltas)
        return _with_innate(as_given, self.innate, self.link), self.link.states(
            self.link.checked(opinions[:, None], "initial").T
        )


def _with_innate(dynamics: Dynamics, innate: Floats, link: IdentityLink) -> Dynamics:
    return dynamics.reforced(dynamics.delta * link.states(innate[None]), link)
