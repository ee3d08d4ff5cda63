"""Choosing a set of agents to pin: to move the rest most, or to undo the harm of a group."""

from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from socialcausal._base import checks
from socialcausal._base.compute import Compute
from socialcausal._base.labels import label_index
from socialcausal._base.lazy import pd
from socialcausal._base.result import RankedResult, result_class
from socialcausal._base.types import Agents, Floats, Labels
from socialcausal._base.wording import counted, number
from socialcausal._effects.approximate.screening import ALL_TRIED, iterative_greedy
from socialcausal._effects.ban_harm import share_undone
from socialcausal._effects.greedy import LazyGreedy, Picks
from socialcausal._effects.groups import changes
from socialcausal._effects.solver import Solver
from socialcausal.errors import InputError, argument
from socialcausal.model.arguments import distinct
from socialcausal.model.groups import Group, GroupLike, checked_belief, described
from socialcausal.model.intervention import Intervention, intervene, intervention
from socialcausal.model.results import PinnedResult
from socialcausal.model.solving import exact_or_approximate, moving_pairs

if TYPE_CHECKING:
    from socialcausal.model.base import NetworkModel
    from socialcausal.model.opinions import FriedkinJohnsen


@result_class
class Choice(PinnedResult, RankedResult):
    """The picks of `Model.choose` or `Model.defend`. Its table has a row for each, with the total so far.

    Attributes
    ----------
    model : Model or FriedkinJohnsen
    chosen : ndarray
        Their labels, in the order of picking.
    belief : ndarray
        What they are pinned to.
    against : ndarray
        In a defence, the labels of the group that misleads. Otherwise empty.
    totals, log_totals : ndarray
        Entry i is the total after i picks: Σ ``|effect|`` over the agents who are not pinned. In a defence,
        it is the harm that is left: that sum over those whose belief in the truth is lower than with no pin.
    intervention : Intervention
        The effect on each agent of the group and all the picks together.
    upward : bool
        Whether the harm is the rises, as it is for a group that pulls opinions up.

    Examples
    --------
    >>> import socialcausal as sc
    >>> model = sc.Model(sc.Network.ring(4), 0.1, delta=0)
    >>> model.choose(1).totals.round(3)
    array([0.   , 1.278])
    """

    chosen: Labels
    against: Labels
    totals: Floats
    log_totals: Floats
    intervention: Intervention
    upward: bool

    @property
    def exact(self) -> bool:
        """False where the candidates were screened, so that a pick may not be the very best."""
        return self.intervention.exact

    @property
    def undone(self) -> Floats:
        """In a defence, the share of the harm that is undone after each number of picks."""
        return share_undone(self.log_totals[0], self.log_totals)

    def to_frame(self) -> "pd.DataFrame":
        name = "harm" if len(self.against) else "total"
        columns = {"pick": np.arange(len(self.totals)), name: self.totals, f"log_{name}": self.log_totals}
        columns |= {"undone": self.undone} if len(self.against) else {}
        return self._attributed(
            pd.DataFrame({name: x[1:] for name, x in columns.items()}, label_index(self.chosen))
        )

    def finding(self) -> str:
        link, (first, last) = self.model.link, (number(self.totals[i], self.log_totals[i]) for i in (0, -1))
        how = "greedily" if self.exact else "greedily from a screened shortlist"
        picks = f"{counted(len(self.chosen))}, chosen {how}, to {link.describe(self.belief)}"
        if not len(self.against):
            return f"Pinning {picks} moves the others' {link.noun} by {last} in all."
        group = described(link, self.against, self.intervention.beliefs[: len(self.against)])
        harm = (
            f"With {group}, the others' {link.noun} {'rises' if self.upward else 'falls'} by {first} in all."
        )
        if len(self.chosen):
            return f"{harm}\nPinning {picks} undoes {self.undone[-1]:.1%} of that, and leaves {last}."
        return f"{harm}\nPinning no one agent to {link.describe(self.belief)} would lower that."


