"""Taking accounts or links out of the network. Those who heard them share their weight among the rest."""

from collections.abc import Iterable, Sized
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import sparse

from socialcausal._base.compute import Compute
from socialcausal._base.labels import label_array, label_index
from socialcausal._base.result import PerAgentResult, result_class
from socialcausal._base.types import Agents, Flags, Floats, Integers, Label, Labels, Sparse
from socialcausal._base.wording import accuracy_text, counted, number, some_labels
from socialcausal._effects.ban_harm import share_undone
from socialcausal._effects.groups import Changes
from socialcausal._effects.rewiring import Rewiring, is_uniform, without
from socialcausal._effects.solver import POSITIVE_DELTA
from socialcausal.errors import InputError, Message, argument, option
from socialcausal.model.arguments import distinct, solve_method
from socialcausal.model.groups import Group, GroupLike, described
from socialcausal.model.results import BeforeAndAfter, mean_text
from socialcausal.network.network import Network, derived_network
from socialcausal.network.weights import normalized

if TYPE_CHECKING:
    from socialcausal.model.base import NetworkModel


@result_class
class Removal(BeforeAndAfter, PerAgentResult):
    """The changes from `Model.remove`. Its table has the largest first.

    Attributes
    ----------
    model, altered : Model or FriedkinJohnsen
        The model before, and that without what was removed, for further questions.
    agents, removed : ndarray
        The labels of those who are left, and of those who are gone.
    links : int
        How many links were named.
    against, beliefs : ndarray
        The labels of the group that was pinned both before and after, and a row with each one's belief.
    log_harms : ndarray of shape (2,), or None
        With a group, the logs of its harm before and after, as `Model.ban` measures it. See `undone`.
    effect, log_effect : ndarray
        The fall in each agent's long-run belief in the truth, and the log of its size.
    before, after : ndarray
        That belief in each network.
    rates : ndarray of shape (2, H − 1), or None
        Under NBSL with nobody pinned, everyone ends up certain either way. These are then how fast the
        log-ratios grow, before and after.
    exact : bool
        False where iterative solves made the effects.

    Examples
    --------
    >>> import socialcausal as sc
    >>> model = sc.Model(sc.examples.network(), sc.examples.informativeness(), delta=0.1)
    >>> model.remove(agents=[10]).altered.network
    Network(10 agents, 19 links, strongly connected)
    """

    altered: "NetworkModel"
    agents: Labels
    removed: Labels
    links: int
    against: Labels
    effect: Floats
    log_effect: Floats
    log_harms: Floats | None
    rates: Floats | None
    exact: bool

    @property
    def pinned(self) -> Flags:
        """Which of `agents` are still pinned."""
        return label_index(self.agents).isin(label_index(self.against))

    @property
    def undone(self) -> float | None:
        """The share of the group's harm to those left that the removal undoes. None without a group."""
        return None if self.log_harms is None else float(share_undone(*self.log_harms))

    def _columns(self) -> dict[str, NDArray[np.generic]]:
        return {name: getattr(self, name) for name in Changes._fields}

    def _networks(self) -> tuple[Sparse, Sparse]:
        net = self.model.network
        left = net.positions(self.agents)
        return net.listening[left][:, left], self.altered.network.listening

    def finding(self) -> str:
        parts = [counted(len(self.removed))] * bool(len(self.removed))
        parts += [counted(self.links, "link")] * bool(self.links)
        opening, link = f"Without {' and '.join(parts)}", self.model.link
        if len(self.against):
            opening += f", and with {described(link, self.against, self.beliefs)} as before"
        if self.rates is not None:
            before, after = self.rates.min(axis=1)
            rate = f"a rate of {after:.4g} a step in place of {before:.4g}"
            if min(before, after) <= 0:
                return f"{opening}, the log-ratios grow at {rate}. The effects assume that both are positive."
            return f"{opening}, everyone still learns the truth, at {rate}."
        if self.log_harms is None and is_uniform(self.model.system.dynamics):
            alike, own = (
                ("start alike", "opinion") if link.linear else ("are equally informed", "informativeness")
            )
            cause = f"{opening}, nothing changes, since all agents {alike}. Give each its own {own}"
            return Message(cause, ", or name a group that misleads with ", option("against"), ".")
        free = ~self.pinned
        if not free.any():
            return f"{opening}, nobody is left whose {link.noun} could change."
        change = f"{mean_text(self.effect[free], self.log_effect[free])} ({accuracy_text(self.exact)})"
        who = counted(free.sum(), "other agent" if len(self.against) else "agent")
        text = f"{opening}, the long-run {link.noun} of the {who} left {change}."
        return self._harm_text() + text + self._discord_text()

    def _harm_text(self) -> str:
        if self.log_harms is None or self.undone is None or self.log_harms[0] == -np.inf:
            return ""
        before, after = (number(np.exp(x), x) for x in self.log_harms)
        does = f"undoes {self.undone:.1%} of" if self.undone >= 0 else f"adds {-self.undone:.1%} to"
        return f"The removal {does} the group's harm, which goes from {before} to {after}.\n"


