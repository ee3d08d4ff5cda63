"""From networks, whose agents are people, to the links between the seats of each episode."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple, TypeAlias

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph

from socialcausal._base.labels import label_array, label_index
from socialcausal._base.memory import require_memory
from socialcausal._base.types import Flags, Floats, Integers, Label, Labels, Sparse
from socialcausal._base.wording import counted, some_labels
from socialcausal._core.estimation.episode_rounds import seated_links
from socialcausal.errors import InputError, argument, option
from socialcausal.estimation.episodes.data import Episodes
from socialcausal.network.network import Network, require_network

ByRound: TypeAlias = Network | Sequence[Network | None] | None
Networks: TypeAlias = ByRound | Mapping[Label, ByRound]


class Seating(NamedTuple):
    """Who hears whom. `everyone` and `link_starts` have a row for each round, or one row for all."""

    starts: Integers
    everyone: Flags  # for each episode, whether all in it hear each other, which needs no links
    link_starts: Integers  # as CSR's `indptr`, into the next two
    sources: Integers
    weights: Floats

    def heard(self, step: int, values: Sparse) -> Sparse:
        """For each seat, the weighted sum of the rows of those whom it hears after round `step`."""
        phase, seats = min(step, len(self.everyone) - 1), self.starts[-1]
        ends = self.link_starts[phase]
        part = slice(ends[0], ends[-1])
        links = sparse.csr_array((self.weights[part], self.sources[part], ends - ends[0]), (seats, seats))
        if not self.everyone[phase].any():
            return links @ values
        seated = np.repeat(self.everyone[phase], np.diff(self.starts)).astype(float)
        members = sparse.csr_array((seated, np.arange(seats), self.starts))
        return members.T.tocsr() @ (members @ values) + (links - sparse.diags_array(seated)) @ values


class _Use(NamedTuple):
    """The episodes in which one network holds after one round."""

    phase: int
    net: Network | None
    chosen: Integers


def find_labels(wanted: Labels, known: Labels) -> Integers:
    """The position in `known` of each label, or -1. One file may hold 7 as a number, and another as text."""
    found = label_index(known).get_indexer(label_index(wanted))
    if (lost := found < 0).any() and object in (wanted.dtype, known.dtype):
        texts = {_text(label): place for place, label in enumerate(known.tolist())}
        found[lost] = [texts.get(_text(label), -1) for label in wanted[lost].tolist()]
    return found


def _text(label: Label) -> Label:
    return tuple(map(str, label)) if isinstance(label, tuple) else str(label)


def with_names(net: Networks, episodes: Episodes) -> Episodes:
    """An array's people are the network's agents, in their order."""
    graph = None if episodes.named else next((use.net for use in _uses(net, episodes, 0) if use.net), None)
    if graph is None:
        return episodes
    if len(graph) != len(episodes.agents):
        cause = f"the array has {counted(len(episodes.agents))} and the network has {len(graph):,}"
        raise InputError(cause, "; give read_episodes their labels with ", option("user"))
    return replace(episodes, agents=graph.agents, named=True)


def seat(net: Networks, episodes: Episodes, steps: int) -> tuple[Seating, list[str]]:
    """The links for `steps` moves, and notes on those who are in no network."""
    uses, seats = list(_uses(net, episodes, steps)), len(episodes.sitters)
    phases = 1 + max((use.phase for use in uses), default=0)
    everyone = np.zeros((phases, len(episodes)), bool)
    wanted, found = np.zeros((2, len(episodes.agents)), bool)
    parts: list[tuple[Integers, Integers, Floats]] = [(np.empty(0, int), np.empty(0, int), np.empty(0))]
    for phase, graph, chosen in uses:
        if graph is None:
            everyone[phase, chosen] = True
            continue
        starts, taken, agents = _members(graph, episodes, chosen)
        wanted[episodes.sitters[taken]] = True
        found[episodes.sitters[taken[agents >= 0]]] = True
        counts, sources, weights = _links_within(graph.listening, starts, agents)
        parts.append((np.repeat(phase * seats + taken, counts), taken[sources], weights))

    if wanted.any() and not found.any():
        example = next(use.net for use in uses if use.net).agents
        raise InputError(
            "nobody in the episodes is in the network: their labels look like "
            f"{some_labels(episodes.agents[:3])}"
            f", and the network's like {some_labels(example[:3])}"
        )
    rows, sources, weights = (np.concatenate(x) for x in zip(*parts, strict=True))
    order = np.argsort(rows, kind="stable") if len(parts) > 2 else slice(None)
    ends = np.r_[0, np.cumsum(np.bincount(rows, minlength=phases * seats))]
    link_starts = np.array([ends[phase * seats : (phase + 1) * seats + 1] for phase in range(phases)])
    absent = episodes.agents[wanted & ~found]
    notes = (
        [f"Not in the network, and so taken to hear nobody: {some_labels(absent)}."] if len(absent) else []
    )
    return Seating(
        episodes.starts, everyone, link_starts, sources[order].astype(np.int32), weights[order]
    ), notes


def with_voices(net: Networks, episodes: Episodes, voices: Labels, steps: int) -> Episodes:
    """Seat more agents, who give no answers, in each episode where the network has someone hear them."""
    new = voices[find_labels(voices, episodes.agents) < 0]
    labels = label_array([*episodes.agents.tolist(), *new.tolist()])
    size, known, keys = len(labels), np.zeros(len(voices), bool), []
    for _, graph, chosen in _uses(net, episodes, steps):
        if graph is not None:
            _, taken, agents = _members(graph, episodes, chosen)
            places = find_labels(voices, graph.agents)
            known |= places >= 0
            listeners, heard = graph.listening[:, places[places >= 0]][agents[agents >= 0]].nonzero()
            people = find_labels(voices, labels)[places >= 0][heard]
            keys.append(episodes.seat_episodes[taken[agents >= 0][listeners]] * size + people)
    if not known.all():
        problem = f": nobody with a seat or in the network is labelled {some_labels(voices[~known])}"
        raise InputError(
            argument("pinned"), problem, f"; the labels look like {some_labels(episodes.agents[:3])}"
        )
    within, people = np.divmod(np.unique(np.concatenate(keys)), size)
    places = episodes.starts[within + 1]
    return replace(
        episodes,
        agents=labels,
        starts=episodes.starts + np.searchsorted(within, np.arange(len(episodes) + 1)),
        sitters=np.insert(episodes.sitters, places, people),
        scores=np.insert(episodes.scores, places, np.nan, axis=1),
    )


def find_groups(episodes: Episodes) -> tuple[Integers, Integers]:
    """The group of each episode and of each person. Episodes that share a person are in one group."""
    count, size = len(episodes), len(episodes) + len(episodes.agents)
    ends = np.r_[episodes.starts, np.full(len(episodes.agents), episodes.starts[-1])]
    seats = sparse.csr_array((np.ones(ends[-1]), episodes.sitters + count, ends), (size, size))
    groups = csgraph.connected_components(seats, connection="weak")[1].astype(np.int64)
    return groups[:count], groups[count:]


def _uses(net: Networks, episodes: Episodes, steps: int) -> Iterator[_Use]:
    """Each distinct network once for each round, or once in all if no links change."""
    plans: dict[int, tuple[ByRound, list[int] | Integers]] = {}
    if isinstance(net, Mapping):
        places = find_labels(keys := label_array(list(net)), episodes.labels)
        if len(keys) and (places < 0).all():
            problem = f" must be keyed by episodes, such as {some_labels(episodes.labels[:3])}"
            raise InputError(argument("net"), problem, f", and not by {some_labels(keys[:3])}")
        for place, plan in zip(places.tolist(), net.values(), strict=True):
            if place >= 0:
                plans.setdefault(id(plan), (plan, []))[1].append(place)  # type: ignore[union-attr]
    else:
        plans[0] = net, np.arange(len(episodes))
    changing = any(isinstance(plan, list | tuple) for plan, _ in plans.values())
    for plan, listed in plans.values():
        chosen = np.sort(listed)
        chosen = chosen[~episodes.controls[chosen]]
        phases = max(1, steps) if changing else 1
        graphs = plan if isinstance(plan, list | tuple) else [plan] * phases
        for graph in graphs:
            if graph is not None:
                require_network(graph)
        if len(graphs) < phases:
            need = f" needs a network for each round but the last, which is {phases:,}, not {len(graphs):,}"
            raise InputError(argument("net"), need)
        if len(chosen):
            yield from (_Use(phase, graphs[phase], chosen) for phase in range(phases))  # type: ignore[arg-type]


def _members(net: Network, episodes: Episodes, chosen: Integers) -> tuple[Integers, Integers, Integers]:
    """For the `chosen` episodes alone: their starts, their seats, and each seat's position in `net`."""
    sizes = episodes.starts[chosen + 1] - episodes.starts[chosen]
    starts = np.r_[0, np.cumsum(sizes)]
    taken = np.arange(starts[-1]) + np.repeat(episodes.starts[chosen] - starts[:-1], sizes)
    people = episodes.sitters[taken]
    if len(people) < len(episodes.agents):
        return starts, taken, find_labels(episodes.agents[people], net.agents)
    return starts, taken, find_labels(episodes.agents, net.agents)[people]


def _links_within(links: Sparse, starts: Integers, agents: Integers) -> tuple[Integers, Integers, Floats]:
    sizes = np.diff(starts)
    most = int(np.minimum(np.diff(links.indptr)[agents] * (agents >= 0), np.repeat(sizes, sizes)).sum())
    require_memory(
        60 * most, f"seating {most:,} links", "where all hear each other, pass None as the network"
    )
    counts, sources, weights = np.zeros(len(agents), np.int64), np.empty(most, np.int32), np.empty(most)
    kept = seated_links(links.indptr, links.indices, links.data, starts, agents, counts, sources, weights)
    return counts, sources[:kept], weights[:kept]