def choose(
    self: "NetworkModel",
    n: int,
    belief: ArrayLike | None = None,
    *,
    candidates: Agents = None,
    method: str = "auto",
    threads: int | None = None,
    progress: bool | None = None,
) -> Choice:
    """Choose the agents who together move the rest most.

    The search is greedy: each pick is the one that raises Σ ``|effect|`` most, given the picks before it.

    Parameters
    ----------
    n : int
        How many to choose.
    belief : array_like, optional
        What all are pinned to: a positive probability for each hypothesis. By default, uniform.
    candidates : label or iterable of labels, optional
        The agents to choose from. By default, everyone.
    method : {"auto", "exact", "approximate"}, default "auto"
        Whether to factorize, or to screen everyone and solve only for the leaders. "auto" factorizes where
        that is quick. The effects of the set are true either way.
    threads : int, optional
        How many threads to use. By default, one for each core.
    progress : bool, optional
        Whether to draw a progress bar. By default, on a terminal after a second.

    Returns
    -------
    Choice
        The picks in order, and the total after each.

    References
    ----------
    Kayaalp and Sayed, "Causal Influences over Social Learning Networks", arXiv:2307.09575.
    It defines the effects that are summed.

    Examples
    --------
    >>> import socialcausal as sc
    >>> model = sc.Model(sc.examples.network(), sc.examples.informativeness(), delta=0.1)
    >>> model.choose(2).chosen
    array([ 1, 11])
    """
    compute, held = Compute.checked(threads, progress), checked_belief(self.link, belief, extreme=False)
    return _greedily(self, Group.empty(self.link), n, held, candidates, method, compute)


def defend(
    self: "NetworkModel",
    against: GroupLike,
    n: int,
    belief: ArrayLike | None = None,
    *,
    confidence: float = 0.99,
    candidates: Agents = None,
    method: str = "auto",
    threads: int | None = None,
    progress: bool | None = None,
) -> Choice:
    """Choose the agents who undo most of a group's harm by holding firmly to the truth.

    The search is greedy: each pick is the one that leaves least harm, given the picks before it.

    Parameters
    ----------
    against : label, iterable of labels, mapping or pandas.DataFrame
        The group that misleads, as in `intervene`.
    n : int
        How many to choose. There are fewer if no further pick would help.
    belief : array_like, optional
        The belief of that group's members who have none of their own. By default, uniform.
    confidence : float in (0, 1), default 0.99
        The defenders' belief in the truth.
    candidates : label or iterable of labels, optional
        The agents to choose from. By default, all outside the group.
    method : {"auto", "exact", "approximate"}, default "auto"
        Whether to factorize, or to screen everyone and solve only for the leaders. "auto" factorizes where
        that is quick. The effects of the set are true either way.
    threads : int, optional
        How many threads to use. By default, one for each core.
    progress : bool, optional
        Whether to draw a progress bar. By default, on a terminal after a second.

    Returns
    -------
    Choice
        The picks in order. Its `undone` is the share of the harm that is gone after each.

    References
    ----------
    Kayaalp and Sayed, "Causal Influences over Social Learning Networks", arXiv:2307.09575.
    It defines the effects that are summed.

    Examples
    --------
    >>> import socialcausal as sc
    >>> model = sc.Model(sc.examples.network(), sc.examples.informativeness(), delta=0.1)
    >>> defence = model.defend({2: [0.05, 0.95]}, 1)
    >>> len(defence.chosen), bool(defence.undone[-1] > 0.5)
    (1, True)
    """
    compute = Compute.checked(threads, progress)
    group = Group.checked(self.network, self.link, against, belief, "against")
    held = self.link.with_outcome(checks.number(confidence, "confidence", "(0, 1)"))
    return _greedily(self, group, n, held, candidates, method, compute, harm_sign=1)