def remove(
    self: "NetworkModel",
    agents: Agents = None,
    links: Iterable[tuple[Label, Label]] | None = None,
    *,
    against: GroupLike = None,
    belief: ArrayLike | None = None,
    method: str = "auto",
    threads: int | None = None,
    progress: bool | None = None,
) -> Removal:
    """Find how the long-run beliefs change without some agents or links.

    Whoever heard them scales up its other weights, and an agent left with nobody hears only itself. With
    nobody pinned, nothing changes where all agents are equally informed.

    Parameters
    ----------
    agents : label or iterable of labels, optional
        The agents to remove.
    links : iterable of (speaker, listener), optional
        The links to remove.
    against : label, iterable of labels, mapping or pandas.DataFrame, optional
        A group, as in `intervene`, that is pinned both before and after, but for members who are removed.
    belief : array_like, optional
        The belief of that group's members who have none of their own. By default, uniform.
    method : {"auto", "exact", "iterative"}, default "auto"
        Whether to factorize both networks, to iterate, or to do whichever is quicker for each.
    threads : int, optional
        How many threads to use. By default, one for each core.
    progress : bool, optional
        Whether to draw a progress bar. By default, on a terminal after a second.

    Returns
    -------
    Removal
        The change for each agent who is left, and the altered model.

    Raises
    ------
    InputError
        If the altered model has no steady state, as under NBSL without strong connectivity.

    References
    ----------
    Kayaalp and Sayed, "Causal Influences over Social Learning Networks", arXiv:2307.09575.
    It gives the steady states that are compared.

    Examples
    --------
    >>> import socialcausal as sc
    >>> model = sc.Model(sc.examples.network(), sc.examples.informativeness(), delta=0.1)
    >>> model.remove(agents=[10], links=[(11, 1)]).removed
    array([10])
    """
    compute, net = Compute.checked(threads, progress), self.network
    link, method = self.link, solve_method(method)
    agents, links = None if _is_empty(agents) else agents, None if _is_empty(links) else links
    if agents is None and links is None:
        raise InputError("there is nothing to remove; give ", option("agents"), " or ", option("links"))
    if against is None and belief is not None:
        raise InputError(
            argument(link.pin_name), " is that of the group that misleads; name it with ", option("against")
        )
    group = Group.empty(link) if against is None else Group.checked(net, link, against, belief, "against")
    kept = np.ones(len(net), bool)
    if agents is not None:
        kept[distinct(net, agents, "agents")] = False
    if not kept.any():
        raise InputError(argument("agents"), " names everyone; leave at least one in the network")
    cut = np.empty(0, np.int64) if links is None else _entries(net, links)
    self.system.require_steady_state(compute)
    altered, lost = _without(self, kept, cut, compute)

    rates, log_harms, exact, ones = None, None, True, np.ones(len(altered.network))
    if self.system.dynamics.forgets or len(group.members):
        rewiring = Rewiring(self.system, altered.system, kept, lost, group.members, group.doses)
        found, log_harms, exact = rewiring.solve(method, compute)
    else:
        rates = np.array(
            [(x.dynamics.forcing * x.stationary(compute)).sum(axis=1) for x in (self.system, altered.system)]
        )
        found = Changes(0 * ones, -np.inf * ones, before=ones, after=ones)
    staying = kept[group.members]
    return Removal(
        model=self, altered=altered, agents=altered.network.agents, removed=net.agents[~kept], links=len(cut),
        against=net.agents[group.members[staying]], beliefs=group.beliefs[staying], log_harms=log_harms,
        rates=rates, exact=exact, **found._asdict(),
    )  # fmt: skip


def _is_empty(names: object) -> bool:
    return isinstance(names, Sized) and not isinstance(names, str) and not len(names)


def _entries(net: Network, links: Iterable[tuple[Label, Label]]) -> Integers:
    """Where the (speaker, listener) pairs are among the stored weights."""
    try:
        sources, listeners = zip(*(() if isinstance(x, str) else x for x in links), strict=True)
    except (TypeError, ValueError):
        raise InputError(
            argument("links"), " must be a list of at least one (speaker, listener) pair"
        ) from None
    columns, rows = (net.positions(label_array(ends), "links") for ends in (sources, listeners))
    weights = net.listening
    numbers = sparse.csr_array(
        (np.arange(1, weights.nnz + 1), weights.indices, weights.indptr), weights.shape
    )
    found = numbers[rows, columns]
    if not found.all():
        speaker, listener = (some_labels(net.agents[ends[found == 0][:1]]) for ends in (columns, rows))
        raise InputError(
            argument("links"), f": {listener} does not hear {speaker}; a link is (speaker, listener)"
        )
    return np.unique(found) - 1


def _without(
    self: "NetworkModel", kept: Flags, cut: Integers, compute: Compute
) -> tuple["NetworkModel", Sparse]:
    """The altered model, and the weights that its agents gave to what is gone."""
    net = self.network
    left, lost = without(net.listening, kept, cut)
    smaller = derived_network(net, normalized(left), kept)
    if not (self.system.dynamics.forgets or smaller.is_strongly_connected):
        apart = smaller.agents[smaller.components != np.bincount(smaller.components).argmax()]
        cause = "with delta 0 the network must stay strongly connected, but this removal leaves"
        remedy = f"remove {some_labels(apart)} too, or use "
        raise InputError(f"{cause} {smaller.component_count:,} strong components; {remedy}", POSITIVE_DELTA)
    altered = self._among(smaller, kept)
    try:
        altered.system.require_steady_state(compute)
        if self.system.dynamics.forgets and not altered.system.dynamics.forgets:
            raise InputError("nobody who forgets is left, so beliefs never settle; use ", POSITIVE_DELTA)
    except InputError as error:
        raise InputError("after this removal: ", error.message) from None
    return altered, lost
