"""Taking accounts or links out of the network. Those who heard them share their weight among the rest."""

from collections.abc import Sized
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from scipy import sparse

from socialcausal._base.labels import label_array, some_labels
from socialcausal._base.types import Flags, Floats, Integers, Labels, Sparse
from socialcausal._base.wording import accuracy_text, counted
from socialcausal._effects.rewiring import Rewiring, alike, outcome
from socialcausal.errors import InputError
from socialcausal.model.arguments import distinct
from socialcausal.model.groups import checked_group, described, nobody
from socialcausal.model.results import PerAgentResult, mean_text
from socialcausal.network import Network
from socialcausal.network.weights import normalized

if TYPE_CHECKING:
    from socialcausal.model import Model


@dataclass(frozen=True, eq=False, repr=False)
class Removal(PerAgentResult):
    """`effect` is the fall in the long-run belief in the truth of each of the `agents` who are left.

    `altered` is the model without the `removed` agents and the `links`, for further questions. `against`
    were pinned to `beliefs` both `before` and `after`. Under NBSL with nobody pinned, everyone ends up
    certain either way, and `rates` holds how fast the log-ratios grow before and after, (2, H − 1).
    `exact` is False where iterative solves made the effects.
    """

    model: "Model"
    altered: "Model"
    agents: Labels
    removed: Labels
    links: int
    against: Labels
    beliefs: Floats
    effect: Floats
    log_effect: Floats
    before: Floats
    after: Floats
    rates: Floats | None
    exact: bool

    def _columns(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in ("effect", "log_effect", "before", "after")}

    def summary(self) -> str:
        parts = [counted(len(self.removed))] * bool(len(self.removed))
        parts += [counted(self.links, "link")] * bool(self.links)
        opening = f"Without {' and '.join(parts)}"
        if len(self.against):
            opening += f", and with {described(self.against, self.beliefs)}"
        if self.rates is not None:
            before, after = self.rates.min(axis=1)
            rate = f"a rate of {after:.4g} a step in place of {before:.4g}"
            finding = f"everyone still learns the truth, at {rate}."
            if min(before, after) <= 0:
                finding = f"the log-ratios grow at {rate}. The effects assume that both are positive."
        elif not len(self.against) and alike(self.model):
            finding = (
                "nothing changes, since all agents are equally informed. Give each its own informativeness, "
                "or name a group that misleads with against=."
            )
        else:
            change = mean_text(self.effect, self.log_effect)
            finding = (
                f"the long-run belief in the truth of the {counted(len(self.agents))} left {change} "
                f"({accuracy_text(self.exact)})."
            )
        return f"{opening}, {finding}\nModel: {self.model.describe()}."


def remove(
    model: "Model",
    agents: Any,
    links: Any,
    against: Any,
    belief: Any,
    method: str,
    threads: int | None,
    progress: bool | None,
) -> Removal:
    net = model.network
    agents, links = (None if _is_empty(x) else x for x in (agents, links))
    if agents is None and links is None:
        raise InputError("there is nothing to remove; give agents= or links=")
    if against is None and belief is not None:
        raise InputError("belief is that of the group that misleads; name it with against=")
    group = nobody(model) if against is None else checked_group(model, against, belief, "against")
    kept = np.ones(len(net), bool)
    if agents is not None:
        kept[distinct(model.network, agents, "agents")] = False
    if not kept.any():
        raise InputError("agents names everyone; leave at least one in the network")
    cut = np.empty(0, np.int64) if links is None else _entries(net, links)
    model._engine.require_steady_state()
    altered, gone = _without(model, kept, cut)

    rates, exact = None, True
    if model._engine.dynamics.forgets or len(group.members):
        staying = group.where(kept[group.members])
        staying = staying._replace(members=np.cumsum(kept)[staying.members] - 1)
        rewiring = Rewiring(model, altered, kept, gone, group, staying)
        arrays, exact = outcome(rewiring, method, threads, progress)
    else:
        rates = np.array([_rates(x) for x in (model, altered)])
        ones = np.ones(len(altered.network))
        arrays = (0 * ones, -np.inf * ones, ones, ones)
    who = (altered.network.agents, net.agents[~kept], len(cut), net.agents[group.members], group.beliefs)
    return Removal(model, altered, *who, *arrays, rates, exact)


def _is_empty(names: Any) -> bool:
    return isinstance(names, Sized) and not isinstance(names, str) and not len(names)


def _entries(net: Network, links: Any) -> Integers:
    """Where the (speaker, listener) pairs are among the stored weights."""
    try:
        speakers, listeners = zip(*(() if isinstance(x, str) else x for x in links), strict=True)
    except (TypeError, ValueError):
        raise InputError("links must be a list of at least one (speaker, listener) pair") from None
    columns, rows = (net.positions(label_array(ends), "links") for ends in (speakers, listeners))
    weights = net.listening
    numbers = sparse.csr_array(
        (np.arange(1, weights.nnz + 1), weights.indices, weights.indptr), weights.shape
    )
    found = numbers[rows, columns]
    if not found.all():
        speaker, listener = (some_labels(net.agents[ends[found == 0][:1]]) for ends in (columns, rows))
        raise InputError(f"links: {listener} does not hear {speaker}; a link is (speaker, listener)")
    return np.unique(found) - 1


def _without(model: "Model", kept: Flags, cut: Integers) -> tuple["Model", Sparse]:
    """The altered model, and the weights that its agents gave to what is gone."""
    net = model.network
    is_gone = ~kept.take(net.listening.indices)
    is_gone[cut] = True
    left, lost = net.listening.copy(), np.flatnonzero(is_gone)
    gone = sparse.csr_array(
        (left.data[lost], left.indices[lost], np.searchsorted(lost, left.indptr)), left.shape
    )
    left.data[lost] = 0
    left.eliminate_zeros()
    left, places = left[kept], np.cumsum(kept, dtype=np.int32) - 1
    left = sparse.csr_array((left.data, places.take(left.indices), left.indptr), (left.shape[0],) * 2)
    smaller = Network._from_listening(normalized(left), net.agents[kept])
    if not (np.any(model.delta) or smaller.is_strongly_connected):
        apart = smaller.agents[smaller.components != np.bincount(smaller.components).argmax()]
        raise InputError(
            f"with delta 0 the network must stay strongly connected, but this removal leaves "
            f"{smaller.component_count:,} strong components; remove {some_labels(apart)} too, or use "
            "delta > 0"
        )
    delta = model.delta[kept] if np.ndim(model.delta) else model.delta
    options: dict[str, Any] = {"effect_on": model.effect_on, "assume_learning": model.assume_learning}
    altered = type(model)(smaller, model.informativeness[kept], delta, model.beta, model.truth, **options)
    try:
        altered._engine.require_steady_state()
        if model._engine.dynamics.forgets and not np.any(delta):
            raise InputError("nobody who forgets is left, so beliefs never settle; use delta > 0")
    except InputError as error:
        raise InputError(f"after this removal: {error}") from None
    return altered, gone[kept]


def _rates(model: "Model") -> Floats:
    weights = model._engine._centrality()
    return model._engine.dynamics.drive @ weights / weights.sum()
