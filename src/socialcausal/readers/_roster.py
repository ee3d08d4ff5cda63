"""Finding a file's labels among a network's agents."""

import numpy as np

from socialcausal._base.threads import cached_property
from socialcausal._base.types import Integers, Label, Labels
from socialcausal.errors import Message, option
from socialcausal.network.network import Network, require_network
from socialcausal.readers._log import ReadLog, listed, quoted
from socialcausal.readers._tables.cells import Cells, folded, tidy


class Roster:
    """A network's agents by label, and also by the way a file would spell each."""

    def __init__(self, net: Network) -> None:
        require_network(net)
        self.net, self.agents = net, net.agents
        # The size of the network as it was read, before any component was taken from it.
        self.full_size = net.origin.counts["agents"] if net.origin else len(net)
        self._exact = dict(zip(net.agents.tolist(), range(len(net)), strict=True))

    @cached_property
    def _spelled(self) -> dict[str, int]:
        return {tidy(str(label)): position for label, position in self._exact.items()}

    @cached_property
    def _alike(self) -> dict[str, int]:
        """Empty where two agents look alike, as that shows that spelling matters in this network."""
        places = {folded(text): position for text, position in self._spelled.items()}
        return places if len(places) == len(self._spelled) else {}

    def position(self, label: Label, alike: bool = True) -> int:
        """The agent's position, or −1. With `alike`, "ANN" finds "Ann"."""
        if (found := self._exact.get(label)) is not None:
            return found
        text = tidy(str(label))
        # We write '@ann for @ann, lest a spreadsheet take it for a formula.
        found = self._spelled.get(text, self._spelled.get(text.removeprefix("'"), -1))
        return self._alike.get(folded(text), -1) if found < 0 and alike else found

    def positions(self, labels: Labels, log: ReadLog) -> Integers:
        places = np.fromiter((self.position(label, alike=False) for label in labels), np.intp, len(labels))
        unknown = np.flatnonzero(places < 0)
        places[unknown] = [self.position(label) for label in labels[unknown]]
        if len(near := unknown[places[unknown] >= 0]):
            log.count("labels matched to an agent spelled almost alike", len(near))
            label, agent = quoted(labels[near[0]]), quoted(self.agents[places[near[0]]])
            log.note(f"{label} was taken to be the agent {agent}.")
        return places

    def rows(self, cells: Cells) -> Integers:
        """The position of each row's agent, or −1."""
        return cells.spread(self.positions(cells.distinct, cells.table.log), -1)[:, 0]

    def mismatch(self, labels: Labels, check: str) -> str:
        """The problem with labels of which none is an agent's. They may be the graph's names."""
        texts, known = set(map(str, labels)), self.net.attributes
        names = [x for x in ("name", "label", *known) if x in known and texts & set(known[x])]
        fix = ("read the graph with ", option("label", names[0])) if names else ("check ", check)
        theirs, ours = listed(labels[:3]), listed(self.agents[:3])
        return Message(f"none of its users, such as {theirs}, is among the agents, such as {ours}; ", *fix)

    def __contains__(self, label: Label) -> bool:
        return self.position(label, alike=False) >= 0