def defend_opinions(
    self: "FriedkinJohnsen",
    against: GroupLike,
    n: int,
    opinion: float | None = None,
    *,
    counter: float | None = None,
    candidates: Agents = None,
    method: str = "auto",
    threads: int | None = None,
    progress: bool | None = None,
) -> Choice:
    """Choose the agents who undo most of a group's pull by holding firmly to another opinion.

    The group pulls the others down or up, on the whole. Its harm is the sum of their moves in that direction.
    The search is greedy: each pick is the one that leaves least harm, given the picks before it.

    Parameters
    ----------
    against : label, iterable of labels, mapping or pandas object
        The group that pulls, as in `intervene`.
    n : int
        How many to choose. There are fewer if no further pick would help.
    opinion : float, optional
        That of the group's members who have none of their own. By default, the mean innate opinion.
    counter : float, optional
        The defenders' opinion. By default, the furthest innate opinion in the direction against the pull.
    candidates : label or iterable of labels, optional
        The agents to choose from. By default, all outside the group.
    method : {"auto", "exact", "approximate"}, default "auto"
        Whether to factorize, or to screen everyone and solve only for the leaders. "auto" factorizes where
        that is quick. The effects of the set are true either way.
    threads : int, optional
        How many threads to use. By default, one for each core.
    progress : bool, optional
        Whether to draw a progress bar. By default, on a terminal after a second.

    Returns
    -------
    Choice
        The picks in order. Its `undone` is the share of the harm that is gone after each.

    Examples
    --------
    >>> import socialcausal as sc
    >>> model = sc.FriedkinJohnsen(sc.Network.ring(4), [1, 2, 3, 6], stubbornness=0.5)
    >>> defence = model.defend({3: 10.0}, 1)
    >>> defence.chosen, defence.opinion
    (array([0]), 1.0)
    """
    compute, link = Compute.checked(threads, progress), self.link
    group = Group.checked(self.network, link, against, opinion, "against")
    held = None if counter is None else link.checked(checks.number(counter, "counter"), "counter")
    pull = intervene(self, against, opinion, **compute.options)
    harm_sign = link.harm_sign(pull.effect[~pull.pinned])
    if held is None:
        held = link.with_outcome(link.high if harm_sign > 0 else link.low)
    return _greedily(self, group, n, held, candidates, method, compute, harm_sign)


def _greedily(
    model: "NetworkModel",
    against: Group,
    n: int,
    belief: Floats,
    candidates: Agents,
    method: str,
    compute: Compute,
    harm_sign: int = 0,
) -> Choice:
    agents, first = model.network.agents, len(against.members)
    allowed = np.full(len(agents), candidates is None)
    if candidates is not None:
        allowed[distinct(model.network, candidates, "candidates")] = True
    allowed[against.members] = False
    if (n := checks.integer(n, "n", 1)) > allowed.sum():
        raise InputError(
            argument("n"),
            f" must be at most {allowed.sum():,}, the number of agents to choose from, not {n:,}",
        )
    dose, search = model.link.states(belief), (against.members, against.doses, allowed, n)

    def result(solver: Solver, picks: Picks) -> Choice:
        members, doses, settled, logs = picks
        group = Group(members, np.r_[against.beliefs, np.tile(belief, (len(logs) - 1, 1))], doses)
        found = changes(solver.equilibrium(compute).baseline, settled.observed, settled.change)
        return Choice(
            model=model, chosen=agents[members[first:]], belief=belief, against=agents[against.members],
            totals=np.exp(logs), log_totals=logs, upward=harm_sign < 0,
            intervention=intervention(model, group, found, solver.exact),
        )  # fmt: skip

    return exact_or_approximate(
        model.system,
        method,
        lambda solver: result(
            solver, LazyGreedy(solver.factorization, dose, harm_sign, compute).run(*search)
        ),
        lambda solver: result(solver, iterative_greedy(solver, dose, harm_sign, compute).run(*search)),
        compute,
        moving_pairs(model.system, allowed) if allowed.sum() > ALL_TRIED else 0,
    )
